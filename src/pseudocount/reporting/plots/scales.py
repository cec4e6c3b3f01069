"""An axis of Bayes factors, and a place for values that no axis can hold."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis

from pseudocount.reporting.plots import shapes, style
from pseudocount.reporting.plots.style import Canvas, Look
from pseudocount.special.logs import Array

#: Bayes factors are drawn as their logs to base 10, since they soon pass the range of floats.
LN10 = float(np.log(10))


def factors(axis: Axis, threshold: float | None = None) -> None:
    """Mark an axis of logs with the factors themselves, and take in at least 1/10 to 10."""
    ax, across = axis.axes, isinstance(axis, XAxis)
    rule, limit = (ax.axvline, ax.set_xlim) if across else (ax.axhline, ax.set_ylim)
    reach = np.log10(threshold or 10)
    low, high = axis.get_data_interval()
    limit(shapes.padded(min(low, -reach), max(high, reach), 0.06))
    ax.locator_params("x" if across else "y", integer=True, nbins=6, steps=[1, 2, 3, 5, 10])
    axis.set_major_formatter(lambda p, _: f"{10.0**p:g}" if abs(p) < 4 else f"1e{p:.0f}")
    rule(0, **style.BASELINE)
    if threshold:
        rule(reach, label=f"BF of {threshold:g}, either way", **style.GUIDE)
        rule(-reach, **style.GUIDE)


def infinite(canvas: Canvas, axis: Axis, values: Array, places: Array, colour: str) -> None:
    """Put an arrowhead on the edge for each value that is infinitely far along an axis."""
    across = isinstance(axis, XAxis)
    edges = axis.axes.get_yaxis_transform() if across else axis.axes.get_xaxis_transform()
    for edge, marker in enumerate("<>" if across else "v^"):
        if (there := places[values == (np.inf if edge else -np.inf)]).size:
            points = (np.full(len(there), edge), there)[:: 1 if across else -1]
            axis.axes.plot(*points, transform=edges, clip_on=False, **style.dots(colour, marker))
            canvas.remark("An arrowhead on the edge is a value infinitely far that way.")


def marks(canvas: Canvas, ax: Axes, x: Array, rows: Array, look: Look) -> None:
    """A mark in each row, or an arrowhead where x is infinite."""
    ax.plot(x, rows, **look)
    infinite(canvas, ax.xaxis, x, rows, look["color"])
