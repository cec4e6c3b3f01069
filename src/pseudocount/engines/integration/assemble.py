"""From the integrals of each group to one Solution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pseudocount.distributions import Dirichlet, Finite, LogUniform, Mixture, Truncated, Uniform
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
    problem: PriorSpace, likelihood: Likelihood, effort: Effort, seed: int, keep: int
) -> Result:
    """One group's result, with at most `keep` points. With none, only the evidence is found."""
    rng = np.random.default_rng([effort.seed, seed])
    with np.errstate(all="ignore"):
        parts = integrate(problem, likelihood, effort, rng)
        if not parts:
            return Result(-np.inf, 0.0, NOWHERE)
        shares = shares_of(parts)
        doubtful = [
            p.integral.trouble
            for p, s in zip(parts, shares, strict=True)
            if s > 1e-9 or p.integral.error > 0.3
        ]
        result = Result(
            float(log_sum_exp([part.log_mass for part in parts])),
            float(np.linalg.norm(shares * [part.integral.error for part in parts])),
            next(filter(None, doubtful), ""),
        )
        _describe(result, problem, parts, keep)
        result.trouble = result.trouble or _cut_short(problem, result)
        if keep:
            result.ml, result.map = _optima(problem, parts, rng)
        result.evaluations = sum(part.target.evaluations for part in parts)
    return result


def _describe(result: Result, problem: PriorSpace, parts: list[Part], keep: int) -> None:
    logs = np.array([part.log_mass for part in parts]) - result.log_evidence
    for name in problem.priors:
        atoms = result.atoms[name] = {}
        for part, log in zip(parts, logs, strict=True):
            key = part.target.space.held.get(name, [None])[0]
            atoms[key] = np.logaddexp(atoms.get(key, -np.inf), log)
        dense = [i for i, part in enumerate(parts) if name in part.target.space.blocks]
        if dense and keep:
            dense = [i for i in dense if logs[i] >= logs[dense].max() - 30]
            each = zip(*(_tables(parts[i], name, keep) for i in dense), strict=True)
            result.tables[name] = [marginals.merged(tables, logs[dense]) for tables in each]
    if keep:
        weights = np.concatenate(
            [np.exp(w) * p.integral.weights for p, w in zip(parts, logs, strict=True)]
        )
        at, result.weights = marginals.thinned(np.where(weights > 1e-30, weights, 0), keep)
        result.values = {
            k: np.concatenate([p.values[k] for p in parts])[at] for k in problem.priors
        }


def _tables(part: Part, name: str, keep: int) -> list[Tabulated]:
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
    forms = [
        (u, below[some], above[some], density),
        (-u[::-1], above[some][::-1], below[some][::-1], density[::-1]),
    ]
    allowed = np.inf if all(axis.stretch.bounds) else 1e-3
    return [
        marginals.from_density(
            *form, axis.stretch, *marginals.moments(own, weights, outer, allowed), 1e-3
        )
        for form, own in zip(forms, np.atleast_2d(x.T), strict=False)
    ]


def _cut_short(problem: PriorSpace, result: Result) -> str:
    """Whether a prior over whole numbers was listed too short a way for these data."""
    for name, prior in problem.priors.items():
        if not isinstance(prior, Finite) and kind_of(prior).whole:
            listed = sorted(value for value in result.atoms[name] if value is not None)
            for value in {listed[0], listed[-1]} - set(prior.support()):
                if (
                    result.atoms[name][value] > -14
                    and min(prior.cdf(value), prior.sf(value - 1)) < 1e-9
                ):
                    return f"the data lead far into the tail of {name} ~ {prior}; widen it"
    return ""


def _optima(
    problem: PriorSpace, parts: list[Part], rng: np.random.Generator
) -> tuple[Optimum, Optimum]:
    mixtures = {
        k: p
        for k, p in problem.priors.items()
        if isinstance(p, Mixture) and k not in problem.windows
    }
    found = [optima(part.target, part.integral, mixtures, rng) for part in parts]
    # As for any mode, points come before densities. A mixture's density has its weights in it.
    alive = [p for p, share in zip(parts, shares_of(parts), strict=True) if share > NO_MASS]
    fewest, posteriors = min(part.target.dimensions for part in alive), []
    for part, (_, best) in zip(parts, found, strict=True):
        held = part.target.space.held
        if part.target.dimensions == fewest:
            weight = sum(float(problem.priors[k].logpmf(v[0])) for k, v in held.items())
            posteriors.append(best._replace(height=best.height + weight))
    return _best([pair[0] for pair in found]), _best(posteriors)


def _best(each: Sequence[Optimum]) -> Optimum:
    heights = np.array([one.height for one in each])
    best = each[int(np.argmax(heights))]
    values: dict[str, Any] = dict(best.values)
    for other in (one for one in each if one.height >= best.height - TIE):
        for name, value in values.items():
            numeric = np.asarray(value).dtype.kind == "f"
            same = (
                np.isclose(value, other.values[name], 1e-3)
                if numeric
                else value == other.values[name]
            )
            values[name] = (
                value if np.all(same) else np.where(same, value, np.nan) if numeric else np.nan
            )
    return Optimum(values, best.height)


def _stack(each: Sequence[Any], like: Array | None = None) -> Array:
    if like is not None and like.dtype.kind == "O":
        return np.fromiter(each, dtype=object, count=len(each))
    return np.array(each, dtype=float)


def _marginal(name: str, problem: PriorSpace, results: Sequence[Result], joint: Points) -> Any:
    keys = dict.fromkeys(space.held.get(name, [None])[0] for space in problem.spaces)
    prior = problem.priors[name]
    labels = list(prior.labels) if isinstance(prior, Finite) else [k for k in keys if k is not None]
    logs = np.array([[r.atoms[name].get(k, -np.inf) for k in [*labels, None]] for r in results])
    if None not in keys:
        return Finite(labels, log_weights=logs[:, :-1])
    spare = next((r.tables[name] for r in results if name in r.tables), None)
    if spare is None:
        return Finite(labels, log_weights=logs[:, :-1])
    flat = stacked([table for r in results for table in r.tables.get(name, spare)])
    if name in problem.windows:
        flat = Tabulated(**flat.parameters | {"period": np.ptp(problem.windows[name])})
    if isinstance(next(leaves(prior)), Dirichlet):
        parts = flat._rebuild(lambda v, rest: v.reshape(len(results), -1, *rest))
        return TabulatedShares(parts, joint.values[name], joint.log_weights)
    return Mixture([*labels, flat], log_weights=logs) if labels else flat


def assemble(problem: PriorSpace, results: Sequence[Result]) -> Solution:
    """The Solution for all groups. One with no posterior borrows another's as its placeholder."""
    defined = np.array([np.isfinite(result.log_evidence) for result in results])
    notes = np.array([result.trouble for result in results], dtype=object)
    reliable = defined & (notes == "")
    notes[defined & ~reliable] = "unreliable: " + notes[defined & ~reliable]
    proper = all(prior.proper for prior in problem.priors.values())
    spare = next((result for result in results if result.ml), None)
    joint, found = Points({}, np.zeros((len(results), 1))), {}
    best: list[dict[str, Array]] = [{}, {}]
    if spare:
        filled = [result if result.ml else spare for result in results]
        size = max(len(result.weights) for result in filled)
        log_weights = np.full((len(results), size), -np.inf)
        for row, result in zip(log_weights, filled, strict=True):
            row[: len(result.weights)] = np.log(result.weights)
        padding = [np.minimum(np.arange(size), len(result.weights) - 1) for result in filled]
        values = {
            k: np.stack([r.values[k][at] for r, at in zip(filled, padding, strict=True)])
            for k in problem.priors
        }
        joint = Points(values, log_weights)
        found = {name: _marginal(name, problem, filled, joint) for name in problem.priors}
        for table, kind in zip(best, ("ml", "map"), strict=True):
            for name in problem.priors:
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
    prior: Any, posterior: Any, natural: tuple[float, float]
) -> Mapping[float, Array]:
    """For each bound that only the prior sets, the groups whose posterior piles up against it."""
    parts = prior.components if isinstance(prior, Mixture) else [prior]
    if not any(
        isinstance(part, Uniform | LogUniform | Truncated) for part in parts
    ) or not isinstance(posterior, Tabulated):
        return {}
    near = np.subtract(*posterior.interval(0.68)[::-1]) / 10
    own = getattr(prior, "base", None)
    free = {*natural, -np.inf, np.inf, *(own.support() if own else ())}
    low, high = prior.support()
    masses = {
        low: (posterior.cdf(low + near), prior.cdf(low + near)),
        high: (posterior.sf(high - near), prior.sf(high - near)),
    }
    return {
        k: (after > 0.03) & (after > 2 * before)
        for k, (after, before) in masses.items()
        if k not in free
    }
