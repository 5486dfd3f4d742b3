"""The `special` extension. Each function runs on the backend of its arguments."""

from ._namespace import dispatching as _of
from .ops.scipy.special import Special as _Special

# `make api` writes all that follows.

# Error functions
erf = _of(_Special.erf)
erfc = _of(_Special.erfc)
erfcx = _of(_Special.erfcx)
erfinv = _of(_Special.erfinv)
log_ndtr = _of(_Special.log_ndtr)
ndtr = _of(_Special.ndtr)
ndtri = _of(_Special.ndtri)

# Gamma functions
betaln = _of(_Special.betaln)
binom = _of(_Special.binom)
digamma = _of(_Special.digamma)
gamma = _of(_Special.gamma)
gammaln = _of(_Special.gammaln)
gammasgn = _of(_Special.gammasgn)
loggamma = _of(_Special.loggamma)
multigammaln = _of(_Special.multigammaln)
poch = _of(_Special.poch)
polygamma = _of(_Special.polygamma)
psi = _of(_Special.psi)
rgamma = _of(_Special.rgamma)
zeta = _of(_Special.zeta)
zetac = _of(_Special.zetac)

# Distributions
bdtr = _of(_Special.bdtr)
bdtrc = _of(_Special.bdtrc)
bdtri = _of(_Special.bdtri)
betainc = _of(_Special.betainc)
betaincc = _of(_Special.betaincc)
betaincinv = _of(_Special.betaincinv)
chdtr = _of(_Special.chdtr)
chdtrc = _of(_Special.chdtrc)
chdtri = _of(_Special.chdtri)
fdtr = _of(_Special.fdtr)
fdtrc = _of(_Special.fdtrc)
fdtri = _of(_Special.fdtri)
gammainc = _of(_Special.gammainc)
gammaincc = _of(_Special.gammaincc)
gammainccinv = _of(_Special.gammainccinv)
gammaincinv = _of(_Special.gammaincinv)
gdtr = _of(_Special.gdtr)
gdtrc = _of(_Special.gdtrc)
nbdtr = _of(_Special.nbdtr)
nbdtrc = _of(_Special.nbdtrc)
nbdtri = _of(_Special.nbdtri)
pdtr = _of(_Special.pdtr)
pdtrc = _of(_Special.pdtrc)
pdtri = _of(_Special.pdtri)
stdtr = _of(_Special.stdtr)
stdtrit = _of(_Special.stdtrit)

# Bessel functions
hyp1f1 = _of(_Special.hyp1f1)
i0 = _of(_Special.i0)
i0e = _of(_Special.i0e)
i1 = _of(_Special.i1)
i1e = _of(_Special.i1e)
j0 = _of(_Special.j0)
j1 = _of(_Special.j1)
k0 = _of(_Special.k0)
k0e = _of(_Special.k0e)
k1 = _of(_Special.k1)
k1e = _of(_Special.k1e)
lpmv = _of(_Special.lpmv)
y0 = _of(_Special.y0)
y1 = _of(_Special.y1)
yn = _of(_Special.yn)

# Integrals
ellipk = _of(_Special.ellipk)
ellipkm1 = _of(_Special.ellipkm1)
exp1 = _of(_Special.exp1)
expi = _of(_Special.expi)
expn = _of(_Special.expn)
spence = _of(_Special.spence)

# Information
entr = _of(_Special.entr)
expit = _of(_Special.expit)
huber = _of(_Special.huber)
kl_div = _of(_Special.kl_div)
log_expit = _of(_Special.log_expit)
logit = _of(_Special.logit)
pseudo_huber = _of(_Special.pseudo_huber)
rel_entr = _of(_Special.rel_entr)
xlog1py = _of(_Special.xlog1py)
xlogy = _of(_Special.xlogy)

# Elementary functions
boxcox = _of(_Special.boxcox)
boxcox1p = _of(_Special.boxcox1p)
cbrt = _of(_Special.cbrt)
cosdg = _of(_Special.cosdg)
cosm1 = _of(_Special.cosm1)
cotdg = _of(_Special.cotdg)
exp10 = _of(_Special.exp10)
exp2 = _of(_Special.exp2)
exprel = _of(_Special.exprel)
inv_boxcox = _of(_Special.inv_boxcox)
inv_boxcox1p = _of(_Special.inv_boxcox1p)
radian = _of(_Special.radian)
sinc = _of(_Special.sinc)
sindg = _of(_Special.sindg)
tandg = _of(_Special.tandg)

# Exponential sums
log_softmax = _of(_Special.log_softmax)
logsumexp = _of(_Special.logsumexp)
softmax = _of(_Special.softmax)

__all__ = [
    "bdtr", "bdtrc", "bdtri", "betainc", "betaincc", "betaincinv", "betaln", "binom", "boxcox",
    "boxcox1p", "cbrt", "chdtr", "chdtrc", "chdtri", "cosdg", "cosm1", "cotdg", "digamma", "ellipk",
    "ellipkm1", "entr", "erf", "erfc", "erfcx", "erfinv", "exp1", "exp2", "exp10", "expi", "expit",
    "expn", "exprel", "fdtr", "fdtrc", "fdtri", "gamma", "gammainc", "gammaincc", "gammainccinv",
    "gammaincinv", "gammaln", "gammasgn", "gdtr", "gdtrc", "huber", "hyp1f1", "i0", "i0e", "i1",
    "i1e", "inv_boxcox", "inv_boxcox1p", "j0", "j1", "k0", "k0e", "k1", "k1e", "kl_div",
    "log_expit", "log_ndtr", "log_softmax", "loggamma", "logit", "logsumexp", "lpmv",
    "multigammaln", "nbdtr", "nbdtrc", "nbdtri", "ndtr", "ndtri", "pdtr", "pdtrc", "pdtri", "poch",
    "polygamma", "pseudo_huber", "psi", "radian", "rel_entr", "rgamma", "sinc", "sindg", "softmax",
    "spence", "stdtr", "stdtrit", "tandg", "xlog1py", "xlogy", "y0", "y1", "yn", "zeta", "zetac",
]  # fmt: skip
