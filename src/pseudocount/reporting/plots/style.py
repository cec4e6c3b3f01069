"""Colours, and the canvas through which every plot makes its panels and writes its words."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.typing import LineStyleType
from numpy.typing import ArrayLike

from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.reporting.plots.text import choose_fonts, literal, shortened, warn_of_boxes, words
from pseudocount.special.logs import Array

# From the palette of Okabe and Ito, which all kinds of colour vision can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#737373", "#1A1A1A"

COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, INK)
DASHES: list[LineStyleType] = ["-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (8, 2))]
MARKERS = ("o", "s", "^", "D", "v", "P")
HATCHES = ("", "///", "...", "xxx", "\\\\\\", "ooo")
#: How many series one panel can tell apart, and how many panels a figure has at most.
SERIES, PANELS = len(COLOURS), 12
#: About how many characters of a label, and of the smaller footnote, fit in an inch.
_LABEL_PITCH, _NOTE_PITCH = 13, 15

_XY = tuple[ArrayLike, ArrayLike]
_Item = TypeVar("_Item")


class Look(TypedDict, total=False):
    """The keywords of matplotlib with which a line, or a set of marks, is drawn."""

    alpha: float
    color: str
    label: str
    linestyle: LineStyleType
    linewidth: float
    marker: str
    markeredgewidth: float
    markerfacecolor: str
    markersize: float
    zorder: float


#: A line that is there to be compared with, and one that marks zero.
GUIDE: Look = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 1}
BASELINE: Look = GUIDE | {"linestyle": "-"}


def line(i: int) -> Look:
    """The look of a series, which never differs from another by colour alone."""
    return {"color": COLOURS[i], "linestyle": DASHES[i], "linewidth": 1.6}


def dots(colour: str = BLUE, marker: str = "o", size: float = 5, hollow: bool = False) -> Look:
    """The look of points that are not joined."""
    look = Look(color=colour, marker=marker, markersize=size, linestyle="none", zorder=3)
    return look | {"markerfacecolor": "none"} if hollow else look


def segments(ax: Axes, start: _XY, stop: _XY, **look: Unpack[Look]) -> None:
    """Many separate strokes from (x, y) to (x, y), as one artist."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(*start, *stop, np.nan)
    x, y = (np.column_stack([a, b, gap]).ravel() for a, b in ((x0, x1), (y0, y1)))
    ax.plot(x, y, solid_capstyle="butt", **look)


def label(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Name the axes and the panel."""
    room = np.array(ax.get_position().size) * ax.figure.bbox.size / ax.figure.dpi
    across, up = np.maximum(room * _LABEL_PITCH, 30).astype(int)
    if x is not None:
        ax.set_xlabel(literal(x, across))
    if y is not None:
        ax.set_ylabel(literal(y, up))
    if title is not None:
        ax.set_title(literal(title, across + 8), fontsize="medium" if across > 45 else "small")


def name_ticks(axis: Axis, labels: Iterable[object], width: int = 28) -> None:
    """Put labels at 0, 1, 2 and so on. Rows run from the top down."""
    texts = shortened(labels, width)
    axis.set_ticks(range(len(texts)), [literal(text) for text in texts])
    if isinstance(axis, YAxis):
        axis.axes.set_ylim(len(texts) - 0.4, -0.6)
    elif len(texts) * max(map(len, texts)) > 36:
        for text in axis.get_ticklabels():
            text.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")


def whole_ticks(ax: Axes) -> None:
    """Put ticks on whole numbers only, along the bottom."""
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)


def number(name: str, value: ArrayLike) -> float:
    """An option that must be one number."""
    if (found := checked(name, value, "real")).ndim:
        raise ParameterError(f"{name} must be one number, not {value!r:.60}")
    return float(found)


def entry(text: str) -> str:
    """A user's label for a legend, which would drop one that starts with an underscore."""
    return literal(" " * text.startswith("_") + text)


@dataclass
class Canvas:
    """Where one plot is drawn, and what it has to say about itself."""

    #: The user's own axes, if any.
    given: Axes | Sequence[Axes] | Array | None = None
    pyplot: bool = False
    kind: str = ""
    title: str = ""
    #: What it shows, in words that can stand in for it.
    caption: str = ""
    figure: Figure = field(init=False, repr=False)
    axes: list[Axes] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def panels(
        self, count: int = 1, size: tuple[float, float] | None = None, columns: int = 3
    ) -> list[Axes]:
        """Axes in rows. `size` is that of each in inches."""
        if self.given is not None:
            return self._adopted(count)
        columns = 2 if count == 4 and columns == 3 else min(columns, count)
        rows = math.ceil(count / columns)
        width, height = size or ((6.8, 3.5) if count == 1 else (3.3, 2.6))
        self.open(width * columns, height * rows + 0.5 * (count > 1))
        grid = self.figure.add_gridspec(rows, columns)
        return [self.add(grid[i]) for i in range(count)]

    def open(self, width: float, height: float) -> None:
        """Make the figure."""
        if self.pyplot:
            from matplotlib import pyplot  # which chooses a backend, so files are made without it

            self.figure = pyplot.figure(figsize=(width, height), layout="constrained")
        else:
            self.figure = Figure(figsize=(width, height), layout="constrained")

    def add(self, place: SubplotSpec) -> Axes:
        """One more panel."""
        ax = self.figure.add_subplot(place)
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize="small")
        self.axes.append(ax)
        return ax

    def _adopted(self, count: int) -> list[Axes]:
        axes = list(np.ravel(np.array(self.given, dtype=object)))
        if not all(isinstance(ax, Axes) for ax in axes):
            raise ParameterError(f"ax must be matplotlib axes, not {self.given!r:.60}")
        if len(axes) != count:
            raise ParameterError(
                f"this plot has {count} panel{'s' * (count > 1)}, but ax holds {len(axes)}; give "
                "as many axes, or choose less to show with parameter= or group="
            )
        self.figure, self.axes = axes[0].figure, axes
        return axes

    def omit(self, text: str) -> None:
        """Say, on the plot, what is not drawn."""
        self.omissions += [text] * (text not in self.omissions)

    def remark(self, text: str) -> None:
        """Say, on the plot, what a reader must know of what is drawn."""
        self.remarks += [text] * (text not in self.remarks)

    def first(self, items: Sequence[_Item], most: int, what: str) -> list[_Item]:
        """As many items as there is room for."""
        if len(items) > most:
            self.omit(f"Only the first {most} of {len(items):,} {what} are drawn.")
        return list(items[:most])

    def first_groups(self, at: Array, most: int) -> Array:
        """The places of as many groups as there is room for."""
        return at[self.first(range(len(at)), most, "groups")]

    def lowest(self, keys: Array, most: int, what: str) -> Array:
        """The places of the `most` lowest keys, in order. `what` is like "best {} of {} bets"."""
        if len(keys) > most:
            self.omit(f"Only the {what.format(most, f'{len(keys):,}')} are drawn.")
        return np.sort(np.argsort(keys, kind="stable")[:most])

    def having(self, at: Array, has: Array, what: str) -> Array:
        """Those of some groups that have what it takes to be drawn."""
        if not has.all():
            self.omit(f"Left out for want of {what}: {(~has).sum():,} of {len(at):,} groups.")
        return at[has]

    def _legend(self) -> None:
        found: dict[str, Artist] = {}
        for ax in self.axes:
            handles, names = ax.get_legend_handles_labels()
            found |= {k: v for k, v in zip(names, handles, strict=True) if k not in found}
        if not found:
            return
        owner = self.axes[0] if self.given is not None or len(self.axes) == 1 else self.figure
        legend = partial(
            owner.legend, handles=found.values(), labels=found, frameon=False, fontsize="small"
        )
        if self.given is not None:
            legend()
        elif len(self.axes) == 1:
            right = 1.17 if self.axes[0].child_axes else 1.0  # A second scale needs room.
            legend(loc="upper left", bbox_to_anchor=(right, 1))
        else:
            fits = int(self.figure.get_figwidth() / (0.6 + 0.062 * max(map(len, found))))
            rows = math.ceil(len(found) / max(fits, 1))
            legend(loc="outside upper center", ncols=math.ceil(len(found) / rows))

    def finish(self) -> None:
        """Add the legend and the footnote."""
        self._legend()
        if note := " ".join(self.omissions + self.remarks):
            look: dict[str, Any] = {"fontsize": "small", "color": "#555555", "ha": "left"}
            inches = self.figure.bbox.width / self.figure.dpi
            if self.given is None:
                self.figure.supxlabel(literal(note, int(inches * _NOTE_PITCH)), x=0.01, **look)
            else:
                ax = self.axes[-1]
                text = literal(note, max(30, int(ax.get_position().width * inches * _NOTE_PITCH)))
                under = (ax.transAxes, ax.xaxis.label)
                ax.annotate(text, (0, 0), (0, -4), under, "offset points", va="top", **look)
        # `literal` escapes for matplotlib's own parser, whatever the user's settings say.
        for drawn in words(self._owners()):
            if re.search(r"[^\w\s.,:;()=+-]|_|[^\x00-\x7f]", drawn.get_text()):
                drawn.set(usetex=False, parse_math=True)

    def choose_fonts(self) -> None:
        """Give the words of this plot the fonts that they need, and warn if there are none."""
        warn_of_boxes(choose_fonts(self._owners()))

    def _owners(self) -> Sequence[Artist]:
        return self.axes if self.given is not None else [self.figure]
