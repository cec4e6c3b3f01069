"""Partial pooling: the groups' parameters come from one population, which is estimated too."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from pseudocount.core import summary
from pseudocount.core.declarations import Parameter, unknown
from pseudocount.core.events import Event
from pseudocount.core.files import DataFile
from pseudocount.core.fit import Fit
from pseudocount.core.model import Model
from pseudocount.core.priors import checked_prior
from pseudocount.display import notebook
from pseudocount.distributions import Distribution, Mixture
from pseudocount.distributions.base import checked_mass
from pseudocount.distributions.description import intervals
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.posteriors.shrunken import Shrunken
from pseudocount.engines.integration.axes import Axis
from pseudocount.engines.pooling import pool as engine
from pseudocount.engines.pooling.grid import Grid, Posterior, integrate
from pseudocount.engines.pooling.populations import Normals, Population
from pseudocount.engines.solution import Solution, add_note, no_notes
from pseudocount.errors import DataError, ParameterError, PseudocountWarning, UndefinedError
from pseudocount.special.logs import Array
from pseudocount.tables import Table

DEPENDENT = "pooled groups are dependent: compare them by draws(), and take log_evidence as a whole"
_EMPIRICAL = "empirical Bayes takes the population as known: intervals are too narrow; no evidence"
#: The error of a quantile, in standard deviations, that earns a warning.
_ROUGH = 0.03
_ROUGH_NOTE = f"the mean and sd hold, but quantiles may be off by more than {_ROUGH} sd"


def with_pooling(model: Model, pool: Any, empirical: bool) -> Model:
    """A copy of the model that pools, with the priors in `pool` if it is a mapping."""
    if model._population is None:
        raise ParameterError(f"{type(model).__name__} cannot pool; Proportion, Rate and Mean can")
    if pool is not True and not isinstance(pool, Mapping):
        raise ParameterError(
            f"pool must be True or priors by name, like {{'mean': 0.5}}, not {pool!r}"
        )
    ranges = {k: v for k, v in model._population.ranges.items() if k not in model.parameters}
    for name in model._given.keys() - model._population.ranges.keys():
        raise ParameterError(
            f"pooling learns the prior for {name} from the groups; give priors for the "
            f"population's {' and '.join(ranges)} instead"
        )
    priors = {}
    for name, given in ({} if pool is True else pool).items():
        if name not in ranges:
            raise unknown("parameter of the population", name, ranges)
        low, high = ranges[name]
        priors[name] = checked_prior(name, Parameter(None, low=low, high=high), given, None)
        if priors[name] in (low, high):
            raise ParameterError(
                f"the population's {name} cannot be {given}; it must be inside its range"
            )
    for name, prior in (priors | model._given).items():
        if isinstance(prior, Mixture) or (isinstance(prior, Distribution) and kind_of(prior).atoms):
            raise ParameterError(f"to pool, {name} needs a number or one density, not {prior}")
    model = copy.copy(model)
    model._pooling = {"priors": priors, "empirical": bool(empirical)}
    return model


def _distinct(columns: Mapping[str, Array]) -> tuple[Array, Array]:
    """One position for each distinct row, and each row's place among them."""
    code = np.zeros(1, dtype=np.int64)
    for column in columns.values():
        values, at = np.unique(column, return_inverse=True)
        _, first, code = np.unique(code * len(values) + at, return_index=True, return_inverse=True)
    return first, code


@dataclass(frozen=True, eq=False, repr=False)
class PopulationFit:
    """What a pooled fit says of the population that its groups come from."""

    #: Each hyperparameter's prior, or the value at which it was held.
    priors: Mapping[str, Any]
    _model: Any
    _family: Population
    _grid: Grid
    _frame: Callable[[Mapping[str, Any]], Any]
    _note: str

    @cached_property
    def _nodes(self) -> engine.Nodes:
        return engine.Nodes(self._grid, self._family)

    @cached_property
    def posterior(self) -> Mapping[str, Any]:
        """Each hyperparameter's marginal posterior; under empirical Bayes, a point."""
        with np.errstate(all="ignore"):
            return engine.hyperparameters(self._grid, self._family)

    def _beliefs(self, s: Mapping[str, Array]) -> Shrunken:
        first, back = _distinct(s)
        with np.errstate(all="ignore"):
            beliefs, misfit = self._nodes.beliefs({k: v[first] for k, v in s.items()})
        if not misfit.max() < _ROUGH:
            warnings.warn(f"in this prediction {_ROUGH_NOTE}", PseudocountWarning, stacklevel=4)
        return beliefs[back]

    @property
    def _nothing(self) -> dict[str, Array]:
        return dict.fromkeys(self._family.reads, np.zeros(1))

    @cached_property
    def _has_variance(self) -> bool:
        with np.errstate(all="ignore"):
            mean, var = self._family.moments(self._grid.values(), self._nothing)
            sizes = engine.moments(self._grid, mean)[1], engine.moments(self._grid, var)[0]
        return bool(np.isfinite(sizes).all())

    def _check_variance(self) -> None:
        if not self._has_variance:
            message = "with so few groups a new one has no finite sd; use its quantiles alone"
            warnings.warn(message, PseudocountWarning, stacklevel=3)

    @property
    def new_group(self) -> Any:
        """The distribution of the parameter in a group that has not been seen."""
        self._check_variance()
        belief = self._beliefs(self._nothing)[0]
        return Mixture.over(belief.stacked, belief.log_weights)

    def _outcomes(self, s: Mapping[str, Array], design: Mapping[str, Any]) -> Any:
        future = self._model._future(design)
        if isinstance(self._family, Normals):
            columns = np.broadcast_arrays(future["se"], *s.values())
            flat = {k: v.ravel() for k, v in zip(("se", *s), columns, strict=True)}
            return self._beliefs(flat)[np.arange(columns[0].size).reshape(columns[0].shape)]
        belief = self._beliefs(s)
        each = self._model.predictive(belief.stacked, {k: v[..., None] for k, v in future.items()})
        return Mixture.over(each, belief.log_weights)

    def predictive(self, **design: Any) -> Any:
        """The distribution of an outcome in a new group, for `trials=10` or `exposure=2.5`."""
        self._check_variance()
        found = self._outcomes(self._nothing, design)
        return found if any(map(np.ndim, design.values())) else found[0]

    def _columns(self, mass: float) -> dict[str, Array]:
        held = self.priors.keys() - self._model._pooling["free"]
        beliefs = {k: v for k, v in self.posterior.items() if k not in held}
        beliefs[f"new {next(iter(self._model.parameters))}"] = self._beliefs(self._nothing)[0]
        rows = [summary.describe(belief, checked_mass(mass)) for belief in beliefs.values()]
        found = {k: np.array([row[k] for row in rows]) for k in summary.STATISTICS}
        if not self._has_variance:
            found["sd"][-1] = np.inf
        notes = summary.explain(found, np.full(len(rows), self._note, object), np.array(True))
        if self._model._pooling["empirical"]:
            ml = np.append(found["mean"][:-1], np.nan)
            found = {"ml": ml, **{k: np.where(np.isnan(ml), v, np.nan) for k, v in found.items()}}
        return {"parameter": np.array(list(beliefs), dtype=object), **found, "note": notes}

    def _predictions(self, design: Mapping[str, Any], mass: float, event: Any) -> dict[str, Array]:
        self._check_variance()
        belief = self._outcomes(self._nothing, design)
        found = summary.describe(belief, checked_mass(mass))
        if event is not None:
            found["log_probability"] = Event.of(event).log_probabilities(belief)[0]
            found["probability"] = np.exp(found["log_probability"])
        notes = np.full(len(belief), self._note, object)
        notes = summary.explain(found, notes, np.array(True))
        return {**found, "note": notes}

    def summary(self, mass: float = 0.95) -> Any:
        """A data frame with a row for each hyperparameter, and one for a new group's parameter."""
        return self._frame(self._columns(mass))

    def _repr_html_(self) -> str:
        return notebook.table(self._columns(0.95), [repr(self).strip("<>"), intervals(0.95)])

    def __repr__(self) -> str:
        return f"<Population of {self._model}>"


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

    _population: Any = None
    #: Whether it still has all the groups that it was fitted to.
    _whole: bool = True

    @property
    def population(self) -> PopulationFit:
        """The population's hyperparameters, and predictions for a new group."""
        return self._population

    def _refuse(self, what: str) -> NoReturn:
        raise UndefinedError(
            f"pooled groups depend on each other, so {what}. draws() gives their joint posterior"
        )

    def _marginal(self, name: str) -> Distribution:
        if name in self.model._pooling["free"]:  # common to all groups
            return self.population.posterior[name].broadcast_to(self._n.shape)
        return super()._marginal(name)

    def _require_whole(self) -> None:
        if not self._whole:
            raise UndefinedError("this needs the whole of a pooled fit, not some of its groups")

    def _require_independent(self, what: str) -> None:
        self._refuse(f"{what} would be wrong")

    def _total(self) -> tuple[float, float]:
        self._require_whole()
        grid = self.population._grid
        return grid.log_value, np.nan if np.isnan(grid.log_value) else grid.error

    @property
    def log_evidence(self) -> float:
        """The log probability of all groups' observations; NaN under an improper prior."""
        return float(self._total()[0] + self.model._log_offset(self._table).sum())

    @property
    def log_evidence_error(self) -> float:
        """A bound on the error of `log_evidence`."""
        return float(self._total()[1])

    @property
    def joint(self) -> NoReturn:
        """Refused, since the groups have one joint posterior; see `draws`."""
        self._refuse("a group has no joint posterior of its own")

    def log_likelihood(self, **values: Any) -> Any:
        plain = copy.copy(self.model)
        plain._pooling = None
        return Fit.log_likelihood(replace(self, model=plain), **values)

    def posterior_of(self, function: Callable[..., Any]) -> NoReturn:
        self._refuse("a function of the parameters is best applied to draws")

    def predictive(self, outcome: Callable[..., Any] | None = None, /, **design: Any) -> Any:
        if outcome is not None:
            self.posterior_of(outcome)
        found = self._predictive(design)
        return found if any(map(np.ndim, design.values())) else self._shaped(found)

    def _predictive(self, design: Mapping[str, Any]) -> Any:
        s = {k: self._table.values[k] for k in self.population._family.reads}
        return self.population._outcomes(s, design)

    def draws(self, size: int = 4000, seed: int = 0) -> dict[str, Array]:
        """Joint draws of the hyperparameters, and of the parameter with shape (size, groups)."""
        if not (isinstance(size, int) and 1 <= size <= 5e7 / len(self._n)):
            raise ParameterError(
                f"size must be a whole number from 1 to {5e7 // len(self._n):,.0f} for this many "
                f"groups, not {size!r}; take fewer groups with fit[[...]]"
            )
        grid, family, rng = (
            self.population._grid,
            self.population._family,
            np.random.default_rng(seed),
        )
        with np.errstate(all="ignore"):
            values, weights = grid.points() if grid.steps else (grid.values(), np.ones(1))
            at = rng.choice(len(weights), size, p=weights)
            drawn = {k: np.atleast_1d(v)[at] for k, v in values.items()}
            moments = family.moments({k: v[:, None] for k, v in drawn.items()}, self._table.values)
            own = family.matching(*moments).sample(seed=rng)
        return {next(iter(self.model.parameters)): own if self.by else own[:, 0], **drawn}

    def to_datatree(self, draws: int = 4000, seed: int = 0) -> Any:
        import xarray

        dims = ("chain", "draw", "group")
        found = {k: (dims[: v.ndim + 1], v[None]) for k, v in self.draws(draws, seed).items()}
        labels = [g if len(self.by) == 1 else ", ".join(map(str, g)) for g in self.groups]
        coords = {"chain": [0], "draw": np.arange(draws)} | ({"group": labels} if labels else {})
        return xarray.DataTree.from_dict({"posterior": xarray.Dataset(found, coords)})

    def update(self, data: Any, *, again: bool = False, **arguments: Any) -> Fit:
        self._require_whole()
        return super().update(data, again=again, **arguments)

    def _refit(self, model: Model) -> NoReturn:
        raise ParameterError("to try other priors on a pooled fit, fit again with each")

    def _take(self, positions: Array) -> Fit:
        whole = self._whole and len(positions) == len(self._n)
        return replace(super()._take(positions), _whole=whole)  # type: ignore[call-arg]


def _hyperpriors(model: Any, bound: Model, family: Population) -> dict[str, Any]:
    priors = {**model._given, **bound._fixed, **model._pooling["priors"]}
    return {k: priors[k] if k in priors else family.default(k) for k in family.ranges}


def pooled(
    model: Any, table: Table, arguments: Mapping[str, Any], files: tuple[DataFile, ...]
) -> PooledFit:
    """Fit a model that `with_pooling` made."""
    s, size, name = table.values, len(table.groups), next(iter(model.parameters))
    if (s["n"] > 0).sum() < 2:
        raise DataError("pooling needs two or more groups with data; name them with `by` (--by)")
    bound, empirical = copy.copy(model._bind(table)), model._pooling["empirical"]
    with np.errstate(all="ignore"):
        family = model._population(s, bound._fixed)
        priors = _hyperpriors(model, bound, family)
        axes = {k: Axis(p) for k, p in priors.items() if isinstance(p, Distribution)}
        fixed = {k: p for k, p in priors.items() if k not in axes}
        posterior, tolerance = (
            Posterior(family.log_likelihood, axes, fixed),
            model._effort.tolerance,
        )
        if "sigma" in axes and not s["m2"].any():
            raise DataError(
                "no group has two different values, so nothing tells sigma from tau; give sigma a "
                "value, or name a column of standard errors (se)"
            )
        if empirical:
            grid = engine.most_likely(posterior, family)
        else:
            grid = integrate(posterior, family.start(), tolerance)
        if not np.isfinite(grid.error) or not grid.proper:
            raise UndefinedError(
                "these data leave the population with no proper posterior; give it proper priors"
            )
    grid = replace(grid, error=grid.error + 5e-16 * family.size)
    note = grid.trouble or "the counts are too large for the tolerance" * bool(
        grid.error > tolerance
    )
    reliable, note = not note, note or _EMPIRICAL * empirical
    if not all(axis.prior.proper for axis in axes.values()):
        grid, note = replace(grid, log_value=np.nan), note or "no evidence: the prior is improper"

    bound.priors = {k: priors.get(k, p.default) for k, p in model.parameters.items()}
    bound._pooling = {"priors": priors, "empirical": empirical, "free": list(axes)}
    frame = Fit(bound, model, table, None, arguments)._frame  # type: ignore[arg-type]
    population = PopulationFit(priors, bound, family, grid, frame, note)
    first, back = _distinct({k: s[k] for k in family.reads})
    with np.errstate(all="ignore"):
        beliefs, misfit = population._nodes.beliefs({k: s[k][first] for k in family.reads})
    marginals, modes = {name: beliefs[back]}, {name: beliefs.mode()[back]}
    if "sigma" in axes:
        modes["sigma"] = np.full(size, population.posterior["sigma"].mode())
    rough = ~(misfit[back] < _ROUGH)
    notes = add_note(add_note(no_notes(size), bool(note), note), rough, _ROUGH_NOTE)
    nothing = np.full(size, np.nan)
    solution = Solution(
        engine="pool",
        joint=marginals[name],
        marginals=marginals,
        ml=bound.maximum_likelihood(s),
        map=modes,
        log_evidence=nothing,
        error=nothing,
        defined=np.ones(size, dtype=bool),
        reliable=np.full(size, reliable),
        notes=add_note(notes, not empirical, DEPENDENT),
        peak=nothing,
        cautions=rough,
    )
    return PooledFit(bound, model, table, solution, arguments, files, population)
