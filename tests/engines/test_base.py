"""An engine whose data NumPy cannot see into, and which gives only copies, as an accelerator's."""

import pickle
import random
import re
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from every_route import assert_same
from random_programs.running import Runner, check
from random_programs.writing import DTYPES, random_program

import mlxbackend
from mlxbackend import MLXBackend, plugins
from mlxbackend.engines import devices


class Tensor:
    def __init__(self, values):
        self.hidden, self.shape, self.dtype = values, values.shape, values.dtype


class Opaque(plugins.Engine):
    def __init__(self, *without):
        self.dtypes = set(plugins.Engine.dtypes) - set(without)
        self.negative = mock.Mock(wraps=lambda x: Tensor(np.asarray(-x.hidden)))
        self.functions = {"negative": self.negative}

    def from_numpy(self, values):
        return Tensor(values.copy())

    def to_numpy(self, data):
        return data.hidden.copy()

    def view(self, data, step):
        return Tensor(step(data.hidden))

    def write(self, data, values):
        data.hidden[...] = values


@pytest.fixture
def backend_on():
    def register(engine):
        plugins.register(plugins.DevicePlugin("box", partial(MLXBackend, "box"), (1, 1), engine))
        return mlxbackend.get_backend("box")

    with (
        mock.patch.dict(plugins._entries),
        mock.patch.dict(devices.ENGINES),
        mock.patch.dict(devices.Device._instances),
    ):
        yield register


def test_its_own_function_runs_first_and_the_rest_goes_through_numpy(backend_on):
    xp = backend_on(engine := Opaque())
    x = xp.asarray([3.0, 1.0, 2.0])
    assert_same(xp.sort(-x), np.array([-3.0, -2, -1]))
    assert engine.negative.call_count == 1
    assert [xp.explain(op, x).route for op in ("negative", "sort")] == ["native", "host"]
    assert type(xp.sort(x)._held) is Tensor


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("negative", lambda x: Tensor(x.hidden[:1]), r"shape \(1,\), not \(3,\)"),
        ("negative", lambda x: Tensor(x.hidden > 0), "dtype bool, not float64"),
        ("negative", lambda x: x.hidden, "a ndarray, not data of its engine"),
        ("negative", lambda x: None, "a NoneType, not data"),
        ("negative", lambda x: (x, x), "a tuple of 2, not one array"),
        ("sum", lambda x, **_: x, r"shape \(3,\), not \(\)"),
        ("sum", lambda x, **_: x.hidden.sum(), "a float64, not data"),
        ("argsort", lambda x, **_: x, "dtype float64, not int64"),
    ],
)
def test_a_wrong_result_of_its_own_function_is_refused(backend_on, name, function, message):
    (engine := Opaque()).functions = {name: function}
    xp = backend_on(engine)
    for _ in range(2):
        with pytest.raises((TypeError, ValueError), match=f"function for {name} gave {message}"):
            getattr(xp, name)(xp.ones(3))


def test_a_function_may_give_its_operand_back(backend_on):
    (engine := Opaque()).functions = {"positive": lambda x: x}
    x = backend_on(engine).ones(2)
    (+x)[0] = 5
    assert x.tolist() == [1, 1]


def test_arrays_move_pickle_and_pass_through_transforms(backend_on):
    xp = backend_on(Opaque())
    x = mlxbackend.arange(3.0, device="cpu").to_device("box")
    assert str(pickle.loads(pickle.dumps(x)).device) == "box"
    assert_same(xp.grad(lambda x: xp.sum(x * x))(x), np.array([0.0, 2, 4]))
    sums = xp.vmap(lambda one: one + x)(x)
    assert_same(sums.to_device("cpu"), np.arange(3.0) + np.arange(3.0)[:, None])
    shifted = xp.compile(lambda one: one + x)
    shifted(x)
    x[0] = 7
    assert shifted(xp.zeros(3)).tolist() == [7, 1, 2]


def test_a_shared_export_is_refused_where_the_engine_gives_copies(backend_on):
    with pytest.raises(ValueError, match="copy"):
        np.asarray(backend_on(Opaque()).ones(3), copy=False)


def test_random_programs_that_share_nothing_with_numpy_agree_with_it(backend_on):
    xp = backend_on(Opaque())
    programs = [random_program(random.Random(n), shares=False, dtypes=DTYPES) for n in range(60)]
    programs = [one for one in programs if "copy=False" not in str(one)]
    assert len(programs) > 20
    for program in programs:
        check(program, partial(Runner, xp), shares=False)


def test_mlx_keeps_the_dtypes_that_it_leaves_out(backend_on):
    xp = backend_on(engine := Opaque(mlxbackend.float64))
    x = xp.asarray([0.1, 0.2])
    x[0] = 0.3
    assert_same(-x, np.array([-0.3, -0.2]))
    assert not engine.negative.called
    assert type((-x.astype("float32"))._held) is Tensor


def test_nothing_above_the_engines_asks_about_cuda_or_the_simulator():
    package = Path(mlxbackend.__file__).parent
    above = [file for one in ("array", "dispatch", "ops") for file in (package / one).rglob("*.py")]
    asks = re.compile(r"\b(is_cuda|is_simulator|mx\.cuda|mx\.metal)\b")
    assert len(above) > 50
    assert [file.name for file in above if asks.search(file.read_text("utf-8"))] == []
