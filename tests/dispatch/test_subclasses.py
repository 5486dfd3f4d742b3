"""What a subclass of the backend changes, and what it leaves alone."""

import collections
import copy
import pickle
import typing
from typing import Annotated, Optional, Union

import array_api_compat
import numpy as np
import pytest

import mlxbackend
import mlxbackend as mb
from mlxbackend import Array, MLXBackend, _route_table
from mlxbackend._backend import _restore
from mlxbackend.dispatch.family import op
from mlxbackend.dispatch.routes import composite
from mlxbackend.dispatch.routing import Op

Tensor = Array


class Counting(MLXBackend):
    def __init__(self, device, scale=1):
        super().__init__(device)
        self.scale, self.total, self.calls = scale, 0, collections.Counter()

    def _count(self, name, *args, **options):
        self.total += 1
        self.calls[name] += 1
        return getattr(super(), name)(*args, **options)

    def sum(self, x, /, **options):
        return self._count("sum", x, **options)

    def add(self, a, b, /):
        return self._count("add", a, b)

    def matmul(self, a, b, /):
        return self._count("matmul", a, b)


class CountingOnTheClass(MLXBackend):
    total = 0

    def sum(self, x, /, **options):
        self.total += 1
        return super().sum(x, **options)


@pytest.fixture
def fusing_from_4096():
    mlxbackend.set_fusion(min_size=4096)
    yield
    mlxbackend.set_fusion()


@pytest.mark.parametrize("size", [3, 4095, 4096])
def test_an_override_is_used_at_every_size(xp, fusing_from_4096, size):
    counting = Counting(xp.device)
    x = counting.ones(size, dtype="float32")
    for _ in range(3):  # A small call that repeats takes a plan.
        counting.calls.clear()
        y = mlxbackend.add(x + x, 1)
        y += x
        y.sum(), mlxbackend.mean(y)
        assert counting.calls == {"add": 3, "sum": 2}
        for spread in (counting.var, counting.std):
            counting.calls.clear()
            spread(y)
            assert counting.calls == {"sum": 2}


def test_the_stock_variance_keeps_its_kernel(gpu_xp, fusing_from_4096):
    steps = gpu_xp.explain("var", gpu_xp.ones(4096)).walk()
    assert ("squared_deviations", "kernel") in [(step.op, step.route) for step in steps]


@pytest.mark.parametrize("name", ["nn.linear", "nn.softmax"])
def test_an_op_with_routes_meets_an_override_only_on_its_composite_one(xp, name):
    counting = Counting(xp.device)
    x = counting.ones((2, 2), dtype="float32")
    decision = counting.explain(name, x, x if name == "nn.linear" else 0)
    called = [step.op for step in decision.walk() if step.op in ("sum", "add", "matmul")]
    assert collections.Counter(called) == counting.calls
    assert bool(called) == (decision.route == "composite")


@pytest.mark.parametrize("cls", [Counting, CountingOnTheClass])
def test_a_counter_does_not_change_what_a_backend_equals(xp, cls):
    used, fresh = cls(xp.device), cls(xp.device)
    x = used.ones(3)
    early = pickle.loads(pickle.dumps(x))
    used.sum(x)
    late = pickle.loads(pickle.dumps(used))
    assert (used.total, late.total, fresh.total) == (1, 1, 0)
    assert {used, fresh, late, copy.deepcopy(used)} == {fresh}
    moved = x.to_device("sim").to_device("cpu").to_device(xp.device)
    assert array_api_compat.array_namespace(x, early, moved, fresh.ones(1)) == used


def test_options_tell_backends_apart_also_if_they_are_arrays():
    assert Counting("cpu", np.ones(2)) == Counting("cpu", np.ones(2)) != Counting("cpu", np.ones(3))
    as_first_released = {"scale": 2, "total": 0, "calls": collections.Counter()}
    restored = _restore(Counting, mlxbackend.Device("cpu"), as_first_released)
    assert Counting("cpu", 2) == restored != Counting("cpu")


def test_the_ops_of_a_subclass_leave_the_stock_backend_untouched(xp):
    def stock():
        x = xp.ones(2, dtype="float32")
        decisions = [str(xp.explain(name, x)) for name in ("sum", "mean", "flip")]
        return _route_table.table(xp.device, _route_table.op_names()), decisions, float(x.sum())

    before, route = stock(), composite(lambda xp, x, **_: xp.asarray(7.0))

    class Own(MLXBackend):
        _sum, _mean, _seven = Op("sum", route), Op("mean", route), Op("seven", route)

        @op
        def flip(self, x: Array, /):
            return x

        @op
        def seven(self, x: Array, /):
            return self._seven(x)

    own = Own(xp.device)
    assert (float(own.sum([1.0])), own.explain("seven", [1.0]).route) == (7, "composite")
    assert float(own.compile_ahead(own.seven, own.ones(1))(own.ones(1))) == 7
    assert stock() == before
    with pytest.raises(ValueError, match="no op named 'seven'"):
        xp.explain("seven", [1.0])


def received(annotation, value):
    """The types in which an op gets `value`: by position, by keyword, and behind `*others`."""

    def kinds(self, x, *others, y):
        return type(x), type(y), *map(type, others)

    kinds.__annotations__ = dict.fromkeys(["x", "y"], annotation)
    backend = type("Own", (MLXBackend,), {"kinds": op(kinds)})("cpu")
    first, second, *others = backend.kinds(value, 1, 2, y=value)
    assert (second, others) == (first, [int, int])
    return first


@pytest.mark.parametrize(
    "annotation",
    [
        *(Array, mb.Array, Annotated[Array, "rows"], "Array", "'Array'", "Tensor", "xp.Array"),
        *("mb.Array", "mlxbackend.Array", "Annotated[xp.Array, 'rows']"),
    ],
    ids=str,
)
def test_an_op_converts_an_array_however_it_is_spelled(annotation):
    assert received(annotation, [1.0]) is Array


@pytest.mark.parametrize(
    "annotation",
    [
        *(Array | None, Optional["xp.Array"], Union[None, "Array"], "None | xp.Array"),  # noqa: F821
        *("Optional[Array]", "typing.Optional['mb.Array']", "Union[Tensor, None]", "Array|None"),
    ],
    ids=str,
)
def test_an_optional_array_may_be_none(annotation):
    assert (received(annotation, [1.0]), received(annotation, None)) == (Array, type(None))


@pytest.mark.parametrize(
    "annotation",
    [list[Array], typing.Any, "list[Array]", "Array | float", "np.ndarray", "an Array", "None"],
    ids=str,
)
def test_other_parameters_arrive_as_they_are(annotation):
    assert received(annotation, [1.0]) is list
