"""Where each function is sampled: over all of its dtype, and densely where it changes form."""

import zlib

import numpy as np


class Draws:
    """Each method gives `count` values."""

    def __init__(self, label, dtype, count):
        self.rng, self.count = np.random.default_rng(zlib.crc32(label.encode())), count
        self.limits = np.finfo(dtype)
        self.tiny, self.huge = 4 * float(self.limits.tiny), float(self.limits.max) / 4
        #: The exponential of this is still finite.
        self.reach = float(np.log(self.limits.max))

    def mixed(self, *parts):
        chosen = self.rng.integers(len(parts), size=self.count)
        return np.choose(chosen, np.broadcast_arrays(*parts))

    def even(self, low, high):
        return self.rng.uniform(low, high, self.count)

    def sizes(self, low=None, high=None):
        return np.exp(self.even(np.log(low or self.tiny), np.log(high or self.huge)))

    def signed(self, sizes):
        return sizes * self.mixed(1, -1)

    def near(self, centre):
        return centre * (1 + self.signed(self.sizes(4 * float(self.limits.eps), 0.5)))

    def whole(self, high):
        return np.floor(self.mixed(self.even(0, min(high, 40)), self.sizes(1, high)))

    def positive(self, busy=20):
        return self.mixed(self.sizes(), self.sizes(1e-3, 1e3), self.even(0, busy), self.near(1))

    def real(self, busy=20):
        return self.signed(self.positive(busy))

    def exponent(self):
        return self.mixed(self.real(), self.even(-1.1, 1.1) * self.reach)

    def chance(self):
        tail = self.sizes(float(self.limits.eps), 0.5)
        return self.mixed(self.even(0, 1), self.sizes(high=0.5), tail, 1 - tail, self.near(0.5))

    def shape(self):
        """A distribution's parameter."""
        return self.mixed(self.sizes(1e-3, 1e12), self.sizes(0.1, 1e3), self.whole(1e3) / 2 + 0.5)

    def around(self, mean, width):
        """The logarithm of a variate, from its bulk out to where its tails underflow."""
        deviations = self.mixed(self.even(-3, 3), self.even(-1, 1) * np.sqrt(2 * self.reach))
        return np.log(mean) + self.mixed(deviations * np.minimum(width, 20), self.even(-3, 3))

    def gamma(self, a):
        return self.mixed(*[np.exp(self.around(a, a**-0.5))] * 2, self.positive(self.reach))

    def odds(self, a, b):
        return self.mixed(*[np.exp(self.around(a / b, np.sqrt(1 / a + 1 / b)))] * 3, self.sizes())

    def beta(self, a, b):
        return 1 / (1 + 1 / self.odds(a, b))


def _binomial(d):
    k, more = d.whole(1e6), d.whole(1e6) + 1
    return k, k + more, d.beta(k + 1, more)


def _angle(d):
    return d.signed(d.mixed(d.sizes(high=1e14), d.even(0, 720), d.near(90 * d.whole(8) + 90)))


def _of_gamma(d):
    return d.mixed(d.real(), d.even(-1, 1) * d.reach / 4, d.near(-1 - d.whole(30)), d.near(2))


def _pair(d):
    def one():
        return d.mixed(d.signed(d.sizes(1e-10, 1e15)), d.even(-200, 200), d.even(-5, 5), d.shape())

    return d.mixed(one(), d.whole(1e4) + 1), d.mixed(one(), d.whole(1e3) + 1)


def _hurwitz(d):
    is_whole = d.mixed(0, 1)
    s = np.where(is_whole, d.whole(100) + 2, 1 + d.sizes(1e-6, 200))
    return s, d.positive() * np.where(is_whole, d.mixed(1, 1, -1), 1)


def _transformed(d):
    lmbda = d.mixed(d.even(-5, 5), d.signed(d.sizes(high=100)), 0)
    y = d.real()
    return np.where(lmbda * y > -0.9, y, -y), lmbda


def _lambda(d):
    return d.mixed(d.even(-5, 5), d.signed(d.sizes(high=100)), 0)


_ROWS = {
    "cbrt cosm1 sinc erf i0e i1e j0 j1": lambda d: [d.real()],
    "exp2 exp10 exprel expit log_expit i0 i1": lambda d: [d.exponent()],
    "expi": lambda d: [d.mixed(d.exponent(), d.even(0, 50), d.near(0.3725))],
    "erfc erfcx ndtr log_ndtr": lambda d: [d.mixed(d.real(6), d.even(-40, 40))],
    "erfinv": lambda d: [d.signed(d.chance())],
    "ndtri logit": lambda d: [d.chance()],
    "sindg cosdg tandg cotdg": lambda d: [_angle(d)],
    "radian": lambda d: [d.positive(360), d.even(0, 60), d.even(0, 60)],
    "y0 y1 k0e k1e entr ellipkm1 spence loggamma": lambda d: [d.mixed(d.positive(), d.even(0, 3))],
    "k0 k1 exp1": lambda d: [d.mixed(abs(d.exponent()), d.even(0, 5))],
    "ellipk": lambda d: [d.mixed(d.chance(), -d.positive())],
    "gamma gammaln gammasgn rgamma digamma psi": lambda d: [_of_gamma(d)],
    "betaln binom poch": _pair,
    "multigammaln": lambda d: [1.5 + d.mixed(d.sizes(1e-3, 1e30), d.even(0, 9)), 4],
    "polygamma": lambda d: [d.mixed(d.whole(4), d.whole(169)) + 1, d.mixed(d.positive(), d.real())],
    "zeta zetac": lambda d: [d.mixed(d.even(-260, 110), d.even(-20, 20), d.near(1), d.positive())],
    "zeta(x, q)": _hurwitz,
    "yn": lambda d: [d.signed(d.whole(2e3)), d.mixed(d.positive(60), d.sizes(1, 1e4))],
    "expn": lambda d: [d.whole(1e9), d.mixed(abs(d.exponent()), d.even(0, 4))],
    "rel_entr kl_div": lambda d: [x := d.positive(), d.mixed(d.positive(), d.near(x))],
    "xlogy": lambda d: [d.real(), d.positive()],
    "xlog1py": lambda d: [d.real(), d.mixed(d.positive(), -d.chance())],
    "huber pseudo_huber": lambda d: [d.positive(), d.real()],
    "boxcox": lambda d: [d.positive(), _lambda(d)],
    "boxcox1p": lambda d: [d.mixed(d.positive(), -d.chance()), _lambda(d)],
    "inv_boxcox inv_boxcox1p": _transformed,
    "gammainc gammaincc": lambda d: [a := d.shape(), d.gamma(a)],
    "chdtr chdtrc": lambda d: [v := d.shape(), 2 * d.gamma(v / 2)],
    # A rate that is a power of two scales x exactly.
    "gdtr gdtrc": lambda d: [rate := 2 ** d.whole(4), a := d.shape(), d.gamma(a) / rate],
    "pdtr pdtrc": lambda d: [k := d.whole(1e7), d.gamma(k + 1)],
    "betainc betaincc": lambda d: [a := d.shape(), b := d.shape(), d.beta(a, b)],
    "bdtr bdtrc": _binomial,
    "nbdtr nbdtrc": lambda d: [k := d.whole(1e6), n := d.whole(1e6) + 1, d.beta(n, k + 1)],
    "fdtr fdtrc": lambda d: [m := d.sizes(1e-2, 1e5), n := d.shape(), d.odds(m / 2, n / 2) * n / m],
    "stdtr": lambda d: [d.shape(), d.mixed(d.real(5), d.even(-40, 0))],
    "gammaincinv gammainccinv chdtri stdtrit": lambda d: [d.shape(), d.chance()],
    "pdtri": lambda d: [d.whole(1e7), d.chance()],
    "betaincinv fdtri": lambda d: [d.shape(), d.shape(), d.chance()],
    "bdtri": lambda d: [*_binomial(d)[:2], d.chance()],
    "nbdtri": lambda d: [d.whole(1e6), d.whole(1e6) + 1, d.chance()],
}
#: The name of a function of two operands that also takes one has those in brackets.
DOMAINS = {
    name: draw
    for names, draw in _ROWS.items()
    for name in ([names] if "(" in names else names.split())
}


def sample(label, dtype, count):
    """The operands, without subnormal numbers, which a GPU may flush."""
    with np.errstate(all="ignore"):
        drawn = DOMAINS[label](Draws(label, dtype, count))
        operands = [x if isinstance(x, int) else x.astype(dtype) for x in drawn]
    arrays = np.array([x for x in operands if not isinstance(x, int)])
    is_normal = np.isfinite(arrays) & ((arrays == 0) | (abs(arrays) > 4 * np.finfo(dtype).tiny))
    return [x if isinstance(x, int) else x[is_normal.all(axis=0)] for x in operands]
