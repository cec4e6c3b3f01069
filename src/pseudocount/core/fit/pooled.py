"""The public results of partial pooling."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from pseudocount import tables
from pseudocount.core.declare.declarations import Values
from pseudocount.core.fit import summary
from pseudocount.core.fit.fit import Fit
from pseudocount.core.methods.pool import PopulationPosterior
from pseudocount.core.record import Fitted, Result, dependence
from pseudocount.display import notebook
from pseudocount.distributions import Distribution, Mixture
from pseudocount.distributions.base import checked_mass
from pseudocount.distributions.description import STATISTICS, describe, intervals
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array

#: The most draws times groups: 400 MB of them.
_MAX_DRAWN = 5e7


def population_columns(population: PopulationPosterior, mass: float) -> dict[str, Array]:
    """A row for each hyperparameter that is not held, and one for a new group's parameter."""
    pooling = population.problem.pooling
    held = pooling.priors.keys() - pooling.free
    beliefs = {k: v for k, v in population.marginals.items() if k not in held}
    beliefs[f"new {population.problem.pooled}"] = population.new_group()
    rows = [describe(belief, checked_mass(mass)) for belief in beliefs.values()]
    found = {k: np.array([row[k] for row in rows]) for k in STATISTICS}
    if not population.has_variance:
        found["sd"][-1] = np.inf
    notes = summary.explain(found, np.full(len(rows), population.note, object), np.array(True))
    if pooling.empirical:
        ml = np.append(found["mean"][:-1], np.nan)
        found = {"ml": ml, **{k: np.where(np.isnan(ml), v, np.nan) for k, v in found.items()}}
    return {"parameter": np.array(list(beliefs), dtype=object), **found, "note": notes}


def new_group_predictions(
    population: PopulationPosterior, design: Values, mass: float, event: str | None
) -> dict[str, Array]:
    """The table of a future outcome in a group that has not been seen."""
    population.check_variance()
    belief = population.predictive(population.no_data, design)
    found = summary.described(belief, checked_mass(mass), event)
    notes = summary.explain(found, np.full(len(belief), population.note, object), np.array(True))
    return {**found, "note": notes}


def joint_draws(fit: Fitted, size: int, seed: int) -> dict[str, Array]:
    """See `PooledFit.draws`."""
    assert fit.population
    if not (isinstance(size, int) and 1 <= size <= _MAX_DRAWN / len(fit.groups)):
        raise ParameterError(
            f"size must be a whole number from 1 to {_MAX_DRAWN // len(fit.groups):,.0f} for this "
            f"many groups, not {size!r}; take fewer groups with fit[[...]]"
        )
    found = fit.population.draws(fit.table.values, size, seed)
    return found if fit.by else {k: v[:, 0] if v.ndim > 1 else v for k, v in found.items()}


def public(fit: Fitted) -> Fit:
    """The result that a user gets for this record."""
    return PooledFit(fit) if fit.pooling else Fit(fit)


@dataclass(frozen=True, eq=False, repr=False)
class PopulationFit(Result[PopulationPosterior]):
    """What a pooled fit says of the population that its groups come from."""

    #: Each hyperparameter's prior, or the value at which it was held.
    priors: Values = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "priors", self._record.problem.pooling.priors)

    @property
    def posterior(self) -> Mapping[str, Any]:
        """Each hyperparameter's marginal posterior; under empirical Bayes, a point."""
        return self._record.marginals

    @property
    def new_group(self) -> Mixture:
        """The distribution of the parameter in a group that has not been seen."""
        self._record.check_variance()
        belief = self._record.new_group()
        return Mixture.over(belief.stacked, belief.log_weights)

    def predictive(self, **design: ArrayLike) -> Any:
        """The distribution of an outcome in a new group, for `trials=10` or `exposure=2.5`."""
        self._record.check_variance()
        found = self._record.predictive(self._record.no_data, design)
        return found if any(map(np.ndim, design.values())) else found[0]

    def summary(self, mass: float = 0.95) -> Any:
        """A data frame with a row for each hyperparameter, and one for a new group's parameter."""
        columns = population_columns(self._record, mass)
        return tables.make_frame(columns, self._record.problem.table.backend)

    def _repr_html_(self) -> str:
        heading = [repr(self).strip("<>"), intervals(0.95)]
        return notebook.table(population_columns(self._record, 0.95), heading)

    def __repr__(self) -> str:
        return f"<Population of {self._record.problem.model}>"


@dataclass(frozen=True, eq=False, repr=False)
class PooledFit(Fit):
    """A fit whose groups share a population (Gelman et al., 2013, chapter 5).

    `posterior` and `map` are each group's marginal posterior and its mode, and `ml` is the group's
    own. `log_evidence` is one number for all the groups.

    >>> import pseudocount as pc
    >>> data = {"player": ["a", "b", "c"], "hits": [1, 4, 7], "tries": [10, 10, 10]}
    >>> model = pc.models.Proportion()
    >>> fit = model.fit(data, outcome="hits", trials="tries", by="player", pool=True)
    >>> bool(fit.ml["theta"][0] < fit.posterior["theta"].mean()[0] < 0.4)
    True
    """

    @property
    def population(self) -> PopulationFit:
        """The population's hyperparameters, and predictions for a new group."""
        assert self._record.population
        return PopulationFit(self._record.population)

    @property
    def log_evidence(self) -> float:
        """The log probability of all groups' observations; NaN under an improper prior."""
        return self._record.total_log_evidence()

    @property
    def log_evidence_error(self) -> float:
        """A bound on the error of `log_evidence`."""
        return float(self._record.total()[1])

    @property
    def joint(self) -> NoReturn:
        """Refused, since the groups have one joint posterior; see `draws`."""
        raise dependence("a group has no joint posterior of its own")

    def posterior_of(self, function: Callable[..., ArrayLike | Distribution]) -> NoReturn:
        raise dependence("a function of the parameters is best applied to draws")

    def predictive(
        self, outcome: Callable[..., Distribution] | None = None, /, **design: Any
    ) -> Any:
        return super().predictive(**design) if outcome is None else self.posterior_of(outcome)

    def draws(self, size: int = 4000, seed: int = 0) -> dict[str, Array]:
        """Joint draws of the hyperparameters, and of the parameter with shape (size, groups)."""
        return joint_draws(self._record, size, seed)

    def to_datatree(self, draws: int = 4000, seed: int = 0) -> Any:
        import xarray

        dims = ("chain", "draw", "group")
        found = {k: (dims[: v.ndim + 1], v[None]) for k, v in self.draws(draws, seed).items()}
        labels = [g if len(self.by) == 1 else ", ".join(map(str, g)) for g in self.groups]
        coords = {"chain": [0], "draw": np.arange(draws)} | ({"group": labels} if labels else {})
        return xarray.DataTree.from_dict({"posterior": xarray.Dataset(found, coords)})
