"""CUDA's driver, cuBLAS and cuFFT in NumPy, on host memory, as NVIDIA's manuals describe them.

They check their arguments, touch only buffers that are alive, and work only once they are waited
for. Whatever the real ones may overwrite, these do.
"""

import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxbackend.kernels.library.cuda import blas, driver, fft
from mlxbackend.kernels.runtime.kernel import Kernel, run
from mlxbackend.kernels.runtime.launch import Launch
from mlxbackend.kernels.runtime.target import Target

_CONTEXT, _HANDLE, _WORK_BYTES = 0x7F00_0000_1000, 0x7F00_0000_2000, 3000
_TYPES = {"D": np.dtype(np.float64), "Z": np.dtype(np.complex128)}
_FFT_CODES = {"Z2Z": 0x69, "D2Z": 0x6A, "Z2D": 0x6C}


@contextmanager
def faked(target: Target) -> Iterator["FakeCuda"]:
    fake = FakeCuda(target)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(driver, "_contexts", {}))
        libraries = (driver, "DRIVER"), (driver, "CUBLAS"), (blas, "CUBLAS"), (fft, "CUFFT")
        for module, name in libraries:
            library = getattr(module, name)._replace(load=lambda: fake)
            stack.enter_context(mock.patch.object(module, name, library))
        for cache in (driver.blas_handle, fft._plan):
            stack.callback(cache.cache_clear)
        yield fake


class FakeCuda:
    def __init__(self, target: Target) -> None:
        #: Finds addresses on the host, and runs the other kernels.
        self.target = replace(target, intercept=self._launch)
        self.calls: list[str] = []
        self.launches: list[str] = []
        self.located: list[list[int]] = []
        #: The status that the next call of a function returns.
        self.failures: dict[str, int] = {}
        self.pushed: list[int] = []
        self.plans: dict[int, dict[str, Any]] = {}
        self._buffers: list[tuple[weakref.ref[mx.array], int, int]] = []
        self._queue: list[Callable[[], None]] = []
        # CUDA's buffers start at multiples of 16, and MLX's on the CPU need not.
        self._shift = -np.asarray(mx.array(np.ones(64, np.uint64))).ctypes.data % 16

    def address_of(self, x: mx.array) -> int:
        self.target.evaluate(x)
        values = np.asarray(x)
        assert values.flags.c_contiguous
        return values.ctypes.data + self._shift

    def _launch(self, kernel: Kernel, target: Target, launch: Launch) -> list[mx.array]:
        self.launches.append(kernel.name)
        if kernel.name != "locate":
            return run(kernel.definition, target, launch)
        outputs = zip(launch.output_shapes, launch.output_dtypes, strict=True)
        blanks = [mx.array(np.full(shape, 255), dtype) for shape, dtype in outputs if shape]
        arrays = [*launch.inputs, *blanks]
        addresses = list(map(self.address_of, arrays))
        self.located.append(addresses)
        pairs = zip(arrays, addresses, strict=True)
        self._buffers += [(weakref.ref(x), at, at + x.nbytes) for x, at in pairs]
        return blanks + [mx.array(address, mx.uint64) for address in addresses]

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("cufftExec"):
            function = partial(self._execute, name[-3:])
        elif name.startswith(("cublasD", "cublasZ")):
            function = partial(getattr(FakeCuda, f"_{name[7:]}"), self, _TYPES[name[6]])
        else:
            function = partial(getattr(FakeCuda, f"_{name}"), self)

        def call(*arguments: ctypes.c_int64) -> int:
            self.calls.append(name)
            if not name.startswith("cuCtx"):
                assert self.pushed == [threading.get_ident()]
            if status := self.failures.pop(name, 0):
                self._queue.clear()
            else:
                function(*(argument.value for argument in arguments))
            return status

        return call

    def _view(self, dtype: np.dtype[Any], address: int, *axes: tuple[int, int]) -> NDArray[Any]:
        """Each axis is a length and a step."""
        assert address % dtype.itemsize == 0
        assert all(length > 0 and step >= 0 for length, step in axes)
        size = (1 + sum((length - 1) * step for length, step in axes)) * dtype.itemsize
        assert any(
            start <= address <= end - size and array() is not None
            for array, start, end in self._buffers
        )
        memory = (ctypes.c_char * size).from_address(address - self._shift)
        shape, steps = zip(*axes, strict=True)
        return np.ndarray(shape, dtype, memory, strides=[step * dtype.itemsize for step in steps])

    def _cuCtxGetCurrent(self, result: int) -> None:
        ctypes.c_void_p.from_address(result).value = _CONTEXT

    def _cuCtxPushCurrent_v2(self, context: int) -> None:
        assert context == _CONTEXT
        self.pushed.append(threading.get_ident())

    def _cuCtxPopCurrent_v2(self, result: int) -> None:
        self.pushed.pop()

    def _cuStreamSynchronize(self, stream: int) -> None:
        assert stream == 0
        while self._queue:
            self._queue.pop(0)()

    def _cublasCreate_v2(self, result: int) -> None:
        ctypes.c_void_p.from_address(result).value = _HANDLE

    def _gemmStridedBatched_64(self, dtype: np.dtype[Any], handle: int, *arguments: int) -> None:
        op_a, op_b, m, n, k, alpha, *operands, beta = arguments[:-4]
        assert handle == _HANDLE
        assert (_scalar(dtype, alpha), _scalar(dtype, beta)) == (1, 0)

        def stack(op: int, rows: int, columns: int, at: int, lead: int, step: int) -> NDArray[Any]:
            assert op in (0, 1) and lead >= (columns if op else rows)
            down, across = (lead, 1) if op else (1, lead)
            return self._view(dtype, at, (arguments[-1], step), (rows, down), (columns, across))

        def multiply() -> None:
            a, b = stack(op_a, m, k, *operands[:3]), stack(op_b, k, n, *operands[3:])
            stack(0, m, n, *arguments[-4:-1])[...] = a @ b

        self._queue.append(multiply)

    def _gemm_v2_64(self, dtype: np.dtype[Any], *arguments: int) -> None:
        *opening, a, lda, b, ldb, beta, c, ldc = arguments
        self._gemmStridedBatched_64(dtype, *opening, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1)

    def _gemv_v2_64(self, dtype: np.dtype[Any], *arguments: int) -> None:
        handle, op, m, n, alpha, a, lda, x, incx, beta, y, incy = arguments
        assert incy == 1
        rows, k = (n, m) if op else (m, n)
        self._gemm_v2_64(dtype, handle, op, 1, rows, 1, k, alpha, a, lda, x, incx, beta, y, rows)

    def _cufftCreate(self, result: int) -> None:
        handle = ctypes.c_int.from_address(result).value = len(self.calls)
        self.plans[handle] = {"allocates": True}

    def _cufftDestroy(self, handle: int) -> None:
        del self.plans[handle]

    def _cufftSetAutoAllocation(self, handle: int, allocates: int) -> None:
        self.plans[handle]["allocates"] = allocates

    def _cufftSetWorkArea(self, handle: int, address: int) -> None:
        self.plans[handle]["work"] = address

    def _cufftMakePlanMany64(self, handle: int, rank: int, *arguments: int) -> None:
        n, inembed, istride, idist, onembed, ostride, odist, code, batch, work_size = arguments
        assert rank == 1 and not self.plans[handle]["allocates"]
        n, inembed, onembed = (
            ctypes.c_int64.from_address(at).value for at in (n, inembed, onembed)
        )
        given = n // 2 + 1 if code == _FFT_CODES["Z2D"] else n
        made = n // 2 + 1 if code == _FFT_CODES["D2Z"] else n
        assert inembed >= given and onembed >= made
        axes = [(batch, idist), (given, istride)], [(batch, odist), (made, ostride)]
        self.plans[handle] |= {"n": n, "code": code, "axes": axes}
        ctypes.c_size_t.from_address(work_size).value = _WORK_BYTES

    def _execute(self, kind: str, handle: int, source: int, result: int, *direction: int) -> None:
        plan = dict(self.plans[handle])
        assert plan["code"] == _FFT_CODES[kind]
        assert source % 16 == result % 16 == 0
        name, norm = {
            ("Z2Z", -1): ("fft", "backward"),
            ("Z2Z", 1): ("ifft", "forward"),
            ("D2Z",): ("rfft", "backward"),
            ("Z2D",): ("irfft", "forward"),
        }[kind, *direction]

        def transform() -> None:
            self._view(np.dtype(np.uint8), plan["work"], (_WORK_BYTES, 1))[...] = 0
            x = self._view(_TYPES[kind[0]], source, *plan["axes"][0])
            out = self._view(_TYPES[kind[2]], result, *plan["axes"][1])
            out[...] = getattr(np.fft, name)(x, plan["n"], norm=norm)
            if kind == "Z2D":
                assert not x.imag[:, 0].any() and (plan["n"] % 2 or not x.imag[:, -1].any())
                x[...] = np.nan

        self._queue.append(transform)


def _scalar(dtype: np.dtype[Any], address: int) -> Any:
    return np.frombuffer(ctypes.string_at(address, dtype.itemsize), dtype)[0]
