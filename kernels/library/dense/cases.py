"""The decompositions and solves, against NumPy's in float64."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from ...proof import Case
from ...proof.samples import from_host
from ...runtime.target import Target
from . import (
    cholesky,
    determinant,
    eigh,
    lu,
    qr,
    reflectors,
    solve,
    solve_triangular,
    strips,
    svd,
    swap_rows,
)

Values: TypeAlias = NDArray[Any]

#: The smallest team, with a threadgroup that is partly idle, and a team of a whole threadgroup.
_SMALL, _LARGE = (19, 3), (2, 35)
_PROBLEMS = [
    *[("float32", *one) for one in (_SMALL, (3, 21), _LARGE)],
    *[(dtype, *_SMALL) for dtype in ("complex64", "float64", "complex128")],
]


def cases() -> Iterator[Case]:
    for dtype, count, n in _PROBLEMS:
        for make in (_factors, _solves, _spectra):
            for label, candidate, control in make(dtype, count, n):
                atol = 20 * n * float(np.finfo(dtype).eps)
                yield Case(f"{label} {dtype} {count} of side {n}", candidate, control, atol=atol)
    for label, candidate, control in _strips():
        yield Case(label, candidate, control, atol=1e-3)
    for dtype in ("complex64", "float64", "complex128"):
        for label, candidate, control in _tiles(dtype):
            yield Case(f"{label} {dtype}", candidate, control, atol=700 * np.finfo(dtype).eps)


_Problem: TypeAlias = tuple[str, Callable[[Target], Any], list[Values]]


def _normal(dtype: str, *shape: int) -> Values:
    real, imag = np.random.default_rng(shape).normal(size=(2, *shape)) / np.sqrt(shape[-2])
    return np.asarray(real + 1j * imag if dtype.startswith("c") else real, dtype)


def _wide(x: Values) -> Values:
    return x.astype(np.result_type(x, np.float64))


def _adjoint(x: Values) -> Values:
    return x.conj().swapaxes(-1, -2)


def _factors(dtype: str, count: int, n: int) -> Iterator[_Problem]:
    x, sound = _normal(dtype, count, n + 1, n), np.ones(count, bool)
    gram = (_adjoint(x) @ x + np.eye(n)).astype(dtype)
    yield "cholesky", partial(cholesky, x=from_host(gram)), [np.linalg.cholesky(_wide(gram)), sound]

    factors, pivots = zip(*map(_eliminated, _wide(x)), strict=True)
    yield "lu", partial(lu, x=from_host(x)), [np.array(factors), np.array(pivots, np.int32), sound]

    complete = list(np.linalg.qr(_wide(x), "complete"))
    yield "qr", partial(qr, x=from_host(x), width=n + 1), complete
    packed, taus = np.linalg.qr(_wide(x), "raw")
    vectors = np.tril(packed.swapaxes(1, 2), -1) + np.eye(n + 1, n)
    yield "reflectors", partial(reflectors, x=from_host(x)), [vectors, complete[1][:, :n], 1 / taus]


def _strips() -> Iterator[_Problem]:
    """With a last panel that is not whole, and then with several rows for each thread."""
    for shape in (2, 75, 70), (1, 2100, 7):
        x, (rows, n) = _normal("float32", *shape), shape[1:]
        factors, pivots = zip(*map(_eliminated, _wide(x)), strict=True)
        control = [np.array(factors), np.array(pivots, np.int32), np.ones(len(x), bool)]
        yield f"lu of strips {shape}", partial(strips.lu, x=from_host(x)), control
        packed, taus = np.linalg.qr(_wide(x), "raw")
        below = np.tril(packed.swapaxes(1, 2), -1)
        control = [below + np.eye(rows, n), (packed.swapaxes(1, 2) - below)[:, :n], 1 / taus]
        yield f"qr of strips {shape}", partial(strips.reflectors, x=from_host(x)), control


def _tiles(dtype: str) -> Iterator[_Problem]:
    x, b = _normal(dtype, 1, 35, 35), _normal(dtype, 1, 35, 33)
    gram, sound = (_adjoint(x) @ x + np.eye(35)).astype(dtype), np.ones(1, bool)
    control = [np.linalg.cholesky(_wide(gram)), sound]
    yield "cholesky in tiles", partial(cholesky, x=from_host(gram)), control
    for n in (100, 250) if dtype == "float32" else ():
        wide = _normal(dtype, 2, n, 2 * n)
        stack = wide @ _adjoint(wide) / np.float32(n)
        control = [np.linalg.cholesky(_wide(stack)), np.ones(2, bool)]
        yield f"cholesky of side {n}", partial(cholesky, x=from_host(stack)), control
    control = [np.linalg.solve(np.triu(_wide(gram)), b)]
    flags: dict[str, Any] = {"lower": False, "transposed": False, "unit": False}
    run = partial(solve_triangular, a=from_host(gram), b=from_host(b), **flags)
    yield "triangle in tiles", run, control


def _eliminated(a: Values) -> tuple[Values, list[int]]:
    a, pivots = a.copy(), []
    for k in range(a.shape[1]):
        pivots.append(k + int(np.argmax(abs(a[k:, k].real) + abs(a[k:, k].imag))))
        a[[k, pivots[-1]]] = a[[pivots[-1], k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a, pivots


def _solves(dtype: str, count: int, n: int) -> Iterator[_Problem]:
    """The large entries lie on the other diagonal, so that every solve pivots."""
    strong = (_normal(dtype, count, n, n) / 8 + np.eye(n)).astype(dtype)
    a, b, sound = strong[:, ::-1].copy(), _normal(dtype, count, n, 2), np.ones(count, bool)
    solution = np.linalg.solve(_wide(a), b)
    yield "solve", lambda target: solve(target, from_host(a), from_host(b)), [solution, sound]
    column, control = from_host(b[..., :1].copy()), [solution[..., :1], sound]
    yield "solve one", lambda target: solve(target, from_host(a), column), control
    yield "inv", partial(solve, a=from_host(a)), [np.linalg.inv(_wide(a)), sound]
    control = [*np.linalg.slogdet(_wide(a)), np.linalg.det(_wide(a))]
    yield "det", lambda target: determinant(target, *lu(target, from_host(a))[:2]), control

    for lower, transposed, unit in [(True, False, False), (True, True, True), (False, True, False)]:
        triangle = np.where(np.eye(n) * unit, 1, (np.tril if lower else np.triu)(_wide(strong)))
        solution = np.linalg.solve(triangle.swapaxes(1, 2) if transposed else triangle, b)
        flags: dict[str, Any] = {"lower": lower, "transposed": transposed, "unit": unit}
        run = partial(solve_triangular, a=from_host(strong), b=from_host(b), **flags)
        yield f"triangle {flags}", run, [solution]

    to_last = mx.full((count, n), n - 1, mx.int32)
    for undo in (False, True):
        run = partial(swap_rows, x=from_host(b), pivots=to_last, undo=undo)
        yield f"swaps, undo={undo}", run, [np.roll(b, -1 if undo else 1, axis=1)]


def _spectra(dtype: str, count: int, n: int) -> Iterator[_Problem]:
    """Vectors are compared through what they rebuild, since their phases are free."""
    x, sound = _normal(dtype, count, n + 1, n), np.ones(count, bool)
    hermitian = (x[:, 1:] + _adjoint(x[:, 1:])) / 2
    values, singular = np.linalg.eigvalsh(_wide(hermitian)), np.linalg.svdvals(_wide(x))
    given = from_host(np.tril(hermitian))
    yield "eigvalsh", partial(eigh, x=given, vectors=False), [values, sound]
    yield "svdvals", partial(svd, x=from_host(x), width=0), [singular, sound]
    if dtype != "float32":
        return

    def rebuilt(target: Target, left: Any, middle: Any, right: Any) -> mx.array:
        with mx.stream(target.stream):
            product: mx.array = ((left * middle[:, None])[..., None] * right[:, None]).sum(axis=2)
        return product

    def from_eigh(target: Target) -> mx.array:
        w, v, _ = eigh(target, given, vectors=True)
        return rebuilt(target, v, w, mx.swapaxes(v, 1, 2, stream=target.stream))

    yield "eigh", from_eigh, [hermitian]
    yield "svd", lambda target: rebuilt(target, *svd(target, from_host(x), width=n)[:3]), [x]
