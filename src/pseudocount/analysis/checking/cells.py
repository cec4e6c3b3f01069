"""The statistics by which one group's data are checked."""

from dataclasses import replace

import numpy as np

from pseudocount.core.declare.declarations import Arrays
from pseudocount.core.declare.replicates import Replication, Statistic
from pseudocount.core.hooks import stimulus_of
from pseudocount.core.problem import prediction
from pseudocount.core.problem.conjugate import ConjugateProblem
from pseudocount.core.record import Fitted
from pseudocount.core.rows import row_codes
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array


def replicated(
    fit: Fitted, group: Arrays, values: Arrays, how: Replication
) -> tuple[list[Statistic], Array]:
    """The statistics under draws of the coefficients, and a row of the group for each cell.

    A cell is a distinct stimulus, or a single row where order matters. A model that keeps only
    sufficient statistics has one cell, and simulates those.
    """
    problem = fit.problem
    if isinstance(problem, ConjugateProblem):
        if not (replicate := problem.specialisation.replicate):
            name = type(fit.model).__name__
            raise ParameterError(f"{name} keeps too little of its data to be checked")
        found = replicate(group, fit.parameters.to_rows(values), fit.origin.arguments.keys(), how)
        return [replace(one, n=one.n.astype(np.int64)) for one in found], np.zeros(1, dtype=int)
    stimulus = stimulus_of(group)
    first = cell = np.arange(len(group["trials"]))
    if not fit.model.ordered:
        first, cell = row_codes(list(stimulus.values()), len(cell))
    n = np.bincount(cell, group["trials"])
    design = {role: column[first] for role, column in stimulus.items()} | {"trials": n}
    used, kept = np.flatnonzero(n), n[cell] > 0
    predicted = prediction.outcomes(problem, values, design, group)[:, used]
    rows, cell = {role: v[kept] for role, v in group.items()}, np.searchsorted(used, cell[kept])
    return problem.outcome.replicated(predicted, n[used].astype(np.int64), cell, rows, how), first[
        used
    ]
