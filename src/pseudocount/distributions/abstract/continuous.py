"""The base of distributions that have a density on the real line."""

import numpy as np
from scipy import special

from pseudocount.distributions.base import Univariate
from pseudocount.errors import LimitError, ParameterError, UndefinedError
from pseudocount.special.logs import Array, Function
from pseudocount.special.normal_scores import expect_score, rough_size
from pseudocount.special.quadrature import Integral


def converged_value(result: Integral) -> Array:
    """The value of an expectation, if it can be trusted."""
    if not result.converged.all():
        raise UndefinedError(
            "the expectation does not converge: it may be infinite or not exist, or the function "
            "is too rough or is not finite everywhere"
        )
    return result.value


class Continuous(Univariate):
    """A distribution with a density."""

    def _from_score(self, z: Array) -> Array:
        """The quantile at Phi(z), taken from the nearer tail so that both keep their digits."""
        shape = np.broadcast_shapes(z.shape, self.batch_shape)
        z, full = np.broadcast_to(z, shape), self.broadcast_to(shape)
        tail, lower = special.ndtr(-np.abs(z)), z < 0
        x = np.empty(shape)
        x[lower] = full[lower]._ppf(tail[lower])
        x[~lower] = full[~lower]._isf(tail[~lower])
        return x

    def _expect(self, function: Function) -> Array:
        batch = self.batch_shape
        ends = np.stack([np.broadcast_to(end, batch) for end in self._support()]).astype(float)
        inside = np.nextafter(ends, ends[::-1])

        def values(x: Array) -> Array:
            result = np.asarray(function(x), dtype=float)
            try:
                return np.broadcast_to(result, x.shape)
            except ValueError:
                raise ParameterError(
                    f"the function must give one value for each point: it got shape {x.shape} "
                    f"and gave {result.shape}"
                ) from None

        def at_score(z: Array) -> Array:
            return values(np.clip(self._from_score(z), inside[0], inside[1]))

        # A small batch can afford a closer search for narrow features.
        result = expect_score(at_score, batch, splits=int(np.clip(128 // max(ends.size, 1), 1, 16)))
        value = converged_value(result)

        # Mass between an end of the support and the nearest float was put at that float, which
        # is harmless only if the function has levelled off there.
        mass = np.stack([self._cdf(inside[0]), self._sf(inside[1])])
        if (lumped := mass > 1e-300).any():
            middle = self._from_score(np.zeros(batch))
            further = np.where(np.isinf(ends), inside / 2, inside + (inside - ends))
            change = values(np.where(lumped, inside, middle)) - values(
                np.where(lumped, further, middle)
            )
            error_bound = np.sum(mass * np.abs(change), axis=0, where=lumped & np.isfinite(change))
            if (error_bound > 1e-11 * np.maximum(np.abs(value), rough_size(at_score, batch))).any():
                raise LimitError(
                    f"the expectation under {self} depends on values too near the ends of the "
                    "support for floating point"
                )
        return value

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._from_score(np.asarray(rng.standard_normal(shape)))


class Falling(Continuous):
    """A density that only falls from the low end of its support."""

    _one_peak = True
    _limits = 0.0, np.inf

    def _mode(self) -> Array:
        return np.full(self.batch_shape, self._support()[0])

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        return self._mode(), self._ppf(np.asarray(mass))


class TransformedNormal(Univariate):
    """A rising function of a standard normal score. A subclass gives it and its inverse."""

    def _from_score(self, z: Array) -> Array:
        raise NotImplementedError

    def _to_score(self, x: Array) -> Array:
        raise NotImplementedError

    def _log_tail(self, x: Array, upper: bool) -> Array:
        return special.log_ndtr(-self._to_score(x) if upper else self._to_score(x))

    def _quantile(self, p: Array, upper: bool) -> Array:
        return self._from_score(-special.ndtri(p) if upper else special.ndtri(p))
