"""Writes the fitted polynomials of kernels/library/special. Run it after a change to `FITS`.

Each interpolates at Chebyshev nodes, with the least degree whose error is under half a rounding.
"""

import textwrap
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import mpmath as mp
import numpy as np
from mpmath import log, pi, sqrt

FOLDER = Path(__file__).parents[2] / "kernels/library/special"
HEAD = """\
// The fitted polynomials in {}. tests/against_mpmath/fits.py writes this file.
//
// A header for per-element kernels: it has no launch of its own.
"""


#: x, from each variable that a polynomial may be in.
X_OF = {
    "x": lambda v: v,
    "x**2": sqrt,
    "1 / x": lambda v: 1 / v,
    "1 / x**2": lambda v: 1 / sqrt(v),
    "1 / (x + 16)": lambda v: 1 / v - 16,
}


def hankel(order, x):
    """P + i Q of Hankel's expansion."""
    wave = mp.mpc(mp.besselj(order, x), mp.bessely(order, x))
    return wave * sqrt(pi * x / 2) * mp.expj((2 * order + 1) * pi / 4 - x)


KINDS = {"I": mp.besseli, "J": mp.besselj, "K": mp.besselk, "Y": mp.bessely}
NAMES = vars(mp) | {f"{letter}{n}": partial(f, n) for letter, f in KINDS.items() for n in (0, 1)}
NAMES |= {"hankel": hankel, "ei_zero": lambda: mp.findroot(mp.ei, 0.37)}


class Fit(NamedTuple):
    name: str
    #: What it approximates, in the names above.
    formula: str
    variable: str
    low: float
    high: float
    #: The error is measured against this, where the function is smaller.
    floor: float = 0

    def function(self, v):
        return eval(self.formula, NAMES, {"x": X_OF[self.variable](v)})


FITS = [
    Fit("sine", "(sin(x) - x) / x**3", "x**2", 0, 0.625, 1),
    Fit("cosine", "(cos(x) - 1) / x**2", "x**2", 0, 0.625),
    Fit("sin_pi", "sinpi(x) / x", "x**2", 0, 0.25),
    Fit("atanh_rest", "2 * (atanh(x) - x) / x**3", "x**2", 0, 1 / 9),
    Fit("stirling", "x * log(gamma(x) * sqrt(x / 2 / pi) * (e / x)**x)", "1 / x**2", 0, 0.01, 1),
    Fit("zeta_near", "2**x * (x - 1) * (zeta(x) - 1)", "x", 0, 8),
    Fit("zeta_far", "2**x * zeta(x, 2)", "1 / (x + 16)", 1 / 112, 1 / 24),
    Fit("i0", "I0(x)", "x**2", 0, 64),
    Fit("i1", "I1(x) / x", "x**2", 0, 64),
    Fit("i0_near", "I0(x)", "x**2", 0, 4),
    Fit("i1_near", "I1(x) / x", "x**2", 0, 4),
    Fit("i0_far", "sqrt(x) * exp(-x) * I0(x)", "1 / x", 0, 1 / 8),
    Fit("i1_far", "sqrt(x) * exp(-x) * I1(x)", "1 / x", 0, 1 / 8),
    Fit("k0", "K0(x) + log(x / 2) * I0(x)", "x**2", 0, 4, 0.1),
    Fit("k1", "x * (K1(x) - log(x / 2) * I1(x))", "x**2", 0, 4),
    Fit("k0_far", "sqrt(x) * exp(x) * K0(x)", "1 / x", 0, 1 / 2),
    Fit("k1_far", "sqrt(x) * exp(x) * K1(x)", "1 / x", 0, 1 / 2),
    Fit("j0", "J0(x)", "x**2", 0, 64, 0.25),
    Fit("j0_near", "J0(x)", "x**2", 0, 4),
    Fit("j1", "J1(x) / x", "x**2", 0, 64, 0.03),
    Fit("y0", "Y0(x) - 2 / pi * log(x) * J0(x)", "x**2", 0, 64, 0.25),
    Fit("y1", "(Y1(x) - 2 / pi * (log(x) * J1(x) - 1 / x)) / x", "x**2", 0, 64, 0.03),
    Fit("p0", "hankel(0, x).real", "1 / x**2", 0, 1 / 64),
    Fit("p1", "hankel(1, x).real", "1 / x**2", 0, 1 / 64),
    Fit("q0", "x * hankel(0, x).imag", "1 / x**2", 0, 1 / 64, 4),
    Fit("q1", "x * hankel(1, x).imag", "1 / x**2", 0, 1 / 64, 4),
    Fit("e1", "e1(x) + log(x)", "x", 0, 1, 0.2),
    Fit("e1_middle", "x * exp(x) * e1(x)", "1 / x", 1 / 4, 1),
    Fit("e1_far", "x * exp(x) * e1(x)", "1 / x", 0, 1 / 4),
    Fit("ei", "(ei(x) - log(x / ei_zero())) / (x - ei_zero())", "x", 0, 6),
    Fit("ei_middle", "x * exp(-x) * ei(x)", "1 / x", 1 / 16, 1 / 6),
    Fit("ei_outer", "x * exp(-x) * ei(x)", "1 / x", 1 / 40, 1 / 16),
    Fit("ei_far", "x * exp(-x) * ei(x)", "1 / x", 0, 1 / 40),
    Fit("spence", "polylog(2, 1 - exp(-x)) / x + x / 4", "x**2", 0, 0.5),
]


def nodes(low, high, count):
    return [
        low + (high - low) * mp.sinpi(mp.mpf(2 * k + 1) / (4 * count)) ** 2 for k in range(count)
    ]


@cache
def samples(fit):
    return [(v, fit.function(v)) for v in nodes(fit.low, fit.high, 48)]


@cache
def chebyshev(fit):
    """The interpolant's terms, each as a polynomial in the variable."""
    values, count = [value for _, value in samples(fit)], len(samples(fit))
    width = mp.mpf(fit.high) - fit.low
    unit = np.polynomial.Polynomial([1 + 2 * fit.low / width, -2 / width])
    basis = [unit**0, unit]
    while len(basis) < count:
        basis.append(2 * unit * basis[-1] - basis[-2])

    def weight(n):
        angles = [mp.cospi(mp.mpf(n * (2 * k + 1)) / (2 * count)) for k in range(count)]
        return mp.fdot(values, angles) * (2 if n else 1) / count

    return [weight(n) * one.coef for n, one in enumerate(basis)]


def worst(fit, error):
    return max(error(v, value) / max(abs(value), fit.floor) for v, value in samples(fit))


def fitted(fit, dtype):
    """The centre, and the coefficients around it."""
    poly, total = np.polynomial.polynomial, [0]
    for term in chebyshev(fit)[:-4]:
        total = poly.polyadd(total, term)
        miss = worst(fit, lambda v, value, terms=total: abs(poly.polyval(v, terms) - value))
        if miss < np.finfo(dtype).eps / 4:
            break
    else:
        raise ValueError(f"{fit.name} needs a narrower range")

    def around(centre):
        shifted = [0]
        for coefficient in total[::-1]:
            shifted = poly.polyadd(poly.polymul(shifted, [mp.mpf(centre), 1]), [coefficient])
        return centre, shifted

    def cancellation(choice):
        centre, terms = choice
        return worst(fit, lambda v, _: poly.polyval(abs(v - centre), abs(terms))) + bool(centre)

    middle = float(np.float16((fit.low + fit.high) / 2))
    return min(around(0), around(middle), key=cancellation)


def elliptic(dtype):
    """A and B of K(1 - p) = A(p) - log(p) B(p), for p up to 1. B(0) and A(0) are exact."""
    degree = 10 if dtype is np.float64 else 4
    points = nodes(0, 1, 2 * degree)
    powers = [[p**k for k in range(1, degree + 1)] for p in points]
    rows = [[*row, *(-log(p) * one for one in row)] for p, row in zip(points, powers, strict=True)]
    terms = list(mp.lu_solve(rows, [mp.ellipk(1 - p) - log(4) + log(p) / 2 for p in points]))
    return [log(4), *terms[:degree]], [0.5, *terms[degree:]]


def gamma_density_series(count):
    """z / u, where u - log(1 + u) = z^2 / 2. incomplete_beta.h explains the recurrence."""
    ratio, series = [mp.mpf(1)], [mp.mpf(1)]
    for k in range(1, count):
        ratio.append((2 * ratio[-1] / (k + 2) - mp.fdot(ratio[1:], ratio[:0:-1])) / 2)
        series.append(-mp.fdot(ratio[1:], series[::-1]))
    return series


def literals(values, dtype):
    return ", ".join(f"{dtype(float(one))!s}{'f' * (dtype is np.float32)}" for one in values)


def definition(comment, head, opening, arguments, closing):
    lines = textwrap.indent(textwrap.fill(arguments + closing, 93, break_on_hyphens=False), " " * 6)
    return f"\n// {comment}.\ninline {head} {{\n  return {opening}\n{lines};\n}}\n"


def polynomial(name, comment, centre, terms, dtype):
    variable = f"v - {centre!r}f" if centre else "v"
    arguments = f"{variable}, {literals(terms, dtype)}"
    return definition(comment, f"Real fitted_{name}(Real v)", "polynomial(", arguments, ")")


@mp.workdps(60)
def source(dtype):
    text = HEAD.format("Double" if dtype is np.float64 else "float")
    for fit in FITS:
        comment = f"{fit.formula}, in {fit.variable} from {fit.low:.3g} to {fit.high:.3g}"
        text += polynomial(fit.name, comment, *fitted(fit, dtype), dtype)
    for name, letter, terms in zip(("ellipk", "ellipk_log"), "AB", elliptic(dtype), strict=True):
        comment = f"{letter} of K(1 - p) = A(p) - log(p) B(p), for p from 0 to 1"
        text += polynomial(name, comment, 0, terms, dtype)
    count = 32 if dtype is np.float64 else 14
    comment, kind = "z / u, where u - log(1 + u) = z^2 / 2", f"Series<{count}>"
    terms = literals(gamma_density_series(count), dtype)
    return text + definition(comment, f"{kind} gamma_density_series()", kind + "{{", terms, "}}")


def path_of(dtype):
    return FOLDER / f"fits_{dtype.__name__}.h"


if __name__ == "__main__":
    for dtype in (np.float32, np.float64):
        path_of(dtype).write_text(source(dtype), "utf-8")
