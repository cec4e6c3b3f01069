"""From rows of weighted draws to tables with Monte Carlo errors. No row affects another.

A score is the normal quantile of a cumulative probability; u is x stretched over the real line.
"""

import numpy as np
import scipy
from scipy import special

from pseudocount.distributions.posteriors.tabulated import ERROR_SCORES, Tabulated
from pseudocount.engines.integration.smoothing import BINS, Bins, lattice_gains, nearby, smoothed
from pseudocount.special.logs import Array
from pseudocount.special.stirling import LOG_2PI
from pseudocount.special.stretch import REACH, Stretch

#: The outermost tails of a sample, and the share of a variance that they may hold if it is known.
_OUTER_TAIL, _OUTER_SHARE = 3e-4, 0.3
#: The knots reach to this score, a tail of about 1 in 6,000.
_LAST_SCORE = 3.6
#: Knots are drawn, so many times over, to where the log density jumps by more than so many standard
#: errors. A jump of one then counts as this much of a score. All three were set by trial.
_REFINEMENTS, _JUMP, _JUMP_WORTH = 3, 3.5, 0.5
#: Beyond this score, a quantile is averaged over about so many draws. Both were set by trial.
_TAIL, _TAIL_DRAWS = 1.9, 1.5
#: The variance between replicates is itself noisy. It is widened by the first factor, and gets this
#: share of the variance that the effective sample size predicts, so that two errors cover 95%.
_WIDENING, _STEADYING = 1.35, 0.02
_STEPS = np.arange(BINS + 1)
#: Orthonormal waves over the bins and the two tails. Shorter ones would not survive smoothing.
_WAVES = np.cos(np.pi * np.arange(24)[:, None] * (np.arange(BINS + 2) + 0.5) / (BINS + 2))
_WAVES /= np.linalg.norm(_WAVES, axis=1, keepdims=True)


def _interpolated(at: Array, known: Array, values: Array) -> Array:
    return np.array([np.interp(*row) for row in zip(at, known, values, strict=True)])


def _rising(values: Array) -> Array:
    """The rows, with ties moved apart by a few units of rounding."""
    ramp = _STEPS * 2e-15 * np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-3)
    return np.maximum.accumulate(values - ramp, axis=1) + ramp


class _Sorted:
    """Draws in rising order. Half of each one's weight is spread to either neighbour."""

    def __init__(self, x: Array, weights: Array, low: Array, high: Array) -> None:
        rows, size = x.shape
        counted = weights > 0
        self.order = np.argsort(x if counted.all() else np.where(counted, x, np.inf), axis=1)
        self.first = np.arange(rows)[:, None] * size
        self.order += self.first
        self.last = self.first + np.array([[np.count_nonzero(row) - 1] for row in counted])
        self.x, self.weights = x, weights.take(self.order)
        # Large temporary arrays cost more than the arithmetic, so these are filled in place.
        self.below, self.squares = np.cumsum(self.weights, axis=1), self.weights / 2
        self.below -= self.squares
        np.cumsum(np.square(self.weights, out=self.squares), axis=1, out=self.squares)
        self.inside = (
            np.maximum(np.maximum(np.nextafter(low, np.inf), low + 1 / REACH), -REACH),
            np.minimum(np.minimum(np.nextafter(high, -np.inf), high - 1 / REACH), REACH),
        )

    def locate(self, p: Array) -> tuple[Array, Array]:
        """The flat positions of the draws round each quantile, and the share of the way between."""
        found = zip(self.below, np.broadcast_to(p, (len(self.x), p.shape[-1])), strict=True)
        after = self.first + np.array([below.searchsorted(own) for below, own in found])
        pair = np.minimum(np.stack([np.maximum(after - 1, self.first), after]), self.last)
        start, end = self.below.take(pair)
        return pair, np.clip((p - start) / (end - start + 1e-300), 0, 1)

    def values(self, positions: Array) -> Array:
        """The draws at some flat positions, strictly within the bounds."""
        return np.clip(self.x.take(self.order.take(positions)), *self.inside)

    def binned(self, scores: Array, stretch: Stretch) -> tuple[Array, Array, Array, Array]:
        """The u at some scores, the draws after them, and the masses and squares between them."""
        p = special.ndtr(scores)
        pair, share = self.locate(p)
        u = stretch.place(self.values(pair))
        squares = self.squares.take(pair) - self.weights.take(pair) ** 2 / 2
        u, squares = (v[0] + share * (v[1] - v[0]) for v in (u, squares))
        masses = np.diff(p)
        return _rising(u), pair[1], masses, np.maximum(np.diff(squares), 1e-9 * masses)

    def deviations(self, after: Array, replicates: int) -> Array:
        """`Bins.deviations` from the replicates, with a bin for each tail as well."""
        rows, size = self.x.shape
        lengths = np.diff(after, prepend=self.first, append=self.first + size)
        cells = self.order // (size // replicates)
        cells *= BINS + 2
        cells += np.repeat(
            np.tile(np.arange(BINS + 2, dtype=np.uint8), rows), lengths.ravel()
        ).reshape(rows, size)
        masses = np.bincount(cells.ravel(), self.weights.ravel(), rows * replicates * (BINS + 2))
        masses = masses.reshape(rows, replicates, -1)
        masses -= masses.sum(axis=2, keepdims=True) * masses.sum(axis=1, keepdims=True)
        return masses * np.sqrt(replicates / (replicates - 1))


def _knots(draws: _Sorted, stretch: Stretch) -> tuple[Array, Array, Array, Array, Array]:
    """Scores that are even, but closer at gaps and cliffs, and what `binned` gives for them."""
    first, last = special.ndtri(np.minimum(draws.below.take([draws.first, draws.last]), 1))
    first, last = np.clip(first, -_LAST_SCORE, -0.1), np.clip(last, 0.1, _LAST_SCORE)
    scores = first + (last - first) * _STEPS / BINS
    u, after, masses, squares = draws.binned(scores, stretch)
    for _ in range(_REFINEMENTS):
        # The noise is capped, so that a gap is seen even where it holds less than one draw.
        noise = squares / masses**2
        noise = _JUMP * np.sqrt(np.minimum(noise[:, 1:] + noise[:, :-1], 2))
        jumps = np.maximum(np.abs(np.diff(np.log(masses / np.diff(u)))) - noise, 0)
        if not (some := jumps.any(axis=1)).any():
            break
        lengths = np.zeros(scores.shape)
        lengths[:, 1:] = (last - first) / BINS
        for side in (lengths[:, 1:-1], lengths[:, 2:]):
            side += _JUMP_WORTH * np.minimum(jumps, 2) / 2
        lengths = np.cumsum(lengths[some], axis=1)
        scores[some] = _interpolated(lengths[:, -1:] * _STEPS / BINS, lengths, scores[some])
        u, after, masses, squares = draws.binned(scores, stretch)
    return scores, u, after, masses, squares


def _evened(u: Array, scores: Array, counts: Array) -> Array:
    """The knots, diffused over a few draws in the tails, where one heavy draw would crowd them."""
    reach = np.minimum(_TAIL_DRAWS / counts[:, 1:], BINS / 10) * (np.abs(scores[:, 1:-1]) > _TAIL)
    steps = np.diff(scores)
    pull = 2 * reach**2 / (steps[:, 1:] + steps[:, :-1])
    before, after = np.zeros((2, *u.shape))
    before[:, 1:-1], after[:, 1:-1] = pull * steps[:, 1:], pull * steps[:, :-1]
    middle = u[:, BINS // 2, None]
    bands = -before.ravel()[1:], (1 + before + after).ravel(), -after.ravel()[:-1]
    return _rising(
        middle + scipy.linalg.lapack.dgtsv(*bands, (u - middle).ravel())[3].reshape(u.shape)
    )


def _scale(quantiles: Array) -> Array:
    """Where an unbounded stretch turns from linear to logarithmic: sooner if the tails are heavy.

    A normal's central 98% is 1.8 times as wide as its central 80%. The other numbers put the turn
    near the root of the degrees of freedom for Student's t.
    """
    body = np.maximum(quantiles[3] - quantiles[1], 1e-15 * np.abs(quantiles[2]) + 1e-100)
    heaviness = (quantiles[4] - quantiles[0]) / body - 1.8
    return body * 0.5 / np.clip(heaviness, 1 / 6, 2)


def _eased(stretch: Stretch, quantiles: Array) -> Stretch:
    """The stretch with each bound moved away if the density is level there, as no log is needed.

    It is level if the mass within a distance of the bound grows about as that distance does.
    """
    bounds = []
    for bound, own in ((stretch.low, quantiles), (stretch.high, quantiles[::-1])):
        near, far, middle = own[:3] - bound
        power = np.log(10) / np.log(far / near)
        bounds.append(np.where((power > 3 / 4) & (power < 4 / 3), bound - middle, bound))
    return stretch._replace(low=bounds[0], high=bounds[1])


def _slopes(u: Array, scores: Array) -> Array:
    """dz/du at the knots, such that the density has no corners (Delbourgo and Gregory, 1983)."""
    widths, rises = np.diff(u), np.diff(scores)
    chords, a = rises / widths, 1 / rises
    both, b, c = (v[:, 1:] + v[:, :-1] for v in (a, chords / widths, 1 / widths))
    logs = np.log(chords)
    inner = logs[:, :-1] + np.diff(logs) * widths[:, :-1] / (widths[:, :-1] + widths[:, 1:])
    ends = logs[:, [0, -1]] + np.clip(logs[:, [0, -1]] - inner[:, [0, -1]], -0.5, 0.5)
    slopes = np.exp(np.column_stack([ends[:, 0], inner, ends[:, 1]]))
    for _ in range(4):  # each of Jacobi's steps cuts the error by half or more
        rest = c - a[:, :-1] * slopes[:, :-2] - a[:, 1:] * slopes[:, 2:]
        root = np.abs(rest) + np.sqrt(rest**2 + 4 * both * b)
        slopes[:, 1:-1] = np.where(rest > 0, root / (2 * both), 2 * b / root)
    return slopes


def _sum_error(terms: Array, replicates: int, gain: Array) -> Array:
    """The standard error of the sum of each row's terms, whose expectation is zero."""
    predicted = gain * np.array([np.square(row).sum() for row in terms])
    if replicates == 1:
        return np.sqrt(predicted)
    between = (terms.reshape(len(terms), replicates, -1).sum(axis=2) ** 2).sum(axis=1)
    return np.sqrt(_WIDENING * between * replicates / (replicates - 1) + _STEADYING * predicted)


def _moments(
    draws: _Sorted, weights: Array, stretch: Stretch, replicates: int, gain: Array
) -> dict[str, Array]:
    """The mean and sd with their errors; NaN where the outermost draws hold too much of them."""
    x = draws.x - stretch.centre
    x[weights == 0] = 0
    x /= stretch.scale
    first = weights * x
    shift = first.sum(axis=1, keepdims=True)
    x -= shift
    np.multiply(weights, x, out=first)
    second = np.multiply(first, x, out=x)
    variance, known = second.sum(axis=1), np.ones((2, len(x)), dtype=bool)
    if not all(stretch.bounds):
        pair = draws.locate(np.array([_OUTER_TAIL, 1 - _OUTER_TAIL]))[0] - draws.first
        for i, (order, start, end) in enumerate(zip(draws.order, pair[0], pair[1], strict=True)):
            outer = np.concatenate([order[: start[0] + 1], order[end[1] :]])
            known[0, i] = np.abs(first.take(outer)).sum() <= _OUTER_SHARE / 5 * abs(first[i]).sum()
            known[1, i] = known[0, i] and second.take(outer).sum() <= _OUTER_SHARE * variance[i]
    scale, sd = np.ravel(stretch.scale), np.sqrt(variance)
    mean_error = _sum_error(first, replicates, gain)
    second -= np.multiply(weights, variance[:, None], out=first)
    sd_error = _sum_error(second, replicates, gain) / (2 * sd + 1e-300)
    return {
        "average": np.where(known[0], np.ravel(stretch.centre + stretch.scale * shift), np.nan),
        "sd": np.where(known[1], scale * sd, np.nan),
        "average_error": np.where(known[0], scale * mean_error, np.nan),
        "sd_error": np.where(known[1], scale * sd_error, np.nan),
    }


def _independent(squares: Array, masses: Array, p: Array) -> Array:
    """The deviations of independent draws, in the bins and the two tails."""
    tails = np.column_stack([p[:, 0], 1 - p[:, -1]])
    ends = tails * (squares / masses)[:, [0, -1]]
    waves = np.sqrt(np.column_stack([ends[:, 0], squares, ends[:, 1]]))[:, None] * _WAVES
    shares = np.column_stack([tails[:, 0], masses, tails[:, 1]])[:, None]
    return waves - waves.sum(axis=2, keepdims=True) * shares


def _errors(raw: Array, p: Array, deviations: Array, changes: Array) -> tuple[Array, Array]:
    """The variances of the smoothed cdf p, which was `raw`, and of the log density."""
    before = np.cumsum(deviations[..., :-1], axis=2)
    after = before.copy()
    after[..., 1:] = before[..., :1] + np.cumsum(np.diff(p)[:, None] * changes, axis=2)
    after -= (after - before)[..., -1:] * p[:, None]
    shape = p * (1 - p)
    noise, whole, removed = ((v**2).sum(axis=1) / shape for v in (after, before, after - before))
    # Whatever smoothing has moved, beyond the noise that it should remove, is taken for bias.
    bias = np.maximum(nearby((p - raw) ** 2 / shape, 4) - nearby(removed, 8), 0)
    variances = nearby(_WIDENING * noise + _STEADYING * whole, 4) + bias
    return shape * variances, _WIDENING * nearby((changes**2).sum(axis=1), 4)


@np.errstate(all="ignore")
def from_samples(
    x: Array,
    weights: Array,
    low: Array | float,
    high: Array | float,
    replicates: int = 1,
    worth: float = 1,
) -> Tabulated:
    """A table for each row of an importance sample, whose weights sum to one.

    A row is made of `replicates` independent blocks of equal length, whose spread gives the errors.
    A single block is taken for independent draws, of which each is `worth` so many.
    """
    x, weights = (np.ascontiguousarray(v, dtype=float) for v in (x, weights))
    low, high = (np.zeros((len(x), 1)) + np.reshape(v, (-1, 1)) for v in (low, high))
    draws = _Sorted(x, weights, low, high)
    quantiles = draws.values(draws.locate(np.array([0.01, 0.1, 0.5, 0.9, 0.99]))[0][1]).T[..., None]
    stretch = Stretch(low, high, quantiles[2], _scale(quantiles))
    scores, u, after, masses, squares = _knots(draws, stretch)
    u, raw = _evened(u, scores, masses / nearby(squares / masses, 8)), special.ndtr(scores)
    if replicates > 1:
        deviations = draws.deviations(after, replicates)
    else:
        deviations = _independent(squares, masses, raw) / np.sqrt(worth * _WIDENING)
    bins = Bins(masses, squares, deviations[..., 1:-1])
    gains = lattice_gains(bins) if replicates > 1 else np.full((len(x), 1), 1 / worth)

    eased = _eased(stretch, quantiles)
    moved = (eased.low != low) | (eased.high != high)
    t = _rising(np.where(moved, eased.place(np.clip(stretch.value(u), *draws.inside)), u))
    middles = (t[:, 1:] + t[:, :-1]) / 2
    fitted, changes = smoothed(bins, gains, middles, np.log(np.diff(t)) + eased.log_slope(middles))
    inner = np.cumsum(np.column_stack([np.zeros(len(x)), np.maximum(fitted, 1e-12)]), axis=1)
    p = raw[:, :1] + inner / inner[:, -1:] * (raw[:, -1:] - raw[:, :1])
    scores = special.ndtri(p)

    variances, density_variances = _errors(raw, p, deviations, changes)
    score_errors = np.sqrt(variances) * np.exp((scores**2 + LOG_2PI) / 2)
    wanted = np.broadcast_to(ERROR_SCORES, (len(x), len(ERROR_SCORES)))
    return Tabulated(
        u,
        scores,
        _slopes(u, scores),
        low[:, 0],
        high[:, 0],
        np.ravel(stretch.centre),
        np.ravel(stretch.scale),
        noise=3 * np.sqrt(draws.squares[:, -1] / worth),
        score_errors=_interpolated(wanted, scores, score_errors),
        density_errors=_interpolated(wanted, scores[:, 1:], np.sqrt(density_variances)),
        **_moments(draws, weights, stretch, replicates, gains.min(axis=1)),
    )
