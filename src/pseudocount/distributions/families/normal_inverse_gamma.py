"""The joint distribution of a normal mean and variance."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.continuous import Continuous, converged_value
from pseudocount.distributions.base import MAX_COUNT, Distribution, checked
from pseudocount.distributions.families.inverse_gamma import InverseGamma
from pseudocount.distributions.families.root_inverse_gamma import RootInverseGamma
from pseudocount.distributions.families.student_t import StudentT
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array, Function
from pseudocount.special.normal_scores import expect_pair
from pseudocount.special.stirling import LOG_2PI


def _pair(mean: ArrayLike, variance: ArrayLike) -> Array:
    return np.stack(np.broadcast_arrays(mean, variance), axis=-1)


class NormalInverseGamma(Distribution):
    """variance ~ InverseGamma(alpha, beta), and mean | variance ~ Normal(mu, variance / kappa).

    A point is (mean, variance) on a last axis of length 2. `mode` is the joint mode; `mean`, `var`,
    `median`, `interval` and `hdi` are those of the two marginals. It is proper if kappa, alpha and
    beta are above 0, and improper priors reach down to the reference prior (0, 0, -0.5, 0).
    See Murphy (2007), Conjugate Bayesian analysis of the Gaussian distribution.

    >>> import pseudocount as pc
    >>> belief = pc.NormalInverseGamma(mu=1, kappa=2, alpha=4.5, beta=36)
    >>> belief.mode().tolist(), belief.marginal("mu")
    ([1.0, 6.0], StudentT(9, 1, 2))
    """

    _scipy_name = "normal_inverse_gamma"
    mu: Array
    kappa: Array
    alpha: Array
    beta: Array

    def __init__(self, mu: ArrayLike, kappa: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._store(
            mu=checked("mu", mu, "real"),
            kappa=checked("kappa", kappa, "nonnegative", MAX_COUNT),
            # The marginal of the mean has 2 alpha degrees of freedom.
            alpha=checked("alpha", alpha, "real", MAX_COUNT / 2),
            beta=checked("beta", beta, "nonnegative"),
        )
        if (self.alpha < -0.5).any():
            raise ParameterError(f"alpha must be -0.5 or more, not {self.alpha.min():.15g}")

    def marginal(self, name: str) -> Continuous:
        """The distribution of "mu", of "variance", or of "sigma", the root of the variance."""
        if name not in ("mu", "variance", "sigma"):
            raise ParameterError(f"the marginals are 'mu', 'variance' and 'sigma', not {name!r}")
        self._require_proper()
        if name == "mu":
            scale = np.sqrt(self.beta) / np.sqrt(self.alpha) / np.sqrt(self.kappa)
            return StudentT(2 * self.alpha, self.mu, scale)
        return (InverseGamma if name == "variance" else RootInverseGamma)(self.alpha, self.beta)

    def _of_marginals(self, method: Callable[[Continuous], ArrayLike]) -> Array:
        return _pair(method(self.marginal("mu")), method(self.marginal("variance")))

    def median(self) -> Array:
        """The medians of the mean and of the variance, on the last axis."""
        return self._of_marginals(lambda marginal: marginal.median())

    def interval(self, mass: float = 0.95) -> tuple[Array, Array]:
        """The marginals' equal-tailed intervals as (low, high), each with a last axis of 2."""
        low, high = self._of_marginals(lambda marginal: marginal.interval(mass))
        return low, high

    def hdi(self, mass: float = 0.95) -> tuple[Array, Array]:
        """The marginals' highest-density intervals as (low, high), each with a last axis of 2."""
        low, high = self._of_marginals(lambda marginal: marginal.hdi(mass))
        return low, high

    def _proper(self) -> Array:
        return (self.kappa > 0) & (self.alpha > 0) & (self.beta > 0)

    def _point(self, x: ArrayLike) -> Array:
        point = super()._point(x)
        if point.shape[-1:] != (2,):
            raise ParameterError(
                f"a point is (mean, variance) on a last axis of length 2, not shape {point.shape}"
            )
        return point

    def _mean(self) -> Array:
        return self._of_marginals(lambda marginal: marginal.mean())

    def _var(self) -> Array:
        return self._of_marginals(lambda marginal: marginal.var())

    def _mode(self) -> Array:
        return _pair(self.mu, self.beta / (self.alpha + 1.5))

    def _logpdf(self, x: Array) -> Array:
        mean, variance = x[..., 0], x[..., 1]
        z = (mean - self.mu) / np.sqrt(variance)
        conditional = (np.log(self.kappa) - np.log(variance) - LOG_2PI - self.kappa * z * z) / 2
        joint = self.marginal("variance")._logpdf(variance) + conditional
        return np.where((variance <= 0) | np.isinf(variance), -np.inf, joint)

    def _at(self, sigma: Array, z: Array) -> Array:
        """The point with this standard deviation, and a mean whose normal score given it is z."""
        return _pair(self.mu + sigma / np.sqrt(self.kappa) * z, sigma * sigma)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._at(self.marginal("sigma")._sample(rng, shape), rng.standard_normal(shape))

    def _expect(self, function: Function) -> Array:
        def given(score: Array) -> Callable[[Array], Array]:
            sigma = self.marginal("sigma")._from_score(score)

            def values(z: Array) -> Array:
                points = self._at(sigma, z).reshape(-1, *self.batch_shape, 2)
                return np.broadcast_to(function(points), points.shape[:-1]).reshape(z.shape)

            return values

        return converged_value(expect_pair(given, self.batch_shape))
