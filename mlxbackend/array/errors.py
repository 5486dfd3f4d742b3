"""The exceptions that we add to NumPy's, and how an error comes to name its op."""

import sys
import warnings
from itertools import takewhile
from traceback import walk_stack

import numpy as np


class FallbackError(RuntimeError):
    """An op would have left the GPU inside `forbid_fallback()`."""


class FallbackWarning(UserWarning):
    """No op warns of a fallback. The class stays for the filters that name it."""


class TraceError(RuntimeError):
    """A function did something that `grad`, `compile` or `vmap` cannot follow."""


class StreamError(RuntimeError):
    """Work on a stream has failed. The cause is the error that it raised."""


class DistributedError(RuntimeError):
    """Ranks disagree, a peer is lost, or an engine lacks an op."""


class FeedClosed(RuntimeError):
    """A feed takes no more batches, or has given its last."""


class AxisError(np.exceptions.AxisError):
    """NumPy's AxisError, with a message that `prefix_op_name` can extend."""

    __str__ = Exception.__str__


#: What bad input raises.
INPUT_ERRORS = (TypeError, ValueError, IndexError, OverflowError, MemoryError, TraceError)


def prefix_op_name(error: BaseException, op: str, *, final: bool = False) -> None:
    """Start the message of `error` with the name of `op`.

    Each enclosing op replaces the name, so that users read the one that they called. A `final`
    name stays: a deferred error belongs to its own op, and not to the one that surfaced it.
    """
    state = vars(error)
    if not state.get("_final"):
        error.args = (f"{op}: {state.setdefault('_reason', str(error))}",)
        state["_final"] = final


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the line of the user's code that called us, however deep we are."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    ours = takewhile(lambda name: name.partition(".")[0] == "mlxbackend", modules)
    warnings.warn(message, category, stacklevel=len(list(ours)) + 1)
