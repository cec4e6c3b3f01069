"""Two cues to one quantity, weighted by their reliability."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from pseudocount.core.declare.declarations import Option, Parameter, Values
from pseudocount.distributions import Bernoulli, Uniform
from pseudocount.models.perception.two_cues import TwoCues


class CueCombination(TwoCues):
    """Left or right, or less or more, judged from two cues that are always fused.

    The observer measures each cue with normal noise, and answers 1 if the weighted mean is above
    the bias. With w the weight of the first cue,

        z = (w first + (1 - w) second - bias) / hypot(w first_noise, (1 - w) second_noise)
        P(1) = lapse / 2 + (1 - lapse) Phi(z)

    The optimal rule has w = second_noise^2 / (first_noise^2 + second_noise^2). Its rivals have
    w = 1 (first), w = 0 (second) or w = first_weight (free). A row with one cue empty is judged
    from the other.

    Source: Ernst & Banks (2002), Nature 415, 429-433.

    >>> from pseudocount.models import CueCombination
    >>> observer = CueCombination(first_noise=3, second_noise=4, bias=0, lapse=0)
    >>> observer.predict(first=[2.4, 3], second=[2.4, None]).mean().round(3)
    array([0.841, 0.841])
    """

    parameters = {
        **TwoCues.parameters,
        "first_weight": Parameter(
            Uniform(0, 1), "With the free rule, the weight of the first cue.", low=0, high=1
        ),
    }
    options = {
        "rule": Option(
            "optimal",
            "How two cues are weighted: by reliability, one alone, or by a fitted weight.",
            choices=("optimal", "first", "second", "free"),
        )
    }

    def unused(self) -> Collection[str]:
        return () if self.settings["rule"] == "free" else ("first_weight",)

    def response(self, parameters: Values, stimulus: Values) -> Bernoulli:
        one, two = parameters["first_noise"], parameters["second_noise"]
        first, second = stimulus["first"], stimulus["second"]
        match self.settings["rule"]:
            case "optimal":
                weight = two**2 / (one**2 + two**2)
            case "free":
                weight = parameters["first_weight"]
            case rule:
                weight = float(rule == "first")
        weight = np.where(np.isnan(second), 1.0, np.where(np.isnan(first), 0.0, weight))
        mean = weight * np.nan_to_num(first) + (1 - weight) * np.nan_to_num(second)
        sd = np.sqrt((weight * one) ** 2 + ((1 - weight) * two) ** 2)
        attending, lapse = (
            Bernoulli.from_probit((mean - parameters["bias"]) / sd),
            parameters["lapse"],
        )
        guess, kept = np.log(lapse / 2), np.log1p(-lapse)
        return Bernoulli.from_logs(
            np.logaddexp(guess, kept + attending.log_p), np.logaddexp(guess, kept + attending.log_q)
        )

    def example(self) -> Values:
        level = np.array([-12.0, -6, -3, -1, 1, 3, 6, 12])
        absent = np.full(len(level), np.nan)
        return {
            "first": np.concatenate([level, absent, level - 2, level + 2]),
            "second": np.concatenate([absent, level, level + 2, level - 2]),
            "trials": 20,
        }
