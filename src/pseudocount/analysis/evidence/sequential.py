"""Evidence over time: the estimates and the Bayes factor after each observation."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pseudocount.analysis.reweighting import EachStep
from pseudocount.core import binding, numerical, summary
from pseudocount.core.conjugate import ConjugateModel
from pseudocount.core.data import in_order
from pseudocount.core.fit import Fit
from pseudocount.core.model import Model, Values
from pseudocount.core.null import BayesFactor, against
from pseudocount.core.source import Source
from pseudocount.display import notebook
from pseudocount.errors import DataError, ParameterError, PseudocountWarning, UndefinedError
from pseudocount.special.logs import Array
from pseudocount.tables import Groups, Table


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The results after each row of the data. `step` counts the rows of a group from 1."""

    #: A fit in which each row, with those before it in its group, is a group of its own.
    _steps: Fit
    _rows: Table
    _null: Mapping[str, Any] | None
    _alternative: str

    @cached_property
    def bayes_factor(self) -> BayesFactor:
        """The Bayes factor after each row, in the order of `summary`."""
        return against(self._steps, self._null or {}, self._alternative)

    def _columns(self, mass: float) -> dict[str, Array]:
        test, solution = self.bayes_factor if self._null else None, self._steps._solution
        wide = summary.wide_summary(self._steps, mass, test)
        if isinstance(self._steps.model, EachStep) and solution.peak is not None:
            reweighted = solution.defined & np.isnan(solution.peak)
            wide["note"] = notes = wide["note"].copy()
            notes[reweighted] = np.vectorize(_unsought, "O")(notes[reweighted])
        return summary.long_table(self._steps._table.groups, wide)

    def summary(self, mass: float = 0.95) -> Any:
        """A fit's summary for each group and step."""
        return self._steps._frame(self._columns(mass))

    def _crossings(self, threshold: float) -> dict[str, Array]:
        if not threshold > 1:
            raise ParameterError(
                f"the threshold is a Bayes factor above 1, like 10, not {threshold}"
            )
        log_bf10, index, groups = self.bayes_factor.log_bf10, self._rows.index, self._rows.groups
        crossed = np.flatnonzero(np.abs(log_bf10) >= np.log(threshold) - 1e-12)
        reached, first = np.unique(index[crossed], return_index=True)

        def at_crossing(values: Array, otherwise: Any = None) -> Array:
            column = np.full(len(groups), otherwise, dtype=object)
            column[reached] = values[crossed[first]].tolist()
            return column

        never = f"neither BF10 nor BF01 reaches {threshold:g}"
        columns = {
            "step": at_crossing(self._steps._table.groups.columns[-1]),
            "n": at_crossing(self._steps._n),
            "favours": at_crossing(np.where(log_bf10 > 0, "H1", "H0")),
            "log_bf10": at_crossing(log_bf10, np.nan).astype(float),
            "note": at_crossing(self.bayes_factor.note, never),
        }
        return summary.with_groups(groups, np.arange(len(groups)), columns)

    def first_crossing(self, threshold: float = 10) -> Any:
        """A data frame with, for each group, the first step where BF10 or BF01 reaches a value."""
        return self._steps._frame(self._crossings(threshold))

    def _repr_html_(self) -> str:
        lines = summary.heading(self._steps, 0.95)
        if self._null:
            lines.append(self.bayes_factor._direction())
        return notebook.table(self._columns(0.95), lines, len(self._steps.by), self._steps.notices)

    def __repr__(self) -> str:
        return f"<History of {self._steps.model} over {len(self._rows.index):,} rows>"


def _unsought(note: str) -> str:
    others = [part for part in note.split("; ") if not part.startswith(("no ml", "no map"))]
    return "; ".join(
        [*others, "no ml or map: they are found only at the steps that are integrated"]
    )


def sequential(
    model: Model,
    data: Any,
    *,
    null: Mapping[str, Any] | None = None,
    alternative: str = "two-sided",
    **arguments: Any,
) -> History:
    """Fit after each row of the data, in their order, in time linear in their number.

    The other arguments are those of `fit`, and `null` and `alternative` those of `summary`.
    A model with no sufficient statistics is integrated at some steps and reweighted between them,
    where it has no `ml` or `map`. Priors that are scaled to the data are scaled to all the rows.

    >>> import pseudocount as pc
    >>> history = pc.sequential(pc.models.Proportion(), [1] * 10, null={"theta": 0.5})
    >>> history.first_crossing(10)["step"][0]
    7
    """
    model, arguments = numerical.with_effort(model, arguments)
    source = Source.of(model._inputs(), data, arguments)
    rows = in_order(source.rows())
    if not len(rows.index):
        raise DataError("there are no observations to follow")
    each = np.arange(len(rows.index))
    step = each - np.searchsorted(rows.index, rows.index) + 1
    front = summary.with_groups(rows.groups, rows.index, {"step": step})
    steps = replace(rows, groups=Groups(tuple(front), tuple(front.values())), index=each)
    bound: Any
    if isinstance(model, ConjugateModel):
        steps = replace(steps, values=model.statistics(_as_totals(rows.values)))
        bound = model._bind(steps)
        steps = replace(steps, values=_running(bound, bound._statistics(steps), rows.index))
    else:
        steps, whole = (binding.completed(model, table) for table in (steps, rows))
        bound = EachStep(model._bind(model._reduce(whole)))
    solution = bound._solve(steps)
    if not solution.defined.any():
        raise UndefinedError(f"{bound}: {solution.notes[-1]}")
    fit = Fit(bound, model, steps, solution, source.arguments, source.files)
    if (doubtful := solution.defined & ~solution.reliable).any():
        warnings.warn(fit._trouble(doubtful), PseudocountWarning, stacklevel=2)
    return History(fit, rows, null, alternative)


def _as_totals(values: Values) -> dict[str, Array]:
    """Each row as the totals of itself alone."""
    zero = np.zeros(len(values["outcome"]))
    moments = {f"{role}_mean": v for role, v in values.items()}
    return {**values, **moments, **{f"{role}_m2": zero for role in values}, "rows": zero + 1}


def _running(model: ConjugateModel, s: Values, group: Array) -> dict[str, Array]:
    """Each row's statistics merged with all earlier ones of its group.

    Merging pairs, then pairs of pairs, takes linear time and keeps centred statistics centred.
    """

    def merged(left: Values, right: Values, same: Array) -> dict[str, Array]:
        index = np.concatenate([np.flatnonzero(same), np.arange(len(same))])
        both = {k: np.concatenate([left[k][same], right[k]]) for k in s}
        return model.merge(both, index, len(same))

    def every(values: Values, part: slice) -> dict[str, Array]:
        return {k: v[part] for k, v in values.items()}

    result = {k: v.copy() for k, v in s.items()}
    if len(group) < 2:
        return result
    odd, before_odd, even = slice(1, None, 2), slice(0, -1, 2), slice(2, None, 2)
    pairs = merged(every(s, before_odd), every(s, odd), group[before_odd] == group[odd])
    at_odd = _running(model, pairs, group[odd])
    count = len(group[even])
    at_even = merged(every(at_odd, slice(count)), every(s, even), group[odd][:count] == group[even])
    for k in result:
        result[k][odd], result[k][even] = at_odd[k], at_even[k]
    return result
