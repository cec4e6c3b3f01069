"""What the models of ratings share: their unit, their noise and their likelihood."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
from scipy import special

from pseudocount.core.declare.declarations import Arrays, Option, Parameter, Values
from pseudocount.core.declare.parameter_map import count_of
from pseudocount.core.hooks import Specialisation, stimulus_of
from pseudocount.core.model import Model
from pseudocount.core.problem.problem import Prepared, block_for
from pseudocount.distributions import Distribution, LogNormal
from pseudocount.distributions.families.rating import (
    EDGE,
    LEAST_NOISE,
    Rating,
    log_slope,
    noise_scale,
)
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
#: Two ratings may well be the two ends. The number is a rough guess.
_FEWEST_CHOICES = 3


class Answers:
    """Observed ratings with their counts, laid out so that their likelihood is quick."""

    def __init__(self, ratings: Array, counts: Array, top: float, log_odds: bool) -> None:
        share, edge = ratings / top, EDGE * log_odds
        inside = (share > edge) & (share < 1 - edge)
        #: Each rating on the scale of the noise, and its count if it is between the ends.
        self.values, self.counts = noise_scale(share, log_odds), counts * inside
        #: The rows that are at an end.
        self.ends = np.flatnonzero(~inside & (counts > 0))
        self._end_counts, self._side = counts[self.ends], np.sign(share[self.ends] - 0.5)
        self._n = self.counts.sum()
        self._constant = counts[inside] @ (log_slope(share[inside], top, log_odds) - LOG_2PI / 2)

    def log_likelihood(self, centre: Array, noise: Array) -> Array:
        """The total for centres of shape (m, rows) and a noise of shape (m, 1)."""
        error = centre - self.values
        at_ends = error[..., self.ends]
        error *= error
        return self.from_errors(error @ self.counts, at_ends, noise)

    def from_errors(self, squares: Array, at_ends: Array, noise: Array) -> Array:
        """The same from centre - values: its squares summed by `counts`, and itself at `ends`."""
        noise = np.maximum(noise, LEAST_NOISE)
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

    A subclass has the option "unit" (`UNIT`), a parameter "noise" and `_centre`.
    Its outcome is of the kind "number".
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

    def response(self, parameters: Values, stimulus: Values) -> Distribution:
        centre = self._centre(parameters, stimulus)
        return Rating(centre, parameters["noise"], self._top, self._log_odds)

    def _answers(self, group: Arrays) -> Answers:
        return Answers(group["outcome"], group["trials"], self._top, self._log_odds)

    def _pc_specialisation(self) -> Specialisation:
        checks = [self._pc_check_ratings, self._pc_check_stimuli]
        return Specialisation(
            checks=checks, cautions=self._cautions, fast_likelihood=self._likelihood
        )

    def _likelihood(self, group: Arrays) -> Likelihood:
        """The same as from `response`, with the work on the ratings done once."""
        prepared, answers = Prepared(self, group, group), self._answers(group)
        stimulus = stimulus_of(prepared.rows)

        def function(free: Arrays) -> Array:
            parameters = prepared.parameters(free)
            found = answers.log_likelihood(self._centre(parameters, stimulus), parameters["noise"])
            return np.broadcast_to(found, count_of(free))

        return Likelihood(function, block_for(self, len(group["outcome"])))

    def _pc_check_ratings(self, table: Table) -> None:
        check_unit(table.values["outcome"], self.settings["unit"], "ratings")

    def _pc_check_stimuli(self, table: Table) -> None:
        """Refuse a stimulus that makes no sense."""

    def _cautions(self, group: Arrays) -> Iterator[str]:
        ratings, n = group["outcome"][group["trials"] > 0], group["trials"].sum()
        if n >= _FEWEST_CHOICES and set(ratings.tolist()) == {0, self._top}:
            yield (
                f"all {n:,.0f} answers are 0 or {self._top:g} and look like choices, but this "
                "model is of ratings; check the outcome column"
            )
        if n < 5:
            return
        if not np.ptp(ratings):
            yield "every rating is the same"
        elif self._top == 100 and ratings.max() <= 10:
            yield "no rating is above 10 of 100; if the scale was shorter, rescale them"
