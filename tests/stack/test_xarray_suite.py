"""xarray's own tests of duck arrays, as its wheel ships them, on ours."""

from contextlib import nullcontext

import pytest
from xarray.tests import test_array_api, test_duck_array_wrapping

import mlxbackend


class _OnOurs(test_duck_array_wrapping._BaseTest):
    def setup_for_test(self, request, namespace):
        self.namespace, self.Array, self.constructor = "mlxbackend", mlxbackend.Array, namespace
        self.xp = namespace([0]).__array_namespace__()


@pytest.fixture
def namespace(ours):
    return ours


def _without_their_namespaces(cls):
    members = {name: member for name, member in vars(cls).items() if name != "pytestmark"}
    return type(cls.__name__, (_OnOurs,), members)


TestTopLevelMethods = _without_their_namespaces(test_duck_array_wrapping.TestTopLevelMethods)
TestDataArrayMethods = _without_their_namespaces(test_duck_array_wrapping.TestDataArrayMethods)


def _cross(self):
    """xarray hands the dtype to NumPy's compiled code, which refuses a backend's."""
    is_refused = type(self.x1.data) is mlxbackend.Array
    with pytest.raises(ValueError, match="to a NumPy dtype") if is_refused else nullcontext():
        test_duck_array_wrapping.TestTopLevelMethods.test_cross(self)


TestTopLevelMethods.test_cross = _cross


@pytest.fixture(autouse=True)
def _in_place_of_the_strict_namespace(monkeypatch):
    """The tests expect float64 by default, as "auto" has it."""
    monkeypatch.setattr(test_array_api, "xp", mlxbackend.MLXBackend("auto"))
    monkeypatch.setattr(test_array_api, "Array", mlxbackend.Array)


arrays = test_array_api.arrays
globals().update({k: v for k, v in vars(test_array_api).items() if k.startswith("test_")})
