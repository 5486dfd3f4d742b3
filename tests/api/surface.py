"""Lists the public names with their signatures. Run, it pins the new ones in surface.txt.

It never drops a line, so each signature that was ever offered stays a promise.
"""

import argparse
import ast
import inspect
from pathlib import Path

import numpy as np

import mlxbackend
from mlxbackend._catalogue import CONSTRUCTED_BY_USERS
from mlxbackend._cli import _parser
from mlxbackend.ops.numpy.on_host import SHARED

PINS = Path(__file__).with_name("surface.txt")

#: Python makes the last of them itself, from 3.14 on.
_NO_PROTOCOLS = "__init__", "__new__", "__annotate_func__"


def pinned():
    return set(PINS.read_text("utf-8").splitlines())


def current():
    return {*of_module(mlxbackend), *of_command("mlxbackend", _parser())}


def broken(pins, lines):
    """The pins that are gone, or whose signatures are narrower now."""
    by_name = {line.partition("(")[0]: line for line in lines}
    return sorted(
        pin for pin in pins - lines if not _widens(by_name.get(pin.partition("(")[0]), pin)
    )


def _widens(line, pin):
    """Whether each call that fits `pin` fits `line`, and has the same defaults there."""
    if line is None or "(" not in line or "(" not in pin:
        return line is not None and "(" not in pin
    (old, old_stars), (new, new_stars) = _parameters(pin), _parameters(line)
    unmatched = list(new)
    for place, keyword, default in old:
        fitting = [
            one
            for one in unmatched
            if place in (None, one[0]) and keyword in (None, one[1]) and default in (None, one[2])
        ]
        if not fitting:
            return False
        unmatched.remove(fitting[0])
    return old_stars <= new_stars and all(default for _, _, default in unmatched)


def _parameters(line):
    """Each one's place, keyword and default, or None for what it lacks. And `*` and `**`."""
    found = ast.parse(f"def f({line.partition('(')[2]}: ...").body[0].args
    keywords = [None] * len(found.posonlyargs) + [one.arg for one in found.args + found.kwonlyargs]
    count = len(found.posonlyargs + found.args)
    defaults = [None] * (count - len(found.defaults)) + found.defaults + found.kw_defaults
    parameters = [
        (place if place < count else None, keyword, default and ast.unparse(default))
        for place, (keyword, default) in enumerate(zip(keywords, defaults, strict=True))
    ]
    return parameters, {star for star in ("vararg", "kwarg") if getattr(found, star)}


def of_module(module):
    for name in module.__all__:
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        if inspect.ismodule(value):
            yield from of_module(value)
            continue
        is_callable = not inspect.isclass(value) or name in CONSTRUCTED_BY_USERS
        yield path + signature(value) if is_callable else path
        if inspect.isclass(value):
            yield from of_class(path, value)


def of_class(path, cls):
    for base in cls.__mro__:
        if not base.__module__.startswith("mlxbackend"):
            continue
        for name in [*vars(base), *inspect.get_annotations(base)]:
            value = getattr(cls, name, None)
            is_protocol = name.startswith("__") and name not in _NO_PROTOCOLS
            if name[0] != "_" or (is_protocol and is_ours(value)):
                yield f"{path}.{name}{signature(value)}"


def is_ours(value):
    return inspect.isfunction(value) and "mlxbackend" in value.__code__.co_filename


def signature(value):
    """Without annotations, which may be reworded with no effect on a call."""
    if not callable(value) or any(value is getattr(np, name) for name in SHARED):
        return ""  # The signatures of NumPy's own objects change with its version.
    parameters = [
        one.replace(annotation=one.empty) for one in inspect.signature(value).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def of_command(command, parser):
    yield f"$ {command}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from of_command(f"{command} {name}", child)
        else:
            yield from (f"$ {command} {flag}" for flag in action.option_strings)


if __name__ == "__main__":
    PINS.write_text("".join(f"{line}\n" for line in sorted(pinned() | current())), "utf-8")
