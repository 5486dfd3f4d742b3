"""A kernel's definition and the arguments of one launch, with the checks on both."""

import hashlib
import math
import operator
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import mlx.core as mx

from .arrays import AnyArray, ElementType, Packed, is_packed
from .target import Dialect

TemplateValue: TypeAlias = ElementType | int | bool
Template: TypeAlias = tuple[tuple[str, TemplateValue], ...]

MAX_THREADGROUP = 1024
INT_MAX = 2**31 - 1
_METAL_MAX_BUFFERS = 31
_CUDA_MAX_BLOCKS_YZ = 65535
_CUDA_MAX_BLOCK_Z = 64
_CUDA_MAX_NDIM = 10
_LAYOUT_SUFFIXES = ("_shape", "_strides", "_ndim")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _check_names(kernel: str, names: Sequence[str]) -> None:
    """Names are pasted into source code, so they must not be able to hold any."""
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"kernel {kernel}: a name must be a str, got {name!r}")
        if not _IDENTIFIER.fullmatch(name):
            raise ValueError(f"kernel {kernel}: {name!r} is not a valid identifier")
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"kernel {kernel}: the name {repeated!r} is used twice")


@dataclass(frozen=True, slots=True)
class Definition:
    """Everything that defines a kernel."""

    name: str
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    sources: Mapping[Dialect, str]
    headers: Mapping[Dialect, str]
    ensure_row_contiguous: bool
    atomic_outputs: bool
    #: The source needs none of MLX's CUDA headers, nor any input's strides. See standalone.py.
    standalone: bool = False
    #: Inputs that the kernel writes in place. Only the proof harness, which owns them, has any.
    written_inputs: tuple[str, ...] = ()
    #: Statements that run before the body, and count as none of its lines.
    prologue: str = ""
    #: Equal for equal definitions, and cheap to hash.
    digest: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        _check_names(self.name, [self.name])
        _check_names(self.name, [*self.input_names, *self.output_names])
        implicit = [name + suffix for name in self.input_names for suffix in _LAYOUT_SUFFIXES]
        for name in set(implicit) & {*self.input_names, *self.output_names}:
            raise ValueError(
                f"kernel {self.name}: MLX keeps the name {name!r} for an input's layout"
            )
        if not self.output_names:
            raise ValueError(f"kernel {self.name}: needs at least one output")
        object.__setattr__(self, "digest", hashlib.sha256(repr(self).encode()).hexdigest())

    def __hash__(self) -> int:
        return hash(self.digest)

    def layout_arguments(self, dialect: Dialect, name: str) -> int:
        """How many of an input's shape, strides and ndim MLX passes. It searches the text."""
        return sum(name + suffix in self.sources[dialect] for suffix in _LAYOUT_SUFFIXES)


@dataclass(slots=True)
class Launch:
    """The arguments of one launch."""

    #: The arrays and the dtypes are MLX's own, once unpacking.py has seen to those that are packed.
    inputs: tuple[Any, ...]
    output_shapes: tuple[tuple[int, ...], ...]
    output_dtypes: tuple[Any, ...]
    grid: tuple[int, ...]
    threadgroup: tuple[int, ...]
    template: Template
    init_value: float | None = None
    verbose: bool = False
    #: 32-bit integers, signed here, which the body reads unsigned from the array `words`.
    words: tuple[int, ...] = ()

    def with_words_in(self, last_input: mx.array) -> "Launch":
        return Launch(
            (*self.inputs, last_input),
            self.output_shapes,
            self.output_dtypes,
            self.grid,
            self.threadgroup,
            self.template,
            self.init_value,
            self.verbose,
        )

    @property
    def has_empty_array(self) -> bool:
        shapes = [self.grid, *self.output_shapes, *[x.shape for x in self.inputs]]
        return any(0 in shape for shape in shapes)

    @property
    def is_empty(self) -> bool:
        """Whether there is no thread to run, or nothing for one to write."""
        return 0 in self.grid or all(0 in shape for shape in self.output_shapes)


def sizes(kernel: str, what: str, values: Iterable[int]) -> tuple[int, ...]:
    """`values` as a tuple of the non-negative 32-bit integers that MLX takes."""
    try:
        result = tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"kernel {kernel}: {what} must be integers, got {values!r}") from None
    if result and not 0 <= min(result) <= max(result) <= INT_MAX:
        raise ValueError(f"kernel {kernel}: {what} must lie in [0, {INT_MAX}], got {result}")
    return result


def check(definition: Definition, dialect: Dialect, launch: Launch) -> None:
    """Refuse a launch that would fail on the device, or silently do something else."""
    try:
        if dialect not in definition.sources:
            raise ValueError(f"has no {dialect} source")
        _check_arrays(definition, dialect, launch)
        _check_grid(dialect, launch.grid, launch.threadgroup)
        _check_template(launch.template)
        if launch.init_value is not None:
            _check_init_value(launch.init_value, launch.output_dtypes)
    except (TypeError, ValueError) as error:
        raise type(error)(f"kernel {definition.name}: {error}") from None
    if launch.template:
        names = [*definition.input_names, *definition.output_names, *dict(launch.template)]
        _check_names(definition.name, names)


def _check_arrays(definition: Definition, dialect: Dialect, launch: Launch) -> None:
    for what, given, names in (
        ("inputs", launch.inputs, definition.input_names),
        ("output shapes", launch.output_shapes, definition.output_names),
        ("output dtypes", launch.output_dtypes, definition.output_names),
    ):
        if len(given) != len(names):
            raise ValueError(f"got {len(given)} {what} for {list(names)}")
    buffers = len(launch.inputs) + len(launch.output_shapes) + bool(launch.words)
    for name, x in zip(definition.input_names, launch.inputs, strict=True):
        if not isinstance(x, AnyArray):
            raise TypeError(f"input {name} must be an array, got {type(x).__name__}")
        if x.dtype == mx.float64 and not isinstance(x, Packed):
            raise TypeError(f"input {name} is MLX's float64, which a GPU takes only as Packed")
        if dialect == "metal" and x.ndim:
            buffers += definition.layout_arguments(dialect, name)
        elif definition.standalone:
            continue
        elif x.ndim > _CUDA_MAX_NDIM and definition.layout_arguments(dialect, name):
            raise ValueError(f"input {name} has {x.ndim} axes, and CUDA passes {_CUDA_MAX_NDIM}")
    if dialect == "metal" and buffers > _METAL_MAX_BUFFERS:
        raise ValueError(f"needs {buffers} buffers, and Metal has {_METAL_MAX_BUFFERS}")
    for name, dtype in zip(definition.output_names, launch.output_dtypes, strict=True):
        if not isinstance(dtype, ElementType):
            raise TypeError(f"output {name} needs a dtype, got {dtype!r}")
        atomic = definition.atomic_outputs and dialect == "metal"
        if atomic and dtype not in (mx.int32, mx.uint32, mx.float32):
            raise TypeError(f"atomic output {name} must be int32, uint32 or float32, got {dtype}")


def _check_grid(dialect: Dialect, grid: tuple[int, ...], threadgroup: tuple[int, ...]) -> None:
    if len(grid) != 3 or len(threadgroup) != 3:
        raise ValueError(f"grid and threadgroup need 3 sizes each, got {grid} and {threadgroup}")
    if not 1 <= math.prod(threadgroup) <= MAX_THREADGROUP:
        raise ValueError(f"a threadgroup holds 1 to {MAX_THREADGROUP} threads, got {threadgroup}")
    if dialect != "cuda":
        return
    if min(grid[2], threadgroup[2]) > _CUDA_MAX_BLOCK_Z:
        raise ValueError(f"a CUDA block is at most {_CUDA_MAX_BLOCK_Z} deep, got {threadgroup}")
    if grid[0] + threadgroup[0] > INT_MAX:  # MLX rounds up in 32 bits.
        raise ValueError(f"grid {grid} overflows when it is rounded up to blocks of {threadgroup}")
    if any(grid[axis] > _CUDA_MAX_BLOCKS_YZ * threadgroup[axis] for axis in (1, 2)):
        raise ValueError(
            f"CUDA runs at most {_CUDA_MAX_BLOCKS_YZ} blocks along y and z, "
            f"got grid {grid} in blocks of {threadgroup}"
        )


def _check_template(template: Template) -> None:
    for name, value in template:
        if isinstance(value, ElementType):
            continue
        if not isinstance(value, int):
            raise TypeError(f"template argument {name} must be a dtype, int or bool, got {value!r}")
        if not -INT_MAX - 1 <= value <= INT_MAX:
            raise ValueError(f"template argument {name} must fit in 32 bits, got {value}")


def _check_init_value(value: float, dtypes: Sequence[mx.Dtype]) -> None:
    if not isinstance(value, int | float):
        raise TypeError(f"init_value must be an int or a float, got {value!r}")
    for dtype in dtypes:
        if not is_packed(dtype) and mx.issubdtype(dtype, mx.integer):
            limits = mx.iinfo(dtype)
            fits = limits.min <= value <= limits.max and value == int(value)
            if not fits or struct.unpack("f", struct.pack("f", value))[0] != value:
                raise ValueError(
                    f"init_value {value} does not reach {dtype} exactly: MLX passes it as a float32"
                )
