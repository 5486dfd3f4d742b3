"""Decompositions of large matrices by cuSOLVER, and triangular solves by cuBLAS.

Both work in place, on matrices that lie by columns, and on one matrix of a stack at a time. No
array is empty. Results are as those of the `dense` kernels, but are computed on return.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import mlx.core as mx
import numpy as np

from ...runtime.arrays import (
    COMPLEX128,
    AnyArray,
    ElementType,
    Shape,
    as_type,
    bits_of,
    moved,
    stored_shape,
    stored_type,
)
from ...runtime.target import Target
from ..common import divide_up
from ..dense.teams import real_part
from .buffers import locate, locate_aligned
from .driver import CUBLAS, CUSOLVER, DRIVER, blas_handle, context_of, using

Results: TypeAlias = tuple[Any, ...]
#: The shape for one matrix of a stack, and the dtype.
_Output: TypeAlias = tuple[Shape, ElementType]

_LOWER = 0
#: The work area has rows, since MLX holds a length in 32 bits.
_WORK_ROW = 1024


class _Type(NamedTuple):
    letter: str
    #: Its `cudaDataType`, and that of its real part.
    code: int
    real_code: int
    numpy: type


_TYPES: dict[ElementType, _Type] = {
    mx.float32: _Type("S", 0, 0, np.float32),
    mx.float64: _Type("D", 1, 1, np.float64),
    mx.complex64: _Type("C", 4, 0, np.complex64),
    COMPLEX128: _Type("Z", 5, 1, np.complex128),
}


class _Routine(NamedTuple):
    """One of cuSOLVER's 64-bit routines."""

    name: str
    #: From the addresses of the matrix and of each output, the arguments before the work areas.
    arguments: Callable[..., Shape]
    #: The same for its query of those areas, where they differ.
    sizing: Callable[..., Shape] | None = None
    last: Shape = ()


def cholesky(target: Target, x: AnyArray) -> Results:
    """Above the diagonal, the factor keeps what `x` has there."""
    n, code = x.shape[-1], _TYPES[x.dtype].code
    (factor,), info = _run(target, _Routine("potrf", lambda a: (_LOWER, n, code, a, n, code)), x)
    return _transposed(target, factor), _flags(info == 0)


def _getrf(x: AnyArray) -> _Routine:
    (m, n), code = x.shape[-2:], _TYPES[x.dtype].code
    return _Routine(
        "getrf",
        lambda a, pivots, *_: (m, n, code, a, m, pivots, code),
        sizing=lambda a, *_: (m, n, code, a, m, code),
    )


def lu(target: Target, x: AnyArray) -> Results:
    (factors, from_one), info = _run(target, _getrf(x), x, ((min(x.shape[-2:]),), mx.int64))
    pivots = mx.subtract(from_one.astype(mx.int32, stream=target.stream), 1, stream=target.stream)
    return _transposed(target, factors), pivots, _flags(info == 0)


def solve(target: Target, a: AnyArray, b: AnyArray) -> Results:
    (n, columns), code, context = b.shape[-2:], _TYPES[a.dtype].code, context_of(target)

    def substitute(factors: int, pivots: int, info: int, x: int, *_: int) -> None:
        arguments = 0, n, columns, code, factors, n, pivots, code, x, n, info
        CUSOLVER.call("cusolverDnXgetrs", *_handles(context), *arguments)

    outputs = ((n,), mx.int64), ((4,), mx.int32), ((columns, n), b.dtype)
    (*_, x), info = _run(target, _getrf(a), a, *outputs, then=substitute, last_from=b)
    return _transposed(target, x), _flags(info == 0)


def qr(target: Target, x: AnyArray, *, width: int) -> Results:
    """Q with `width` columns, and a matrix like `x` that has R on and above its diagonal."""
    (m, n), kind = x.shape[-2:], _TYPES[x.dtype]
    steps, code, context = min(m, n), kind.code, context_of(target)
    name = f"cusolverDn{kind.letter}{'un' if kind.letter in 'CZ' else 'or'}gqr"
    with using(context):
        handle = _handles(context)[0]
        cells = CUSOLVER.fetch(f"{name}_bufferSize", handle, m, width, steps, 0, m, 0)

    def expand(a: int, taus: int, q: int, work: int, info: int) -> None:
        DRIVER.call("cuMemcpyDtoDAsync_v2", q, a, m * steps * x.itemsize, 0)
        CUSOLVER.call(name, handle, m, width, steps, q, m, taus, work, cells, info)

    routine = _Routine("geqrf", lambda a, taus, _: (m, n, code, a, m, code, taus, code))
    outputs = ((steps,), x.dtype), ((width, m), x.dtype)
    (packed, _, q), _ = _run(target, routine, x, *outputs, then=expand, room=cells * x.itemsize)
    return _transposed(target, q), _transposed(target, packed)


def eigh(target: Target, x: AnyArray) -> Results:
    n, (_, code, real_code, _) = x.shape[-1], _TYPES[x.dtype]
    routine = _Routine("syevd", lambda a, w: (1, _LOWER, n, code, a, n, real_code, w, code))
    (basis, values), info = _run(target, routine, x, ((n,), real_part(x.dtype)))
    return values, _transposed(target, basis), _flags(info == 0)


def svd(target: Target, x: AnyArray, *, vectors: bool) -> Results:
    """Of square matrices, by bidiagonalisation."""
    n, (_, code, real_code, _) = x.shape[-1], _TYPES[x.dtype]
    job = ord("A" if vectors else "N")

    def arguments(a: int, s: int, u: int = 0, vh: int = 0) -> Shape:
        return job, job, n, n, code, a, n, real_code, s, code, u, n, code, vh, n, code

    outputs = [((n,), real_part(x.dtype)), *[((n, n), x.dtype)] * (2 * vectors)]
    (_, values, *factors), info = _run(target, _Routine("gesvd", arguments), x, *outputs)
    factors = [_transposed(target, one) for one in factors]
    return *factors[:1], values, *factors[1:], _flags(info == 0)


def polar_svd(target: Target, x: AnyArray) -> Results:
    """U, S and V of square matrices, sooner than `svd`, and whether it did not perturb them."""
    n, (_, code, real_code, _) = x.shape[-1], _TYPES[x.dtype]
    perturbation, perturbations = ctypes.c_double(), []

    def arguments(a: int, s: int, u: int, v: int) -> Shape:
        return 1, 1, n, n, code, a, n, real_code, s, code, u, n, code, v, n, code

    def note(*addresses: int) -> None:
        DRIVER.call("cuStreamSynchronize", 0)
        perturbations.append(perturbation.value)

    routine = _Routine("gesvdp", arguments, last=(ctypes.addressof(perturbation),))
    outputs = [((n,), real_part(x.dtype)), *[((n, n), x.dtype)] * 2]
    (_, values, u, v), info = _run(target, routine, x, *outputs, then=note)
    is_exact = (info == 0) & (np.reshape(perturbations, info.shape) == 0)
    return _transposed(target, u), values, _transposed(target, v), _flags(is_exact)


def solve_triangular(
    target: Target, a: AnyArray, b: AnyArray, *, lower: bool, transposed: bool, unit: bool
) -> Results:
    """cuBLAS sees each matrix transposed, and so solves from the right with the other triangle."""
    *stack, n, columns = b.shape
    context, kind = context_of(target), _TYPES[b.dtype]
    one: Any = np.ones(1, kind.numpy)
    blank = stored_shape(b.shape, b.dtype), stored_type(b.dtype)
    find = locate_aligned if b.dtype is COMPLEX128 else locate
    system, given, out = find(target, [bits_of(a), bits_of(b)], [blank])
    with using(context):
        DRIVER.call("cuMemcpyDtoDAsync_v2", out.address, given.address, b.nbytes, 0)
        handle = blas_handle(context)
        for item in range(math.prod(stack)):
            matrix = system.address + item * n * n * a.itemsize
            x = out.address + item * n * columns * b.itemsize
            if columns == 1:
                arguments: Shape = lower, not transposed, unit, n, matrix, n, x, 1
            else:
                sides = columns, n, one.ctypes.data
                arguments = 1, lower, transposed, unit, *sides, matrix, n, x, columns
            routine = "trsv" if columns == 1 else "trsm"
            CUBLAS.call(f"cublas{kind.letter}{routine}_v2_64", handle, *arguments)
    return (as_type(out.array, b.dtype),)


def _run(
    target: Target,
    routine: _Routine,
    x: AnyArray,
    *outputs: _Output,
    then: Callable[..., None] | None = None,
    room: int = 0,
    last_from: AnyArray | None = None,
) -> tuple[list[Any], np.ndarray[Any, Any]]:
    """The matrices as the routine leaves them and its outputs, all by columns, and its `info`s.

    `then` follows each call, with its addresses, a work area of at least `room` bytes, and `info`.
    The last output starts with the matrices `last_from`, if they are given.
    """
    *stack, m, n = x.shape
    context, name, count = context_of(target), f"cusolverDnX{routine.name}", math.prod(stack)
    outputs = ((n, m), x.dtype), *outputs
    sizes = _work_bytes(context, name, (routine.sizing or routine.arguments)(*[0] * len(outputs)))
    host_work = ctypes.create_string_buffer(max(sizes[1], 1))
    blanks = [(stored_shape((*stack, *one), dtype), stored_type(dtype)) for one, dtype in outputs]
    blanks += [((divide_up(max(sizes[0], room, 1), _WORK_ROW), _WORK_ROW), mx.uint8)]
    blanks += [((count + 2,), mx.int32)]  # MLX keeps a shorter array in the host's memory.
    given = [bits_of(_transposed(target, one)) for one in (x, last_from) if one is not None]
    *located, work, status = locate(target, given, blanks)
    sources, buffers = located[: len(given)], located[len(given) :]
    info = np.empty(stack, np.int32)
    with using(context):
        for source, to in zip(sources, (buffers[0], buffers[-1]), strict=False):
            DRIVER.call("cuMemcpyDtoDAsync_v2", to.address, source.address, to.array.nbytes, 0)
        handles = _handles(context)
        areas = work.address, sizes[0], ctypes.addressof(host_work), sizes[1]
        for item in range(count):
            addresses = [one.address + item * (one.array.nbytes // count) for one in buffers]
            own = status.address + 4 * item
            CUSOLVER.call(
                name, *handles, *routine.arguments(*addresses), *areas, own, *routine.last
            )
            if then:
                then(*addresses, work.address, own)
        DRIVER.call("cuMemcpyDtoH_v2", info.ctypes.data, status.address, info.nbytes)
    return [
        as_type(one.array, dtype) for one, (_, dtype) in zip(buffers, outputs, strict=True)
    ], info


@lru_cache(maxsize=256)
def _work_bytes(context: int, name: str, arguments: Shape) -> tuple[int, int]:
    """On the device and on the host."""
    sizes = (ctypes.c_size_t * 2)()
    with using(context):
        at = ctypes.addressof(sizes)
        CUSOLVER.call(f"{name}_bufferSize", *_handles(context), *arguments, at, at + 8)
    return sizes[0], sizes[1]


def _transposed(target: Target, x: AnyArray) -> AnyArray:
    return moved(mx.swapaxes, x, x.ndim - 2, x.ndim - 1, stream=target.stream)


def _flags(values: Any) -> mx.array:
    return mx.array(np.asarray(values))


@cache
def _handles(context: int) -> tuple[int, int]:
    """A handle and the default options for each GPU, made while its context is current."""
    return CUSOLVER.fetch("cusolverDnCreate"), CUSOLVER.fetch("cusolverDnCreateParams")
