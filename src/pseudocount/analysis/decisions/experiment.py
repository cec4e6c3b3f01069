"""The sufficient statistics of n future observations, and sums or integrals over them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pseudocount.core.declare.replicates import Sample
from pseudocount.distributions import (
    Binomial,
    Distribution,
    Exponential,
    Gamma,
    Multinomial,
    Normal,
    Poisson,
)
from pseudocount.distributions.abstract.count_vector import _bounded_vectors
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.logs import Array
from pseudocount.special.quadrature import integrate
from pseudocount.special.stirling import deviance

#: From the group of each of M results, and their statistics, to M values.
Term: TypeAlias = Callable[[Array, list[Array]], Array]

#: The probability that is left out in a tail.
TAIL = 1e-25
_SCORE = 11.0  # the normal score of a smaller tail
_EDGES = np.array([-1e3, -8, -3, -1.2, 0, 1.2, 3, 8, 1e3])[:, None]
_MOST_PEAKS = 32


def _log_gamma_density(shape: float, scaled: Array) -> Array:
    """The log density of log(y), where y is Gamma(shape, 1), at y = scaled."""
    return Gamma(shape, 1).logpdf(shape) + math.log(shape) - deviance(np.asarray(shape), scaled)


class _Axis:
    """A statistic z, seen as t = asinh((z - centre) / width) so that long tails are short.

    `centres` and `noise` are its mean and spread at probes of the parameters, on a last axis.
    """

    def __init__(
        self, centres: Array, noise: Array | float, reach: Array | float, peaks: bool
    ) -> None:
        centres, noise, reach = np.broadcast_arrays(centres, noise, reach)
        low, self.centre, high = np.quantile(centres, [0.3, 0.5, 0.7], axis=-1)
        self.width = np.hypot((high - low) / 2, np.median(noise, axis=-1))
        ends = np.stack([(centres - reach).min(axis=-1), (centres + reach).max(axis=-1)])
        edges = [np.broadcast_to(_EDGES, (len(_EDGES), len(low)))]
        if peaks and centres.shape[-1] <= _MOST_PEAKS:
            edges += [self._line((centres + k * noise).T) for k in (-7, 7)]
        self.edges = np.sort(np.clip(np.vstack(edges), *self._line(ends)), axis=0)

    def _line(self, z: Array) -> Array:
        return np.arcsinh((z - self.centre) / self.width)

    @classmethod
    def log_gamma(cls, shape: float, scale: Array, peaks: bool) -> _Axis:
        """For the log of a gamma variable."""
        noise = 1 / math.sqrt(shape)
        return cls(np.log(shape * scale), noise, _SCORE * noise - math.log(TAIL) / shape, peaks)

    def integral(
        self, function: Callable[[Array, Array], Array], rows: Array, atol: Array
    ) -> Array:
        """For each of `rows`, the integral of function(position in rows, z)."""

        def at(t: Array) -> Array:
            z = self.centre[rows] + self.width[rows] * np.sinh(t)
            positions = np.broadcast_to(np.arange(len(rows)), t.shape).ravel()
            return function(positions, z.ravel()).reshape(t.shape) * self.width[rows] * np.cosh(t)

        found = integrate(at, self.edges[:, rows], rtol=1e-8, atol=atol[rows], max_panels=400)
        if not found.converged.all():
            raise LimitError("the average over future data does not converge")
        return found.value


class Experiment:
    """n more observations. `probes` is their outcome at parameters that span each group's belief.

    `peaks` says that the belief may be narrow around any one probe.
    """

    def __init__(self, probes: Distribution, n: float, peaks: bool) -> None:
        self.n, self._probes, self._groups = n, probes, probes.batch_shape[0]
        self._axes: list[_Axis] = []
        self._mean = self._spread = False
        #: About how many results are weighed for each group.
        self.size = n + 1
        if isinstance(probes, Multinomial):
            self.size = min(math.comb(int(n) + probes.p.shape[-1] - 1, int(n)), 10**99)
        elif isinstance(probes, Poisson):
            self._first = Poisson(n * probes.mean().min(axis=-1)).ppf(TAIL)
            last = Poisson(n * probes.mean().max(axis=-1)).isf(TAIL)
            self.size = np.max(last - self._first) + 1
        elif isinstance(probes, Exponential):
            self._axes = [_Axis.log_gamma(n, probes.mean(), peaks)]
        elif isinstance(probes, Normal):
            varies = [bool(np.ptp(v, axis=-1).any()) for v in (probes.loc, probes.scale)]
            self._mean = varies[0] or not varies[1]
            self._shape = (n - self._mean) / 2
            self._spread = varies[1] and self._shape > 0
            if self._spread:
                self._axes.append(_Axis.log_gamma(self._shape, 2 * probes.scale**2, peaks))
            if self._mean:
                noise = probes.scale / math.sqrt(n)
                self._axes.append(_Axis(probes.loc, noise, _SCORE * noise, peaks))
        elif not isinstance(probes, Binomial):
            raise ParameterError(
                "the value of more observations needs binary, categorical, Poisson, exponential "
                f"or normal outcomes, not {type(probes).__name__}"
            )
        if self._axes:
            self.size = 500 ** len(self._axes)

    def log_density(self, outcome: Distribution, y: list[Array]) -> Array:
        """The log probability or density of the statistics, given the parameters' outcome."""
        if isinstance(outcome, Poisson):
            return Poisson(self.n * outcome.mean()).logpmf(y[0])
        if isinstance(outcome, Exponential):
            return _log_gamma_density(self.n, np.exp(y[0]) / outcome.mean())
        if not isinstance(outcome, Normal):
            return outcome.logpmf(y[0])
        logs = np.zeros(())
        if self._spread:
            logs = _log_gamma_density(self._shape, np.exp(y[0]) / (2 * outcome.scale**2))
        if self._mean:
            logs = logs + Normal(outcome.loc, outcome.scale / math.sqrt(self.n)).logpdf(y[-1])
        return logs

    def sample(self, rows: Array, y: list[Array]) -> Sample:
        """The results as the conjugate models take them."""
        n, probes = np.full(len(rows), self.n), self._probes
        if isinstance(probes, Normal):
            mean = y[-1] if self._mean else probes.loc[rows, 0]
            return Sample(n, mean, np.exp(y[0]) if self._spread else 0 * n)
        return Sample(n, np.exp(y[0]) if isinstance(probes, Exponential) else y[0], 0 * n)

    def total(self, term: Term, atol: Array) -> Array:
        """For each group, the sum or integral of a term over all results."""
        groups = np.arange(self._groups)
        if self._axes:
            blocks = np.array_split(groups, math.ceil(len(groups) / max(1, 1e5 // self.size)))
            return np.concatenate([self._integral(term, rows, [], atol) for rows in blocks])
        size, total = int(self.size), np.zeros(len(groups))
        values = np.arange(float(size))
        if isinstance(self._probes, Multinomial):
            heads = _bounded_vectors(int(self.n), self._probes.p.shape[-1] - 1)
            values = np.column_stack([heads, self.n - heads.sum(axis=-1)])
        for first in range(0, size * len(groups), 100_000):
            rows, at = np.divmod(np.arange(first, min(first + 100_000, size * len(groups))), size)
            y = values[at] + (self._first[rows] if isinstance(self._probes, Poisson) else 0)
            total += np.bincount(rows, term(rows, [y]), len(groups))
        return total

    def _integral(self, term: Term, rows: Array, outer: list[Array], atol: Array) -> Array:
        def function(at: Array, z: Array) -> Array:
            y = [*(v[at] for v in outer), z]
            if len(y) == len(self._axes):
                return term(rows[at], y)
            return self._integral(term, rows[at], y, atol / 100)

        return self._axes[len(outer)].integral(function, rows, atol)
