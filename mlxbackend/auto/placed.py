"""The part of an array of "auto" that holds its values, and gets them to either side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..array.array import Array
from ..array.handle import HostArray
from . import placement, site
from .residence import Borrowed, Loan, Residence, lock, uploaded
from .site import Event

_new = object.__new__


class Placed(Array):
    """It leaves the slots of `Array` unset, since a loop over elements makes millions of these."""

    __slots__ = ("_home", "_values")

    #: NumPy's view of the host's buffer. A result of the GPU's has None until it needs one.
    _values: Any
    #: None for an array on the host that has no view yet.
    _home: Any

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @classmethod
    def _of(cls, values: HostArray, home: Residence | None = None) -> Self:
        """Without a home, nothing else may hold the memory."""
        x = _new(cls)
        x._values, x._home = values, home
        return x

    @classmethod
    def _borrowing(cls, values: HostArray) -> Self:
        x = cls._of(np.asarray(borrowed := Borrowed(values)))
        x._settled().borrowed = borrowed
        return x

    @classmethod
    def _adopting(cls, result: Array) -> Self:
        """For an array of the GPU's backend, whose storage nothing else holds."""
        x = _new(cls)
        x._values, x._home = None, Residence(x, None, result)
        return x

    @classmethod
    def _reading(cls, x: Array) -> Self:
        """The values of any other array, which a write to the result may not reach."""
        if type(x._held) is cls:
            return x._held._alias_of_own()
        if site.gpu and x._engine is site.gpu.device._engine and x.ndim and x.size:
            return cls._adopting(x._copy(site.gpu))
        return cls._borrowing(np.asarray(x))

    def _alias_of_own(self) -> Self:
        return self._of(self._layout().view(), self._settled())

    def _settled(self) -> Residence:
        if self._home is None:
            with lock:
                self._home = self._home or Residence(self, self._values)
        return self._home  # type: ignore[no-any-return]

    def _layout(self) -> HostArray:
        """NumPy's view, whose values may be stale."""
        if self._values is None:
            with lock:
                self._values = self._home.frame
        return self._values  # type: ignore[no-any-return]

    def _on_host(self, *, may_copy: bool = False) -> HostArray:
        """The values, to read. With `may_copy`, a small view may come as a copy."""
        home = self._home
        if home is not None and not home.on_host:
            with lock:
                view = may_copy and not home.on_host and home.view_on_gpu(self._values)
                if isinstance(view, Array) and placement.takes_part(home, view._nbytes):
                    site.report(Event("download", view._nbytes))
                    return np.array(view)
                if not home.on_host:
                    home.download()
                    self._layout()
                    home.on_host = True
        return self._values  # type: ignore[no-any-return]

    def _only_on_gpu(self) -> Array | None:
        """The GPU's form of this view, if the host's values are stale."""
        with lock:
            home = self._home
            return None if home is None or home.on_host else home.view_on_gpu(self._values)

    def _lent(self) -> HostArray:
        """The values, for anyone to read and write. They stay on the host while that is held."""
        with lock:
            values, home = self._on_host(), self._settled()
            home.keep_on_host()
            return np.asarray(Loan(home, values))

    def _on_gpu(self, *, may_copy: bool = True) -> Array | None:
        """Hold the lock. None if the GPU has no form of this view that a write would go through."""
        home = self._home or self._settled()
        if home.gpu is None:
            is_part = (
                may_copy and not home.is_blank and placement.takes_part(home, self._values.nbytes)
            )
            if is_part or not home.upload():
                return uploaded(self._values) if may_copy else None
        view: Array | None = home.view_on_gpu(self._values)
        if view is None and may_copy:
            return home.gathered(self._values) if self._values.size else uploaded(self._values)
        return view
