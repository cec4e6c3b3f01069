"""A distribution whose parameter is itself uncertain."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.discrete import sum_over_support
from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.base import Kind, Univariate, checked
from pseudocount.distributions.numerics.averages import Averages
from pseudocount.distributions.numerics.probe import flattened, kind_of, landmarks
from pseudocount.distributions.numerics.quantiles import member_numbers
from pseudocount.errors import ParameterError, PseudocountError
from pseudocount.special.logs import LIKELY_TAIL, NEARLY_CERTAIN, Array, Function, floats, log1mexp

_ROWS = 256  # integrals that share their rounds of refinement
#: Stand-ins for an infinite x, tried in turn until the conditional accepts one.
_REACHES = 1e150, 1e15, 1e12, 1e9, 1e6, 1e3, 1.0, 1e-3
_SCORES = np.array([-4, -2, -1, 0, 1, 2, 4.0])  # normal scores of the x that give landmarks
_LINEAR_GROWTH = 1.9  # a moment that grows this much when x doubles is taken to grow as x does


class Compound(Numeric):
    """Y ~ conditional(X, **arguments) with X ~ mixing: p(y) = integral of p(y | x) p(x) dx.

    `mixing` has a density, and `arguments` are arrays that broadcast with its batch. The
    conditional's probability of any y must rise to one peak in x, or only rise or fall.

    >>> import pseudocount as pc
    >>> from pseudocount.distributions.combined.compound import Compound
    >>> heads = Compound(pc.Uniform(0.5, 1), lambda p, n: pc.Binomial(n, p), {"n": 2})
    >>> round(heads.pmf(2) * 12, 9)
    7.0
    """

    _argument_names = "mixing", "conditional", "arguments"
    _nested = ("mixing",)
    _cost = 64  # a rough count of the evaluations in one integral
    mixing: Univariate
    conditional: Callable[..., Univariate]
    _form: Kind
    #: The largest |x| that the conditional accepts.
    _reach: float

    def __init__(
        self,
        mixing: Univariate,
        conditional: Callable[..., Univariate],
        arguments: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        if not isinstance(mixing, Univariate) or kind_of(mixing).atoms:
            raise ParameterError(f"the mixing distribution must have a density, unlike {mixing!r}")
        mixing._require_proper()
        given = {f"given_{k}": checked(k, v, "real") for k, v in (arguments or {}).items()}
        # `_store` finds the batch shape from arrays, so one stands in for the mixing distribution.
        # It goes first under that name, which is the one that an error should give.
        self._store(mixing=np.broadcast_to(0.0, mixing.batch_shape), **given)
        self._store(shape=np.broadcast_to(0.0, self.batch_shape), **given)
        vars(self).update(mixing=mixing.broadcast_to(self.batch_shape), conditional=conditional)
        with np.errstate(all="ignore"):
            for reach in _REACHES:
                vars(self)["_reach"] = reach
                try:
                    at_ends = self._given(self._ends())
                    break
                except PseudocountError:
                    if reach == _REACHES[-1]:
                        raise
        if not isinstance(at_ends, Univariate):
            raise ParameterError(f"the conditional must be over single numbers, not {at_ends!r}")
        vars(self)["_form"] = kind_of(at_ends)

    @property
    def arguments(self) -> dict[str, Array]:
        """What the conditional gets beside x."""
        return {k.removeprefix("given_"): getattr(self, k) for k in self._stored if k != "shape"}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Compound):
            return NotImplemented
        mine, theirs = self.arguments, other.arguments
        same = mine.keys() == theirs.keys() and all(
            np.array_equal(mine[k], theirs[k]) for k in mine
        )
        return same and (self.mixing, self.conditional) == (other.mixing, other.conditional)

    __hash__ = Numeric.__hash__

    def __repr__(self) -> str:
        with np.errstate(all="ignore"):
            return f"Compound({type(self._given(self._ends())).__name__} over {self.mixing!r})"

    def _ends(self) -> Array:
        """The least and greatest x that the conditional is asked about."""
        low, high, _ = floats(*self.mixing._support(), np.zeros(self.batch_shape))
        inner = np.nextafter(low + 1e-290, high), np.nextafter(high - 1e-290, low)
        return np.where(np.isinf([low, high]), np.sign([low, high]) * self._reach, inner)

    def _given(self, x: Array) -> Univariate:
        return self.conditional(x, **self.arguments)

    def _kind(self) -> Kind:
        return self._form

    def _support(self) -> tuple[Array, Array]:
        ends = self._ends()
        low, high = (np.broadcast_to(v, ends.shape) for v in self._given(ends)._support())
        return low.min(axis=0), high.max(axis=0)

    def _each(self, method: Callable[..., Array], y: Array, wanted: Array) -> Array:
        """`method(members, their averages, y)` where it is wanted, a few rows at a time."""
        rows = np.broadcast_to(member_numbers(self.batch_shape), wanted.shape)[wanted]
        y, result = np.broadcast_to(y, wanted.shape)[wanted], np.empty(len(rows))
        for start in range(0, len(rows), _ROWS):
            block = slice(start, start + _ROWS)
            part = flattened(self, rows[block])
            result[block] = method(part, Averages(part.mixing, part._ends()), y[block])
        return result

    def _log_average(self, name: str, y: Array, wanted: Array) -> Array:
        def method(part: Compound, averages: Averages, y: Array) -> Array:
            return averages.log_mean(lambda x: getattr(part._given(x), name)(y))

        return self._each(method, y, wanted)

    def _logpdf(self, x: Array) -> Array:
        x, low, high = floats(x, *self._support())
        result = np.where(np.isnan(x), np.nan, -np.inf)
        possible = np.asarray((x >= low) & (x <= high) & np.isfinite(x))
        result[possible] = self._log_average("_logpdf", x, possible)
        if self._form.atoms and (certain := np.asarray(result > NEARLY_CERTAIN)).any():
            below = self._log_average("_logcdf", np.nextafter(x, -np.inf), certain)
            result[certain] = log1mexp(np.logaddexp(below, self._log_average("_logsf", x, certain)))
        return result

    def _logpmf(self, x: Array) -> Array:
        return self._logpdf(x) if self._form.atoms else super()._logpmf(x)

    def _log_tail(self, x: Array, upper: bool) -> Array:
        names = ("_logsf", "_logcdf") if upper else ("_logcdf", "_logsf")
        x, low, high = floats(x, *self._support())
        result = np.where(np.isnan(x), np.nan, np.where((x < high) == upper, 0.0, -np.inf))
        inside = np.asarray((x >= low) & (x < high) & np.isfinite(x))
        result[inside] = self._log_average(names[0], x, inside)
        # The log of a tail near 1 has its digits in the other tail.
        likely = np.asarray(inside & (result > LIKELY_TAIL))
        result[likely] = log1mexp(self._log_average(names[1], x, likely))
        return result

    def _diverges(self, order: int) -> Array:
        """Where the mixing lacks this moment, and the conditional mean or sd grows as x does."""
        ends, (low, high) = self._ends(), self.mixing._support()
        unbounded = np.isinf(low) | np.isinf(high)
        if not np.any(unbounded):
            return np.zeros(self.batch_shape, dtype=bool)

        def size(given: Univariate) -> Array:
            return np.hypot(given._mean(), np.sqrt(given._var()) if order == 2 else 0).max(axis=0)

        far, near = (
            size(self._given(x)) for x in (ends, ends / np.where(np.abs(ends) == self._reach, 2, 1))
        )
        own = self.mixing._mean() if order == 1 else self.mixing._var()
        return np.broadcast_to(~np.isfinite(own) & (far > _LINEAR_GROWTH * near), self.batch_shape)

    def _mean(self) -> Array:
        def method(part: Compound, averages: Averages, _: Array) -> Array:
            return averages.mean(lambda x: part._given(x)._mean())

        finite, result = np.asarray(~self._diverges(1)), np.empty(self.batch_shape)
        if not finite.all():
            means = self._given(self._ends())._mean()
            signs = np.where(np.abs(self._ends()) == self._reach, np.sign(means) * np.inf, 0.0)
            result[...] = signs.sum(axis=0)
        result[finite] = self._each(method, result, finite)
        return result

    def _var(self) -> Array:
        def method(part: Compound, averages: Averages, mean: Array) -> Array:
            def square(x: Array) -> Array:
                given = part._given(x)
                return given._var() + (given._mean() - mean) ** 2

            return averages.mean(square)

        mean, finite = self._mean(), np.asarray(~self._diverges(2))
        result = np.where(np.isnan(mean), np.nan, np.inf)
        result[finite] = self._each(method, mean, finite)
        return result

    def _at_scores(self, scores: Array) -> Univariate:
        """The conditional at the mixing distribution's quantiles for these normal scores."""
        p = special.ndtr(scores).reshape(-1, *[1] * len(self.batch_shape))
        x = np.clip(self.mixing._ppf(p), *self._ends())
        return self._given(x).broadcast_to(x.shape)

    def _location(self) -> tuple[Array, Array]:
        given = self._at_scores(np.array([-1.0, 0, 1]))
        means = given._mean()
        return means[1], np.hypot((means[2] - means[0]) / 2, np.sqrt(given._var()[1]))

    def _landmarks(self) -> Array:
        given = self._at_scores(_SCORES)
        around = landmarks(given[np.array([0, 3, 6])])
        return np.concatenate([given._mean(), around.reshape(-1, *self.batch_shape)])

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._given(self.mixing._sample(rng, shape))._sample(rng, shape)

    def _expect(self, function: Function) -> Array:
        """A sum over counts; otherwise the expectation given x, averaged over x."""
        if self._form.atoms:
            return sum_over_support(self, function)

        def given(x: Array) -> Array:
            def values(y: Array) -> Array:
                flat = y.reshape(-1, *self.batch_shape)
                return np.broadcast_to(function(flat), flat.shape).reshape(y.shape)

            x = x.reshape(len(x), *self.batch_shape)
            return self._given(x).broadcast_to(x.shape)._expect(values).reshape(len(x), -1)

        flat = flattened(self)
        return Averages(flat.mixing, flat._ends()).mean(given).reshape(self.batch_shape)
