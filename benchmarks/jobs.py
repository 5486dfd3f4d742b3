"""Whole jobs: scikit-learn's and SciPy's own code, and programs that a user might write."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from scipy import signal, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from workload import Workload, matrix, normal

_FEATURES = 64


def _samples(n: int) -> np.ndarray:
    """Features of unequal spread, so that the principal components are distinct."""
    spreads = np.linspace(1, 4, _FEATURES, dtype=np.float32)
    return normal(max(n // _FEATURES, 4 * _FEATURES), _FEATURES) * spreads


def _regression(n: int) -> list[np.ndarray]:
    x = _samples(n)
    return [x, x @ normal(_FEATURES, seed=1) + 10 * normal(len(x), seed=1)]


def _classification(n: int) -> list[np.ndarray]:
    x, y = _regression(n)
    return [x, (y > 0).astype(np.int64)]


def _pca(xp: Any, x: Any) -> Any:
    return PCA(8, svd_solver="covariance_eigh").fit_transform(x)


def _ridge(xp: Any, x: Any, y: Any) -> Any:
    return Ridge().fit(x, y).predict(x)


def _logistic_regression(xp: Any, x: Any, y: Any) -> Any:
    return LogisticRegression(C=0.1).fit(x, y).predict_proba(x)


def _naive_bayes(xp: Any, x: Any, y: Any) -> Any:
    return GaussianNB().fit(x, y).predict_proba(x)


def _discriminants(xp: Any, x: Any, y: Any) -> Any:
    return LinearDiscriminantAnalysis().fit(x, y).decision_function(x)


def _mixture(xp: Any, x: Any) -> Any:
    """The tolerance ends it after a few steps."""
    mixture = GaussianMixture(4, init_params="random", tol=1e-2, random_state=0)
    return mixture.fit(x).score_samples(x)


def _t_test(xp: Any, x: Any) -> Any:
    result = stats.ttest_ind(x[: len(x) // 2], x[len(x) // 2 :])
    return xp.stack([result.statistic, result.pvalue])


def _k_means(xp: Any, x: Any) -> Any:
    centres = x[:32]
    labels = xp.arange(32, device=x.device)
    for _ in range(10):
        distances = xp.sum(centres * centres, axis=1) - 2 * (x @ centres.T)
        members = xp.astype(xp.argmin(distances, axis=1)[:, None] == labels, x.dtype)
        centres = (members.T @ x) / xp.sum(members, axis=0)[:, None]
    return centres


def _stencil(xp: Any, start: Any) -> Any:
    u = xp.asarray(start, copy=True)
    for _ in range(10):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def _row_by_row(xp: Any, x: Any) -> Any:
    out, state = xp.empty_like(x), x[0]
    for i in range(x.shape[0]):
        state = 0.9 * state + 0.1 * xp.tanh(x[i])
        out[i] = state
    return out


def _job(
    name: str, inputs: Callable[[int], list[np.ndarray]], run: Callable[..., Any], **options: Any
) -> Workload:
    def dispatching(*arguments: Any) -> Any:
        with sklearn.config_context(array_api_dispatch=True):
            return run(*arguments)

    without = ("mlx", "cupy", *options.pop("without", ()))
    return Workload(name, "job", dispatching, inputs, without=without, **options)


JOBS = [
    _job("PCA", lambda n: [_samples(n)], _pca, tolerance=1e-2),
    _job("ridge", _regression, _ridge, tolerance=1e-3),
    _job("logistic regression", _classification, _logistic_regression, tolerance=2e-2),
    _job(
        "pairwise distances",
        lambda n: [normal(math.isqrt(n), 128), normal(math.isqrt(n), 128, seed=1)],
        lambda xp, a, b: euclidean_distances(a, b),
    ),
    _job(
        "fftconvolve",
        lambda n: [normal(n // 2), normal(min(n // 8, 4097), seed=1)],
        lambda xp, x, taps: signal.fftconvolve(x, taps),
    ),
    # SciPy converts the signal to NumPy, which PyTorch refuses on a GPU.
    _job(
        "welch",
        lambda n: [normal(max(n // 16, 512))],
        lambda xp, x: signal.welch(x, nperseg=512)[1],
        tolerance=1e-4,
        without=("torch",),
    ),
    # A point that is almost as near to two centres may go to either.
    _job("k-means", lambda n: [_samples(n)], _k_means, tolerance=2e-2),
    _job("stencil", lambda n: [matrix(n)], _stencil),
    _job("row by row", lambda n: [normal(16, n // 16)], _row_by_row),
]

#: Those that have a target in float64. float64_workloads.py widens their data.
FLOAT64_JOBS = [
    _job(
        "StandardScaler", lambda n: [_samples(n)], lambda xp, x: StandardScaler().fit_transform(x)
    ),
    _job("GaussianNB", _classification, _naive_bayes, tolerance=1e-3),
    # SciPy gets PyTorch's p-values through NumPy, which PyTorch refuses on a GPU. CuPy has its own.
    # SciPy's result on CuPy misses the tolerance in float64.
    Workload("ttest_ind", "job", _t_test, lambda n: [_samples(n)], 1e-3, without=("torch", "cupy")),
    *(
        one
        for one in JOBS
        if one.name in ("logistic regression", "pairwise distances", "fftconvolve")
    ),
]

#: Those whose time is in decompositions. They too are timed in float64.
ESTIMATORS = [
    *(one for one in JOBS if one.name in ("PCA", "ridge")),
    _job(
        "PCA by SVD",
        lambda n: [_samples(n)],
        lambda xp, x: PCA(8, svd_solver="full").fit_transform(x),
        tolerance=1e-2,
    ),
    _job("LDA", _classification, _discriminants, tolerance=1e-3),
    _job("GaussianMixture", lambda n: [_samples(n)], _mixture, tolerance=1e-3),
]
