"""A rating on a bounded scale: a belief plus normal noise, recorded as an end if it passes one."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.core.binding import Prepared
from pseudocount.core.declarations import Option, Parameter
from pseudocount.core.model import Model, Values
from pseudocount.distributions import LogNormal, Normal
from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.base import checked
from pseudocount.distributions.numerics.probe import Kind
from pseudocount.engines.integration.target import Likelihood
from pseudocount.errors import DataError
from pseudocount.special.logs import Array
from pseudocount.special.stirling import LOG_2PI
from pseudocount.tables import Table

UNIT = Option(
    "probability",
    "Whether ratings run from 0 to 1 (probability) or from 0 to 100 (percent).",
    choices=("probability", "percent"),
)
NOISE = Parameter(
    # The floor is for people who never vary, whose likelihood rises without end.
    LogNormal(np.log(0.1), 0.75).truncated(low=0.002),
    "The sd of a rating, as a share of the scale.",
    low=0,
)
#: Log odds never reach an end, so a rating that rounds to 0% or 100% counts as one.
EDGE = 0.005

_LEAST_NOISE = 1e-100  # keeps the square of a score finite
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def _ends(log_odds: bool) -> tuple[float, float]:
    """Where the noisy belief is cut off, on the scale of its noise."""
    return (special.logit(EDGE), -special.logit(EDGE)) if log_odds else (0.0, 1.0)


def _internal(share: Array, log_odds: bool) -> Array:
    """A share of the whole range, on the scale of the noise and within its ends."""
    share = np.clip(share, 0, 1)
    return np.clip(special.logit(share), *_ends(True)) if log_odds else share


def _log_slope(share: Array, top: float, log_odds: bool) -> Array:
    """The log derivative of the internal value by the rating."""
    return -np.log(top * share * (1 - share) if log_odds else np.full_like(share, top))


class Rating(Numeric):
    """top * clip(y, 0, 1), where y ~ Normal(centre, noise): a censored normal (Tobin, 1958).

    With `log_odds` it is top * logistic(y), and what is within 0.5% of an end is that end. Each end
    has a probability of its own, which both `pmf` and `pdf` give, so `logpdf` is the log likelihood
    of any rating.

    >>> from pseudocount.models.reasoning.rating import Rating
    >>> answer = Rating(0.9, 0.1, top=100)
    >>> round(answer.median(), 3), round(answer.pmf(100), 3)
    (90.0, 0.159)
    """

    centre: Array
    noise: Array
    top: float
    log_odds: bool

    def __init__(
        self, centre: ArrayLike, noise: ArrayLike, top: float = 1, log_odds: bool = False
    ) -> None:
        vars(self).update(top=float(top), log_odds=log_odds)
        noise = np.maximum(checked("noise", noise, "nonnegative"), _LEAST_NOISE)
        self._store(centre=checked("centre", centre, "real"), noise=np.asarray(noise))

    @property
    def parameters(self) -> dict[str, Any]:
        return {**super().parameters, "top": self.top, "log_odds": self.log_odds}

    def _kind(self) -> Kind:
        return Kind(density=True, points=np.array([0.0, self.top]))

    def _support(self) -> tuple[Any, Any]:
        return 0.0, self.top

    def _score(self, x: ArrayLike) -> Array:
        return (_internal(np.divide(x, self.top), self.log_odds) - self.centre) / self.noise

    def _from_internal(self, y: Array) -> Array:
        return self.top * (special.expit(y) if self.log_odds else y)

    def _from_score(self, z: Array) -> Array:
        y, (low, high) = self.centre + self.noise * z, _ends(self.log_odds)
        return np.where(y <= low, 0.0, np.where(y >= high, self.top, self._from_internal(y)))

    def _logpmf(self, x: Array) -> Array:
        z = self._score(x)
        return special.log_ndtr(np.where(x == 0, z, np.where(x == self.top, -z, z - np.inf)))

    def _logpdf(self, x: Array) -> Array:
        z, share, edge = self._score(x), x / self.top, EDGE * self.log_odds
        logs = _log_slope(share, self.top, self.log_odds) - np.log(self.noise)
        logs = np.where((share <= edge) | (share >= 1 - edge), -np.inf, logs - (z**2 + LOG_2PI) / 2)
        ends = np.broadcast_to((x == 0) | (x == self.top), logs.shape)
        logs[ends] = special.log_ndtr(np.where(x == 0, z, -z)[ends])
        return logs

    def _tail_score(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, np.where(x >= self.top, np.inf, self._score(x)))

    def _logcdf(self, x: Array) -> Array:
        return special.log_ndtr(self._tail_score(x))

    def _logsf(self, x: Array) -> Array:
        return special.log_ndtr(-self._tail_score(x))

    def _ppf(self, p: Array) -> Array:
        return self._from_score(special.ndtri(p))

    def _isf(self, p: Array) -> Array:
        return self._from_score(-special.ndtri(p))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._from_score(np.asarray(rng.standard_normal(shape)))

    def _landmarks(self) -> Array:
        """On the log-odds scale, wide noise piles the density up towards the ends."""
        column = (-1, *[1] * len(self.batch_shape))
        own = self._from_score(np.linspace(-4, 4, 11).reshape(column))
        even = self._from_internal(np.linspace(*_ends(self.log_odds), 11)).reshape(column)
        even = np.concatenate([even * (1 - 1e-12), even[[0, -1]] * (1 + 1e-12)])
        return np.concatenate([own, np.broadcast_to(even, (len(even), *self.batch_shape))])

    def _moment(self, power: int, about: Array | float) -> Array:
        first, last = self._score(0), self._score(self.top)
        total = special.ndtr(first) * (0 - about) ** power
        total = total + special.ndtr(-last) * (self.top - about) ** power
        first, last = np.clip(first, -9, 9), np.clip(last, -9, 9)
        middle, half = (first + last) / 2, (last - first) / 2
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            z = middle + half * node
            x = self._from_internal(self.centre + self.noise * z)
            total = total + weight * half * np.exp(-(z**2 + LOG_2PI) / 2) * (x - about) ** power
        return total

    def _mean(self) -> Array:
        return self._moment(1, 0.0)

    def _var(self) -> Array:
        return self._moment(2, self._mean())

    def _expect(self, function: Callable[[Any], Any]) -> Array:
        ends = np.stack([np.full(self.batch_shape, end) for end in (0.0, self.top)])
        masses = np.exp(self._logpmf(ends))
        between = Normal(self.centre, self.noise).truncated(*_ends(self.log_odds))
        inside = between._expect(lambda y: function(self._from_internal(y)))
        return (masses * function(ends)).sum(axis=0) + (1 - masses.sum(axis=0)) * inside


class Answers:
    """Observed ratings with their counts, laid out so that their likelihood is quick."""

    def __init__(self, ratings: Array, counts: Array, top: float, log_odds: bool) -> None:
        share, edge = ratings / top, EDGE * log_odds
        inside = (share > edge) & (share < 1 - edge)
        #: Each rating on the scale of the noise, and its count if it is between the ends.
        self.values, self.counts = _internal(share, log_odds), counts * inside
        #: The rows that are at an end.
        self.ends = np.flatnonzero(~inside & (counts > 0))
        self._end_counts, self._side = counts[self.ends], np.sign(share[self.ends] - 0.5)
        self._n = self.counts.sum()
        self._constant = counts[inside] @ (_log_slope(share[inside], top, log_odds) - LOG_2PI / 2)

    def log_likelihood(self, centre: Array, noise: Array) -> Array:
        """The total for centres of shape (m, rows) and a noise of shape (m, 1)."""
        error = centre - self.values
        at_ends = error[..., self.ends]
        error *= error
        return self.from_errors(error @ self.counts, at_ends, noise)

    def from_errors(self, squares: Array, at_ends: Array, noise: Array) -> Array:
        """The same from centre - values: its squares summed by `counts`, and itself at `ends`."""
        noise = np.maximum(noise, _LEAST_NOISE)
        ends = special.log_ndtr(at_ends * self._side / noise) @ self._end_counts
        sd = noise[..., 0]
        return self._constant - self._n * np.log(sd) - squares / sd / sd / 2 + ends


def check_unit(values: Array, unit: str, what: str, option: str = "unit") -> None:
    """Refuse values that are off the scale, or that are evidently in the other unit."""
    low, high = np.min(values, initial=0), np.max(values, initial=0)
    if low < 0 or high > 100:
        raise DataError(
            f"{what} must run from 0 to 1, or from 0 to 100 with the option {option}=percent, but "
            f"one is {low if low < 0 else high:g}; rescale them, or leave out codes for no answer"
        )
    if unit == "probability" and high > 1:
        raise DataError(
            f"{what} go up to {high:g}, but the unit is probability (0 to 1); for 0 to 100, give "
            f"the option {option}=percent"
        )
    if unit == "percent" and 0 < high <= 1:
        raise DataError(
            f"the unit is percent (0 to 100), but the {what} go no higher than {high:g}; for 0 to "
            f"1, give the option {option}=probability"
        )


class RatingModel(Model):
    """The base of models whose outcome is a `Rating`.

    A subclass has the option "unit" (`UNIT`), a parameter "noise" that is the same in every row,
    and `_centre`. Its outcome is of the kind "number".
    """

    options: ClassVar[Mapping[str, Option]] = {"unit": UNIT}

    @property
    def _log_odds(self) -> bool:
        """Whether the centre and the noise are in log odds, and not in shares from 0 to 1."""
        return False

    @property
    def _top(self) -> float:
        return 100.0 if self.settings["unit"] == "percent" else 1.0

    def _centre(self, parameters: Values, stimulus: Values) -> Array:
        """The belief in each row, finite, with shape (m, rows). The unit does not change it."""
        raise NotImplementedError

    def response(self, parameters: Values, stimulus: Values) -> Rating:
        centre = self._centre(parameters, stimulus)
        return Rating(centre, parameters["noise"], self._top, self._log_odds)

    def _answers(self, group: Values) -> Answers:
        return Answers(group["outcome"], group["trials"], self._top, self._log_odds)

    def _likelihood(self, group: Values) -> Likelihood:
        """The same as from `response`, with the work on the ratings done once."""
        prepared, answers = Prepared(self, group, group), self._answers(group)
        stimulus = self._stimulus(prepared.rows)

        def function(free: Values) -> Array:
            parameters = prepared.parameters(free)
            found = answers.log_likelihood(self._centre(parameters, stimulus), parameters["noise"])
            return np.broadcast_to(found, max(map(len, free.values()), default=1))

        return Likelihood(function, max(1, self.block_size // max(1, len(group["outcome"]))))

    def _bind(self, table: Table) -> Self:
        check_unit(table.values["outcome"], self.settings["unit"], "ratings")
        return super()._bind(table)

    def _cautions(self, group: Values) -> Iterator[str]:
        if group["trials"].sum() < 5:
            return
        ratings = group["outcome"][group["trials"] > 0]
        if not np.ptp(ratings):
            yield "every rating is the same"
        elif self._top == 100 and ratings.max() <= 10:
            yield "no rating is above 10 of 100; if the scale was shorter, rescale them"
