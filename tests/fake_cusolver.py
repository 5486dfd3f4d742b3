"""The part of cuSOLVER that we call, by SciPy's LAPACK. See fake_cuda.py. All work at once."""

import ctypes
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import scipy.linalg
from fake_cuda import faked

from mlxbackend.dispatch.routing import forget_choices
from mlxbackend.kernels.library.cuda import buffers, solver

_BY_CODE = dict(zip((0, 1, 4, 5), map(np.dtype, "fdFD"), strict=True))
_BY_LETTER = dict(zip("SDCZ", map(np.dtype, "fdFD"), strict=True))


@contextmanager
def with_fake_libraries(processor):
    """The simulator then takes CUDA's routes."""
    with faked(processor.target) as cuda, ExitStack() as stack:
        fake, launch = FakeSolver(cuda), buffers._launch
        for name in ("DRIVER", "CUBLAS", "CUSOLVER"):
            library = getattr(solver, name)._replace(load=lambda: fake)
            stack.enter_context(mock.patch.object(solver, name, library))
        for undo in (solver._handles.cache_clear, solver._work_bytes.cache_clear, forget_choices):
            stack.callback(undo)
        on_host = mock.patch.object(buffers, "_launch", lambda _, *rest: launch(cuda.target, *rest))
        traits = replace(processor.traits, has_libraries=True)
        with on_host, mock.patch.object(processor, "traits", traits):
            forget_choices()
            yield fake


class FakeSolver:
    def __init__(self, cuda):
        self._cuda, self.calls = cuda, set()
        #: What the next calls of `syevd` make of the values and the vectors.
        self.faults = []

    def __getattr__(self, name):
        if name.endswith("bufferSize") or "Create" in name:
            function = partial(self._answer, 2 if name.startswith("cusolverDnX") else 1)
        elif name.startswith("cusolverDnX"):
            routine = getattr(FakeSolver, f"_{name[11:]}")
            function = lambda handle, options, *rest: routine(self, *rest)  # noqa: E731
        elif name.endswith("gqr"):
            function = partial(self._orgqr, _BY_LETTER[name[10]])
        elif name.startswith("cublas"):
            function = partial(getattr(FakeSolver, f"_{name[7:11]}"), self, _BY_LETTER[name[6]])
        else:
            function = partial(getattr(FakeSolver, f"_{name}"), self)

        def call(*arguments):
            self.calls.add(name)
            function(*(one.value for one in arguments))
            return 0

        return call

    def _answer(self, count, *arguments):
        for at in arguments[-count:]:
            ctypes.c_int.from_address(at).value = 64

    def _matrix(self, dtype, at, rows, columns, lead):
        assert lead >= rows
        return self._cuda._view(_BY_CODE.get(dtype, dtype), at, (rows, 1), (columns, lead))

    def _vector(self, dtype, at, length):
        return self._matrix(dtype, at, length, 1, length)[:, 0]

    def _report(self, at, info=0):
        self._vector(np.dtype(np.int32), at, 1)[0] = info

    def _cuStreamSynchronize(self, stream):
        assert stream == 0

    def _cuMemcpyDtoDAsync_v2(self, to, source, size, stream):
        self._vector(np.dtype("B"), to, size)[:] = self._vector(np.dtype("B"), source, size)

    def _cuMemcpyDtoH_v2(self, to, source, size):
        ctypes.memmove(to, self._vector(np.dtype("B"), source, size).tobytes(), size)

    def _potrf(self, uplo, n, code, at, lead, computing, *areas):
        a = self._matrix(code, at, n, n, lead)
        a[...], info = _lapack("potrf", a)(a, lower=not uplo, clean=False)
        self._report(areas[4], info)

    def _getrf(self, m, n, code, at, lead, pivots, computing, *areas):
        a = self._matrix(code, at, m, n, lead)
        a[...], from_zero, info = _lapack("getrf", a)(a)
        self._vector(np.dtype(np.int64), pivots, min(m, n))[:] = from_zero + 1
        self._report(areas[4], info)

    def _getrs(self, trans, n, columns, code, at, lead, pivots, b_code, b_at, b_lead, info):
        a, b = self._matrix(code, at, n, n, lead), self._matrix(b_code, b_at, n, columns, b_lead)
        b[...], _ = _lapack("getrs", a)(a, self._vector(np.dtype("q"), pivots, n) - 1, b, trans)
        self._report(info)

    def _geqrf(self, m, n, code, at, lead, tau_code, taus, computing, *areas):
        a = self._matrix(code, at, m, n, lead)
        a[...], self._vector(tau_code, taus, min(m, n))[:], *_ = _lapack("geqrf", a)(a)
        self._report(areas[4])

    def _orgqr(self, dtype, handle, m, n, steps, at, lead, taus, work, cells, info):
        a = self._matrix(dtype, at, m, n, lead)
        a[...], *_ = _lapack("orgqr", a)(a, self._vector(dtype, taus, steps))

    def _syevd(self, job, uplo, n, code, at, lead, real_code, values, computing, *areas):
        a = self._matrix(code, at, n, n, lead)
        results = np.linalg.eigh(a, "LU"[uplo])
        results = self.faults.pop()(*results) if self.faults else results
        self._vector(real_code, values, n)[:], a[...] = results
        self._report(areas[4])

    def _gesvd(self, job, _, m, n, code, at, lead, real_code, values, *rest, gives_v=False):
        u, self._vector(real_code, values, n)[:], vh = np.linalg.svd(
            self._matrix(code, at, m, n, m)
        )
        if job != ord("N"):
            self._matrix(rest[0], rest[1], m, m, rest[2])[...] = u
            self._matrix(rest[3], rest[4], n, n, rest[5])[...] = vh.conj().T if gives_v else vh
        self._report(rest[11])

    def _gesvdp(self, *arguments):
        self._gesvd(*arguments, gives_v=True)
        values = self._vector(*arguments[7:9], arguments[3])
        is_perturbed = values[-1] < values[0] * np.finfo(values.dtype).eps * 100
        ctypes.c_double.from_address(arguments[-1]).value = is_perturbed
        values += is_perturbed

    def _trsv(self, dtype, handle, uplo, trans, unit, n, at, lead, x_at, step):
        a, x = self._matrix(dtype, at, n, n, lead), self._vector(dtype, x_at, n)
        x[:] = scipy.linalg.solve_triangular(a, x, trans, not uplo, unit)

    def _trsm(self, dtype, handle, side, uplo, trans, unit, m, n, alpha, at, lead, b_at, b_lead):
        assert side == 1
        a, b = self._matrix(dtype, at, n, n, lead), self._matrix(dtype, b_at, m, n, b_lead)
        b.T[...] = scipy.linalg.solve_triangular(a, b.T, 1 - trans, not uplo, unit)


def _lapack(name, a):
    return scipy.linalg.get_lapack_funcs(name, (a,))
