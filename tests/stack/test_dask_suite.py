"""dask's own tests of chunks on a GPU, as its wheel ships them, with ours in place of CuPy's."""

from functools import partial
from importlib import import_module
from unittest import mock

import numpy as np
import pytest
from dask.array import from_array
from dask.array.utils import assert_eq

import mlxbackend.numpy
from mlxbackend.auto import site
from mlxbackend.dispatch.scope import changed_scope

#: Those of percentiles, draws and sparse arrays import CuPy itself.
FILES = "core creation gufunc linalg overlap reductions routines slicing"
#: The first two expect an error for what CuPy cannot do, and the rest ask dask for CuPy by name.
OF_CUPY_ALONE = {"asanyarray", "unique_kwargs", "diagonal", "indexed_assign", "to_backend_cupy"}
#: dask computes these in NumPy's records, or they end in a scalar, which is NumPy's own here.
GIVING_NUMPYS = ("test_arg_reductions", "test_nanarg_reductions", "test_lstsq", "test_unique_rand")


class _AsCupy:
    asnumpy = staticmethod(np.asarray)
    __version__ = "14"

    def __getattr__(self, name):
        return getattr(mlxbackend.numpy, name)


@pytest.fixture(autouse=True)
def _as_a_user_has_them(monkeypatch, request):
    if request.node.name.startswith(GIVING_NUMPYS):
        by_value = partial(assert_eq, check_type=False, check_meta=False)
        monkeypatch.setitem(request.function.__globals__, "assert_eq", by_value)
    monkeypatch.setattr(mlxbackend.numpy.ndarray, "get", lambda x: np.array(x), raising=False)
    monkeypatch.setattr("mlxbackend.numpy._random.is_users", lambda name: "test_cupy" in name)
    with changed_scope(prefers_gpu=site.gpu is not None):
        yield


with mock.patch("pytest.importorskip", lambda name: _AsCupy()):
    for _file in FILES.split():
        for _name, _test in vars(import_module(f"dask.array.tests.test_cupy_{_file}")).items():
            if _name.startswith("test_") and _name.removeprefix("test_") not in OF_CUPY_ALONE:
                globals()[f"{_name}_of_{_file}"] = _test

_CORE = import_module("dask.array.tests.test_cupy_core")


@pytest.mark.parametrize("func", _CORE.functions)
def test_basic_of_core(func):
    """Theirs, but for a result with no axes, which is NumPy's scalar."""
    values = np.random.default_rng(0).random((2, 3, 4))
    expected = func(from_array(values, (1, 2, 2)))
    if expected.ndim:
        _CORE.test_basic(func)
    else:
        assert_eq(func(from_array(mlxbackend.numpy.array(values), (1, 2, 2))), expected)
