"""Priors from statements like "I am 90% sure that it lies between 0.4 and 0.6"."""

from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.base import checked, checked_mass
from pseudocount.errors import ParameterError, PseudocountError
from pseudocount.special.logs import Array, floats
from pseudocount.special.roots import Bracket, solve

#: The relative error that a stated tail probability may be left with.
_ACCEPTED = 1e-6


def root(increasing: Callable[[float], float], low: float, high: float) -> float:
    """Where a function passes zero; an end of the range if it never does."""
    ends = Bracket.between(np.array([low]), np.array([high]))
    return solve(lambda x, _: np.array([increasing(x[0])]), ends, xtol=1e-13, ftol=1e-13).high[0]


def mean_and_strength(mean: ArrayLike, strength: ArrayLike) -> tuple[Array, ...]:
    """Both checked to be above 0, and broadcast together."""
    mean, strength = checked("mean", mean, "positive"), checked("strength", strength, "positive")
    try:
        return floats(mean, strength)
    except ValueError:
        raise ParameterError(
            f"the shapes of mean {mean.shape} and strength {strength.shape} do not broadcast"
        ) from None


def normal_through(p: Array, x: Array) -> tuple[float, float]:
    """The mean and standard deviation of the normal distribution with two given quantiles."""
    z = special.ndtri(p)
    scale = (x[1] - x[0]) / (z[1] - z[0])
    return x.mean() - scale * z.mean(), scale


def _sorted_pairs(quantiles: Mapping[float, float]) -> tuple[Array, Array]:
    if not isinstance(quantiles, Mapping) or len(quantiles) < 2:
        raise ParameterError(
            f"give two quantiles as probability: value, like {{0.05: 0.4, 0.95: 0.6}}, "
            f"not {quantiles!r}"
        )
    p = checked("a quantile's probability", list(quantiles), "probability")
    x = checked("a quantile", list(quantiles.values()), "real")
    if p.ndim != 1 or x.ndim != 1 or p.min() == 0 or p.max() == 1:
        raise ParameterError(
            f"each quantile is one number, at a probability above 0 and below 1, not {quantiles!r}"
        )
    p, x = np.sort(p), x[np.argsort(p)]
    if (np.diff(x) <= 0).any():
        raise ParameterError(f"quantiles must rise with their probabilities, unlike {quantiles!r}")
    return p, x


class FromQuantiles(Continuous):
    """A family in which two quantiles pick out one member."""

    @classmethod
    def _through(cls, p: Array, x: Array) -> Self:
        """The best try at a member with P(X <= x) = p, for two rising values of each."""
        raise NotImplementedError

    @classmethod
    def from_quantiles(cls, quantiles: Mapping[float, float]) -> Self:
        """The member with P(X <= x) = p for each `p: x`.

        Two quantiles settle it. Any further ones must agree with them.

        >>> import pseudocount as pc
        >>> round(pc.Gamma.from_quantiles({0.5: 2, 0.95: 6}).sf(6), 9)
        0.05
        """
        p, x = _sorted_pairs(quantiles)
        name, (low, high) = cls.__name__, cls._limits
        if x[0] <= low or x[-1] >= high:
            raise ParameterError(
                f"the quantiles of {name} lie above {low:g} and below {high:g}, "
                f"not at {x[0] if x[0] <= low else x[-1]:.15g}"
            )
        beyond = ParameterError(
            f"no {name} within the reach of floating point has the quantiles {quantiles!r}; "
            "state less extreme ones, or use another family"
        )
        try:
            with np.errstate(all="ignore"):
                found = cls._through(p[[0, -1]], x[[0, -1]])
            error = np.where(p < 0.5, found.cdf(x) / p, found.sf(x) / (1 - p)) - 1
        except PseudocountError:
            raise beyond from None
        missed = ~(np.abs(error) < _ACCEPTED)
        if missed[[0, -1]].any():
            raise beyond
        if missed.any():
            at = missed.argmax()
            raise ParameterError(
                f"no {name} has all these quantiles: the outer two give {found}, whose {p[at]:g} "
                f"quantile is {found.ppf(p[at]):.6g}, not {x[at]:.15g}. Give only two"
            )
        return found

    @classmethod
    def from_interval(cls, low: float, high: float, mass: float = 0.9) -> Self:
        """The member with this mass between low and high, and equal tails beyond them.

        >>> import pseudocount as pc
        >>> round(float(pc.Beta.from_interval(0.4, 0.6).alpha), 2)
        33.39
        """
        tail = (1 - checked_mass(mass)) / 2
        return cls.from_quantiles({tail: low, 1 - tail: high})
