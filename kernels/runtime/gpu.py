"""Runs one launch on a real GPU."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import mlx.core as mx

from . import dialects
from .errors import compile_error
from .launch import Definition, Launch
from .mlx_internals import is_about_placeholder, is_compile_failure
from .target import Target


class GPUBuild:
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
                if not is_about_placeholder(error):
                    raise
                self._compile(target, self._dry_run(target, launch))
            else:
                self._compile(target, outputs)
        return outputs

    def repeater(self, target: Target, launch: Launch) -> Callable[..., list[mx.array]]:
        call = dialects.bound(self._function, launch, target.stream)
        return lambda inputs: call(inputs=inputs)

    def _call(
        self, function: dialects.MLXFunction, target: Target, launch: Launch
    ) -> list[mx.array]:
        def call(launch: Launch) -> list[mx.array]:
            return dialects.bound(function, launch, target.stream)(inputs=list(launch.inputs))

        names = self._definition.input_names
        inputs = map(partial(self._with_layout, target), names, launch.inputs)
        return with_buffers(call, replace(launch, inputs=tuple(inputs)), target.stream)

    def _with_layout(self, target: Target, name: str, x: mx.array) -> mx.array:
        if x.ndim or target.dialect != "cuda":
            return x
        # MLX passes the layout of a 0-d input without declaring it, which shifts all arguments.
        has_layout = self._definition.layout_arguments("cuda", name)
        return mx.reshape(x, (1,), stream=target.stream) if has_layout else x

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
            if not is_compile_failure(error):
                raise
            raise compile_error(self._definition, target.dialect, str(error)) from None
        self._compiled = True
        self._report_build_time(time.perf_counter() - start)


def with_buffers(
    call: Callable[[Launch], list[mx.array]], launch: Launch, stream: mx.Stream
) -> list[mx.array]:
    """Make a launch in which every array has a buffer. MLX binds even those that have none."""
    shapes = launch.output_shapes
    if all(x.size for x in launch.inputs) and not any(0 in shape for shape in shapes):
        return call(launch)
    inputs = tuple(
        x if x.size else mx.zeros(x.shape, x.dtype, stream=stream) for x in launch.inputs
    )
    padded = tuple((1,) if 0 in shape else shape for shape in shapes)
    outputs = call(replace(launch, inputs=inputs, output_shapes=padded))
    return [
        mx.zeros(shape, out.dtype, stream=stream) if 0 in shape else out
        for shape, out in zip(shapes, outputs, strict=True)
    ]
