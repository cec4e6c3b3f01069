"""Model: a likelihood with named priors, and one verb, `fit`."""

from __future__ import annotations

import copy
import dataclasses
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pseudocount.core import binding, numerical, prediction
from pseudocount.core import data as rows
from pseudocount.core.declarations import Input, Option, Parameter, unknown
from pseudocount.core.priors import Prior, checked_prior, describe
from pseudocount.core.source import Source
from pseudocount.distributions import Bernoulli, Binomial, Distribution, Multinomial
from pseudocount.distributions.combined.observed import log_observed
from pseudocount.engines.integration.integrate import Effort
from pseudocount.engines.integration.target import Likelihood
from pseudocount.engines.solution import Points, Solution
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array
from pseudocount.tables import Table

if TYPE_CHECKING:
    from pseudocount.core.fit import Fit

Values = Mapping[str, Any]

#: The role of the column that turns outcomes into counts.
TRIALS = Input("count", "The number of trials in each row; the outcome is then a count.", default=1)


def weighted(count: Array, log_probability: Array) -> Array:
    """count * log probability, where something impossible that never happened costs nothing."""
    return count * np.where(count > 0, log_probability, 0.0)


def _total(count: Array, log_probability: Array) -> Array:
    """The sum of `weighted` over the rows, which are on the last axis."""
    if (
        log_probability.shape[-1:] == count.shape
        and np.isfinite(total := log_probability @ count).all()
    ):
        return total
    return weighted(count, log_probability).sum(axis=-1)


class Model:
    """The base of every model, the user's own included.

    A subclass declares `parameters`, `columns` and `options`, and defines `response`. Each
    keyword of the constructor is an option or a prior: a number holds the parameter fixed.

    >>> import pseudocount as pc
    >>> class Guessing(pc.Model):
    ...     parameters = {"known": pc.Parameter(pc.Finite([0, 0.5, 1]), low=0, high=1)}
    ...     columns = {"outcome": pc.Input("binary"), "choices": pc.Input("count")}
    ...     def response(self, parameters, stimulus):
    ...         known = parameters["known"]
    ...         return pc.Bernoulli(known + (1 - known) / stimulus["choices"])
    >>> Guessing().fit([1, 1, 0, 1], choices=[4, 4, 4, 2]).map["known"]
    0.5
    """

    parameters: Mapping[str, Parameter] = {}
    columns: ClassVar[Mapping[str, Input]] = {}
    options: ClassVar[Mapping[str, Option]] = {}
    #: Whether the order of the rows matters. If so they are never merged, and one whose outcome is
    #: missing is kept, with no weight, since its stimulus was still seen.
    ordered: ClassVar[bool] = False
    #: How many parameter values times rows `response` is given at once.
    block_size: ClassVar[int] = 1 << 15
    #: Priors and options for `simulate` and `recover` to use where the defaults allow no draws.
    example_arguments: ClassVar[Mapping[str, Any]] = {}
    #: The model's name on the command line: its class name in lower case, with hyphens.
    name: ClassVar[str]

    #: Each parameter's prior or fixed value.
    priors: Mapping[str, Any]
    #: Each option's value.
    settings: Mapping[str, Any]
    #: The names of the parts of each vector parameter, and of a labelled "outcome", once the data
    #: have told them.
    labels: Mapping[str, tuple[str, ...]]
    #: For a parameter that was declared with `each`, the labels that have one of their own.
    _levels: Mapping[str, tuple[str, ...]] = {}
    _effort = Effort()
    _n_jobs: int | None = None
    #: The family that the groups are drawn from if they can be pooled, and how they are.
    _population: ClassVar[Any] = None
    _pooling: Any = None

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        if "outcome" in cls.columns and cls.columns["outcome"].kind in ("binary", "label"):
            cls.columns = {**cls.columns, "trials": cls.columns.get("trials", TRIALS)}

    def __init__(self, **arguments: Any) -> None:
        known = [*self.parameters, *self.options]
        for key in arguments.keys() - known:
            raise unknown(f"argument of {type(self).__name__}", key, known)
        self.settings = {k: option.check(k, arguments.get(k)) for k, option in self.options.items()}
        self.labels = {}
        self._given = {k: v for k, v in arguments.items() if k in self.parameters and v is not None}
        if unused := self.unused():
            for name in self._given.keys() & unused:
                raise ParameterError(f"with these options, {type(self).__name__} has no {name}")
            self.parameters = {k: p for k, p in self.parameters.items() if k not in unused}
        self.priors = self._checked(
            {k: p.default for k, p in self.parameters.items()} | self._given
        )
        self._given = {name: self.priors[name] for name in self._given}

    def _checked(self, priors: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: prior
            if callable(prior)
            else checked_prior(name, self.parameters[name], prior, self.labels.get(name))
            for name, prior in priors.items()
        }

    def __repr__(self) -> str:
        priors, parts = self.priors, []
        if self._pooling:
            priors, parts = self._pooling["priors"], ["pooled"]
            if self._pooling["empirical"]:
                priors = {k: v for k, v in priors.items() if not isinstance(v, Distribution)}
                parts = ["pooled by empirical Bayes"]
        parts += [f"{name}={describe(prior)}" for name, prior in priors.items()]
        parts += [f"{k}={v!r}" for k, v in self.settings.items() if v != self.options[k].default]
        return f"{type(self).__name__}({', '.join(parts)})"

    def replace(self, **arguments: Any) -> Self:
        """The same model with some priors or options changed."""
        changed = type(self)(**{**self._given, **self.settings, **arguments})
        changed._effort, changed._n_jobs = self._effort, self._n_jobs
        return changed

    def fit(
        self, data: Any, *, pool: Any = False, empirical: bool = False, **arguments: Any
    ) -> Fit:
        """Estimate the parameters from a path, a data frame or plain outcomes.

        With a table, each of the model's `columns` is a keyword that names one of yours, `by`
        names the columns to group by, and `where` keeps rows, as in "phase=test". With plain
        outcomes the same keywords take values. `success` is the label that counts as 1.

        Where there is no closed form, the engine works until the standard error of the log evidence
        is well under `tolerance` (0.01) or it has used its `budget` (a million evaluations).
        `seed` (0) fixes its random numbers, and `n_jobs` groups are fitted at once.
        `engine="integrate"` uses it even where there is a closed form.

        `pool=True` learns the prior from the groups; `pool={"mean": prior}` also sets the priors
        of their population. With `empirical`, the population is held at its most likely values.
        """
        from pseudocount.core.fit import Fit
        from pseudocount.core.pooling import with_pooling

        model, arguments = numerical.with_effort(self, arguments)
        if pool not in (False, None) or empirical:
            model = with_pooling(model, True if pool in (False, None) else pool, empirical)
        source = Source.of(self._inputs(), data, arguments)
        return Fit._of(model, self._read(source), source.arguments, source.files)

    def predict(self, **design: Any) -> Any:
        """The distribution of the outcome when every parameter is given as a number.

        The keywords are the model's columns, as values: `level=[1, 2, 3]`, `trials=10`.
        """
        return prediction.given_parameters(self, design)

    def prior_predictive(self, **design: Any) -> Any:
        """The distribution of an outcome before any data, averaged over the priors.

        The keywords are the model's columns, as values: `trials=10`, `exposure=2.5`.
        """
        return prediction.from_priors(self, design)

    def simulate(self, design: Any = None, **arguments: Any) -> Any:
        """A data frame of simulated outcomes, with a `participant` column and the true parameters.

        Each of `participants` (1) gets values drawn from the priors, so give numbers for known
        ones. The design is a table whose columns the keywords name, as in `fit`; or the keywords'
        own values; or, with neither, `example()`. It is gone through `repeat` times.
        """
        from pseudocount.core.simulation import simulate

        return simulate(self, design, **arguments).frame()

    # What a subclass defines. Only `response` is required.

    def response(self, parameters: Values, stimulus: Values) -> Distribution:
        """The distribution of one outcome.

        Each parameter has shape (m, 1), for m values at once, and a vector one more axis. Each
        column of `stimulus` has one value for each row, so the two broadcast to (m, rows). A binary
        outcome needs a `Bernoulli`, and a labelled one a `Categorical` over `labels["outcome"]`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define response()")

    def prepare(self, stimulus: Values, seen: Values) -> Values:
        """What `response` gets as its stimulus. It is worked out once for each group.

        `seen` is the stimulus of the group's fitted rows. The two differ only in a prediction.
        """
        return stimulus

    def unused(self) -> Collection[str]:
        """The parameters that the options in `settings` switch off."""
        return ()

    def derived(self, parameters: Values) -> Values:
        """Functions of the parameters, by name, that are reported beside them.

        Each parameter is an array of m values, and so is each result.
        """
        return {}

    def outcome_labels(self, data: Values) -> Sequence[str]:
        """For a labelled outcome, every label in order. By default, those in the data."""
        return binding.distinct_labels(data["outcome"])

    def example(self) -> Values:
        """A typical design for one participant, as values for each column but the outcome."""
        if any(c.default is None for role, c in self.columns.items() if role != "outcome"):
            raise ParameterError(f"{type(self).__name__} defines no example(); give a design")
        return {}

    def log_likelihood(self, parameters: Values, trials: Values) -> Array:
        """The log probability of one group's outcomes in order, for each of m parameter values.

        `trials` is the prepared stimulus, with the "outcome" and the "trials" of each row.
        """
        response = self.response(parameters, self._stimulus(trials))
        outcome, count = trials["outcome"], trials["trials"]
        if self.columns["outcome"].kind != "binary":
            return _total(count, log_observed(response, outcome))
        if not isinstance(response, Bernoulli):
            raise ParameterError(
                f"for a binary outcome, response must be a Bernoulli, not {response}"
            )
        return _total(outcome, response.log_p) + _total(count - outcome, response.log_q)

    # From a source to reduced data

    def _inputs(self) -> Mapping[str, Input]:
        if "outcome" not in self.columns:
            raise ParameterError(f"{type(self).__name__} must declare a column 'outcome'")
        if not self.ordered:
            return self.columns
        return {
            **self.columns,
            "outcome": dataclasses.replace(self.columns["outcome"], missing=True),
        }

    def _stimulus(self, trials: Values) -> dict[str, Array]:
        return {role: v for role, v in trials.items() if role not in ("outcome", "trials")}

    def _read(self, source: Source) -> Table:
        """Rows that share a stimulus become one, with `trials` counting them."""
        if self.ordered:
            return binding.completed(self, rows.in_order(source.rows()))
        sums = [role for role in self._summed() if role in source.columns]
        table = source.totals(keys=[r for r in source.columns if r not in sums], sums=sums)
        values = dict(table.values)
        values.setdefault("trials", values.pop("rows"))
        return self._reduce(binding.completed(self, dataclasses.replace(table, values=values)))

    def _summed(self) -> list[str]:
        return ["outcome", "trials"] if self.columns["outcome"].kind == "binary" else ["trials"]

    def _reduce(self, table: Table) -> Table:
        """The rows in their standard form, as after two tables were joined."""
        return table if self.ordered else rows.collapse(table, self._summed())

    def _observations(self, table: Table) -> Array:
        return rows.group_sums(table.values["trials"], table.index, len(table.groups))

    def _observed(self, table: Table) -> dict[str, Array]:
        """Totals of each group's outcomes, by which two fits are known to be of the same data."""
        outcome, count = table.values["outcome"], table.values["trials"]
        kind = self.columns["outcome"].kind
        terms = {"n": count, "sum": outcome}
        if kind == "label":
            terms = {"n": count, "labels": count * rows.label_codes(outcome)}
        elif kind != "binary":
            terms |= {"sum": count * outcome, "squares": count * outcome**2}
        return {k: rows.group_sums(v, table.index, len(table.groups)) for k, v in terms.items()}

    # From reduced data to a posterior

    def _bind(self, table: Table) -> Self:
        """A copy in which everything that depends on the data is settled."""
        return binding.bound(self, table)

    def _bind_design(self, table: Table) -> Self:
        """The same for a table of stimuli with no outcomes."""
        return self._bind(table)

    def _holding(self, values: Mapping[str, Any]) -> Self:
        """A copy of a bound model with some parameters held fixed and the other priors kept."""
        if self._pooling:
            raise ParameterError("a pooled group has no hypotheses of its own; compare whole fits")
        for name in values.keys() - self.parameters.keys():
            raise unknown("parameter", name, self.parameters)
        held = copy.copy(self)
        held.priors = {**self.priors, **self._checked(values)}
        return held

    @property
    def _free(self) -> dict[str, Distribution]:
        return {k: prior for k, prior in self.priors.items() if isinstance(prior, Distribution)}

    @property
    def _fixed(self) -> dict[str, Any]:
        return {k: v for k, v in self.priors.items() if not isinstance(v, Distribution)}

    def _marginal_prior(self, name: str) -> Prior:
        return self.priors[name]

    def _as_columns(self, free: Values) -> dict[str, Array]:
        """m values of the free parameters, and the fixed ones, in the shapes `response` takes."""
        fixed = {name: np.asarray(value)[None] for name, value in self._fixed.items()}
        return {name: value[:, None] for name, value in {**fixed, **free}.items()}

    def _each_group(self, table: Table) -> Iterator[Values]:
        return rows.each_group(table)

    def _likelihood(self, group: Values) -> Likelihood:
        """One group's log likelihood less `_log_offset`, as the engine takes it."""
        return numerical.likelihood(self, group)

    def _log_kernel(self, free: Values, table: Table) -> Array:
        """The log likelihood less `_log_offset`, with shape (m, groups)."""
        return numerical.each_likelihood(self, free, table)

    def _log_offset(self, table: Table) -> Array:
        """The part of each group's log likelihood that no parameter changes."""
        return np.zeros(len(table.groups))

    def _solve(self, table: Table, evidence_only: bool = False) -> Solution:
        """The priors choose the engine."""
        return numerical.solve(self, table, evidence_only)

    def _cautions(self, group: Values) -> Iterable[str]:
        """What is amiss with one group's rows. Each becomes a note and a warning."""
        return ()

    # From a posterior to a prediction

    def _future(self, design: Mapping[str, Any]) -> dict[str, Array]:
        """The stimulus of a future observation, checked and with defaults filled in."""
        inputs = {role: column for role, column in self.columns.items() if role != "outcome"}
        for role in design.keys() - inputs.keys():
            raise unknown("argument", role, inputs)
        future = {role: design.get(role, column.default) for role, column in inputs.items()}
        for role, value in future.items():
            if value is None:
                raise ParameterError(f"a prediction needs {role}=: {inputs[role].doc}")
        return {role: inputs[role].check(role, value) for role, value in future.items()}

    def _outcome(self, parameters: Values, future: Values) -> Distribution:
        """The distribution of a future outcome: for a choice, its counts in `trials`."""
        response: Any = self.response(parameters, self._stimulus(future))
        match self.columns["outcome"].kind:
            case "binary":
                return Binomial(future["trials"], response.pmf(1), response.pmf(0))
            case "label":
                return Multinomial(future["trials"], response.p)
        return response

    def _predictive(
        self, joint: Distribution | Points, future: Values, table: Table
    ) -> Distribution:
        """The outcome's distribution averaged over a belief about the parameters."""
        assert isinstance(joint, Points)
        return prediction.averaged(self, joint, future, table)
