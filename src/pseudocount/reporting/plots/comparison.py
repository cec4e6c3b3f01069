"""Models side by side: their probabilities, their Bayes factors, and how common each is."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pseudocount.analysis.evidence.selection import Frequencies
from pseudocount.analysis.evidence.weighing import Weighing
from pseudocount.display.numbers import from_log, significant
from pseudocount.distributions.numerics.probe import TIE
from pseudocount.errors import UndefinedError
from pseudocount.reporting.plots import choosing, forest, scales, style
from pseudocount.reporting.plots.choosing import Which
from pseudocount.reporting.plots.style import BLUE, GREY, INK, RED, Canvas
from pseudocount.reporting.plots.text import percent, shortened
from pseudocount.special.logs import Array

#: The most models that get a row each.
MODELS = 20
_LEADING = "{} most probable of {} models"


def _beside(ax: Axes, texts: list[str]) -> None:
    """A column of numbers to the right of a scale from 0 to 1, where no mark can hide them."""
    for row, text in enumerate(texts):
        ax.text(1.03, row, text, fontsize="small", verticalalignment="center")
    ax.set(xlim=(-0.02, 1.07 + 0.022 * max(map(len, texts))), xticks=np.linspace(0, 1, 5))
    ax.spines["bottom"].set_bounds(0, 1)


def _bars(canvas: Canvas, comparison: Weighing, logs: Array) -> None:
    kept, names = canvas.lowest(-logs, MODELS, _LEADING), list(comparison.fits)
    (ax,), y = forest.row_panels(canvas, 1, 2 * len(kept)), np.arange(len(kept))
    ax.barh(y, np.exp(logs[kept]), 0.6, color=style.SKY, label="after the data")
    prior = np.exp(comparison.prior.log_weights[kept])
    ax.plot(prior, y, label="before the data", **style.dots(INK, "D"))
    _beside(ax, [from_log(log) for log in logs[kept]])
    forest.name_rows(canvas, ax, [names[i] for i in kept], "model")
    style.label(ax, x="probability")
    canvas.caption = "The probability of each model, before the data and after."


def _factors(canvas: Canvas, ax: Axes, logs: Array, names: list[str], what: str) -> None:
    powers = (logs[:, 1] - logs[:, 0]) / scales.LN10
    drawn, y = forest.ranked(canvas, ax, powers, what)
    tie, size = np.abs(powers) <= TIE, 5 if len(powers) <= forest.NAMED else 2.5
    sides = [
        (f"favour {names[0]}", ~tie & (powers < 0), RED, "s"),
        (f"favour {names[1]}", ~tie & (powers > 0), BLUE, "o"),
        ("favour neither", tie, GREY, "D"),
    ]
    for words, where, colour, marker in sides:
        if where.any():
            x, rows = powers[drawn][where[drawn]], y[where[drawn]]
            if len(powers) <= forest.NAMED:
                style.segments(ax, (0, rows), (x, rows), color=colour, linewidth=0.7)
            words = style.entry(f"{words}: {where.sum():,}")
            scales.marks(canvas, ax, x, rows, style.dots(colour, marker, size) | {"label": words})
    scales.factors(ax.xaxis)
    style.label(ax, x=f"Bayes factor for {names[1]} against {names[0]}")
    canvas.caption = f"The Bayes factor for {names[1]} against {names[0]} in each {what}."


def _stacks(canvas: Canvas, ax: Axes, logs: Array, names: list[str], what: str) -> None:
    chances, best = np.exp(logs), logs >= logs.max(axis=1, keepdims=True) - TIE
    wins = best[best.sum(axis=1) == 1].sum(axis=0)
    drawn, y = forest.ranked(canvas, ax, 2 * logs.argmax(axis=1) - chances.max(axis=1), what)
    room = style.SERIES - (len(names) > style.SERIES)
    kept = np.sort(np.lexsort([-chances.sum(axis=0), -wins])[:room])
    parts = [(f"{names[k]}: best in {wins[k]:,}", chances[drawn, k]) for k in kept]
    if room < len(names):
        parts.append((f"{len(names) - room} others", np.delete(chances[drawn], kept, 1).sum(1)))
    left = np.zeros(len(y))
    for i, (name, share) in enumerate(parts):
        words = style.entry(name)
        look: dict[str, Any] = {"fc": style.COLOURS[i], "hatch": style.HATCHES[i], "ec": "white"}
        if len(logs) <= forest.NAMED:
            ax.barh(y, share, 0.8, left, lw=0, label=words, **look)
        else:
            ax.fill_betweenx(y, left, left + share, step="mid", lw=0, label=words, **look)
        left = left + share
    ax.set_xlim(0, 1)
    style.label(ax, x="posterior probability")
    canvas.caption = f"The posterior probability of each model in each {what}."


def of_comparison(
    canvas: Canvas, comparison: Weighing, mass: float, *, group: Which = None
) -> None:
    """A bar for each model. Groups get a row each: a Bayes factor, or shares of probability."""
    groups, names = comparison.groups, shortened(comparison.fits)
    at = choosing.positions(groups, group)
    logs, notes = comparison.log_posterior, comparison.notes()
    known = np.all(~np.isnan(logs[at]), axis=1)
    if not known.any():
        reason = next(filter(None, notes[at[0]]), "no model allows the data")
        raise UndefinedError(f"there is nothing to draw: {reason}")
    at, what = canvas.having(at, known, "evidence"), choosing.noun(groups)
    # That a model rules the data out is a result, and no cause for doubt.
    choosing.doubts(canvas, np.where(np.isfinite(comparison.relative), notes, "")[at], "fits")
    choosing.caveat(canvas, comparison.caveat())
    canvas.title = "Comparison of models"
    if len(at) == 1:
        _bars(canvas, comparison, logs[at[0]])
        choosing.single_out(canvas, groups, at)
        fits = comparison.fits.values()
        if not groups.names and any(fit.by and not fit.pooling for fit in fits):
            canvas.remark("This supposes that one model holds for all groups.")
        return
    (ax,) = forest.row_panels(canvas, 1, len(at))
    if len(names) == 2:
        _factors(canvas, ax, comparison.relative[at], names, what)
    else:
        _stacks(canvas, ax, logs[at], names, what)
    forest.name_groups(canvas, ax, groups, at)


def of_selection(canvas: Canvas, selection: Frequencies, mass: float) -> None:
    """Each model's frequency in the population, and the probability that it is the commonest."""
    columns = selection.columns(mass)
    kept = canvas.lowest(-columns["frequency"], MODELS, _LEADING)
    shown, y = {name: v[kept] for name, v in columns.items()}, np.arange(len(kept))
    left, right = canvas.panels(2, (3.4, 1.4 + 0.3 * len(kept)))
    forest.intervals(left, y, shown["frequency"], (shown["eti_low"], shown["eti_high"]), mass, "")
    left.lines[0].set_label(f"mean and {percent(mass)} interval")
    left.set_xlim(-0.02, 1.02)
    right.barh(y, shown["protected_exceedance"], 0.6, color=style.SKY)
    _beside(right, [significant(p, 3) for p in shown["protected_exceedance"]])
    for ax, words in ((left, "frequency in the population"), (right, "protected exceedance")):
        ax.axvline(1 / len(selection.exceedance), label="all equal", **style.GUIDE)
        forest.name_rows(canvas, ax, list(shown["model"]), "model", 20)
        style.label(ax, x=words)
    risk = significant(selection.omnibus_risk, 3)
    canvas.remark(f"The probability that all are equally common (omnibus risk) is {risk}.")
    if selection.doubts:
        canvas.remark(f"Note: {selection.doubts}.")
    choosing.caveat(canvas, selection.weighing.caveat())
    canvas.title = "How common each model is"
    canvas.caption = (
        f"The share of the population that follows each model, with its {percent(mass)} interval, "
        "and the probability that the model is the commonest (protected exceedance)."
    )
