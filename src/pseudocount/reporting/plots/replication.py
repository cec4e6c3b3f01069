"""A predictive check: observed statistics beside the intervals of their replications."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pseudocount.analysis.checking.checks import Replicated
from pseudocount.core.rows import row_codes
from pseudocount.distributions.combined.turns import unbroken
from pseudocount.errors import UndefinedError
from pseudocount.reporting.plots import choosing, forest, style
from pseudocount.reporting.plots.cells import Cells
from pseudocount.reporting.plots.choosing import Which
from pseudocount.reporting.plots.style import BLUE, INK, PANELS, RED, SKY, Canvas, Look
from pseudocount.reporting.plots.text import percent, short
from pseudocount.special.logs import Array

#: The most cells in one panel.
_CELLS = 400


def value_text(values: ArrayLike) -> str:
    """One value of a stimulus, in words."""
    value = np.ravel(values)[0]
    if value != value or (isinstance(value, str) and not value):
        return "(empty)"
    return f"{value:.6g}" if isinstance(value, float) else short(value)


def _draw(ax: Axes, cells: Mapping[str, Array], place: Array, mass: float, upright: bool) -> None:
    """Each cell's interval, prediction and observation, at its place on the other axis."""

    def point(value: Array, where: Array | slice = slice(None)) -> tuple[Array, Array]:
        return (place[where], value[where]) if upright else (value[where], place[where])

    observed, low, high = (cells[k] for k in ("observed", "eti_low", "eti_high"))
    many, outside = len(place) > forest.NAMED, (observed < low) | (observed > high)
    look = Look(color=SKY, linewidth=1 if many else 3.5, label=f"{percent(mass)} of replications")
    style.segments(ax, point(low), point(high), **look)
    look = style.dots(BLUE, "_" if upright else "|", 3 if many else 9)
    ax.plot(*point(cells["predicted"]), label="predicted", **look)
    ax.plot(*point(observed, ~outside), label="observed", **style.dots(INK, "o", 2 if many else 4))
    if outside.any():
        look = style.dots(RED, "X", 4 if many else 7) | {"markeredgewidth": 0}
        ax.plot(*point(observed, outside), label="observed, outside", **look)


def _forest(canvas: Canvas, check: Replicated, columns: Mapping[str, Array], index: Array) -> None:
    """A panel for each statistic, and a row for each group."""
    names = canvas.first(list(dict.fromkeys(columns["statistic"])), PANELS, "statistics")
    at = canvas.first_groups(np.unique(index), forest.NAMED)
    for ax, name in zip(forest.row_panels(canvas, len(names), len(at)), names, strict=True):
        own = (columns["statistic"] == name) & (index <= at[-1])
        cells = {k: v[own] for k, v in columns.items()}
        _draw(ax, cells, np.searchsorted(at, index[own]), check.mass, upright=False)
        forest.name_groups(canvas, ax, check.fit.groups, at)
        ax.locator_params(axis="x", nbins=5)
        style.label(ax, x=short(name, 40))


def _abscissa(check: Replicated, cells: Mapping[str, Array]) -> tuple[Array, str]:
    """The trial, or the one number that tells the cells apart, or else their rank."""
    if check.fit.model.ordered:
        return cells["trial"], "trial"
    count = len(cells["n"])
    varying = [k for k in check.stimuli if len(row_codes([cells[k]], count)[0]) > 1]
    if len(varying) == 1 and (x := cells[varying[0]]).dtype.kind == "f" and not np.isnan(x).any():
        return x, short(varying[0])
    rank = np.argsort(np.argsort(cells["predicted"], kind="stable"))
    return rank + 1, "stimulus, by rank of its prediction"


def _panels(canvas: Canvas, check: Replicated, columns: Mapping[str, Array], index: Array) -> None:
    """A panel for each group and statistic, with the stimuli along it."""
    names = canvas.first(list(dict.fromkeys(columns["statistic"])), PANELS, "statistics")
    at = canvas.first_groups(np.unique(index), PANELS // len(names))
    masks = ((i, k, (index == i) & (columns["statistic"] == k)) for i in at for k in names)
    shown = [(i, name, np.flatnonzero(mask)) for i, name, mask in masks if mask.any()]
    axes = canvas.panels(len(shown), columns=2 if len(names) == 2 else 3)
    for ax, (i, name, own) in zip(axes, shown, strict=True):
        x, words = _abscissa(check, {k: v[own] for k, v in columns.items()})
        kept = np.argsort(x, kind="stable")[choosing.spaced(len(x), _CELLS)]
        if len(kept) < len(x):
            canvas.omit(f"A panel has at most {_CELLS} values, evenly spaced among all.")
        _draw(ax, {k: v[own[kept]] for k, v in columns.items()}, x[kept], check.mass, upright=True)
        if x.dtype.kind != "f":
            style.whole_ticks(ax)
        style.label(ax, words, short(name, 40), choosing.heading(check.fit.groups, i))


def _unbroken(
    canvas: Canvas, check: Replicated, cells: Cells, columns: Mapping[str, Array]
) -> dict[str, Array]:
    """The columns with no seam among the mean angles, nor among the angles of a stimulus."""
    found, means = dict(columns), columns["statistic"] == "mean"
    if means.any() and (turn := cells.outcome_turn()):
        shift, centres = np.zeros(len(means)), columns["predicted"][means]
        shift[means] = unbroken(centres, turn) - centres
        found |= {k: columns[k] + shift for k in ("observed", "predicted", "eti_low", "eti_high")}
    for role, column in cells.stimulus.items():
        name = check.fit.origin.arguments.get(role, role)
        numbers = column.ndim == 1 and column.dtype.kind == "f" and not np.isnan(column).any()
        if numbers and name in check.stimuli and (turn := cells.turn_of(role)):
            found[name] = unbroken(columns[name], turn)
    if any(new is not columns[k] and (new != columns[k]).any() for k, new in found.items()):
        canvas.remark(choosing.MOVED)
    return found


def of_check(canvas: Canvas, check: Replicated, mass: float, *, group: Which = None) -> None:
    """The intervals are those that the check was made with, whatever `mass` is."""
    fit, index, columns = check.fit, check.index, check.columns
    kept = np.isin(index, choosing.with_posterior(canvas, fit, group))
    if (lacking := kept & np.isnan(columns["eti_low"])).any():
        why = columns["note"][lacking][0]
        if (lacking == kept).all():
            raise UndefinedError(f"there is nothing to draw: {why}")
        canvas.omit(f"Left out: {lacking.sum():,} of {kept.sum():,} values ({why}).")
    if not kept.any():
        raise UndefinedError("there is nothing to draw: no observations")
    kept &= ~lacking & check.informative
    columns, index = {k: v[kept] for k, v in columns.items()}, index[kept]
    if choosing.has_trials(fit):
        columns = _unbroken(canvas, check, Cells(fit, index[0], 1), columns)
    single = len(row_codes([index, columns["statistic"]], len(index))[0]) == len(index)
    (_forest if single else _panels)(canvas, check, columns, index)
    canvas.title = "Predictive check"
    canvas.caption = (
        f"Each observed value beside the central {percent(check.mass)} of its values in "
        f"{check.draws:,} replications that were simulated from the posterior. Crosses lie outside."
    )
