"""Functions of a fit's parameters: their posterior, their predictions, and draws for ArviZ."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.core.prediction import mixed
from pseudocount.distributions import Distribution, Finite, Mixture
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import StackedMixture
from pseudocount.distributions.combined.stacked import stacked
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.engines.integration.marginals import from_points
from pseudocount.engines.solution import Points, Solution, add_note
from pseudocount.errors import LimitError, ParameterError, UndefinedError, warn
from pseudocount.special.logs import Array

if TYPE_CHECKING:
    from pseudocount.core.fit import Fit
    from pseudocount.core.model import Model

_ROOM = 40_000_000
_FEW_VALUES = 64


def points_of(model: Model, solution: Solution) -> Points:
    """The joint posterior as weighted points, dense enough to show its quantiles."""
    joint, groups = solution.joint, len(solution.defined)
    free = [name for name in model.parameters if name in solution.marginals]
    only: Any = solution.marginals[free[0]] if len(free) == 1 else None
    shares = only is not None and len(model.labels.get(free[0], ())) == 2
    only = only.marginals()[:, 0] if shares else only
    if isinstance(joint, Points) and not isinstance(only, Tabulated):
        return joint
    count = min(1 << 15, _ROOM // (groups * len(free)))
    if count < 256:
        raise LimitError(f"{groups:,} groups are too many for this; take some with fit[[...]]")
    log_weights = np.broadcast_to(-np.log(count), (groups, count))
    if isinstance(only, Univariate) and not getattr(only, "_event_shape", ()):
        x = only.ppf((np.arange(count)[:, None] + 0.5) / count).T
        return Points({free[0]: np.stack([x, 1 - x], axis=-1) if shares else x}, log_weights)
    conjugate: Any = model
    draws = np.swapaxes(joint.sample(count), 0, 1)  # type: ignore[union-attr]
    return Points(conjugate._split_point(next(iter(model._free)), draws), log_weights)


def _with_fixed(model: Model, values: Mapping[str, Array], count: int) -> dict[str, Array]:
    fixed = {k: np.broadcast_to(v, (count, *np.shape(v))) for k, v in model._fixed.items()}
    return {**fixed, **values}


def _by_keywords(function: Callable[..., Any], names: Any) -> Callable[[Mapping[str, Array]], Any]:
    """A function that is passed the parameters that it names."""
    own = inspect.signature(function).parameters
    if any(p.kind is p.VAR_KEYWORD for p in own.values()):
        return lambda values: function(**values)
    for name in (k for k, p in own.items() if k not in names and p.default is p.empty):
        raise ParameterError(
            f"the function takes {name!r}, but the parameters are {', '.join(names)}"
        )
    return lambda values: function(**{k: v for k, v in values.items() if k in own})


def _at_points(model: Model, points: Points, function: Callable[[Any], Any]) -> Any:
    count = points.log_weights.size
    flat = {k: v.reshape(count, *v.shape[2:]) for k, v in points.values.items()}
    with np.errstate(all="ignore"):
        return function(_with_fixed(model, flat, count))


def _belief(found: Any, points: Points, exact: bool) -> tuple[Distribution | None, Array]:
    """The distribution of values at the points where they are finite, and the mass left out."""
    if np.shape(found) not in ((), (points.log_weights.size,)):
        raise ParameterError(
            f"the function must return one number for each of the {points.log_weights.size} values "
            f"that it gets, not shape {np.shape(found)}; take a part of a vector as w[:, 0]"
        )
    x = (
        np.broadcast_to(found, points.log_weights.size)
        .astype(float)
        .reshape(points.log_weights.shape)
    )
    weights = np.where(np.isfinite(x), np.exp(points.log_weights), 0)
    kept = weights.sum(axis=1)
    if not kept.any():
        return None, 1 - kept
    # A group in which it never exists borrows another's values as a placeholder.
    rows = np.where(kept > 0, np.arange(len(kept)), np.argmax(kept))
    x, weights = x[rows], weights[rows] / kept[rows, None]
    labels = np.unique(x[weights > 0])
    if exact or len(labels) <= _FEW_VALUES:
        at = np.searchsorted(labels, np.where(weights > 0, x, labels[0]))
        return Finite(
            labels, [np.bincount(a, w, len(labels)) for a, w in zip(at, weights, strict=True)]
        ), 1 - kept
    even = len(points.values) == 1 and np.ptp(points.log_weights) == 0
    atoms = _atoms(x, weights)
    masses = np.array(
        [[w[v == atom].sum() for atom in atoms] for v, w in zip(x, weights, strict=True)]
    )
    rest = np.where(np.isin(x, atoms), 0, weights)
    left = rest.sum(axis=1)
    rows = np.where(left > 0, np.arange(len(left)), np.argmax(left))
    # A function that sticks at its least or greatest value is bounded there.
    low = labels[0] if labels[0] in atoms else -np.inf
    high = labels[-1] if labels[-1] in atoms else np.inf
    with np.errstate(all="ignore"):
        density = stacked(
            [from_points(x[i], rest[i] / left[i], low, high, 10 if even else 1) for i in rows]
        )
    return Mixture(
        [*atoms, density], np.column_stack([masses, left])
    ) if atoms else density, 1 - kept


def _atoms(x: Array, weights: Array) -> list[float]:
    """The values on which a function sticks, as one that is clipped does."""
    found: set[float] = set()
    for values, own in zip(x, weights, strict=True):
        seen, at, counts = np.unique(values[own > 0], return_inverse=True, return_counts=True)
        found.update(seen[(counts > 3) & (np.bincount(at, own[own > 0]) > 1e-3)].tolist())
    return sorted(found) if len(found) < _FEW_VALUES else []


def resolved(fit: Fit, predict: Callable[[Any], Any]) -> Any:
    """`predict(joint)`, on points that are close enough together for its components to overlap."""
    joint = fit._solution.joint
    for finer in (False, True):
        joint = points_of(fit.model, fit._solution) if finer else joint
        belief = predict(joint)
        if (
            fit.engine != "integrate"
            or not isinstance(joint, Points)
            or not isinstance(belief, StackedMixture)
        ):
            return belief
        parts, weights = belief.stacked, belief.weights
        if not isinstance(parts, Univariate):
            return belief
        with np.errstate(all="ignore"):
            own, means = np.sum(weights * parts._var(), axis=-1), parts._mean()
            between = np.sum(
                weights * (means - np.sum(weights * means, -1, keepdims=True)) ** 2, -1
            )
            overlap = np.sqrt(own / between) / np.sum(weights**2, axis=-1)
        # Quadrature points need only touch, where draws must overlap many times.
        if not (overlap < (3 if len(joint.values) == 1 else 30)).any():
            return belief
    warn(
        "this prediction is finer than the integration: its cdf and intervals hold, but its pmf, "
        "pdf and mode are rough"
    )
    return belief


def posterior_of(fit: Fit, function: Callable[..., Any]) -> Distribution:
    """The posterior of a function in each group."""
    points = points_of(fit.model, fit._solution)
    found = _at_points(fit.model, points, _by_keywords(function, fit.model.parameters))
    belief, lost = _belief(found, points, fit.engine == "enumerate")
    if belief is None or lost.max() > 0.5:
        raise UndefinedError("the function is NaN or infinite over most of the posterior")
    if lost.max() > 1e-3:
        warn(
            f"the function is NaN or infinite with probability up to {lost.max():.2g}; the result "
            "is its posterior given that it is finite"
        )
    return belief


def with_derived(model: Model, solution: Solution) -> Solution:
    """The solution with the quantities that the model derives from its parameters."""
    groups = len(solution.defined)
    if not (solution.marginals and solution.defined.any()):
        return solution
    with np.errstate(all="ignore"):
        ml, best = (
            model.derived(_with_fixed(model, v, groups)) for v in (solution.ml, solution.map)
        )
    if not ml:
        return solution
    points, marginals, notes = points_of(model, solution), dict(solution.marginals), solution.notes
    for name, found in _at_points(model, points, model.derived).items():
        belief, lost = _belief(found, points, solution.engine == "enumerate")
        if belief is None or lost.max() > 1 - 1e-9:
            notes = add_note(notes, lost > 1 - 1e-9, f"{name} does not exist, so it is left out")
            continue
        marginals[name] = belief
        for share in np.unique(np.round(lost[lost > 0.005], 2)):
            text = f"{name} does not exist with probability {share:g}, and is given where it does"
            notes = add_note(notes, np.round(lost, 2) == share, text)
    ml, best = (
        {k: np.broadcast_to(v, groups) for k, v in found.items() if k in marginals}
        for found in (ml, best)
    )
    return replace(
        solution,
        marginals=marginals,
        notes=notes,
        ml={**solution.ml, **ml},
        map={**solution.map, **best},
    )


def predictive(fit: Fit, outcome: Callable[..., Any], joint: Any) -> Distribution:
    """The mixture of `outcome(parameters)` over the posterior."""
    points = joint if isinstance(joint, Points) else points_of(fit.model, fit._solution)
    each = _at_points(fit.model, points, _by_keywords(outcome, fit.model.parameters))
    shape = points.log_weights.shape
    if not isinstance(each, Distribution) or each.batch_shape not in ((), (shape[0] * shape[1],)):
        raise ParameterError(
            "the function must return one distribution for each value that it gets"
        )
    each = each.broadcast_to((shape[0] * shape[1],))
    return mixed(each._rebuild(lambda v, event: v.reshape(*shape, *event)), points.log_weights)


def datatree(fit: Fit, draws: int, seed: int) -> Any:
    """Draws in one chain, resampled systematically and then shuffled."""
    try:
        import xarray
    except ImportError:
        raise ParameterError(
            "to_datatree needs xarray; install pseudocount's extra 'arviz'"
        ) from None
    if not (isinstance(draws, int) and 1 <= draws <= 1_000_000):
        raise ParameterError(f"draws must be a whole number from 1 to a million, not {draws!r}")
    points, rng = points_of(fit.model, fit._solution), np.random.default_rng(seed)
    cumulative = np.cumsum(np.exp(points.log_weights), axis=1)
    steps = (np.arange(draws) + rng.random()) / draws
    at = np.array([rng.permutation(np.searchsorted(row, steps * row[-1])) for row in cumulative])
    variables, coords = {}, {"chain": [0], "draw": np.arange(draws)}
    if fit.by:
        coords["group"] = [g if len(fit.by) == 1 else ", ".join(map(str, g)) for g in fit.groups]
    for name, values in points.values.items():
        chosen = np.swapaxes(values[np.arange(len(at))[:, None], at], 0, 1)[None]
        dims = ["chain", "draw", *["group"] * bool(fit.by)]
        if name in fit.model.labels:
            dims.append(f"{name}_part")
            coords[dims[-1]] = list(fit.model.labels[name])
        variables[name] = dims, chosen if fit.by else chosen[:, :, 0]
    attrs = {"inference_library": "pseudocount", "model": repr(fit.model), "engine": fit.engine}
    return xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, coords, attrs)})
