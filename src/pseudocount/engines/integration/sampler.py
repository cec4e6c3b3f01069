"""Integration over several parameters, by adaptive importance sampling on shifted lattices.

The proposal is a mixture of t densities. Its adaptive components are refitted to the draws. Its
defensive components are not, and keep the importance weights bounded (Hesterberg, 1995). ESS is the
effective sample size, and efficiency is the ESS per draw. docs/methods.md describes the steps.
"""

from __future__ import annotations

import numpy as np

from pseudocount.engines.integration.marginals import thinned
from pseudocount.engines.integration.modes import Modes, find_modes, objective_of
from pseudocount.engines.integration.newton import climb
from pseudocount.engines.integration.proposal import TMixture
from pseudocount.engines.integration.target import Integral, Target
from pseudocount.special.logs import Array

#: The error is the spread of independently shifted lattices. Eight replicates estimate it only
#: roughly, so it is widened until three errors cover 99.5% of Student's t on 7 degrees of freedom.
_REPLICATES, _ERROR_INFLATION = 8, 1.35
#: The proposal's defensive shares: the prior, widened modes, each repair, and the most for all.
_PRIOR_SHARE, _WIDE_SHARE, _REPAIR_SHARE, _MAX_DEFENSIVE_SHARE = 0.03, 0.1, 0.03, 0.25
#: Degrees of freedom. Those of the adaptive components grow from these with the dimension.
_DEFENSIVE_DF, _REPAIR_DF, _INITIAL_DF, _REFITTED_DF = 6, 4, 5, 7
#: A slightly wide proposal has smooth, bounded weights, which suit lattices. The factor is for 4-D.
_WIDENING = 1.22
#: Adaptation ends at once at a good efficiency, after one more refit at a fair one, and at a poor
#: one when a round no longer multiplies it by `_PROGRESS`.
_GOOD_EFFICIENCY, _FAIR_EFFICIENCY, _POOR_EFFICIENCY, _PROGRESS = 0.65, 0.55, 0.25, 1.1
#: The most rounds of adaptation, and how many of the latest are refitted to and are kept.
_MAX_ROUNDS, _ROUNDS_FITTED, _ROUNDS_KEPT = 14, 3, 7
#: The draws per dimension in the first round, and the growth of later rounds and of restarts.
_FIRST_DRAWS, _ROUND_GROWTH, _RESTART_GROWTH = 256, 1.25, 1.4
#: Pareto shapes of the largest weights. Above the last, their variance is infinite.
_VERY_LIGHT_TAIL, _LIGHT_TAIL, _HEAVY_TAIL = 0.15, 0.2, 0.5
#: The ESS wanted is a factor over the tolerance. Lattice error falls fastest in two dimensions, so
#: fewer effective draws are required there.
_ESS_FACTOR_2D, _ESS_FACTOR, _MAX_ESS = 18, 30, 10_000
#: Sampling ends when the errors of the log evidence and of the means, times these, are within the
#: tolerance. Doubling the draws is trusted to close a shortfall of up to the last factor.
_EVIDENCE_MARGIN, _MEAN_MARGIN, _ONE_DOUBLING = 2.5, 0.9, 1.9
#: In a refit: the power of the weights, the EM steps, and the points used per dimension.
_WEIGHT_POWER, _EM_STEPS, _EM_POINTS = 1.5, 4, 300
#: The most adaptive components, and the ESS per dimension that each one needs.
_MAX_COMPONENTS, _ESS_PER_COMPONENT = 48, 8
#: The shares of the old and the new components, and a new one's size beside its neighbour's.
_OLD_SHARE, _NEW_SHARE, _NEW_SCALE = 0.7, 0.3, 0.7
#: The proposal has missed a point whose weight would be this many times the mean, and this share
#: of the total. Each round is searched at so many points, and the heaviest few are repaired.
_MISSED_RATIO, _MISSED_ONE_IN, _POINTS_SEARCHED, _MAX_REPAIRS = 200, 500, 4000, 8

ADVICE = "raise the budget, narrow the priors or remove parameters that trade off"


class ImportanceSample:
    """Draws in independent replicates, with normalised importance `weights`."""

    def __init__(
        self,
        target: Target,
        proposal: TMixture,
        count: int,
        replicates: int,
        rng: np.random.Generator,
    ) -> None:
        self._target, self._proposal = target, proposal
        self._counts = proposal.counts(count // replicates)
        self._shifts = rng.random((target.dimensions + 1, replicates, len(self._counts)))
        self._batches: list[tuple[Array, Array, Array]] = []
        self.double()

    def double(self) -> None:
        """Continue the same lattices to twice their length, or draw the first batch."""
        for _ in range(len(self._batches) or 1):
            done = len(self._batches)
            points, log_proposal = self._proposal.draw(self._counts, done, self._shifts)
            log_target = self._target(points.reshape(len(points), -1)).reshape(log_proposal.shape)
            log_weights = np.where(np.isfinite(log_proposal), log_target - log_proposal, -np.inf)
            self._batches.append((points, log_target, log_weights))
        columns = zip(*self._batches, strict=True)
        points, log_target, log_weights = (np.concatenate(v, axis=-1) for v in columns)
        self.points, self.log_target = points.reshape(len(points), -1), log_target.ravel()
        self.weights, self.log_evidence, self.ess = np.zeros(log_weights.size), -np.inf, 0.0
        if (top := log_weights.max()) > -np.inf:
            weights = np.exp(log_weights.ravel() - top)
            self.weights, self.log_evidence = weights / weights.sum(), top + np.log(weights.mean())
            self.ess = 1 / (self.weights @ self.weights)
        self.efficiency = self.ess / len(self.weights)

    def standard_errors(self) -> tuple[float, float]:
        """That of the log evidence, and the largest of those of the means, in posterior sd."""
        weights = self.weights.reshape(_REPLICATES, -1) * _REPLICATES
        deviations = self.points - (self.points @ self.weights)[:, None]
        deviations /= np.sqrt(deviations**2 @ self.weights)[:, None]
        means = (deviations.reshape(-1, *weights.shape) * weights).sum(axis=2)
        evidence_sd, mean_sd = weights.sum(axis=1).std(ddof=1), means.std(axis=1, ddof=1).max()
        return evidence_sd * _ERROR_INFLATION / _REPLICATES**0.5, mean_sd / _REPLICATES**0.5

    def missed_mass(self, earlier: list[ImportanceSample]) -> tuple[float, Array]:
        """The mass that earlier rounds found where this proposal is thin, and its main points."""
        limit = max(_MISSED_RATIO, len(self.weights) / _MISSED_ONE_IN)
        masses, places = [], []
        for other in earlier:
            at, weights = thinned(other.weights, _POINTS_SEARCHED)
            log_weights = other.log_target[at] - self._proposal.log_density(other.points[:, at])
            missed = log_weights > self.log_evidence + np.log(limit)
            scale = np.exp(other.log_evidence - self.log_evidence) * len(other.weights)
            masses.append(weights[missed] * scale)
            places.append(other.points[:, at[missed]])
        found = np.concatenate(masses) / sum(len(other.weights) for other in earlier)
        own = self.weights[self.weights * len(self.weights) > limit].sum()
        return max(found.sum() - own, 0), np.hstack(places)[:, np.argsort(-found)[:_MAX_REPAIRS]]

    def pareto_shape(self) -> float:
        """Hill's estimate of the shape of the upper tail of the importance weights."""
        count = int(np.sqrt(len(self.weights)))
        largest = np.log(np.partition(self.weights, -count)[-count:])
        return float(np.mean(largest - largest.min()))


class _Proposal:
    """Adaptive and defensive components, which start from each mode's Laplace approximation."""

    def __init__(self, target: Target, modes: Modes, rng: np.random.Generator) -> None:
        self.target, self.rng = target, rng
        size, shares = target.dimensions, modes.masses / modes.masses.sum()
        centres, axes = modes.peaks.places, modes.peaks.basis
        self.adaptive = TMixture.of(shares, centres, axes, _INITIAL_DF + size)
        prior = TMixture.of(np.ones(1), np.zeros((1, size)), np.eye(size)[None], _DEFENSIVE_DF)
        # Every mode gets a copy of twice its width, and a tenth of their share is spread evenly.
        wide = TMixture.of(shares + 0.1 / len(shares), centres, 2 * axes, _DEFENSIVE_DF)
        self.defensive = prior.with_total(_PRIOR_SHARE).joined(wide.with_total(_WIDE_SHARE))

    def sample(self, count: int, replicates: int) -> ImportanceSample:
        widening = _WIDENING ** (2 / self.target.dimensions**0.5)
        widened = self.adaptive._replace(axes=self.adaptive.axes * widening)
        mixture = widened.with_total(1 - self.defensive.shares.sum()).joined(self.defensive)
        return ImportanceSample(self.target, mixture, count, replicates, self.rng)

    def refit(self, rounds: list[ImportanceSample]) -> None:
        """Add adaptive components where the weights are largest, and fit them all by EM."""
        mixture, size, rounds = self.adaptive, self.target.dimensions, rounds[-_ROUNDS_FITTED:]
        points = np.hstack([draws.points for draws in rounds])
        each = [_weights_for_fitting(draws) for draws in rounds]
        weights = np.concatenate(each) / np.sum([w.sum() for w in each])
        ess = 1 / (weights @ weights)
        supported = min(_MAX_COMPONENTS, int(ess / (_ESS_PER_COMPONENT * size)) + 1)
        if (count := min(supported - len(mixture.shares), 1 + len(mixture.shares))) > 0:
            centres = points[:, self.rng.choice(len(weights), count, p=weights**2 * ess)]
            known = mixture.joined(self.defensive)
            axes = _NEW_SCALE * known.axes[known.terms(centres)[0].argmax(axis=0)]
            new = TMixture.of(np.full(count, _NEW_SHARE / count), centres.T, axes, 0)
            mixture = mixture.with_total(_OLD_SHARE).joined(new)
        mixture = mixture._replace(df=np.full(len(mixture.shares), _REFITTED_DF + size // 2))
        at, weights = thinned(weights, _EM_POINTS * (len(mixture.shares) // 2 + size))
        self.adaptive = mixture.fitted(points[:, at], weights, _EM_STEPS)

    def repair(self, places: Array) -> None:
        """Add a defensive component at each missed place, shaped by the curvature there."""
        small = np.eye(len(places)) / 20
        local = climb(objective_of(self.target), places.T, small, gain=0, rounds=2, widest=0.5)
        new = TMixture.of(np.ones(len(local.basis)), places.T, local.usable().basis, _REPAIR_DF)
        every = self.defensive.joined(new.with_total(_REPAIR_SHARE))
        self.defensive = every.with_total(min(every.shares.sum(), _MAX_DEFENSIVE_SHARE))


def _weights_for_fitting(draws: ImportanceSample) -> Array:
    """One round's weights, scaled so that a round with a larger ESS and efficiency counts more."""
    # A few huge weights would collapse the fit onto their points, so the largest are truncated.
    # A power above one then favours the tails, where a thin proposal costs most.
    truncated = max(1, min(2 * len(draws.points) + 8, int(np.count_nonzero(draws.weights))))
    weights = np.minimum(draws.weights / np.sort(draws.weights)[-truncated], 1) ** _WEIGHT_POWER
    return np.nan_to_num(weights * weights.sum() / (weights @ weights) * draws.efficiency**0.5)


def _adapt(proposal: _Proposal, count: int, budget: int) -> list[ImportanceSample]:
    """Draw and refit in turn until the proposal is efficient, or half the budget is spent."""
    rounds: list[ImportanceSample] = []
    for attempt in range(_MAX_ROUNDS):
        rounds.append(draws := proposal.sample(count, 1))
        good = draws.efficiency > _GOOD_EFFICIENCY and draws.pareto_shape() < _LIGHT_TAIL
        if good or proposal.target.evaluations > budget / 2:
            break
        if draws.efficiency > 0:
            proposal.refit(rounds)
        if attempt and (
            draws.efficiency > _FAIR_EFFICIENCY
            or _POOR_EFFICIENCY < draws.efficiency < _PROGRESS * rounds[-2].efficiency
        ):
            break
        count = int(count * _ROUND_GROWTH)
    return rounds


def integrate_space(
    target: Target, tolerance: float, budget: int, rng: np.random.Generator
) -> Integral | None:
    """The integral; None if the likelihood is zero wherever it was tried."""
    if (modes := find_modes(target, rng, budget)) is None:
        return None
    size, n_modes, proposal = target.dimensions, len(modes.masses), _Proposal(target, modes, rng)
    rounds = _adapt(proposal, (size + 1) * (_FIRST_DRAWS + 16 * n_modes), budget)

    ess_wanted = min((_ESS_FACTOR_2D if size == 2 else _ESS_FACTOR) / tolerance, _MAX_ESS)
    # The first try has 30% to spare, and is kept short if the efficiency is under a half.
    count = int(max(1.3 * ess_wanted / max(rounds[-1].efficiency, 0.5), 256 * n_modes, 1024))
    count = max(min(count, budget - target.evaluations), 32 * _REPLICATES)
    draws = proposal.sample(count, _REPLICATES)
    while True:
        error, error_of_means = draws.standard_errors()
        missed, places = draws.missed_mass(rounds)
        error = float(np.hypot(error, np.log1p(missed)))
        trouble = _trouble(draws, ess_wanted, tolerance)
        shortfall = max(_EVIDENCE_MARGIN * error, _MEAN_MARGIN * error_of_means) / tolerance
        if (shortfall <= 1 and not trouble) or budget - target.evaluations < len(draws.weights):
            break
        # A sound proposal needs only more draws. Otherwise sampling restarts with a better one.
        sound = not (trouble or missed > tolerance / 4)
        heaviest = _HEAVY_TAIL if shortfall < _ONE_DOUBLING else _VERY_LIGHT_TAIL
        if not draws.ess or (sound and draws.pareto_shape() < heaviest):
            draws.double()
            continue
        rounds = [*rounds[-_ROUNDS_KEPT:], draws]
        proposal.refit(rounds)
        if places.size:
            proposal.repair(places)
        count = min(int(_RESTART_GROWTH * len(draws.weights)), budget - target.evaluations)
        draws = proposal.sample(count, _REPLICATES)
    draws = draws if draws.ess else max(rounds, key=lambda earlier: earlier.ess)
    if not draws.ess:
        return None
    peaks, trouble = modes.peaks.places.T, modes.trouble or trouble
    return Integral(draws.log_evidence, error, draws.points, draws.weights, peaks, trouble)


def _trouble(draws: ImportanceSample, ess_wanted: float, tolerance: float) -> str:
    if draws.ess < ess_wanted / 2:
        return f"only {draws.ess:.0f} effective draws of the posterior; {ADVICE}"
    if draws.pareto_shape() > _HEAVY_TAIL and draws.weights.max() > tolerance / 10:
        return f"the posterior has a tail or a neck that the draws hardly reach; {ADVICE}"
    return ""
