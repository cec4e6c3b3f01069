"""Which kind of problem a model makes."""

from pseudocount.core import hooks
from pseudocount.core.declare.procedure import Procedure
from pseudocount.core.problem.conjugate import ConjugateProblem
from pseudocount.core.problem.pooled import PooledProblem
from pseudocount.core.problem.problem import Problem
from pseudocount.errors import ParameterError


def keeps_statistics(model: hooks.Declaration) -> bool:
    """Whether the model has sufficient statistics that still describe its likelihood."""
    return (
        isinstance(model, hooks.ConjugateDeclaration)
        and not any(parameter.each for parameter in model.parameters.values())
        and not hooks.overrides_likelihood(model, since="log_kernel")
    )


def problem_kind(model: hooks.Declaration, procedure: Procedure) -> type[Problem]:
    """The class that reads the model's data, and joins them to it."""
    if keeps_statistics(model):
        return PooledProblem if procedure.pooling else ConjugateProblem
    if procedure.pooling:
        raise ParameterError(
            f"{type(model).__name__} cannot pool, since it has its own likelihood or a parameter "
            "that varies by a column"
        )
    return Problem
