"""A fit as columns of a table, with the reason for everything that is undefined."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pseudocount.core.events import Event
from pseudocount.core.hypotheses import finite_parameter, weigh
from pseudocount.core.null import BayesFactor
from pseudocount.display import notebook
from pseudocount.display.numbers import shortened
from pseudocount.distributions import Finite, Mixture
from pseudocount.distributions.base import Distribution, checked_mass, unwrap
from pseudocount.distributions.description import STATISTICS, describe, intervals, is_vector
from pseudocount.distributions.numerics.probe import NO_MASS, kind_of
from pseudocount.engines.solution import add_note
from pseudocount.special.logs import Array
from pseudocount.tables import Groups

if TYPE_CHECKING:
    from pseudocount.core.fit import Fit
    from pseudocount.core.model import Model


def point(value: Any) -> Distribution:
    """The posterior of a parameter that is held fixed."""
    return Finite([tuple(value.tolist()) if np.ndim(value) else value])


def first(value: Any) -> Any:
    """A result without its axis of groups, when there is only one."""
    return unwrap(value[0]) if isinstance(value, np.ndarray) else value[0]


def part_names(model: Model, name: str) -> Array:
    """The parameter's name, or for a vector the name of each part."""
    labels = model.labels.get(name)
    return np.array([f"{name}[{label}]" for label in labels] if labels else [name], dtype=object)


def parts(fit: Fit, name: str) -> Any:
    """A parameter's posterior. For a vector, that of each part, with shape (groups, parts)."""
    if name not in fit.model.labels:
        return fit._marginal(name)
    if name in fit._solution.marginals:
        return cast(Any, fit._marginal(name)).marginals()
    values, at = np.unique(fit.model.priors[name], return_inverse=True)
    return Finite(values, np.eye(len(values))[at]).broadcast_to((len(fit._table.groups), len(at)))


def explain(columns: dict[str, Array], notes: Array, defined: Array) -> Array:
    """The notes with a reason for each of the `STATISTICS` that is missing, which becomes NaN."""
    for name in ("mean", "sd"):
        missing = ~np.isfinite(columns[name])
        notes = add_note(notes, defined & np.isinf(columns[name]), f"no finite {name}")
        heavy = f"no {name}: the tails are too heavy"
        notes = add_note(notes, defined & np.isnan(columns[name]), heavy)
        columns[name] = np.where(missing, np.nan, columns[name])
    pieces = "no hdi: the highest-density region is in two or more pieces"
    return add_note(notes, defined & np.isnan(columns["hdi_low"]), pieces)


def with_groups(groups: Groups, index: Array, columns: Mapping[str, Array]) -> dict[str, Array]:
    """The group columns in front. One that is named like a result gets the prefix "group_"."""
    front: dict[str, Array] = {}
    for name, labels in zip(groups.names, groups.columns, strict=True):
        renamed = name
        while (
            renamed in columns or renamed in front or (renamed != name and renamed in groups.names)
        ):
            renamed = f"group_{renamed}"
        front[renamed] = labels[index]
    return {**front, **columns}


def long_table(groups: Groups, wide: Mapping[str, Any]) -> dict[str, Array]:
    """From arrays that broadcast to (groups, k) to a table with k rows for each group."""
    shape = np.broadcast_shapes((len(groups), 1), *(np.shape(v) for v in wide.values()))
    columns = {name: np.broadcast_to(v, shape).ravel() for name, v in wide.items()}
    return with_groups(groups, np.repeat(np.arange(len(groups)), shape[1]), columns)


def side_by_side(blocks: list[dict[str, Array]]) -> dict[str, Array]:
    """Join columns of shape (groups, k), so that each group gets the rows of all the blocks."""
    return {key: np.concatenate([block[key] for block in blocks], axis=1) for key in blocks[0]}


def _estimates(fit: Fit, name: str, mass: float) -> dict[str, Array]:
    """Columns of shape (groups, parts) for one parameter."""
    size, names = len(fit._table.groups), part_names(fit.model, name)
    columns = {"ml": fit._ml(name), "map": fit._map(name), **describe(parts(fit, name), mass)}
    return {
        "parameter": np.broadcast_to(names, (size, len(names))),
        **{k: v.reshape(size, -1) for k, v in columns.items()},
    }


def summarise(fit: Fit, mass: float, test: BayesFactor | None = None) -> dict[str, Array]:
    """One row for each group and free parameter; for the fixed ones if none is free."""
    return long_table(fit._table.groups, wide_summary(fit, mass, test))


def wide_summary(fit: Fit, mass: float, test: BayesFactor | None) -> dict[str, Array]:
    """The summary as columns that broadcast to (groups, parameters)."""
    solution = fit._solution
    names = [k for k in fit._names if k in solution.marginals] or fit._names
    wide = side_by_side([_estimates(fit, name, checked_mass(mass)) for name in names])
    defined, n = solution.defined[:, None], fit._n[:, None]
    for key in STATISTICS:
        wide[key] = np.where(defined, wide[key], np.nan)

    no_ml, no_map = (wide[key] != wide[key] for key in ("ml", "map"))
    empty = (n == 0) & bool(fit.model.columns)
    notes = np.broadcast_to(solution.notes[:, None], no_ml.shape)
    notes = add_note(notes, no_ml & empty, "no ml: there are no data")
    notes = add_note(notes, no_ml & ~empty & defined, "no ml: the likelihood has no single maximum")
    notes = add_note(
        notes, no_map & defined, "no map: the maximum is not unique, or the density is unbounded"
    )
    notes = explain(wide, notes, defined)
    if (
        len(names) == 1
        and isinstance(only := fit._marginal(names[0]), Mixture)
        and no_map.shape[1] == 1
        and kind_of(only).points.size
    ):
        chance = only.pmf(np.nan_to_num(wide["map"][:, 0]))[:, None]
        unlikely = "map is an improbable point, since any point outranks a density"
        notes = add_note(notes, defined & ~no_map & (chance > NO_MASS) & (chance < 0.05), unlikely)
    columns = {
        "parameter": wide.pop("parameter"),
        "n": n,
        **wide,
        "log_evidence": fit._log_evidence[:, None],
        "log_evidence_error": solution.error[:, None],
        "engine": np.array(solution.engine, dtype=object),
        "note": notes,
    }
    if test is not None:
        log_bf10 = columns["log_bf10"] = test.log_bf10[:, None]
        notes = add_note(
            notes, np.isposinf(log_bf10), "BF10 is infinite: the data rule out the null"
        )
        for text in set(test.note) - {""}:
            notes = add_note(notes, (test.note == text)[:, None], text)
        columns["note"] = add_note(notes, np.isneginf(log_bf10), "BF10 is 0: the data rule out H1")
    return columns


def heading(fit: Fit, mass: float | None = None) -> list[str]:
    """The model with its priors, the engine, and what the intervals are."""
    lines = [f"{shortened(repr(fit.model))}; engine: {fit.engine}"]
    if fit.model._pooling and np.isfinite(fit.log_evidence):
        lines.append(f"Log evidence of all groups together: {fit.log_evidence:.3f}")
    return lines if mass is None else [*lines, intervals(mass)]


def html(fit: Fit) -> str:
    """The summary of the first groups, for a notebook."""
    size = len(fit._table.groups)
    first = fit._take(np.arange(notebook.MAX_ROWS)) if size > notebook.MAX_ROWS else fit
    columns = summarise(first, 0.95)
    total = len(columns["parameter"]) // len(first._table.groups) * size
    return notebook.table(columns, heading(fit, 0.95), len(fit.by), fit.notices, total)


def criteria(fit: Fit) -> dict[str, Array]:
    """The maximum of the log likelihood, AIC and BIC."""
    model, solution = fit.model, fit._solution
    peak = solution.peak
    if peak is None:
        known = np.all([~np.isnan(v.reshape(len(v), -1)).any(1) for v in solution.ml.values()], 0)
        some = fit._take(np.flatnonzero(known))
        conjugate: Any = model
        at = {k: np.asarray(v) for k, v in model._fixed.items()} | dict(some._solution.ml)
        peak = np.full(len(known), np.nan)
        peak[known] = conjugate.log_kernel(at, conjugate._statistics(some._table))
    peak = np.where(solution.defined, peak + model._log_offset(fit._table), np.nan)
    free = model.parameters.keys() - model._fixed.keys()
    k = sum(len(model.labels[name]) - 1 if name in model.labels else 1 for name in free)
    log_n = np.log(np.where(fit._n > 0, fit._n, np.nan))
    return {"max_log_likelihood": peak, "aic": 2 * k - 2 * peak, "bic": k * log_n - 2 * peak}


def hypotheses(fit: Fit) -> dict[str, Array]:
    """One row for each group and value of the finite parameter. Odds are against the first."""
    name, prior = finite_parameter(fit)
    beliefs = weigh(fit)
    likelihood, posterior = np.atleast_2d(beliefs.log_likelihoods, beliefs.posterior.log_weights)
    with np.errstate(invalid="ignore"):
        prior_odds, ratio = prior.log_weights - prior.log_weights[0], likelihood - likelihood[:, :1]
        return long_table(
            fit._table.groups,
            {
                "parameter": np.array(name, dtype=object),
                "value": prior._label_array(),
                "prior": np.exp(prior.log_weights),
                "log_likelihood": likelihood,
                "posterior": np.exp(posterior),
                "log_prior_odds": prior_odds,
                "log_likelihood_ratio": ratio,
                "log_posterior_odds": ratio + prior_odds,
            },
        )


def predictions(
    fit: Fit, design: Mapping[str, Any], mass: float, event: Any = None
) -> dict[str, Array]:
    """One row for each group: the predictive distribution, and the probability of an event."""
    defined = fit._solution.defined
    belief = fit._take(np.flatnonzero(defined))._predictive(design)
    notes = np.where(fit._solution.reliable, "", fit._solution.notes)
    return outcomes(fit, belief, mass, event, defined, notes)


def outcomes(
    fit: Fit, belief: Any, mass: float, event: Any, defined: Array, notes: Array
) -> dict[str, Array]:
    """The table of a predictive distribution for those groups of a fit that are `defined`."""
    front = {}
    if is_vector(belief):
        labels = fit.model.labels.get("outcome") or next(iter(fit.model.labels.values()))
        belief, front = belief.marginals(), {"category": np.array(labels, dtype=object)}
    found = describe(belief, mass)
    if event is not None:
        found["log_probability"] = Event.of(event).log_probabilities(belief)[0]
        found["probability"] = np.exp(found["log_probability"])
    at = np.cumsum(defined) - 1
    wide = {k: np.where(defined, v[at].T, np.nan).T.reshape(len(at), -1) for k, v in found.items()}
    notes = explain(wide, np.broadcast_to(notes[:, None], wide["mean"].shape), defined[:, None])
    return long_table(fit._table.groups, {**front, **wide, "note": notes})
