"""Every public function has a full entry in the reference, whose example prints what it shows."""

import doctest
import inspect
import os
import sys
from pathlib import Path

import array_api_strict
import pytest
from child_process import run

import mlxbackend
from docs.generators import reference
from docs.generators.entries import public_functions, read_blocks, read_entries
from docs.generators.origins import find, origins_of, renamed_parameters

ROOT = Path(__file__).parent.parent
FUNCTIONS, ENTRIES = public_functions(), read_entries()


def parameters_of(name):
    return set(inspect.signature(FUNCTIONS[name]).parameters)


def test_each_public_function_has_an_entry_and_nothing_else_has():
    assert ENTRIES.keys() == FUNCTIONS.keys()


def test_each_example_calls_its_function_and_shows_output():
    def is_whole(name):
        steps = doctest.DocTestParser().get_examples(ENTRIES[name].example)
        return any(f"xp.{name}" in one.source for one in steps) and any(one.want for one in steps)

    assert [name for name in ENTRIES if not is_whole(name)] == []


def test_our_own_functions_describe_each_parameter_and_the_result():
    own = [name for name in FUNCTIONS if not origins_of(name)]
    assert {"grad", "broadcast", "nn.conv2d", "random.bernoulli"} <= set(own)
    lacking = {
        name: {*parameters_of(name), "returns"} - ENTRIES[name].fields.keys() for name in own
    }
    assert {name: fields for name, fields in lacking.items() if fields} == {}


def test_a_parameter_that_the_linked_pages_lack_is_described():
    lacking = {}
    for name in FUNCTIONS:
        origins = origins_of(name)
        if origins and origins[-1].parameters:
            known = {one.name for one in origins[-1].parameters}
            if standard := find(array_api_strict, name):
                known |= inspect.signature(standard).parameters.keys()
            known |= {ours for _, ours in renamed_parameters(FUNCTIONS[name], origins[-1])}
            lacking[name] = parameters_of(name) - known - ENTRIES[name].fields.keys()
    assert {name: fields for name, fields in lacking.items() if fields} == {}


def test_the_functions_of_the_standard_and_no_others_link_to_it():
    linked = {name for name in FUNCTIONS for one in origins_of(name) if "data-apis" in one.url}
    standard = {name for name in FUNCTIONS if find(array_api_strict, name)}
    assert linked == standard - {"__array_namespace_info__"}


def test_each_field_is_a_parameter_of_a_function_that_its_block_names():
    for names, part in read_blocks():
        assert part.fields.keys() <= {"returns", "runs"}.union(*map(parameters_of, names)), names


def test_each_entry_says_where_it_runs():
    for name, function in FUNCTIONS.items():
        assert ":Runs: " in reference.description(name, function)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("arccos", "On the GPU, by the native or kernel route."),
        ("linalg.pinv", "On the CPU at sizes where LAPACK is faster"),
        ("linalg.eig", ":Runs: On the CPU in every call (`forbid_fallback()` then raises)."),
        ("special.erf", "On the CPU for complex numbers"),
        ("special.erf", "generated/scipy.special.erf.html"),
        ("fft.fft", "extensions/generated/array_api.fft.fft.html"),
        ("quantile", "Not supported: `weights`."),
        ("nn.conv2d", ":param groups: Split the channels"),
    ],
)
def test_an_entry_holds_what_is_generated_for_it(name, words):
    assert words in reference.description(name, FUNCTIONS[name])


def test_each_example_prints_what_it_shows(tmp_path):
    """In a process of their own, since they register plugins, write files and need the CPU."""
    settings = {"MLXBACKEND_DEVICE": "cpu", "MLXBACKEND_PRECISION": "double"}
    path = os.pathsep.join(sys.path)
    run(sys.executable, __file__, cwd=tmp_path, env=os.environ | settings | {"PYTHONPATH": path})


if __name__ == "__main__":
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    for name, entry in ENTRIES.items():
        names = {"__name__": "__main__", "xp": mlxbackend}
        example = parser.get_doctest(entry.example, names, name, "docs/reference", 0)
        runner.run(example, out=sys.stderr.write)
    sys.exit(runner.failures > 0)
