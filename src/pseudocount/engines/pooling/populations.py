"""The families from which the groups' parameters can be drawn, each with its conjugate data.

The hyperparameters `h` are arrays that broadcast to (rows, columns). The sufficient statistics `s`
are arrays with one value for each group, and a group with no data has zeros.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import ClassVar

import numpy as np
from scipy import special

from pseudocount.distributions import Beta, Gamma, HalfNormal, LogNormal, Lomax, Normal
from pseudocount.distributions.base import Distribution
from pseudocount.errors import DataError
from pseudocount.special.logs import Array
from pseudocount.special.stirling import log_rising

Values = Mapping[str, Array]

#: The most values in a temporary array.
BLOCK = 1 << 17
#: About how many logarithms take the time of one log gamma.
_LOGS_PER_GAMMA = 4


def _in_blocks(function: Callable[..., Array], width: int, *at: Array) -> Array:
    """A function of columns of hyperparameters, which makes `width` values for each row."""
    at = np.broadcast_arrays(*at) if len(at) > 1 else at
    flat, size = [x.reshape(-1, 1) for x in at], max(1, BLOCK // max(1, width))
    parts = [function(*(x[i : i + size] for x in flat)) for i in range(0, at[0].size, size)]
    return np.concatenate(parts).reshape(at[0].shape)


def _log_rising_sum(k: Array) -> Callable[[Array], Array]:
    """The function a -> sum of log Gamma(a + k) - log Gamma(a). Real tables repeat their counts."""
    values, repeats = np.unique(k[k > 0], return_counts=True)
    counts = repeats.astype(float)
    if len(values) and values[-1] <= _LOGS_PER_GAMMA * len(values) and not (values % 1).any():
        # The ratio is a (a + 1) ... (a + k - 1), so each factor counts once for each larger k.
        steps = np.arange(values[-1])
        larger = np.cumsum(counts[::-1])[::-1][np.searchsorted(values, steps, side="right")]
        return lambda a: _in_blocks(lambda b: np.log(b + steps) @ larger, len(steps), a)

    def term(a: Array) -> Array:
        found, large = special.gammaln(a + values) - special.gammaln(a), a[:, 0] > 1e4
        if large.any():  # there the difference of two log gammas has lost its digits
            found[large] = log_rising(a[large], values)
        return found @ counts

    return lambda a: _in_blocks(term, len(values), a)


class Population:
    """A family of priors for one parameter, and the groups' data."""

    #: The family's name, as a report gives it.
    name: ClassVar[str]
    #: The hyperparameters whose default priors are set from the data.
    scaled_to_data: ClassVar[tuple[str, ...]] = ()
    #: Each hyperparameter's range. The first sets the spread, and the last is the mean.
    ranges: ClassVar[Mapping[str, tuple[float, float]]]
    #: The value of the first at which all groups are as good as equal.
    equal: ClassVar[float] = 1e30
    #: The statistics that it reads.
    reads: ClassVar[tuple[str, ...]]
    #: About the largest term of the log likelihood, which sets its rounding error.
    size: float = 0.0

    def __init__(self, data: Values, fixed: Mapping[str, float]) -> None:
        """`fixed` holds the values of the model's fixed parameters."""
        self.data = data

    def start(self) -> dict[str, float]:
        """Rough values of the hyperparameters."""
        raise NotImplementedError

    def default(self, name: str) -> Distribution:
        """A default hyperprior. docs/pool.md explains each."""
        raise NotImplementedError

    def log_likelihood(self, h: Values) -> Array:
        """The log probability of all the data with the groups' parameters integrated out."""
        raise NotImplementedError

    def moments(self, h: Values, s: Values) -> tuple[Array, Array]:
        """The mean and variance of a group's parameter, given the hyperparameters."""
        raise NotImplementedError

    def matching(self, mean: Array, var: Array) -> Distribution:
        """The member of the family with these moments."""
        raise NotImplementedError

    def cumulants(self, mean: Array, var: Array) -> tuple[Array | float, Array | float]:
        """That member's third and fourth cumulants."""
        return 0.0, 0.0

    def derived(self, h: Values) -> dict[str, Array]:
        """Other descriptions of the population."""
        return {}


class Betas(Population):
    """theta ~ Beta(mean * concentration, (1 - mean) * concentration), with binomial data."""

    name = "beta"
    ranges = {"concentration": (0, np.inf), "mean": (0, 1)}
    reads = ("n", "successes")

    def __init__(self, data: Values, fixed: Mapping[str, float]) -> None:
        super().__init__(data, fixed)
        n, k = data["n"], data["successes"]
        self._terms = _log_rising_sum(k), _log_rising_sum(n - k), _log_rising_sum(n)
        self.size = special.gammaln(n + 1).sum()
        self._log_choose = self.size - (special.gammaln(k + 1) + special.gammaln(n - k + 1)).sum()

    def start(self) -> dict[str, float]:
        mean = (self.data["successes"].sum() + 1) / (self.data["n"].sum() + 2)
        return {"concentration": 10.0, "mean": mean}

    def default(self, name: str) -> Distribution:
        return Beta(1, 1) if name == "mean" else Lomax(0.5, 1)

    def log_likelihood(self, h: Values) -> Array:
        (hits, misses, both), c = self._terms, h["concentration"]
        return hits(h["mean"] * c) + misses((1 - h["mean"]) * c) - both(c) + self._log_choose

    def moments(self, h: Values, s: Values) -> tuple[Array, Array]:
        total = h["concentration"] + s["n"]
        mean = (h["mean"] * h["concentration"] + s["successes"]) / total
        return mean, mean * (1 - mean) / (total + 1)

    def _concentration(self, mean: Array, var: Array) -> Array:
        return np.clip(np.nan_to_num(mean * (1 - mean) / var - 1), 1e-12, 4e15)

    def matching(self, mean: Array, var: Array) -> Beta:
        total, mean = self._concentration(mean, var), np.clip(mean, 1e-200, 1 - 1e-16)
        return Beta(mean * total, (1 - mean) * total)

    def cumulants(self, mean: Array, var: Array) -> tuple[Array, Array]:
        c, asymmetry = self._concentration(mean, var), 1 - 2 * mean
        return 2 * var * asymmetry / (c + 2), 6 * var * (asymmetry**2 / (c + 2) - var) / (c + 3)

    def derived(self, h: Values) -> dict[str, Array]:
        m, c = h["mean"], h["concentration"]
        return {"sd": np.sqrt(m * (1 - m) / (c + 1)), "alpha": m * c, "beta": (1 - m) * c}


class Gammas(Population):
    """rate ~ Gamma(shape, shape / mean), with Poisson data."""

    name = "gamma"
    scaled_to_data = ("mean",)
    ranges = {"shape": (0, np.inf), "mean": (0, np.inf)}
    reads = ("events", "exposure")

    def __init__(self, data: Values, fixed: Mapping[str, float]) -> None:
        super().__init__(data, fixed)
        k, t = data["events"], data["exposure"]
        self._log_rising_sum, self._events = _log_rising_sum(k), k.sum()
        self._exposures, at, counts = np.unique(t, return_inverse=True, return_counts=True)
        self._counts = np.column_stack([counts, np.bincount(at, k)])
        self.size = special.xlogy(k, k).sum()
        self._constant = (special.xlogy(k, t) + k).sum() - self.size

    def start(self) -> dict[str, float]:
        return {"shape": 3.0, "mean": (self._events + 0.5) / self.data["exposure"].sum()}

    def default(self, name: str) -> Distribution:
        centre = float(f"{np.log(self.start()['mean']):.2f}")
        return LogNormal(centre, 2) if name == "mean" else Lomax(0.5, 1)

    def log_likelihood(self, h: Values) -> Array:
        def term(shape: Array, scale: Array) -> Array:
            sums = np.log1p(scale * self._exposures) @ self._counts
            return -shape * sums[:, :1] - sums[:, 1:]

        shape, scale = np.broadcast_arrays(h["shape"], h["mean"] / h["shape"])
        own = self._log_rising_sum(h["shape"]) + self._events * np.log(scale) + self._constant
        return own + _in_blocks(term, len(self._exposures), shape, scale)

    def moments(self, h: Values, s: Values) -> tuple[Array, Array]:
        rate = h["shape"] / h["mean"] + s["exposure"]
        mean = (h["shape"] + s["events"]) / rate
        return mean, mean / rate

    def matching(self, mean: Array, var: Array) -> Gamma:
        shape = np.clip(mean**2 / var, 1e-200, 4e15)
        return Gamma(shape, shape / mean)

    def cumulants(self, mean: Array, var: Array) -> tuple[Array, Array]:
        scale = var / mean
        return 2 * var * scale, 6 * var * scale**2

    def derived(self, h: Values) -> dict[str, Array]:
        return {"sd": h["mean"] / np.sqrt(h["shape"])}


class Normals(Population):
    """mu ~ Normal(mean, tau), with normal data whose sigma is common to all groups."""

    name = "normal"
    scaled_to_data = ("tau", "sigma", "mean")
    ranges = {"tau": (0, np.inf), "sigma": (0, np.inf), "mean": (-np.inf, np.inf)}
    equal = 0.0
    reads = ("weight", "mean")

    def __init__(self, data: Values, fixed: Mapping[str, float] = MappingProxyType({})) -> None:
        super().__init__(data, fixed)
        seen = data["n"] > 0
        n, weight, mean, m2 = (data[k][seen] for k in ("n", "weight", "mean", "m2"))
        # Groups of equal weight enter only through their count, mean and sum of squares.
        self._weights, at, self._counts = np.unique(weight, return_inverse=True, return_counts=True)
        self._origin = mean.mean()
        self._centres = np.bincount(at, mean - self._origin) / self._counts
        self._scatter = np.bincount(at, (mean - self._origin - self._centres[at]) ** 2)
        self._n, self._m2 = n.sum(), m2.sum()
        self._constant = (n / 2 * np.where(m2 > 0, np.log(m2 / n) + 1, 0)).sum()
        self._between = mean.var()
        self._row_variance = np.median(n / weight)  # the squared standard error of a typical row
        self._within = self._m2 / max(self._n - len(n), 1)
        self._known_sigma = float(fixed.get("sigma", 0))

    def _scale(self) -> float:
        """The sd of one observation about the overall mean, to two digits."""
        scale = np.sqrt(self._between + (self._known_sigma**2 or self._within) * self._row_variance)
        if not scale > 0:
            raise DataError("all the values are equal, so they set no scale; give sigma a value")
        return float(f"{scale:.2g}")

    def start(self) -> dict[str, float]:
        sigma = np.sqrt(self._within) or self._scale()
        tau = np.sqrt(self._between) or self._scale()
        return {"tau": tau, "sigma": sigma, "mean": self._origin}

    def default(self, name: str) -> Distribution:
        scale = self._scale()
        if name == "mean":
            return Normal(round(self._origin, 2 - int(np.floor(np.log10(scale)))), 2 * scale)
        return HalfNormal(2 * scale / (np.sqrt(self._row_variance) if name == "sigma" else 1))

    def log_likelihood(self, h: Values) -> Array:
        tau, sigma = np.broadcast_arrays(h["tau"], h["sigma"])
        a, b = tau.reshape(-1, 1), sigma.reshape(-1, 1)
        size, parts = max(1, BLOCK // len(self._weights)), []
        for i in range(0, a.size, size):
            own = b[i : i + size] ** 2 / self._weights
            precision = 1 / (own + a[i : i + size] ** 2)
            total = precision @ self._counts
            centre = precision @ (self._counts * self._centres) / total
            rest = np.log(own * precision) - precision * (self._centres - centre[:, None]) ** 2
            parts.append([total, centre, rest @ self._counts - precision @ self._scatter])
        total, centre, rest = np.concatenate(parts, axis=1).reshape(3, *tau.shape)
        squares = total * (h["mean"] - self._origin - centre) ** 2 + self._m2 / sigma**2
        return (rest - squares) / 2 - self._n * np.log(sigma) + self._constant

    def moments(self, h: Values, s: Values) -> tuple[Array, Array]:
        odds = s["weight"] * (h["tau"] / h["sigma"]) ** 2
        mean = h["mean"] + (s["mean"] - h["mean"]) * (odds / (1 + odds))
        # Given a standard error, the variance is that of a future measurement.
        return mean, h["tau"] ** 2 / (1 + odds) + (h["sigma"] * s.get("se", 0)) ** 2

    def matching(self, mean: Array, var: Array) -> Normal:
        return Normal(mean, np.sqrt(var))
