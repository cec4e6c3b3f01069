"""Events about a number, as people write them: "10", ">=8", "0.45..0.55"."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.numerics.ranges import log_outside, log_range
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array, log1mexp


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
        parts = [s.restrict(belief) for s in sides if s.log_probabilities(belief)[0] > -np.inf]
        logs = [part.log_mass for part in parts]  # type: ignore[attr-defined]
        return Mixture(parts, log_weights=logs) if len(parts) > 1 else parts[0]

    def log_probabilities(self, belief: Univariate) -> tuple[Array, Array]:
        """The log probabilities that it happens and that it does not, neither as 1 - the other."""
        if self.low == self.high:
            inside = belief.logpmf(self.low)
        else:
            inside = belief._call(log_range, belief, self.low, self.high)
        outside = belief._call(log_outside, belief, self.low, self.high)
        outside = np.where(inside < -1, log1mexp(inside), outside)
        return (outside, np.asarray(inside)) if self.negated else (np.asarray(inside), outside)
