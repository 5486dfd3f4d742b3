"""Where an array's memory is up to date: on the host, on the GPU, or on both.

The host's buffer is the model. NumPy makes every view of it, also while its values are stale, and
the GPU's copy of a view is found from the view's strides.
"""

from __future__ import annotations

import sys
import weakref
from contextvars import Context
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..array import dtypes
from ..array.array import Array
from ..array.handle import HostArray
from ..engines.mlx.evaluation import lock as lock
from ..engines.mlx.storage import View
from . import site
from .site import Event
from .strides import layout_at

#: NumPy needs no memory for overlapping windows, so a large view stays with it.
_MOST_GATHERED = 1 << 27


class Residence:
    """What an array and its views share. Hold the lock to move it."""

    __slots__ = (
        "_address",
        "_frame",
        "borrowed",
        "gpu",
        "host",
        "is_blank",
        "is_host_only",
        "on_host",
        "owner",
        "paid",
        "pins",
    )

    def __init__(self, owner: object, host: HostArray | None, gpu: Array | None = None) -> None:
        self.owner = weakref.ref(owner)
        #: A result of the GPU's gets a buffer only when it needs one.
        self.host: Any = host
        #: None unless it is up to date.
        self.gpu: Any = gpu
        self.on_host = gpu is None
        #: A write on the host has nothing to tell the GPU.
        self.is_host_only = gpu is None
        #: All its bytes are zero, so the GPU can make its own.
        self.is_blank = False
        #: Loans, and writes on the host that are under way. The GPU keeps no copy meanwhile.
        self.pins = 0
        self.borrowed: Borrowed | None = None
        #: What staying on one side has cost so far, as a share of the cost of a move.
        self.paid = 0.0
        self._frame: Any = None

    @property
    def nbytes(self) -> int:
        return self.gpu._nbytes if self.host is None else self.host.nbytes  # type: ignore[no-any-return]

    @property
    def frame(self) -> Any:
        """The buffer with its axes in the order of memory, as on the GPU. False if it has gaps."""
        if self._frame is None:
            if self.host is None:
                self.host = np.empty(self.gpu._shape, self.gpu._dtype._numpy)
            frame = self.host
            if not frame.flags.c_contiguous:
                frame = frame.transpose(np.argsort(frame.strides)[::-1])
            is_dense = frame.flags.c_contiguous and frame.flags.aligned and frame.size
            self._address = frame.ctypes.data
            self._frame = frame if is_dense else False
        return self._frame

    @property
    def can_move(self) -> bool:
        """Whether we would hear of each write to the host's buffer."""
        if self.gpu is not None:
            return True
        is_shared = self.pins or (self.borrowed and self.borrowed.is_shared())
        return not is_shared and self.frame is not False

    def upload(self) -> bool:
        """False if the GPU cannot keep a copy."""
        if self.gpu is not None:
            return True
        self.is_host_only = False  # First, so that a write which begins now waits for the lock.
        if not self.can_move:
            return False
        if self.is_blank:
            self.gpu = site.gpu.zeros(self.frame.shape, dtype=self.frame.dtype)
        else:
            self.gpu = uploaded(self.frame)
            self.paid = 0.0
        return True

    def download(self) -> None:
        """Into the host's buffer. The caller says when that counts as up to date."""
        site.report(Event("download", self.nbytes))
        # Its owner may have been made read-only since the GPU wrote.
        frame = np.asarray(Borrowed(self.frame, writable=True))
        self.gpu._engine.copy_to_host(self.gpu, frame)
        self.paid = 0.0

    def keep_on_host(self) -> None:
        """Before a write to the host's buffer, which is up to date."""
        self.gpu, self.is_blank, self.is_host_only = None, False, True

    def view_on_gpu(self, values: HostArray | None) -> Array | None:
        """The GPU's form of a view of the buffer, or of all of it, if that has one."""
        whole: Array = self.gpu
        if values is None or (values is self.frame and values.shape == whole._shape):
            return whole
        dtype = dtypes.FROM_NUMPY[values.dtype]
        is_part = dtype is not whole._dtype
        if not values.size or (is_part and dtype is not dtypes.real_part(whole._dtype)):
            return None
        offset = values.__array_interface__["data"][0] - self._address
        layout = layout_at(
            whole._shape, whole._dtype.itemsize, offset, values.shape, values.strides, is_part
        )
        if layout is None:
            return None
        data, is_read_only = View(whole._held, layout), not values.flags.writeable
        view = Array(whole._backend, whole._engine, data, dtype, layout.shape, is_read_only)
        return view._marked()

    def gathered(self, values: HostArray) -> Array | None:
        """A copy on the GPU of a view whose elements overlap, as sliding windows do."""
        whole, size = self.gpu, values.itemsize
        offset = values.__array_interface__["data"][0] - self._address
        low, high = byte_bounds(values)
        is_inside = self._address <= low and high <= self._address + whole._nbytes
        is_aligned = not any(one % size for one in (offset, *values.strides))
        is_fit = is_inside and is_aligned and values.dtype == whole._dtype._numpy
        if not is_fit or values.size > _MOST_GATHERED:
            return None
        ramps = site.gpu.ix_(*map(site.gpu.arange, values.shape))
        steps = [
            ramp * (stride // size) for ramp, stride in zip(ramps, values.strides, strict=True)
        ]
        return whole.reshape(-1)[sum(steps, offset // size)]  # type: ignore[no-any-return]


def uploaded(values: HostArray) -> Array:
    site.report(Event("upload", values.nbytes))
    result: Array = Context().run(site.gpu.asarray, values)  # It outlives any running transform.
    return result


class Loan:
    """The base of NumPy's arrays that others hold. Those may write at any time."""

    def __init__(self, home: Residence, values: HostArray) -> None:
        self._home, self._values = home, values
        self.__array_interface__ = values.__array_interface__
        home.pins += 1

    def __del__(self) -> None:
        self._home.pins -= 1


class Borrowed:
    """The base of our views of someone else's array, so that its references are all theirs."""

    def __init__(self, array: HostArray, writable: bool = False) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__
        if writable:
            self.__array_interface__["data"] = array.ctypes.data, False

    def is_shared(self) -> bool:
        """Whether anything else can reach the memory."""
        base = self.array.base
        owns = base.flags.owndata if type(base) is np.ndarray else self.array.flags.owndata
        del base
        return not owns or any(map(int.__gt__, self._references(), _SOLE))

    def _references(self) -> tuple[int, int]:
        has_base = self.array.base is not None
        return sys.getrefcount(self.array), has_base and sys.getrefcount(self.array.base)


_SOLE = Borrowed(np.empty(1)[:])._references()
