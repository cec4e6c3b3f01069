"""Bets on an event: the chance of winning, the expected gain, and where they break even."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from pseudocount.analysis.decisions.decide import Subject, reported
from pseudocount.analysis.decisions.expectation import Cells, expectation, on_arrays
from pseudocount.analysis.integrated import FAR_TAIL, in_far_tail
from pseudocount.core.declarations import unknown
from pseudocount.core.fit import Fit
from pseudocount.core.hypotheses import exp, finite_parameter
from pseudocount.display.numbers import from_log, significant
from pseudocount.distributions import Finite
from pseudocount.distributions.base import Univariate, checked, unwrap
from pseudocount.distributions.numerics.probe import TIE, kind_of
from pseudocount.engines.solution import add_note
from pseudocount.errors import ParameterError, PseudocountWarning
from pseudocount.special.logs import Array, log_diff_exp, log_sum_exp
from pseudocount.special.weighted import weighted_sum

UTILITIES: Mapping[str, Callable[[float], float]] = {
    "log": lambda wealth: math.log(wealth) if wealth > 0 else -math.inf,
    "sqrt": lambda wealth: math.sqrt(wealth) if wealth >= 0 else -math.inf,
}
#: Stands for the log of a probability that is above zero, but too small for quadrature.
_TINY = -1e300
_MOST_LISTED = 1e6


def _by_function(subject: Subject, event: Callable[..., Any]) -> Array:
    belief = subject.belief
    if (
        isinstance(belief, Univariate)
        and not isinstance(belief, Finite)
        and kind_of(belief).lattice
    ):
        low, high = np.min(belief.support()[0]), np.max(belief.support()[1])
        if (high - low) * math.prod(subject.shape) < _MOST_LISTED:
            values = np.arange(low, high + 1)
            logs = belief.logpmf(values.reshape(-1, *[1] * len(subject.shape)))
            belief = Finite(values, log_weights=np.moveaxis(logs, 0, -1))
    test = on_arrays(event, belief, subject.keywords)

    def happens(x: Any) -> Array:
        result = test(x)
        if not np.isin(result[result == result], (0, 1)).all():
            raise ParameterError("an event's function must give true or false")
        return np.asarray(result == 1)

    if isinstance(belief, Finite):
        won = happens(belief._label_array())
        return np.stack([log_sum_exp(belief.log_weights[..., side]) for side in (won, ~won)], -1)

    def log_chance(side: bool) -> Array:
        chance = expectation(belief, lambda x: 1.0 * (happens(x) == side))
        if (chance > 0).all():
            return np.log(np.minimum(chance, 1.0))
        possible = expectation(
            belief, lambda x: np.where((chance == 0) & (happens(x) == side), np.inf, 0.0)
        )
        with np.errstate(divide="ignore"):
            return np.where(possible > 0, _TINY, np.log(np.minimum(chance, 1.0)))

    return np.stack([log_chance(True), log_chance(False)], axis=-1)


def _log_chances(subject: Subject, event: Any) -> Array:
    """The log probabilities of winning and of losing on a last axis, neither as 1 - the other."""
    if callable(event):
        return _by_function(subject, event)
    belief = subject.on_a_line("a bet")
    states = list(event) if isinstance(event, set | frozenset | list | range) else [event]
    if not states:
        raise ParameterError("the event is empty; give one or more values")
    cells = Cells(belief, states)
    won, logs = np.any([cells.within(s) for s in states], axis=0), cells.log_probabilities(belief)
    sides = np.stack([log_sum_exp(logs[..., side]) for side in (won, ~won)], axis=-1)
    if np.any(in_far_tail(belief, np.exp(sides)) & (sides > -np.inf)):
        warnings.warn(FAR_TAIL, PseudocountWarning, stacklevel=3)
    return np.minimum(sides, 0.0)


def _amounts(stake: Any, win: Any) -> tuple[float, float]:
    for name, value in (("stake", stake), ("win", win)):
        if not isinstance(value, Real) or not float(value) >= 0:
            raise ParameterError(f"{name} must be a number, 0 or more, not {value!r}")
    if stake == win == math.inf:
        raise ParameterError("the stake and the win cannot both be infinite")
    return float(stake), float(win)


def _log_terms(logs: Array, up: float, down: float) -> tuple[Array, Array]:
    """The logs of the expected rise and fall, in which 0 times infinity is 0."""
    with np.errstate(all="ignore"):
        terms = np.where(np.isneginf(logs), -np.inf, logs + np.log([up, down]))
    return terms[..., 0], terms[..., 1]


def _utilities(utility: Any, wealth: Any, stake: float, win: float) -> tuple[float, float, float]:
    """The utility after a win, after a loss, and with no bet."""
    if utility is None:
        if wealth is not None:
            raise ParameterError("wealth matters only with a utility, such as log")
        return win, -stake, 0.0
    if not callable(utility):
        if not isinstance(utility, str) or utility not in UTILITIES:
            raise unknown("utility", utility, UTILITIES)
        if wealth is None:
            raise ParameterError(f"the {utility} utility needs the wealth before the bet")
        utility, wealth = UTILITIES[utility], checked("wealth", wealth, "positive")
    wealth = float(checked("wealth", 0 if wealth is None else wealth, "real"))
    with np.errstate(all="ignore"):
        won, kept = float(utility(wealth + win)), float(utility(wealth))
        lost = float(utility(wealth - stake)) if stake < math.inf else -math.inf
    if not (lost <= kept <= won and math.isfinite(kept)) or won == -lost == math.inf:
        raise ParameterError(
            f"the utility must rise with wealth, but is {lost:g} after a loss, {kept:g} with no "
            f"bet and {won:g} after a win"
        )
    return won, lost, kept


@dataclass(frozen=True, eq=False, repr=False)
class Bet:
    """A bet that gains `win` if an event happens, and otherwise loses `stake`."""

    stake: float
    win: float
    _subject: Subject
    _logs: Array
    _utilities: tuple[float, float, float]
    #: The event, the utility and the wealth, as they were given.
    _terms: Mapping[str, Any]

    @property
    def probability(self) -> Any:
        """The probability of winning."""
        return exp(self._logs[..., 0])

    @property
    def log_probability(self) -> Any:
        """Its natural log; NaN where the event is a function, and too rare for quadrature."""
        return unwrap(np.where(self._logs[..., 0] == _TINY, np.nan, self._logs[..., 0]))

    @property
    def expected_gain(self) -> Any:
        """probability * win - (1 - probability) * stake."""
        return unwrap(weighted_sum(self._logs, np.array([self.win, -self.stake])))

    @property
    def break_even_odds(self) -> Any:
        """The stake for each unit won at which the expected gain is zero."""
        return exp(self._logs[..., 0] - self._logs[..., 1])

    @property
    def expected_utility(self) -> Any:
        """The expected utility of the wealth after the bet; with no utility, the expected gain."""
        return unwrap(weighted_sum(self._logs, np.array(self._utilities[:2])))

    def _verdict(self) -> tuple[Array, Array]:
        won, lost, kept = self._utilities
        rise, fall = _log_terms(self._logs, won - kept, kept - lost)
        take = np.asarray(rise > fall + TIE)
        return take, ~take & ~(fall > rise + TIE)

    @property
    def take(self) -> Any:
        """Whether betting is better than not. A fair bet is not taken."""
        return unwrap(self._verdict()[0])

    def _columns(
        self, more: Mapping[str, Any] | None = None, missing: str = ""
    ) -> dict[str, Array]:
        """The table, with `more` columns and the reason why any of their values is `missing`."""
        names = ("expected_gain", "break_even_odds", "expected_utility")
        wide = {"probability": self.probability, "log_probability": self.log_probability}
        wide |= {name: getattr(self, name) for name in names}
        if self._utilities == (self.win, -self.stake, 0.0):
            del wide["expected_utility"]
        notes = add_note(self._subject.notes(), self._verdict()[1], "the bet is fair")
        for name, values in wide.items():
            notes = add_note(notes, np.isneginf(values), f"{name} is minus infinity")
            notes = add_note(notes, np.isposinf(values), f"{name} is infinite or past 1e308")
            notes = add_note(
                notes, np.isnan(values), "the chance is above 0, but too small to find"
            )
        for values in (more or {}).values():
            notes = add_note(notes, np.isnan(values), missing)
        wide |= {**(more or {}), "take": self.take, "note": notes}
        return self._subject.table({k: np.asarray(v)[..., None] for k, v in wide.items()})

    def summary(self) -> Any:
        """A data frame with a row for each group. Its `probability` is the chance of winning."""
        return self._subject.frame(self._columns())

    def _repr_html_(self) -> str:
        about = f" on {self._subject.name}" if self._subject.name else ""
        return self._subject.html(
            self._columns(), f"Stake {self.stake:g} to win {self.win:g}{about}"
        )

    def __repr__(self) -> str:
        (take, fair), gain = self._verdict(), np.asarray(self.expected_gain)
        about = f" on {self._subject.name}" if self._subject.name else ""

        def describe(at: tuple[int, ...]) -> str:
            verdict = "Fair" if fair[at] else "Take" if take[at] else "Refuse"
            chance = from_log(np.asarray(self.log_probability)[at], 4)
            shown = significant(0.0 if fair[at] and abs(gain[at]) < TIE else gain[at])
            terms = f"stake {self.stake:g} to win {self.win:g}{about}"
            return f"{verdict}: {terms}; chance {chance}, expected gain {shown}"

        return self._subject.lines(describe)


def bet(
    belief: Any,
    event: Any,
    *,
    stake: float = 1,
    win: float = 1,
    utility: str | Callable[[float], float] | None = None,
    wealth: float | None = None,
    parameter: str | None = None,
) -> Bet:
    """Weigh a bet: take it if p u(wealth + win) + (1 - p) u(wealth - stake) > u(wealth).

    The event is a value, a range such as ">=8", a set of values, or a function that gives true or
    false. A fit stands for its parameter; for a future outcome give `fit.predictive()`. The
    utility u is money itself, "log", "sqrt" or a function. An infinite stake is refused whenever
    losing is possible. See Berger (1985), chapter 2.

    >>> import pseudocount as pc
    >>> coin = pc.models.Proportion(theta=pc.Finite([0.5, 1])).fit([1, 1, 1, 1])
    >>> pc.bet(coin.predictive(), 1, stake=8)
    Take: stake 8 to win 1; chance 0.9706, expected gain 0.7353
    """
    subject, (stake, win) = Subject.of(belief, parameter), _amounts(stake, win)
    utilities = _utilities(utility, wealth, stake, win)
    terms = {"event": event, "utility": utility, "wealth": wealth}
    return Bet(stake, win, subject, _log_chances(subject, event), utilities, terms)


NO_BREAK_EVEN = "no break-even prior: the prior does not change whether the bet is worth taking"


def break_even_priors(
    fit: Fit, hypothesis: Hashable, event: Any, terms: Bet | tuple[Any, Any], design: Any
) -> Array:
    """The break-even prior of each group, or NaN, for a bet's utilities or (stake, win)."""
    if isinstance(terms, Bet):
        won, lost, kept = terms._utilities
        down, up = kept - lost, won - kept
    else:
        down, up = _amounts(*terms)
    fit._require_defined()
    name, prior = finite_parameter(fit)
    own = np.arange(len(prior.labels)) == prior._position(hypothesis)
    if np.isneginf(log_sum_exp(prior.log_weights[~own])) and len(own) != 2:
        raise ParameterError("a break-even prior needs another hypothesis with some prior weight")
    shares = np.zeros(len(own))
    if len(own) > 2:
        shares[~own] = prior.log_weights[~own] - log_sum_exp(prior.log_weights[~own])
    joint = []
    for label, share in zip(prior.labels, shares, strict=True):
        held = fit.model._holding({name: label})
        solution = held._solve(fit._table)
        if (doubtful := solution.defined & ~solution.reliable).any():
            note = f"with {name} = {label}, the result is {solution.notes[doubtful][0]}"
            warnings.warn(note, PseudocountWarning, stacklevel=3)
        outcome = held._predictive(solution.joint, held._future(design), fit._table)
        joint.append(share + solution.log_evidence[:, None] + _log_chances(Subject(outcome), event))
    signs, sizes = [], []
    for side in (own, ~own):
        rise, fall = _log_terms(log_sum_exp(np.stack(joint)[side], axis=0), up, down)
        signs.append(1 * (rise > fall + TIE) - (fall > rise + TIE))
        size = log_diff_exp(np.maximum(rise, fall), np.minimum(rise, fall))
        sizes.append(np.where(signs[-1] == 0, -np.inf, size))
    with np.errstate(invalid="ignore"):
        found = np.where(signs[0] * signs[1] < 0, special.expit(sizes[1] - sizes[0]), np.nan)
    return np.asarray(fit._shaped(found))


def break_even_prior(
    fit: Fit, hypothesis: Hashable, event: Any, *, stake: float = 1, win: float = 1, **design: Any
) -> Any:
    """The prior probability of a hypothesis at which a bet on a future outcome is fair.

    With likelihoods L and expected gains g under the hypothesis and under the rest, which keep
    their proportions, it solves p L1 g1 + (1 - p) L0 g0 = 0. The keywords are those of
    `fit.predictive`. Where no prior changes the verdict, a single fit raises `UndefinedError`, and
    groups warn and give NaN.

    >>> import pseudocount as pc
    >>> coin = pc.models.Proportion(theta=pc.Finite([0.5, 1])).fit([1, 1, 1, 1])
    >>> round(39 * pc.break_even_prior(coin, 1, 1, stake=8), 9)
    7.0
    """
    if not isinstance(fit, Fit):
        raise ParameterError(f"a break-even prior needs a fit, not {fit!r:.200}")
    return reported(
        break_even_priors(fit, hypothesis, event, (stake, win), design), fit.by, NO_BREAK_EVEN
    )
