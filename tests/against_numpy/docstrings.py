"""Runs the examples in NumPy's own docstrings with NumPy and with ours, and compares the values.

python tests/against_numpy/docstrings.py [--on-gpu] [name ...]

With --on-gpu, even the smallest call goes to the GPU of "auto" if it can. An example counts if
NumPy runs it, or raises the error that its docstring shows.
"""

import argparse
import builtins
import contextlib
import doctest
import importlib
import io
import numbers
import re
import sys
import tempfile
import warnings

import numpy as np

from mlxbackend._script import swapping_numpy
from mlxbackend.dispatch.scope import changed_scope

TARGET = 0.97
MODULES = ["linalg", "fft", "random", "lib.stride_tricks", "testing", "polynomial"]
MODULES += [f"polynomial.{one}" for one in ("polynomial", "chebyshev", "legendre", "hermite")]
MODULES += ["polynomial.hermite_e", "polynomial.laguerre"]
#: Their examples print NumPy's own build or documentation, or run its tests.
LEFT_OUT = {"info", "show_config", "show_runtime", "test", "get_include", "rundocs"}
OURS, THEIRS = "<ours>", "<theirs>"


def documented():
    """Each public object that has examples, once."""
    owners = {"": np} | {f"{name}.": importlib.import_module(f"numpy.{name}") for name in MODULES}
    owners |= {"ndarray.": np.ndarray, "ufunc.": np.ufunc, "Generator.": np.random.Generator}
    seen = set()
    for prefix, owner in owners.items():
        for name in sorted(getattr(owner, "__all__", None) or dir(owner)):
            text = getattr(value := getattr(owner, name, None), "__doc__", None) or ""
            is_public = name[0] != "_" and name not in LEFT_OUT and type(value) is not type(np)
            if is_public and ">>>" in text and text not in seen:
                seen.add(text)
                yield prefix + name, doctest.DocTestParser().get_examples(text)


def outcomes(examples, filename):
    """Of each example: the error, or else the value and what it printed."""
    swapping = swapping_numpy(lambda name: name == OURS)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        np.errstate(),
        np.printoptions(),
        warnings.catch_warnings(action="ignore"),
        swapping,
    ):
        np.random.seed(0)
        names = {"__builtins__": builtins}
        exec(compile("import numpy as np", filename, "exec"), names)
        return [
            outcome(one.source.replace("default_rng()", "default_rng(0)"), names, filename)
            for one in examples
        ]


def outcome(source, names, filename):
    try:
        code = compile(source, filename, "eval")
    except SyntaxError:
        code = None
    try:
        with contextlib.redirect_stdout(printed := io.StringIO()):
            value = eval(code or compile(source, filename, "exec"), names)
        return None, frozen(value), printed.getvalue()
    except Exception as error:
        return error, None, ""


def frozen(value):
    """Later examples may change it."""
    if isinstance(value, np.ndarray | np.generic) or hasattr(value, "_home"):
        return type(value).__name__, np.array(value, subok=True)
    if isinstance(value, list | tuple):
        return "list" if isinstance(value, list) else "tuple", list(map(frozen, value))
    if isinstance(value, numbers.Number):
        return type(value).__name__, np.array(value)
    return "text", re.sub(r"0x[0-9a-fA-F]+|mlxbackend\.|/tmp\S+", "", repr(value))


def is_same(ours, theirs, by_value):
    (kind, a), (other_kind, b) = ours, theirs
    if kind != other_kind or isinstance(a, str):
        return kind == other_kind and a == b
    if isinstance(a, list):
        return len(a) == len(b) and all(is_same(*pair, by_value) for pair in zip(a, b, strict=True))
    if (a.shape, a.dtype) != (b.shape, b.dtype) or not by_value:
        return (a.shape, a.dtype) == (b.shape, b.dtype)
    if a.dtype.kind not in "fc":
        return repr(a.tolist()) == repr(b.tolist())
    a, b = np.asarray(a), np.asarray(b)
    close = 1000 * np.finfo(a.dtype).eps if a.itemsize > 2 else 2e-3
    scale = np.abs(b[np.isfinite(b)]).max(initial=1)
    return np.allclose(a, b, close, close * scale, equal_nan=True)


def differences(examples, on_gpu):
    """For each example that counts, None or what differs."""
    expected = outcomes(examples, THEIRS)
    with changed_scope(prefers_gpu=on_gpu):
        found = outcomes(examples, OURS)
    for example, ours, theirs in zip(examples, found, expected, strict=True):
        if theirs[0] and not example.exc_msg:  # Such as one that needs matplotlib.
            continue
        by_value = not re.search("uninitialized|#random", example.want + example.source)
        if ours[0] or theirs[0]:
            holds = type(ours[0]) is type(theirs[0])
        else:
            holds = is_same(ours[1], theirs[1], by_value) and ours[2] == theirs[2]
        yield None if holds else f"{example.source.strip()}\n    ours {ours}\n    NumPy's {theirs}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--on-gpu", action="store_true")
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    sys.modules.update(dict.fromkeys(["matplotlib", "matplotlib.pyplot"]))  # Plots have no values.
    counted = passed = docstrings = whole = 0
    for name, examples in documented():
        if not arguments.names or name in arguments.names:
            found = list(differences(examples, arguments.on_gpu))
            for difference in filter(None, found):
                print(f"{name}: {difference:.600}")
            counted, passed = counted + len(found), passed + found.count(None)
            docstrings, whole = docstrings + 1, whole + (not any(found))
    print(f"{passed} of {counted} examples agree ({passed / counted:.1%}),", end=" ")
    print(f"and all those of {whole} of {docstrings} docstrings ({whole / docstrings:.1%})")
    return passed < TARGET * counted


if __name__ == "__main__":
    sys.exit(main())
