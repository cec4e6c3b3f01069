"""What the distributions of a single choice share, and the check of a vector of probabilities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.discrete import Discrete
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array

#: How far from 1 a sum of probabilities may be.
SUM_TOLERANCE = 1e-8


def require_categories(name: str, array: Array, least: int) -> Array:
    """The array, if its last axis has enough categories."""
    if array.ndim == 0 or array.shape[-1] < least:
        raise ParameterError(f"{name} must list a value for each of {least} or more categories")
    return array


def rescaled(shares: Array, total: Array) -> Array:
    """Shares that sum to 1. Those that already do, to within rounding, keep their last digits."""
    return shares / np.where(np.abs(total - 1) > 1e-15, total, 1.0)[..., None]


def checked_shares(p: ArrayLike, least: int) -> Array:
    """Probabilities that sum to 1 over the last axis."""
    p = require_categories("p", checked("p", p, "probability"), least)
    total = np.einsum("...k->...", p) if p.shape[-1] < 8 else p.sum(axis=-1)
    wrong = np.abs(total - 1) > SUM_TOLERANCE
    if wrong.any():
        raise ParameterError(f"p must sum to 1, not {total[wrong].flat[0]:.15g}; divide by its sum")
    return rescaled(p, total)


def checked_scores(name: str, value: ArrayLike) -> Array:
    """Numbers on a scale where the infinities have a meaning."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise ParameterError(f"{name} must be a number, not {value!r}") from None
    if np.isnan(array).any():
        raise ParameterError(f"{name} must be a number, not nan")
    return array


class Choice(Discrete):
    """One choice among a few values. It keeps logs, which have digits where p is 0 or 1."""

    # This makes the distribution again only to the precision of p.
    _argument_names = ("p",)
    log_p: Array

    @classmethod
    def _of_logs(cls, **logs: Array) -> Self:
        new = cls.__new__(cls)
        new._store(**{name: np.asarray(value) for name, value in logs.items()})
        return new

    @property
    def p(self) -> Array:
        """The probabilities, as they were given or from their logs."""
        return vars(self)["p"] if "p" in self._stored else np.asarray(np.exp(self.log_p))

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        logs = (name for name in self._stored if name != "p")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in logs)

    __hash__ = Discrete.__hash__
