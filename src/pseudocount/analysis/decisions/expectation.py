"""Expectations of users' functions, which may be infinite, and the probabilities of ranges."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.analysis.integrated import FAR_TAIL, in_far_tail, is_tabulated
from pseudocount.core.declare.declarations import Arrays, unknown
from pseudocount.core.fit.events import Event
from pseudocount.core.fit.expectations import Draws
from pseudocount.distributions import Categorical, Distribution, Finite, Mixture
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import StackedMixture, _event_shape
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.posteriors.predictive import Predictive
from pseudocount.distributions.posteriors.refined import Shell, plain
from pseudocount.engines.solution import Points
from pseudocount.errors import ParameterError, PseudocountError, UndefinedError, warn
from pseudocount.special.logs import Array, log_diff_exp, log_sum_exp
from pseudocount.special.weighted import weighted_sum

Belief = Distribution | Points
#: Of a belief's values: an array of them, or for `Points` an array for each parameter.
Function = Callable[[Any], Array]
#: From those values to the keywords of a function of several parameters.
Keywords = Callable[[Any], Arrays]

_STEPS = 10.0 ** np.array([-100, -30, -15, *np.arange(-9, 9.5, 0.5), 15, 30, 100])


def has_text(belief: Belief) -> TypeGuard[Finite]:
    """Whether a belief is over labels that are not numbers."""
    return isinstance(belief, Finite) and not all(isinstance(v, Real) for v in belief.labels)


def elementwise(
    function: Callable[..., ArrayLike],
    arrays: list[Array],
    shape: tuple[int, ...],
    verify: bool = False,
) -> Array:
    """function(*arrays), also if it was written for one element at a time.

    The arrays begin with the axes of `shape`. With `verify` some elements are checked one by one,
    since x[0] has a meaning both for a vector and for an array of vectors.
    """

    def one_by_one(positions: Array | slice) -> Array:
        results = []
        for values in zip(
            *(v.reshape(-1, *v.shape[len(shape) :])[positions] for v in arrays), strict=True
        ):
            try:
                results.append(function(*values))
            except (OverflowError, ZeroDivisionError):
                results.append(np.nan)
        found = np.asarray(results)
        if found.ndim != 1 or found.dtype.kind in "US" or any(r is None for r in results):
            raise ParameterError(f"the function must give one number, not {results[0]!r:.100}")
        return found.astype(float)

    with suppress(TypeError, ValueError, IndexError):
        result = np.asarray(function(*arrays))
        if result.dtype.kind in "biuf" and result.shape in (shape, ()):
            whole = np.broadcast_to(result.astype(float), shape)
            if result.shape == shape and not verify:
                return whole
            some = np.linspace(0, whole.size - 1, min(whole.size, 64)).astype(int)
            if np.allclose(whole.flat[some], one_by_one(some), rtol=1e-9, atol=0, equal_nan=True):
                return whole
    return one_by_one(slice(None)).reshape(shape)


def on_arrays(
    function: Callable[..., ArrayLike], belief: Belief, keywords: Keywords | None = None
) -> Function:
    """A user's function of one state, as a function of the arrays that a belief gives."""
    axes = 0 if isinstance(belief, Points) else len(_event_shape(belief))

    text = has_text(belief)

    def of_state(x: Array) -> Array:
        if text and not isinstance(x, np.ndarray):
            return np.asarray(function(x), dtype=float)
        if text:
            return np.array([function(v) for v in x.flat], dtype=float).reshape(x.shape)
        return elementwise(function, [x], x.shape[: x.ndim - axes], verify=axes > 0)

    def of_parameters(x: Array | Arrays) -> Array:
        assert keywords
        named = keywords(x)
        arrays = list(named.values())
        shape = min((v.shape for v in arrays), key=len)
        try:
            return elementwise(
                lambda *values: function(**dict(zip(named, values, strict=True))),
                arrays,
                shape,
                verify=any(v.shape != shape for v in arrays),
            )
        except TypeError as error:
            raise ParameterError(
                f"the function must take {', '.join(named)} by keyword, or else choose one "
                f"parameter ({error})"
            ) from error

    return of_parameters if keywords else of_state


def _probes(belief: Univariate) -> Array:
    """Values all over the support, also where quadrature does not reach."""
    low, high = (np.asarray(v, dtype=float) for v in belief.support())
    kind, column = kind_of(belief), (-1, *[1] * low.ndim)
    start = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0.0))
    stop = np.where(np.isfinite(high), high, start)
    steps = _STEPS.reshape(column)
    x = np.concatenate([np.linspace(start, stop, 201), start + steps, stop - steps])
    points = np.broadcast_to(kind.points.reshape(column), (len(kind.points), *low.shape))
    x = np.concatenate([x if kind.density else np.round(x), points])
    return np.where(
        (x >= low) & (x <= high), x, (start + stop) / 2 + (start == stop) * (high > stop)
    )


def _meets_infinity(belief: Univariate, function: Function) -> Array:
    """Whether the function is infinite on some values that have any probability at all."""
    found, kind, x = np.zeros(belief.batch_shape, dtype=bool), kind_of(belief), _probes(belief)
    low, high = belief.support()
    # An end of the support counts only if it has mass, and the function may have no value there.
    atom = belief.logpmf(x) > -np.inf if kind.atoms else np.zeros(x.shape, dtype=bool)
    usable = atom | ((x > low) & (x < high))
    x = np.where(usable, x, np.take_along_axis(x, usable.argmax(axis=0)[None], 0))
    try:
        infinite = np.isposinf(function(x)) & usable
    except PseudocountError:
        raise
    except (ValueError, LookupError):  # It is not defined so far out.
        return found
    for i in np.flatnonzero(infinite.reshape(len(x), -1).any(axis=1)):
        # An overflow is not an infinite loss, and under a density a lone point has no mass.
        with suppress(FloatingPointError):
            with np.errstate(over="raise", divide="raise"):
                beside = np.isposinf(function(np.stack([x[i], np.nextafter(x[i], high)])))[1]
            dense = kind.density and beside & (belief.logpdf(x[i]) > -np.inf)
            found |= infinite[i] & (atom[i] | dense)
        if found.all():
            break
    return found


def expectation(belief: Belief, function: Function) -> Array:
    """E[function(x)], which is infinite if that has any probability, however small."""
    with np.errstate(all="ignore"):
        if isinstance(belief, Points):
            axis = belief.log_weights.ndim - 1
            values = function({k: np.moveaxis(v, axis, 0) for k, v in belief.values.items()})
            result = weighted_sum(np.moveaxis(belief.log_weights, -1, 0), values, axis=0)
            if isinstance(belief, Draws):
                result = belief.expect(function, values, result)
        elif isinstance(belief, Finite) or _event_shape(belief):
            result = belief.expect(function)
        else:
            assert isinstance(belief, Univariate)
            infinite = _meets_infinity(plain(belief), function)
            finite = (
                0.0
                if infinite.all()
                else belief.expect(lambda x: np.where(infinite, 0.0, function(x)))
            )
            result = np.where(infinite, np.inf, finite)
    if not np.all(result > -np.inf):
        raise UndefinedError("the loss is NaN or minus infinity at a state that is possible")
    return np.asarray(result, dtype=float)


class Cells:
    """The partition that some states make: labels, or points and the ranges between them."""

    def __init__(self, belief: Univariate, states: Iterable[Hashable]) -> None:
        #: The cell of each label, if the belief is over labels that are not numbers.
        self.labels = (
            {label: i for i, label in enumerate(belief.labels)} if has_text(belief) else {}
        )
        events = [] if self.labels else [Event.of(state) for state in states]
        ends = np.unique([[event.low, event.high] for event in events])
        self.cuts = ends[np.isfinite(ends)] if np.isfinite(ends).any() else np.zeros(1)
        # Even cells are the open ranges, and odd ones the cuts.
        bounds = np.concatenate([[-np.inf], np.repeat(self.cuts, 2), [np.inf]])
        self.low, self.high = bounds[:-1], bounds[1:]

    def name(self, cell: int) -> str:
        """A cell in words."""
        if self.labels:
            return repr(list(self.labels)[cell])
        low, high = self.low[cell], self.high[cell]
        return f"{low:.12g}" if low == high else f"a value between {low:.12g} and {high:.12g}"

    def within(self, state: Hashable) -> Array:
        """Which cells make up a state."""
        if self.labels:
            if state not in self.labels:
                raise unknown("state", state, self.labels)
            return np.asarray(np.arange(len(self.labels)) == self.labels[state])
        event = Event.of(state)
        return np.asarray(((self.low >= event.low) & (self.high <= event.high)) != event.negated)

    def find(self, x: Array) -> Array:
        """The cell of each value."""
        if self.labels:
            return np.array([self.labels[v] for v in x.flat]).reshape(x.shape)
        return np.searchsorted(self.cuts, x) + np.searchsorted(self.cuts, x, side="right")

    def log_probabilities(self, belief: Belief) -> Array:
        """The log probability of each cell, on a last axis."""
        if self.labels and isinstance(belief, Finite):
            return belief.log_weights
        # Parts are summed one by one: a difference of tails would lose a light one between two
        # heavy ones.
        if isinstance(belief, Categorical):
            belief = Finite(range(belief.log_p.shape[-1]), log_weights=belief.log_p)
        if isinstance(belief, Finite):
            cells = self.find(np.array(belief.labels, dtype=float))
            each = [log_sum_exp(belief.log_weights[..., cells == i]) for i in range(len(self.low))]
            return np.stack(each, axis=-1)
        if isinstance(belief, Mixture):
            if isinstance(belief, StackedMixture):
                parts = self.log_probabilities(belief.stacked)
            else:
                parts = np.stack([self.log_probabilities(c) for c in belief.components], axis=-2)
            return log_sum_exp(belief.log_weights[..., None] + parts, axis=-2)
        assert isinstance(belief, Univariate)
        return self._from_tails(belief)

    def doubt(self, belief: Univariate, sizes: Array) -> None:
        """Warn if a sum over the cells, with any row of these sizes, could not be integrated."""
        if isinstance(belief, Predictive):
            each = self.log_probabilities(belief.stacked)
            with np.errstate(divide="ignore"):
                for row in sizes:
                    belief.doubt(log_sum_exp(each + np.log(row)))
        elif is_tabulated(belief) and not isinstance(belief, Shell):
            logs = self.log_probabilities(belief)[..., sizes.any(axis=0)]
            if np.any(in_far_tail(belief, np.exp(logs)) & (logs > -np.inf)):
                warn(FAR_TAIL)

    def jumps(self, belief: Univariate) -> Array:
        """The values at which a belief passes from cell to cell, on an axis before its batch."""
        return self.cuts.reshape(-1, *[1] * len(belief.batch_shape))

    def _from_tails(self, belief: Univariate) -> Array:
        cuts, atoms = self.jumps(belief), kind_of(belief).atoms
        cdf, sf = belief.logcdf(cuts), belief.logsf(cuts)
        before = np.nextafter(cuts, -np.inf)
        under, from_here = (belief.logcdf(before), belief.logsf(before)) if atoms else (cdf, sf)
        logs = np.full((2 * len(cuts) + 1, *belief.batch_shape), -np.inf)
        logs[0], logs[-1] = under[0], sf[-1]
        logs[2:-1:2] = np.where(
            cdf[:-1] < from_here[1:],
            log_diff_exp(under[1:], cdf[:-1]),
            log_diff_exp(sf[:-1], from_here[1:]),
        )
        if atoms:
            logs[1::2] = belief.logpmf(cuts)
        return np.moveaxis(logs, 0, -1)
