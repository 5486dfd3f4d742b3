"""The special functions in mpmath, at 50 digits or more."""

from functools import partial

import mpmath as mp
from mpmath import exp, floor, log, log1p, loggamma, pi, sqrt

DIGITS = 50


def spread_over(*values):
    """A context in which sums of these and 1 are exact."""
    return mp.extraprec(sum(abs(mp.mag(one)) for one in values if one))


def _tails_by_quadrature(log_density, t, slope, width):
    """For a narrow peak. `slope` is that of the density's logarithm at t."""
    step = (1 if slope < 0 else -1) * min(width, 1 / abs(slope) if slope else width)
    top = log_density(t)

    def integrand(s):
        with mp.workdps(DIGITS):
            return exp(log_density(t + step * s) - top)

    with mp.workdps(20):
        area = mp.quad(integrand, [0, 3, 12, 50], method="gauss-legendre")
    tail = area * abs(step) * exp(top)
    return (1 - tail, tail) if slope < 0 else (tail, 1 - tail)


def gamma_tails(a, x):
    if not 0 < x < mp.inf:
        return (0, 1) if x <= 0 else (1, 0)
    if a > 300:
        scale = loggamma(a)
        return _tails_by_quadrature(lambda t: a * t - exp(t) - scale, log(x), a - x, 1 / sqrt(a))
    if x > a + 30:
        return 1 - (upper := mp.gammainc(a, x, regularized=True)), upper
    return (lower := mp.gammainc(a, 0, x, regularized=True)), 1 - lower


def beta_tails(a, b, x, y=None):
    """mpmath's own `betainc` does not converge for large parameters."""
    y = 1 - x if y is None else y
    if x <= 0 or y <= 0:
        return (0, 1) if x <= 0 else (1, 0)
    scale = loggamma(a) + loggamma(b) - loggamma(a + b)
    if min(a, b) > 300:

        def log_density(t):
            return a * t - (a + b) * log1p(exp(t)) - scale

        return _tails_by_quadrature(log_density, log(x / y), a * y - b * x, sqrt(1 / a + 1 / b))
    if x * (b + 1) > y * (a + 1):
        return beta_tails(b, a, y, x)[::-1]
    # The continued fraction 8.17.22 of the DLMF, by Lentz's method.
    total, above, below, n = mp.mpf(1), mp.mpf(1), mp.mpf(0), 0
    change = before = 0
    while abs(change * before - 1) > 1e-35:
        m, is_odd = divmod(n := n + 1, 2)
        term = -(a + m) * (a + b + m) if is_odd else m * (b - m)
        term *= x / ((a + n - 1) * (a + n))
        above, below = 1 + term / above, 1 / (1 + term * below)
        before, change = change, above * below
        total *= change
    lower = exp(a * log(x) + b * log(y) - scale) / (a * total)
    return lower, 1 - lower


def _at_odds(a, b, odds):
    return (1, 0) if odds == mp.inf else beta_tails(a, b, odds / (1 + odds), 1 / (1 + odds))


def student_tails(df, t):
    tail = _at_odds(mp.mpf(0.5), df / 2, t * t / df)[1] / mp.mpf(2)
    return (tail, 1 - tail) if t < 0 else (1 - tail, tail)


#: Each gives its lower and its upper tail. The names are those of the tails and of their inverses.
TAILS = {
    "gammainc gammaincc gammaincinv gammainccinv": gamma_tails,
    "chdtr chdtrc - chdtri": lambda v, x: gamma_tails(v / 2, x / 2),
    "gdtr gdtrc - -": lambda rate, shape, x: gamma_tails(shape, rate * x),
    "pdtrc pdtr - pdtri": lambda k, m: gamma_tails(floor(k) + 1, m),
    "betainc betaincc betaincinv -": beta_tails,
    "bdtrc bdtr - bdtri": lambda k, n, p: beta_tails(floor(k) + 1, floor(n) - floor(k), p),
    "nbdtr nbdtrc nbdtri -": lambda k, n, p: beta_tails(floor(n), floor(k) + 1, p),
    "fdtr fdtrc fdtri -": lambda m, n, x: _at_odds(m / 2, n / 2, m * x / n) if x > 0 else (0, 1),
    "stdtr - stdtrit -": student_tails,
}


def _erfcx(x):
    return mp.erfc(x) * exp(x * x) if x < 1e5 else (1 - 1 / (2 * x * x)) / (x * sqrt(pi))


def _log_ndtr(x):
    if x < 0:
        return log(_erfcx(-x / sqrt(2)) / 2) - x * x / 2
    return log1p(-mp.ncdf(-min(x, 50)))


def _spread(function):
    def run(*arguments):
        with spread_over(*arguments):
            return function(*arguments)

    return run


def _hurwitz(s, q):
    """mpmath's own loses its digits where the result is small."""
    if q < 0:
        mirrored = _hurwitz(s, mp.ceil(q) - q) - _hurwitz(s, 1 - q)
        return _hurwitz(s, q - floor(q)) + (-1) ** s * mirrored
    count = max(int(min(60 + s, 300) - q), 0)
    w = q + count
    rest = 1 / (s - 1) + 1 / (2 * w)
    rest += sum(mp.bernoulli(k) / mp.fac(k) * mp.rf(s, k - 1) / w**k for k in range(2, 36, 2))
    return sum((q + k) ** -s for k in range(count)) + w ** (1 - s) * rest


def _zeta(s, q=None):
    return _hurwitz(s, q) if q is not None else 1 + _zetac(s) if s > 0 else mp.zeta(s)


def _zetac(s):
    return mp.zeta(s) - 1 if s < 20 else sum(mp.mpf(k) ** -s for k in range(2, 200))


def _expn(n, x):
    if n < 30:
        return mp.expint(n, x)
    with mp.workdps(25):
        rate = n + x
        area = mp.quad(lambda s: exp(-x * s / rate - n * log1p(s / rate)), [0, 3, 12, 50, 400])
    return exp(-x) * area / rate


def _yn(n, x):
    below, value = mp.bessely(0, x), mp.bessely(1, x)
    for k in range(1, int(abs(n))):
        below, value = value, 2 * k / x * value - below
    return below if n == 0 else value * (mp.sign(n) if n % 2 else 1)


def _power_transform(u, lmbda):
    return mp.expm1(lmbda * u) / lmbda if lmbda else u


def _inverse_transform(y, lmbda):
    return log1p(lmbda * y) / lmbda if lmbda else y


def _multigammaln(a, d):
    return d * (d - 1) / 4 * log(pi) + sum(loggamma(a - mp.mpf(j) / 2) for j in range(int(d)))


def _tail(tails, index):
    return lambda *arguments: tails(*arguments)[index]


VALUES = {
    **{
        name: _tail(tails, index)
        for names, tails in TAILS.items()
        for index, name in enumerate(names.split()[:2])
        if name != "-"
    },
    **{
        f"{letter}{n}": partial(getattr(mp, f"bessel{letter}"), n)
        for letter in "ijky"
        for n in (0, 1)
    },
    "i0e": lambda x: mp.besseli(0, x) * exp(-abs(x)),
    "i1e": lambda x: mp.besseli(1, x) * exp(-abs(x)),
    "k0e": lambda x: mp.besselk(0, x) * exp(x),
    "k1e": lambda x: mp.besselk(1, x) * exp(x),
    "yn": _yn,
    "erf": mp.erf,
    "erfc": lambda x: mp.erfc(max(min(x, 50), -50)),
    "erfcx": _erfcx,
    "ndtr": lambda x: mp.ncdf(max(min(x, 50), -50)),
    "log_ndtr": _log_ndtr,
    "gamma": mp.gamma,
    **dict.fromkeys(["gammaln", "loggamma"], lambda x: loggamma(x).real),
    "gammasgn": lambda x: mp.sign(mp.gamma(x)),
    "rgamma": mp.rgamma,
    **dict.fromkeys(["digamma", "psi"], mp.digamma),
    "betaln": _spread(lambda a, b: (loggamma(a) + loggamma(b) - loggamma(a + b)).real),
    # SciPy leaves it undefined for a negative integer.
    "binom": _spread(lambda n, k: mp.nan if n < 0 and mp.isint(n) else mp.binomial(n, k)),
    "poch": _spread(mp.rf),
    "polygamma": lambda n, x: (-1) ** (n + 1) * mp.fac(n) * _hurwitz(n + 1, x),
    "multigammaln": _multigammaln,
    "zeta": _zeta,
    "zetac": _zetac,
    "exp1": mp.e1,
    "expi": mp.ei,
    "expn": _expn,
    "ellipk": lambda m: pi / 2 / mp.agm(1, sqrt(1 - m)),
    "ellipkm1": lambda p: pi / 2 / mp.agm(1, sqrt(p)),
    "spence": lambda x: mp.polylog(2, 1 - x).real,
    "expit": lambda x: 1 / (1 + exp(-x)),
    "log_expit": lambda x: -log1p(exp(-x)),
    "logit": lambda p: log(p / (1 - p)),
    "entr": lambda x: -x * log(x),
    "rel_entr": lambda x, y: x * log(x / y),
    "kl_div": lambda x, y: x * log(x / y) - x + y,
    "xlogy": lambda x, y: x * log(y),
    "xlog1py": lambda x, y: x * log1p(y),
    "huber": lambda delta, r: r * r / 2 if abs(r) <= delta else delta * (abs(r) - delta / 2),
    "pseudo_huber": lambda delta, r: delta * r * r / (mp.hypot(delta, r) + delta),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "exprel": lambda x: mp.expm1(x) / x,
    "cosm1": lambda x: -2 * mp.sin(x / 2) ** 2,
    "sinc": lambda x: mp.sinpi(x) / (pi * x),
    "sindg": lambda x: mp.sinpi(x / 180),
    "cosdg": lambda x: mp.cospi(x / 180),
    "tandg": lambda x: mp.sinpi(x / 180) / mp.cospi(x / 180),
    "cotdg": lambda x: mp.cospi(x / 180) / mp.sinpi(x / 180),
    "radian": lambda d, m, s: mp.radians(d + m / 60 + s / 3600),
    "boxcox": lambda x, lmbda: _power_transform(log(x), lmbda),
    "boxcox1p": lambda x, lmbda: _power_transform(log1p(x), lmbda),
    "inv_boxcox": lambda y, lmbda: exp(_inverse_transform(y, lmbda)),
    "inv_boxcox1p": lambda y, lmbda: mp.expm1(_inverse_transform(y, lmbda)),
    "hyp1f1": mp.hyp1f1,
    "lpmv": lambda m, v, x: mp.legenp(v, int(mp.nint(m)), x),
}
#: For each inverse, the function that it inverts, which rises, and the sign to give the level.
INVERTED = {
    **{
        name: (_tail(tails, index), 1 - 2 * index)
        for names, tails in TAILS.items()
        for index, name in enumerate(names.split()[2:])
        if name != "-"
    },
    "erfinv": (mp.erf, 1),
    "ndtri": (VALUES["ndtr"], 1),
}
