"""The default Bayes factor t test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.analysis.evidence.t_statistic import from_data, from_t
from pseudocount.core.declare.declarations import Input, Parameter, Values
from pseudocount.core.declare.procedure import Procedure
from pseudocount.core.fit import summary
from pseudocount.core.fit.fit import Fit
from pseudocount.core.fit.null import BayesFactor, NullTest, against
from pseudocount.core.model import Model
from pseudocount.core.problem.problem import Problem
from pseudocount.core.reading.files import DataFile
from pseudocount.core.reading.source import read_keywords
from pseudocount.core.record import Fitted, Origin, Result
from pseudocount.display import notebook
from pseudocount.distributions import Cauchy, Distribution
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError, warn
from pseudocount.special.logs import Array
from pseudocount.special.noncentral_t import log_ratio
from pseudocount.tables import Table


class EffectSize(Model):
    """The likelihood of an effect size given t, relative to that of no effect."""

    parameters = {"effect": Parameter(Cauchy(0, np.sqrt(0.5)))}
    columns = {"outcome": Input("number"), "df": Input("positive"), "size": Input("positive")}
    block_size = 512

    def log_likelihood(self, parameters: Values, trials: Values) -> Array:
        with np.errstate(over="ignore"):
            shift = np.clip(parameters["effect"] * np.sqrt(trials["size"]), -1e150, 1e150)
        return log_ratio(trials["outcome"], trials["df"], shift)[:, 0]


@dataclass(frozen=True, eq=False)
class Effect:
    """The record of a t test. Its fit's table holds each group's t, as the outcome, and df."""

    fit: Fitted
    test: NullTest
    effect: str
    alternative: str

    def columns(self, mass: float) -> dict[str, Array]:
        """A row for each group."""
        table, wide = self.fit.table, summary.wide_summary(self.fit, mass, self.test)
        columns = {
            "n": wide["n"],
            "t": table.values["outcome"][:, None],
            "df": table.values["df"].astype(np.int64)[:, None],
            **{name: wide[name] for name in (*summary.STATISTICS, "log_bf10")},
            "error": self.test.error[:, None],
            "note": wide["note"],
        }
        return summary.long_table(table.groups, columns)

    def heading(self, mass: float) -> list[str]:
        """The lines above that table."""
        return [
            f"t test of effect = {self.effect}",
            self.test.direction,
            f"Estimates are of the effect under the whole prior, with {100 * mass:g}% intervals",
        ]


@dataclass(frozen=True, repr=False, kw_only=True)
class TTest(BayesFactor, Result[Effect]):
    """A Bayes factor with the posterior of the effect size. With `by`, results are arrays."""

    #: What the effect size is, and so which sign means what.
    effect: str

    @property
    def _fit(self) -> Fit:
        return Fit(self._record.fit)

    @property
    def t(self) -> Any:
        """The t statistic."""
        return self._record.fit.shaped(self._record.fit.table.values["outcome"])

    @property
    def df(self) -> Any:
        """Its degrees of freedom."""
        return self._record.fit.shaped(self._record.fit.table.values["df"].astype(np.int64))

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

    def summary(self, mass: float = 0.95) -> Any:
        """A data frame with a row for each group: t, the effect size and the Bayes factor."""
        return self._record.fit.frame(self._record.columns(mass))

    def _repr_html_(self) -> str:
        return notebook.table(
            self._record.columns(0.95), self._record.heading(0.95), len(self._fit.by)
        )

    def __repr__(self) -> str:
        return f"{super().__repr__()}; effect = {self.effect}"


def _fitted(model: Model, table: Table, reasons: Array) -> Fitted:
    """The fit, in which a group that has no t has no posterior."""
    known, values = reasons == "", table.values
    stand_in = {k: np.where(known, v, v[known][0]) for k, v in values.items()}
    fit = Origin(model, Procedure(), {}).fit(
        Problem, replace(table, values={**stand_in, "trials": values["trials"]})
    )
    solution = fit.solution
    solution = replace(
        solution,
        defined=solution.defined & known,
        reliable=solution.reliable & known,
        notes=np.where(known, solution.notes, reasons),
    )
    return replace(fit, solution=solution)


def t_test(
    data: Any = None,
    other: ArrayLike | None = None,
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
    `between` the one that tells two samples apart, in the order of `levels`; `by`, `where` and
    `derive` are as in `fit`. The `alternative` "greater" says that the first exceeds the second, or
    `mu`.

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
    given = {k: v for k, v in columns.items() if v is not None}
    files = DataFile.of(data)
    if t is None and n is None:
        table, reasons, effect = from_data(data, other, paired, mu, given)
    elif data is not None or other is not None or given or mu != 0:
        raise ParameterError("t and n stand in place of the data, their columns and mu")
    else:
        table, reasons, effect = from_t(t, n, paired)
    fit = _fitted(EffectSize(effect=prior), table, reasons)
    test = against(fit, {"effect": 0.0}, alternative)
    test = replace(test, error=np.where(fit.solution.defined, test.error, np.nan))
    read = {"where": (), **read_keywords(given)}
    read |= {"outcome": given["outcome"]} if "outcome" in given else {}
    fit = replace(fit.with_table(table), origin=replace(fit.origin, arguments=read, files=files))
    for notice in (*table.notices, *[fit.trouble(reasons != "")] * any(reasons)):
        warn(notice)
    shown = replace(test, note=np.where(reasons == "", test.note, reasons)).for_user(fit)
    return TTest(Effect(fit, test, effect, alternative), **vars(shown), effect=effect)
