"""The single value with the least expected loss."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.analysis.decisions.angles import in_one_turn
from pseudocount.analysis.decisions.decide import Subject, reported
from pseudocount.analysis.decisions.expectation import elementwise, expectation
from pseudocount.core.declare.declarations import unknown
from pseudocount.core.fit.fit import Fit
from pseudocount.distributions import Distribution
from pseudocount.distributions.base import Univariate, checked
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.posteriors.refined import for_functions, plain
from pseudocount.engines.solution import add_note
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.logs import Array

#: Each named loss, and why it may have no best estimate.
LOSSES = {
    "squared": "there is no finite mean",
    "absolute": "there is no median",
    "all-or-nothing": "the mode is not unique, or the density is unbounded",
    "asymmetric": "the quantile is infinite",
}
_NO_MINIMUM = "the expected loss has no single, finite minimum"
_BASINS, _ROUNDS = 3, 9
#: The most searches for one estimate. The second nearly always finds the tails as it needs them.
_PASSES = 3


def _candidates(belief: Univariate) -> Array:
    """Sorted values: quantiles, even steps, single values with mass, and steps into the tails."""
    column, kind = (-1, *[1] * len(belief.batch_shape)), kind_of(belief)
    quantiles = belief.ppf(special.ndtr(np.linspace(-4, 4, 25)).reshape(column))
    first, last = quantiles[0], quantiles[-1]
    steps = np.where(last > first, last - first, 1.0) * (4.0 ** np.arange(-1, 3)).reshape(column)
    low, high = belief.support()
    even = np.linspace(first, last, 17)
    parts = [quantiles, even, first - steps, last + steps, kind.points[:200].reshape(column)]
    if kind.whole:
        parts.append(np.round(np.linspace(first, last, int(min(np.max(last - first), 200)) + 1)))
    x = np.concatenate([np.broadcast_to(p, (len(p), *belief.batch_shape)) for p in parts])
    if not kind.atoms:  # A loss may have no value at an end, as log(estimate) at 0.
        low, high = (
            low + 1e-12 * (first - np.maximum(low, first - steps[0])),
            high - 1e-12 * (np.minimum(high, last + steps[0]) - last),
        )
    return np.sort(np.clip(x, low, high), axis=0)


def _minimise(belief: Univariate, loss: Callable[..., ArrayLike]) -> Array:
    """Scan the support, close in on the lowest valleys, and compare them. NaN without a winner."""

    def risk(estimates: Array) -> Array:
        def each(x: Array) -> Array:
            return elementwise(loss, [np.broadcast_to(estimates, x.shape), x], x.shape)

        return expectation(belief.broadcast_to(estimates.shape), each)

    def at(values: Array, positions: Array) -> Array:
        return np.take_along_axis(values, positions, 0)

    grid = _candidates(belief)
    risks = risk(grid)
    # The neighbours of a value that was repeated are the nearest different ones.
    gaps = grid[None] - grid[:, None]
    before = np.maximum((gaps < 0).sum(axis=1) - 1, 0)
    after = np.minimum((gaps <= 0).sum(axis=1), len(grid) - 1)
    valley = (risks <= at(risks, before)) & (risks <= at(risks, after))
    valley[1:] &= grid[1:] > grid[:-1]
    order = np.argsort(np.where(valley, risks, np.inf), axis=0, kind="stable")
    order = order[: int(np.clip(valley.sum(axis=0).max(), 1, _BASINS))]
    order = np.where(at(valley, order), order, order[:1])
    best, least = at(grid, order), at(risks, order)
    left, right = best - at(grid, at(before, order)), at(grid, at(after, order)) - best
    shares = np.array([0.25, 0.5, 0.75]).reshape(-1, *[1] * best.ndim)
    for _ in range(_ROUNDS):
        tried = np.concatenate([best - left * shares, best + right * shares])
        found = risk(tried)
        winner = found.argmin(axis=0)[None]
        better = at(found, winner)[0] < least - 1e-14 * np.abs(np.nan_to_num(least))
        best = np.where(better, at(tried, winner)[0], best)
        least = np.where(better, at(found, winner)[0], least)
        step = np.where(winner[0] < len(shares), left, right)
        left, right = np.where(better, step, left) / 4, np.where(better, step, right) / 4
    winner = least.argmin(axis=0)[None]
    estimate, lowest = at(best, winner)[0], at(least, winner)[0]
    with np.errstate(invalid="ignore"):
        level = least - lowest <= 1e-10 * np.abs(lowest)
    rival = (level & (np.abs(best - estimate) > 100 * (left + right))).any(axis=0)
    rival &= (level & (np.abs(best - estimate) > 1e-4 * (grid[-8] - grid[7]))).any(axis=0)
    low, high = belief.support()
    runaway = (np.isinf(low) & (estimate == grid[0])) | (np.isinf(high) & (estimate == grid[-1]))
    # One estimate at a time is integrated on finer panels, which see a narrower feature.
    if not np.allclose(
        risk(np.asarray(estimate)),
        lowest,
        rtol=1e-7,
        atol=1e-9 * np.max(np.abs(np.median(np.where(np.isfinite(risks), risks, 0.0), axis=0))),
    ):
        raise LimitError("the loss has features too narrow to integrate; widen them")
    return np.where(rival | runaway | np.isinf(lowest), np.nan, estimate)


def _with_tails(belief: Univariate, loss: Callable[..., ArrayLike]) -> Array:
    """Minimise again for as long as the loss of the estimate lies in a tail not yet integrated."""

    def of_estimate(estimate: Array, x: Array) -> Array:
        return elementwise(loss, [np.broadcast_to(estimate, x.shape), x], x.shape)

    table, tried = plain(belief), []
    for _ in range(_PASSES):
        tried.append(found := _minimise(table, loss))
        if table is belief:
            break
        tried[-1] = np.where(np.isnan(found), table.median(), found)
        before, table = table, for_functions(belief, [partial(of_estimate, v) for v in tried])
        if np.array_equal(_candidates(before), _candidates(table)):
            break
    return found


def estimates(
    subject: Subject,
    loss: str | Callable[..., ArrayLike],
    under: ArrayLike | None,
    over: ArrayLike | None,
) -> tuple[Any, str]:
    """The estimates, with NaN where there is none, and the reason for that."""
    belief: Any = subject.belief  # A vector has a mean and a mode, and may have no median.
    if not callable(loss) and (not isinstance(loss, str) or loss not in LOSSES):
        raise unknown("loss", loss, LOSSES)
    if (under is not None, over is not None) != (loss == "asymmetric",) * 2:
        raise ParameterError("the asymmetric loss, and no other, needs both under and over")
    if callable(loss) or subject.keywords or subject.turn:
        what = "a loss of your own" if callable(loss) else "a point estimate"
        belief = in_one_turn(subject.single(what), subject.turn)
    if callable(loss):
        return _with_tails(belief, loss), _NO_MINIMUM
    if under is not None and over is not None:
        under, over = checked("under", under, "positive"), checked("over", over, "positive")
        found = belief.ppf(under / (under + over))
        if (under > over).any():  # The smaller tail has the digits.
            found = np.where(under > over, belief.isf(over / (under + over)), found)
    else:
        found = {"squared": belief.mean, "absolute": belief.median}.get(loss, belief.mode)()
    with suppress(TypeError):  # labels that are not numbers
        if not isinstance(found, tuple):
            found = np.where(np.isinf(found), np.nan, found)
    return found, LOSSES[loss]


def estimate_columns(
    subject: Subject, loss: str, under: float | None = None, over: float | None = None
) -> dict[str, Array]:
    """A row for each group, with the reason where it has no estimate."""
    subject.single("a point estimate")
    found, reason = estimates(subject, loss, under, over)
    notes = add_note(subject.notes(), np.isnan(found), f"no best estimate: {reason}")
    return subject.table({"estimate": np.asarray(found)[..., None], "note": notes[..., None]})


def point_estimate(
    belief: Distribution | Fit,
    loss: str | Callable[..., ArrayLike] = "squared",
    *,
    under: float | None = None,
    over: float | None = None,
    parameter: str | None = None,
) -> Any:
    """The estimate with the least expected loss (Berger, 1985, section 4.4.2).

    That is the mean for "squared", the median for "absolute" and the mode for "all-or-nothing".
    "asymmetric" costs `under` for each unit too low and `over` for each unit too high, and gives
    the quantile at under / (under + over). A function `loss(estimate, x)` is minimised between
    the ends of the support. Where there is no estimate, a single belief raises `UndefinedError`,
    and an array of them warns and gives NaN.

    >>> import pseudocount as pc
    >>> round(pc.point_estimate(pc.Uniform(0, 8), "asymmetric", under=3, over=1), 9)
    6.0
    """
    subject = Subject.of(belief, parameter)
    found, reason = estimates(subject, loss, under, over)
    return reported(found, subject.shape, f"no best estimate: {reason}")
