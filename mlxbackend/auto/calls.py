"""Runs one call of a function that NumPy has, with NumPy on the host or with ours on the GPU."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from .._backend import MLXBackend
from .._namespace import backend_of
from ..array import dtypes
from ..array.array import Array
from ..array.dtypes import FROM_NUMPY, is_numpys_numeric
from ..array.errors import FallbackError
from ..array.handle import HostArray
from ..array.orders import is_fortran
from ..dispatch.observers import Decision, observe
from ..dispatch.scope import PLAIN, Scope, current_scope
from ..engines.devices import Device
from ..engines.mlx import views
from ..engines.mlx.storage import Storage
from . import costs, on_gpu, placement, site
from .arguments import Keywords, map_call, mapped, unwrapped, wrapped, wrapped_part
from .function import Function, Unfit
from .placed import Placed
from .placement import Need
from .residence import lock, uploaded
from .site import Event


def call(
    function: Function, cls: type[Placed], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Its arrays of numbers come back as `cls`."""
    found: list[Any] = []
    plain = unwrapped(args, found, cls)
    options = kwargs and dict(zip(kwargs, unwrapped(kwargs.values(), found, cls), strict=False))
    if _belongs_on_host(function, cls, found, args, kwargs):
        if not (function.targets and (targets := function.targets(args, kwargs))):
            return wrapped(function.host(*plain, **options), found, cls)
        homes = [x._settled() for x in targets if type(x) is cls]
        for home in homes:
            home.pins += 1
        try:
            if all(home.is_host_only for home in homes):
                return wrapped(function.host(*plain, **options), found, cls)
        finally:
            for home in homes:
                home.pins -= 1
    return _Call(function, cls, args, kwargs, found).run()


def _belongs_on_host(
    function: Function, cls: type[Placed], arrays: list[Any], args: Any, kwargs: dict[str, Any]
) -> bool:
    """Whether nothing watches the call, the host has its operands, and the GPU would not gain."""
    if function.keeps or current_scope() is not PLAIN:
        return False
    size = 0
    for x in arrays:
        if type(x) is not cls or not (x._home is None or x._home.on_host):
            return False
        size += x._values.size
    if size < function.cost.small or function.viewed or site.gpu is None:
        return True
    if (cost := function.cost) is costs.FREE:
        return all(x._home is None or x._home.gpu is None for x in arrays)
    saving = cost.on_host(arrays, args, kwargs) - cost.latency
    if function.gpu is None or saving > placement.wariness(cost.latency):
        return False
    placement.forgo(saving)
    return True


class _Call:
    """One call that is not plainly small."""

    def __init__(
        self,
        function: Function,
        cls: type[Placed],
        args: Any,
        kwargs: dict[str, Any],
        found: list[Any],
    ) -> None:
        self.function, self.cls, self.args, self.kwargs = function, cls, args, kwargs
        self.found = found
        self.targets = function.targets(args, kwargs) if function.targets else ()

    def run(self) -> Any:
        function, cls, scope = self.function, self.cls, current_scope()
        has_others = any(type(x) is not cls for x in self.found)
        if scope.trace or scope.tape or (has_others and any(map(_is_traced, self.found))):
            if function.gpu:
                return self._in_transform()
            self.args, self.kwargs = map_call(_noted, self.args, self.kwargs)
        if has_others:
            self._take_in_others()
        self.own = [x for x in self.found if type(x) is cls]
        self.is_shared = has_others and any(map(_may_share, self.found))
        if function.viewed:
            return self._view()
        paid, refusal = 0.0, "only NumPy has it" if function.gpu is None else None
        if site.gpu is not None and function.gpu is not None:
            with lock:
                goes, paid = self._choose(scope)
                try:
                    if goes:
                        return self._inheriting(self._on_gpu(), paid)
                except Exception as error:  # NumPy then takes the call, or raises its own error.
                    if scope.forbids_fallback and self.own and not isinstance(error, Unfit):
                        raise
                    refusal = str(error) or type(error).__name__
        reasons = (("native", refusal or "the work is small, or its operands are on the host"),)
        decision = Decision(function.name, "host", reasons) if scope is not PLAIN else None  # type: ignore[arg-type]
        if refusal and site.gpu is not None and self.own and not function.shows:
            if scope.forbids_fallback:
                raise FallbackError(f"fallbacks are forbidden here, but {decision}")
            if sum([x.size for x in self.own]) >= costs.SMALL:
                site.report(Event("host", sum([x.nbytes for x in self.own]), function.name))
        result = observe(scope, decision, self._on_host) if decision else self._on_host()
        return self._inheriting(result, paid)

    def _in_transform(self) -> Any:
        assert self.function.gpu
        args, kwargs = map_call(
            lambda x: x._array if type(x) is self.cls else x, self.args, self.kwargs
        )
        xp = backend_of(*args, *kwargs.values()) if self.found else MLXBackend("auto")
        return self.function.gpu(xp, *args, **kwargs)

    def _take_in_others(self) -> None:
        """Arrays of our other devices come as values. One that is written to stays what it is."""

        def taken(x: Any) -> Any:
            if type(x) is not Array:
                return x
            if type(x._held) is not self.cls and any(x is one for one in self.targets):
                return x
            if x._is_scalar:
                return x._host()[()]
            return self.cls._reading(x)

        self.args, self.kwargs = map_call(taken, self.args, self.kwargs)
        if (device := self.kwargs.get("device")) is Device("auto"):
            self.kwargs = {k: v for k, v in self.kwargs.items() if v is not device}
        self.found = []
        unwrapped([*self.args, *self.kwargs.values()], self.found, self.cls)
        self.targets = self.function.targets(self.args, self.kwargs) if self.targets else ()  # type: ignore[misc]

    def _view(self) -> Any:
        count = self.function.viewed
        args = [list(map(self._laid_out, self.args[:count])), mapped(self._read, self.args[count:])]
        kwargs = mapped(self._read, Keywords(self.kwargs))
        result = self.function.host(*args[0], *args[1], **kwargs)
        return wrapped(result, self.own.copy(), self.cls, not self.is_shared)

    def _laid_out(self, x: Any) -> Any:
        """NumPy may take the value out of a 0-d array, and copies a list of arrays."""
        return x._layout() if type(x) is self.cls and x.ndim else mapped(self._read, x)

    def _read(self, x: Any) -> Any:
        return x._on_host() if type(x) is self.cls else x

    def _choose(self, scope: Scope) -> tuple[bool, float]:
        cls, cost = self.cls, self.function.cost
        arrays = self.own
        if self.is_shared:
            arrays = [x for x in self.found if _may_share(x) or type(x) is cls]
            if not all(type(x) is cls or is_numpys_numeric(x) for x in arrays):
                return False, 0.0
        if cost is costs.FREE and (self.is_shared or not arrays):  # It may be theirs to share.
            return False, 0.0
        if scope.prefers_gpu or (scope.forbids_fallback and (arrays or not cost.small)):
            return True, 0.0
        saving = cost.on_host(arrays, self.args, self.kwargs) - cost.latency
        if saving <= 0 and all(x._home is None or x._home.on_host for x in self.own):
            if (
                cost is not costs.FREE
                or arrays[0].size < costs.SMALL
                or arrays[0]._settled().gpu is None
            ):
                return False, 0.0
            return True, 0.0
        written = [x for x in self.targets if type(x) is cls]
        needs = [Need(x._settled(), x.nbytes, True) for x in written]
        needs += [Need(x._settled() if type(x) is cls else None, x.nbytes) for x in arrays]
        return placement.choose(saving, cost.latency, needs)

    def _on_gpu(self) -> Any:
        cls, function = self.cls, self.function
        assert function.gpu
        if wants_float_errors():
            raise Unfit("np.errstate asks for floating-point errors")
        if any(map(_is_only_numpys, [*self.args, *self.kwargs.values()])):
            raise Unfit("only NumPy has this dtype")
        forms: dict[int, Array] = {}
        for x in self.targets:
            is_writable = type(x) is cls and (x._values is None or x._values.flags.writeable)
            if not is_writable or (form := x._on_gpu(may_copy=False)) is None:
                raise Unfit("the array to write to cannot move")
            forms[id(x)] = form

        def form_of(x: Any) -> Any:
            if type(x) is np.ndarray:
                return uploaded(x)
            if type(x) is not cls:
                return x
            if id(x) not in forms:
                if (form := x._on_gpu(may_copy=function.cost is not costs.FREE)) is None:
                    raise Unfit("the GPU has no view with these strides")
                forms[id(x)] = form
            return forms[id(x)]

        args, kwargs = map_call(form_of, self.args, self.kwargs)
        homes = [x._home for x in self.targets]
        try:
            result = function.gpu(site.gpu, *args, **kwargs)
            for home in homes:
                _settle_checks(home.gpu)
                home.on_host = home.is_blank = False
        except BaseException:
            for home in homes:
                if home.on_host:  # The GPU's copy may be half written.
                    home.keep_on_host()
            raise
        if type(result) is Array:
            return self._from_gpu(result, forms, is_alone=True)
        return mapped(lambda one: self._from_gpu(one, forms, is_alone=False), result)

    def _from_gpu(self, result: Any, forms: dict[int, Array], is_alone: bool) -> Any:
        if type(result) is not Array:
            return result
        if result._dtype is dtypes.bfloat16:
            raise Unfit("NumPy has no bfloat16")
        storage = result._held.storage
        for x in [*self.targets, *self.own]:  # Two of ours may have one form.
            form = forms.get(id(x))
            if result is form:
                return x
            if form is not None and storage is form._held.storage and not result._is_scalar:
                home = x._home
                if home.gpu is None or storage is not home.gpu._held:
                    raise Unfit("the result would be a view of a copy")
                x._layout()
                values = views.view(result._held.recipe, home.frame).view()
                if self.function.name == "einsum":  # NumPy's diagonal can be written to here.
                    values.flags.writeable = x._values.flags.writeable
                elif result._is_read_only or not x._values.flags.writeable:
                    values.flags.writeable = False
                return self.cls._of(values, home)
        _settle_checks(result)
        if not (result._shape and result.size):
            values = np.array(result._host())
            return values[()] if result._is_scalar else self.cls._of(values)
        if type(result._held) is Storage and is_alone and not result._is_read_only:
            return self.cls._adopting(result)
        if _asks_for_order(self.function.name, self.args, self.kwargs) and is_fortran(result):
            turned = self.cls._adopting(result.T._copy())
            turned._values = turned._layout().T
            return turned
        return self.cls._adopting(result._copy())

    def _on_host(self, may_copy: bool = True) -> Any:
        cls, function = self.cls, self.function
        keeps = function.keeps or not all(
            type(x) in (cls, np.ndarray) or not _may_share(x) for x in self.found
        )
        given: dict[int, HostArray] = {id(x): x._lent() for x in self.targets if type(x) is cls}
        copies = []

        def values_of(x: Any) -> Any:
            if type(x) is not cls:
                return x
            if id(x) not in given:
                values = x._lent() if keeps else x._on_host(may_copy=may_copy)
                if not keeps and values is not x._values:
                    copies.append(values)
                given[id(x)] = values
            return given[id(x)]

        args, kwargs = map_call(values_of, self.args, self.kwargs)
        result = function.host(*args, **kwargs)
        parts = result if isinstance(result, tuple | list) and not function.shows else [result]
        arrays = [one for one in parts if isinstance(one, np.ndarray)]
        if any(np.may_share_memory(one, copy) for one in arrays for copy in copies):
            return self._on_host(may_copy=False)
        if function.shows:
            return result
        lenders = {id(given[id(x)]): x for x in self.own if id(x) in given}

        def ours(one: Any) -> Any:
            if id(one) in lenders:
                return lenders[id(one)]
            return wrapped_part(one, operands, cls, is_ours)

        operands = self.own.copy()
        is_ours = not (self.is_shared or any(type(x) is types.FunctionType for x in self.args))
        return mapped(ours, result)

    def _inheriting(self, result: Any, paid: float) -> Any:
        """A loop's arrays are new at each turn, so each takes on what its operands have paid."""
        if paid and type(result) is self.cls and (home := result._settled()).owner() is result:
            home.paid = max(home.paid, paid)
        return result


def wants_float_errors() -> bool:
    """A GPU reports none."""
    return not {"ignore", "warn"}.issuperset(np.geterr().values())


def _is_only_numpys(x: Any) -> bool:
    """A scalar such as a long double, or a big-endian dtype, which a backend would take as ours."""
    if isinstance(x, np.generic):
        return x.dtype not in FROM_NUMPY
    return x.startswith(">") if type(x) is str else isinstance(x, np.dtype) and not x.isnative


def _asks_for_order(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    orders = [one for one in (*args, kwargs.get("order")) if type(one) is str]
    is_keeping = name in on_gpu.KEEPING_ORDER or name in ("asfortranarray", "astype")
    return is_keeping or bool({"F", "A", "K"}.intersection(orders))


def _settle_checks(x: Array) -> None:
    """A script expects an error at the call, and not when the result is read."""
    if x._held.storage.checks:
        x._held.storage.finish()


def _is_traced(x: Any) -> bool:
    return type(x) is Array and x._is_traced


def _noted(x: Any) -> Any:
    """Tells `compile` that its result rests on these values."""
    if isinstance(x, Placed):
        x._host()
    return x


def _may_share(x: Any) -> bool:
    """Whether it is another library's array, or a buffer."""
    if isinstance(x, Placed | np.generic | type):
        return False
    return isinstance(x, memoryview | bytearray) or any(
        hasattr(type(x), name) for name in _PROTOCOLS
    )


_PROTOCOLS = ("__array__", "__array_interface__", "__array_ufunc__", "__dlpack__", "buffer_info")
