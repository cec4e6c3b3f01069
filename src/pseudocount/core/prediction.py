"""The outcomes that a model predicts for a design."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.core.binding import Prepared
from pseudocount.core.data import each_group
from pseudocount.distributions import Distribution, Mixture
from pseudocount.distributions.combined.stacked import stacked
from pseudocount.engines.integration.marginals import thinned
from pseudocount.engines.solution import Points
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.logs import Array
from pseudocount.tables import Groups, Table

if TYPE_CHECKING:
    from pseudocount.core.model import Model, Values

#: Points times rows times groups in one predictive distribution.
_ROOM, _FEWEST_POINTS = 20_000_000, 256


def mixed(each: Distribution, log_weights: Array) -> Distribution:
    """The mixture over the last batch axis."""
    shape = np.broadcast_shapes(log_weights.shape, each.batch_shape)
    if shape[-1] == 1:
        return each.broadcast_to(shape)[..., 0]
    return Mixture.over(each.broadcast_to(shape), np.broadcast_to(log_weights, shape))


def fewer(points: Points, size: int) -> Points:
    """Exactly `size` points, some perhaps of no weight, that stand for one group's."""
    at, weights = thinned(np.exp(points.log_weights), size)
    at = np.pad(at, (0, size - len(at)), mode="edge")
    log_weights = np.pad(np.log(weights), (0, size - len(weights)), constant_values=-np.inf)
    return Points({name: values[at] for name, values in points.values.items()}, log_weights)


def outcomes(
    model: Model, values: Values, rows: Values, seen: Values, last: int | None = None
) -> Any:
    """The outcome's distribution in each row, or in the `last` few, with shape (m, rows)."""
    prepared, width = Prepared(model, rows, seen), len(rows["trials"])
    count = max(map(len, values.values()), default=1)
    size = min(count, max(1, model.block_size // max(1, width)))
    blocks = []
    for start in range(0, count, size):
        at = np.minimum(np.arange(start, start + size), count - 1)
        parameters = prepared.parameters({name: v[at] for name, v in values.items()})
        with np.errstate(all="ignore"):
            block = model._outcome(parameters, prepared.rows).broadcast_to((size, width))
        blocks.append(block[:, np.arange(width - (last or width), width)])
    shape = (len(blocks) * size, last or width)
    return stacked(blocks)._rebuild(lambda v, event: v.reshape(*shape, *event)[:count])


def as_rows(
    model: Model, future: Values, groups: tuple[int, ...] = ()
) -> tuple[tuple[int, ...], dict[str, Array]]:
    """The shape to which a design and the groups broadcast, and its columns made flat."""
    future = {"trials": np.ones(()), **future}
    wide = {role for role, column in model.columns.items() if column.many}
    shapes = {role: v.shape[: v.ndim - (role in wide)] for role, v in future.items()}
    try:
        shape = np.broadcast_shapes(groups, *shapes.values())
    except ValueError:
        among = (
            f", and with the {groups[0]} groups on a last axis (try x[:, None])" if groups else ""
        )
        raise ParameterError(f"the design's shapes must broadcast{among}: {shapes}") from None
    rests = {role: v.shape[len(shapes[role]) :] for role, v in future.items()}
    return shape, {
        k: np.broadcast_to(v, shape + rests[k]).reshape(-1, *rests[k]) for k, v in future.items()
    }


def averaged(model: Model, joint: Points, future: Values, table: Table) -> Distribution:
    """Each group's predictive. Where order matters, the design follows the fitted rows."""
    *batch, count = joint.log_weights.shape
    shape, design = as_rows(model, future, tuple(batch))
    groups = math.prod(batch)
    for role, column in design.items():
        if column.shape[1:] != table.values[role].shape[1:]:
            raise ParameterError(
                f"{role} needs {table.values[role].shape[1]} values on its last axis"
            )
    width = math.prod(shape) // groups
    size = min(count, _ROOM // max(1, math.prod(shape) + model.ordered * len(table.index)))
    if size < min(count, _FEWEST_POINTS):
        raise LimitError("that is too many predictions at once; take some groups with fit[[...]]")
    each, weights = [], []
    for i, seen in enumerate(each_group(table)):
        points = fewer(joint[i] if batch else joint, size)
        rows = {role: column[i::groups] for role, column in design.items()}
        if model.ordered:
            rows = {role: np.concatenate([seen[role], column]) for role, column in rows.items()}
        each.append(outcomes(model, points.values, rows, seen, width))
        weights.append(points.log_weights)
    whole = stacked(each, axis=2)._rebuild(
        lambda v, event: np.moveaxis(v, 0, 2).reshape(*shape, size, *event)
    )
    return mixed(whole, np.reshape(weights, (*batch, size)))


def design_table(model: Model, rows: Values) -> Table:
    """A table of one group that has these stimuli and, as yet, no observations."""
    count = len(rows["trials"])
    nothing = np.full(count, "" if model.columns["outcome"].kind == "label" else 0.0)
    values = {**rows, "outcome": nothing, "trials": np.zeros(count)}
    return Table(Groups.single(), np.zeros(count, dtype=np.intp), values)


def require_fixed(model: Model) -> None:
    """Refuse a model with a parameter that is not held at a value."""
    if free := [k for k, v in model.priors.items() if isinstance(v, Distribution) or callable(v)]:
        raise ParameterError(
            f"give {type(model).__name__} a value for {', '.join(free)}, or use prior_predictive"
        )


def _for_design(
    model: Model, design: Mapping[str, Any]
) -> tuple[Model, tuple[int, ...], Values, Table]:
    shape, rows = as_rows(model, model._future(design))
    table = design_table(model, rows)
    return model._bind(table), shape, rows, table


def given_parameters(model: Model, design: Mapping[str, Any]) -> Distribution:
    """The outcome's distribution under a model whose parameters are all fixed."""
    model, shape, rows, _ = _for_design(model, design)
    require_fixed(model)
    return outcomes(model, {}, rows, rows)._rebuild(lambda v, event: v.reshape((*shape, *event)))


def from_priors(model: Model, design: Mapping[str, Any]) -> Distribution:
    """The outcome's distribution averaged over the priors."""
    model, shape, rows, table = _for_design(model, design)
    solution = model._solve(table)
    if not (solution.reliable.all() and isinstance(solution.joint, Points)):
        raise ParameterError(f"there is no prior predictive: {solution.notes[0]}")
    size = min(solution.joint.log_weights.size, max(_FEWEST_POINTS, _ROOM // len(table.index)))
    points = fewer(solution.joint[0], size)
    each = outcomes(model, points.values, rows, rows)
    each = each._rebuild(lambda v, event: np.swapaxes(v, 0, 1).reshape(*shape, size, *event))
    return mixed(each, points.log_weights)
