"""Bayes' rule for a log likelihood that the user writes as a plain function."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pseudocount.core import numerical
from pseudocount.core.declarations import Parameter, unknown
from pseudocount.core.fit import Fit
from pseudocount.core.model import Model, Values
from pseudocount.core.priors import describe, length
from pseudocount.distributions import Dirichlet, Distribution
from pseudocount.distributions.base import checked
from pseudocount.engines.exact.conjugate import leaves
from pseudocount.engines.integration.target import Likelihood, checked_call
from pseudocount.engines.integration.target import describe as point_at
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.logs import Array
from pseudocount.tables import Groups, Table

Terms = tuple[Callable[[Values], Any], ...]


def _is_shares(prior: Any) -> bool:
    if isinstance(prior, Distribution):
        return isinstance(next(leaves(prior)), Dirichlet)
    return isinstance(prior, list | tuple | np.ndarray) and np.ndim(prior) == 1


def _term(function: Callable[..., Any], vectorized: bool) -> Callable[[Values], Any]:
    if not callable(function):
        raise ParameterError(f"the log likelihood must be a function, not {function!r:.60}")

    def at_once(values: Values) -> Any:
        try:
            return function(**values)
        except (TypeError, ValueError) as error:
            error.add_note(
                f"The log likelihood was called with arrays, starting at {point_at(values, 0)}. "
                "If it takes one point at a time, give vectorized=False."
            )
            raise

    def one_by_one(values: Values) -> Any:
        columns = [v.tolist() if v.ndim == 1 else v for v in values.values()]
        return [
            function(**dict(zip(values, point, strict=True)))
            for point in zip(*columns, strict=True)
        ]

    return at_once if vectorized else one_by_one


class OwnLikelihood(Model):
    """The model behind `integrate`. Its data are inside its functions, which are not saved."""

    def __init__(self, terms: Terms | None, priors: Mapping[str, Any]) -> None:
        self._terms = terms
        self.parameters = {k: Parameter(None, simplex=_is_shares(v)) for k, v in priors.items()}
        for name in (k for k, prior in priors.items() if prior is None or callable(prior)):
            raise ParameterError(f"{name} needs a distribution, like pc.Normal(0, 1), or a number")
        super().__init__(**priors)
        self.labels = {
            name: tuple(str(i + 1) for i in range(length(self.priors[name])))
            for name, parameter in self.parameters.items()
            if parameter.simplex
        }

    def __repr__(self) -> str:
        return f"integrate({', '.join(f'{k}={describe(v)}' for k, v in self.priors.items())})"

    def replace(self, **arguments: Any) -> Self:
        for name in arguments.keys() - self.parameters.keys():
            raise unknown("parameter", name, self.parameters)
        changed = type(self)(self._terms, {**self.priors, **arguments})
        changed._effort = self._effort
        return changed

    def _functions(self) -> Terms:
        if self._terms is None:
            raise UndefinedError(
                "this needs the likelihood, and a saved fit holds no code; integrate again"
            )
        return self._terms

    def _bind(self, table: Table) -> Self:
        return self

    def _each_group(self, table: Table) -> Any:
        return [{}]

    def _likelihood(self, group: Values) -> Likelihood:
        terms = self._functions()

        def function(free: Values) -> Array:
            count = max(map(len, free.values()), default=1)
            fixed = {k: np.broadcast_to(v, (count, *np.shape(v))) for k, v in self._fixed.items()}
            first, *others = (checked_call(term, {**free, **fixed}, count) for term in terms)
            return sum(others, first)

        return Likelihood(function, 1024)

    def _future(self, design: Mapping[str, Any]) -> dict[str, Array]:
        raise ParameterError(
            "a plain likelihood does not say what an outcome is; give predictive a function, as in "
            "predictive(lambda a, b: pc.Normal(a, b))"
        )


class OwnFit(Fit):
    """The Fit of a plain likelihood."""

    def update(self, data: Any, *, again: bool = False, **arguments: Any) -> Fit:
        """A new fit that adds the log likelihood of more data, with the keywords of `integrate`."""
        model: Any = copy.copy(self._declared)
        model._terms = (*model._functions(), _term(data, arguments.pop("vectorized", True)))
        n = arguments.pop("n", None)
        return _fit(model, None if n is None or not self.n else self.n + n, arguments)

    def __repr__(self) -> str:
        evidence = f"{self.log_evidence:.3f} +- {self.log_evidence_error:.1g}"
        return f"<Fit of {self.model}: log evidence {evidence}>"


def _fit(model: OwnLikelihood, n: int | None, arguments: Mapping[str, Any]) -> Fit:
    model, others = numerical.with_effort(model, arguments)
    for key in others:
        raise unknown("argument", key, ["vectorized", "n", *numerical.ENGINE_KEYWORDS])
    table = Table(Groups.single(), np.zeros(1, dtype=np.intp), {})
    trials = checked("n", [0 if n is None else n], "count")
    return OwnFit._of(model, replace(table, values={"trials": trials}), {})


def integrate(
    log_likelihood: Callable[..., Any],
    priors: Mapping[str, Any],
    *,
    vectorized: bool = True,
    n: int | None = None,
    **effort: Any,
) -> Fit:
    """The posterior and the evidence for any likelihood: p(data) = integral of likelihood x prior.

    `log_likelihood` gets an array of m values for each parameter, by keyword, and returns m values;
    shares have shape (m, parts). With `vectorized=False` it gets one point at a time. Minus
    infinity is a valid result. `n`, the number of observations, is needed only for `bic`.
    `tolerance`, `budget` and `seed` are as for `Model.fit`.

    >>> import numpy as np, pseudocount as pc
    >>> fit = pc.integrate(lambda p: 7 * np.log(p) + 3 * np.log1p(-p), {"p": pc.Beta(1, 1)})
    >>> round(fit.posterior["p"].mean(), 6), round(1 / float(np.exp(fit.log_evidence)), 4)
    (0.666667, 1320.0)
    """
    if not (isinstance(priors, Mapping) and priors and all(isinstance(k, str) for k in priors)):
        raise ParameterError("give the priors by name, as in {'a': pc.Normal(0, 1)}")
    return _fit(OwnLikelihood((_term(log_likelihood, vectorized),), priors), n, effort)
