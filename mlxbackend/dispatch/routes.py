"""The ways in which an op can run, and the conditions that an op puts on each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from ..array.dtypes import DType, float32
from .scope import ABSTRACT

if TYPE_CHECKING:
    from .._backend import MLXBackend
    from ..array.array import Array

Kind: TypeAlias = Literal["native", "kernel", "composite", "cpu", "host"]


@dataclass(frozen=True)
class Traits:
    """What an engine tells of the processor that would run a route."""

    is_gpu: bool = False
    #: The dtypes that MLX only moves there. Routes compute them only if they say so.
    packed: frozenset[DType] = frozenset()
    #: MLX's own ops run its CPU code.
    has_cpu_code: bool = True
    #: MLX's convolution, attention and layer norm are faster than our kernels.
    has_tuned_layers: bool = False
    #: MLX's cache of convolutions leaves the stride of a transposed one out of its key.
    confuses_convolutions: bool = False
    #: MLX's gradient of layer norm is wrong for rows that are no multiple of 16 bytes.
    needs_aligned_rows: bool = False
    #: It is Apple's GPU, or the simulator, which takes the same routes. See `on_metal`.
    is_metal: bool = False
    #: MLX's `compile` takes seconds to build each of its kernels.
    builds_slowly: bool = False
    #: The vendor's libraries decompose matrices, and multiply and transform 64-bit floats.
    has_libraries: bool = False
    #: MLX multiplies matrices with the unoptimised BLAS that its wheel for Linux brings.
    has_reference_blas: bool = False


class Situation(NamedTuple):
    """All that a cached choice may depend on."""

    traits: Traits
    #: Those of the operands, and then that of the `dtype` option if there is one.
    dtypes: tuple[DType, ...]
    tracers: int

    @property
    def dtype(self) -> DType:
        return self.dtypes[0]

    @property
    def packed(self) -> DType | None:
        return next((dtype for dtype in self.dtypes if dtype in self.traits.packed), None)


class StaticCondition(NamedTuple):
    """A condition on the situation, and what to tell the user where it does not hold."""

    reason: str
    holds: Callable[[Situation], bool]


class CallCondition(NamedTuple):
    """A condition on the operands and options, which is tested at each call."""

    reason: str
    holds: Callable[..., bool]
    #: The situations in which to test it.
    applies: Callable[[Situation], bool] = lambda situation: True
    #: The route is right either way, and only slow where this does not hold.
    advisory: bool = False
    #: No call passes it, which the table of routes can then show.
    always_fails: bool = False
    #: Outside traces, the operands' shapes decide it, so its outcome may be remembered.
    by_shape: bool = False


#: For a condition on the operands' shapes and the options alone.
ShapeCondition = partial(CallCondition, by_shape=True)
Condition: TypeAlias = StaticCondition | CallCondition


@dataclass(frozen=True, eq=False)
class Route:
    kind: Kind
    run: Callable[..., Any]
    conditions: tuple[Condition, ...]
    #: The function changes its first operand and returns nothing.
    in_place: bool = False
    #: MLX can differentiate the function. Otherwise `grad` needs the op's own rule.
    differentiable: bool = True
    #: The function sees to its own gradient, by a rule or through the ops that it calls.
    has_own_rule: bool = False
    #: The function takes the backend and our own arrays.
    on_arrays: bool = False
    #: The function takes `Packed` arrays as well as MLX's.
    takes_packed: bool = False
    #: Under vmap, MLX's rule is right for an operand that all members share, such as a table.
    shares_operands: bool = False
    #: A native op that broadcasts all its operands, and leaves their gradients' sums to MLX.
    broadcasts: bool = False
    #: A native op that reads its operands at any address, and never returns one of them.
    takes_offsets: bool = False
    #: A native op that copies its operands into a new buffer, from any address.
    only_copies: bool = False
    #: A user's or a plugin's, whose results are checked against those of the op's own routes.
    is_foreign: bool = False
    #: The op as a fused chain holds it, where this route may stand in for one step.
    link: Any = None
    #: `prepare(engine, *operands, **options)` gives a plan a function from like operands to data.
    prepare: Callable[..., Callable[..., Any]] | None = None


Runner: TypeAlias = Callable[[Route, "MLXBackend", "tuple[Array, ...]", dict[str, Any]], Any]


class Stage(NamedTuple):
    """Kinds of route that an engine tries together, in the order in which an op lists them."""

    runners: Mapping[Kind, Runner]
    traits: Traits
    #: Its routes take the work off the GPU.
    is_fallback: bool = False
    #: Why none of its kernels can run, where that is so.
    stops_kernels: str | None = None
    #: The engine's own, in the place of the op's.
    routes: tuple[Route, ...] = ()


def native(run: Callable[..., Any], *conditions: Condition, **flags: Any) -> Route:
    """MLX's own op: `run(*mx_arrays, **options, stream=...)`.

    Where a GPU device has to run it on the CPU's stream, the route is called "cpu".
    """
    return Route("native", run, conditions, **flags)


def kernel(run: Callable[..., Any], *conditions: Condition, **flags: Any) -> Route:
    """One of our GPU kernels: `run(target, *mx_arrays, **options)`."""
    return Route("kernel", run, conditions, **flags)


def composite(run: Callable[..., Any], *conditions: Condition, **flags: Any) -> Route:
    """Other ops of the backend: `run(xp, *arrays, **options)`."""
    return Route(
        "composite", run, conditions, on_arrays=True, takes_packed=True, has_own_rule=True, **flags
    )


def host(run: Callable[..., Any], *conditions: Condition, in_place: bool = False) -> Route:
    """NumPy on a view of the data: `run(*numpy_arrays, **options)`."""
    return Route(
        "host", run, conditions, in_place=in_place, differentiable=False, takes_packed=True
    )


def kinds(letters: str, reason: str | None = None) -> StaticCondition:
    """The first dtype is of one of these kinds: b(ool), i(nt), u(int), f(loat), c(omplex)."""
    reason = reason or "it does not take this dtype"
    return StaticCondition(reason, lambda situation: situation.dtype.kind in letters)


def slower(reason: str, applies: Callable[[Situation], bool]) -> CallCondition:
    """The route is right in these situations, and a later one is faster."""
    return CallCondition(
        reason, lambda *_, **__: False, applies, advisory=True, always_fails=True, by_shape=True
    )


def on_metal(condition: CallCondition) -> CallCondition:
    """A condition that keeps calls away from a fault which only MLX's Metal op has."""
    return condition._replace(applies=lambda s: s.traits.is_metal and condition.applies(s))


def slow_on_cpu(size: int = 0, *, linux_only: bool = False) -> StaticCondition:
    """Holds everywhere, since the CPU tries NumPy first. Ops in users' subclasses name it."""
    return StaticCondition("", lambda situation: True)


def unless_overridden(*ops: str) -> CallCondition:
    """For a route that stands in for a composite of `ops`, which a subclass may have changed."""

    def is_stock(backend: type) -> bool:
        return all(getattr(backend, op) is _first_definition(backend, op) for op in ops)

    return CallCondition(
        f"the backend overrides one of {', '.join(ops)}",
        lambda x, *_, **__: is_stock(type(x._backend)),
        by_shape=True,  # Only the stock backend has plans.
    )


def _first_definition(cls: type, name: str) -> Any:
    return next(vars(base)[name] for base in reversed(cls.__mro__) if name in vars(base))


REAL = kinds("biuf", "it is not right for complex numbers")
ON_CPU = StaticCondition("it is for the CPU", lambda situation: not situation.traits.is_gpu)
ON_GPU = StaticCondition("it is for a GPU", lambda situation: situation.traits.is_gpu)
UNTRACED = StaticCondition("it is for ops outside transforms", lambda s: not s.tracers)
PACKED = StaticCondition("it is for the dtypes that MLX lacks", lambda s: bool(s.packed))
BY_LIBRARY = StaticCondition(
    "it is for the vendor's libraries, on 64-bit floats outside compile and vmap",
    lambda s: s.traits.has_libraries and bool(s.packed) and not s.tracers & ABSTRACT,
)
FLOAT32 = StaticCondition("it is for float32", lambda situation: situation.dtype is float32)
