"""Beliefs about an angle, whose ranges are arcs in whichever turn they are written."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from pseudocount.analysis.decisions.expectation import Cells
from pseudocount.analysis.integrated import from_quantiles
from pseudocount.core.fit.events import Event
from pseudocount.distributions import Mixture, Truncated, VonMises
from pseudocount.distributions.base import Distribution, Univariate
from pseudocount.distributions.combined.mixture import StackedMixture
from pseudocount.distributions.combined.stacked import reshaped, stacked
from pseudocount.distributions.numerics.probe import flattened, kind_of
from pseudocount.distributions.posteriors.refined import Refined, plain
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.logs import Array, log_sum_exp

#: Angles are compared in so many steps of a turn, so that rounding does not part x from x + 2 pi.
_STEPS = 2.0**40
#: A belief with no bounds is followed round until this much is left, for at most so many turns.
_LEFT, _MAX_TURNS = 1e-12, 1000
#: A belief is to one side or the other of a value if no more than this is half a turn away.
_OPPOSITE = 1e-3
#: So many quantiles give an estimate of an angle about three digits.
_QUANTILES = 4096


def _parts(belief: Distribution) -> Iterator[Distribution]:
    if isinstance(belief, StackedMixture):
        yield from _parts(belief.stacked)
    elif isinstance(belief, Mixture):
        for component in belief.components:
            yield from _parts(component)
    else:
        yield belief


def turn_of(belief: Distribution) -> float:
    """One turn, if a belief is about an angle; otherwise zero."""
    for part in _parts(belief):
        if turn := np.max(getattr(part, "period", 0), initial=0):
            return float(turn)
        if isinstance(part, Truncated) and (turn := turn_of(part.base)):
            return turn
        if isinstance(part, Refined) and (turn := max(one.turn for one in part.reaches.flat)):
            return turn
    return 0.0


def has_sides(belief: Univariate, cuts: Array, turn: float) -> bool:
    """Whether "above" and "below" these values can mean only one thing."""
    x, belief = cuts.reshape(-1, *[1] * len(belief.batch_shape)), plain(belief)
    if isinstance(belief, VonMises):  # Its own turn is part of its definition.
        return bool((np.abs(x - belief.loc) <= turn / 2).all())
    return bool((belief.cdf(x - turn / 2) + belief.sf(x + turn / 2) < _OPPOSITE).all())


def in_one_turn(belief: Univariate, turn: float) -> Univariate:
    """A belief whose values lie about their circular mean, as a mixture's need not."""
    if not (turn and isinstance(belief, Mixture)):
        return belief
    size = int(np.prod(belief.batch_shape))
    centres = np.hstack([np.reshape(plain(part).mean(), (size, -1)) for part in _parts(belief)])
    if (np.ptp(centres, axis=1) <= turn / 2).all() or not kind_of(belief).density:
        return belief
    shares, weights = (
        (np.arange(_QUANTILES) + 0.5) / _QUANTILES,
        np.full(_QUANTILES, 1 / _QUANTILES),
    )
    each = [from_quantiles(one.ppf(shares), weights, turn) for one in flattened(plain(belief))]
    return reshaped(stacked(each), belief.batch_shape)


class Arcs(Cells):
    """The partition of a circle. Odd cells are the cuts, and the first cell passes through 0."""

    def __init__(self, states: Iterable[Hashable], turn: float) -> None:
        self.labels, self.turn = {}, turn
        ends = np.array([[event.low, event.high] for event in map(Event.of, states)]).ravel()
        if not np.isfinite(ends).all():
            raise ParameterError(
                "an angle has no side above or below a value, since it may be given in any turn; "
                f"give an arc with both its ends, such as 0..{turn / 2:.6g}"
            )
        self._steps, first = np.unique(self._step(ends), return_index=True)
        self.cuts = ends[first] - turn * np.round(ends[first] / turn - self._steps / _STEPS)
        bounds = np.concatenate([self.cuts[-1:] - turn, np.repeat(self.cuts, 2)])
        self.low, self.high = bounds[:-1], bounds[1:]

    def _step(self, x: Array | float) -> Array:
        return np.asarray(np.round(np.asarray(x) / self.turn * _STEPS) % _STEPS)

    def within(self, state: Hashable) -> Array:
        event, count = Event.of(state), len(self.low)
        first, last = self.find(np.array([event.low, event.high]))
        inside = (np.arange(count) - first) % count <= (last - first) % count
        whole = event.high - event.low > self.turn * (1 - 1 / _STEPS)
        return np.asarray((inside | whole) != event.negated)

    def find(self, x: Array) -> Array:
        at = sum(np.searchsorted(self._steps, self._step(x), side) for side in ("left", "right"))
        return np.asarray(at % len(self.low))

    def jumps(self, belief: Univariate) -> Array:
        low, high = (np.asarray(v) for v in belief.support())
        if not np.isfinite(high - low).all():
            low, high = (np.asarray(v) for v in plain(belief).interval(1 - _LEFT))
        if not (count := np.ceil(np.max(high - low) / self.turn) + 1) <= _MAX_TURNS:
            raise LimitError(f"this angle is spread over more than {_MAX_TURNS:,} turns")
        start = np.floor(low / self.turn)
        turns = start + np.arange(count).reshape(-1, 1, *[1] * start.ndim)
        x = self.cuts.reshape(-1, *[1] * start.ndim) + self.turn * turns
        return x.reshape(-1, *start.shape)

    def _from_tails(self, belief: Univariate) -> Array:
        line, count = super()._from_tails(belief), len(self.low)
        return np.stack([log_sum_exp(line[..., cell::count]) for cell in range(count)], axis=-1)
