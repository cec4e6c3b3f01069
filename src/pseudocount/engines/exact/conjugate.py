"""Closed-form updates. The evidence follows from one rule, Bayes' identity:

    log evidence = log likelihood(x) + log prior(x) - log posterior(x), at any x.

All three terms are saddle-point forms, and x is taken near the posterior's centre, where they are
small. So the result keeps its digits at counts where differences of log gammas have none.

A truncation scales the evidence by the posterior over the prior mass of its range, and a mixture
updates each component and weighs it by its evidence.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pseudocount.distributions import Distribution, Finite, Mixture, Truncated
from pseudocount.distributions.base import Univariate
from pseudocount.engines.exact.enumerate import reweigh, unique_best
from pseudocount.special.logs import Array, log_normalise


@dataclass(frozen=True)
class Family:
    """A likelihood for G groups, seen as a function of what its conjugate prior is over."""

    groups: int
    #: From a conjugate prior to the G posteriors.
    update: Callable[[Distribution], Distribution]
    #: At values that broadcast to (G,) or (m, G).
    log_likelihood: Callable[[Array], Array]
    #: A value well inside each posterior.
    centre: Callable[[Distribution], Array]


class Updated(NamedTuple):
    """G posteriors and log evidences. Where not `defined`, the posterior is a placeholder."""

    posterior: Distribution
    log_evidence: Array
    defined: Array


def leaves(prior: Distribution) -> Iterator[Distribution]:
    """The distributions that mixtures and truncations are made of."""
    if isinstance(prior, Mixture):
        for component in prior.components:
            yield from leaves(component)
    elif isinstance(prior, Truncated):
        yield from leaves(prior.base)
    else:
        yield prior


def update(family: Family, prior: Distribution) -> Updated:
    """The posterior and the evidence, which is NaN under an improper prior."""
    if prior.proper:
        posterior, log_evidence = update_proper(family, prior)
        return Updated(posterior, log_evidence, log_evidence > -np.inf)
    posterior = family.update(prior).broadcast_to((family.groups,))
    defined = np.asarray(posterior.proper)
    placeholder = np.where(defined, np.arange(family.groups), np.argmax(defined))
    return Updated(posterior[placeholder], np.full(family.groups, np.nan), defined)


def update_proper(family: Family, prior: Distribution) -> tuple[Distribution, Array]:
    """The posterior and the log evidence, for a prior that is known to be proper."""
    if isinstance(prior, Finite):
        likelihoods = family.log_likelihood(np.array(prior.labels, dtype=float)[:, None]).T
        log_weights, log_evidence = reweigh(prior.log_weights, likelihoods)
        return Finite(prior.labels, log_weights=log_weights), log_evidence
    if isinstance(prior, Mixture):
        parts, evidences = zip(*(update_proper(family, c) for c in prior.components), strict=True)
        log_weights, log_evidence = reweigh(prior.log_weights, np.stack(evidences, axis=-1))
        return Mixture(parts, log_weights=log_weights), log_evidence
    if isinstance(prior, Truncated):
        whole, log_evidence = update_proper(family, prior.base)
        assert isinstance(whole, Univariate)
        cut = Truncated(whole, prior.low, prior.high)
        return cut, log_evidence + (cut.log_mass - prior.log_mass)
    posterior = family.update(prior).broadcast_to((family.groups,))
    x = family.centre(posterior)
    return posterior, family.log_likelihood(x) + (prior.logpdf(x) - posterior.logpdf(x))


def _nearest(prior: Distribution, peak: Array) -> list[Array]:
    """The values nearest to `peak` in each piece of a prior's support."""
    if isinstance(prior, Finite):
        weighted = zip(prior.labels, prior.log_weights, strict=True)
        return [np.full(peak.shape, v, dtype=float) for v, w in weighted if w > -np.inf]
    if isinstance(prior, Mixture):
        used = (c for c, w in zip(prior.components, prior.log_weights, strict=True) if w > -np.inf)
        return [value for component in used for value in _nearest(component, peak)]
    assert isinstance(prior, Univariate)
    return [np.clip(peak, *prior.support())]


def restricted_maximum(family: Family, prior: Distribution, peak: Array) -> Array:
    """The best value that the prior allows, for a likelihood with one peak."""
    candidates = np.stack(_nearest(prior, peak))
    if len(candidates) == 1:
        return candidates[0]
    scores = family.log_likelihood(np.nan_to_num(candidates, nan=prior.mean()))
    return np.where(np.isnan(peak), np.nan, unique_best(scores.T, candidates.T))


def mixture_mode(
    mixture: Mixture,
    peak: Callable[[tuple[Any, ...], Array], Array],
    log_jacobian: Callable[[Array], Array],
) -> Array:
    """The highest peak of a mixture over vectors, by expectation-maximisation from each component.

    `peak(components, shares)` maximises the share-weighted sum of their log densities.
    """
    parts = mixture.components
    middle = np.nan_to_num(parts[0].mean(), nan=1, posinf=1)  # stands in where there is no peak
    peaks, heights = [], []
    for start in np.eye(len(parts)):
        x = peak(parts, np.broadcast_to(start, mixture.log_weights.shape))
        for _ in range(2000):
            safe = np.where(np.isnan(x), middle, x)
            logs = np.stack([part.logpdf(safe) for part in parts], axis=-1) + mixture.log_weights
            x, before = np.where(np.isnan(x), x, peak(parts, np.exp(log_normalise(logs)))), x
            if np.allclose(x, before, rtol=1e-14, atol=0, equal_nan=True):
                break
        peaks.append(x)
        height = mixture.logpdf(safe) + log_jacobian(safe)
        heights.append(np.where(np.isnan(x).any(axis=-1), np.inf, height))
    found, scores = np.stack(peaks), np.stack(heights)
    best = np.take_along_axis(found, scores.argmax(axis=0)[None, :, None], axis=0)[0]
    rivals = (scores >= scores.max(axis=0) - 1e-12) & ~np.isclose(found, best, rtol=1e-6).all(-1)
    return np.where(rivals.any(axis=0)[:, None], np.nan, best)
