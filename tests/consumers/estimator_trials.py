"""Fits one scikit-learn estimator on NumPy's arrays and on ours, and collects what each answers."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.decomposition import SparseCoder
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import all_estimators, get_tags
from sklearn.utils._test_common.instance_generator import _construct_instances
from sklearn.utils._testing import set_random_state
from sklearn.utils.estimator_checks import _enforce_estimator_tags_X, _enforce_estimator_tags_y

Answers = dict[str, np.ndarray]

CLASSES = dict(all_estimators())
_METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")
_X, _Y = make_blobs(n_samples=40, n_features=4, cluster_std=3, random_state=0)
_LABEL_SETS = np.stack([_Y > 0, _Y % 2 == 0], axis=1).astype(np.int64)

#: The arguments of `fit`, where a matrix and a vector of classes will not do.
_ARGUMENTS = {
    "ClassifierChain": (_X, _LABEL_SETS),
    "GammaRegressor": (_X, _Y + 1.0),
    "MultiLabelBinarizer": (_LABEL_SETS,),
    "PatchExtractor": (_X.reshape(2, 8, 10),),
}
#: Estimators for which scikit-learn's own tests have no instance that fits this data.
_INSTANCES = {
    "FrozenEstimator": FrozenEstimator(Ridge().fit(_X, _Y)),
    "SparseCoder": SparseCoder(_X[:5] / np.linalg.norm(_X[:5], axis=1, keepdims=True)),
}
_PARAMETERS = {
    # What makes an estimator use the Array API, where its defaults do not.
    "CalibratedClassifierCV": {"estimator": GaussianNB(), "method": "temperature", "cv": 2},
    "GaussianMixture": {"init_params": "random"},
    # The default is a tenth of the image, which is nothing here.
    "PatchExtractor": {"patch_size": (2, 2)},
    # Shorter searches.
    "DictionaryLearning": {"max_iter": 2},
    "LatentDirichletAllocation": {"max_iter": 2, "max_doc_update_iter": 3},
    "LogisticRegressionCV": {"Cs": 2, "cv": 2},
    "RFECV": {"cv": 2, "step": 3},
    "SequentialFeatureSelector": {"cv": 2, "n_features_to_select": 1},
    "TunedThresholdClassifierCV": {"cv": 2, "thresholds": 5},
}


def estimator_named(name: str) -> BaseEstimator:
    with warnings.catch_warnings(action="ignore"):  # Some are deprecated.
        estimator = clone(_INSTANCES.get(name) or next(_construct_instances(CLASSES[name])))
    estimator.set_params(**_PARAMETERS.get(name, {}))
    set_random_state(estimator)
    return estimator


@cache
def numpy_answers(name: str) -> Answers:
    return answers(name, np.array, dispatch=False)


def answers(name: str, convert: Callable[[Any], Any], dispatch: bool) -> Answers:
    """The estimator's fitted attributes and predictions, for data that `convert` has made."""
    estimator = estimator_named(name)
    arguments = _ARGUMENTS.get(name) or _usual_arguments(estimator)
    np.random.seed(0)  # Some estimators draw from it, whatever their `random_state`.
    with config_context(array_api_dispatch=dispatch), warnings.catch_warnings(action="ignore"):
        estimator.fit(*map(convert, arguments))
        found = {key: value for key, value in vars(estimator).items() if key.endswith("_")}
        found.pop("refit_time_", None)
        for method in _METHODS:
            if hasattr(estimator, method):
                found[method] = getattr(estimator, method)(convert(arguments[0]))
    arrays = {key: _as_numbers(value) for key, value in found.items()}
    return {key: array for key, array in arrays.items() if array is not None}


def _usual_arguments(estimator: BaseEstimator) -> tuple[np.ndarray, ...]:
    y = _enforce_estimator_tags_y(estimator, _Y.copy())
    if get_tags(estimator).target_tags.one_d_labels:
        return (y,)
    return _enforce_estimator_tags_X(estimator, _X), y


def _as_numbers(value: Any) -> np.ndarray | None:
    try:
        return np.asarray(value.toarray() if scipy.sparse.issparse(value) else value, np.float64)
    except (TypeError, ValueError, KeyError):
        return None
