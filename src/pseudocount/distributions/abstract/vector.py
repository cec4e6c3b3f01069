"""The base of distributions over vectors, whose last axis is the category."""

from typing import Any

from numpy.typing import ArrayLike

from pseudocount.distributions.base import Distribution, Univariate
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array


class Vector(Distribution):
    """A distribution over vectors with one entry for each of K categories.

    `logpdf`, `logpmf`, `mode`, `sample` and `expect` are joint, and the function given to `expect`
    maps shape `(m, *batch_shape, K)` to `(m, *batch_shape)`. Moments, tails, quantiles and
    intervals are those of the marginals, one for each category.
    """

    @property
    def _categories(self) -> int:
        return int(getattr(self, next(iter(self._event_ndim))).shape[-1])

    @property
    def _event_shape(self) -> tuple[int, ...]:
        return (self._categories,)

    def marginals(self) -> Any:
        """The distribution of each entry on its own, with batch shape `(*batch_shape, K)`."""
        return self._marginals()

    def support(self) -> tuple[Any, Any]:
        """The least and greatest possible values of each entry."""
        return self._marginals().support()

    def cdf(self, x: ArrayLike) -> Any:
        """P(X_i <= x_i) for each marginal; not the joint distribution function."""
        return self._marginals().cdf(x)

    def sf(self, x: ArrayLike) -> Any:
        """P(X_i > x_i) for each marginal."""
        return self._marginals().sf(x)

    def logcdf(self, x: ArrayLike) -> Any:
        """log P(X_i <= x_i) for each marginal."""
        return self._marginals().logcdf(x)

    def logsf(self, x: ArrayLike) -> Any:
        """log P(X_i > x_i) for each marginal."""
        return self._marginals().logsf(x)

    def ppf(self, p: ArrayLike) -> Any:
        """The quantile of each marginal."""
        return self._marginals().ppf(p)

    def isf(self, p: ArrayLike) -> Any:
        """The upper quantile of each marginal."""
        return self._marginals().isf(p)

    def median(self) -> Any:
        """The median of each marginal. The medians need not have the vector's total."""
        return self._marginals().median()

    def interval(self, mass: float = 0.95) -> tuple[Any, Any]:
        """The equal-tailed interval of each marginal, as (low, high); not a joint region."""
        return self._marginals().interval(mass)

    def hdi(self, mass: float = 0.95) -> tuple[Any, Any]:
        """The highest-density interval of each marginal, as (low, high); not a joint region."""
        return self._marginals().hdi(mass)

    def _marginals(self) -> Univariate:
        raise NotImplementedError

    def _mean(self) -> Array:
        return self._marginals()._mean()

    def _var(self) -> Array:
        return self._marginals()._var()

    def _point(self, x: ArrayLike) -> Array:
        x = super()._point(x)
        if x.shape[-1:] != (self._categories,):
            raise ParameterError(
                f"{type(self).__name__} needs {self._categories} values on the last axis, "
                f"one for each category, not shape {x.shape}"
            )
        return x

    def _per_vector(self, values: Array, x: Array) -> Array:
        """What a function returned for the vectors x, if that is one number for each."""
        if getattr(values, "shape", ()) not in ((), x.shape[:-1]):
            raise ParameterError(
                f"the function must return one number for each vector: shape {x.shape[:-1]} "
                f"from {x.shape}, not {values.shape}; take a category as x[..., i]"
            )
        return values
