"""Random arrays, as from NumPy's generator. Its functions draw from the state that `seed` sets."""

from ._dispatch import dispatching as _of
from .core.randomness import seed as seed
from .ops.random.generator import Generator as Generator
from .ops.random.generator import Random as _Random

bernoulli = _of(_Random.bernoulli)
beta = _of(_Random.beta)
binomial = _of(_Random.binomial)
chisquare = _of(_Random.chisquare)
choice = _of(_Random.choice)
default_rng = _of(_Random.default_rng)
dirichlet = _of(_Random.dirichlet)
exponential = _of(_Random.exponential)
gamma = _of(_Random.gamma)
geometric = _of(_Random.geometric)
gumbel = _of(_Random.gumbel)
integers = _of(_Random.integers)
laplace = _of(_Random.laplace)
logistic = _of(_Random.logistic)
lognormal = _of(_Random.lognormal)
multivariate_normal = _of(_Random.multivariate_normal)
normal = _of(_Random.normal)
permutation = _of(_Random.permutation)
permuted = _of(_Random.permuted)
poisson = _of(_Random.poisson)
random = _of(_Random.random)
shuffle = _of(_Random.shuffle)
standard_exponential = _of(_Random.standard_exponential)
standard_gamma = _of(_Random.standard_gamma)
standard_normal = _of(_Random.standard_normal)
standard_t = _of(_Random.standard_t)
uniform = _of(_Random.uniform)
