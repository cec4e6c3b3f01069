"""From the arguments of `t_test` to each group's t, its degrees of freedom and effective size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.core.declare.declarations import Input, Values, unknown
from pseudocount.core.reading.source import Source, is_table
from pseudocount.core.rows import distinct_labels, group_sums, ratio, take_rows
from pseudocount.distributions.base import checked
from pseudocount.engines.solution import add_note, no_notes
from pseudocount.errors import DataError, LimitError, ParameterError
from pseudocount.special.logs import Array
from pseudocount.tables import Groups, Table
from pseudocount.tables.spelling import composed

_INPUTS = {
    "outcome": Input("number"),
    "minus": Input("number", default=0),
    "between": Input("label", default=""),
}
_MOST = 1e12
_PAIR = "first", "second"


class Statistic(NamedTuple):
    """A row for each group, the reason where there is no t, and what the effect size is."""

    table: Table
    reasons: Array
    effect: str


def _sizes(counts: list[Array]) -> dict[str, Array]:
    total = np.sum(counts, axis=0)
    size = total if len(counts) == 1 else ratio(counts[0] * counts[1], total, 0)
    return {"df": np.maximum(total - len(counts), 0), "size": size, "trials": total}


def from_t(reported: float | None, sizes: int | Sequence[int] | None, paired: bool) -> Statistic:
    """From a reported t, and the size of each sample."""
    if reported is None or sizes is None:
        raise ParameterError("give both t and n, as in t=2.5, n=20, or n=(20, 24) for two samples")
    t, n = checked("t", reported, "real"), np.atleast_1d(checked("n", sizes, "count"))
    if t.ndim or n.shape not in ((1,), (2,)) or (paired and len(n) == 2):
        raise ParameterError("give one t, and as n one size (of the pairs, if paired) or two")
    if n.min() < 1 or n.sum() <= len(n):
        raise ParameterError("n must be 2 or more; two samples need 3 in all, and neither empty")
    if max(abs(t), n.max()) > _MOST:
        raise LimitError(f"t and n can be up to {_MOST:g} in size")
    values = {"outcome": t[None], **_sizes(list(n[:, None]))}
    effect = "(first mean - second mean) / sd" if len(n) == 2 else "(mean - null value) / sd"
    return Statistic(Table(Groups.single(), np.zeros(1, np.intp), values), no_notes(1), effect)


def _two_samples(rows: Table, name: str, levels: ArrayLike | None) -> tuple[list[Table], list[str]]:
    labels = rows.values["between"]
    seen = distinct_labels(labels)
    chosen = seen if levels is None else [composed(str(level)) for level in np.atleast_1d(levels)]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise DataError(
            f"a t test compares two levels of {name}, which has {', '.join(seen[:10])}; "
            "name two with levels= (--levels)"
        )
    for level in (level for level in chosen if level not in seen):
        raise unknown(f"level of {name}", level, seen)
    return [take_rows(rows, labels == level) for level in chosen], [f"mean of {c}" for c in chosen]


def _samples(
    data: Any, other: ArrayLike | None, paired: bool, given: dict[str, Any]
) -> tuple[list[Table], list[str]]:
    """One sample or two, and a name for the mean of each."""
    levels, table = given.pop("levels", None), is_table(data)
    if data is None:
        raise ParameterError("give the data, or t and n")
    if other is not None and (table or given.keys() & {"minus", "between"}):
        raise ParameterError("give two lists, or one table with `minus` or `between`")
    if "between" in given and (paired or "minus" in given):
        raise ParameterError("`between` is for independent samples; pairs need two columns")
    if levels is not None and "between" not in given:
        raise ParameterError("`levels` needs `between`, the column that holds them")
    if paired and other is None and "minus" not in given:
        raise ParameterError("a paired test needs a second list, or a column named by `minus`")
    if other is not None and not paired:
        if "by" in given:
            raise ParameterError("to group two samples, give a table with `between` and `by`")
        both = [Source.of(_INPUTS, one, given).rows() for one in (data, other)]
        return both, ["first mean", "second mean"]
    rows = Source.of(_INPUTS, data, {"minus": other, **given}).rows()
    if "between" in given:
        return _two_samples(rows, given["between"] if table else "between", levels)
    if "minus" not in rows.values:
        return [rows], ["mean"]
    first, second = (given.get("outcome", "outcome"), given["minus"]) if table else _PAIR
    return [rows], [f"mean of ({first} - {second})"]


def from_data(
    data: Any, other: ArrayLike | None, paired: bool, mu: float, given: Values
) -> Statistic:
    """Student's t in each group, with a pooled variance for two samples."""
    if checked("mu", mu, "real").ndim:
        raise ParameterError("mu must be one number")
    samples, names = _samples(data, other, paired, dict(given))
    groups = samples[0].groups
    size = len(groups)
    counts, origins, shifts, squares, largest = [], [], [], np.zeros(size), np.zeros(size)
    for sample in samples:
        x, at = sample.values["outcome"] - sample.values.get("minus", 0), sample.index
        np.maximum.at(largest, at, np.abs(sample.values["outcome"]))
        # Deviations from one of the group's own values keep their digits at any offset.
        origins.append(np.zeros(size))
        origins[-1][at] = x
        x = x - origins[-1][at]
        counts.append(np.bincount(at, minlength=size).astype(float))
        shifts.append(ratio(group_sums(x, at, size), counts[-1]))
        squares += group_sums((x - shifts[-1][at]) ** 2, at, size)
    values = _sizes(counts)
    gap = (origins[0] - sum(origins[1:]) - mu) + (shifts[0] - sum(shifts[1:]))
    sd = np.sqrt(ratio(squares, values["df"]))
    few = (values["df"] < 1) | (values["size"] == 0)
    reasons = add_note(no_notes(size), few, "no t: there are too few observations")
    level = ~few & ~((sd > 4e-16 * largest) & np.isfinite(sd))
    reasons = add_note(reasons, level, "no t: the values do not vary, or are too extreme to square")
    if all(reasons):
        raise DataError(reasons[0] if size else "there are no observations")
    values["outcome"] = np.where(reasons == "", ratio(gap, sd) * np.sqrt(values["size"]), np.nan)
    notices = samples[0].notices + (samples[1].notices if other is not None and not paired else ())
    table = replace(samples[0], index=np.arange(size), values=values, notices=notices)
    less = f" {'-' if mu > 0 else '+'} {abs(mu):.15g}" * (mu != 0)
    text = " - ".join(names) + less
    return Statistic(table, reasons, f"({text}) / sd" if less or names[1:] else f"{text} / sd")
