"""Comparing hypotheses or models by their evidence on the same data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pseudocount.analysis.evidence.selection import Selection, select
from pseudocount.analysis.stimuli import totals_by_stimulus
from pseudocount.core import summary
from pseudocount.core.declarations import unknown
from pseudocount.core.fit import Fit
from pseudocount.core.null import BayesFactor, require_proper
from pseudocount.display import notebook
from pseudocount.display.numbers import from_log, shortened
from pseudocount.distributions import Finite, Mixture
from pseudocount.distributions.base import checked_mass
from pseudocount.engines.exact.enumerate import reweigh
from pseudocount.engines.solution import add_note, no_notes
from pseudocount.errors import DataError, ParameterError, UndefinedError, warn
from pseudocount.special.logs import Array
from pseudocount.tables import Groups

_MEASURES = {"binary": "counts", "count": "counts", "label": "labels"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models weighed against each other, in each group or, for `total()`, in all together."""

    fits: Mapping[str, Fit]
    prior: Finite
    _summed: bool

    @property
    def _first(self) -> Fit:
        return next(iter(self.fits.values()))

    @property
    def _groups(self) -> Groups:
        return Groups.single() if self._summed else self._first._table.groups

    def _shaped(self, value: Any) -> Any:
        return value if self._groups.names else summary.first(value)

    def _stacked(self, each: Iterable[Array]) -> Array:
        """An array of shape (groups, models)."""
        return np.stack([v.sum(keepdims=True) if self._summed else v for v in each], axis=-1)

    @property
    def _kernels(self) -> Array:
        if self._summed:
            return np.array([[fit._total()[0] for fit in self.fits.values()]])
        return self._stacked(fit._solution.log_evidence for fit in self.fits.values())

    @property
    def _offsets(self) -> Array:
        return self._stacked(fit.model._log_offset(fit._table) for fit in self.fits.values())

    @property
    def _relative(self) -> Array:
        """Log evidences less the first model's offset, which keeps the digits of differences."""
        offsets = self._offsets
        return self._kernels + (offsets - offsets[:, :1])

    @property
    def _errors(self) -> Array:
        if self._summed:
            return np.array([[fit._total()[1] for fit in self.fits.values()]])
        return self._stacked(fit._solution.error for fit in self.fits.values())

    @property
    def _log_posterior(self) -> Array:
        """NaN where a model has no evidence, or none allows the data."""
        relative = self._relative
        posterior, log_evidence = reweigh(self.prior.log_weights, relative)
        return np.where(np.isfinite(log_evidence)[:, None], posterior, np.nan)

    def _weights(self) -> Array:
        weights = self._log_posterior
        if np.isnan(weights).any():
            raise UndefinedError("a group has no model probabilities; summary() says which and why")
        return weights

    @property
    def posterior(self) -> Finite:
        """The posterior over the models' names."""
        return self._shaped(Finite(self.fits.keys(), log_weights=self._weights()))

    @property
    def probabilities(self) -> dict[str, Any]:
        """Each model's posterior probability."""
        return self.posterior.probabilities

    @property
    def best(self) -> Any:
        """The name of the most probable model; NaN for a tie."""
        return self.posterior.mode()

    def _position(self, name: str) -> int:
        if name not in self.fits:
            raise unknown("model", name, self.fits)
        return list(self.fits).index(name)

    def bayes_factor(self, h1: str, h0: str) -> BayesFactor:
        """BF10 for the model named `h1` against that named `h0`."""
        one, zero = self._position(h1), self._position(h0)
        with np.errstate(invalid="ignore"):
            log_bf10 = self._relative[:, one] - self._relative[:, zero]
        error = np.hypot(self._errors[:, one], self._errors[:, zero])
        notes = self._notes()
        note = np.where(notes[:, one] == "", notes[:, zero], notes[:, one])
        return BayesFactor(self._shaped(log_bf10), self._shaped(error), h1, h0, self._shaped(note))

    def total(self) -> Comparison:
        """The comparison if one model holds for all groups: their log evidences add."""
        return Comparison(self.fits, self.prior, True)

    def _doubts(self) -> str:
        """What is wrong with any evidence that goes into a total."""
        notes = zip(self.fits, self.total()._notes()[0], strict=True)
        return "; ".join(f"{name}, {note}" for name, note in notes if note)

    def random_effects(self, concentration: float = 1.0) -> Selection:
        """How common each model is, if each group may follow a different one.

        The frequencies have a Dirichlet prior with this `concentration` for every model.
        """
        if len(self._groups) < 2:
            raise ParameterError(
                "random effects need unpooled fits with the same two or more groups; give `by`"
            )
        if np.ptp(self.prior.log_weights) > 1e-12:
            raise ParameterError("random effects treat the models alike; leave out their weights")
        logs, doubts = self._log_posterior, self._doubts()
        if (lacking := np.isnan(logs).any(axis=1)).any():
            raise UndefinedError(
                f"the group {self._groups.labels[np.argmax(lacking)]!r} has no model probabilities "
                f"({doubts or 'no model allows its data'}); mend it, or leave it out of every fit"
            )
        if note := doubts and f"this includes unreliable evidence ({doubts})":
            warn(note)
        found = select(logs, list(self.fits), concentration, note, self._first._table.backend)
        return replace(found, _comparison=self)

    @property
    def _widest(self) -> Fit:
        """The fit whose groups the averages are for."""
        widest = max(self.fits.values(), key=lambda fit: len(fit.by))
        if any(f.by and f._table.groups != widest._table.groups for f in self.fits.values()):
            raise ParameterError("fits with different groups cannot be averaged")
        return widest

    def _average(self, parameter: str) -> Mixture:
        for name, fit in self.fits.items():
            if parameter not in fit._names:
                raise ParameterError(f"the model {name!r} has no parameter {parameter!r}")
        vector = parameter in self._first.model.labels
        if vector:
            self._same_labels()
        beliefs = [summary.parts(fit, parameter) for fit in self.fits.values()]
        return Mixture(beliefs, log_weights=self._weights()[:, None] if vector else self._weights())

    def _same_labels(self) -> None:
        if any(
            fit.model.labels.get(k, v) != v
            for fit in self.fits.values()
            for k, v in self._first.model.labels.items()
        ):
            raise ParameterError("to be averaged, the models need the same categories in one order")

    def average(self, parameter: str) -> Mixture:
        """The model-averaged posterior of a parameter; for a vector, of each of its parts."""
        return self._widest._shaped(self._average(parameter))

    def predictive(self, **design: Any) -> Mixture:
        """The model-averaged distribution of a future outcome."""
        return self._widest._shaped(self._predictive(design))

    def _predictive(self, design: Mapping[str, Any]) -> Mixture:
        self._same_labels()
        beliefs = [fit._predictive(design) for fit in self.fits.values()]
        return Mixture(beliefs, log_weights=self._weights())

    def _predictions(self, design: Mapping[str, Any], mass: float, event: Any) -> dict[str, Array]:
        fit, belief = self._widest, self._predictive(design)
        everywhere = np.ones(len(belief), dtype=bool)
        return summary.outcomes(fit, belief, mass, event, everywhere, no_notes(len(belief)))

    def _notes(self) -> Array:
        notes = no_notes((len(self._groups), len(self.fits)))
        for i, fit in enumerate(self.fits.values()):
            doubtful = ~fit._solution.reliable
            if not self._summed:
                notes[doubtful, i] = fit._solution.notes[doubtful]
            elif doubtful.any():
                notes[0, i] = fit._trouble(doubtful)
        return notes

    def _columns(self) -> dict[str, Array]:
        relative, posterior = self._relative, self._log_posterior
        notes = add_note(
            self._notes(), np.isneginf(relative), "the data are impossible under this model"
        )
        pooled = [bool(fit.model._pooling) for fit in self.fits.values()]
        notes = add_note(notes, pooled, "no aic or bic: pooled groups are not free parameters")
        with np.errstate(invalid="ignore"):
            log_bf10 = relative - relative[:, :1]
        criteria = [summary.criteria(fit) for fit in self.fits.values()]
        columns = {
            "model": np.array(list(self.fits), dtype=object),
            "log_evidence": self._kernels + self._offsets,
            "log_evidence_error": self._errors,
            "log_bf10": log_bf10,
            "h0": np.array(next(iter(self.fits)), dtype=object),
            "prior_probability": np.exp(self.prior.log_weights),
            "probability": np.exp(posterior),
            "log_probability": posterior,
            **{k: self._stacked(one[k] for one in criteria) for k in ("aic", "bic")},
            "note": notes,
        }
        return summary.long_table(self._groups, columns)

    def summary(self) -> Any:
        """A data frame with a row for each group and model. BF10 is against the first model."""
        return self._first._frame(self._columns())

    def _agreed(self, name: str) -> bool:
        """Whether every model holds a parameter at the same value."""
        values: list[Any] = [fit.model._fixed.get(name) for fit in self.fits.values()]
        return all(v is not None and np.array_equal(v, values[0]) for v in values)

    def _estimates(self, mass: float) -> dict[str, Array]:
        shared = [
            name
            for name in self._first._names
            if all(name in fit._names for fit in self.fits.values()) and not self._agreed(name)
        ]
        if not shared:
            raise ParameterError("the models have no free parameter in common")
        groups, parts = self._widest._table.groups, []
        for name in shared:
            found = summary.describe(self._average(name), checked_mass(mass))
            names = summary.part_names(self._first.model, name)
            shape = (len(groups), len(names))
            parts.append(
                {"parameter": np.broadcast_to(names, shape)}
                | {k: v.reshape(shape) for k, v in found.items()}
            )
        wide = summary.side_by_side(parts)
        notes = summary.explain(wide, no_notes(wide["mean"].shape), np.array(True))
        return summary.long_table(groups, {**wide, "note": notes})

    def estimates(self, mass: float = 0.95) -> Any:
        """A data frame of the model-averaged posterior of each parameter that the models share."""
        return self._first._frame(self._estimates(mass))

    def _models(self) -> list[str]:
        return [f"{name}: {shortened(repr(fit.model))}" for name, fit in self.fits.items()]

    def _direction(self) -> str:
        return f"BF10 is for each model (H1) against {next(iter(self.fits))} (H0)"

    def _overall(self) -> list[str]:
        """What the groups say together, if there are any."""
        if not self._groups.names:
            return []
        (first, *others), total = self.fits, self.total()
        summed = [f"Summed over the groups: {total.bayes_factor(k, first)!r}" for k in others]
        return [repr(self).strip("<>").removeprefix("Comparison. "), *summed]

    def _repr_html_(self) -> str:
        lines = [*self._models(), self._direction()]
        return notebook.table(self._columns(), lines, len(self._groups.names), self._overall())

    def __repr__(self) -> str:
        total = self.total()._log_posterior[0]
        shares = ", ".join(f"{k}: {from_log(p)}" for k, p in zip(self.fits, total, strict=True))
        scope = ", if one holds for all groups" * any(fit.by for fit in self.fits.values())
        doubts = f". In doubt: {self._doubts()}" if self._doubts() else ""
        return f"<Comparison. Posterior probabilities{scope}: {shares}{doubts}>"


def compare(
    fits: Mapping[str, Fit] | Iterable[Fit], prior: Mapping[str, float] | None = None
) -> Comparison:
    """P(model | data) is proportional to P(data | model) P(model), for fits of the same data.

    `prior` gives the models' weights, which are equal by default. Fits with the same groups are
    compared in each group, and others as a whole.

    >>> import pseudocount as pc
    >>> from pseudocount.models import Proportion
    >>> fair, bent = Proportion(theta=0.5).fit(9, trials=10), Proportion().fit(9, trials=10)
    >>> pc.compare({"fair": fair, "bent": bent}).bayes_factor("bent", "fair")
    BF10 = 9.31, BF01 = 0.107 (H1: bent; H0: fair)
    """
    given = list(fits.values() if isinstance(fits, Mapping) else fits)
    if len(given) < 2 or not all(isinstance(fit, Fit) for fit in given):
        raise ParameterError("compare takes two or more fits, as in {'one': fit, 'other': fit}")
    names = [str(k) for k in fits] if isinstance(fits, Mapping) else [repr(f.model) for f in given]
    if len(set(names)) < len(names):
        raise ParameterError("two fits have the same name; give them as {name: fit}")
    if prior is not None and set(map(str, prior)) != set(names):
        raise ParameterError(f"give a prior weight to each of {', '.join(names)}, and no other")
    named = dict(zip(names, given, strict=True))
    summed = any(fit._table.groups.labels != given[0]._table.groups.labels for fit in given)
    summed |= any(fit.model._pooling for fit in given)
    for name, fit in named.items():
        require_proper(fit)
        if difference := _difference(given[0], fit, summed):
            raise DataError(f"{names[0]!r} and {name!r} are fits of different data: {difference}")
    weights = None if prior is None else [{str(k): v for k, v in prior.items()}[k] for k in names]
    return Comparison(named, Finite(names, weights), summed)


def _difference(one: Fit, other: Fit, summed: bool) -> str:
    """How the data of two fits differ; nothing if they are the same."""
    if not (one.model.columns and other.model.columns):  # the data are inside a user's function
        counts = [int(fit._n.sum()) for fit in (one, other)]
        return (
            "they have {:,} and {:,} observations".format(*counts)
            if 0 < min(counts) < max(counts)
            else ""
        )
    kinds = [_MEASURES.get(f.model.columns["outcome"].kind, "measurements") for f in (one, other)]
    if kinds[0] != kinds[1]:
        return "one reads the outcomes as {} and the other as {}".format(*kinds)
    first, second = (fit.model._observed(fit._table) for fit in (one, other))
    if summed:
        first, second = ({k: v.sum(keepdims=True) for k, v in o.items()} for o in (first, second))
    if found := _unequal(first, second, kinds[0]):
        place = f" in the group {one.groups[found[0]]!r}" if one.by and not summed else ""
        return found[1] + place
    shared, totals = totals_by_stimulus(one, other, summed)
    if shared and _unequal(totals[0], totals[1], kinds[0]):
        return (
            f"their stimuli ({', '.join(shared)}) differ, or the outcomes for some stimulus do. To "
            "compare rival predictors, give each its own column in one table"
        )
    if one.model.ordered and other.model.ordered and not summed:
        a, b = (f._table.values["outcome"][f._table.values["trials"] > 0] for f in (one, other))
        return "" if np.array_equal(a, b) else "their outcomes are in a different order"
    return ""


def _unequal(
    first: Mapping[str, Array], second: Mapping[str, Array], kind: str
) -> tuple[int, str] | None:
    """The first place at which two sets of totals differ, and how."""
    size = np.sqrt(first["n"] * first.get("squares", 0))
    for key in dict.fromkeys(["n", "censored", *(first.keys() & second.keys())]):
        a, b = np.broadcast_arrays(first.get(key, 0), second.get(key, 0))
        exact = kind != "measurements" and key != "squares"
        slack = 0 if exact else 1e-12 * np.maximum(np.abs(a), size if key == "sum" else 0)
        if (unequal := np.abs(a - b) > slack).any():
            at = int(np.argmax(unequal))
            counts = f"{a[at]:,.0f} and {b[at]:,.0f} observations"
            return at, f"they have {counts}" if key == "n" else "their outcomes differ"
    return None
