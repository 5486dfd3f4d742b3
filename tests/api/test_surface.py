import doctest
import inspect
import pickle
import pydoc
import sys
from pathlib import Path

import pytest
from api import exports, surface
from child_process import run

import mlxbackend
from mlxbackend._catalogue import OWNERS

MODULES = [
    mlxbackend,
    *(value for name in mlxbackend.__all__ if inspect.ismodule(value := getattr(mlxbackend, name))),
]


def test_no_pinned_name_is_gone_and_no_signature_is_narrower():
    assert surface.broken(surface.pinned(), surface.current()) == []


@pytest.mark.parametrize(
    "narrower",
    [
        "g(x, /, n=1, *, k=0)",
        "f",
        "f(x, n=1, /, *, k=0)",
        "f(x, /, *, n=1, k=0)",
        "f(x, /, m=1, *, k=0)",
        "f(x, /, out=None, n=1, *, k=0)",
        "f(x, /, n=2, *, k=0)",
        "f(x, /, n, *, k=0)",
        "f(x, /, n=1)",
        "f(x, /, n=1, *, k=0, more)",
    ],
)
def test_a_narrower_signature_is_noticed(narrower):
    pin = "f(x, /, n=1, *, k=0)"
    assert surface.broken({pin}, {narrower}) == [pin]
    assert surface.broken({pin}, {"f(a=None, n=1, k=0, *, more=True)"}) == []


def test_every_public_name_is_pinned():
    assert sorted(surface.current() - surface.pinned()) == [], "run `make api`"


@pytest.mark.parametrize("module", OWNERS)
def test_a_module_exports_every_op_of_its_class(module):
    assert exports.path_of(module).read_text("utf-8") == exports.source_of(module), "run `make api`"


def test_submodules_are_there_after_a_plain_import():
    run(sys.executable, "-c", "import mlxbackend as xp; xp.nn.relu, xp.custom.Kernel, xp.fft.fft")


def test_completion_offers_no_private_package():
    assert {name for name in dir(mlxbackend) if name[0] != "_"} < set(mlxbackend.__all__)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_everything_callable_has_a_docstring_whose_examples_hold(module):
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    for name in module.__all__:
        if callable(value := getattr(module, name)) and value.__module__.startswith("mlxbackend"):
            assert value.__doc__, name
            test = parser.get_doctest(value.__doc__, {"xp": mlxbackend}, name, None, None)
            assert not runner.run(test).failed, name


def test_help_shows_the_signature_and_the_arguments():
    text = pydoc.plain(pydoc.render_doc(mlxbackend.sum))
    # From Python 3.13 on, a long signature has a line for each parameter. 3.14 drops the quotes.
    assert "sum(x:Array,/,axis:" in "".join(text.replace("'", "").split())
    assert "With `keepdims`" in text


@pytest.mark.filterwarnings("error")
def test_a_stored_pickle_still_opens():
    """Pickles name private modules and functions, which therefore may not move."""
    stored = pickle.loads(Path(__file__).with_name("values.pickle").read_bytes())
    cpu = mlxbackend.MLXBackend("cpu", precision="single")
    assert (stored["backend"], stored["device"]) == (cpu, cpu.device)
    assert (stored["namespace"], stored["function"]) == (mlxbackend, mlxbackend.linalg.svd)
    assert stored["array"].tolist() == [1.5, -2.0]
    assert stored["array"].dtype is stored["dtype"] is mlxbackend.bfloat16
    assert stored["generator"].random(3).tolist() == cpu.random.default_rng(7).random(3).tolist()
    assert mlxbackend.dequantize(stored["quantized"]).tolist() == [0, 5, 15]
    assert stored["svd"].S.tolist() == stored["eigh"].eigenvalues.tolist() == [1, 1]
    assert stored["unique"].counts.tolist() == [2]
