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
from pseudocount.engines.integration.integrate import (
    Effort,
    Group,
    Part,
    PriorSpace,
    integrate,
    shares_of,
)
from pseudocount.engines.integration.optimum import TIE, Optimum, optima
from pseudocount.engines.integration.tables import Tables, tables_of
from pseudocount.engines.integration.target import Batch, Likelihood, Target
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
    tables: Tables = field(default_factory=dict)
    #: For each parameter, the log probability of each of its points and, at None, of its density.
    atoms: dict[str, dict[Any, float]] = field(default_factory=dict)
    ml: Optimum | None = None
    map: Optimum | None = None


def solve_block(
    prior_space: PriorSpace,
    likelihoods: Sequence[Likelihood],
    seeds: Sequence[int],
    effort: Effort,
    keep: int,
) -> list[Result]:
    """Some groups' results, with at most `keep` points. With none, only the evidence is found."""
    rngs = (np.random.default_rng([effort.seed, seed]) for seed in seeds)
    with np.errstate(all="ignore"):
        found = integrate(prior_space, list(map(Group, likelihoods, rngs)), effort)
        every = [part for parts in found for part in parts] if keep else []
        best, tables = _optima_of_parts(prior_space, every), iter(tables_of(every, effort, keep))
        results = [_result(prior_space, parts) for parts in found]
        for result, parts in zip(results, found, strict=True):
            if keep and parts:
                _add_posterior(result, parts, [next(tables) for _ in parts], keep)
                result.ml, result.map = _optima(prior_space, parts, [best[p.target] for p in parts])
            result.evaluations = sum(part.target.evaluations for part in parts)
    return results


def _result(prior_space: PriorSpace, parts: list[Part]) -> Result:
    """A group's evidence, and the probabilities of its parameters' points."""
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
    for name in prior_space.priors:
        atoms = result.atoms[name] = {}
        for part in parts:
            key = part.target.space.held.get(name, [None])[0]
            atoms[key] = np.logaddexp(atoms.get(key, -np.inf), part.log_mass - result.log_evidence)
    result.trouble = result.trouble or _support_cut_short(prior_space, result)
    return result


def _add_posterior(result: Result, parts: list[Part], tables: list[Tables], keep: int) -> None:
    """Fill in the result's tables and joint sample, from those of its parts."""
    logs = np.array([part.log_mass for part in parts]) - result.log_evidence
    errors = np.array([part.integral.error for part in parts])
    for name in result.atoms:
        if at := [i for i, own in enumerate(tables) if name in own]:
            at = [i for i in at if logs[i] >= logs[at].max() - _DEPTH]
            shares = zip(*(tables[i][name] for i in at), strict=True)
            result.tables[name] = [marginals.merged(own, logs[at], errors[at]) for own in shares]
    weights = np.concatenate([np.exp(logs[i]) * p.integral.weights for i, p in enumerate(parts)])
    kept, result.weights = marginals.thinned(np.where(weights > 1e-30, weights, 0), keep)
    result.values = {
        k: np.concatenate([p.integral.values[k] for p in parts])[kept] for k in result.atoms
    }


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


def _optima_of_parts(
    prior_space: PriorSpace, every: Sequence[Part]
) -> dict[Target, tuple[Optimum, Optimum]]:
    """The two maxima within each part. Those over the same space are sought together."""
    mixtures = {
        k: p
        for k, p in prior_space.priors.items()
        if isinstance(p, Mixture) and k not in prior_space.windows
    }
    alike: dict[int, list[Part]] = {}
    for part in every:
        alike.setdefault(id(part.target.space), []).append(part)
    best: dict[Target, tuple[Optimum, Optimum]] = {}
    for parts in alike.values():
        batch = Batch([part.target for part in parts])
        pairs = optima(batch, [part.integral for part in parts], mixtures)
        best.update(zip(batch.targets, pairs, strict=True))
    return best


def _optima(
    prior_space: PriorSpace, parts: list[Part], found: Sequence[tuple[Optimum, Optimum]]
) -> tuple[Optimum, Optimum]:
    """The two maxima over all of a group's parts."""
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
