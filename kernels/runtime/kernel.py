"""Define a GPU kernel once, and launch it on Metal, on CUDA or in the simulator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias, get_args

import mlx.core as mx
import numpy as np

from . import nvrtc
from .arrays import AnyArray, ElementType, as_type, bits_of, is_packed
from .gpu import GPUBuild
from .launch import Definition, Launch, TemplateValue, check, sizes
from .mlx_internals import MIN_INPUT_SIZE
from .recent import Recent
from .registry import REGISTRY, Build
from .standalone import StandaloneBuild, shaped_inputs
from .target import Dialect, Target
from .unpacking import has_packed, on_bits

_DIALECTS: tuple[Dialect, ...] = get_args(Dialect)

Key: TypeAlias = tuple[object, ...]
#: Takes the bits of a launch's inputs, and its words. It gives the outputs.
Prepared: TypeAlias = Callable[[list[mx.array], list[int]], list[Any]]
_prepared: Recent[Prepared] = Recent()


class Kernel:
    """A kernel's body, around which MLX writes the signature.

    `source` and `header` are one text for both dialects, or a mapping from "metal" and "cuda" to
    texts. `atomic_outputs` makes Metal's outputs `atomic<T>`; CUDA's atomics take plain pointers.
    """

    __slots__ = ("__weakref__", "definition")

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
        standalone: bool = False,
    ) -> None:
        if isinstance(input_names, str) or isinstance(output_names, str):
            raise TypeError(f"kernel {name}: input_names and output_names must be lists of names")
        self.definition = Definition(
            name,
            tuple(input_names),
            tuple(output_names),
            _by_dialect(name, "source", source),
            dict.fromkeys(_DIALECTS, "") | _by_dialect(name, "header", header),
            bool(ensure_row_contiguous),
            bool(atomic_outputs),
            standalone,
        )

    @property
    def name(self) -> str:
        return self.definition.name

    def __repr__(self) -> str:
        inputs, outputs = self.definition.input_names, self.definition.output_names
        return f"<Kernel {self.name}({', '.join(inputs)}) -> {', '.join(outputs)}>"

    def launch(
        self,
        target: Target,
        inputs: Sequence[AnyArray],
        *,
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[ElementType],
        grid: Sequence[int],
        threadgroup: Sequence[int],
        template: Mapping[str, TemplateValue] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
        words: tuple[int, ...] = (),
    ) -> list[Any]:
        """Run the kernel, and return its outputs.

        `grid` counts threads. Metal cuts the last threadgroup short, and CUDA rounds the grid up
        to whole blocks. A grid with no threads runs nothing, and gives `init_value` or zeros.
        A 0-d input is a reference in Metal and a pointer in CUDA. float64 and complex128 come
        and go as `Packed`, and the body sees them as `Double` and `Complex128`.
        """
        signature = None
        if self.definition.standalone:
            sides = tuple(map(tuple, output_shapes)), tuple(grid), tuple(threadgroup)
            kinds = tuple(output_dtypes), tuple(template.items()) if template else (), init_value
            signature = (
                self,
                target,
                sides,
                kinds,
                len(words),
                *[(x.dtype, x.shape) for x in inputs],
            )
            if prepared := _prepared.get(signature):
                return prepared(list(map(bits_of, inputs)), list(words))
        else:
            name = self.name
            output_shapes = [sizes(name, "an output's shape", shape) for shape in output_shapes]
            grid, threadgroup = sizes(name, "grid", grid), sizes(name, "threadgroup", threadgroup)
        launch = Launch(
            tuple(inputs),
            tuple(map(tuple, output_shapes)),
            tuple(output_dtypes),
            tuple(grid),
            tuple(threadgroup),
            tuple(dict(template or ()).items()),
            init_value,
            bool(verbose),
            words,
        )
        # We work out the launches of a standalone kernel, so only each build of one is checked.
        if signature is None:
            check(self.definition, target.dialect, launch)
        elif not (target.intercept or launch.has_empty_array):
            prepared = _prepared.keep(signature, self._prepare(target, launch))
            return prepared(list(map(bits_of, inputs)), list(words))
        kernel, on_integers = self._lowered(target, launch)
        outputs = kernel._run(target, on_integers)
        return outputs if kernel is self else list(map(as_type, outputs, launch.output_dtypes))

    def _prepare(self, target: Target, example: Launch) -> Prepared:
        """Launches like `example`, of a standalone kernel, with all but the launch itself done.

        No array may be empty. The inputs must have the example's dtypes, and its shapes and address
        spaces where the source depends on those.
        """
        kernel, lowered = self._lowered(target, example)
        bare, dtypes = replace(lowered, inputs=()), example.output_dtypes
        has_packed_output = any(map(is_packed, dtypes))
        repeat: Any = None
        epoch = -1

        def prepared(inputs: list[mx.array], words: list[int]) -> list[Any]:
            nonlocal repeat, epoch
            if epoch == REGISTRY.epoch:
                REGISTRY.hits += 1
                outputs: list[mx.array] = repeat(inputs, words)
            else:
                launch = replace(bare, inputs=tuple(inputs), words=tuple(words))
                if target.intercept:
                    outputs = kernel._run(target, launch)
                else:
                    now = REGISTRY.epoch
                    outputs, repeat = _run_first(kernel.definition, target, launch)
                    epoch = now
            return list(map(as_type, outputs, dtypes)) if has_packed_output else outputs

        return prepared

    def _lowered(self, target: Target, launch: Launch) -> tuple["Kernel", Launch]:
        if not has_packed(launch):
            return self, launch
        lowered = object.__new__(Kernel)
        lowered.definition, on_integers = on_bits(self.definition, target, launch)
        return lowered, on_integers

    def _run(self, target: Target, launch: Launch) -> list[Any]:
        if target.intercept is not None:
            return target.intercept(self, target, launch)
        return run(self.definition, target, launch)


def run(definition: Definition, target: Target, launch: Launch) -> list[mx.array]:
    """Run a launch that has passed its checks, building the kernel if need be."""
    if launch.is_empty:
        return [
            mx.full(shape, launch.init_value or 0, dtype, stream=target.stream)
            for shape, dtype in zip(launch.output_shapes, launch.output_dtypes, strict=True)
        ]
    build, launch = _built(definition, target, launch)
    return build.run(target, launch)


def _run_first(
    definition: Definition, target: Target, launch: Launch
) -> tuple[list[mx.array], Prepared]:
    """The outputs, and a function that repeats the launch."""
    build, as_built = _built(definition, target, launch)
    outputs, repeat = build.run(target, as_built), build.repeater(target, as_built)
    if isinstance(build, StandaloneBuild):
        return outputs, repeat
    if not launch.words:
        return outputs, lambda inputs, _: repeat(inputs)
    return outputs, lambda inputs, words: repeat([*inputs, _as_input(tuple(words))])


def _built(definition: Definition, target: Target, launch: Launch) -> tuple[Build, Launch]:
    """The build, and the launch as that takes it."""
    key = _key(definition, target, launch)
    is_standalone = definition.standalone and target.dialect == "cuda"
    if launch.words and not is_standalone:  # MLX passes only arrays.
        definition = _with_words_as_input(definition)
        launch = launch.with_words_in(_as_input(launch.words))

    def build() -> Build:
        check(definition, target.dialect, launch)
        if is_standalone:
            return StandaloneBuild(definition, target, launch)
        if not target.simulated:
            return GPUBuild(definition, target, launch, REGISTRY.add_build_time)
        from ..simulator import SimulatedBuild  # Imported late: most programs never need it.

        return SimulatedBuild(definition, target, launch)

    return REGISTRY.get(key, build), launch


@lru_cache(maxsize=256)
def _as_input(words: tuple[int, ...]) -> mx.array:
    return mx.array(np.array(words + (0,) * MIN_INPUT_SIZE).astype(np.uint32))


@lru_cache(maxsize=1024)
def _with_words_as_input(definition: Definition) -> Definition:
    return replace(definition, input_names=(*definition.input_names, "words"))


def _key(definition: Definition, target: Target, launch: Launch) -> Key:
    """All that the generated source depends on."""
    metal = target.dialect == "metal"
    key: Key = (
        definition.digest,
        target.dialect,
        target.simulated,
        tuple((name, type(value), value) for name, value in launch.template),  # True == 1
        tuple(
            (x.dtype, metal and x.ndim == 0, metal and x.size < MIN_INPUT_SIZE)
            for x in launch.inputs
        ),
        launch.output_dtypes,
    )
    if metal or not definition.standalone:
        return (*key, bool(launch.words))
    ranks = [launch.inputs[i].ndim for i in shaped_inputs(definition)]
    return (*key, nvrtc.architecture(target.stream), len(launch.words), *ranks)


def _by_dialect(kernel: str, what: str, text: str | Mapping[Dialect, str]) -> dict[Dialect, str]:
    if isinstance(text, str):
        return dict.fromkeys(_DIALECTS, text)
    if not isinstance(text, Mapping) or not all(isinstance(one, str) for one in text.values()):
        raise TypeError(f"kernel {kernel}: {what} must be a str, or a mapping of dialects to str")
    if unknown := [dialect for dialect in text if dialect not in _DIALECTS]:
        raise ValueError(f"kernel {kernel}: dialects are {_DIALECTS}, got a {what} for {unknown}")
    return {dialect: text[dialect] for dialect in _DIALECTS if dialect in text}
