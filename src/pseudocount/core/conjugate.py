"""The base of models that have sufficient statistics and a conjugate prior."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from pseudocount.core import prediction
from pseudocount.core.data import group_sums
from pseudocount.core.model import Model, Values
from pseudocount.core.source import Source
from pseudocount.distributions import Finite, Mixture, Truncated
from pseudocount.distributions.base import MAX_COUNT, Distribution, Univariate
from pseudocount.distributions.combined.compound import Compound
from pseudocount.engines.exact import conjugate
from pseudocount.engines.exact.enumerate import IMPOSSIBLE
from pseudocount.engines.integration.target import Likelihood
from pseudocount.engines.solution import Points, Solution, add_note, no_notes
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array
from pseudocount.tables import Table

IMPROPER = (
    "no posterior: with this improper prior and so few data it is improper; give a proper prior"
)


class ConjugateModel(Model):
    """A model whose data reduce to a few statistics, so that all groups are solved at once.

    Statistics are arrays by name, with one row for each group; "n" counts the observations.
    """

    #: For each parameter, the family of priors that has a closed form when the others are fixed.
    conjugates: ClassVar[Mapping[str, type | tuple[type, ...]]]

    def aggregation(self, roles: Collection[str]) -> Mapping[str, Sequence[str]]:
        """Which of the given columns are "keys", "sums" and "moments" when rows are aggregated."""
        raise NotImplementedError

    def statistics(self, totals: Values) -> dict[str, Array]:
        """The statistics of each row of aggregated data."""
        raise NotImplementedError

    def merge(self, s: Values, index: Array, size: int) -> dict[str, Array]:
        """The statistics of `size` groups from those of their parts. By default they add."""
        return {name: group_sums(column, index, size) for name, column in s.items()}

    def log_kernel(self, parameters: Values, s: Values) -> Array:
        """The log likelihood less `log_offset`. It must keep its digits near its maximum."""
        raise NotImplementedError

    def log_offset(self, s: Values) -> Array:
        """The part of the log likelihood that no parameter changes."""
        raise NotImplementedError

    def maximum_likelihood(self, s: Values) -> dict[str, Array]:
        """Where the likelihood peaks, for each free parameter; NaN where it is flat."""
        raise NotImplementedError

    def posterior(self, prior: Any, s: Values) -> Distribution:
        """The update of a conjugate prior."""
        raise NotImplementedError

    def predictive(self, belief: Any, future: Values) -> Distribution:
        """The distribution of a future outcome under a belief from the conjugate family."""
        raise NotImplementedError

    def observed(self, s: Values) -> dict[str, Array]:
        """Totals of the outcomes alone, by which two fits are known to be of the same data."""
        raise NotImplementedError

    def log_likelihood(self, parameters: Values, trials: Values) -> Array:
        return (self.log_kernel(parameters, trials) + self.log_offset(trials))[..., 0]

    def _read(self, source: Source) -> Table:
        totals = source.totals(**self.aggregation(source.columns))
        return self._reduce(replace(totals, values=self.statistics(totals.values)))

    def _reduce(self, table: Table) -> Table:
        size = len(table.groups)
        merged = self.merge(table.values, table.index, size)
        if (merged["n"] > MAX_COUNT).any():
            raise LimitError(f"a group has more than {MAX_COUNT:g} observations")
        return replace(table, index=np.arange(size), values=merged)

    def _statistics(self, table: Table) -> Values:
        return table.values

    def _observations(self, table: Table) -> Array:
        return group_sums(table.values["n"], table.index, len(table.groups))

    def _observed(self, table: Table) -> dict[str, Array]:
        return {"n": self._observations(table), **self.observed(self._statistics(table))}

    def _log_kernel(self, free: Values, table: Table) -> Array:
        return self.log_kernel(self._as_columns(free), self._statistics(table))

    def _each_group(self, table: Table) -> Iterator[Values]:
        s = self._statistics(table)
        return ({k: v[i : i + 1] for k, v in s.items()} for i in range(len(table.groups)))

    def _likelihood(self, group: Values) -> Likelihood:
        return Likelihood(lambda free: self.log_kernel(self._as_columns(free), group)[:, 0])

    def _log_offset(self, table: Table) -> Array:
        return self.log_offset(self._statistics(table))

    # A prior is over one parameter, unless a model says how a joint one divides.

    def _split_point(self, name: str, x: Array) -> dict[str, Array]:
        return {name: x}

    def _split_belief(self, name: str, belief: Distribution) -> dict[str, Distribution]:
        return {name: belief}

    def _joint_mode(self, name: str, belief: Distribution) -> dict[str, Array]:
        return {name: belief.mode()}

    def _has_posterior(self, s: Values) -> Array:
        """False where the posterior is improper although its family cannot express that."""
        return np.array(True)

    def _centre(self, belief: Distribution) -> Array:
        centre = belief.mean()
        if isinstance(belief, Univariate):
            low, high = belief.support()
            if np.isinf(centre).any():
                centre = np.where(np.isinf(centre), belief.mode(), centre)
            centre = np.clip(centre, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
        return centre

    def _closed_form(self) -> bool:
        if len(self._free) != 1 or self._effort.engine != "auto":
            return False
        ((name, prior),) = self._free.items()
        densities = [part for part in conjugate.leaves(prior) if not isinstance(part, Finite)]
        return bool(densities) and all(isinstance(d, self.conjugates[name]) for d in densities)

    def _solve(self, table: Table, evidence_only: bool = False) -> Solution:
        if not self._closed_form():
            return super()._solve(table, evidence_only)
        ((name, prior),) = self._free.items()
        s, size = self._statistics(table), len(table.groups)
        fixed = {k: np.asarray(v) for k, v in self._fixed.items()}
        family = conjugate.Family(
            size,
            update=lambda prior: self.posterior(prior, s),
            log_likelihood=lambda x: self.log_kernel(fixed | self._split_point(name, x), s),
            centre=self._centre,
        )
        posterior, log_evidence, defined = conjugate.update(family, prior)
        defined = defined & self._has_posterior(s)
        notes = add_note(no_notes(size), ~defined, IMPOSSIBLE if prior.proper else IMPROPER)
        notes = add_note(
            notes, defined & np.isnan(log_evidence), "no evidence: the prior is improper"
        )
        some, ml = defined.any(), self.maximum_likelihood(s)
        if isinstance(prior, Truncated | Mixture) and name in ml and ml[name].ndim == 1:
            ml[name] = conjugate.restricted_maximum(family, prior, ml[name])
        return Solution(
            engine="conjugate",
            joint=posterior,
            marginals=self._split_belief(name, posterior) if some else {},
            ml={k: np.where(np.isinf(v), np.nan, v) for k, v in ml.items()},
            map=self._joint_mode(name, posterior) if some else {},
            log_evidence=np.where((s["n"] == 0) & ~np.isnan(log_evidence), 0.0, log_evidence),
            error=np.where(np.isnan(log_evidence), np.nan, 0.0),
            defined=defined,
            reliable=defined,
            notes=notes,
        )

    def prior_predictive(self, **design: Any) -> Any:
        nothing: dict[str, Any] = {role: [] for role in design}
        return self.fit([], **nothing).predictive(**design)

    def predict(self, **design: Any) -> Any:
        prediction.require_fixed(self)
        return self.prior_predictive(**design)

    def _bind_design(self, table: Table) -> Self:
        varied = [
            k
            for k, c in self.columns.items()
            if k != "outcome" and (table.values[k] != c.default).any()
        ]
        return self._bind(self._read(Source.of(self.columns, [], {role: [] for role in varied})))

    def _over_points(self, joint: Points, future: Values) -> Distribution:
        parameters = {**{k: np.asarray(v) for k, v in self._fixed.items()}, **joint.values}
        each = self._outcome(parameters, {role: v[..., None] for role, v in future.items()})
        return prediction.mixed(each, joint.log_weights)

    def _predictive(
        self, joint: Distribution | Points, future: Values, table: Table
    ) -> Distribution:
        if isinstance(joint, Points):
            return self._over_points(joint, future)
        if isinstance(joint, Mixture):
            parts = [self._predictive(component, future, table) for component in joint.components]
            return Mixture(parts, log_weights=joint.log_weights)
        name = next(iter(self._free))
        if isinstance(joint, Finite):
            values = np.broadcast_to(joint._label_array(), joint.log_weights.shape)
            return self._over_points(Points({name: values}, joint.log_weights), future)
        if isinstance(joint, Truncated):
            fixed = {k: np.asarray(v) for k, v in self._fixed.items()}
            outcome: Any = self._outcome
            return Compound(joint, lambda x, **at: outcome(fixed | {name: x}, at), future)
        return self.predictive(joint, future)
