"""Random counts and shares. NumPy's rejection tests for counts lose their digits when large."""

import numpy as np

from pseudocount.errors import LimitError
from pseudocount.special.logs import Array, floats, log_normalise
from pseudocount.special.search import LARGEST_WHOLE

_LARGE = 1e10  # the largest count or rate that is left to NumPy's samplers


def draw_poisson(rng: np.random.Generator, rate: Array) -> Array:
    """Poisson counts. Past 1e10, a Cornish-Fisher expansion whose error is of order 1 / rate."""
    if (rate > LARGEST_WHOLE).any():
        raise LimitError(f"a draw is past {LARGEST_WHOLE:g}, where counts stop being exact")
    large = rate > _LARGE
    counts = np.asarray(rng.poisson(np.where(large, 0.0, rate)))
    z = rng.standard_normal(np.count_nonzero(large))
    counts[large] = np.round(rate[large] + np.sqrt(rate[large]) * z + (z * z - 1) / 6)
    return counts


def draw_binomial(rng: np.random.Generator, n: Array, p: Array, q: Array) -> Array:
    """Successes in n trials with chances p and q = 1 - p.

    A large n is halved by drawing the median of its uniform variates (Devroye, 1986, X.4).
    """
    n, p, q = floats(n, p, q)
    left, chance, count = np.array(n), np.array(np.minimum(p, q)), np.zeros(n.shape)
    while (large := left > _LARGE).any():
        size, c = left[large], chance[large]
        rank = np.ceil(size / 2)
        median = rng.beta(rank, size + 1 - rank)
        hit = median < c
        count[large] += rank * hit
        left[large] = np.where(hit, size - rank, rank - 1)
        chance[large] = np.where(hit, (c - median) / (1 - median), c / median)
    count += rng.binomial(left.astype(np.int64), chance)
    return np.where(p <= q, count, n - count).astype(np.int64)


def draw_multinomial(rng: np.random.Generator, n: Array, weights: Array) -> Array:
    """n trials shared out over the last axis, first between pairs of categories, then within."""
    size = weights.shape[-1]
    if size == 1:
        return np.broadcast_to(n[..., None], weights.shape)
    padded = np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, size % 2)])
    first, second = padded[..., ::2], padded[..., 1::2]
    pairs = draw_multinomial(rng, n, first + second)
    total = np.where(first + second > 0, first + second, 1.0)
    counts = draw_binomial(rng, pairs, first / total, second / total)
    both = np.stack([counts, pairs - counts], axis=-1).reshape(padded.shape)
    return both[..., :size].astype(np.int64)


def draw_dirichlet(rng: np.random.Generator, alpha: Array) -> Array:
    """Shares on the last axis, from gamma variates kept as logs so that tiny shapes give no 0/0."""
    logs = np.log(rng.standard_gamma(alpha + 1)) - rng.standard_exponential(alpha.shape) / alpha
    return np.exp(log_normalise(logs))
