"""Events about a number, as people write them: "10", ">=8", "0.45..0.55"."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.numerics.ranges import log_outside, log_range
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.logs import Array, log1mexp

#: Angles that differ by less than this share of a turn differ only by rounding.
_ROUNDING = 1e-12
#: The mass in each tail of a distribution that is not followed round the circle.
_NEGLIGIBLE = 1e-12
#: Each turn that an arc recurs in is an integral of its own, so this bounds the time.
_MOST_TURNS = 50


@dataclass(frozen=True)
class Event:
    """low <= x <= high, or with `negated` its opposite."""

    low: float
    high: float
    negated: bool = False

    @classmethod
    def of(cls, given: Any) -> Event:
        """From a number, a pair (low, high), or text."""
        try:
            if isinstance(given, str):
                event = cls._parse(given.strip())
            else:
                low, high = given if np.ndim(given) else (given, given)
                event = cls(float(low), float(high))
            if event.low <= event.high:
                return event
        except (TypeError, ValueError):
            pass
        raise ParameterError(f"cannot read {given!r} as a value or range, like 10, >=8 or 3..7")

    @classmethod
    def _parse(cls, text: str) -> Event:
        # 0...5 could end at 5 or at .5, so it is left to fail as a number.
        if ".." in text and "..." not in text:
            start, _, stop = text.partition("..")
            return cls(float(start), float(stop))
        operator, number = re.findall(r"^(<=|>=|!=|==|=|<|>|)(.*)$", text, re.DOTALL)[0]
        x = float(number)
        low = -np.inf if operator in ("<=", ">") else x
        high = np.inf if operator in (">=", "<") else x
        return cls(low, high, negated=operator in ("<", ">", "!="))

    def beside(self, greater: bool) -> Event:
        """The values on one side of it."""
        low, high = (-np.inf, self.high) if greater else (self.low, np.inf)
        return Event(low, high, negated=True)

    def describe(self, name: str) -> str:
        """The event in symbols, as a statement about `name`.

        >>> from pseudocount.core.fit.events import Event
        >>> Event.of("0.45..0.55").describe("theta"), Event.of(">0.5").describe("theta")
        ('0.45 <= theta <= 0.55', 'theta > 0.5')
        """
        low, high = (repr(float(v) + 0.0).removesuffix(".0") for v in (self.low, self.high))
        if self.low == self.high:
            return f"{name} {'!=' if self.negated else '='} {low}"
        if self.low == -np.inf:
            return f"{name} {'>' if self.negated else '<='} {high}"
        if self.high == np.inf:
            return f"{name} {'<' if self.negated else '>='} {low}"
        return (
            f"{name} < {low} or {name} > {high}" if self.negated else f"{low} <= {name} <= {high}"
        )

    def restrict(self, belief: Univariate) -> Univariate:
        """A distribution given that the event happens, which it must be able to."""
        if not self.negated:
            return belief.truncated(self.low, self.high)
        below, above = np.nextafter([self.low, self.high], [-np.inf, np.inf])
        sides = [Event(-np.inf, below), Event(above, np.inf)]
        sides = [side for side in sides if np.isfinite([side.low, side.high]).any()]
        return _within(sides, belief)

    def log_probabilities(self, belief: Univariate) -> tuple[Array, Array]:
        """The log probabilities that it happens and that it does not, neither as 1 - the other."""
        if self.low == self.high:
            inside = belief.logpmf(self.low)
        else:
            inside = belief._call(log_range, belief, self.low, self.high)
        outside = belief._call(log_outside, belief, self.low, self.high)
        outside = np.where(inside < -1, log1mexp(inside), outside)
        return (outside, np.asarray(inside)) if self.negated else (np.asarray(inside), outside)


def _within(ranges: list[Event], belief: Univariate) -> Univariate:
    """A distribution given that it lies in one of some separate ranges."""
    parts = [one.restrict(belief) for one in ranges if one.log_probabilities(belief)[0] > -np.inf]
    logs = [part.log_mass for part in parts]  # type: ignore[attr-defined]
    return Mixture(parts, log_weights=logs) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class Arc(Event):
    """An angle from low up to high, in whichever turn; or with `negated`, any other angle."""

    turn: float = field(kw_only=True)
    #: Whether its two ends belong to it.
    closed: bool = field(kw_only=True, default=True)

    @classmethod
    def round(cls, event: Event, turn: float) -> Arc:
        """An event on the circle. One side of a value is the half turn on that side of it."""
        low = event.high - turn / 2 if event.low == -np.inf else event.low
        high = event.low + turn / 2 if event.high == np.inf else event.high
        if not high - low < turn * (1 - _ROUNDING):
            raise ParameterError(
                f"a range of an angle must be shorter than its turn of {turn:g}, unlike "
                f"{event.low:g}..{event.high:g}"
            )
        return cls(low, high, event.negated, turn=turn)

    def beside(self, greater: bool) -> Arc:
        """The angles on one side of it, as far as the angle opposite its middle."""
        reach = (self.turn - (self.high - self.low)) / 2
        ends = (self.high, self.high + reach) if greater else (self.low - reach, self.low)
        return Arc(*ends, turn=self.turn, closed=False)

    def describe(self, name: str) -> str:
        if self.negated and self.low != self.high:
            return f"not {Event(self.low, self.high).describe(name)}"
        return super().describe(name).replace("<=", "<=" if self.closed else "<")

    def _ranges(self, belief: Univariate, negated: bool) -> list[Event]:
        """The arc, or the rest of the circle, in each turn that a distribution reaches."""
        turn, kind, (first, last) = self.turn, kind_of(belief), belief.support()
        start, width = self.low % turn, self.high - self.low
        if negated:
            start, width = start + width, turn - width
        # A point on an end is on it still if the change of turn has rounded it.
        slack = _ROUNDING * turn * (-1 if negated == self.closed else 1) if kind.atoms else 0.0
        first, last = np.min(first), np.max(last)
        if not last - first < _MOST_TURNS * turn:
            first = max(first, np.min(belief.ppf(_NEGLIGIBLE)) - turn)
            last = min(last, np.max(belief.isf(_NEGLIGIBLE)) + turn)
        if not last - first < _MOST_TURNS * turn:
            raise LimitError(f"{belief} spans over {_MOST_TURNS} turns; keep it within one")
        turns = np.arange(np.floor((first - start) / turn) - 1, np.ceil((last - start) / turn) + 1)
        ranges = [Event(low - slack, low + width + slack) for low in start + turn * turns]
        points = np.append(kind.points, [first, last] * kind.whole)
        # Where rounding leaves a sliver of a density, there is nothing to integrate.
        sliver = min(3 * _ROUNDING * turn, width / 4)
        return [
            one
            for one in ranges
            if min(one.high, last) - max(one.low, first) > sliver
            or ((points >= one.low) & (points <= one.high)).any()
        ]

    def restrict(self, belief: Univariate) -> Univariate:
        return _within(self._ranges(belief, self.negated), belief)

    def log_probabilities(self, belief: Univariate) -> tuple[Array, Array]:
        def total(negated: bool) -> Array:
            logs = [one.log_probabilities(belief)[0] for one in self._ranges(belief, negated)]
            return np.logaddexp.reduce([np.full(belief.batch_shape, -np.inf), *logs])

        return total(self.negated), total(not self.negated)
