"""Kernels that take and give our arrays."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._backend import MLXBackend
from .._namespace import backend_of
from ..array.array import Array, Operand
from ..array.dtypes import DType, DTypeLike, as_dtype
from ..array.errors import TraceError
from ..array.shapes import Shape, ShapeLike, as_shape
from ..dispatch.guests import admitting_guests
from ..dispatch.scope import DIFFERENTIATED
from ..engines.mlx.execution import wrapped
from ..engines.mlx.gradients import Vjp, with_vjp
from ..kernels.library import elementwise
from ..kernels.runtime import kernel
from ..kernels.runtime.arrays import AnyArray, ElementType
from ..kernels.runtime.target import Dialect


class Kernel:
    """The body of a GPU function, around which MLX writes the signature.

    `source` and `header` are one text for both dialects, or a mapping from "metal" and "cuda".
    On the CPU, `fallback(*inputs)` gives the outputs.
    """

    name: str

    def __init__(
        self,
        name: str,
        input_names: Sequence[str],
        output_names: Sequence[str],
        source: str | Mapping[Dialect, str],
        header: str | Mapping[Dialect, str] = "",
        ensure_row_contiguous: bool = True,
        atomic_outputs: bool = False,
        *,
        fallback: Callable[..., Any] | None = None,
    ) -> None:
        self._kernel = kernel.Kernel(
            name, input_names, output_names, source, header, ensure_row_contiguous, atomic_outputs
        )
        self.name, self._fallback = name, fallback

    @admitting_guests
    def __call__(
        self,
        *inputs: Array,
        output_shapes: Sequence[ShapeLike],
        output_dtypes: Sequence[DTypeLike],
        grid: Sequence[int],
        threadgroup: Sequence[int],
        template: Mapping[str, DTypeLike | int | bool] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
    ) -> tuple[Array, ...]:
        """Launch on the device of the inputs, and return the outputs. `grid` counts threads."""
        xp = backend_of(*inputs)
        arrays = [xp._adopt(x) for x in inputs]
        shapes = list(map(as_shape, output_shapes))
        dtypes = [_element_type(xp, dtype) for dtype in output_dtypes]
        if self._fallback and not xp.device._is_gpu:
            layouts = list(zip(shapes, map(as_dtype, dtypes), strict=True))
            return _fitted(self.name, xp, self._fallback(*arrays), layouts)
        advice = "wrap the function that launches it in custom_vjp(function, rule)"
        data = _launchable(self.name, xp, arrays, advice)
        nbytes = sum(
            math.prod(shape) * dtype.size for shape, dtype in zip(shapes, dtypes, strict=False)
        )
        xp.device._require_room(nbytes)
        outputs = self._kernel.launch(
            xp.device._mlx_engine.processor.target,
            data,
            output_shapes=shapes,
            output_dtypes=dtypes,
            grid=grid,
            threadgroup=threadgroup,
            template={
                name: value if isinstance(value, int) else _element_type(xp, value)
                for name, value in (template or {}).items()
            },
            init_value=init_value,
            verbose=verbose,
        )
        return wrapped(xp, outputs, tuple(arrays))  # type: ignore[no-any-return]


class ElementwiseKernel:
    """A kernel for both dialects from one C++ expression, such as `a * exp(b)`.

    `vjp(inputs, output, cotangent)` returns a cotangent or None for each broadcast input.
    `dtype` is that of the result. On the CPU, `fallback(*inputs)` computes it.
    """

    name: str

    def __init__(
        self,
        name: str,
        input_names: Sequence[str],
        expression: str,
        header: str = "",
        *,
        vjp: Vjp | None = None,
        dtype: DTypeLike | None = None,
        fallback: Callable[..., Any] | None = None,
    ) -> None:
        self._kernel = elementwise.ElementwiseKernel(name, input_names, expression, header)
        self._vjp, self._fallback = vjp, fallback
        self._dtype = None if dtype is None else as_dtype(dtype)
        self.name = name

    @admitting_guests
    def __call__(self, *inputs: Operand, dtype: DTypeLike | None = None) -> Array:
        """The expression of the promoted, broadcast inputs, in their dtype or in `dtype`."""
        xp = backend_of(*inputs)
        dtype = self._dtype if dtype is None else dtype
        result = None if dtype is None else _element_type(xp, dtype)

        def launch(*arrays: Array) -> Array:
            if self._fallback and not xp.device._is_gpu:
                layout = arrays[0].shape, arrays[0].dtype if result is None else as_dtype(result)
                return _fitted(self.name, xp, self._fallback(*arrays), [layout])[0]
            data = _launchable(
                self.name, xp, arrays, "make it with ElementwiseKernel(..., vjp=rule)"
            )
            output = self._kernel.launch(xp.device._mlx_engine.processor.target, data, result)
            return wrapped(xp, output, arrays)  # type: ignore[no-any-return]

        arrays = xp.broadcast_arrays(*xp._promoted(*inputs))
        output: Array = with_vjp(launch, self._vjp, arrays) if self._vjp else launch(*arrays)
        return output


def _fitted(
    name: str, xp: MLXBackend, results: Any, layouts: list[tuple[Shape, DType]]
) -> tuple[Array, ...]:
    """A fallback's results, as new arrays of the kernel's dtypes."""
    results = results if isinstance(results, tuple | list) else [results]
    shapes, wanted = [xp.shape(x) for x in results], [shape for shape, _ in layouts]
    if shapes != wanted:
        raise ValueError(f"kernel {name}: its fallback gave the shapes {shapes}, not {wanted}")
    pairs = zip(results, layouts, strict=True)
    return tuple([xp.asarray(x, dtype=dtype, copy=True) for x, (_, dtype) in pairs])


def _launchable(name: str, xp: MLXBackend, arrays: Sequence[Array], advice: str) -> list[AnyArray]:
    """`advice` says how to give this kernel a gradient."""
    if not xp.device._is_gpu:
        raise ValueError(
            f"kernel {name}: the inputs are on the CPU; move them to 'gpu' or 'sim',"
            " or give the kernel a fallback"
        )
    for x in arrays:
        x._engine._note_use(x._held)
        if x._tracers & DIFFERENTIATED:
            raise TraceError(f"kernel {name} has no gradient; {advice}")
    return list(map(xp.device._mlx_engine.unwrap, arrays))


def _element_type(xp: MLXBackend, dtype: DTypeLike) -> ElementType:
    return xp._dtype(dtype, as_dtype(dtype))._mlx  # type: ignore[no-any-return]
