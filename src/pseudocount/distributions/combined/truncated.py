"""A distribution restricted to a range."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.choice import Choice, checked_scores
from pseudocount.distributions.abstract.discrete import Discrete
from pseudocount.distributions.abstract.numeric import MAX_LISTED
from pseudocount.distributions.base import Kind, Univariate, format_value
from pseudocount.distributions.combined.cut_counts import CutCounts
from pseudocount.distributions.combined.cut_density import CutDensity
from pseudocount.distributions.combined.mixture import Mixture, StackedMixture
from pseudocount.distributions.families.finite import Finite
from pseudocount.distributions.families.uniform import Uniform
from pseudocount.distributions.numerics.probe import kind_of, landmarks
from pseudocount.distributions.numerics.ranges import log_range, with_batch
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.logs import Array


def _passed_on(name: str) -> Callable[..., Any]:
    return lambda self, *arguments: getattr(self._cut, name)(*arguments)


class Truncated(Univariate):
    """A distribution given that low <= X <= high: p(x) = base p(x) / P(low <= X <= high).

    The limits belong to the range. `log_mass` is the base's log probability of it.

    >>> import pseudocount as pc
    >>> same_side = pc.Beta(5100, 4900).truncated(low=0.5)
    >>> same_side
    Truncated(Beta(5100, 4900), low=0.5)
    >>> round(pc.Truncated(pc.Normal(0, 1), low=0).mean(), 6)
    0.797885
    """

    _argument_names = "base", "low", "high"
    _has_landmarks = True
    _nested = ("base", "_cut")
    base: Any
    low: Array
    high: Array
    log_mass: Array
    #: The same distribution, in the form that suits the kind of base.
    _cut: Univariate

    def __init__(
        self, base: Univariate, low: ArrayLike = -np.inf, high: ArrayLike = np.inf
    ) -> None:
        if not isinstance(base, Univariate):
            raise ParameterError(
                f"Truncated takes a distribution over single numbers, like Beta(2, 2), not {base!r}"
            )
        base._require_proper()
        low, high = (np.array(checked_scores(k, v)) for k, v in (("low", low), ("high", high)))
        self._store(low=low, high=high, log_mass=np.broadcast_to(0.0, base.batch_shape))
        base = base._right_over(low, high)
        base, low, high = base.broadcast_to(self.batch_shape), self.low, self.high
        with np.errstate(all="ignore"):
            log_mass = log_range(base, low, high)
            if (empty := ~(log_mass > -np.inf)).any():
                at = np.unravel_index(np.argmax(empty), empty.shape)
                raise ParameterError(
                    f"{base[at]} has no probability from low={low[at]:.15g} to "
                    f"high={high[at]:.15g}; give a range that overlaps its possible values"
                )
            cut = _restricted(base, low, high, log_mass)
        vars(self).update(base=base, _cut=cut, _cost=cut._cost)
        self._store(low=low, high=high, log_mass=log_mass)

    def __repr__(self) -> str:
        limits = {"low": self.low, "high": self.high}
        shown = [f", {k}={format_value(v)}" for k, v in limits.items() if np.isfinite(v).any()]
        return f"Truncated({self.base!r}{''.join(shown)})"

    def _working_form(self) -> Univariate:
        return self._cut

    def _kind(self) -> Kind:
        return kind_of(self._cut)

    def _landmarks(self) -> Array:
        return landmarks(self._cut)

    _support = _passed_on("_support")
    _logpdf = _passed_on("_logpdf")
    _log_ratio = _passed_on("_log_ratio")
    _logcdf = _passed_on("_logcdf")
    _logsf = _passed_on("_logsf")
    _ppf = _passed_on("_ppf")
    _isf = _passed_on("_isf")
    _mean = _passed_on("_mean")
    _var = _passed_on("_var")
    _mode = _passed_on("_mode")
    _hdi = _passed_on("_hdi")
    _hdi_region = _passed_on("_hdi_region")
    _expect = _passed_on("_expect")
    _sample = _passed_on("_sample")

    def _logpmf(self, x: Array) -> Array:
        return self._cut._logpmf(x) if self._kind().atoms else super()._logpmf(x)


def _restricted(base: Univariate, low: Array, high: Array, log_mass: Array) -> Univariate:
    if isinstance(base, Truncated):
        return _restricted(base._cut, low, high, log_mass)
    if isinstance(base, CutCounts | CutDensity):
        return Truncated(base.base, np.maximum(low, base.low), np.minimum(high, base.high))._cut
    if isinstance(base, StackedMixture):
        cut, logs = _component(base.stacked, base.log_weights, low[..., None], high[..., None])
        return Mixture.over(cut, logs)
    if isinstance(base, Mixture):
        each = [
            _component(part, base.log_weights[..., k], low, high)
            for k, part in enumerate(base.components)
        ]
        return Mixture([c for c, _ in each], log_weights=np.stack([w for _, w in each], axis=-1))
    if isinstance(base, Uniform):
        return Uniform(np.maximum(low, base.low), np.minimum(high, base.high))
    if isinstance(base, Discrete) and not isinstance(base, Choice):
        return CutCounts(base, low, high, log_mass)
    if not kind_of(base).atoms:
        return CutDensity(base, low, high, log_mass)
    return _listed(base, low, high)


def _component(
    part: Univariate, log_weight: Array, low: Array, high: Array
) -> tuple[Univariate, Array]:
    """A component and its new log weight. One that misses the range stays whole, with none."""
    log_weight, low, high = with_batch(part, log_weight, low, high)
    log_mass = np.where(log_weight > -np.inf, log_range(part, low, high), -np.inf)
    used = log_mass > -np.inf
    low, high = np.where(used, low, -np.inf), np.where(used, high, np.inf)
    cut = _restricted(part, low, high, np.where(used, log_mass, 0.0)) if used.any() else part
    return cut, log_weight + log_mass


def _listed(base: Univariate, low: Array, high: Array) -> Finite:
    kind = kind_of(base)
    values = kind.points
    if kind.whole:
        first, last = base._support()
        first, last = np.ceil(np.maximum(low, first).min()), np.minimum(high, last).max()
        if not last - first < MAX_LISTED:
            raise LimitError(f"{base} can be truncated only to {MAX_LISTED:,} values or fewer")
        values = np.union1d(values, np.arange(first, np.floor(last) + 1))
    x = values.reshape(-1, *[1] * low.ndim)
    logs = np.where((x >= low) & (x <= high), base._logpmf(x), -np.inf)
    return Finite(values, log_weights=np.moveaxis(logs, 0, -1))
