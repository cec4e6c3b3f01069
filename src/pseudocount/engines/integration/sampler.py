"""Integration over several parameters, by adaptive importance sampling on shifted lattices.

docs/methods.md describes the steps and the checks.
"""

from __future__ import annotations

import numpy as np

from pseudocount.engines.integration.marginals import thinned
from pseudocount.engines.integration.modes import find_modes, heights_of
from pseudocount.engines.integration.newton import climb
from pseudocount.engines.integration.proposal import Students
from pseudocount.engines.integration.target import Integral, Target
from pseudocount.special.logs import Array

_COPIES = 8
#: Eight copies know their own spread only roughly; this makes three errors cover 99.5%.
_CAUTION = 1.35
MEND = "raise the budget, narrow the priors or remove parameters that trade off"


class Draws:
    """An importance sample in independent copies, which can be made longer."""

    def __init__(
        self, target: Target, proposal: Students, count: int, copies: int, rng: np.random.Generator
    ) -> None:
        self._target, self._proposal = target, proposal
        self._counts = proposal.counts(count // copies)
        self._shifts = rng.random((target.dimensions + 1, copies, len(self._counts)))
        self._parts: list[tuple[Array, Array, Array]] = []
        self.lengthen(1)

    def lengthen(self, times: int) -> None:
        """Add the next points of the same lattices: `times` as many as there were at first."""
        for _ in range(times):
            points, log_proposal = self._proposal.draw(self._counts, len(self._parts), self._shifts)
            logs = self._target(points.reshape(len(points), -1)).reshape(log_proposal.shape)
            ratios = np.where(np.isfinite(log_proposal), logs - log_proposal, -np.inf)
            self._parts.append((points, logs, ratios))
        points, heights, logs = (np.concatenate(v, axis=-1) for v in zip(*self._parts, strict=True))
        self.heights = heights.ravel()
        self.points, self.weights = points.reshape(len(points), -1), np.zeros(logs.size)
        self.log_value, self.effective = -np.inf, 0.0
        if logs.max() > -np.inf:
            weights = np.exp(logs.ravel() - logs.max())
            self.weights, self.log_value = (
                weights / weights.sum(),
                logs.max() + np.log(weights.mean()),
            )
            self.effective = 1 / (self.weights @ self.weights)

    def double(self) -> None:
        """Make it twice as long."""
        self.lengthen(len(self._parts))

    @property
    def efficiency(self) -> float:
        """The effective sample size for each point."""
        return self.effective / len(self.weights)

    def errors(self) -> tuple[float, float]:
        """The standard errors of the log integral and, in sd, of the worst known mean."""
        weights = self.weights.reshape(_COPIES, -1) * _COPIES
        deviations = self.points - (self.points @ self.weights)[:, None]
        deviations /= np.sqrt(deviations**2 @ self.weights)[:, None]
        means = (deviations.reshape(-1, *weights.shape) * weights).sum(axis=2)
        spreads = weights.sum(axis=1).std(ddof=1), means.std(axis=1, ddof=1).max()
        return spreads[0] * _CAUTION / _COPIES**0.5, spreads[1] / _COPIES**0.5

    def missed(self, earlier: list[Draws]) -> tuple[float, Array]:
        """The mass that earlier rounds found where these draws hardly go, and its best points."""
        most = max(200, len(self.weights) / 500)
        masses, places = [], []
        for other in earlier:
            at, weights = thinned(other.weights, 4000)
            ratios = other.heights[at] - self._proposal.log_density(other.points[:, at])
            bare = ratios > self.log_value + np.log(most)
            scale = np.exp(other.log_value - self.log_value) * len(other.weights)
            masses.append(weights[bare] * scale)
            places.append(other.points[:, at[bare]])
        found = np.concatenate(masses) / sum(len(other.weights) for other in earlier)
        own = self.weights[self.weights * len(self.weights) > most].sum()
        return max(found.sum() - own, 0), np.hstack(places)[:, np.argsort(-found)[:8]]

    def tail(self) -> float:
        """Hill's estimate of the largest weights' Pareto shape. Past 0.5 the variance fails."""
        count = int(np.sqrt(len(self.weights)))
        largest = np.log(np.partition(self.weights, -count)[-count:])
        return float(np.mean(largest - largest.min()))


def _refitted(
    body: Students, guards: Students, rounds: list[Draws], rng: np.random.Generator
) -> Students:
    """A better body, with new components where the last proposal was too thin."""
    points = np.hstack([draws.points for draws in rounds])
    size, each = len(points), []
    for draws in rounds:
        # A few huge weights would shrink the fit onto themselves, so they are cut down. A power
        # above one then leans towards the tails, where a thin proposal costs most.
        weights = draws.weights
        most = np.sort(weights)[-max(1, min(2 * size + 8, int(np.count_nonzero(weights))))]
        weights = np.minimum(weights / most, 1) ** 1.5
        each.append(
            np.nan_to_num(weights * weights.sum() / (weights @ weights) * draws.efficiency**0.5)
        )
    weights = np.concatenate(each) / np.sum([w.sum() for w in each])
    effective = 1 / (weights @ weights)
    room = min(48, int(effective / (8 * size)) + 1) - len(body.shares)
    if (count := min(room, 1 + len(body.shares))) > 0:
        seeds = points[:, rng.choice(len(weights), count, p=weights**2 * effective)]
        known = body.joined(guards)
        like = known.axes[known.terms(seeds)[0].argmax(axis=0)]
        body = body.weighing(0.7).joined(
            Students.of(np.full(count, 0.3 / count), seeds.T, 0.7 * like, 0)
        )
    body = body._replace(df=np.full(len(body.shares), 7 + size // 2))
    at, weights = thinned(weights, 300 * (len(body.shares) // 2 + size))
    return body.fitted(points[:, at], weights, 4)


def integrate_space(
    target: Target, tolerance: float, budget: int, rng: np.random.Generator
) -> Integral | None:
    """The integral; None if the likelihood is zero wherever it was tried."""
    if (found := find_modes(target, rng, budget)) is None:
        return None
    peaks, shares, size = found.peaks, found.masses, target.dimensions
    body = Students.of(shares / shares.sum(), peaks.places, peaks.basis, 5 + size)
    # The guards stay whatever the body becomes: the prior, and a wide copy of every mode.
    prior = Students.of(np.ones(1), np.zeros((1, size)), np.eye(size)[None], 6)
    wide = Students.of(body.shares + 0.1 / len(shares), peaks.places, 2 * peaks.basis, 6)
    guards = prior.weighing(0.03).joined(wide.weighing(0.1))

    def sample(count: int, copies: int) -> Draws:
        # A proposal that is a little too wide has smooth, bounded weights, which lattices reward.
        inflated = body._replace(axes=body.axes * 1.22 ** (2 / size**0.5))
        return Draws(
            target, inflated.weighing(1 - guards.shares.sum()).joined(guards), count, copies, rng
        )

    count, rounds = (size + 1) * (256 + 16 * len(shares)), []
    for attempt in range(14):
        rounds.append(sample(count, 1))
        now, before = rounds[-1].efficiency, rounds[-2].efficiency if attempt else 0
        if (now > 0.65 and rounds[-1].tail() < 0.2) or target.evaluations > budget / 2:
            break
        if now > 0:
            body = _refitted(body, guards, rounds[-3:], rng)
        if attempt and (now > 0.55 or 0.25 < now < 1.1 * before):
            break
        count = int(count * 1.25)

    # In two dimensions a lattice is worth many more draws than it has.
    needed = min((18 if size == 2 else 30) / tolerance, 10_000)
    count = int(max(1.3 * needed / max(rounds[-1].efficiency, 0.5), 256 * len(shares), 1024))
    draws = sample(max(min(count, budget - target.evaluations), 32 * _COPIES), _COPIES)
    while True:
        error, drift = draws.errors()
        missed, places = draws.missed(rounds)
        error = float(np.hypot(error, np.log1p(missed)))
        trouble = _trouble(draws, needed, tolerance)
        # Going on to under half the tolerance puts the true error, too, inside it.
        short = max(2.5 * error, 0.9 * drift) / tolerance
        if (short <= 1 and not trouble) or budget - target.evaluations < len(draws.weights):
            break
        if not draws.effective or (
            not (trouble or missed > tolerance / 4)
            and draws.tail() < (0.5 if short < 1.9 else 0.15)
        ):
            draws.double()
        else:
            rounds = [*rounds[-7:], draws]
            body = _refitted(body, guards, rounds[-3:], rng)
            if places.size:
                local = (
                    climb(heights_of(target), places.T, np.eye(size) / 20, 0, 2, 0.5).usable().basis
                )
                found_again = Students.of(np.ones(len(local)), places.T, local, 4)
                guards = guards.joined(found_again.weighing(0.03))
                guards = guards.weighing(min(guards.shares.sum(), 0.25))
            draws = sample(min(int(1.4 * len(draws.weights)), budget - target.evaluations), _COPIES)
    draws = draws if draws.effective else max(rounds, key=lambda earlier: earlier.effective)
    if not draws.effective:
        return None
    trouble = found.trouble or trouble
    return Integral(draws.log_value, error, draws.points, draws.weights, peaks.places.T, trouble)


def _trouble(draws: Draws, needed: float, tolerance: float) -> str:
    if draws.effective < needed / 2:
        return f"only {draws.effective:.0f} effective draws of the posterior; {MEND}"
    if draws.tail() > 0.5 and draws.weights.max() > tolerance / 10:
        return f"the posterior has a tail or a neck that the draws hardly reach; {MEND}"
    return ""
