"""The tails of one tabulated distribution, from integrals at a ladder of places.

The rungs are set by the table alone, and a stretch between two is halved until the normal score is
smooth over it. So a result does not depend on what else was asked, or in which order. Within one
side, both the place (the table's u) and the score are signed so that they rise outwards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.distributions.base import EXTRAPOLATED
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.logs import Array

#: The scores to which a table is used as it is. That of a sample just covers a 95% interval. The
#: quantiles of a function of one parameter reach 4.2, and quadrature reaches 7 or more.
SAMPLED, EVENLY_SPACED, QUADRATURE = 1.97, 3.0, 6.5
#: From there the table is joined to the first rung over this range of scores. It is enough for the
#: join to rise where the table is off by a quarter.
JOIN = 0.11
#: The table's score grows by this factor from rung to rung, which leaves most stretches smooth.
GROWTH = 1.5
#: Limits that bound the work. Neither has a deeper reason.
_MAX_RUNGS, _MAX_HALVINGS = 60, 7
#: A stretch is smooth if a parabola through three of its five log tails is this near the other two.
#: The quartic through all five is then several times nearer. The second number is relative, for
#: tails that only a logarithm can hold.
_MISFIT, _RELATIVE_MISFIT = 0.03, 1e-4
_NODES = np.linspace(0, 1, 5)
_TO_QUARTIC = np.linalg.inv(np.vander(_NODES))
_PARABOLA = np.array([[3, 0, 6, 0, -1], [-1, 0, 6, 0, 3]]) / 8
#: Where a stretch has knots. The ends are inset, so that neighbours share none.
_KNOTS = np.linspace(1e-6, 1 - 1e-6, 9)


class Tail(NamedTuple):
    """The log probability beyond a value: NaN if it cannot be had, and -inf if none was found."""

    log: float
    #: Why it cannot be trusted, if it cannot.
    trouble: str = ""


class Reach(NamedTuple):
    """How far one table holds, and how to go further."""

    score: float
    #: The tail above (side 1) or below (side -1) a value.
    tail: Callable[[float, int], Tail] | None
    #: Whether its mean and sd come from the draws alone.
    from_draws: bool = False
    #: One turn, if it is of an angle.
    turn: float = 0.0


class Side:
    """One tail of a single table. It gathers the knots that its questions need, and its doubts."""

    def __init__(self, table: Tabulated, reach: Reach, side: int) -> None:
        self.table, self.reach, self.side = table, reach, side
        self.doubts: list[str] = []
        self._knots: list[Array] = []
        self._first = self._rung(0)

    def _rung(self, k: int) -> float:
        score = self.side * (self.reach.score + JOIN) * GROWTH**k
        return self.side * float(self.table._place(np.asarray(score)))

    def _tail(self, place: float) -> Tail:
        x = float(self.table._stretch.value(np.asarray(self.side * place)))
        if self.reach.tail is None:
            return Tail(np.nan, "a copy of a marginal does not hold the likelihood")
        return (
            self.reach.tail(x, self.side) if self.table.low < x < self.table.high else Tail(-np.inf)
        )

    def _score(self, place: float) -> float:
        return -float(special.ndtri_exp(min(self._tail(place).log, -1e-9)))

    def _stretches(self, going_on: Callable[[float], bool]) -> Iterator[tuple[float, float]]:
        for k in range(_MAX_RUNGS):
            if k and not going_on(self._rung(k)):
                return
            yield self._rung(k), self._rung(k + 1)
        self.doubts.append(EXTRAPOLATED)

    def _cover(
        self, start: float, stop: float, wanted: Callable[[float, float], bool], depth: int = 0
    ) -> None:
        """Add knots over the parts of a stretch that are wanted."""
        if not wanted(start, stop):
            return
        if not np.isfinite((first := self._tail(start)).log):
            self.doubts.append(f"{EXTRAPOLATED}: {first.trouble}".removesuffix(": "))
            return
        middle = (start + stop) / 2
        places = [start, (start + middle) / 2, middle, (middle + stop) / 2, stop]
        # Where the tail ends inside the stretch, its inner places would be wasted.
        ended = not np.isfinite(self._score(stop))
        scores = np.array([np.inf if ended else self._score(place) for place in places])
        misfit = np.abs(_PARABOLA @ scores - scores[1::2]) * scores[1::2]
        smooth = (misfit < _MISFIT + _RELATIVE_MISFIT * scores[1::2] ** 2).all()
        if not smooth and depth < _MAX_HALVINGS:
            self._cover(start, middle, wanted, depth + 1)
            self._cover(middle, stop, wanted, depth + 1)
            return
        if not smooth:
            bound = f"{EXTRAPOLATED}; the tail there is at most {np.exp(first.log):.2g}"
            self.doubts.append(bound)
            self._knots.append(np.array([[start], [self._score(start)], [np.nan]]))
            return
        for trouble in filter(None, (self._tail(place).trouble for place in places)):
            self.doubts.append(f"the integral of a tail is {trouble}")
        if start == self._first and scores[0] <= self.reach.score:
            self.doubts.append("a tail holds much more than the draws show; lower the tolerance")
        quartic, width = _TO_QUARTIC @ scores, stop - start
        slopes = np.polyval(np.polyder(quartic), _KNOTS) / width
        self._knots.append(np.array([start + width * _KNOTS, np.polyval(quartic, _KNOTS), slopes]))

    def at_places(self, places: Array) -> None:
        """Make the tail right at these places."""
        places = np.maximum(places, self._first)
        for stretch in self._stretches(lambda place: bool(place <= places.max())):
            self._cover(*stretch, lambda a, b: bool(((places >= a) & (places <= b)).any()))

    def at_scores(self, low: Array, high: Array) -> None:
        """Make the tail right over these ranges of its true scores."""
        low, high = (np.fmax(v, self._score(self._first)) for v in (low, high))

        def wanted(a: float, b: float) -> bool:
            return bool((~(high < self._score(a)) & ~(low > self._score(b))).any())

        for stretch in self._stretches(lambda place: bool(self._score(place) <= high.max())):
            self._cover(*stretch, wanted)

    def knots(self) -> Array:
        """Rows of places, scores and slopes from the median outwards, with the table's signs."""
        table, side = self.table, self.side
        own = np.array([side * table.knots, side * table.scores, table.slopes])[:, ::side]
        own = own[:, own[1] > 0]
        if self._knots:
            seam = table._place(np.asarray(side * self.reach.score))
            join = np.array([side * seam, self.reach.score, table._score(seam)[1]])
            found = np.hstack(self._knots)
            found = found[:, np.argsort(found[0])]
            own = np.column_stack([own[:, own[1] < self.reach.score - 1e-6], join, found])
            rising = [np.diff(np.maximum.accumulate(v), prepend=-np.inf) > 0 for v in own[:2]]
            own = own[:, rising[0] & rising[1]]
            chords = np.diff(own[1]) / np.diff(own[0])
            own[2, 1:] = np.where(own[2, 1:] > 0, own[2, 1:], chords)
        return (own * [[side], [side], [1]])[:, ::side]


def joined(lower: Side, upper: Side) -> Tabulated:
    """The table with the knots that its sides have gathered."""
    table = lower.table
    middle = np.array([table.knots, table.scores, table.slopes])[:, table.scores == 0]
    knots, scores, slopes = np.hstack([lower.knots(), middle, upper.knots()])
    return Tabulated(**table.parameters | {"knots": knots, "scores": scores, "slopes": slopes})
