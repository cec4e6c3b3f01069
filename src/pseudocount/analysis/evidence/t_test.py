"""The default Bayes factor t test."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pseudocount.analysis.evidence.t_statistic import from_data, from_t
from pseudocount.core import summary
from pseudocount.core.declarations import Input, Parameter
from pseudocount.core.files import DataFile
from pseudocount.core.fit import Fit
from pseudocount.core.model import Model, Values
from pseudocount.core.null import BayesFactor, against
from pseudocount.display import notebook
from pseudocount.distributions import Cauchy, Distribution
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError, PseudocountWarning
from pseudocount.special.logs import Array
from pseudocount.special.noncentral_t import log_ratio
from pseudocount.tables import Table


class _Effect(Model):
    """The likelihood of an effect size given t, relative to that of no effect."""

    parameters = {"effect": Parameter(Cauchy(0, np.sqrt(0.5)))}
    columns = {"outcome": Input("number"), "df": Input("positive"), "size": Input("positive")}
    block_size = 512

    def log_likelihood(self, parameters: Values, trials: Values) -> Array:
        with np.errstate(over="ignore"):
            shift = np.clip(parameters["effect"] * np.sqrt(trials["size"]), -1e150, 1e150)
        return log_ratio(trials["outcome"], trials["df"], shift)[:, 0]


@dataclass(frozen=True, repr=False, kw_only=True)
class TTest(BayesFactor):
    """A Bayes factor with the posterior of the effect size. With `by`, results are arrays."""

    #: What the effect size is, and so which sign means what.
    effect: str
    _alternative: str
    _fit: Fit
    #: The Bayes factor with its axis of groups.
    _test: BayesFactor

    @property
    def t(self) -> Any:
        """The t statistic."""
        return self._fit._shaped(self._fit._table.values["outcome"])

    @property
    def df(self) -> Any:
        """Its degrees of freedom."""
        return self._fit._shaped(self._fit._table.values["df"].astype(np.int64))

    @property
    def n(self) -> Any:
        """The number of observations, or of pairs."""
        return self._fit.n

    @property
    def groups(self) -> list[Any]:
        """The label of each group."""
        return self._fit.groups

    @property
    def posterior(self) -> Any:
        """The posterior of the effect size under the whole prior, even if the test is one-sided."""
        return self._fit.posterior["effect"]

    def _columns(self, mass: float) -> dict[str, Array]:
        table = self._fit._table
        wide = summary.wide_summary(self._fit, mass, self._test)
        columns = {
            "n": wide["n"],
            "t": table.values["outcome"][:, None],
            "df": table.values["df"].astype(np.int64)[:, None],
            **{name: wide[name] for name in (*summary.STATISTICS, "log_bf10")},
            "error": self._test.error[:, None],
            "note": wide["note"],
        }
        return summary.long_table(table.groups, columns)

    def _heading(self, mass: float) -> list[str]:
        return [
            f"t test of effect = {self.effect}",
            self._direction(),
            f"Estimates are of the effect under the whole prior, with {100 * mass:g}% intervals",
        ]

    def summary(self, mass: float = 0.95) -> Any:
        """A data frame with a row for each group: t, the effect size and the Bayes factor."""
        return self._fit._frame(self._columns(mass))

    def _repr_html_(self) -> str:
        return notebook.table(self._columns(0.95), self._heading(0.95), len(self._fit.by))

    def __repr__(self) -> str:
        return f"{super().__repr__()}; effect = {self.effect}"


def _fitted(model: Model, table: Table, reasons: Array) -> Fit:
    """The fit, in which a group that has no t has no posterior."""
    known, values = reasons == "", table.values
    stand_in = {k: np.where(known, v, v[known][0]) for k, v in values.items()}
    fit = Fit._of(model, replace(table, values={**stand_in, "trials": values["trials"]}), {})
    solution = fit._solution
    solution = replace(
        solution,
        defined=solution.defined & known,
        reliable=solution.reliable & known,
        notes=np.where(known, solution.notes, reasons),
    )
    return replace(fit, _solution=solution)


def t_test(
    data: Any = None,
    other: Any = None,
    *,
    paired: bool = False,
    mu: float = 0,
    alternative: str = "two-sided",
    scale: float | None = None,
    prior: Distribution | None = None,
    t: float | None = None,
    n: int | Sequence[int] | None = None,
    **columns: Any,
) -> TTest:
    """BF10 for an effect size d = (mean - mu) / sd, against d = 0 (Rouder et al., 2009).

    BF10 is the integral over d's prior of f(t | d sqrt(N)) / f(t | 0), where f is the noncentral t
    density, and N is n, or n1 n2 / (n1 + n2) for two samples, which share one sd. The prior is
    Cauchy(0, `scale`), with a scale of sqrt(2) / 2 unless told, or any `prior`.

    Give one list, two lists (perhaps `paired`), or `t` and `n`, which is a pair for two samples.
    With a table, `outcome` names the measurement, and `minus` the column paired with it or
    `between` the one that tells two samples apart, in the order of `levels`; `by` and `where` are
    as in `fit`. The `alternative` "greater" says that the first exceeds the second, or `mu`.

    >>> import pseudocount as pc
    >>> round(pc.t_test(t=50, n=(1000, 1000), scale=0.707).log_bf10, 6)
    805.697222
    """
    if scale is not None:
        if prior is not None:
            raise ParameterError("give either scale or prior, not both")
        prior = Cauchy(0, checked("scale", scale, "positive"))
    if not isinstance(prior, Distribution | None):
        raise ParameterError(f"prior must be a distribution, like Normal(0, 1), not {prior!r}")
    given: Mapping[str, Any] = {k: v for k, v in columns.items() if v is not None}
    files = DataFile.of(data)
    if t is None and n is None:
        table, reasons, effect = from_data(data, other, paired, mu, given)
    elif data is not None or other is not None or given or mu != 0:
        raise ParameterError("t and n stand in place of the data, their columns and mu")
    else:
        table, reasons, effect = from_t(t, n, paired)
    fit = _fitted(_Effect(effect=prior), table, reasons)
    test = against(fit, {"effect": 0.0}, alternative)
    test = replace(test, error=np.where(fit._solution.defined, test.error, np.nan))
    where = given.get("where", ())
    read = {"where": (where,) if isinstance(where, str) else tuple(where)}
    read |= {"outcome": given["outcome"]} if "outcome" in given else {}
    fit = replace(fit, _table=table, _arguments=read, _files=files)
    for notice in (*table.notices, *[fit._trouble(reasons != "")] * any(reasons)):
        warnings.warn(notice, PseudocountWarning, stacklevel=2)
    notes = np.where(reasons == "", test.note, reasons)
    log_bf10, error, note = map(fit._shaped, (test.log_bf10, test.error, notes))
    return TTest(
        log_bf10,
        error,
        test.h1,
        test.h0,
        note,
        effect=effect,
        _alternative=alternative,
        _fit=fit,
        _test=test,
    )
