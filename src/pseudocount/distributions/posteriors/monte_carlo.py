"""The Monte Carlo errors of what describes a posterior, by the delta method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.description import STATISTICS
from pseudocount.distributions.families.finite import Finite
from pseudocount.distributions.posteriors.tabulated import ERROR_SCORES, Tabulated
from pseudocount.special.logs import Array
from pseudocount.special.stirling import LOG_2PI

#: The correlation between the errors of a tail's mass and of the density where it starts, as
#: measured on smoothed samples.
_TAIL_CORRELATION = 0.7
#: The slope of a log density is taken over this much of a score on either side.
_STEP = 0.15
#: A tail with less mass than this has too few draws to show its shape.
_END = 1e-3
#: The most errors of that tail's quantile by which a limit within it is taken to be off.
_END_ERRORS = 4


def _normal_density(z: Array) -> Array:
    return np.exp(-(z**2 + LOG_2PI) / 2)


@dataclass(frozen=True)
class Blend:
    """A posterior as weighted parts, of which the tables and the weights have errors.

    The first axis of the `weights`, and of the errors of their logs, runs over the parts.
    """

    parts: Sequence[Univariate]
    weights: Array
    weight_errors: Array

    @classmethod
    def of(cls, belief: Univariate, error: Array, draws: Array) -> "Blend":
        """`error` is that of the log of the weights' total; they may also be shares of `draws`."""
        if not isinstance(belief, Finite | Mixture):
            return cls([belief], np.ones(1), np.zeros(1))
        parts = (
            belief.components
            if isinstance(belief, Mixture)
            else [Finite([label]) for label in belief.labels]
        )
        weights = np.moveaxis(np.exp(belief.log_weights), -1, 0)
        variances = error**2 / (weights**2).sum(axis=0) + 1 / draws / (weights + 1e-300)
        return cls(parts, weights, np.sqrt(variances))

    def _error(self, values: Sequence[Array], errors: Sequence[Array | float]) -> Array:
        """The error of the weighted mean of the parts' values."""
        rows = list(zip(self.weights, self.weight_errors, values, errors, strict=True))
        mean = sum(weight * value for weight, _, value, _ in rows)
        terms = (np.where(w > 0, w * np.hypot(own, e * (v - mean)), 0) for w, e, v, own in rows)
        return np.sqrt(sum(term**2 for term in terms))

    def moment_errors(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Those of the mean and of the sd."""
        shifts, sds = [p._mean() - mean for p in self.parts], [p.std() for p in self.parts]
        own = [
            (p.average_error, p.sd_error) if isinstance(p, Tabulated) else (0.0, 0.0)
            for p in self.parts
        ]
        rows = list(zip(shifts, sds, own, strict=True))
        squares = [d**2 + s**2 for d, s, _ in rows]
        halved = self._error(squares, [2 * np.hypot(d * a, s * b) for d, s, (a, b) in rows]) / 2
        return self._error(shifts, [a for a, _ in own]), np.where(sd == 0, 0, halved / sd)

    def errors_at(self, x: Array) -> tuple[Array, Array]:
        """The errors of the cdf and of the density."""
        cdfs, cdf_errors, densities, density_errors = [], [], [], []
        for part in self.parts:
            cdfs.append(part._cdf(x))
            cdf_error = density = density_error = np.zeros(x.shape)
            if isinstance(part, Tabulated):
                z, density = part._to_score(x), np.exp(part._logpdf(x))
                cdf_error = _normal_density(z) * part._error_at(part.score_errors, z)
                density_error = density * part._error_at(part.density_errors, z)
            cdf_errors.append(cdf_error)
            densities.append(density)
            density_errors.append(density_error)
        return self._error(cdfs, cdf_errors), self._error(densities, density_errors)

    @np.errstate(all="ignore")
    def table_errors(self, whole: Tabulated) -> dict[str, Array]:
        """The errors of a single table that stands for the blend, as its constructor takes them."""
        x = whole._from_score(ERROR_SCORES)
        (cdf, density), (mean, sd) = self.errors_at(x), self.moment_errors(whole.average, whole.sd)
        return {
            "average_error": mean,
            "sd_error": sd,
            "score_errors": cdf / _normal_density(ERROR_SCORES),
            "density_errors": np.fmin(density / whole.pdf(x), 1),
        }


def _quantile_errors(belief: Univariate, p: Array, error: Array) -> Array:
    """A quarter of the range that two errors of the cdf span, which allows for gaps and points."""
    ends = np.clip(p + np.multiply.outer([-2, 2], np.nan_to_num(error)), p / 4, (3 + p) / 4)
    low, high = belief._ppf(ends)
    return np.where(np.isnan(error), np.nan, (high - low) / 4)


def _hdi_errors(belief: Univariate, blend: Blend, limits: Array, mass: float) -> Array:
    """The limits move so as to keep the mass between them, and the densities at them equal."""
    p = belief._cdf(limits)
    tail_errors, density_errors = blend.errors_at(limits)
    density = np.exp(belief._logpdf(limits))
    around = belief._ppf(special.ndtr(np.add.outer([-_STEP, _STEP], special.ndtri(p))))
    rates = np.abs(np.diff(belief._logpdf(around), axis=0) / np.diff(around, axis=0))[0]
    level, moved = density_errors / density, tail_errors / density
    # An error in a tail and in its density add up for the limit beside it, and partly cancel for
    # the other limit.
    cross = 2 * _TAIL_CORRELATION * level * moved
    variances = (
        (level**2).sum(axis=0)
        + rates[::-1] ** 2 * (moved**2).sum(axis=0)
        + rates[::-1] * (cross - cross[::-1])
    )
    free = np.sqrt(variances) / rates.sum(axis=0)
    # Where the density is nearly flat, no limit can move further than the tails allow.
    outside = p[0] + 1 - p[1]
    room = belief._ppf(np.clip([[0 * outside, 1 - outside], [outside, 1 + 0 * outside]], 0, 1))
    free = np.minimum(free, np.abs(room - limits).max(axis=0) / 2)
    # A limit at an end or on a point is held there, and the other is then a quantile.
    before = belief._cdf(np.nextafter(limits, -np.inf))
    needed = np.clip([p[1] - mass, before[0] + mass], before, p)  # the place within a point's jump
    inner = np.clip(needed, _END, 1 - _END)
    held = (inner != needed) | (before < p - 1e-9)
    quantiles = _quantile_errors(belief, inner, blend.errors_at(belief._ppf(inner))[0])
    # The few draws at an end may misplace it by about the width of that end.
    at_end = np.minimum(np.abs(limits - belief._ppf(inner)) / 2, _END_ERRORS * quantiles)
    free = np.where(held[::-1] | np.isnan(free), quantiles, free)
    return np.where(held, np.maximum(quantiles, at_end), free)


@np.errstate(all="ignore")
def errors_of(
    belief: Univariate, blend: Blend, found: Mapping[str, Array], mass: float
) -> dict[str, Array]:
    """The standard error of each statistic that was `found`."""
    if not (blend.weight_errors.any() or any(isinstance(p, Tabulated) for p in blend.parts)):
        return {name: np.zeros(belief.batch_shape) for name in STATISTICS}
    errors = dict(zip(("mean", "sd"), blend.moment_errors(found["mean"], found["sd"]), strict=True))
    for name, p in (("median", 0.5), ("eti_low", (1 - mass) / 2), ("eti_high", (1 + mass) / 2)):
        # At a point the cdf jumps, and the error on either side of it may matter.
        sides = np.stack([np.nextafter(found[name], -np.inf), found[name]])
        errors[name] = _quantile_errors(belief, np.array(p), blend.errors_at(sides)[0].max(axis=0))
    limits = np.stack([found["hdi_low"], found["hdi_high"]])
    limits = np.where(np.isnan(limits), found["median"], limits)
    errors["hdi_low"], errors["hdi_high"] = _hdi_errors(belief, blend, limits, mass)
    return errors
