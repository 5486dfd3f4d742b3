"""Per-element kernels for Metal and CUDA, made from one expression."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from string import Template

import mlx.core as mx

from .elementwise_rules import transformable
from .kernel import Kernel, read_source
from .math_dialects import SPELLINGS
from .target import Dialect, Target

#: (target, broadcast inputs, output, cotangent) -> one cotangent per input
Vjp = Callable[[Target, Sequence[mx.array], mx.array, mx.array], Sequence[mx.array]]
#: (target, broadcast inputs, one tangent or None per input) -> the output's tangent
Jvp = Callable[[Target, Sequence[mx.array], Sequence[mx.array | None]], mx.array]

_GROUP = 256
#: Elements per thread. One alone leaves too few loads in flight to fill the memory bus.
_WORK = 4
#: MLX holds an axis and a grid in an int32.
_LARGEST_LAUNCH = 2**31 - _GROUP * _WORK
#: Metal gets smaller inputs in another address space, which would take a second build.
_SMALLEST_DEVICE_INPUT = 8
_LIBRARY = ("real_math.h", "integer_math.h", "complex_math.h", "special_math.h")


class ElementwiseKernel:
    """A kernel that computes one C++ expression for each element of its broadcast inputs.

    >>> scaled_exp = ElementwiseKernel("scaled_exp", ["a", "b"], "a * exp(b)")

    In the expression, halves are `float`, and complex64 is `Complex`, which has arithmetic,
    `.real` and `.imag`. Both dialects offer C's usual math functions under their plain names,
    and `floor_divide`, `remainder` (Python's), `sign` and the common ones of `scipy.special`.
    `header` may define more. It lands inside a namespace, so it can include no other file.
    """

    def __init__(
        self,
        name: str,
        input_names: Sequence[str],
        expression: str,
        header: str = "",
        *,
        vjp: Vjp | None = None,
        jvp: Jvp | None = None,
    ) -> None:
        names = tuple(input_names)
        if not names or len(set(names)) < len(names) or not all(map(str.isidentifier, names)):
            raise ValueError(f"{name}: input names must be distinct identifiers, got {names}")
        self.name = name
        self.input_names = names
        self._vjp = vjp
        self._jvp = jvp
        self.kernel = Kernel(
            name,
            [f"in{i}" for i in range(len(names))],
            ["out"],
            source={dialect: _loop(dialect, len(names)) for dialect in SPELLINGS},
            header={dialect: _header(dialect, names, expression, header) for dialect in SPELLINGS},
            ensure_row_contiguous=False,
        )

    def launch(
        self, target: Target, inputs: Sequence[mx.array], output_dtype: mx.Dtype | None = None
    ) -> mx.array:
        """Compute the expression, as `output_dtype` or else in the inputs' promoted dtype."""

        def vjp(arrays: Sequence[mx.array], out: mx.array, cotangent: mx.array) -> list[mx.array]:
            if self._vjp is None:
                raise ValueError(f"{self.name}: this kernel was given no vjp")
            return list(self._vjp(target, arrays, out, cotangent))

        def jvp(arrays: Sequence[mx.array], tangents: Sequence[mx.array | None]) -> mx.array:
            if self._jvp is None:
                raise ValueError(f"{self.name}: this kernel was given no jvp")
            return self._jvp(target, arrays, tangents)

        if len(inputs) != len(self.input_names):
            raise ValueError(
                f"{self.name}: expected {len(self.input_names)} inputs, got {len(inputs)}"
            )
        dtype = mx.result_type(*inputs) if output_dtype is None else output_dtype
        return transformable(
            lambda *arrays: self.compute(target, arrays, dtype), inputs, target.stream, vjp, jvp
        )

    def compute(self, target: Target, inputs: Sequence[mx.array], dtype: mx.Dtype) -> mx.array:
        """As `launch`, for inputs of one shape, and without rules for `grad` and `vmap`."""
        shape, size, stream = inputs[0].shape, inputs[0].size, target.stream
        if size == 0:
            return mx.zeros(shape, dtype, stream=stream)
        if size > _LARGEST_LAUNCH:
            axis = shape.index(max(shape))
            cut = [mx.split(x, [shape[axis] // 2], axis, stream=stream) for x in inputs]
            parts = [self.compute(target, part, dtype) for part in zip(*cut, strict=True)]
            return mx.concatenate(parts, axis, stream=stream)

        # Complex functions are long, and bound by arithmetic: unrolling only slows their build.
        work = 1 if any(x.dtype == mx.complex64 for x in inputs) else _WORK
        threads = min(size, -(-size // (_GROUP * work)) * _GROUP)
        types = {f"In{i}": x.dtype for i, x in enumerate(inputs)}
        return self.kernel.launch(
            target,
            [_as_row(x, stream) for x in inputs],
            output_shapes=[shape],
            output_dtypes=[dtype],
            grid=(threads, 1, 1),
            threadgroup=(min(threads, _GROUP), 1, 1),
            template={"Out": dtype, "GROUP": _GROUP, "WORK": work, **types},
        )[0]


def _as_row(x: mx.array, stream: mx.Stream) -> mx.array:
    """Lay the elements along the last axis.

    MLX copies only if no one stride reaches them all. A broadcast scalar has the stride 0.
    """
    row = x if x.ndim == 1 else mx.reshape(x, (x.size,), stream=stream)
    if x.size < _SMALLEST_DEVICE_INPUT:
        return mx.broadcast_to(row, (_SMALLEST_DEVICE_INPUT, x.size), stream=stream)
    return row


@cache
def _loop(dialect: Dialect, count: int) -> str:
    inputs = range(count)
    return Template(read_source("element_loop.h")).substitute(
        thread_index=SPELLINGS[dialect].thread_index,
        declarations="\n".join(f"In{i} held{i}[WORK];" for i in inputs),
        loads="\n  ".join(
            f"held{i}[k] = in{i}[i * in{i}_strides[in{i}_ndim - 1]];" for i in inputs
        ),
        arguments=", ".join(f"elementwise::widen(held{i}[k])" for i in inputs),
    )


@cache
def _library(dialect: Dialect) -> str:
    spelling = SPELLINGS[dialect]
    types = Template(read_source("element_types.h")).substitute(asdict(spelling))
    return "\n".join([spelling.built_ins(), types, *map(read_source, _LIBRARY)])


def _header(dialect: Dialect, names: Sequence[str], expression: str, header: str) -> str:
    """The namespace hides each language's own functions, which differ, behind ours."""
    types = "".join(f", typename In{i}" for i in range(len(names)))
    parameters = ", ".join(f"In{i} {name}" for i, name in enumerate(names))
    return (
        f"namespace elementwise {{\n{_library(dialect)}\n{header}\n"
        f"template <typename Out{types}>\n"
        f"inline Out evaluate({parameters}) {{\n"
        f"  return Stored<Out>::from((\n{expression}\n));\n"
        "}\n}\n"
    )
