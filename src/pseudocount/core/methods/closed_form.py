"""Solving a problem whose one free prior is conjugate, or is made of conjugate parts."""

from collections.abc import Sequence

import numpy as np

from pseudocount.core.declare import joint
from pseudocount.core.declare.parameter_map import ParameterMap
from pseudocount.core.problem.conjugate import ConjugateProblem, has_closed_form
from pseudocount.core.problem.problem import Problem
from pseudocount.distributions import Dirichlet, Distribution, Finite, Flat, Mixture, Truncated
from pseudocount.engines.exact import conjugate
from pseudocount.engines.exact.enumerate import IMPOSSIBLE
from pseudocount.engines.solution import Solution, add_note, no_notes
from pseudocount.special.logs import Array

NO_EVIDENCE = "no evidence: the prior is improper"
_IMPROPER = (
    "no posterior: with this improper prior and so few data it is improper; give a proper prior"
)


def accepts(problem: Problem) -> bool:
    """Whether the problem has a closed form, and the user has not asked to integrate anyway."""
    free, engine = problem.parameters.free, problem.procedure.effort.engine
    if not isinstance(problem, ConjugateProblem) or len(free) != 1 or engine != "auto":
        return False
    if not has_closed_form(problem.model):
        return False
    ((name, prior),) = free.items()
    densities = [part for part in conjugate.leaves(prior) if not isinstance(part, Finite)]
    return bool(densities) and all(isinstance(d, problem.model.conjugates[name]) for d in densities)


def solve(problem: Problem, evidence_only: bool) -> Solution:
    """Update the prior in all the groups at once."""
    assert isinstance(problem, ConjugateProblem)
    model, parameters, s = problem.model, problem.parameters, problem.statistics
    ((name, prior),) = parameters.free.items()
    family = conjugate.Family(
        problem.size,
        update=lambda prior: model.posterior(prior, s),
        log_likelihood=lambda x: model.log_kernel(parameters.with_fixed(parameters.split(x)), s),
        centre=problem.centre,
    )
    posterior, log_evidence, defined = conjugate.update(family, prior)
    if isinstance(prior, Flat):  # With no data it stays flat, which a Normal cannot express.
        defined = defined & (s["n"] > 0)
    notes = add_note(no_notes(problem.size), ~defined, IMPOSSIBLE if prior.proper else _IMPROPER)
    some, ml = defined.any(), model.maximum_likelihood(s)
    if isinstance(prior, Truncated | Mixture) and name in ml and ml[name].ndim == 1:
        ml[name] = conjugate.restricted_maximum(family, prior, ml[name])
    return Solution(
        engine="conjugate",
        joint=posterior,
        marginals=parameters.split_belief(posterior) if some else {},
        ml={k: np.where(np.isinf(v), np.nan, v) for k, v in ml.items()},
        map=_mode(parameters, posterior) if some else {},
        log_evidence=np.where((s["n"] == 0) & ~np.isnan(log_evidence), 0.0, log_evidence),
        error=np.where(np.isnan(log_evidence), np.nan, 0.0),
        defined=defined,
        reliable=defined,
        notes=add_note(notes, defined & np.isnan(log_evidence), NO_EVIDENCE),
    )


def _mode(parameters: ParameterMap, posterior: Distribution) -> dict[str, Array]:
    if parameters.joint_prior and isinstance(posterior, joint.Joint):
        return joint.mode(posterior)
    if isinstance(posterior, Mixture) and isinstance(posterior.components[0], Dirichlet):
        return parameters.split(
            conjugate.mixture_mode(posterior, _dirichlet_peak, lambda x: np.zeros(len(x)))
        )
    return parameters.split(posterior.mode())


def _dirichlet_peak(parts: Sequence[Distribution], shares: Array) -> Array:
    alpha = np.stack([part.parameters["alpha"] for part in parts], axis=-1)
    return Dirichlet((alpha * shares[:, None]).sum(axis=-1)).mode()
