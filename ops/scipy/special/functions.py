"""The table of elementwise special functions."""

from __future__ import annotations

import math

from ....array import dtypes
from ....array.array import Array, Operand
from ....dispatch.family import op
from ....kernels.library.special import MAX_ORDER
from .rows import Functions, binary, routed, ternary, unary

_HYP1F1, _POLYGAMMA, _YN = map(routed, ("hyp1f1", "polygamma", "yn"))
_ZETA = routed("zeta", lambda count: "zeta" if count == 1 else "hurwitz_zeta")
#: Up to this dimension, the terms of `multigammaln` are one fused kernel.
_MOST_FUSED = 8


class ErrorFunctions(Functions):
    """The error function, and the normal distribution."""

    erf = unary("erf", "The error function.")
    erfc = unary("erfc", "1 - erf(x), accurate for large x.")
    erfcx = unary("erfcx", "exp(x * x) * erfc(x), without underflow.")
    erfinv = unary("erfinv", "The inverse of `erf`.")
    ndtr = unary("ndtr", "The standard normal distribution function.")
    log_ndtr = unary("log_ndtr", "log(ndtr(x)), accurate in both tails.")
    ndtri = unary("ndtri", "The inverse of `ndtr`.")


class GammaFunctions(Functions):
    """The gamma function, its quotients and its derivatives, and the zeta functions."""

    gamma = unary("gamma", "The gamma function.")
    gammaln = unary("gammaln", "log(abs(gamma(x))), without overflow.")
    gammasgn = unary("gammasgn", "The sign of gamma(x).")
    loggamma = unary("loggamma", "The principal branch of log(gamma(x)). NaN for a real x below 0.")
    rgamma = unary("rgamma", "1 / gamma(x), which is 0 at the poles.")
    digamma = unary("digamma", "The derivative of `gammaln`.")
    betaln = binary("betaln", "a b", "log(abs(gamma(a) * gamma(b) / gamma(a + b))).")
    binom = binary("binom", "n k", "The binomial coefficient, of real numbers.")
    poch = binary("poch", "a m", "The rising factorial, gamma(a + m) / gamma(a).")
    zetac = unary("zetac", "zeta(x) - 1, accurate for large x.")

    @op
    def psi(self, x: Operand, /) -> Array:
        """Another name for `digamma`."""
        return self.digamma(x)

    @op
    def polygamma(self, n: Operand, x: Operand) -> Array:
        """The derivative of order `n` of `digamma`."""
        return self._apply(_POLYGAMMA, n, x)

    @op
    def zeta(self, x: Operand, q: Operand | None = None) -> Array:
        """Riemann's zeta function, or with `q` Hurwitz's: the sum of (k + q) ** -x over k >= 0."""
        return self._apply(_ZETA, x) if q is None else self._apply(_ZETA, x, q)

    @op
    def multigammaln(self, a: Operand, d: int) -> Array:
        """The logarithm of the multivariate gamma function of dimension `d`."""
        xp = self._xp
        if getattr(d, "ndim", 0) or d != int(d) or d < 1:
            raise ValueError(f"d must be a positive integer, got {d}")
        (x,), d = self._floats(a), int(d)
        wide = self._widened(x)
        if d <= _MOST_FUSED:
            terms = [self.gammaln(wide - j / 2) for j in range(d)]
        else:
            shifts = xp.arange(d, dtype=wide.dtype).reshape(d, *[1] * x.ndim) / 2
            terms = [xp.sum(self.gammaln(wide - shifts), axis=0)]
        total = sum(terms[1:], terms[0]) + d * (d - 1) / 4 * math.log(math.pi)
        error = ValueError(f"a must be above (d - 1) / 2 = {(d - 1) / 2}")
        holds = ~(wide <= (d - 1) / 2)
        return self._require("special.multigammaln", self._cast(total, x.dtype), holds, error)


class Distributions(Functions):
    """The regularized incomplete gamma and beta functions, and the distributions built on them."""

    gammainc = binary("gammainc", "a x", "The regularized lower incomplete gamma function.")
    gammaincc = binary("gammaincc", "a x", "1 - gammainc(a, x), accurate for large x.")
    gammaincinv = binary("gammaincinv", "a p", "The x for which gammainc(a, x) is p.")
    gammainccinv = binary("gammainccinv", "a p", "The x for which gammaincc(a, x) is p.")
    chdtr = binary("chdtr", "v x", "The chi-square distribution function, with v degrees.")
    chdtrc = binary("chdtrc", "v x", "1 - chdtr(v, x), accurate for large x.")
    chdtri = binary("chdtri", "v p", "The x for which chdtrc(v, x) is p.")
    gdtr = ternary("gdtr", "rate shape x", "The gamma distribution function.")
    gdtrc = ternary("gdtrc", "rate shape x", "1 - gdtr(rate, shape, x), accurate for large x.")
    pdtr = binary("pdtr", "k m", "The chance of at most k events of a Poisson process of mean m.")
    pdtrc = binary("pdtrc", "k m", "1 - pdtr(k, m), accurate for small m.")
    pdtri = binary("pdtri", "k p", "The m for which pdtr(k, m) is p.")

    betainc = ternary("betainc", "a b x", "The regularized incomplete beta function.")
    betaincc = ternary("betaincc", "a b x", "1 - betainc(a, b, x), accurate in the upper tail.")
    betaincinv = ternary("betaincinv", "a b p", "The x for which betainc(a, b, x) is p.")
    bdtr = ternary("bdtr", "k n p", "The chance of at most k successes in n trials of chance p.")
    bdtrc = ternary("bdtrc", "k n p", "1 - bdtr(k, n, p), accurate for small p.")
    bdtri = ternary("bdtri", "k n y", "The p for which bdtr(k, n, p) is y.")
    nbdtr = ternary("nbdtr", "k n p", "The chance of at most k failures before n successes.")
    nbdtrc = ternary("nbdtrc", "k n p", "1 - nbdtr(k, n, p), accurate for p near 1.")
    nbdtri = ternary("nbdtri", "k n y", "The p for which nbdtr(k, n, p) is y.")
    fdtr = ternary("fdtr", "dfn dfd x", "The F distribution function.")
    fdtrc = ternary("fdtrc", "dfn dfd x", "1 - fdtr(dfn, dfd, x), accurate for large x.")
    fdtri = ternary("fdtri", "dfn dfd p", "The x for which fdtr(dfn, dfd, x) is p.")
    stdtr = binary("stdtr", "df t", "Student's t distribution function.")
    stdtrit = binary("stdtrit", "df p", "The t for which stdtr(df, t) is p.")


class BesselFunctions(Functions):
    """Bessel functions, and the two other solutions of differential equations."""

    j0 = unary("j0", "The Bessel function of the first kind and of order 0.")
    j1 = unary("j1", "The Bessel function of the first kind and of order 1.")
    y0 = unary("y0", "The Bessel function of the second kind and of order 0.")
    y1 = unary("y1", "The Bessel function of the second kind and of order 1.")
    i0 = unary("i0", "The modified Bessel function of the first kind and of order 0.")
    i1 = unary("i1", "The modified Bessel function of the first kind and of order 1.")
    i0e = unary("i0e", "exp(-abs(x)) * i0(x), without overflow.")
    i1e = unary("i1e", "exp(-abs(x)) * i1(x), without overflow.")
    k0 = unary("k0", "The modified Bessel function of the second kind and of order 0.")
    k1 = unary("k1", "The modified Bessel function of the second kind and of order 1.")
    k0e = unary("k0e", "exp(x) * k0(x), without underflow.")
    k1e = unary("k1e", "exp(x) * k1(x), without underflow.")
    lpmv = ternary("lpmv", "m v x", "The associated Legendre function of order m and degree v.")

    @op
    def yn(self, n: Operand, x: Operand, /) -> Array:
        """The Bessel function of the second kind and of a whole order. A GPU's limit is 2 ** 20."""
        result, order = self._apply(_YN, n, x), self._operand(n)
        if not self._device._is_gpu or (type(order) is not Array and abs(order) <= MAX_ORDER):
            return result
        error = ValueError(f"a GPU takes orders up to {MAX_ORDER}")
        size = abs(self._widened(*self._floats(order)))
        return self._require("special.yn", result, ~(size > MAX_ORDER), error)

    @op
    def hyp1f1(self, a: Operand, b: Operand, x: Operand, /) -> Array:
        """Kummer's confluent hypergeometric function. Only `x` may be complex."""
        *parameters, z = self._floats(a, b, x)
        if z.dtype.kind != "c":
            return self._apply(_HYP1F1, *parameters, z)
        if self._common_dtype(map(self._operand, (a, b))).kind == "c":
            raise TypeError("a and b must be real")
        real = [self._in_dtype(self._operand(one), dtypes.real_part(z.dtype)) for one in (a, b)]
        return _HYP1F1.run(self._xp, *real, z)


class Integrals(Functions):
    """Exponential and elliptic integrals, and the dilogarithm."""

    exp1 = unary("exp1", "The exponential integral E1.")
    expi = unary("expi", "The exponential integral Ei.")
    expn = binary("expn", "n x", "The exponential integral of the whole order n.")
    ellipk = unary("ellipk", "The complete elliptic integral of the first kind, of the parameter.")
    ellipkm1 = unary("ellipkm1", "ellipk(1 - x), accurate for small x.")
    spence = unary("spence", "The dilogarithm of 1 - x.")


class Information(Functions):
    """Logistic functions, entropies and losses."""

    expit = unary("expit", "The logistic sigmoid, 1 / (1 + exp(-x)).")
    log_expit = unary("log_expit", "log(expit(x)), accurate in both tails.")
    logit = unary("logit", "The inverse of `expit`.")
    entr = unary("entr", "-x * log(x), which is 0 at 0 and -inf below it.")
    rel_entr = binary("rel_entr", "x y", "x * log(x / y), and 0 where x is.")
    kl_div = binary("kl_div", "x y", "x * log(x / y) - x + y, and y where x is 0.")
    xlogy = binary("xlogy", "x y", "x * log(y), and 0 where x is.")
    xlog1py = binary("xlog1py", "x y", "x * log1p(y), and 0 where x is.")
    huber = binary("huber", "delta r", "r * r / 2 up to abs(r) = delta, and linear beyond.")
    pseudo_huber = binary("pseudo_huber", "delta r", "delta * (hypot(delta, r) - delta).")


class ElementaryFunctions(Functions):
    """Roots and powers, angles in degrees, and the Box-Cox transforms."""

    cbrt = unary("cbrt", "The real cube root.")
    exp2 = unary("exp2", "2 ** x.")
    exp10 = unary("exp10", "10 ** x.")
    exprel = unary("exprel", "expm1(x) / x, which is 1 at 0.")
    cosm1 = unary("cosm1", "cos(x) - 1, accurate for small x.")
    sinc = unary("sinc", "sin(pi * x) / (pi * x), which is 1 at 0.")
    sindg = unary("sindg", "The sine of an angle in degrees.")
    cosdg = unary("cosdg", "The cosine of an angle in degrees.")
    tandg = unary("tandg", "The tangent of an angle in degrees.")
    cotdg = unary("cotdg", "The cotangent of an angle in degrees.")
    radian = ternary("radian", "d m s", "An angle of degrees, minutes and seconds, in radians.")
    boxcox = binary("boxcox", "x lmbda", "(x ** lmbda - 1) / lmbda, and log(x) where lmbda is 0.")
    boxcox1p = binary("boxcox1p", "x lmbda", "boxcox(1 + x, lmbda), accurate for small x.")
    inv_boxcox = binary("inv_boxcox", "y lmbda", "The x for which boxcox(x, lmbda) is y.")
    inv_boxcox1p = binary("inv_boxcox1p", "y lmbda", "The x for which boxcox1p(x, lmbda) is y.")
