"""Frozen distributions of `scipy.stats`, as distributions of this package."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount import distributions as own
from pseudocount.distributions.abstract.choice import checked_scores
from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.abstract.discrete import sum_over_support
from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.base import Univariate, format_value
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array, Function

_SHARES = special.ndtr(np.linspace(-4, 4, 33))

#: Families that have a class here with a location and a scale. Arguments are in SciPy's order.
_MOVABLE: dict[str, Callable[..., Univariate]] = {
    "norm": lambda loc, scale: own.Normal(loc, scale),
    "t": lambda df, loc, scale: own.StudentT(df, loc, scale),
    "cauchy": lambda loc, scale: own.Cauchy(loc, scale),
    "uniform": lambda loc, scale: own.Uniform(loc, loc + scale),
    "truncnorm": lambda a, b, loc, scale: own.Truncated(
        own.Normal(loc, scale), loc + a * scale, loc + b * scale
    ),
}
#: Families that have one where loc is 0.
_SCALABLE: dict[str, Callable[..., Univariate]] = {
    "expon": lambda scale: own.Exponential(scale),
    "gamma": lambda a, scale: own.Gamma(a, 1 / scale),
    "chi2": lambda df, scale: own.Gamma(df / 2, 0.5 / scale),
    "invgamma": lambda a, scale: own.InverseGamma(a, scale),
    "lognorm": lambda s, scale: own.LogNormal(np.log(scale), s),
    "halfnorm": lambda scale: own.HalfNormal(scale),
    "halfcauchy": lambda scale: own.HalfCauchy(scale),
    "loguniform": lambda a, b, scale: own.LogUniform(a * scale, b * scale),
    "lomax": lambda c, scale: own.Lomax(c, scale),
}
#: Families that have one where loc is 0 and the scale, if any, is 1.
_STANDARD: dict[str, Callable[..., Univariate]] = {
    "beta": lambda a, b: own.Beta(a, b),
    "bernoulli": lambda p: own.Bernoulli(p),
    "binom": lambda n, p: own.Binomial(n, p),
    "betabinom": lambda n, a, b: own.BetaBinomial(n, a, b),
    "poisson": lambda mu: own.Poisson(mu),
}


def _asked(name: str) -> Callable[..., Array]:
    return lambda self, *arguments: self._ask(name, *arguments)


class Scipy(Numeric):
    """A family of SciPy's, with its parameters by SciPy's names. The accuracy is SciPy's too.

    `family` is a name in `scipy.stats`, or else a user's own family, which cannot be saved.
    """

    family: Any
    _family: Any

    def __init__(self, family: Any, **parameters: ArrayLike) -> None:
        from scipy import stats

        found = vars(stats).get(family) if isinstance(family, str) else family
        kind = stats.rv_continuous if isinstance(self, Continuous) else stats.rv_discrete
        if not isinstance(found, kind):
            raise ParameterError(f"{family!r} is not an {kind.__name__} of scipy.stats")
        vars(self).update(family=family, _family=found)
        self._store(**{k: np.array(checked_scores(k, v)) for k, v in parameters.items()})
        with np.errstate(all="ignore"):
            low = self._support()[0]
        if low.shape != self.batch_shape:
            raise ParameterError(f"{self} has a vector for a parameter; use Finite instead")
        if np.isnan(low).any():
            raise ParameterError(f"{self} has parameters that SciPy does not allow")
        if kind is stats.rv_discrete and np.any(vars(self).get("loc", 0) % 1):
            raise ParameterError(f"{self} must have a whole number for loc")

    @property
    def _keywords(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self._stored}

    @property
    def parameters(self) -> dict[str, Any]:
        return {"family": self.family, **self._keywords}

    def __repr__(self) -> str:
        shown = ", ".join(f"{k}={format_value(v)}" for k, v in self._keywords.items())
        name = f"scipy.stats.{self.family}" if isinstance(self.family, str) else self.family.name
        return f"{name}({shown})"

    def _ask(self, name: str, *arguments: Array) -> Array:
        return np.asarray(getattr(self._family, name)(*arguments, **self._keywords), dtype=float)

    _mean = _asked("mean")
    _var = _asked("var")
    _logcdf = _asked("logcdf")
    _logsf = _asked("logsf")

    def _support(self) -> tuple[Array, Array]:
        low, high = self._ask("support")
        return low, high

    def _landmarks(self) -> Array:
        return self._ask("ppf", _SHARES.reshape(-1, *[1] * len(self.batch_shape)))

    def _scipy(self, stats: ModuleType) -> Any:
        return self._family(**self._keywords)


class ScipyDensity(Scipy, Continuous):
    """A continuous family of SciPy's."""

    _logpdf = _asked("logpdf")
    _ppf = _asked("ppf")
    _isf = _asked("isf")


class ScipyCounts(Scipy):
    """A family of SciPy's on the whole numbers."""

    _logpmf = _asked("logpmf")

    def _expect(self, function: Function) -> Array:
        return sum_over_support(self, function)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._isf(np.asarray(1 - rng.random(shape))).astype(np.int64)


def _counterpart(wrapped: Scipy) -> Univariate:
    name, values = wrapped.family, wrapped._keywords
    loc, scale = values.pop("loc"), values.pop("scale", 1.0)
    at_zero, unscaled = not loc.any(), np.all(scale == 1)
    if name in _MOVABLE:
        return _MOVABLE[name](*values.values(), loc, scale)
    if name in _SCALABLE and at_zero:
        return _SCALABLE[name](*values.values(), scale)
    if name in _STANDARD and at_zero and unscaled:
        return _STANDARD[name](*values.values())
    if name == "vonmises":
        # SciPy repeats this density along the whole line, where its mass is infinite.
        line = ScipyDensity("vonmises_line", **wrapped._keywords)
        return own.VonMises(loc, values["kappa"]) if unscaled else line
    return wrapped


def from_scipy(frozen: Any) -> Univariate:
    """A frozen `scipy.stats` distribution over single numbers, as a distribution of this package.

    A family that has a class here becomes that class, and so gets its closed forms.

    >>> import pseudocount as pc
    >>> from scipy import stats
    >>> pc.from_scipy(stats.beta(2, 3)), pc.from_scipy(stats.weibull_min(2, scale=3))
    (Beta(2, 3), scipy.stats.weibull_min(c=2, loc=0, scale=3))
    """
    from scipy import stats

    family = getattr(frozen, "dist", None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ParameterError(
            "from_scipy takes a frozen distribution over single numbers, like "
            f"scipy.stats.beta(2, 3), not a {type(frozen).__name__}"
        )
    continuous = isinstance(family, stats.rv_continuous)
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", *["scale"] * continuous]
    given = {"loc": 0, "scale": 1, **dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    if hasattr(family, "xk"):
        return own.Finite(family.xk + given["loc"], family.pk)
    standard = vars(stats).get(family.name)
    if type(standard) is type(family) and (standard.a, standard.b) == (family.a, family.b):
        family = family.name
    wrapper = ScipyDensity if continuous else ScipyCounts
    return _counterpart(wrapper(family, **{name: given[name] for name in names}))
