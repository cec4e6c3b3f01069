"""Losses as functions or tables, and their expectations under any belief."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.analysis.decisions.expectation import (
    Belief,
    Cells,
    Function,
    Keywords,
    expectation,
    on_arrays,
)
from pseudocount.core.declare.declarations import unknown
from pseudocount.distributions import Finite
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.probe import TIE, kind_of
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.errors import LimitError, ParameterError, UndefinedError
from pseudocount.special.logs import Array
from pseudocount.special.weighted import weighted_sum

#: A function, or a table with a row for each action, as `decide` describes them.
Losses = Callable[..., ArrayLike] | Mapping[Any, Any] | Sequence[Sequence[float]] | Array
#: From states to the cells that they make.
Partition = Callable[[list[Hashable]], Cells]


def excess(losses: Array, chosen: Array) -> Array:
    """The chosen action's loss less the least one. The actions are on the first axis."""
    own = np.take_along_axis(losses, np.broadcast_to(chosen, losses.shape[1:])[None], 0)[0]
    least = losses.min(axis=0)
    with np.errstate(invalid="ignore"):
        return np.where(own == least, 0.0, own - least)


class Loss:
    """The loss of each action. Results have the actions on their first axis."""

    actions: tuple[Hashable, ...]
    #: The partition between whose cells it jumps, if that is known.
    cells: Cells | None = None

    @property
    def numeric(self) -> bool:
        """Whether the actions are numbers."""
        return all(isinstance(action, int | float) for action in self.actions)

    def at(self, x: Array) -> Array:
        """The losses at an array of states."""
        raise NotImplementedError

    def expected(self, belief: Belief) -> Array:
        """The expected losses."""
        raise NotImplementedError

    def expected_with_rounding(self, belief: Belief) -> tuple[Array, Array]:
        """The expected losses, and how far rounding may have moved them."""
        raise NotImplementedError

    def regret(self, belief: Belief, chosen: Array) -> Array:
        """The expected `excess` of one action for each group."""
        raise NotImplementedError


class FunctionLoss(Loss):
    """loss(action, x), or loss(action, **parameters)."""

    def __init__(
        self,
        actions: tuple[Hashable, ...],
        function: Callable[..., ArrayLike],
        belief: Belief,
        keywords: Keywords | None,
    ) -> None:
        self.actions = actions
        self.each = [on_arrays(partial(function, action), belief, keywords) for action in actions]

    def at(self, x: Array) -> Array:
        return np.stack([each(x) for each in self.each])

    def expected(self, belief: Belief) -> Array:
        return np.stack([expectation(belief, each) for each in self.each])

    def expected_with_rounding(self, belief: Belief) -> tuple[Array, Array]:
        expected, sizes = [], []
        for each in self.each:
            gains = False

            def watched(x: Array, each: Function = each) -> Array:
                nonlocal gains
                values = each(x)
                gains = gains or bool((values < 0).any())
                return values

            expected.append(expectation(belief, watched))
            size = np.abs(expected[-1])
            if gains:  # Gains and losses cancel, and their rounding does not.
                with suppress(LimitError, UndefinedError):
                    size = expectation(belief, lambda x: np.abs(watched(x)))
            sizes.append(np.where(np.isinf(size), 0.0, size))
        return np.stack(expected), 1e-11 * np.stack(sizes)

    def regret(self, belief: Belief, chosen: Array) -> Array:
        def each(x: Array) -> Array:
            losses = self.at(x)
            if losses.ndim == 1:  # one label, for all groups
                losses = np.multiply.outer(losses, np.ones(chosen.shape))
            return excess(losses * np.ones(chosen.shape), chosen)

        if not isinstance(belief, Tabulated):
            return expectation(belief, each)
        # A regret that lies wholly in the far tail has no digits of its own to converge on.
        least = np.abs(self.expected(belief).min(axis=0))
        floor = 1e-6 * np.where(np.isfinite(least), least, 0.0)
        found = expectation(belief, lambda x: each(x) + floor) - floor
        return np.where(found > 1e-9 * floor, found, 0.0)


class TableLoss(Loss):
    """Losses that are constant on each cell of a partition."""

    cells: Cells

    def __init__(
        self,
        rows: Mapping[Hashable, Mapping[Hashable, float]],
        belief: Univariate,
        cells: Partition,
    ) -> None:
        self.actions = tuple(rows)
        self.cells = cells([state for row in rows.values() for state in row])
        logs = self.cells.log_probabilities(belief)
        possible = np.asarray((logs > -np.inf).reshape(-1, logs.shape[-1]).any(axis=0))
        self.losses = np.zeros((len(rows), len(possible)))
        for losses, (action, row) in zip(self.losses, rows.items(), strict=True):
            covers = np.zeros(len(possible), dtype=int)
            for state, value in row.items():
                if not isinstance(value, Real) or not float(value) > -np.inf:
                    raise ParameterError(
                        f"the loss of {action!r} at {state!r} must be a number or infinity, "
                        f"not {value!r}"
                    )
                inside = self.cells.within(state)
                losses[inside], covers = value, covers + inside
            for cell in np.flatnonzero(possible & (covers != 1)):
                fault = "overlap at" if covers[cell] else "leave out"
                raise ParameterError(
                    f"the states of {action!r} {fault} {self.cells.name(int(cell))}, which is "
                    "possible; give every possible state exactly one loss"
                )
        self.cells.doubt(belief, np.where(np.isinf(self.losses), 0.0, np.abs(self.losses)))

    def at(self, x: Array) -> Array:
        return self.losses[:, self.cells.find(x)]

    def _average(self, logs: Array, losses: Array) -> Array:
        return np.stack([weighted_sum(logs, row) for row in losses])

    def expected(self, belief: Belief) -> Array:
        return self._average(self.cells.log_probabilities(belief), self.losses)

    def expected_with_rounding(self, belief: Belief) -> tuple[Array, Array]:
        logs = self.cells.log_probabilities(belief)
        sizes = np.where(np.isinf(self.losses), 0.0, np.abs(self.losses))
        return self._average(logs, self.losses), TIE * self._average(logs, sizes)

    def regret(self, belief: Belief, chosen: Array) -> Array:
        each = np.stack([excess(self.losses, np.array(i)) for i in range(len(self.actions))])
        return np.asarray(weighted_sum(self.cells.log_probabilities(belief), each[chosen]))


def _by_state(
    action: Hashable, row: Iterable[float], belief: Univariate
) -> Mapping[Hashable, float]:
    if isinstance(row, Mapping):
        return row
    if not isinstance(row, Iterable) or isinstance(row, str):
        raise ParameterError(f"the losses of {action!r} must be a mapping or a list, not {row!r}")
    row = list(row)
    if isinstance(belief, Finite):
        states: Sequence[Hashable] = belief.labels
    elif (kind := kind_of(belief)).density or np.isinf(top := np.max(belief.support()[1])):
        raise ParameterError("a list of losses needs a finite set of states; use ranges, like '<3'")
    else:
        states = range(max(int(top), 1) + 1) if kind.whole else kind.points.tolist()
    if len(row) != len(states):
        raise ParameterError(f"{action!r} has {len(row)} losses for {len(states)} states")
    return dict(zip(states, row, strict=True))


def loss_of(
    actions: Iterable[Hashable] | None,
    loss: Losses,
    belief: Belief,
    keywords: Keywords | None,
    cells: Partition,
) -> Loss:
    """A loss in any of the forms that `decide` takes."""
    if actions is None and isinstance(loss, Mapping):
        actions = loss
    if not isinstance(actions, Iterable) or isinstance(actions, str):
        raise ParameterError(f"actions must be a list, like ['go', 'wait'], not {actions!r}")
    actions = tuple(a.item() if isinstance(a, np.generic) else a for a in actions)
    try:
        repeated = len(set(actions)) < len(actions)
    except TypeError:
        raise ParameterError("an action must be hashable, like a number, text or tuple") from None
    if repeated or not actions:
        raise ParameterError("give one or more actions, each once")
    if callable(loss):
        return FunctionLoss(actions, loss, belief, keywords)
    if not isinstance(loss, Mapping):
        if not isinstance(loss, list | tuple | np.ndarray) or len(loss) != len(actions):
            raise ParameterError("the loss must be a function, a mapping, or a row for each action")
        loss = dict(zip(actions, loss, strict=True))
    for action in actions:
        if action not in loss:
            raise unknown("action", action, loss)
    assert isinstance(belief, Univariate)
    return TableLoss({a: _by_state(a, loss[a], belief) for a in actions}, belief, cells)
