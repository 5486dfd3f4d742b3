"""What scikit-learn and SciPy rely on, beyond the letter of the standard."""

import copy
import inspect
import operator
import pickle

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
import scipy.special
from array_api_compat import array_namespace
from sklearn import config_context
from sklearn.mixture import GaussianMixture

import mlxbackend

CPU = mlxbackend.MLXBackend("cpu")
MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


def assert_same(actual, expected, rtol=1e-5):
    assert isinstance(actual, mlxbackend.Array)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=rtol, strict=True)


def written(x, key, value):
    x[key] = value
    return x


def add_to_a_slice_of_a_slice(xp, x):
    x[1:][:, :2] += 100
    return x


def add_to_a_diagonal_through_a_reshape(xp, x):
    flat = xp.reshape(x[1:, :], (-1,))
    flat[::5] += 100
    return x


LENIENT = {
    "slice of a slice": add_to_a_slice_of_a_slice,
    "reshaped view": add_to_a_diagonal_through_a_reshape,
    "ellipsis and array": lambda xp, x: x[..., xp.asarray([2, 0])],
    "mask in a tuple": lambda xp, x: x[:, xp.asarray([True, False, True, False])],
    "NumPy index": lambda xp, x: x[np.array([2, 0]), np.int64(1)],
    "NumPy mask": lambda xp, x: written(x, MATRIX > 5, 0),
    "int / int": lambda xp, x: xp.asarray([1, 2]) / xp.asarray([4, 3]),
    "int and float": lambda xp, x: x * xp.arange(4),
    "in place casts down": lambda xp, x: operator.iadd(x, xp.ones(4, dtype=xp.float64)),
    "write casts down": lambda xp, x: written(xp.arange(4), slice(2), x[1, :2] / 2),
    "diff by position": lambda xp, x: xp.diff(x * x, 2),
    "full of a 0-d array": lambda xp, x: xp.full((2,), x[1, 1]),
    "NumPy scalar first": lambda xp, x: np.float64(2) * x,
    "NumPy array first": lambda xp, x: MATRIX - x * 2,
    "NumPy dtype": lambda xp, x: xp.astype(x, np.int16) + xp.zeros(4, dtype=np.dtype("int8")),
    "complex128": lambda xp, x: xp.fft.fft(xp.astype(x, xp.float64) + 1j),
    "median": lambda xp, x: xp.median(x, axis=0),
    "bincount": lambda xp, x: xp.bincount(xp.asarray([0, 2, 2]), minlength=4),
    "float16": lambda xp, x: xp.astype(x, xp.float16) * 2,
    "convolve": lambda xp, x: xp.convolve(x[1], x[2, :2], mode="same"),
    "put_along_axis": lambda xp, x: xp.put_along_axis(x, xp.asarray([[1]] * 3), -1, axis=1) or x,
    "lstsq": lambda xp, x: xp.linalg.lstsq(x[:, :2], x[:, 3], rcond=None)[0],
}


@pytest.mark.parametrize("case", LENIENT.values(), ids=LENIENT)
def test_numpys_idioms_give_numpys_results(xp, case):
    assert_same(case(xp, xp.asarray(MATRIX)), case(np, MATRIX.copy()))


def test_an_in_place_op_refuses_another_kind_in_numpys_words(xp):
    with pytest.raises(TypeError, match="cast"):
        operator.iadd(xp.arange(3), 0.5)


def test_numpys_functions_take_our_arrays(xp):
    np.testing.assert_array_equal(np.exp(xp.asarray(MATRIX)), np.exp(MATRIX), strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int64", "uint8", "float32", "float64", "complex128"])
def test_every_way_in_and_out_keeps_the_dtype(xp, dtype):
    values = (np.arange(3) / 3 * 7).astype(dtype)
    x = xp.asarray(values)
    for result in (x, xp.from_dlpack(values), pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert_same(result, values, rtol=0)
        assert result.device == x.device


def test_dtypes_devices_and_namespaces_hash_and_pickle(xp):
    for value in (xp.float32, xp.device, xp, mlxbackend, array_namespace(xp.ones(1))):
        assert {value: True}[pickle.loads(pickle.dumps(value))]


def test_a_namespace_can_be_inspected(xp):
    assert array_namespace(xp.ones(1)).__name__ == "mlxbackend"
    floats = xp.__array_namespace_info__().dtypes(kind="real floating", device=None)
    assert list(floats) == ["float32", "float64"]
    assert str(xp.ones(1).to_device("cpu").device) == "cpu"
    for namespace in (xp, mlxbackend):
        assert list(inspect.signature(namespace.sum).parameters)[:2] == ["x", "axis"]


def test_a_failed_factorization_raises_numpys_error(xp):
    with pytest.raises(np.linalg.LinAlgError):
        xp.eval(xp.linalg.cholesky(-xp.eye(2)))  # On a GPU, the error waits for a read.


def test_scipy_special_gives_our_arrays(xp):
    for function in (scipy.special.expit, scipy.special.gammaln, scipy.special.j0):
        assert_same(function(xp.asarray(MATRIX + 3)), function(MATRIX + 3))


def test_overlap_add_writes_through_its_views(xp):
    signal, window = np.linspace(1, 2, 500, dtype=np.float32), np.ones(9, np.float32)
    actual = scipy.signal.oaconvolve(xp.asarray(signal), xp.asarray(window))
    assert_same(actual, np.convolve(signal, window), rtol=1e-4)


def test_a_gaussian_mixture_regularizes_through_its_views(xp):
    def covariances(data):
        model = GaussianMixture(reg_covar=5.0, init_params="random", random_state=0)
        with config_context(array_api_dispatch=True):
            return model.fit(data).covariances_

    data = MATRIX.astype(np.float64)
    assert_same(covariances(xp.asarray(data)), covariances(data))


def test_on_the_cpu_ndimage_writes_to_an_output_array():
    output = CPU.zeros((3, 4), dtype=CPU.float32)
    scipy.ndimage.uniform_filter(CPU.asarray(MATRIX), output=output)
    assert_same(output + 0, scipy.ndimage.uniform_filter(MATRIX))


def test_numpy_shares_a_cpu_array_for_as_long_as_it_holds_it():
    x = CPU.ones(3)
    row = np.asarray(x)[1:]
    unchanged = [CPU.real(x) + 0, CPU.clip(x, 0, 9), CPU.sort(x), CPU.sum(x, axis=()), np.array(x)]
    x += 1
    row *= 2
    assert x.tolist() == [2, 4, 4]
    assert [one.tolist() for one in unchanged] == [[1, 1, 1]] * 5


def test_numpy_gets_a_copy_of_a_gpu_array(gpu_xp):
    x = gpu_xp.ones(3)
    np.asarray(x)[...] = 0
    assert x.tolist() == [1, 1, 1]


def test_a_compiled_function_sees_writes_through_numpy():
    weights, x = CPU.ones(2), CPU.ones(2)
    scaled, shared = CPU.compile(lambda x: x * weights), np.asarray(weights)
    assert scaled(x).tolist() == [1, 1]
    shared[0] = 2
    assert scaled(x).tolist() == [2, 1]
    shared[1] = 3
    del shared
    assert scaled(x).tolist() == [2, 3]
