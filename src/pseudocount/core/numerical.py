"""Solving a model that has no closed form."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pseudocount.core import functions
from pseudocount.core.binding import Prepared
from pseudocount.distributions import Finite
from pseudocount.engines.exact import enumerate as enumeration
from pseudocount.engines.integration import groups
from pseudocount.engines.integration.assemble import groups_piled_at_prior_bounds
from pseudocount.engines.integration.integrate import Effort, PriorSpace
from pseudocount.engines.integration.target import Likelihood, checked_call, require_numbers
from pseudocount.engines.solution import Solution, add_note
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array
from pseudocount.tables import Table

if TYPE_CHECKING:
    from pseudocount.core.model import Model, Values

M = TypeVar("M", bound="Model")

#: The keywords of `fit` that are for the engine.
ENGINE_KEYWORDS = (*(field.name for field in fields(Effort)), "n_jobs")


def with_effort(model: M, arguments: Mapping[str, Any]) -> tuple[M, dict[str, Any]]:
    """A copy of the model that works as the arguments say, and the other arguments."""
    own = {k: v for k, v in arguments.items() if k in ENGINE_KEYWORDS and v is not None}
    model = copy.copy(model)
    model._n_jobs = own.pop("n_jobs", model._n_jobs)
    if model._n_jobs == 0 or not isinstance(model._n_jobs, int | None):
        raise ParameterError(f"n_jobs must be a number of workers, or -1, not {model._n_jobs!r}")
    model._effort = replace(model._effort, **own)
    return model, {k: v for k, v in arguments.items() if k not in ENGINE_KEYWORDS}


def _count(values: Values) -> int:
    return max(map(len, values.values()), default=1)


def likelihood(model: Model, group: Values) -> Likelihood:
    """A group's likelihood, in blocks that keep its arrays small."""
    prepared = Prepared(model, group, group)

    def function(free: Values) -> Array:
        found = np.asarray(model.log_likelihood(prepared.parameters(free), prepared.rows))
        count = _count(free)
        if found.shape not in ((), (1,), (count,)):
            raise ParameterError(
                f"for {count} values of the parameters and {len(group['outcome'])} rows, "
                f"{type(model).__name__} gives a log likelihood of shape {found.shape}; its "
                "response must have shape (values, rows)"
            )
        return np.broadcast_to(found, count)

    return Likelihood(function, max(1, model.block_size // max(1, len(group["outcome"]))))


def each_likelihood(model: Model, free: Values, table: Table) -> Array:
    """The log likelihood of m values in every group, with shape (m, groups)."""
    found = np.empty((_count(free), len(table.groups)))
    for column, group in zip(found.T, model._each_group(table), strict=True):
        own = model._likelihood(group)
        for start in range(0, len(column), own.block):
            part = slice(start, start + own.block)
            values = {name: v[part] for name, v in free.items()}
            with np.errstate(all="ignore"):
                column[part] = checked_call(own.function, values, len(column[part]))
            require_numbers(
                column[part], values or {k: np.array([v]) for k, v in model._fixed.items()}
            )
    return found


def _windows(model: Model, priors: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    """The range of each angle whose prior goes all the way round."""
    found = {}
    for name, prior in priors.items():
        period = model.parameters[name].period or getattr(prior, "period", None)
        if period and not isinstance(prior, Finite):
            low, high = prior.support()
            if abs(high - low - period) < 1e-9 * period and not hasattr(prior, "components"):
                found[name] = (low, high)
    return found


def solve(model: Model, table: Table, evidence_only: bool) -> Solution:
    """Enumerate if every prior is finite, and otherwise integrate."""
    names = [name for name in model.parameters if name not in model._fixed]
    priors: dict[str, Any] = {name: model._marginal_prior(name) for name in names}
    if all(isinstance(prior, Finite) for prior in priors.values()):
        solution = enumeration.solve(
            lambda v: model._log_kernel(v, table), priors, len(table.groups)
        )
    else:
        problem = PriorSpace(priors, _windows(model, priors))
        solution = groups.solve(
            model._likelihood,
            model._each_group(table),
            problem,
            model._effort,
            model._n_jobs,
            evidence_only,
        )
        solution = _with_cautions(model, problem, solution)
    if evidence_only:
        return solution
    return _with_own_cautions(model, table, functions.with_derived(model, solution))


def _with_own_cautions(model: Model, table: Table, solution: Solution) -> Solution:
    found = [list(model._cautions(group)) for group in model._each_group(table)]
    for text in dict.fromkeys(text for texts in found for text in texts):
        where = np.array([text in texts for texts in found])
        cautions = where if solution.cautions is None else where | solution.cautions
        solution = replace(solution, notes=add_note(solution.notes, where, text), cautions=cautions)
    return solution


def _with_cautions(model: Model, problem: PriorSpace, solution: Solution) -> Solution:
    notes, cautions = solution.notes, np.zeros(len(solution.notes), dtype=bool)
    for name, posterior in solution.marginals.items():
        natural = model.parameters[name].low, model.parameters[name].high
        bounds = (
            {}
            if name in problem.windows
            else groups_piled_at_prior_bounds(problem.priors[name], posterior, natural)
        )
        for bound, where in bounds.items():
            text = f"{name} is pressed against its prior's bound at {bound:.4g}; if it can lie "
            text += "beyond that, widen the prior"
            notes = add_note(notes, where & solution.reliable, text)
            cautions |= where & solution.reliable
    improper = not all(prior.proper for prior in problem.priors.values())
    notes = add_note(notes, solution.defined & improper, "no evidence: the prior is improper")
    return replace(solution, notes=notes, cautions=cautions)
