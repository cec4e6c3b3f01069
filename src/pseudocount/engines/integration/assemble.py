"""From the integrals of each group to one Solution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pseudocount.distributions import Dirichlet, Finite, LogUniform, Mixture, Truncated, Uniform
from pseudocount.distributions.base import Distribution, Univariate
from pseudocount.distributions.combined.stacked import stacked
from pseudocount.distributions.numerics.probe import NO_MASS, kind_of
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.distributions.posteriors.tabulated_shares import TabulatedShares
from pseudocount.engines.exact.conjugate import leaves
from pseudocount.engines.integration import marginals
from pseudocount.engines.integration.axes import Axis
from pseudocount.engines.integration.integrate import Effort, Part, PriorSpace, integrate, shares_of
from pseudocount.engines.integration.optimum import TIE, Optimum, optima
from pseudocount.engines.integration.target import Likelihood
from pseudocount.engines.solution import Points, Solution
from pseudocount.special.logs import Array, log_sum_exp

#: A part's trouble is ignored if its probability is below the first and its error below the second.
_NEGLIGIBLE_SHARE, _ROUGH_ERROR = 1e-9, 0.3
#: A part whose log mass is this far below the largest is left out of a marginal density.
_DEPTH = 30
#: A posterior is piled at a bound if, within a tenth of its 68% interval of the bound, it has this
#: much mass, and this many times as much as the prior has.
_PILED_MASS, _PILED_RATIO = 0.03, 2

NOWHERE = (
    "no posterior: the data are impossible at every value that was tried; check the likelihood, "
    "or narrow the priors to where it is above zero"
)


@dataclass
class Result:
    """What is known of one group."""

    log_evidence: float = np.nan
    error: float = np.nan
    trouble: str = ""
    evaluations: int = 0
    values: dict[str, Array] = field(default_factory=dict)
    weights: Array = field(default_factory=lambda: np.empty(0))
    #: For each parameter with a density, a table for each of its parts.
    tables: dict[str, list[Tabulated]] = field(default_factory=dict)
    #: For each parameter, the log probability of each of its points and, at None, of its density.
    atoms: dict[str, dict[Any, float]] = field(default_factory=dict)
    ml: Optimum | None = None
    map: Optimum | None = None


def solve_one(
    prior_space: PriorSpace, likelihood: Likelihood, effort: Effort, seed: int, keep: int
) -> Result:
    """One group's result, with at most `keep` points. With none, only the evidence is found."""
    rng = np.random.default_rng([effort.seed, seed])
    with np.errstate(all="ignore"):
        parts = integrate(prior_space, likelihood, effort, rng)
        if not parts:
            return Result(-np.inf, 0.0, NOWHERE)
        shares = shares_of(parts)
        doubtful = [
            p.integral.trouble
            for p, s in zip(parts, shares, strict=True)
            if s > _NEGLIGIBLE_SHARE or p.integral.error > _ROUGH_ERROR
        ]
        result = Result(
            float(log_sum_exp([part.log_mass for part in parts])),
            float(np.linalg.norm(shares * [part.integral.error for part in parts])),
            next(filter(None, doubtful), ""),
        )
        _add_posterior(result, prior_space, parts, keep)
        result.trouble = result.trouble or _support_cut_short(prior_space, result)
        if keep:
            result.ml, result.map = _optima(prior_space, parts, rng)
        result.evaluations = sum(part.target.evaluations for part in parts)
    return result


def _add_posterior(result: Result, prior_space: PriorSpace, parts: list[Part], keep: int) -> None:
    """Fill in the result's atoms and, if points are kept, its tables and joint sample."""
    logs = np.array([part.log_mass for part in parts]) - result.log_evidence
    for name in prior_space.priors:
        atoms = result.atoms[name] = {}
        for part, log in zip(parts, logs, strict=True):
            key = part.target.space.held.get(name, [None])[0]
            atoms[key] = np.logaddexp(atoms.get(key, -np.inf), log)
        continuous = [i for i, part in enumerate(parts) if name in part.target.space.blocks]
        if continuous and keep:
            continuous = [i for i in continuous if logs[i] >= logs[continuous].max() - _DEPTH]
            each = zip(*(_tables(parts[i], name, keep) for i in continuous), strict=True)
            result.tables[name] = [marginals.merged(tables, logs[continuous]) for tables in each]
    if keep:
        weights = np.concatenate(
            [np.exp(logs[i]) * p.integral.weights for i, p in enumerate(parts)]
        )
        at, result.weights = marginals.thinned(np.where(weights > 1e-30, weights, 0), keep)
        result.values = {
            k: np.concatenate([p.values[k] for p in parts])[at] for k in prior_space.priors
        }


def _tables(part: Part, name: str, keep: int) -> list[Tabulated]:
    """A parameter's marginal within one part: one table, or one for each share of a vector."""
    block, x, integral = part.target.space.blocks[name], part.values[name], part.integral
    weights = integral.weights
    if integral.tails is None:
        if isinstance(block, Axis):
            return [marginals.from_points(x, weights, *block.stretch[:2])]
        return [marginals.from_points(share, weights, 0.0, 1.0) for share in x.T]
    axis, (below, above, density) = part.target.space.axes[0], integral.tails
    outer = np.minimum(below, above) < 1e-14
    some = np.flatnonzero(~outer)
    some = some[:: -(-len(some) // min(keep, 1000))]
    u, log_slope = axis.place(integral.points[0, some])
    density = density[some] * np.exp(-log_slope)
    # Two shares have one coordinate, so the second share is the mirror image of the first.
    forms = [
        (u, below[some], above[some], density),
        (-u[::-1], above[some][::-1], below[some][::-1], density[::-1]),
    ]
    allowed = np.inf if all(axis.stretch.bounds) else 1e-3
    moments = (marginals.moments(own, weights, outer, allowed) for own in np.atleast_2d(x.T))
    each, noise = zip(forms, moments, strict=False), marginals.QUADRATURE_NOISE
    return [marginals.from_density(*form, axis.stretch, *own, noise) for form, own in each]


def _support_cut_short(prior_space: PriorSpace, result: Result) -> str:
    """Say so if the posterior reaches the end of the listed part of a prior on whole numbers."""
    for name, prior in prior_space.priors.items():
        if isinstance(prior, Univariate) and not isinstance(prior, Finite) and kind_of(prior).whole:
            listed = sorted(value for value in result.atoms[name] if value is not None)
            for value in {listed[0], listed[-1]} - set(prior.support()):
                reached = result.atoms[name][value] > -14  # a probability of about 1e-6
                if reached and min(prior.cdf(value), prior.sf(value - 1)) < 1e-9:
                    return f"the data lead far into the tail of {name} ~ {prior}; widen it"
    return ""


def _optima(
    prior_space: PriorSpace, parts: list[Part], rng: np.random.Generator
) -> tuple[Optimum, Optimum]:
    mixtures = {
        k: p
        for k, p in prior_space.priors.items()
        if isinstance(p, Mixture) and k not in prior_space.windows
    }
    found = [optima(part.target, part.integral, mixtures, rng) for part in parts]
    # A point mass outranks any density, so only the parts of fewest dimensions can hold the mode.
    # Their heights already include a mixture's weights, but not those of the held values.
    alive = [p for p, share in zip(parts, shares_of(parts), strict=True) if share > NO_MASS]
    fewest, posteriors = min(part.target.dimensions for part in alive), []
    for part, (_, best) in zip(parts, found, strict=True):
        held = part.target.space.held
        if part.target.dimensions == fewest:
            weight = sum(float(prior_space.priors[k].logpmf(v[0])) for k, v in held.items())
            posteriors.append(best._replace(height=best.height + weight))
    return _best([pair[0] for pair in found]), _best(posteriors)


def _best(each: Sequence[Optimum]) -> Optimum:
    """The highest optimum, with NaN for each value on which tied optima disagree."""
    heights = np.array([one.height for one in each])
    best = each[int(np.argmax(heights))]
    values: dict[str, Any] = dict(best.values)
    for other in (one for one in each if one.height >= best.height - TIE):
        for name, value in values.items():
            numeric, rival = np.asarray(value).dtype.kind == "f", other.values[name]
            same = np.isclose(value, rival, 1e-3) if numeric else value == rival
            if not np.all(same):
                values[name] = np.where(same, value, np.nan) if numeric else np.nan
    return Optimum(values, best.height)


def _stack(each: Sequence[Array], like: Array) -> Array:
    if like.dtype.kind == "O":
        return np.fromiter(each, dtype=object, count=len(each))
    return np.array(each, dtype=float)


def _marginal(
    name: str, prior_space: PriorSpace, results: Sequence[Result], joint: Points
) -> Distribution:
    keys = dict.fromkeys(space.held.get(name, [None])[0] for space in prior_space.spaces)
    prior = prior_space.priors[name]
    labels = list(prior.labels) if isinstance(prior, Finite) else [k for k in keys if k is not None]
    logs = np.array([[r.atoms[name].get(k, -np.inf) for k in [*labels, None]] for r in results])
    placeholder = next((r.tables[name] for r in results if name in r.tables), None)
    if placeholder is None:
        return Finite(labels, log_weights=logs[:, :-1])
    flat = stacked([table for r in results for table in r.tables.get(name, placeholder)])
    if name in prior_space.windows:
        flat = Tabulated(**flat.parameters | {"period": np.ptp(prior_space.windows[name])})
    if isinstance(next(leaves(prior)), Dirichlet):
        parts = flat[np.arange(len(flat)).reshape(len(results), -1)]
        return TabulatedShares(parts, joint.values[name], joint.log_weights)
    return Mixture([*labels, flat], log_weights=logs) if labels else flat


def assemble(prior_space: PriorSpace, results: Sequence[Result]) -> Solution:
    """The Solution for all groups. One with no posterior borrows another's as its placeholder."""
    defined = np.array([np.isfinite(result.log_evidence) for result in results])
    notes = np.array([result.trouble for result in results], dtype=object)
    reliable = defined & (notes == "")
    notes[defined & ~reliable] = "unreliable: " + notes[defined & ~reliable]
    proper = all(prior.proper for prior in prior_space.priors.values())
    placeholder = next((result for result in results if result.ml), None)
    joint, found = Points({}, np.zeros((len(results), 1))), {}
    best: list[dict[str, Array]] = [{}, {}]
    if placeholder:
        filled = [result if result.ml else placeholder for result in results]
        size = max(len(result.weights) for result in filled)
        log_weights = np.full((len(results), size), -np.inf)
        for row, result in zip(log_weights, filled, strict=True):
            row[: len(result.weights)] = np.log(result.weights)
        padding = [np.minimum(np.arange(size), len(result.weights) - 1) for result in filled]
        values = {
            k: np.stack([r.values[k][at] for r, at in zip(filled, padding, strict=True)])
            for k in prior_space.priors
        }
        joint = Points(values, log_weights)
        found = {name: _marginal(name, prior_space, filled, joint) for name in prior_space.priors}
        for table, kind in zip(best, ("ml", "map"), strict=True):
            for name in prior_space.priors:
                table[name] = _stack([getattr(r, kind).values[name] for r in filled], values[name])
                table[name][~defined] = np.nan
    return Solution(
        engine="integrate",
        joint=joint,
        marginals=found,
        ml=best[0],
        map=best[1],
        log_evidence=np.array([r.log_evidence if proper else np.nan for r in results]),
        error=np.array([r.error if proper else np.nan for r in results]),
        defined=defined,
        reliable=reliable,
        notes=notes,
        peak=np.array([result.ml.height if result.ml else np.nan for result in results]),
        evaluations=np.array([result.evaluations for result in results]),
    )


def groups_piled_at_prior_bounds(
    prior: Distribution, posterior: Distribution, natural: tuple[float, float]
) -> Mapping[float, Array]:
    """For each bound that only the prior sets, the groups whose posterior piles up against it."""
    parts = prior.components if isinstance(prior, Mixture) else [prior]
    cut = any(isinstance(part, Uniform | LogUniform | Truncated) for part in parts)
    if not (cut and isinstance(prior, Univariate) and isinstance(posterior, Tabulated)):
        return {}
    near = np.subtract(*posterior.interval(0.68)[::-1]) / 10
    uncut = prior.base.support() if isinstance(prior, Truncated) else ()
    inherent = {*natural, -np.inf, np.inf, *uncut}
    low, high = prior.support()
    masses = {
        low: (posterior.cdf(low + near), prior.cdf(low + near)),
        high: (posterior.sf(high - near), prior.sf(high - near)),
    }
    return {
        k: (after > _PILED_MASS) & (after > _PILED_RATIO * before)
        for k, (after, before) in masses.items()
        if k not in inherent
    }
