"""Measures each function's largest error against mpmath."""

import mpmath as mp
import numpy as np
from against_mpmath.domains import sample
from against_mpmath.exact import DIGITS, INVERTED, VALUES

import mlxbackend


def _envelope(x, order=0):
    return mp.sqrt(2 / (mp.pi * abs(x))) if abs(x) > order + 0.5 else 0


def _left_of_zero(x, scale):
    return scale if x < 0 else 0


def _nearest_pole(s, q):
    return abs(q - mp.nint(q)) ** -s if q < 0 and q != mp.nint(q) else 0


#: Beside its zeros, a function's error is measured against the size that it has around them.
SCALES = {
    **dict.fromkeys(["j0", "j1", "y0", "y1"], _envelope),
    "yn": lambda n, x: _envelope(x, abs(n)),
    **dict.fromkeys(["gammaln", "digamma", "psi", "zetac"], lambda x: _left_of_zero(x, 1)),
    **dict.fromkeys(["betaln", "multigammaln"], lambda *_: 1),
    "polygamma": lambda n, x: mp.fac(n) * _nearest_pole(n + 1, x),
    "zeta(x, q)": _nearest_pole,
}


def _direct_error(label, point, result, limits):
    try:
        exact = VALUES[label.partition("(")[0]](*point)
    except (ValueError, ZeroDivisionError):  # A pole. SciPy's values at those have their own test.
        return 0
    if not mp.isfinite(exact):
        return 0
    if abs(exact) > float(limits.max):
        return 0 if result == mp.sign(exact) * mp.inf else mp.inf
    # An underflow may come a little early.
    floor = max(SCALES[label](*point) if label in SCALES else 0, float(limits.tiny / limits.eps))
    return abs(result - exact) / max(abs(exact), floor) if mp.isfinite(result) else mp.inf


def _inverse_error(label, point, result, limits, known):
    """The least error, from `known` on, for which the level lies between the neighbours' values."""
    (function, sign), (*parameters, level) = INVERTED[label], point
    if mp.isnan(result):
        return mp.inf
    if mp.isinf(result):
        side = mp.sign(result)
        edge = function(*parameters, side * float(limits.max) / 2)
        return 0 if side * sign * (level - edge) >= 0 else mp.inf
    error, size = max(known, float(limits.eps) / 2), max(abs(result), limits.tiny / limits.eps)
    while error < 1:
        low, high = (sign * function(*parameters, result + way * error * size) for way in (-1, 1))
        if low <= sign * level <= high:
            return error
        error *= 1.3 if error < 1e4 * limits.eps else 100
    return mp.inf


@mp.workdps(DIGITS)
def largest_error(xp, label, dtype, count):
    """In units of the dtype's epsilon, and the operands and the result at which it was found."""
    operands, limits = sample(label, dtype, count), np.finfo(dtype)
    given = [x if isinstance(x, int) else xp.asarray(x) for x in operands]
    with mlxbackend.forbid_fallback():
        results = np.asarray(getattr(xp.special, label.partition("(")[0])(*given))
    assert results.dtype == dtype
    worst, place = 0, None
    for row in np.transpose(np.broadcast_arrays(*operands, results)).tolist():
        *point, result = map(mp.mpf, row)
        if label in INVERTED:
            error = _inverse_error(label, point, result, limits, worst)
        else:
            error = _direct_error(label, point, result, limits)
        if not error <= worst:
            worst, place = error, row
        if not worst < mp.inf:
            break
    return float(worst) / float(limits.eps), place
