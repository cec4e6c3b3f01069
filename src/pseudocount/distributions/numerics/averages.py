"""Averages over a density by adaptive quadrature, of functions that may be far narrower than it.

The variable of integration t runs over the whole line: it is the logit of x on a bounded support,
the log of the distance from a single end, or an inverse hyperbolic sine. Poles at the ends and
long tails are then exponential tails in t.
"""

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture_sums import MixtureSums
from pseudocount.distributions.numerics.probe import landmarks
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array, Function, log_sum_exp
from pseudocount.special.quadrature import integrate

#: Each round of the search for the peak narrows its range sixfold.
_PEAK_GRID = np.linspace(0, 1, 13)[:, None]
_DISTANCES = np.exp2(np.arange(-44.0, 12, 2))[:, None]  # where the width of the peak is probed
_CUTS = np.array([1 / 16, 1 / 4, 1])[:, None]  # edges of panels, as shares of that width
_NEGLIGIBLE = 45.0  # a fall in the log integrand
_ACCEPTED = 1e-8  # the largest estimate of relative error that rounding may leave
_PEAK_ROUNDS = 22  # six to this power is 1e17, past the resolution of floats
_NEAR_CENTRE = 0.0123  # a t near the bulk that every round tries as well
_LOG_UNDERFLOW = -745  # exp gives zero below about this


class Averages:
    """Averages over a flat batch of densities. `inside` has a row for each end."""

    def __init__(self, density: Univariate, inside: Array) -> None:
        self.density = density
        low, high = (np.broadcast_to(v, len(density)) for v in density._support())
        self.low, self.high, self.width = low, high, high - low
        self.bounded, self.free = np.isfinite(self.width), np.isinf(low) & np.isinf(high)
        self.centre, self.scale = np.zeros(len(low)), np.ones(len(low))
        if self.free.any():
            quartiles = density[self.free]._ppf(np.array([[0.25], [0.75]]))
            self.centre[self.free], self.scale[self.free] = quartiles.mean(0), np.ptp(quartiles, 0)
        #: The outermost x that are used. The mass beyond them is put on them.
        self.inside = inside
        self.ends = self._to_line(self.inside)
        self.log_mass_beyond = np.stack(
            [density._logcdf(self.inside[0]), density._logsf(self.inside[1])]
        )

    def _to_line(self, x: Array) -> Array:
        up = np.where(np.isinf(self.low), 0.0, np.log(x - self.low))
        down = np.where(np.isinf(self.high), 0.0, np.log(self.high - x))
        return np.where(self.free, np.arcsinh((x - self.centre) / self.scale), up - down)

    def _at(self, t: Array) -> tuple[Array, Array]:
        """The x for each t, and the log density of t."""
        from_low = np.where(self.bounded, t < 0, np.isfinite(self.low))
        log_near = np.where(from_low, t, -t)
        rest = np.where(self.bounded, -np.log1p(np.exp(log_near)), 0.0)
        log_distance = log_near + rest + np.where(self.bounded, np.log(self.width), 0.0)
        start, step = np.where(from_low, self.low, self.high), np.exp(log_distance)
        step, log_slope = np.where(from_low, step, -step), log_distance + rest
        if self.free.any():
            start = np.where(self.free, self.centre, start)
            step = np.where(self.free, self.scale * np.sinh(t), step)
            log_slope = np.where(self.free, np.log(self.scale * np.cosh(t)), log_slope)
        x = np.clip(start + step, *self.inside)
        # Beside an end the density can change much within the rounding of x.
        correction = np.nan_to_num(
            self.density._log_ratio(x, (start - x) + step), neginf=0, posinf=0
        )
        return x, self.density._logpdf(x) + correction + log_slope

    def _edges(self, log_integrand: Function) -> tuple[Array, Array]:
        """Panels that close in on the peak of a log integrand, and its height there."""
        (left, right), members = self.ends, np.arange(len(self.low))
        for _ in range(_PEAK_ROUNDS):
            t = left + (right - left) * _PEAK_GRID
            t = np.sort(np.vstack([t, np.clip([[_NEAR_CENTRE]], left, right)]), axis=0)
            values = np.nan_to_num(log_integrand(t), nan=-np.inf, neginf=-np.inf)
            best = values.argmax(axis=0)
            before, after = np.maximum(best - 1, 0), np.minimum(best + 1, len(t) - 1)
            peak, top, step = t[best, members], values[best, members], (right - left) / 12
            left, right = np.maximum(left, peak - step), np.minimum(right, peak + step)
            fall = top - np.minimum(values[before, members], values[after, members])
            if (np.isneginf(top) | ((fall < 1) & (step < 0.5))).all():
                break
        edges = [self.ends, peak[None]]
        for sign in (-1, 1):
            matters = (
                log_integrand(np.clip(peak + sign * _DISTANCES, *self.ends)) > top - _NEGLIGIBLE
            )
            span = 4 * np.where(matters, _DISTANCES, _DISTANCES[0]).max(axis=0)
            edges.append(peak + sign * span * _CUTS)
        if isinstance(self.density._working_form(), MixtureSums):
            edges.append(np.nan_to_num(self._to_line(landmarks(self.density))))
        return np.sort(np.clip(np.vstack(edges), *self.ends), axis=0), top

    def _total(
        self, term: Function, edges: Array, at_ends: Array, tail_error: Array, noise: Array | float
    ) -> Array:
        found = integrate(term, edges, rtol=np.maximum(noise, 1e-11), max_panels=300)
        value = found.value + at_ends.sum(axis=0)
        allowed = np.maximum(_ACCEPTED, 100 * noise) * np.abs(value)
        good = found.converged | (found.error <= allowed)
        if not (good := good & ~(tail_error.sum(axis=0) > allowed / 10 + found.error)).all():
            raise LimitError(
                f"an average over {self.density[int(np.argmin(good))]} is past the reach of "
                "floating point: it rests on values too large, or too near an end of the range"
            )
        return value

    def _boundary_points(self) -> Array:
        """The outermost x, and x a little further in, by which to judge the mass beyond."""
        ends = np.stack([self.low, self.high])
        return np.vstack(
            [self.inside, np.where(np.isinf(ends), self.inside / 2, 2 * self.inside - ends)]
        )

    def log_mean(self, log_function: Function) -> Array:
        """log E[exp(log_function(X))]."""

        def log_integrand(t: Array) -> Array:
            x, log_density = self._at(t)
            return np.where(log_density > -np.inf, log_density + log_function(x), -np.inf)

        edges, top = self._edges(log_integrand)
        boundary = log_function(self._boundary_points()) + np.tile(self.log_mass_beyond, (2, 1))
        top = np.fmax(top, log_sum_exp(boundary[:2], axis=0))
        shift = np.where(np.isfinite(top), top, 0.0)
        boundary = np.exp(boundary - shift)
        noise = 4e-16 * np.abs(shift)
        # Beside a finite end the function is known to within the rounding of x, and no better.
        tail_error = np.where(
            np.isinf([self.low, self.high]), np.abs(boundary[:2] - boundary[2:]), 0.0
        )
        total = self._total(
            lambda t: np.exp(log_integrand(t) - shift), edges, boundary[:2], tail_error, noise
        )
        return shift + np.log(total)

    def mean(self, function: Function) -> Array:
        """E[function(X)], for a function that is smooth on the scale of the density."""

        def term(t: Array) -> Array:
            x, log_density = self._at(t)
            return np.where(log_density > _LOG_UNDERFLOW, np.exp(log_density) * function(x), 0.0)

        edges, _ = self._edges(lambda t: self._at(t)[1])
        mass = np.exp(np.tile(self.log_mass_beyond, (2, 1)))
        boundary = np.where(mass > 0, function(self._boundary_points()) * mass, 0.0)
        tail_error = np.where(
            np.isinf([self.low, self.high]), np.abs(boundary[:2] - boundary[2:]), 0.0
        )
        return self._total(term, edges, boundary[:2], tail_error, 0.0)
