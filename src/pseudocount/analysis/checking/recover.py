"""Parameter and model recovery: simulate participants, fit them, and compare with the truth."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.analysis.evidence.compare import compare
from pseudocount.analysis.integrated import period
from pseudocount.core import summary
from pseudocount.core.fit import Fit
from pseudocount.core.model import Model
from pseudocount.core.numerical import ENGINE_KEYWORDS
from pseudocount.core.simulation import Simulation, simulate
from pseudocount.display import notebook
from pseudocount.display.numbers import shortened
from pseudocount.distributions import Binomial
from pseudocount.distributions.base import checked, checked_mass
from pseudocount.errors import ParameterError, PseudocountWarning, warn
from pseudocount.special.logs import Array
from pseudocount.tables import make_frame


@dataclass(frozen=True)
class _Recovered:
    """One parameter, or one part of a vector, in each simulated participant."""

    model: str
    parameter: str
    true: Array
    estimate: Array
    low: Array
    high: Array
    turn: float | None
    fit: Fit

    @property
    def covered(self) -> Array:
        if self.turn:
            return (self.true - self.low) % self.turn <= self.high - self.low
        return (self.low <= self.true) & (self.true <= self.high)

    def row(self, mass: float) -> dict[str, Any]:
        known = np.isfinite(self.estimate)
        true, estimate, count = self.true[known], self.estimate[known], int(known.sum())
        error, covered = estimate - true, int(self.covered[known].sum())
        correlation = _correlation(true, estimate, self.turn)
        unreliable = int((known & ~self.fit._solution.reliable).sum())
        notes = {
            f"{len(known) - count} failed fits are left out": not known.all(),
            f"{unreliable} unreliable fits are included": unreliable,
            "no correlation: the values vary too little": np.isnan(correlation),
            "an angle: the correlation and the errors are circular": self.turn,
            "the intervals miss too often for chance": Binomial(count, mass).cdf(covered) < 1e-3,
        }
        return {
            "model": self.model,
            "parameter": self.parameter,
            "correlation": correlation,
            "coverage": covered / count,
            "bias": error.mean(),
            "rmse": np.sqrt((error**2).mean()),
            "participants": len(known),
            "unreliable": unreliable,
            "failed": len(known) - count,
            "note": "; ".join(text for text, applies in notes.items() if applies),
        }


def _correlation(a: Array, b: Array, turn: float | None) -> float:
    """Pearson's; for angles, that of Fisher and Lee (1983), which needs no mean direction."""
    if len(a) < 3 or any(np.ptp(v) <= 1e-12 * np.abs(v).max() for v in (a, b)):
        return np.nan
    if not turn:
        return float(np.corrcoef(a, b)[0, 1])
    x, y = (np.array([np.cos(v), np.sin(v)]) for v in 2 * np.pi / turn * np.array([a, b]))
    return np.linalg.det(x @ y.T) / np.sqrt(np.linalg.det(x @ x.T) * np.linalg.det(y @ y.T))


def _recovered(label: str, made: Simulation, fit: Fit, mass: float) -> Iterable[_Recovered]:
    for name, truth in made.truth.items():
        belief, turn, count = summary.parts(fit, name), period(fit, name), len(truth)
        low, high = belief.interval(mass)
        estimate = belief.mean()
        if turn:
            angles = 2 * np.pi / turn * belief.ppf((np.arange(256)[:, None] + 0.5) / 256)
            direction = turn * np.angle(np.exp(1j * angles).sum(axis=0)) / (2 * np.pi)
            # The estimate and its interval go in the turn nearest to the truth.
            estimate = direction - turn * np.round((direction - truth) / turn)
            shift = turn * np.round(((low + high) / 2 - estimate) / turn)
            low, high = low - shift, high - shift
        elif not np.isfinite(estimate).all():
            estimate = np.where(np.isfinite(estimate), estimate, belief.median())
        defined = fit._solution.defined
        found = [np.where(defined, v.reshape(count, -1).T, np.nan) for v in (estimate, low, high)]
        names = summary.part_names(fit.model, name)
        for part, true, e, a, b in zip(names, truth.reshape(count, -1).T, *found, strict=True):
            yield _Recovered(label, part, true, e, a, b, turn, fit)


def _confused(label: str, fits: Mapping[str, Fit]) -> Iterable[dict[str, Any]]:
    """How often each model wins on the data of one. A tie is shared."""
    logs = compare(fits)._log_posterior
    known = np.asarray(~np.isnan(logs).any(axis=1))
    best = logs[known] >= logs[known].max(axis=1, keepdims=True) - 1e-12
    wins = (best / best.sum(axis=1, keepdims=True)).sum(axis=0)
    reliable = np.all([fit._solution.reliable for fit in fits.values()], axis=0)
    for name, won, probability in zip(fits, wins, np.exp(logs[known]).T, strict=True):
        yield {
            "simulated": label,
            "fitted": name,
            "share": won / len(known),
            "mean_probability": probability.mean() if known.any() else np.nan,
            "participants": len(known),
            "unreliable": int((known & ~reliable).sum()),
            "failed": int((~known).sum()),
        }


def _as_columns(rows: list[dict[str, Any]]) -> dict[str, Array]:
    return {
        name: np.array([row[name] for row in rows], dtype=object if isinstance(v, str) else None)
        for name, v in rows[0].items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """How well the parameters, and the models, of simulated participants were found again."""

    #: The models, with the priors that were drawn from and fitted with.
    models: Mapping[str, Model]
    mass: float
    #: What was left out while the design was read.
    notices: tuple[str, ...]
    _parameters: tuple[_Recovered, ...]
    _contests: list[dict[str, Any]]
    _backend: str

    def _each(self) -> tuple[_Recovered, ...]:
        if not self._parameters:
            raise ParameterError("every parameter is fixed, so there is none to recover")
        return self._parameters

    def _columns(self) -> dict[str, Array]:
        return _as_columns([one.row(self.mass) for one in self._each()])

    def summary(self) -> Any:
        """A data frame with the `correlation` and `coverage` of each parameter of each model."""
        return make_frame(self._columns(), self._backend)

    def _estimates(self) -> dict[str, Array]:
        blocks = [
            {
                "model": np.full(len(one.true), one.model, dtype=object),
                "parameter": np.full(len(one.true), one.parameter, dtype=object),
                "participant": np.arange(1, len(one.true) + 1),
                "true": one.true,
                "estimate": one.estimate,
                "eti_low": one.low,
                "eti_high": one.high,
                "covered": one.covered,
                "note": np.where(one.fit._solution.reliable, "", one.fit._solution.notes),
            }
            for one in self._each()
        ]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def estimates(self) -> Any:
        """A data frame with each participant's `true` value, `estimate` and interval."""
        return make_frame(self._estimates(), self._backend)

    def _confusion(self) -> dict[str, Array]:
        if not self._contests:
            raise ParameterError("a confusion matrix needs two or more models")
        return _as_columns(self._contests)

    def confusion(self) -> Any:
        """A data frame with the `share` of each `simulated` model's people that `fitted` wins."""
        return make_frame(self._confusion(), self._backend)

    def _shown(self, table: str) -> tuple[dict[str, Array], list[str]]:
        """One of the three tables, and its heading."""
        lines = [f"{name}: {shortened(repr(model))}" for name, model in self.models.items()]
        intervals = f"{100 * self.mass:g}% equal-tailed intervals"
        if table == "estimates":
            return self._estimates(), [*lines, f"Posterior means, with {intervals}"]
        if table == "parameters":
            return self._columns(), [*lines, f"Posterior means against the truth; {intervals}"]
        line = "The share of each simulated model's participants that each fitted model wins"
        return self._confusion(), [*lines, line]

    def _repr_html_(self) -> str:
        columns, lines = self._shown("confusion" if self._contests else "parameters")
        return notebook.table(columns, lines, after=self.notices)

    def __repr__(self) -> str:
        return f"<Recovery of {', '.join(self.models)}>"


def _named(models: Any) -> dict[str, Model]:
    listed = [models] if not isinstance(models, Iterable) else models
    given = list(models.values() if isinstance(models, Mapping) else listed)
    if not given or not all(isinstance(model, Model) for model in given):
        raise ParameterError("recover takes a model, such as Proportion(), or {name: model}")
    names = list(map(str, models)) if isinstance(models, Mapping) else [m.name for m in given]
    if len(set(names)) < len(names):
        raise ParameterError("two models have the same name; give them as {name: model}")
    return dict(zip(names, given, strict=True))


def recover(
    models: Model | Mapping[str, Model] | Iterable[Model],
    design: Any = None,
    *,
    participants: int = 50,
    repeat: int | None = None,
    seed: int = 0,
    mass: float = 0.95,
    **arguments: Any,
) -> Recovery:
    """Draw participants from the priors, simulate them on a design, and fit each one.

    The design is given as for `Model.simulate`, and the engine's keywords as for `fit`. The
    estimate is the posterior mean, and the interval is equal-tailed. Since the truth comes from the
    prior, a sound fit covers it at the rate `mass`, however poor the design; the correlation says
    how much the design tells (Wilson and Collins, 2019). With several models, each is fitted to the
    participants of every one, and the highest evidence wins.

    >>> import pseudocount as pc
    >>> rows = pc.recover(pc.models.Proportion(), trials=200, participants=100).summary()
    >>> rows["parameter"][0], rows["correlation"][0] > 0.98
    ('theta', True)
    """
    named, mass = _named(models), checked_mass(mass)
    effort: dict[str, Any] = {"seed": int(checked("seed", seed, "count"))}
    effort |= {key: arguments.pop(key) for key in ENGINE_KEYWORDS if key in arguments}
    size: dict[str, Any] = {"participants": participants, "repeat": repeat}
    rivals = list(named.values())
    made = {
        label: simulate(model, design, rivals, seed=seed * len(named) + i, **size, **arguments)
        for i, (label, model) in enumerate(named.items())
    }
    parameters, contests, doubtful = list[_Recovered](), list[dict[str, Any]](), 0
    for label, one in made.items():
        with warnings.catch_warnings():
            # They are counted below, and a draw from a prior may well lie next to its bound.
            warnings.simplefilter("ignore", PseudocountWarning)
            fits = {
                name: other.model.fit(one.data, **one.arguments_for(other.model), **effort)
                for name, other in made.items()
            }
        doubtful += sum(int((~fit._solution.reliable).sum()) for fit in fits.values())
        parameters += _recovered(label, one, fits[label], mass)
        contests += _confused(label, fits) if len(fits) > 1 else ()
    if doubtful:
        warn(f"{doubtful:,} of the fits failed or are unreliable; a larger budget may mend them")
    used = {label: one.bound for label, one in made.items()}
    return Recovery(used, mass, one.notices, tuple(parameters), contests, one.backend)
