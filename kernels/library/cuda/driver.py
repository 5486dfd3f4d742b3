"""Calls into CUDA's driver, cuBLAS, cuSOLVER and cuFFT, through ctypes."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import mlx.core as mx

from ...._blocks import new_lock
from ...runtime.mlx_internals import linked_libraries
from ...runtime.target import Target

#: Guards the libraries' handles and plans. Never evaluate under it: a thread that holds the lock
#: of `Target.evaluate` may be waiting for this one.
_lock = new_lock()
_contexts: dict[mx.Stream, int] = {}


class Library(NamedTuple):
    """Functions that take integers and addresses, and return a status."""

    name: str
    load: Callable[[], ctypes.CDLL]
    #: The status of an allocation that failed.
    out_of_memory: int

    def call(self, function: str, *arguments: int) -> None:
        # Linux gives each argument 64 bits, of which a function that takes an int reads 32.
        if status := getattr(self.load(), function)(*map(ctypes.c_int64, arguments)):
            message = f"{self.name}'s {function} failed with error {status}"
            if status == self.out_of_memory:
                raise MemoryError(f"the device is out of memory: {message}")
            raise RuntimeError(message)

    def fetch(self, function: str, *arguments: int) -> int:
        """What a function writes through its last parameter, which `arguments` leave out."""
        result = ctypes.c_uint64()
        self.call(function, *arguments, ctypes.addressof(result))
        return result.value


@cache
def _cublas() -> ctypes.CDLL:
    """MLX links only cuBLASLt. The cuBLAS of the same version lies beside it."""
    found = (ctypes.c_char_p * 4)()  # A Dl_info, which starts with the file's name.
    ctypes.CDLL(None).dladdr(linked_libraries().cublasLtCreate, found)
    path = Path(os.fsdecode(found[0] or b""))
    try:
        return ctypes.CDLL(str(path.parent / path.name.replace("cublasLt", "cublas")))
    except OSError as error:
        raise RuntimeError(f"cuBLAS does not load from beside {path}: {error}") from None


DRIVER = Library("CUDA", linked_libraries, out_of_memory=2)
CUFFT = Library("cuFFT", linked_libraries, out_of_memory=2)
CUSOLVER = Library("cuSOLVER", linked_libraries, out_of_memory=2)
CUBLAS = Library("cuBLAS", _cublas, out_of_memory=3)


def context_of(target: Target) -> int:
    """The CUDA context of the target's GPU."""
    if target.stream not in _contexts:
        target.evaluate(mx.zeros((1,), stream=target.stream))  # Makes that context current.
        _contexts[target.stream] = DRIVER.fetch("cuCtxGetCurrent")
    return _contexts[target.stream]


@cache
def blas_handle(context: int) -> int:
    """One for each GPU, made while its context is current."""
    return CUBLAS.fetch("cublasCreate_v2")


@contextmanager
def using(context: int) -> Iterator[None]:
    """Sole use of the libraries in a context. The work begun inside has ended when this does.

    MLX remembers which GPU is current on each thread, so that must be put back.
    """
    with _lock:
        DRIVER.call("cuCtxPushCurrent_v2", context)
        try:
            yield
        finally:
            try:
                DRIVER.call("cuStreamSynchronize", 0)
            finally:
                DRIVER.fetch("cuCtxPopCurrent_v2")
