"""Statistics of one group's data, beside those of data simulated from its posterior."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.core import prediction
from pseudocount.core.binding import positions
from pseudocount.core.data import row_codes
from pseudocount.core.fit import Fit
from pseudocount.core.model import Model, Values
from pseudocount.distributions.combined.observed import has_angles
from pseudocount.errors import ParameterError
from pseudocount.models import Categories, Duration, Mean, Proportion, Rate
from pseudocount.special.logs import Array

_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Statistic:
    """One statistic of each of a group's cells."""

    name: str
    #: A row of the group's data that has each cell's stimulus.
    rows: Array
    n: Array
    observed: Array
    #: With shape (draws, cells).
    replicated: Array
    #: The predictive mean, where that is known without simulating outcomes.
    expected: Array | None = None
    note: str = ""


def _choices(
    belief: Any, labels: Any, rows: Array, n: Array, seen: Array, draws: int, rng: Any
) -> list[Statistic]:
    """The share of successes, or of each label, among the n trials of each cell."""
    counts, mean = belief.broadcast_to((draws, len(n))).sample(seed=rng), belief.mean().mean(axis=0)
    if not labels:
        return [Statistic("proportion", rows, n, seen / n, counts / n, mean / n)]
    return [
        Statistic(f"share[{label}]", rows, n, seen[:, i] / n, counts[..., i] / n, mean[:, i] / n)
        for i, label in enumerate(labels)
    ]


def _mean_and_sd(x: Array, n: Array) -> tuple[Array, Array]:
    """Those of each run of n values on the last axis. The sd of one value is 0."""
    starts = np.cumsum(n) - n
    mean = np.add.reduceat(x, starts, axis=-1) / n
    squares = np.add.reduceat((x - np.repeat(mean, n, axis=-1)) ** 2, starts, axis=-1)
    return mean, np.sqrt(squares / np.maximum(n - 1, 1))


def _measurements(
    belief: Any, rows: Array, n: Array, seen: Array, draws: int, rng: Any
) -> list[Statistic]:
    """The mean of each cell, and its sd if it has several outcomes. `seen` is sorted by cell."""
    belief, cell = belief.broadcast_to((draws, len(n))), np.repeat(np.arange(len(n)), n)
    turn = 2 * np.pi if has_angles(belief) else None
    if turn:  # Angles are measured from the predicted direction.
        pull = np.exp(2j * np.pi / turn * belief.sample(seed=rng)).sum(axis=0)
        start = (turn * np.angle(pull) / (2 * np.pi) - turn / 2)[cell]

    def statistics(x: Array) -> tuple[Array, Array]:
        return _mean_and_sd(start + (x - start) % turn if turn else x.astype(float), n)

    step = max(1, _AT_ONCE // len(cell))
    blocks = [
        statistics(belief[at : at + step][:, cell].sample(seed=rng)) for at in range(0, draws, step)
    ]
    means, sds = (np.concatenate(part) for part in zip(*blocks, strict=True))
    (mean, sd), some = statistics(seen), n > 1
    return [
        Statistic("mean", rows, n, mean, means),
        Statistic("sd", rows[some], n[some], sd[some], sds[:, some]),
    ]


def by_stimulus(
    model: Model, group: Values, values: Values, draws: int, rng: np.random.Generator
) -> list[Statistic]:
    """A cell is a distinct stimulus, or a single row where order matters."""
    outcome, weight, stimulus = group["outcome"], group["trials"], model._stimulus(group)
    first = cell = np.arange(len(outcome))
    if not model.ordered:
        first, cell = row_codes(list(stimulus.values()), len(outcome))
    n = np.bincount(cell, weight)
    used = np.flatnonzero(n)
    design = {role: column[first] for role, column in stimulus.items()} | {"trials": n}
    belief = prediction.outcomes(model, values, design, group)[:, used]
    rows, sizes, labels = first[used], n[used].astype(np.int64), model.labels.get("outcome")
    if labels:
        seen = np.zeros((len(n), len(labels)))
        np.add.at(seen, (cell, positions(outcome, labels, "an outcome")), weight)
        return _choices(belief, labels, rows, sizes, seen[used], draws, rng)
    if model.columns["outcome"].kind == "binary":
        return _choices(belief, None, rows, sizes, np.bincount(cell, outcome)[used], draws, rng)
    order = np.argsort(cell, kind="stable")
    each = np.repeat(outcome[order], weight[order].astype(np.int64))
    return _measurements(belief, rows, sizes, each, draws, rng)


def from_totals(
    fit: Fit, s: Values, values: Values, draws: int, rng: np.random.Generator
) -> list[Statistic]:
    """A basic model keeps only sufficient statistics, so those are what is simulated."""
    model, rows, n = fit.model, np.zeros(1, dtype=int), s["n"].astype(np.int64)
    p: Mapping[str, Array] = model._as_columns(values)
    size = draws, 1

    def statistic(name: str, observed: Array, replicated: Array, note: str = "") -> Statistic:
        return Statistic(name, rows, n, observed, replicated, note=note)

    if isinstance(model, Proportion | Categories):
        belief, labels = model._outcome(p, {"trials": s["n"]}), model.labels.get("theta")
        seen = s["counts" if labels else "successes"]
        return _choices(belief, labels, rows, n, seen, draws, rng)
    if isinstance(model, Mean):
        means = rng.normal(p["mu"], p["sigma"] / np.sqrt(s["weight"]), size)
        found = [statistic("mean", s["mean"], means)]
        if n[0] > 1:
            sds = p["sigma"] * np.sqrt(rng.chisquare(n - 1, size) / (n - 1))
            found.append(statistic("sd", np.sqrt(s["m2"] / (n - 1)), sds))
        return found
    if isinstance(model, Rate):
        events = rng.poisson(p["rate"] * s["exposure"], size)
        found = [statistic("rate", s["events"] / s["exposure"], events / s["exposure"])]
        # The spread of the counts can be simulated only if each is known to have had one exposure.
        even = "outcome" in fit._arguments and "exposure" not in fit._arguments
        if even and s["exposure"] == n and 1 < n[0] <= 100_000:
            sd = np.sqrt(np.maximum(s["squares"] - s["events"] ** 2 / n, 0) / (n - 1))
            belief = model._outcome(p, {"exposure": np.ones(1)})
            spread = _measurements(belief, rows, n, np.zeros(n[0]), draws, rng)[1]
            found.append(statistic("sd", sd, spread.replicated))
        return found
    if isinstance(model, Duration):
        if s["events"] < n:
            why = "no check: the times at which durations would have been cut short are unknown"
            return [statistic("mean", s["time"] / n, np.full(size, np.nan), why)]
        return [statistic("mean", s["time"] / n, rng.gamma(n, p["theta"], size) / n)]
    raise ParameterError(f"{type(model).__name__} keeps too little of its data to be checked")
