"""Integrals over the part of a posterior that has few draws.

The expectation of f >= 0 is the evidence of the likelihood times f, over the whole evidence. The
tail of a coefficient is the evidence under its truncated prior, which has no cliff to integrate.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pseudocount.core import rows
from pseudocount.core.declare.declarations import Arrays
from pseudocount.core.methods.choice import solve
from pseudocount.core.problem.problem import Problem, StepwiseProblem
from pseudocount.distributions import Finite, Mixture
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.posteriors.ladder import EVENLY_SPACED, QUADRATURE, SAMPLED, Tail
from pseudocount.distributions.posteriors.refined import HEAVY_TAIL, has_heavy_tail, table_of
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.engines.integration.marginals import QUADRATURE_NOISE
from pseudocount.engines.integration.target import Likelihood
from pseudocount.engines.solution import Points, Solution, add_note
from pseudocount.special.logs import Array, log_sum_exp

#: From m values of each free coefficient to m numbers.
Quantity = Callable[[Arrays], Array]

#: The tolerance of these integrals, whatever the fit's. Interpolation between them is no better.
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class _WeightedProblem(Problem):
    """Another problem, with its likelihood multiplied by a factor."""

    base: Problem
    factor: Quantity

    def each_group(self) -> Iterator[Arrays]:
        return self.base.each_group()

    def likelihood(self, group: Arrays) -> Likelihood:
        own = self.base.likelihood(group)

        def function(free: Arrays) -> Array:
            factor = np.asarray(self.factor(free), dtype=float)
            return np.where(factor > 0, own.function(free) + np.log(factor), -np.inf)

        return Likelihood(function, own.block, own.coupling)


@dataclass(frozen=True, eq=False)
class OneGroup:
    """One group of a problem that was solved by integration."""

    problem: Problem
    solution: Solution
    group: int

    def _share(self, change: Callable[[Problem], Problem]) -> Tail:
        """The evidence of the changed problem, over that of the group."""
        whole = self.solution.log_evidence[self.group]
        if np.isnan(whole):
            return Tail(np.nan, "under an improper prior there is no evidence to compare it with")
        if self.solution.engine != "integrate" or isinstance(self.problem, StepwiseProblem):
            return Tail(np.nan, "this kind of fit cannot be integrated again")
        how = self.problem.procedure
        how = replace(how, effort=replace(how.effort, tolerance=_TOLERANCE))
        table = rows.select(self.problem.table, np.array([self.group]))
        own = replace(self.problem, table=table, procedure=how)
        try:
            found = solve(change(own), evidence_only=True)
        except (ValueError, ArithmeticError) as error:  # as where a saved fit has no likelihood
            return Tail(np.nan, str(error))
        if not found.defined[0]:
            return Tail(-np.inf)
        trouble = "" if found.reliable[0] else str(found.notes[0])
        if not (trouble or self.solution.reliable[self.group]):
            trouble = str(self.solution.notes[self.group])
        return Tail(float(found.log_evidence[0] - whole), trouble)

    def expectation(self, factor: Quantity) -> Tail:
        """The log expectation of a function that is nowhere negative."""
        return self._share(
            lambda p: _WeightedProblem(p.model, p.table, p.parameters, p.procedure, p, factor)
        )

    def beyond(self, prior: Univariate, name: str, x: float, side: int) -> Tail:
        """The tail of a coefficient, if this is the whole of its prior."""
        if not (log_mass := prior.logsf(x) if side > 0 else prior.logcdf(x)) > -np.inf:
            return Tail(-np.inf)
        limits = (x, np.inf) if side > 0 else (-np.inf, x)
        found = self._share(lambda problem: problem.holding({name: prior.truncated(*limits)}))
        return found._replace(log=found.log + log_mass)


def reach_of(solution: Solution, table: Tabulated, of_function: bool = False) -> Array:
    """The score to which each member of a table holds."""
    if not of_function:
        return np.where(table.noise > 1.001 * QUADRATURE_NOISE, SAMPLED, QUADRATURE)
    joint = solution.joint
    even = not isinstance(joint, Points) or len(joint.values) == 1
    shares = isinstance(joint, Points) and any(v.ndim > 2 for v in joint.values.values())
    return np.full(table.batch_shape, EVENLY_SPACED if even and not shares else SAMPLED)


def with_rough_moments(problem: Problem, solution: Solution) -> Solution:
    """The solution with a note wherever the moments of a derived quantity rest on few draws."""
    notes = solution.notes
    for name, belief in solution.marginals.items():
        if name not in problem.parameters.coefficients and (table := table_of(belief)):
            rough = solution.defined & has_heavy_tail(table, reach_of(solution, table, True))
            notes = add_note(notes, rough, f"the mean and sd of {name} {HEAVY_TAIL}")
    return replace(solution, notes=notes)


def density_of(prior: Univariate) -> tuple[Univariate, float] | None:
    """A prior without its points and the log mass of the rest, if they are simply separated."""
    log_mass = 0.0
    if type(prior) is Mixture and kind_of(prior).atoms:
        kept = [i for i, part in enumerate(prior.components) if not isinstance(part, Finite)]
        log_mass = float(log_sum_exp(prior.log_weights[kept]))
        prior = Mixture([prior.components[i] for i in kept], log_weights=prior.log_weights[kept])
    return None if kind_of(prior).atoms else (prior, log_mass)
