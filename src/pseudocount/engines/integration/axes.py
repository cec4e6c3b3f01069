"""Each continuous parameter as free coordinates, with its prior's density over them.

The maps do not go through the prior's distribution function, so they reach data that lie any
distance into its tails. A coordinate is standardised: its prior has about median 0 and spread 1.
Throughout, x is the parameter, u is x stretched over the real line, and v is the coordinate.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from pseudocount.distributions import Beta, Dirichlet, Distribution, Flat, Uniform
from pseudocount.distributions.abstract.gamma_power import GammaPower
from pseudocount.distributions.base import Univariate
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array
from pseudocount.special.stretch import Stretch

#: The normal scores at which a prior's quantiles are kept.
SCORES = np.array([-7, -5, -3.5, -2.5, -1.7, -1, -0.5, 0, 0.5, 1, 1.7, 2.5, 3.5, 5, 7])
#: The positions among them of the scores -1, 0 and 1.
_LOWER, _MEDIAN, _UPPER = 5, 7, 9
#: A prior has heavy tails if its scores -5 and 5 are this many spreads apart; a normal's are 10.
_HEAVY_RANGE = 30
#: Within this distance in u of the last value before a bound, x has too few digits to rely on.
_ROUNDING_ZONE = 15


def _improper_log_density(prior: Distribution, x: Array) -> Array:
    """The log density of an improper prior, up to a constant."""
    if isinstance(prior, GammaPower):
        power = 1 / prior._power
        return (prior.shape * power - 1) * np.log(x) - prior._rate * np.minimum(x**power, 1e300)
    if isinstance(prior, Flat):
        return np.zeros(x.shape)
    raise ParameterError(f"the improper prior {prior} cannot be integrated; give a proper one")


class Axis:
    """One coordinate. With a `window`, the parameter is an angle and is kept in that range."""

    def __init__(self, prior: Distribution, window: tuple[float, float] | None = None) -> None:
        assert isinstance(prior, Univariate)
        self.prior, self.circular = prior, window is not None
        self._proper, self._support = np.all(prior.proper), prior.support()
        low, high = window or map(float, self._support)
        self.stretch = Stretch(low, high)
        self.inside = self.stretch.inside()
        #: The two shapes of a beta or uniform prior, whose density over u has a closed form.
        self.shapes = (1.0, 1.0) if isinstance(prior, Uniform) else None
        if isinstance(prior, Beta) and window is None:
            self.shapes = float(prior.alpha), float(prior.beta)
        quantiles = self._prior_quantiles()
        self.ends = self.stretch.place(np.array(self.inside))
        lower, self.centre, upper = quantiles[[_LOWER, _MEDIAN, _UPPER]]
        self.spread = max((upper - lower) / 2, 1e-12) if upper > lower else 1.0
        # A tail that is exponential in u becomes normal in v, by a bend that is set at score 3.5.
        reach = np.abs(quantiles[[2, -3]] - self.centre) / (self.spread * SCORES[-3])
        self._bends = np.clip((reach**2 - 1) / SCORES[-3] ** 2, 0, 1).round(3).tolist()
        #: The prior's quantiles at `SCORES`.
        self.quantiles = self.coordinate(quantiles)
        #: The coordinates beyond which the parameter's value no longer changes.
        self.limits = self.coordinate(self.ends)
        self._log_constant = 0.0
        if self.shapes:
            self._log_constant = -special.betaln(*self.shapes) if min(self.shapes) > 0 else 0.0
        else:
            x = np.clip(self.stretch.value(self.ends[:, None] + [[0, 3], [0, -3]]), *self.inside)
            u = self.stretch.place(x)
            slopes = np.diff(self._log_prior_at(x, u)) / np.diff(u)
            self._end_slopes = np.nan_to_num(slopes[:, 0], posinf=0, neginf=0)

    def _prior_quantiles(self) -> Array:
        """The prior's quantiles in u. With no bounds, they also set the scale of the stretch."""
        if self.circular or isinstance(self.prior, Uniform):
            return special.log_ndtr(SCORES) - special.log_ndtr(-SCORES)
        if not self._proper:
            return 3 * SCORES
        tails = special.ndtr(SCORES[: _MEDIAN + 1])
        x = np.concatenate([self.prior.ppf(tails), self.prior.isf(tails[-2::-1])])
        x = np.clip(x, *self.inside)
        if not any(self.stretch.bounds):
            # sinh compresses heavy tails. Otherwise it is kept linear, to keep ridges straight.
            spread = (x[_UPPER] - x[_LOWER]) / 2
            heavy = x[-2] - x[1] > _HEAVY_RANGE * spread
            scale = spread * (2 if heavy else 1e3)
            self.stretch = self.stretch._replace(centre=x[_MEDIAN], scale=scale)
        return self.stretch.place(x)

    def _log_prior_at(self, x: Array, u: Array) -> Array:
        if self.circular:
            low, high = self._support
            x = low + (x - low) % (high - low)
        logs = self.prior._logpdf(x) if self._proper else _improper_log_density(self.prior, x)
        return logs + self.stretch.log_slope(u)

    def _bend(self, v: Array) -> Array:
        below, above = self._bends
        if below == above:
            return above * v * v
        return v * (below * np.minimum(v, 0) + above * np.maximum(v, 0))

    def place(self, v: Array) -> tuple[Array, Array]:
        """The argument u of `stretch`, and log du/dv."""
        bend = self._bend(v)
        root = np.sqrt(1 + bend)
        return self.centre + self.spread * v * root, np.log(self.spread * (root + bend / root))

    def coordinate(self, u: Array) -> Array:
        """The inverse of `place`."""
        w = (u - self.centre) / self.spread
        bend = self._bend(w)
        return np.where(np.isinf(w), w, w * np.sqrt(2 / (1 + np.sqrt(1 + 4 * bend))))

    def evaluate(self, v: Array) -> tuple[Array, Array]:
        """The parameter's values at coordinates v, and the prior's log density over v."""
        if self.shapes:
            x, rest, log_prior = self.split(v)
            x *= self.stretch.high
            x += self.stretch.low * rest
            return np.minimum(np.maximum(x, self.inside[0]), self.inside[1], out=x), log_prior
        u, log_slope = self.place(v)
        x = np.minimum(np.maximum(self.stretch.value(u), self.inside[0]), self.inside[1])
        # Beside a bound x is coarsely rounded, so the density is continued as a power law.
        rounded = self.stretch.place(x)
        slope = np.where(u > self.ends[1] - _ROUNDING_ZONE, self._end_slopes[1], 0)
        slope = np.where(u < self.ends[0] + _ROUNDING_ZONE, self._end_slopes[0], slope)
        return x, self._log_prior_at(x, rounded) + slope * (u - rounded) + log_slope

    def split(self, v: Array) -> tuple[Array, Array, Array]:
        """Under a beta or uniform prior: the shares of the range below and above x, and log prior.

        These are the commonest priors, so it takes as few passes over the points as can be.
        """
        a, b = self.shapes or (1.0, 1.0)
        bend = self._bend(v)
        root = np.sqrt(1 + bend)
        u = self.spread * root
        u *= v
        u += self.centre
        log_prior = np.log(root + bend / root)
        # Neither exponential overflows, and the odds for the nearer bound keep all their digits.
        below, above = np.minimum(u, 0), np.minimum(-u, 0)
        log_prior += a * below
        log_prior += b * above
        below, above = np.exp(below, out=below), np.exp(above, out=above)
        total = below + above
        log_prior -= (a + b) * np.log(total)
        log_prior += self._log_constant + math.log(self.spread)
        below /= total
        above /= total
        return below, above, log_prior

    def log_slope(self, v: Array) -> Array:
        """log dx/dv."""
        u, log_slope = self.place(v)
        return self.stretch.log_slope(u) + log_slope

    def inward(self, v: Array, distance: float) -> Array:
        """Coordinates that are kept some distance in u from the `limits`."""
        return np.clip(v, *self.coordinate(self.ends + np.array([distance, -distance])))

    # To find a maximum, the line is folded at each bound. A maximum on a bound is then an ordinary
    # smooth peak, as in MINUIT (James and Roos, 1975).

    def fold(self, v: Array) -> Array:
        """The folded coordinate."""
        below, above = self.stretch.bounds
        u = self.place(v)[0]
        if self.circular:
            return 2 * np.pi * special.expit(u)
        if below and above:
            return np.arctan(np.exp(u / 2))
        return np.exp((1 if below else -1) * (u - self.centre) / 2) if below or above else u

    def unfold(self, t: Array) -> Array:
        """The inverse of `fold`, within `limits`."""
        below, above = self.stretch.bounds
        if self.circular:
            t = special.logit(t / (2 * np.pi) % 1)
        elif below and above:
            t = 2 * np.log(np.abs(np.tan(t)))
        elif below or above:
            t = self.centre + (2 if below else -2) * np.log(np.abs(t))
        return self.coordinate(np.minimum(np.maximum(t, self.ends[0]), self.ends[1]))


class Sticks:
    """Shares under a Dirichlet: each takes an independent beta part of what is left."""

    def __init__(self, prior: Dirichlet) -> None:
        alpha = prior.alpha
        self.axes = [Axis(Beta(a, alpha[i + 1 :].sum())) for i, a in enumerate(alpha[:-1])]

    def evaluate(self, v: Array) -> tuple[Array, Array]:
        """Shares of shape (m, parts), and the prior's log density over v."""
        shares, log_prior = np.ones((len(v) + 1, v.shape[1])), np.zeros(v.shape[1])
        for i, (axis, row) in enumerate(zip(self.axes, v, strict=True)):
            taken, left, term = axis.split(row)
            shares[i + 1] = shares[i] * left
            shares[i] *= taken
            log_prior += term
        return np.maximum(shares, 1e-250, out=shares).T, log_prior

    def log_slope(self, v: Array) -> Array:
        """The log determinant of the map from v to all the shares but the last."""
        own = [axis.log_slope(row) for axis, row in zip(self.axes, v, strict=True)]
        u = np.array([axis.place(row)[0] for axis, row in zip(self.axes, v, strict=True)])
        return np.sum(own, axis=0) + special.log_expit(-u[:-1]).cumsum(axis=0).sum(axis=0)
