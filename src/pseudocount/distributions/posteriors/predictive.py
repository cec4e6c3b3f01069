"""A mixture over the draws of a posterior, which warns of a result that rests on few of them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import StackedMixture
from pseudocount.distributions.posteriors.refined import Shell
from pseudocount.errors import warn
from pseudocount.special.logs import Array, log_sum_exp

#: A sum is rough if its relative standard error is above this. Independent draws would give a tail
#: of 0.025 an error of 0.1 at worst, and no 95% interval should get a warning.
_ROUGH = 0.11

FEW_DRAWS = (
    "this prediction rests on a few draws far out in the posterior, and is only a rough guess"
)


class Predictive(Shell, StackedMixture):
    """Its components are over single numbers, and there is one for each draw."""

    def _plain(self) -> StackedMixture:
        return StackedMixture(self.stacked, self.log_weights)

    def doubt(self, logs: Array) -> None:
        """Warn if the average of some terms, whose logs are on a last axis, is rough."""
        with np.errstate(all="ignore"):
            terms = self.log_weights + logs
            shares = np.exp(terms - log_sum_exp(terms)[..., None])
            if (np.linalg.norm(shares - self.weights, axis=-1) > _ROUGH).any():
                warn(FEW_DRAWS)

    def _checked(self, name: str, x: ArrayLike) -> Array:
        """The argument x, after a check of the components' own method at its two extremes."""
        x = self._point(x)
        each = np.broadcast_to(x, np.broadcast_shapes(x.shape, self.batch_shape))
        if each.size and each.shape[each.ndim - len(self.batch_shape) :] == self.batch_shape:
            each = each.reshape(-1, *self.batch_shape)
            each = np.stack([each.min(axis=0), each.max(axis=0)]) if len(each) > 1 else each
        self.doubt(getattr(self.stacked, name)(each[..., None]))
        return x

    def cdf(self, x: ArrayLike) -> Array | float:
        return super().cdf(self._checked("logcdf", x))

    def sf(self, x: ArrayLike) -> Array | float:
        return super().sf(self._checked("logsf", x))

    def logcdf(self, x: ArrayLike) -> Array | float:
        return super().logcdf(self._checked("logcdf", x))

    def logsf(self, x: ArrayLike) -> Array | float:
        return super().logsf(self._checked("logsf", x))

    def pdf(self, x: ArrayLike) -> Array | float:
        return super().pdf(self._checked("logpdf", x))

    def logpdf(self, x: ArrayLike) -> Array | float:
        return super().logpdf(self._checked("logpdf", x))

    def pmf(self, x: ArrayLike) -> Array | float:
        return super().pmf(self._checked("logpdf", x))

    def logpmf(self, x: ArrayLike) -> Array | float:
        return super().logpmf(self._checked("logpdf", x))

    def ppf(self, p: ArrayLike) -> Array | float:
        self._checked("logcdf", found := super().ppf(p))
        return found

    def isf(self, p: ArrayLike) -> Array | float:
        # For counts, the tail that holds p begins at the quantile itself.
        self._checked("logsf", np.nextafter(found := super().isf(p), -np.inf))
        return found

    def _doubt_moments(self) -> None:
        each: Univariate = self.stacked
        with np.errstate(all="ignore"):
            self.doubt(np.log(each._var() + (each._mean() - self._mean()[..., None]) ** 2))
