"""`with` blocks that end wherever Ctrl-C lands.

Python may raise KeyboardInterrupt on entering any function that is written in Python, before its
first `try`. So an `__exit__` in Python can be skipped whole, as can that of `contextmanager`. Here
`with` calls only C, which resumes a generator inside its `try`.

Python 3.14 alone may also raise it between an `__enter__` that is written in C and the block, so
that no `__exit__` follows. It does not as a Python function returns, or as an iterator gives an
item. So there `__enter__` is a Python function that enters through `map`.
"""

from __future__ import annotations

import _thread
import io
import operator
import sys
import threading
from collections.abc import Callable, Generator
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
Action: TypeAlias = Callable[[], object]


class _WithMethods(type):
    """`ExitStack` looks for plain methods on the class, where `with` reads the properties."""

    @property
    def __enter__(cls) -> Callable[..., Any]:
        return lambda self: self._enter()

    @property
    def __exit__(cls) -> Callable[..., Any]:
        return lambda self, *exception: self._exit(*exception)


class Managed(Generic[T], metaclass=_WithMethods):
    """A context manager whose `_exit` follows its `_enter` wherever Ctrl-C lands."""

    if TYPE_CHECKING:

        def __enter__(self) -> T: ...

        def __exit__(self, *exception: object) -> None: ...

    else:
        __enter__ = property(operator.attrgetter("_enter"))
        __exit__ = property(operator.attrgetter("_exit"))

        if sys.version_info[:2] == (3, 14):

            def __enter__(self):
                return [*map(operator.call, [self._enter])][0]  # noqa: RUF015


class Block(Managed[T]):
    """One block, which gives `value`. `end` may follow a part of `begin`, and may run twice."""

    def __init__(self, value: T, begin: Action, end: Action) -> None:
        steps = _steps(value, begin, end)
        self._enter: Callable[[], T] = partial(next, steps, value)
        self._close = steps.close
        self._exit = _Closer(steps.close).__exit__


class Decorating(Block[T]):
    """A block that also decorates functions, each call of which gets a new one from `make`."""

    def __init__(self, make: Callable[[], Block[T]]) -> None:
        self._make = make
        vars(self).update(vars(make()))

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def within(*args: P.args, **kwargs: P.kwargs) -> R:
            with self._make():
                return function(*args, **kwargs)

        return within


class Nesting(threading.local):
    """Each thread's open blocks, for an object that may be entered again and again."""

    def __init__(self) -> None:
        self._closes: list[Action] = []
        #: Ends the innermost.
        self.exit = _Closer(map(operator.call, iter(self._closes.pop, None)).__next__).__exit__

    def enter(self, block: Block[T]) -> T:
        depth = len(self._closes)
        try:
            self._closes.append(block._close)
            return block._enter()
        except BaseException:
            del self._closes[depth:]
            block._close()
            raise


class _Lock(_thread.RLock):  # type: ignore[misc]
    def __enter__(self) -> bool:  # type: ignore[override]
        return [*map(operator.call, [self.acquire])][0]  # noqa: RUF015


def new_lock() -> threading.RLock:
    """A reentrant lock that Ctrl-C never leaves held by a `with`."""
    return _Lock() if sys.version_info >= (3, 14) else threading.RLock()


class _Closer(io.IOBase):
    """Lends the `__exit__` of files, which is in C, drops its arguments and calls `close`."""

    closed = True  # Or the garbage collector would call `close` too.

    def __init__(self, close: Action) -> None:
        vars(self)["close"] = close


def _steps(value: T, begin: Action, end: Action) -> Generator[T, None, None]:
    try:
        try:
            begin()
            while True:
                yield value
        finally:
            end()
    except KeyboardInterrupt:
        end()
        raise
