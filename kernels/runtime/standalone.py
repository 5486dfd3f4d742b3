"""Builds a CUDA kernel without MLX's headers.

`mx.fast.cuda_kernel` puts them before every source. They take seconds to parse, where our kernels
take tenths, and MLX builds again in each process. Here the code is kept on disk, and numbers
travel as arguments of the launch.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias, cast

import mlx.core as mx

from . import nvrtc
from .dialects import type_name
from .errors import compile_error
from .gpu import with_buffers
from .launch import Definition, Launch, TemplateValue
from .sources import read_source
from .target import Target

Sizes: TypeAlias = tuple[int, int, int]


class StandaloneBuild:
    """One specialisation of a kernel. Unlike MLX's, it is compiled at once."""

    def __init__(self, definition: Definition, target: Target, launch: Launch) -> None:
        self._definition = definition
        self._shaped = shaped_inputs(definition)
        try:
            self._code = nvrtc.cubin(
                generate(definition, launch), nvrtc.architecture(target.stream)
            )
        except nvrtc.BuildError as error:
            raise compile_error(definition, "cuda", str(error)) from None

    def run(self, target: Target, launch: Launch) -> list[mx.array]:
        def call(padded: Launch) -> list[mx.array]:
            return self.repeater(target, padded)(list(padded.inputs), list(padded.words))

        return with_buffers(call, launch, target.stream)

    def repeater(
        self, target: Target, launch: Launch
    ) -> Callable[[list[mx.array], list[int]], list[mx.array]]:
        lengths = [length for i in self._shaped for length in launch.inputs[i].shape]
        name, code, stream = f"mlxbackend_{self._definition.name}", self._code, target.stream
        shapes, dtypes, init_value = launch.output_shapes, launch.output_dtypes, launch.init_value
        grid, threadgroup = cast(Sizes, launch.grid), cast(Sizes, launch.threadgroup)

        def repeat(inputs: list[mx.array], words: list[int]) -> list[mx.array]:
            return mx.fast.precompiled_cuda_kernel(
                name=name,
                compiled_source=code,
                inputs=inputs,
                output_shapes=shapes,
                output_dtypes=dtypes,
                scalars=lengths + words,
                grid=grid,
                threadgroup=threadgroup,
                init_value=init_value,
                ensure_row_contiguous=True,
                stream=stream,
            )

        return repeat


@lru_cache(maxsize=1024)
def shaped_inputs(definition: Definition) -> list[int]:
    """The inputs whose shape or ndim the body reads. A build is for one ndim of each."""
    names = definition.input_names
    return [i for i, name in enumerate(names) if definition.layout_arguments("cuda", name)]


def generate(definition: Definition, launch: Launch) -> str:
    """The whole source, in which the body sees the names that MLX would give it."""
    parameters, opening = [], []
    for name, x in zip(definition.input_names, launch.inputs, strict=True):
        unshared = "" if name in definition.written_inputs else " __restrict__"
        parameters.append(f"const {type_name(x.dtype)}*{unshared} {name}")
    for name, dtype in zip(definition.output_names, launch.output_dtypes, strict=True):
        parameters.append(f"{type_name(dtype)}* __restrict__ {name}")

    def gather(kind: str, name: str, count: int) -> None:
        items = [f"{name}_{i}" for i in range(count)]
        parameters.extend(f"{kind} {item}" for item in items)
        opening.append(f"const {kind} {name}[] = {{{', '.join(items) or 0}}};")

    for i in shaped_inputs(definition):
        name, ndim = definition.input_names[i], launch.inputs[i].ndim
        gather("int", f"{name}_shape", ndim)
        opening.append(f"constexpr int {name}_ndim = {ndim};")
    if launch.words:
        gather("uint32_t", "words", len(launch.words))
    opening += [_template_argument(name, value) for name, value in launch.template]
    # The compiler spends registers freely unless it is told how many threadgroups share a core.
    resident = dict(launch.template).get("GROUPS_PER_CORE")
    bounds = f"__launch_bounds__({math.prod(launch.threadgroup)}, {resident}) " * bool(resident)
    signature = f"{bounds}mlxbackend_{definition.name}({', '.join(parameters)})"
    return "\n".join(
        [
            read_source("standalone.cu"),
            f'#line 1 "header"\n{definition.headers["cuda"]}\n\n#line 1 "generated"',
            f'extern "C" __global__ void {signature} {{',
            *opening,
            f'{definition.prologue}#line 1 "source"\n{definition.sources["cuda"]}\n}}\n',
        ]
    )


def _template_argument(name: str, value: TemplateValue) -> str:
    if isinstance(value, mx.Dtype):
        return f"using {name} = {type_name(value)};"
    assert isinstance(value, int)  # unpacking.py has taken complex128 out.
    return f"constexpr {type(value).__name__} {name} = {int(value)};"
