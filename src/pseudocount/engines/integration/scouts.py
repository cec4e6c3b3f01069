"""The search for posterior mass that a sample did not reach, such as the far end of a ridge.

A sample cannot show what it has not touched, but its heaviest draws lie on the way there. Small
components, each shaped by the curvature at such a draw, are sampled in turn. While they find mass
that nothing yet covers, the next ones start from there, and so they walk along the ridge. This is
incremental mixture importance sampling (Raftery and Bao, 2010), used as a check.

Throughout, a draw's ratio is the posterior density over the sample's proposal density.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pseudocount.engines.integration.importance import ImportanceSample
from pseudocount.engines.integration.newton import local_axes
from pseudocount.engines.integration.proposal import TMixture
from pseudocount.engines.integration.target import Batch, owners
from pseudocount.special.logs import Array

#: Scouts start from draws above the first ratio. The sample itself measures mass below the second.
_START_RATIO, _THIN_RATIO = 3, 12
#: A scout's draws, its degrees of freedom, and its width in local sd.
_DRAWS, _DF, _WIDTH = 64, 4, 1.3
#: The draws that are ranked as starts, and the squared distance in sd that makes two starts differ.
_CANDIDATES, _APART = 48, 3
#: The walk goes on from a draw that holds this share of the tolerance, for at most so many steps.
_WORTH_A_STEP, _MAX_STEPS = 0.03, 16


class Survey:
    """What the scouts of one sample have found."""

    def __init__(self, sample: ImportanceSample, tolerance: float, missed: Array) -> None:
        """`missed` are points, heaviest first, that the sample is already known to lack."""
        self._sample, self._least = sample, _WORTH_A_STEP * tolerance
        size = len(sample.points)
        self._scouts = TMixture.of(np.empty(0), np.empty((0, size)), np.empty((0, size, size)), _DF)
        #: The scouts' draws where the sample is thin, with their log ratios and posterior masses.
        self._points, self._log_ratios, self._masses = np.empty((size, 0)), np.empty(0), np.empty(0)
        self._log_posterior = np.empty(0)
        heavy = np.flatnonzero(sample.weights > _START_RATIO / sample.size)
        heavy = heavy[np.argsort(-sample.weights[heavy])[:_CANDIDATES]]
        self._start_from(np.hstack([missed[:, :_CANDIDATES], sample.points[:, heavy]]))

    def _start_from(self, candidates: Array) -> None:
        """Choose the next `starts` among points that come best first, and a `basis` for each."""
        known, nearest = self._sample.proposal.joined(self._scouts), np.empty(0, int)
        chosen: list[int] = []
        if candidates.size:
            # A scout is sampled so densely that it is the best guide to the shape near it.
            density = known.density() if self._scouts.shares.size else self._sample.density
            whitened, _, terms = density.terms(candidates)
            nearest, free = terms.argmax(axis=0), np.ones(candidates.shape[1], dtype=bool)
            while free.any() and len(chosen) < 2 + len(candidates):
                chosen.append(first := int(free.argmax()))
                own = whitened[nearest[first]]
                distances = ((own - own[:, [first]]) ** 2).sum(axis=0) * known.df[nearest[first]]
                free &= distances > _APART
        self.starts, self.basis = candidates.T[chosen], known.axes[nearest[chosen]]

    def step(self, axes: Array) -> None:
        """Sample a scout with these axes at each start, and choose the next starts."""
        sample, count = self._sample, len(axes)
        new = TMixture.of(np.full(count, _DRAWS / sample.size), self.starts, _WIDTH * axes, _DF)
        draws = ImportanceSample(sample.target, new.with_total(1), count * _DRAWS, 1)
        log_posterior = draws.log_target - sample.log_evidence
        log_ratios = log_posterior - sample.density.logs(draws.points)
        thin = (log_ratios > np.log(_THIN_RATIO)) & (log_ratios < np.inf)
        self._scouts = self._scouts.joined(new)
        self._points = np.hstack([self._points, draws.points[:, thin]])
        self._log_ratios = np.append(self._log_ratios, log_ratios[thin])
        self._log_posterior = np.append(self._log_posterior, log_posterior[thin])
        # Each draw is weighted against the sample and all the scouts (Veach and Guibas, 1995).
        by_scouts = self._log_posterior - self._scouts.density().logs(self._points)
        together = -np.logaddexp(-by_scouts, -self._log_ratios)
        self._masses = np.exp(np.minimum(together, 50)) / sample.size
        best = np.argsort(-self._masses)[: min(_CANDIDATES, (self._masses > self._least).sum())]
        self._start_from(self._points[:, best])

    def error(self) -> float:
        """The error that the thinly sampled mass adds to the log evidence.

        Mass at a given ratio adds a known variance, and can at worst be lost altogether.
        """
        ratios = np.exp(self._log_ratios) / self._sample.size
        return float(np.log1p(np.sqrt(self._masses @ np.minimum(ratios, self._masses.sum()))))

    def repairs(self) -> TMixture:
        """The scouts that found mass where the sample is thin, each with that mass as its share."""
        if not self._masses.size:
            return self._scouts.take(np.empty(0, int))
        terms = self._scouts.density().terms(self._points)[2]
        responsibility = np.exp(terms - terms.max(axis=0))
        found = responsibility @ (self._masses / responsibility.sum(axis=0))
        return self._scouts._replace(shares=found).take(found > self._least / 3)


def scout(surveys: Sequence[Survey], batch: Batch, budget: int) -> None:
    """Carry out the surveys of several groups in step, until none finds more."""
    for _ in range(_MAX_STEPS):
        each = zip(surveys, batch.targets, strict=True)
        going = [(survey, t) for survey, t in each if len(survey.starts) and t.evaluations < budget]
        if not going:
            break
        active, own = [survey for survey, _ in going], Batch([target for _, target in going])
        owner = owners([len(survey.starts) for survey in active])
        starts, basis = (
            np.vstack(v) for v in zip(*((s.starts, s.basis) for s in active), strict=True)
        )
        axes = local_axes(own.heights, starts, owner, basis, own.hurried)
        for survey, part in zip(active, own.slices(owner), strict=True):
            survey.step(axes[part])
