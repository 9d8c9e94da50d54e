"""Pseudorandom arrays on a device, with the names and arguments of `np.random`. They are not fit for secrets.

A seed gives the same stream of bits on every device, but not NumPy's.
"""

from ._random import Generator, default_rng, rand, randint, randn, seed, shared

__all__ = [
    "Generator",
    "choice",
    "default_rng",
    "exponential",
    "lognormal",
    "normal",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "seed",
    "standard_normal",
    "uniform",
]

choice, exponential, lognormal, normal = shared.choice, shared.exponential, shared.lognormal, shared.normal
poisson, random, standard_normal, uniform = (
    shared.poisson,
    shared.random,
    shared.standard_normal,
    shared.uniform,
)
del shared
