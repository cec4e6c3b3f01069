"""One group's outcomes for each stimulus, and what its posterior expects of them."""

from dataclasses import dataclass

import numpy as np

from pseudocount.analysis.stimuli import named_stimuli
from pseudocount.core import binding, functions, prediction
from pseudocount.core.data import group_sums, row_codes
from pseudocount.core.fit import Fit
from pseudocount.distributions import Distribution
from pseudocount.engines.integration.marginals import thinned
from pseudocount.engines.solution import Points
from pseudocount.reporting.plots import shapes
from pseudocount.reporting.plots.text import short
from pseudocount.special.logs import Array

#: The most predictions (points of the posterior times rows) in one figure, which bounds its time.
_ROOM = 800_000


def sample(points: Points, size: int) -> Points:
    """At most `size` weighted points that stand for all."""
    first = next(iter(points.values.values()), points.log_weights)
    # The points are sorted first, since thinning could otherwise follow a pattern in their order.
    order = np.argsort(first.reshape(len(first), -1)[:, 0], kind="stable")
    at, weights = thinned(np.exp(points.log_weights[order]), size)
    return Points({k: v[order[at]] for k, v in points.values.items()}, np.log(weights))


def quantiles(values: Array, weights: Array, shares: float | list[float]) -> Array:
    """Those of weighted values, along the first axis."""
    return np.quantile(values, shares, axis=0, weights=weights, method="inverted_cdf")


def channels(fit: Fit) -> list[str]:
    """The labels of an outcome whose shares are drawn. Of two, the first tells all."""
    labels = list(fit.model.labels.get("outcome", ()))
    return labels[:1] if len(labels) == 2 else labels


def is_choice(fit: Fit) -> bool:
    """Whether outcomes are counted, and not measured."""
    return fit.model.columns["outcome"].kind in ("binary", "label")


def outcome_name(fit: Fit) -> str:
    """The user's name for the outcome's column."""
    return short(fit._arguments.get("outcome", "outcome"))


def bins(x: Array, n: Array, count: int) -> Array:
    """For each x, one of at most `count` ranges with about equal n. Equal values stay together."""
    at = np.unique(x, return_inverse=True)[1]
    totals = np.bincount(at, n)
    place = (count * (np.cumsum(totals) - totals / 2) / totals.sum()).astype(int)
    return np.unique(place[at], return_inverse=True)[1]


def averaged(at: Array, n: Array, *columns: Array) -> list[Array]:
    """The n of each bin, and its mean of each column."""
    totals = np.bincount(at, n)
    return [totals, *(np.bincount(at, n * column) / totals for column in columns)]


@dataclass(frozen=True)
class Expected:
    """The expected outcome in some rows. It has a column for each of the `channels`, or one."""

    #: The distribution of an outcome, with shape (points, rows).
    outcomes: Distribution
    #: With shape (points, rows, channels).
    values: Array
    weights: Array
    #: What is expected: "mean", or "median" if an outcome has no mean.
    what: str
    #: One whole turn, if the outcome is an angle.
    turn: float | None

    @property
    def centre(self) -> Array:
        """The posterior mean."""
        return np.tensordot(self.weights, self.values, 1)

    def interval(self, mass: float) -> Array:
        """The equal-tailed interval."""
        return quantiles(self.values, self.weights, [(1 - mass) / 2, (1 + mass) / 2])


def near(angles: Array, centre: Array, turn: float) -> Array:
    """Angles moved by whole turns to within half a turn of a centre."""
    return centre + (angles - centre + turn / 2) % turn - turn / 2


class Cells:
    """A group's distinct stimuli, or its single trials where order matters."""

    def __init__(self, fit: Fit, at: int, panels: int) -> None:
        self.fit = own = fit._take(np.array([at]))
        self.rows, self._panels = own._table.values, panels
        stimulus, count = fit.model._stimulus(self.rows), len(own._table.index)
        first = self.cell = np.arange(count)
        if not fit.model.ordered:
            first, self.cell = row_codes(list(stimulus.values()), count)
        #: Each cell's stimulus by role, and under the user's names.
        self.stimulus = {role: column[first] for role, column in stimulus.items()}
        self.named = {name: column[first] for name, column in named_stimuli(own).items()}
        self.n = group_sums(self.rows["trials"], self.cell, len(first))

    def observed(self, expected: Expected | None = None) -> Array:
        """Each cell's share or mean, by channel. Angles need what is `expected` in each cell."""
        model, outcome, count = self.fit.model, self.rows["outcome"], self.rows["trials"]
        if labels := model.labels.get("outcome"):
            chosen = binding.positions(outcome, labels, "an outcome")[:, None]
            terms = count[:, None] * (chosen == np.arange(len(channels(self.fit))))
        elif is_choice(self.fit):
            terms = outcome[:, None]
        else:
            if expected and expected.turn:
                outcome = near(outcome, expected.centre[self.cell, 0], expected.turn)
            terms = (count * outcome)[:, None]
        return group_sums(terms, self.cell, len(self.n)) / self.n[:, None]

    def expected(
        self,
        stimulus: dict[str, Array] | None = None,
        last: int | None = None,
        size: tuple[int, int] = (100, 2000),
    ) -> Expected:
        """At some stimuli, or the `last` few of them; by default, in each cell.

        `size` is the fewest and the most points that may stand for the posterior.
        """
        model, stimulus = self.fit.model, self.stimulus if stimulus is None else stimulus
        count = len(next(iter(stimulus.values()), self.n))
        room = _ROOM // (self._panels * (last or count))
        points = functions.points_of(model, self.fit._solution)[0]
        points = sample(points, int(np.clip(room, *size)))
        design = {**stimulus, "trials": np.ones(count)}
        each = prediction.outcomes(model, points.values, design, self.rows, last)
        values, what = (each.mean(), "mean") if is_choice(self.fit) else shapes.centres(each)
        values = np.atleast_3d(values)[..., : max(1, len(channels(self.fit)))]
        weights, turn = np.exp(points.log_weights), getattr(each, "period", None)
        if turn:
            pull = np.tensordot(weights, np.exp(2j * np.pi * values / turn), 1)
            values = near(values, turn * np.angle(pull) / (2 * np.pi), turn)
        return Expected(each, values, weights / weights.sum(), what, turn)
