"""The von Mises distribution."""

from typing import ClassVar

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.abstract.location_scale import compact
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.distributions.numerics.quantiles import quantile
from pseudocount.special.logs import Array, log1mexp

# SciPy's rule on the unit interval would import all of scipy.linalg at start-up.
_NODES, _WEIGHTS = np.add(legendre.leggauss(32), [[1], [0]]) / 2
_NEGLIGIBLE = 40.0  # a fall in the log density


def _beyond(angle: Array, room: Array, kappa: Array) -> tuple[Array, Array]:
    """Steps on from an angle, at most `room`, and their weights times p(angle + step) / p(angle).

    The Gauss-Legendre rule spans only the steps that matter, so its size does not grow with kappa.
    """
    sine, cosine, rise = np.sin(angle / 2), np.cos(angle / 2), _NEGLIGIBLE / (2 * kappa)
    across = np.sqrt(sine**2 + rise) * cosine + np.sqrt(cosine**2 - rise) * sine
    width = np.fmin(2 * np.arcsin(rise / across), room)[..., None]
    step = width * _NODES
    fall = 2 * kappa[..., None] * np.sin(angle[..., None] + step / 2) * np.sin(step / 2)
    return step, width * _WEIGHTS * np.exp(-fall)


class VonMises(Continuous):
    """An angle in radians: p(x) = exp(kappa cos(x - loc)) / (2 pi I0(kappa)).

    Values run from loc - pi to loc + pi. The density is 0 outside that range, and tails and
    moments are taken along it. With kappa = 0 every angle is equally likely, and the mode is NaN.
    See Mardia and Jupp (2000), Directional Statistics, section 3.5.4.

    >>> import pseudocount as pc
    >>> round(pc.VonMises(0, 2).pdf(0), 4)
    0.5159
    """

    _scipy_name = "vonmises"
    #: Values that differ by this much are the same angle.
    period: ClassVar[float] = 2 * np.pi
    _one_peak = True
    loc: Array
    kappa: Array

    def __init__(self, loc: ArrayLike, kappa: ArrayLike) -> None:
        self._store(
            loc=checked("loc", loc, "real"), kappa=checked("kappa", kappa, "nonnegative", MAX_COUNT)
        )

    def _support(self) -> tuple[Array, Array]:
        return self.loc - np.pi, self.loc + np.pi

    def _mean(self) -> Array:
        return self.loc.copy()

    def _var(self) -> Array:
        step, weights = _beyond(np.zeros(()), np.asarray(np.pi), self.kappa)
        return (weights * step**2).sum(axis=-1) / weights.sum(axis=-1)

    def _mode(self) -> Array:
        return np.where(self.kappa > 0, self.loc, np.nan)

    def _logpdf(self, x: Array) -> Array:
        kappa, (low, high) = compact(self.kappa), self._support()
        # cos - 1, as a squared sine, keeps its digits when kappa is large.
        fall = 2 * kappa * np.sin((x - self.loc) / 2) ** 2
        inside = -fall - np.log(self.period * special.i0e(kappa))
        return np.where((x < low) | (x > high), -np.inf, inside)

    def _log_ratio(self, x: Array, step: Array) -> Array:
        return -2 * self.kappa * np.sin(x - self.loc + step / 2) * np.sin(step / 2)

    def _log_tail(self, x: Array, upper: bool) -> Array:
        low, high = self._support()
        x = np.clip(x, low, high)
        right = x > self.loc
        room = np.where(right, high - x, x - low)
        _, weights = _beyond(np.asarray(np.abs(x - self.loc)), room, self.kappa)
        outer = self._logpdf(x) + np.log(weights.sum(axis=-1))
        return np.where(right == upper, outer, log1mexp(outer))

    def _quantile(self, p: Array, upper: bool) -> Array:
        x = quantile(self, p, upper, self.loc, 1 / np.sqrt(self.kappa + 0.3))
        return np.where(p == 0.5, self.loc, x)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        return self.interval(mass)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self.loc + rng.vonmises(0.0, self.kappa, shape)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"kappa": self.kappa, "loc": self.loc}
