"""Runs one launch on a real GPU."""

import time
from collections.abc import Callable
from dataclasses import replace

import mlx.core as mx

from . import dialects
from .errors import compile_error
from .launch import Definition, Launch
from .target import Target

_COMPILE_FAILURES = ("Failed to compile kernel", "Unable to build metal library")


class GPUProgram:
    """One specialisation of a kernel.

    MLX compiles when it first evaluates a result, which may be far from the launch. So the first
    launch is evaluated at once, to raise a compile error where it belongs. Later ones are lazy.
    """

    def __init__(
        self,
        definition: Definition,
        target: Target,
        launch: Launch,
        report_build_time: Callable[[float], None],
    ) -> None:
        self._definition = definition
        self._function = dialects.mlx_function(definition, target.dialect, launch.template)
        self._report_build_time = report_build_time
        self._compiled = False

    def run(self, target: Target, launch: Launch) -> list[mx.array]:
        outputs = self._call(self._function, target, launch)
        if not self._compiled:
            try:
                target.evaluate(*launch.inputs)  # Their time is no part of the build's.
            except ValueError as error:
                if "function transformations" not in str(error):
                    raise
                self._compile(target, self._dry_run(target, launch))
            else:
                self._compile(target, outputs)
        return outputs

    def _call(
        self, function: dialects.MLXFunction, target: Target, launch: Launch
    ) -> list[mx.array]:
        inputs = [
            self._bindable(target, name, x) if x.ndim == 0 or x.size == 0 else x
            for name, x in zip(self._definition.input_names, launch.inputs, strict=True)
        ]
        shapes = launch.output_shapes
        if not any(0 in shape for shape in shapes):
            return dialects.call(function, launch, inputs, target.stream)
        # With an init_value, MLX allocates nothing for an empty output, and then binds it.
        padded = replace(launch, output_shapes=tuple((1,) if 0 in s else s for s in shapes))
        outputs = dialects.call(function, padded, inputs, target.stream)
        return [
            mx.zeros(shape, out.dtype, stream=target.stream) if 0 in shape else out
            for shape, out in zip(shapes, outputs, strict=True)
        ]

    def _bindable(self, target: Target, name: str, x: mx.array) -> mx.array:
        has_layout = self._definition.layout_arguments(target.dialect, name)
        if x.size == 0:  # An empty array may have no buffer at all.
            return mx.zeros(x.shape if has_layout else (1,), x.dtype, stream=target.stream)
        if has_layout and target.dialect == "cuda":
            # MLX passes the layout of a 0-d input without declaring it, which shifts all arguments.
            return mx.reshape(x, (1,), stream=target.stream)
        return x

    def _dry_run(self, target: Target, launch: Launch) -> list[mx.array]:
        """Inside compile and vmap there is no data: launch a copy that returns at once."""
        idle = replace(self._definition, prologue="return;\n", ensure_row_contiguous=False)
        launch = replace(
            launch,
            inputs=tuple(mx.zeros(x.shape, x.dtype, stream=target.stream) for x in launch.inputs),
            grid=(1, 1, 1),
            verbose=False,
        )
        function = dialects.mlx_function(idle, target.dialect, launch.template)
        return self._call(function, target, launch)

    def _compile(self, target: Target, outputs: list[mx.array]) -> None:
        start = time.perf_counter()
        try:
            target.evaluate(*outputs)
        except RuntimeError as error:
            if not any(failure in str(error) for failure in _COMPILE_FAILURES):
                raise
            raise compile_error(self._definition, target.dialect, str(error)) from None
        self._compiled = True
        self._report_build_time(time.perf_counter() - start)
