"""What an agent wants and believes, inferred from what it did."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.core.declare.declarations import Arrays, Input, Option, Parameter, Values
from pseudocount.core.declare.parameter_map import at_each_value
from pseudocount.core.fit.hypotheses import bayes_rule
from pseudocount.distributions import Finite, LogNormal
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.models.reasoning.rating import NOISE, UNIT, RatingModel
from pseudocount.models.reasoning.worlds import Scene, scene
from pseudocount.special.logs import Array, log_normalise, log_sum_exp
from pseudocount.tables import Table

#: A column's text, or a list of its parts.
Text = str | Iterable[str]

_SCENE = ("world", "actions", "hidden")


def _text(given: Text) -> str:
    return "/".join(map(str, given)) if isinstance(given, list | tuple) else str(given)


def _penalties(rationality: Array, regrets: Array) -> Array:
    """-rationality * regret, where an action that cannot be taken stays so at zero rationality."""
    possible = np.isfinite(regrets)
    return np.where(possible, -rationality * np.where(possible, regrets, 0), -np.inf)


class InversePlanning(RatingModel):
    """How people judge what an agent wants and believes, from its choices or its path.

    The agent takes an action with probability proportional to exp(rationality Q), where Q is the
    reward less the cost if it then acts at its best, given its desire and belief. The observer
    starts with equal odds on each desire and belief, and applies Bayes' rule at each step. The
    rating is the posterior probability of the probe plus normal noise, cut off at the ends of the
    scale. After Baker, Saxe and Tenenbaum (2009), Cognition 113, 329-349, and their Bayesian theory
    of mind (2011).

    A world is a map of up to 400 squares, with / between rows: . is floor, # a wall, @ the start,
    a capital a goal, and ? a place whose content is hidden until it is in view. Or it is options
    with their costs, like apple=1/pear=3.

    >>> from pseudocount.models import InversePlanning
    >>> InversePlanning.goals("A...B/...../..@..", "UR").pmf("B").round(2).tolist()
    [0.5, 0.5, 0.88]
    """

    parameters = {
        "rationality": Parameter(
            LogNormal(-0.5, 1),
            "How surely the observer expects the better action, for each step or unit of cost that "
            "it saves. The default is 95% sure of 0.09 to 4.3.",
            low=0,
        ),
        "noise": NOISE,
    }
    columns = {
        "outcome": Input("number", "The rating of how likely the probe is to be true."),
        "world": Input("label", "A map like A.B/.#./.@., or options like apple=1/pear=3."),
        "actions": Input(
            "label",
            "What was seen so far: moves like UURD, or choices like pear/pear. It may be empty.",
            missing=True,
        ),
        "probe": Input(
            "label",
            "What was rated: that a goal, like A, is the one most wanted, or that the agent set "
            "out expecting something at ?, like believes:B.",
        ),
        "hidden": Input(
            "label",
            "For a map with ?, what might be there, with the true content first: B/C/nothing.",
            default="",
            missing=True,
        ),
    }
    options = {
        "reward": Option(
            30.0,
            "What the most wanted goal is worth, in steps or units of cost. It has no effect on a "
            "map without ?.",
            type=float,
        ),
        "confidence": Option(
            0.9, "The probability that the agent gives to what it expects at ?.", type=float
        ),
        "unit": UNIT,
    }

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        checked("reward", self.settings["reward"], "positive", 1e6)
        if not 0.5 < (confidence := self.settings["confidence"]) <= 1:
            raise ParameterError(f"confidence must be above 0.5 and at most 1, not {confidence:g}")

    @classmethod
    def goals(
        cls,
        world: Text,
        actions: Text,
        hidden: Text = "",
        *,
        rationality: ArrayLike = 1.0,
        **options: float | str,
    ) -> Finite:
        """The ideal observer's belief about the most wanted goal: index t is after t actions.

        The arguments are the model's columns, as text or as lists of their parts, and its options.
        An array of rationalities adds its axes in front.
        """
        seen = cls._watched(world, actions, hidden, options)
        logs = cls._after_each_step(seen, rationality).log_weights
        names = list(dict.fromkeys(desire[0] for desire in seen.desires))
        each = [log_sum_exp(logs[..., seen.agree(name)]) for name in names]
        return Finite(names, log_weights=np.stack(each, axis=-1))

    @classmethod
    def desires_and_beliefs(
        cls,
        world: Text,
        actions: Text,
        hidden: Text,
        *,
        rationality: ArrayLike = 1.0,
        **options: float | str,
    ) -> Finite:
        """As `goals`, over pairs like ("B>A>C", "B"): a ranking, and what was expected at ?."""
        seen = cls._watched(world, actions, hidden, options)
        if not seen.beliefs:
            raise ParameterError("with no ? on a map the agent sees everything; use goals")
        pairs = zip(map(">".join, seen.desires), seen.beliefs, strict=True)
        return Finite(list(pairs), log_weights=cls._after_each_step(seen, rationality).log_weights)

    @classmethod
    def _watched(cls, world: Text, actions: Text, hidden: Text, options: Values) -> Scene:
        return cls(**options)._scene(_text(world), _text(actions), _text(hidden))

    @staticmethod
    def _after_each_step(seen: Scene, rationality: ArrayLike) -> Finite:
        beta = checked("rationality", rationality, "nonnegative", 1e100)[..., None, None, None]
        policy = log_normalise(_penalties(beta, seen.regrets))
        steps = np.where(seen.stopped, -np.inf, policy[..., np.arange(len(seen.taken)), seen.taken])
        logs = np.concatenate([np.zeros((*steps.shape[:-1], 1)), steps.cumsum(axis=-1)], axis=-1)
        minds = range(len(seen.desires))
        return bayes_rule(minds, log_likelihood=lambda mind: logs[..., mind, :]).posterior

    def _scene(self, world: str, actions: str, hidden: str) -> Scene:
        return scene(world, actions, hidden, self.settings["reward"], self.settings["confidence"])

    def prepare(self, stimulus: Values, seen: Values) -> Values:
        """Planning needs no parameter, and most decisions have the same few patterns of regret."""
        from scipy import sparse

        keys = list(zip(*(stimulus[role].tolist() for role in _SCENE), strict=True))
        places = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        scenes = [self._scene(*key) for key in places]
        minds = max((len(one.desires) for one in scenes), default=1)
        width = max((one.regrets.shape[-1] for one in scenes), default=1)
        lost, barred = np.zeros((len(scenes), minds)), np.full((len(scenes), minds), -np.inf)
        patterns, owners = [np.empty((0, width))], [np.empty(0, dtype=int)]
        for i, one in enumerate(scenes):
            count, steps, choices = one.regrets.shape
            lost[i, :count] = one.regrets[:, np.arange(steps), one.taken].sum(axis=1)
            barred[i, :count] = np.where(one.stopped.any(axis=1), -np.inf, 0)
            ordered = np.full((count * steps, width), np.inf)
            ordered[:, :choices] = np.sort(one.regrets.reshape(-1, choices))
            patterns.append(ordered)
            owners.append(i * minds + np.repeat(np.arange(count), steps))
        distinct, which = np.unique(np.concatenate(patterns), axis=0, return_inverse=True)
        uses = sparse.csr_array(
            (np.ones(which.size), (np.concatenate(owners), which.ravel())),
            shape=(lost.size, len(distinct)),
        )
        rows = np.array([places[key] for key in keys], dtype=int)
        asked = sparse.lil_array((len(rows), lost.size))
        for row, (i, probe) in enumerate(zip(rows, stimulus["probe"].tolist(), strict=True)):
            asked[row, i * minds + np.flatnonzero(scenes[i].agree(probe))] = 1
        return {
            "patterns": distinct,
            "uses": uses,
            "lost": lost,
            "barred": barred,
            "asked": asked.tocsr(),
        }

    def _centre(self, parameters: Values, stimulus: Values) -> Array:
        return at_each_value(
            lambda own: self._pc_judged(own, stimulus), parameters, ["rationality"]
        )

    def _pc_judged(self, parameters: Arrays, stimulus: Values) -> Array:
        """The posterior probability of each row's probe."""
        beta, lost = parameters["rationality"][:, 0], stimulus["lost"]
        # Each pattern has a best action, of no regret, so its sum is at least 1.
        totals = np.log(np.exp(_penalties(beta, stimulus["patterns"][..., None])).sum(axis=1))
        logs = stimulus["barred"][..., None] - beta * lost[..., None]
        logs -= logs.max(axis=1, keepdims=True)  # Or a huge rationality would swamp the totals.
        logs -= (stimulus["uses"] @ totals).reshape(logs.shape)
        odds = np.exp(logs - logs.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return (stimulus["asked"] @ odds.reshape(-1, len(beta))).T

    def example(self) -> Values:
        """Three goals, each rated at four points on each of four paths round a wall."""
        paths = ["LLLUUUUU", "RRUUULUU", "URRUURUU", "LULUURRU"]
        seen = [path[:steps] for path in paths for steps in (1, 2, 4, 7)]
        return {
            "world": np.full(3 * len(seen), "A..B..C/......./......./..###../......./...@..."),
            "actions": np.repeat(seen, 3),
            "probe": np.tile(["A", "B", "C"], len(seen)),
        }

    def _pc_check_stimuli(self, table: Table) -> None:
        columns = (table.values[role].tolist() for role in (*_SCENE, "probe"))
        for *key, probe in dict.fromkeys(zip(*columns, strict=True)):
            self._scene(*key).agree(probe)
