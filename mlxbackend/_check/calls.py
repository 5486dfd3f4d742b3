"""Sample calls of every public op, made from its signature, so that a new op gets some at once.

An op gets every candidate that the CPU accepts. One whose arguments cannot be guessed has none,
which fails a test until a table below names that argument.
"""

import inspect
import itertools
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._backend import MLXBackend
from ..array.array import Array
from ..array.handle import HostArray
from ..array.shapes import Shape
from ..dispatch.family import FIXED_ROUTES
from . import nn_cases

CPU = MLXBackend("cpu")


class Operand(NamedTuple):
    """An array argument. `make(seed)` gives valid values, and others for each seed."""

    make: Callable[[int], HostArray]

    def __repr__(self) -> str:
        return f"{(x := self.make(0)).dtype}{list(x.shape)}"


class Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def arrays(self, seed: int = 0) -> list[HostArray]:
        """NumPy's values for its operands, in order."""
        operands: list[Operand] = []
        filled([self.arguments, self.options], operands.append)
        return [one.make(seed) for one in operands]

    def __call__(self, xp: MLXBackend, *arrays: Array) -> list[Array]:
        """The arrays that the call gives with these operands. It writes to none of them."""
        given = iter(arrays)
        arguments, options = filled([self.arguments, self.options], lambda _: next(given))
        if self.name in WRITING:
            arguments = [arguments[0].copy(), *arguments[1:]]
        if self.name == "nn.batch_norm":
            options = {k: x.copy() if isinstance(x, Array) else x for k, x in options.items()}
            arguments = [x.copy() if isinstance(x, Array) else x for x in arguments]
        result = xp._function(self.name)(*arguments, **options)
        if self.name == "quantize":
            return [xp.dequantize(result), xp.quantized_matmul(arguments[0], result)]
        results = [arguments[0]] if self.name in WRITING else result
        results = results if isinstance(results, tuple | list) else [results]
        return [x for x in results if isinstance(x, Array)]

    def __repr__(self) -> str:
        parts = [*map(repr, self.arguments), *(f"{k}={v!r}" for k, v in self.options.items())]
        return f"{self.name}({', '.join(parts)})"


def filled(tree: Any, function: Callable[[Operand], Any]) -> Any:
    if isinstance(tree, Operand):
        return function(tree)
    if isinstance(tree, dict):
        return {key: filled(value, function) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return type(tree)(filled(item, function) for item in tree)
    return tree


def numbers(shape: Shape, dtype: str, salt: int = 0) -> Operand:
    """Quarters from -2 to 2, or small integers, so that ties and zeros come up."""

    def make(seed: int) -> HostArray:
        parts = np.random.default_rng([seed, salt]).integers(-8, 9, (2, *shape))
        kind = np.dtype(dtype).kind
        values = {"b": parts[0] > 0, "f": parts[0] / 4, "c": (parts[0] + 1j * parts[1]) / 4}
        return np.asarray(values.get(kind, parts[0] if kind == "i" else abs(parts[0])), dtype)

    return Operand(make)


def _changed(operand: Operand, change: Callable[[HostArray], Any]) -> Operand:
    return Operand(lambda seed: np.asarray(change(x := operand.make(seed)), x.dtype))


def _positions(*shape: int, below: int = 2) -> Operand:
    return _changed(numbers(shape, "int64", 7), lambda x: x % below)


def _well_conditioned(x: HostArray) -> Any:
    """Hermitian and positive definite if it is square, and of full rank in any case."""
    if x.ndim < 2 or x.dtype.kind not in "fc":
        return x
    diagonal = np.eye(*x.shape[-2:]) * (7 + 3 * np.arange(x.shape[-1]))
    return (x + x.mT.conj() if x.shape[-1] == x.shape[-2] else x) / 2 + diagonal


#: These change their first argument, and return nothing.
WRITING = {"copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask", "setitem"}
#: For each number of array arguments, shapes that broadcast, multiply or join.
_SHAPES: dict[int, list[list[Shape]]] = {
    1: [[(2, 3)], [(3, 3)], [(5,)], [(3, 2, 4)], [()], [(3, 32)]],
    2: [
        [(3,), (3,)],
        [(2, 3), (3,)],
        [(3,), (2, 3)],
        [(3, 3), (3, 3)],
        [(), (3,)],
        [(3, 3), (3,)],
        [(4, 2, 3), (4, 3, 2)],
    ],
    3: [[(3,)] * 3, [(2, 3), (3,), ()], [(3,), (2, 1), (2, 3)]],
}
_KEYS = [
    *[1, np.s_[::-1], np.s_[..., None, 1:], _positions(3), _positions(2, 2)],
    *[(slice(None), _positions(3)), (_positions(3), _positions(2, 1))],
    *[(_positions(2), slice(None), _positions(2)), numbers((2, 3), "bool")],
]
#: The values to try for an argument of this name, whatever the op.
_BY_NAME: dict[str, list[Any]] = {
    "axis": [0, -1, 1, (0, 1), None],
    "axes": [(1, 0), (2, 0, 1), 1, 0],
    "dim": [0, -1],
    "key": _KEYS,
    "value": [1, numbers((), "int8"), numbers((3,), "int8")],
    "indices": [_positions(4), _positions(2, 3), _positions(3, 1)],
    "condition": [numbers((3,), "bool"), numbers((2, 3), "bool")],
    "shape": [(3, 2), (-1,), (4, 2, 3)],
    "dtype": ["float32", "int32", "bool"],
    "q": [0.3, [0.25, 0.5]],
    "ord": [1, 2, -2, np.inf, "nuc"],
    "mode": ["reflect", "edge", "wrap", "mean", "linear_ramp", "same", "valid", "complete"],
    "range": [(-1, 2)],
    "minlength": [9],
    "side": ["right"],
    "norm": ["ortho"],
    "block_size": [32],
    **{name: [2, -1] for name in ("shift", "repeats", "pad_width", "k", "offset")},
    **{name: [1] for name in ("source", "decimals", "correction")},
    "destination": [0, -1],
    "reps": [(2, 1, 2)],
    "new_shape": [(2, 5)],
    **{name: [1] for name in ("kth", "obj", "val", "axis2")},
    "axis1": [0],
    "indices_or_sections": [[1], 1],
    "n": [2, 5, -1],
    "full_matrices": [False],
    "trans": [1, 2],
    **{name: [True] for name in ("lower", "unit_diagonal")},
    **{name: [True] for name in ("keepdims", "descending", "include_initial", "upper", "invert")},
}
#: Arguments that their signatures do not tell, by op.
_BY_OP: dict[str, Callable[[Callable[..., Operand]], list[Any]]] = {
    "asarray": lambda x: [[x(2, 3)], [[x(3), x(3)]]],
    "from_dlpack": lambda x: [[x(2, 3)]],
    "einsum": lambda x: [
        ["ij,kj->ik", x(2, 3), x(4, 3)],
        ["ii->i", x(3, 3)],
        ["i,ij,j", x(2), x(2, 3), x(3)],
    ],
    "full": lambda x: [[(2, 3), x()]],
    "searchsorted": lambda x: [[_changed(x(5), np.sort), x(*shape)] for shape in [(2, 3), ()]],
    "linalg.cho_solve": lambda x: [[(x(3, 3), True), x(3)], [(x(2, 3, 3), False), x(3, 2)]],
    "linalg.lu_solve": lambda x: [
        [(x(3, 3), _positions(3)), x(*shape)] for shape in [(3,), (2, 3, 2)]
    ],
    "bincount": lambda x: [[_positions(6, below=4), x(6)]],
    "choose": lambda x: [[_positions(2, 3), [x(3), x(2, 3)]]],
    "select": lambda x: [[[numbers((3,), "bool"), numbers((2, 3), "bool")], [x(3), x(2, 1)]]],
    "digitize": lambda x: [[x(2, 3), _changed(numbers((5,), "int8"), np.sort)]],
    "interp": lambda x: [[x(2, 3), _changed(numbers((5,), "int8"), np.sort), x(5)]],
    "linalg.cond": lambda x: [[_changed(x(2, 3, 3), lambda m: np.triu(m, 1) + np.diag([1, 2, 4]))]],
    # NumPy's reciprocal of the integer 0 depends on the processor.
    "reciprocal": lambda x: [
        [_changed(x(*shape), lambda v: v if v.dtype.kind in "fc" else np.where(v, v, 1))]
        for [shape] in _SHAPES[1]
    ],
    "gradient": lambda x: [[x(3, 4)], [x(5), 0.5]],
    "histogramdd": lambda x: [[x(6, 2), 2, [(-3, 3)] * 2]],
    "insert": lambda x: [[x(4), 1, x(2)], [x(2, 3), [0, 2], x(2, 1), 1]],
    "put": lambda x: [[x(2, 3), _positions(3), x(2)]],
    **dict.fromkeys(("place", "putmask"), lambda x: [[x(2, 3), numbers((2, 3), "bool"), x(4)]]),
    "polyfit": lambda x: [[_changed(x(6), lambda t: t + 5 * np.arange(6)), x(6), 1]],
    "ravel_multi_index": lambda x: [[[_positions(3), _positions(2, 1)], (2, 3)]],
    "nn.one_hot": lambda x: [[_positions(2, 3, below=4), 4]],
    "special.binom": lambda x: [[x(2, 3), x(3)]],
    "special.multigammaln": lambda x: [
        [_changed(x(*shape), lambda a: abs(a) + 2), 3] for shape in [(2, 3), ()]
    ],
    "unravel_index": lambda x: [[_positions(4, below=6), (2, 3)]],
    "unpackbits": lambda x: [[numbers((2, 3), "uint8")]],
}


def _holds_arrays(parameter: inspect.Parameter) -> bool:
    return any(word in str(parameter.annotation) for word in ("Array", "Operand", "Destination"))


def _parameters(name: str) -> list[inspect.Parameter]:
    return list(inspect.signature(CPU._function(name)).parameters.values())


def _computes_on_arrays(name: str) -> bool:
    """Draws have no one right result, and collectives need ranks."""
    parameters = _parameters(name)
    if name.startswith("random.") or "group" in [one.name for one in parameters]:
        return False
    is_elsewhere = name in ("to_mlx", "quantized_matmul")  # The calls of `quantize` multiply.
    return not is_elsewhere and (name in _BY_OP or any(map(_holds_arrays, parameters)))


OPS = sorted(filter(_computes_on_arrays, FIXED_ROUTES))


def _argument_lists(name: str, dtype: str) -> Iterator[Any]:
    salts = itertools.count()

    def operand(*shape: int) -> Operand:
        x = numbers(shape, dtype, next(salts))
        return _changed(x, _well_conditioned) if name.startswith("linalg.") else x

    if name in _BY_OP:
        yield from _BY_OP[name](operand)
        return
    positional = [one for one in _parameters(name) if one.kind < one.KEYWORD_ONLY]
    required = [one for one in positional if one.default is one.empty]
    # Optional arrays that follow the required arguments, as in `where` and `clip`.
    optional = itertools.takewhile(_holds_arrays, positional[len(required) :])
    for taken in [required, *([[*required, *more]] if (more := list(optional)) else [])]:
        arrays = [one for one in taken if _holds_arrays(one) and one.name not in _BY_NAME]
        is_list = any(one.kind is one.VAR_POSITIONAL or "Sequence[A" in str(one) for one in arrays)
        for shapes in _SHAPES.get(len(arrays) + is_list, []):
            operands = [operand(*shape) for shape in shapes]
            if is_list:
                yield operands if taken[0].kind is taken[0].VAR_POSITIONAL else [operands]
                continue
            given = dict(zip([one.name for one in arrays], operands, strict=True))
            yield from itertools.product(
                *([given[p.name]] if p.name in given else _BY_NAME.get(p.name, []) for p in taken)
            )


def candidates(name: str, dtype: str) -> Iterator[Call]:
    cases = [case for case in nn_cases.CASES if f"nn.{case.name}" == name]
    for case in cases if np.dtype(dtype).kind == "f" else ():
        yield Call(name, *_from_case([case.arguments, case.options], dtype))
    for arguments in () if cases else _argument_lists(name, dtype):
        yield Call(name, tuple(arguments), {})
        for one in _parameters(name)[len(arguments) :]:
            is_varied = one.name != "dtype"  # The sweeps vary that of the operands.
            for value in _BY_NAME.get(one.name, []) * is_varied:
                yield Call(name, tuple(arguments), {one.name: value})


def _from_case(parts: list[Any], dtype: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    def operand(x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return x
        values = x.astype(dtype) if x.dtype.kind == "f" else x
        return Operand(lambda seed: np.roll(values, seed))

    arguments, options = parts
    return tuple(map(operand, arguments)), {key: operand(x) for key, x in options.items()}


def _is_accepted(call: Call) -> bool:
    try:
        for seed in range(4):
            call(CPU, *map(CPU.asarray, call.arrays(seed)))
    except (TypeError, ValueError, IndexError):
        return False
    return True


def accepted_calls(name: str, dtype: str) -> Iterator[Call]:
    """The calls of an op on operands of a dtype, in a seeded order."""
    found = list(candidates(name, dtype))
    order = np.random.default_rng(zlib.crc32(f"{name} {dtype}".encode())).permutation
    return filter(_is_accepted, [found[i] for i in order(len(found))])
