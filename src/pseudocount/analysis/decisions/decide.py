"""The action with the least expected loss."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pseudocount import tables
from pseudocount.analysis.decisions.losses import Loss, loss_of
from pseudocount.analysis.integrated import period
from pseudocount.core.fit import Fit
from pseudocount.core.summary import heading, long_table
from pseudocount.display import notebook
from pseudocount.display.numbers import significant
from pseudocount.distributions.base import Distribution, Univariate, unwrap
from pseudocount.engines.solution import Points, add_note, no_notes
from pseudocount.errors import LimitError, ParameterError, PseudocountWarning, UndefinedError
from pseudocount.special.logs import Array


def reported(found: Any, groups: Any, reason: str) -> Any:
    """A result for the user. NaN is an error for one belief, and a warning among groups."""
    if np.any(found != found):
        if not groups:
            raise UndefinedError(reason)
        warnings.warn(f"where the result is NaN, {reason}", PseudocountWarning, stacklevel=3)
    return unwrap(found) if isinstance(found, np.ndarray) else found


@dataclass(frozen=True)
class Subject:
    """What a decision is about: a belief, and the fit that it came from."""

    belief: Any
    fit: Fit | None = None
    name: str | None = None
    #: For a belief about several parameters: from its values to the keywords of a loss.
    keywords: Callable[[Any], Mapping[str, Any]] | None = None

    @classmethod
    def of(cls, given: Any, parameter: str | None = None) -> Subject:
        """From a distribution, or from a fit and perhaps the name of one of its parameters."""
        if isinstance(given, Subject):
            return given
        if isinstance(given, Distribution) and parameter is None:
            given._require_proper()
            return cls(given)
        if not isinstance(given, Fit):
            wanted = "a fit, to have a parameter" if parameter else "a distribution or a fit"
            raise ParameterError(f"the belief must be {wanted}, not {given!r:.200}")
        if (doubtful := given._solution.defined & ~given._solution.reliable).any():
            warnings.warn(given._trouble(doubtful), PseudocountWarning, stacklevel=3)
        names = (
            [parameter]
            if parameter
            else [k for k in given.model.parameters if k in given._solution.marginals]
        )
        names = names or list(given.model.parameters)
        if len(names) == 1:
            try:
                return cls(given.posterior[names[0]], given, names[0])
            except KeyError as error:
                raise ParameterError(error.args[0]) from None
        if isinstance(given.joint, Points):
            return cls(given.joint, given, keywords=dict)
        model: Any = given.model
        (joint,) = model._free
        return cls(given.joint, given, keywords=lambda x: model._split_point(joint, x))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a result."""
        belief = self.belief
        return belief.log_weights.shape[:-1] if isinstance(belief, Points) else belief.batch_shape

    def single(self, what: str) -> Any:
        """The belief, if it is about one number or label."""
        if self.keywords or not isinstance(self.belief, Univariate):
            known = ", ".join(self.fit.model.parameters) if self.fit else "marginals()"
            raise ParameterError(
                f"{what} needs a belief about one quantity: choose a parameter ({known}), "
                "or one part of a vector, as in theta[red]"
            )
        return self.belief

    def on_a_line(self, what: str) -> Any:
        """The belief, if its values can be sorted into ranges."""
        if self.fit is not None and period(self.fit, self.name):
            raise ParameterError(
                f"{what} cannot use ranges of the angle {self.name}, which may be given in any "
                "turn; give a periodic function, such as one of cos(x - 1)"
            )
        return self.single(what)

    def notes(self) -> Array:
        """What the fit has to say about each of its groups."""
        notes = no_notes(self.shape)
        if self.fit is not None and not self.fit._solution.reliable.all():
            notes[...] = np.where(self.fit.reliable, "", self.fit.note)
        return notes

    def table(self, wide: Mapping[str, Any]) -> dict[str, Array]:
        """Rows from columns that broadcast to (*shape, k), with the groups in front."""
        shape = np.broadcast_shapes((*self.shape, 1), *map(np.shape, wide.values()))
        wide = {k: np.broadcast_to(v, shape).reshape(-1, shape[-1]) for k, v in wide.items()}
        if self.fit is not None:
            return long_table(self.fit._table.groups, wide)
        columns = {k: v.ravel() for k, v in wide.items()}
        index = np.arange(np.prod(shape)) // shape[-1]
        return {"index": index, **columns} if self.shape else columns

    def frame(self, columns: Mapping[str, Array]) -> Any:
        """A data frame, of the library that the data came in."""
        return self.fit._frame(columns) if self.fit else tables.make_frame(columns, "polars")

    def html(self, columns: Mapping[str, Array], line: str) -> str:
        """A table under the fit's heading, for a notebook."""
        lines = [*(heading(self.fit) if self.fit else []), line]
        return notebook.table(columns, lines, len(self.fit.by) if self.fit else 0)

    def lines(self, describe: Callable[[tuple[int, ...]], str]) -> str:
        """A line for each of the first groups."""
        if not self.shape:
            return describe(())
        first = [at for _, at in zip(range(10), np.ndindex(self.shape), strict=False)]
        names = self.fit.groups if self.fit else [list(at) for at in first]
        lines = [f"{name!r}: {describe(at)}" for name, at in zip(names, first, strict=False)]
        return "\n".join(lines + ["..."] * int(np.prod(self.shape) > 10))


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """Each action's expected loss, and the best action. With groups, each is an array."""

    actions: tuple[Any, ...]
    _subject: Subject
    _loss: Loss
    #: The actions are on the first axis of these.
    _expected: Array
    _optimal: Array

    @property
    def _first(self) -> Array:
        return np.asarray(self._optimal.argmax(axis=0))

    def _by_action(self, values: Array) -> dict[Any, Any]:
        return {action: unwrap(v) for action, v in zip(self.actions, values, strict=True)}

    @property
    def best(self) -> Any:
        """The action with the least expected loss; of several that tie, the first."""
        return np.fromiter(self.actions, dtype=object)[self._first]

    @property
    def tied(self) -> Any:
        """Whether another action is as good as `best`, to within rounding."""
        return unwrap(self._optimal.sum(axis=0) > 1)

    @property
    def expected_loss(self) -> dict[Any, Any]:
        """Each action's loss, averaged over the belief."""
        return self._by_action(self._expected)

    @cached_property
    def _perfect(self) -> Array:
        """The expected regret of the best action, which is the value of perfect information."""
        return self._loss.regret(self._subject.belief, self._first)

    @property
    def _regret(self) -> Array:
        least = self._expected.min(axis=0)
        excess = self._expected - np.where(np.isinf(least), np.nan, least)
        return np.where(self._optimal & np.isfinite(least), 0.0, excess) + self._perfect

    @property
    def expected_regret(self) -> dict[Any, Any]:
        """How much more each action is expected to lose than the best one in hindsight.

        It is NaN where every action has an infinite expected loss.
        """
        return self._by_action(self._regret)

    def _notes(self) -> Array:
        notes = np.broadcast_to(self._subject.notes(), self._expected.shape)
        notes = add_note(notes, np.isinf(self._expected), "the expected loss is infinite")
        return add_note(notes, self._optimal & self.tied, "tied for best")

    def _columns(self) -> dict[str, Array]:
        regret = np.full(self._expected.shape, np.nan)
        with suppress(LimitError, UndefinedError):
            regret = self._regret
        actions = np.array(self.actions if self._loss.numeric else list(map(str, self.actions)))
        wide = {
            "expected_loss": self._expected,
            "expected_regret": regret,
            "best": self._optimal,
            "note": add_note(self._notes(), np.isnan(regret), "no regret: it does not converge"),
        }
        return self._subject.table(
            {
                "action": actions if self._loss.numeric else actions.astype(object),
                **{k: np.moveaxis(v, 0, -1) for k, v in wide.items()},
            }
        )

    def summary(self) -> Any:
        """A data frame with a row for each group and action. Every tied action is `best`."""
        return self._subject.frame(self._columns())

    def _repr_html_(self) -> str:
        about = f", over {self._subject.name}" if self._subject.name else ""
        return self._subject.html(self._columns(), f"Expected loss of each action{about}")

    def __repr__(self) -> str:
        def describe(at: tuple[int, ...]) -> str:
            expected, optimal = (v.T[at[::-1]] for v in (self._expected, self._optimal))
            best = [repr(self.actions[i]) for i in np.flatnonzero(optimal)]
            order = np.argsort(expected, kind="stable")
            each = [f"{self.actions[i]!r} {significant(expected[i])}" for i in order[:6]]
            verdict = f"Choose {best[0]}" if len(best) == 1 else f"Tie of {' and '.join(best)}"
            return f"{verdict}; expected loss: {', '.join(each + ['...'] * (len(order) > 6))}"

        return self._subject.lines(describe)


def decide(
    belief: Any, actions: Iterable[Hashable] | None, loss: Any, *, parameter: str | None = None
) -> Decision:
    """The action a with the least E[loss(a, x)], by sums or quadrature (Berger, 1985, section 4.4).

    The belief is a distribution, or a fit for its free parameters or the `parameter` named. The
    loss is a function `loss(action, x)`, which takes several parameters by keyword, or a table:
    `{action: {state: loss}}`, `{action: [losses]}`, or an array with a row for each action. A state
    is a label, a value or a range such as ">=8". With a mapping, `actions` may be None.

    >>> import pseudocount as pc
    >>> losses = {"ship": {"<0.5": 10, ">=0.5": 0}, "wait": {"<0.5": 0, ">=0.5": 1}}
    >>> pc.decide(pc.Beta(4, 1), None, losses)
    Choose 'ship'; expected loss: 'ship' 0.625, 'wait' 0.9375
    """
    subject = Subject.of(belief, parameter)
    if not callable(loss):
        subject.on_a_line("a table of losses")
    rule = loss_of(actions, loss, subject.belief, subject.keywords)
    expected, rounding = rule.expected_with_rounding(subject.belief)
    best = expected.argmin(axis=0)[None]
    least, slack = (np.take_along_axis(v, best, 0) for v in (expected, rounding))
    return Decision(rule.actions, subject, rule, expected, expected <= least + slack + rounding)
