"""The shares of several categories, from labels or their counts."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pseudocount.core.conjugate import ConjugateModel
from pseudocount.core.declare.declarations import Arrays, Input, Option, Parameter, Values
from pseudocount.core.declare.order import CATEGORIES, checked_order
from pseudocount.core.declare.parameter_map import ParameterMap
from pseudocount.core.declare.procedure import Procedure
from pseudocount.core.declare.replicates import Replication, Statistic
from pseudocount.core.hooks import Specialisation
from pseudocount.core.rows import collapse, distinct_labels, holds_rows, label_codes, ratio
from pseudocount.distributions import (
    Categorical,
    Dirichlet,
    DirichletMultinomial,
    Multinomial,
)
from pseudocount.errors import DataError, LimitError, ParameterError
from pseudocount.special.counts import log_multinomial
from pseudocount.special.logs import Array
from pseudocount.tables import Table

#: Groups times categories: the summary has a row for each.
MAX_CELLS = 20_000_000


class Categories(ConjugateModel):
    """The shares of several categories, from labels or their counts.

    Each observation falls in category i with probability theta[i]. The prior Dirichlet(a) becomes
    Dirichlet(a + counts), and future counts are Dirichlet-multinomial. The categories are in the
    declared order, or else sorted. One that is declared but never seen keeps a smoothed share.

    >>> import pseudocount as pc
    >>> model = pc.models.Categories(categories=["red", "green", "blue"])
    >>> model.fit(["red", "blue", "red"]).posterior["theta"]
    Dirichlet([3, 1, 2])
    """

    parameters = {
        "theta": Parameter(
            lambda data: None, "The share of each category; by default Dirichlet.", simplex=True
        )
    }
    columns = {
        "outcome": Input("label", "The category."),
        "trials": Input("count", "How many times the row's category was seen.", default=1),
    }
    options = {
        "categories": CATEGORIES,
        "concentration": Option(1.0, "Each parameter of the default Dirichlet prior.", type=float),
    }
    example_arguments = {"categories": ["a", "b", "c"]}
    conjugates = {"theta": Dirichlet}

    def __init__(self, **arguments: object) -> None:
        super().__init__(**arguments)
        self.settings = {**dict.fromkeys(self.options), **self.settings}

    def response(self, parameters: Values, stimulus: Values) -> Categorical:
        return Categorical(parameters["theta"])

    def aggregation(self, roles: Collection[str]) -> dict[str, list[str]]:
        return {"keys": ["outcome"], "sums": [role for role in roles if role == "trials"]}

    def statistics(self, totals: Values) -> dict[str, Array]:
        return {"n": totals.get("trials", totals["rows"]), "label": totals["outcome"].astype(str)}

    def _pc_specialisation(self) -> Specialisation:
        return Specialisation(
            settle=self._pc_settle,
            # A row is kept for each category that was seen, since later data may bring new ones.
            merge=lambda table: collapse(table, ["n"]),
            statistics=self._pc_counts,
            replicate=self._pc_replicate,
            of_sample=lambda sample, future: {"n": sample.n, "counts": sample.total},
        )

    def _pc_settle(self, table: Table, procedure: Procedure) -> ParameterMap:
        parameters = self._pc_parameter_map
        seen = distinct_labels(table.values["outcome" if holds_rows(table.values) else "label"])
        declared = self.settings.get("categories")
        if declared is None:
            declared = parameters.labels.get("outcome", seen)
        labels = list(checked_order(declared, seen))
        if len(labels) < 2:
            raise DataError(f"the data hold only the categories {labels}; declare all `categories`")
        if len(labels) * len(table.groups) > MAX_CELLS:
            raise LimitError(
                f"{len(labels):,} categories in {len(table.groups):,} groups pass the limit of "
                f"{MAX_CELLS:,} combinations; is the outcome really a column of categories?"
            )
        named = dict.fromkeys([*parameters.labels, "theta"], tuple(labels))
        known = {**self.settings, **table.values}
        priors = {k: p(known) if callable(p) else p for k, p in parameters.declared_priors.items()}
        if (prior := priors["theta"]) is None:
            prior = Dirichlet(np.full(len(labels), self.settings["concentration"]))
        elif self.settings["concentration"] != 1 and self._given:
            raise ParameterError("give either a prior for theta or a concentration, not both")
        return parameters.settled(
            replace(parameters, labels=named).checked({**priors, "theta": prior}), named
        )

    def _pc_counts(self, table: Table) -> Arrays:
        if "counts" in table.values:
            return table.values
        labels = np.array(self.labels["theta"])
        order = np.argsort(labels)
        counts = np.zeros((len(table.groups), len(labels)))
        at = order[np.searchsorted(labels, table.values["label"], sorter=order)]
        counts[table.index, at] = table.values["n"]
        return {"n": counts.sum(axis=-1), "counts": counts}

    def observed(self, s: Values) -> dict[str, Array]:
        return {"labels": s["counts"] @ label_codes(np.array(self.labels["theta"]))}

    def log_kernel(self, parameters: Values, s: Values) -> Array:
        return Multinomial(s["n"], parameters["theta"]).logpmf(s["counts"])

    def log_offset(self, s: Values) -> Array:
        return -log_multinomial(s["counts"])

    def maximum_likelihood(self, s: Values) -> dict[str, Array]:
        return {"theta": ratio(s["counts"], s["n"][:, None])}

    def posterior(self, prior: Dirichlet, s: Values) -> Dirichlet:
        return Dirichlet(prior.alpha + s["counts"])

    def predictive(self, belief: Dirichlet, future: Values) -> DirichletMultinomial:
        return DirichletMultinomial(future["trials"], belief.alpha)

    def _pc_replicate(
        self, s: Arrays, parameters: Arrays, named: Collection[str], how: Replication
    ) -> list[Statistic]:
        counts = Multinomial(s["n"], self.response(parameters, {}).p)
        return how.choices(counts, s["n"], s["counts"], self.labels["theta"])
