"""Every scikit-learn estimator, given our arrays, answers as it does for NumPy's, or raises."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sklearn
from consumers.estimator_trials import CLASSES, answers, estimator_named, numpy_answers
from packaging.version import Version
from sklearn.utils import get_tags

from mlxbackend import MLXBackend

CPU = MLXBackend("cpu")

#: They take text or dicts, so NumPy's arrays fail too.
NOT_NUMERIC = [
    "CountVectorizer",
    "DictVectorizer",
    "FeatureHasher",
    "HashingVectorizer",
    "TfidfVectorizer",
]
NUMERIC = [name for name in CLASSES if name not in NOT_NUMERIC]

#: No op of these leaves the GPU.
ON_GPU = [
    "Binarizer",
    "CalibratedClassifierCV",
    "FeatureUnion",
    "GaussianNB",
    "KernelCenterer",
    "LabelBinarizer",
    "LabelEncoder",
    "LogisticRegression",
    "MinMaxScaler",
    "Normalizer",
    "PoissonRegressor",
    "PolynomialFeatures",
    "StandardScaler",
]
#: Their small decompositions leave it, unless that is forbidden.
#: The searches and the pipeline hold a `Ridge`.
DECOMPOSING = [
    "GaussianMixture",
    "GridSearchCV",
    "LinearDiscriminantAnalysis",
    "Nystroem",
    "PCA",
    "Pipeline",
    "RandomizedSearchCV",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
]
if Version(sklearn.__version__) >= Version("1.10"):
    ON_GPU += ["LogisticRegressionCV", "MaxAbsScaler"]
    DECOMPOSING += ["LedoitWolf", "OAS"]
ARRAY_API = ON_GPU + DECOMPOSING
DECOMPOSITIONS = {
    f"linalg.{name}" for name in ("cholesky", "eigh", "inv", "slogdet", "solve", "svd")
}


def assert_numpy_answers(name, actual, tolerance=1e-7):
    expected = numpy_answers(name)
    assert actual.keys() >= expected.keys()
    for key, values in expected.items():
        scale = np.abs(values[np.isfinite(values)]).max(initial=1e-3)
        np.testing.assert_allclose(
            actual[key], values, rtol=0, atol=tolerance * scale, err_msg=key, strict=True
        )


@pytest.mark.parametrize("name", NUMERIC)
def test_without_dispatch_an_estimator_works_through_numpy(name):
    assert_numpy_answers(name, answers(name, CPU.asarray, dispatch=False))


@pytest.mark.parametrize("name", [name for name in NUMERIC if name not in ARRAY_API])
def test_with_dispatch_an_estimator_without_support_is_right_or_raises(name):
    # scikit-learn does not convert the input then, and its NumPy and Cython code may refuse it.
    with suppress(TypeError, ValueError, AttributeError):
        assert_numpy_answers(name, answers(name, CPU.asarray, dispatch=True))


@pytest.mark.parametrize("dispatch", [False, True])
@pytest.mark.parametrize("name", NOT_NUMERIC)
def test_an_estimator_of_text_refuses_arrays(name, dispatch):
    with pytest.raises(AttributeError, match="'Array' object has no attribute"):
        answers(name, CPU.asarray, dispatch)


def test_a_column_far_from_zero_keeps_its_scale(xp):
    years = (2015 + 5 * np.random.default_rng(0).standard_normal((50_000, 1))).astype("float32")
    with sklearn.config_context(array_api_dispatch=True):
        scaler = estimator_named("StandardScaler").fit(xp.asarray(years))
    assert float(scaler.scale_[0]) == pytest.approx(years.std(dtype="float64"), rel=1e-5)


def test_every_estimator_that_declares_support_is_listed():
    declared = {name for name in CLASSES if get_tags(estimator_named(name)).array_api_support}
    assert declared - set(ARRAY_API) == {"FrozenEstimator"}  # It was fitted on NumPy's arrays.


def test_the_docs_list_them():
    page = (Path(__file__).parents[2] / "docs" / "consumers.md").read_text("utf-8")
    assert [name for name in ARRAY_API if f"`{name}`" not in page] == []


@pytest.mark.parametrize("name", ARRAY_API)
def test_float64_data_gives_numpys_answers(xp, name):
    assert_numpy_answers(name, answers(name, xp.asarray, dispatch=True))


PRECISIONS = pytest.mark.parametrize(
    ("precision", "options"), [("double", {}), ("single", {"tolerance": 2e-3})], ids=["f64", "f32"]
)


@PRECISIONS
@pytest.mark.parametrize("name", ARRAY_API)
def test_no_op_leaves_the_gpu(xp, name, precision, options):
    xp = MLXBackend(xp.device, precision=precision)
    with xp.forbid_fallback():
        actual = answers(name, xp.asarray, dispatch=True)
    if name == "LinearDiscriminantAnalysis":  # Each axis has the sign of a singular vector.
        signs = np.sign(actual["scalings_"][0] * numpy_answers(name)["scalings_"][0])
        actual |= {key: actual[key] * signs for key in ("scalings_", "transform")}
    assert_numpy_answers(name, actual, **options)


@PRECISIONS
@pytest.mark.parametrize("name", DECOMPOSING)
def test_only_decompositions_leave_the_gpu(xp, name, precision, options):
    xp = MLXBackend(xp.device, precision=precision)
    with xp.profile() as profile:
        actual = answers(name, xp.asarray, dispatch=True)
    assert_numpy_answers(name, actual, **options)
    if xp.device.kind != "cpu":
        assert {row.op for row in profile.rows if row.route in ("cpu", "host")} <= DECOMPOSITIONS
