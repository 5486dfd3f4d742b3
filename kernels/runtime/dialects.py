"""Hands a kernel to `mx.fast.metal_kernel` or `mx.fast.cuda_kernel`."""

from collections.abc import Callable
from functools import cache, partial
from typing import cast

import mlx.core as mx

from .arrays import ElementType
from .launch import Definition, Launch, Template, TemplateValue
from .target import Dialect

MLXFunction = Callable[..., list[mx.array]]


@cache
def type_name(dtype: ElementType) -> str:
    """What both dialects call a dtype in a standalone kernel."""
    name = str(dtype).rpartition(".")[2]
    plain = {"bool": "bool", "float32": "float", "float64": "Double", "complex128": "Complex128"}
    return plain.get(name, f"{name}_t")


def _is_negative(value: TemplateValue) -> bool:
    """MLX spells template values into the function's name, where a minus sign can't stand."""
    return isinstance(value, int) and value < 0


def mlx_function(definition: Definition, dialect: Dialect, template: Template) -> MLXFunction:
    # With these #line marks, compilers count lines as the kernel's author does.
    header = f'#line 1 "header"\n{definition.headers[dialect]}\n\n#line 1 "generated"\n'
    constants = "".join(f"constexpr int {name} = {n};\n" for name, n in template if _is_negative(n))
    source = f'{constants}{definition.prologue}#line 1 "source"\n{definition.sources[dialect]}\n'
    names = definition.name, list(definition.input_names), list(definition.output_names)
    contiguous = definition.ensure_row_contiguous
    if dialect == "cuda":
        return cast(MLXFunction, mx.fast.cuda_kernel(*names, source, header, contiguous))
    # MLX passes the attributes that the body names, and with none can write a malformed signature.
    # So this one is always there, also for macros in the header.
    source += "\n// thread_position_in_grid"
    # MLX hands Metal the source as ASCII, and a comment may be in any language.
    source, header = (
        text.encode("ascii", "backslashreplace").decode() for text in (source, header)
    )
    atomic = definition.atomic_outputs
    return cast(MLXFunction, mx.fast.metal_kernel(*names, source, header, contiguous, atomic))


def bound(function: MLXFunction, launch: Launch, stream: mx.Stream | None) -> MLXFunction:
    """`function`, which now needs only its `inputs`."""
    return partial(
        function,
        output_shapes=launch.output_shapes,
        output_dtypes=launch.output_dtypes,
        grid=launch.grid,
        threadgroup=launch.threadgroup,
        template=[(name, value) for name, value in launch.template if not _is_negative(value)],
        init_value=launch.init_value,
        verbose=launch.verbose and stream is not None,
        stream=stream,
    )
