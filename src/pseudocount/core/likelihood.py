"""Bayes' rule for a log likelihood that the user writes as a plain function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.core.declare.declarations import Arrays, Input, Parameter, Values, unknown
from pseudocount.core.declare.parameter_map import ParameterMap, count_of
from pseudocount.core.declare.priors import Prior, describe, length
from pseudocount.core.declare.procedure import ENGINE_KEYWORDS, Procedure
from pseudocount.core.fit.fit import Fit
from pseudocount.core.hooks import Specialisation
from pseudocount.core.model import Model
from pseudocount.core.problem.problem import Problem
from pseudocount.core.record import Fitted, Origin
from pseudocount.distributions import Dirichlet, Distribution
from pseudocount.distributions.base import checked
from pseudocount.engines.exact.conjugate import leaves
from pseudocount.engines.integration.target import Likelihood, checked_call
from pseudocount.engines.integration.target import describe as point_at
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.logs import Array
from pseudocount.tables import Groups, Table

Term = Callable[[Arrays], ArrayLike]

#: How many points a user's function gets at once. It is small, since each may meet all the data.
_BLOCK = 1024


def _is_shares(prior: Prior) -> bool:
    if isinstance(prior, Distribution):
        return isinstance(next(leaves(prior)), Dirichlet)
    return isinstance(prior, list | tuple | np.ndarray) and np.ndim(prior) == 1


def _term(function: Callable[..., ArrayLike], vectorized: bool) -> Term:
    if not callable(function):
        raise ParameterError(f"the log likelihood must be a function, not {function!r:.60}")

    def at_once(values: Arrays) -> ArrayLike:
        try:
            return function(**values)
        except (TypeError, ValueError) as error:
            error.add_note(
                f"The log likelihood was called with arrays, starting at {point_at(values, 0)}. "
                "If it takes one point at a time, give vectorized=False."
            )
            raise

    def one_by_one(values: Arrays) -> ArrayLike:
        columns = [v.tolist() if v.ndim == 1 else v for v in values.values()]
        points = zip(*columns, strict=True)
        return np.array([function(**dict(zip(values, point, strict=True))) for point in points])

    return at_once if vectorized else one_by_one


class OwnLikelihood(Model):
    """The model behind `integrate`. Its data are inside its functions, which are not saved."""

    def __init__(self, terms: tuple[Term, ...] | None, priors: Values) -> None:
        self._terms = terms
        self.parameters = {k: Parameter(None, simplex=_is_shares(v)) for k, v in priors.items()}
        for name in (k for k, prior in priors.items() if prior is None or callable(prior)):
            raise ParameterError(f"{name} needs a distribution, like pc.Normal(0, 1), or a number")
        super().__init__(**priors)

    def __repr__(self) -> str:
        return f"integrate({', '.join(f'{k}={describe(v)}' for k, v in self.priors.items())})"

    def replace(self, **arguments: Any) -> Self:
        for name in arguments.keys() - self.parameters.keys():
            raise unknown("parameter", name, self.parameters)
        return type(self)(self._terms, {**self.priors, **arguments})

    def with_term(self, term: Term) -> Self:
        """The model with the log likelihood of more data added."""
        return type(self)((*self._functions(), term), self.priors)

    def _functions(self) -> tuple[Term, ...]:
        if self._terms is None:
            raise UndefinedError(
                "this needs the likelihood, and a saved fit holds no code; integrate again"
            )
        return self._terms

    def _pc_specialisation(self) -> Specialisation:
        return Specialisation(settle=self._numbered, fast_likelihood=self._sum, design=_no_design)

    def _numbered(self, table: Table, procedure: Procedure) -> ParameterMap:
        shares = (name for name, parameter in self.parameters.items() if parameter.simplex)
        labels = {k: tuple(str(i + 1) for i in range(length(self.priors[k]))) for k in shares}
        return self._pc_parameter_map.settled(self.priors, labels)

    def _sum(self, group: Arrays) -> Likelihood:
        terms, parameters = self._functions(), self._pc_parameter_map

        def function(free: Arrays) -> Array:
            count = count_of(free)
            values = {**free, **parameters.with_fixed({}, count)}
            first, *others = (checked_call(term, values, count) for term in terms)
            return sum(others, first)

        return Likelihood(function, _BLOCK, scrutiny=16)


def _no_design(columns: Mapping[str, Input], design: Values) -> NoReturn:
    raise ParameterError(
        "a plain likelihood does not say what an outcome is; give predictive a function, as in "
        "predictive(lambda a, b: pc.Normal(a, b))"
    )


@dataclass(frozen=True, eq=False, repr=False)
class OwnFit(Fit):
    """The Fit of a plain likelihood."""

    def update(self, data: Any, *, again: bool = False, **arguments: Any) -> Self:
        """A new fit that adds the log likelihood of more data, with the keywords of `integrate`."""
        origin, n = self._record.origin, arguments.pop("n", None)
        assert isinstance(origin.model, OwnLikelihood)
        model = origin.model.with_term(_term(data, arguments.pop("vectorized", True)))
        n = None if n is None or not self.n else self.n + n
        return type(self)(_fit(model, origin.procedure, n, arguments))

    def __repr__(self) -> str:
        evidence = f"{self.log_evidence:.3f} +- {self.log_evidence_error:.1g}"
        return f"<Fit of {self.model}: log evidence {evidence}>"


def _fit(model: OwnLikelihood, procedure: Procedure, n: int | None, arguments: Values) -> Fitted:
    procedure, others = procedure.with_keywords(arguments)
    for key in others:
        raise unknown("argument", key, ["vectorized", "n", *ENGINE_KEYWORDS])
    trials = checked("n", [0 if n is None else n], "count")
    table = Table(Groups.single(), np.zeros(1, dtype=np.intp), {"trials": trials})
    return Origin(model, procedure, {}).fit(Problem, table)


def integrate(
    log_likelihood: Callable[..., ArrayLike],
    priors: Values,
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
    model = OwnLikelihood((_term(log_likelihood, vectorized),), priors)
    return OwnFit(_fit(model, Procedure(), n, effort))
