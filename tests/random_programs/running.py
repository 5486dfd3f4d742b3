"""Runs a program on a namespace, and compares all that it shows with NumPy's run.

A program is a list of Python statements over `xp` and the methods of `Runner`. Its names say what
they hold: `v3` an array of the namespace, `h3` a NumPy array, and `m3` an MLX array.
"""

import copy
import pickle
import re
import warnings

import mlx.core as mx
import numpy as np

_NAME = re.compile(r"\b[vhm]\d+\b")


def numbers(seed, shape, dtype):
    """Small whole numbers. Some of the 64-bit ones need more digits than float32 has."""
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    parts = rng.integers(-4, 5, (2, *shape))
    if dtype in ("int64", "float64", "complex128"):
        parts += (rng.random(parts.shape) < 0.1) << 25
    return np.asarray(parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


class Runner:
    """The state of a program on `xp`, and the calls that NumPy spells in another way."""

    def __init__(self, xp):
        self.xp, self.seen = xp, []
        self.names = {name: getattr(self, name) for name in dir(self) if name[0] != "_"}
        self.names.update(np=np, copy=copy, pickle=pickle, numbers=numbers)

    def execute(self, statement):
        exec(statement, self.names)

    def held(self, prefixes="vhm"):
        return {n: x for n, x in self.names.items() if _NAME.fullmatch(n) and n[0] in prefixes}

    def see(self, label, value):
        if type(value) not in (list, bool, int, float, complex):
            values = np.array(value)
            value = values.dtype.name, values.shape, values.tolist()
        self.seen.append((label, repr(value)))  # Unlike ==, repr tells the zeros apart.

    def refuses_writes(self, x):
        try:
            x[...] = 1
        except ValueError:
            return True
        return False

    def new(self, x):
        """Marks a result that has memory of its own, which the program takes to be in row order.

        The CPU, like NumPy, gives some results of transposed operands in another order.
        """
        data = getattr(x, "_held", None)
        if not isinstance(data, np.ndarray) or data.flags.c_contiguous:
            return x
        others = [one._held for one in self.held("v").values()]
        is_alias = any(np.shares_memory(data, one) for one in others if type(one) is type(data))
        return x if is_alias else x.copy()

    def view(self, x):
        """Marks a result that is a view wherever NumPy's is."""
        return x

    def old(self, x):
        """Marks an operand of a write, which counts with the values that it had before."""
        return x

    def export(self, x):
        return np.asarray(x)

    def from_numpy(self, values):
        return self.xp.asarray(values)

    def to_mlx(self, x):
        return self.xp.to_mlx(x)

    def from_mlx(self, data):
        return self.xp.asarray(data)

    def fill_mlx(self, data, value):
        with mx.stream(mx.cpu):  # A GPU's stream refuses float64.
            data[...] = value

    def evaluate(self, x):
        self.xp.eval(x)


class Reference(Runner):
    """NumPy, with the promises of docs/arrays.md. `shares` is whether `np.asarray(x)` does."""

    def __init__(self, shares):
        super().__init__(np)
        self._shares = shares

    def execute(self, statement):
        with warnings.catch_warnings(action="error"):
            super().execute(statement)

    def new(self, x):
        """In row order, on which it depends whether a later reshape is a view."""
        return x if isinstance(x, np.generic) else self.from_numpy(x)

    def from_numpy(self, values):
        return np.array(values, order="C")

    to_mlx = from_mlx = from_numpy

    def view(self, x):
        """A copy is in row order."""
        return x if isinstance(x, np.generic) or x.base is not None else np.asarray(x, order="C")

    def old(self, x):
        """NumPy misses some overlaps, as that of a mask with the array that it writes to."""
        return self.new(x) if isinstance(x, np.ndarray) else x

    def export(self, x):
        return np.asarray(x) if self._shares else self.from_numpy(x)

    def fill_mlx(self, data, value):
        data[...] = value

    def evaluate(self, x):
        pass


def observe(program, runner):
    """What the program reads on its way, and then every array that is left."""
    for statement in program:
        try:
            runner.execute(statement)
        except Exception as error:
            error.add_note(f"in: {statement}")
            raise
    for name, x in runner.held().items():
        runner.see(name, x)
    return runner.seen


def difference(program, make_runner, shares):
    """In words, the first thing that a runner does unlike NumPy. None if there is nothing."""
    expected = observe(program, Reference(shares))
    try:
        found = observe(program, make_runner())
    except Exception as error:
        return f"{error!r} {error.__dict__.get('__notes__', '')}"
    for (label, ours), (_, theirs) in zip(found, expected, strict=True):
        if ours != theirs:
            return f"{label} is\n  {ours:.600}\nand NumPy's is\n  {theirs:.600}"
    return None


def shortened(program, make_runner, shares):
    """A program that differs from NumPy, without the statements that it does not need for that."""
    for position in reversed(range(len(program))):
        shorter = program[:position] + program[position + 1 :]
        try:
            if difference(shorter, make_runner, shares):
                program = shorter
        except (NameError, ValueError, IndexError):
            pass  # NumPy cannot run the rest without it.
    return program


def check(program, make_runner, shares):
    if difference(program, make_runner, shares):
        short = shortened(program, make_runner, shares)
        raise AssertionError("\n".join([*short, "", str(difference(short, make_runner, shares))]))
