"""The Bernoulli distribution."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.choice import SUM_TOLERANCE, Choice, checked_scores
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array

#: Below this, a normal tail is about to lose digits to underflow.
_LEAST_TAIL = 1e-300


class Bernoulli(Choice):
    """One trial: P(1) = p and P(0) = 1 - p, whose logs are `log_p` and `log_q`.

    >>> import pseudocount as pc
    >>> pc.Bernoulli.from_logit(800).logpmf(0)
    -800.0
    """

    _scipy_name = "bernoulli"
    log_q: Array

    def __init__(self, p: ArrayLike) -> None:
        p = checked("p", p, "probability")
        with np.errstate(divide="ignore"):
            self._store(p=p, log_p=np.log(p), log_q=np.log1p(-p))

    def _store(self, **arrays: Array) -> None:
        # Likelihoods make many of these, and arrays of one shape need no broadcasting.
        if len({array.shape for array in arrays.values()}) > 1:
            super()._store(**arrays)
            return
        for name, array in arrays.items():
            vars(self)[name] = view = np.asarray(array).view()
            view.flags.writeable = False
        vars(self).update(_stored=tuple(arrays), batch_shape=view.shape)

    @classmethod
    def from_logit(cls, x: ArrayLike) -> Self:
        """The trial with p = 1 / (1 + exp(-x))."""
        x = checked_scores("the logit", x)
        shared = np.copysign(x, -1, out=np.empty_like(x))
        np.log1p(np.exp(shared, out=shared), out=shared)
        log_p, log_q = np.minimum(x, 0), np.minimum(-x, 0)
        log_p -= shared
        log_q -= shared
        return cls._of_logs(log_p=log_p, log_q=log_q)

    @classmethod
    def from_probit(cls, z: ArrayLike) -> Self:
        """The trial with p = Phi(z), the standard normal distribution function."""
        z = checked_scores("the probit", z)
        rare = np.copysign(z, -1, out=np.empty_like(z))
        special.ndtr(rare, out=rare)
        common, high, far = np.log1p(-rare), z > 0, rare < _LEAST_TAIL
        np.log(np.maximum(rare, _LEAST_TAIL, out=rare), out=rare)
        if far.any():
            rare[far] = special.log_ndtr(-np.abs(z[far]))
        return cls._of_logs(log_p=np.where(high, common, rare), log_q=np.where(high, rare, common))

    @classmethod
    def from_logs(cls, log_p: ArrayLike, log_q: ArrayLike) -> Self:
        """The trial with log P(1) = log_p and log P(0) = log_q."""
        given = cls._of_logs(
            log_p=checked_scores("log_p", log_p), log_q=checked_scores("log_q", log_q)
        )
        with np.errstate(over="ignore"):
            total = np.exp(given.log_p) + np.exp(given.log_q)
        wrong = np.abs(total - 1) > SUM_TOLERANCE
        if wrong.any():
            raise ParameterError(
                f"exp(log_p) + exp(log_q) must be 1, not {total[wrong].flat[0]:.15g}; "
                "for weights, use from_logit(log_p - log_q)"
            )
        return cls._of_logs(log_p=np.minimum(given.log_p, 0), log_q=np.minimum(given.log_q, 0))

    def _support(self) -> tuple[Array, Array]:
        return 1.0 * np.isneginf(self.log_q), 1.0 - np.isneginf(self.log_p)

    def _mean(self) -> Array:
        return self.p.copy()

    def _var(self) -> Array:
        return self.p * np.exp(self.log_q)

    def _turning_point(self) -> Array:
        return 2 * self.p

    def _log_mass(self, k: Array) -> Array:
        return np.where(k == 1, self.log_p, self.log_q)

    def _logpmf(self, x: Array) -> Array:
        # Likelihoods come this way, and their outcomes need no look at the support.
        return self._log_mass(x) if ((x == 0) | (x == 1)).all() else super()._logpmf(x)

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        return self.log_p if upper else self.log_q

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return np.asarray(rng.random(shape) < self.p).astype(np.int64)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"p": self.p}
