"""The shares of several categories, from labels or their counts."""

import copy
from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from pseudocount.core.conjugate import ConjugateModel
from pseudocount.core.data import collapse, label_codes, ratio
from pseudocount.core.declarations import Input, Option, Parameter
from pseudocount.core.model import Values
from pseudocount.distributions import (
    Categorical,
    Dirichlet,
    DirichletMultinomial,
    Distribution,
    Mixture,
    Multinomial,
)
from pseudocount.engines.exact.conjugate import mixture_mode
from pseudocount.errors import DataError, LimitError, ParameterError
from pseudocount.special.counts import log_multinomial
from pseudocount.special.logs import Array
from pseudocount.tables import Table, natural_order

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
        "categories": Option(None, "All the categories, in order, seen or not.", type=list),
        "concentration": Option(1.0, "Each parameter of the default Dirichlet prior.", type=float),
    }
    example_arguments = {"categories": ["a", "b", "c"]}
    conjugates = {"theta": Dirichlet}

    def response(self, parameters: Values, stimulus: Values) -> Categorical:
        return Categorical(parameters["theta"])

    def aggregation(self, roles: Collection[str]) -> dict[str, list[str]]:
        return {"keys": ["outcome"], "sums": [role for role in roles if role == "trials"]}

    def statistics(self, totals: Values) -> dict[str, Array]:
        return {"n": totals.get("trials", totals["rows"]), "label": totals["outcome"].astype(str)}

    def _reduce(self, table: Table) -> Table:
        # A row for each category that was seen, since later data may bring new ones.
        return collapse(table, ["n"])

    def _categories(self, table: Table) -> list[str]:
        seen, declared = np.unique(table.values["label"]), self.settings["categories"]
        if declared is None:
            return seen[natural_order(seen)].tolist()
        if len(set(declared)) < len(declared):
            raise ParameterError("a category is declared twice")
        for label in sorted(set(seen.tolist()) - set(declared)):
            raise DataError(f"the data hold the category {label!r}, which is not a declared one")
        return declared

    def _bind(self, table: Table) -> Self:
        labels = self._categories(table)
        if len(labels) < 2:
            raise DataError(f"the data hold only the categories {labels}; declare all `categories`")
        if len(labels) * len(table.groups) > MAX_CELLS:
            raise LimitError(
                f"{len(labels):,} categories in {len(table.groups):,} groups pass the limit of "
                f"{MAX_CELLS:,} combinations; is the outcome really a column of categories?"
            )
        prior = self.priors["theta"]
        if callable(prior):
            prior = Dirichlet(np.full(len(labels), self.settings["concentration"]))
        elif self.settings["concentration"] != 1:
            raise ParameterError("give either a prior for theta or a concentration, not both")
        bound = copy.copy(self)
        bound.labels = {"theta": tuple(labels)}
        bound.priors = bound._checked({"theta": prior})
        return bound

    def _statistics(self, table: Table) -> Values:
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

    def _joint_mode(self, name: str, belief: Distribution) -> dict[str, Array]:
        if not isinstance(belief, Mixture):
            return {name: belief.mode()}

        def peak(parts: Sequence[Dirichlet], shares: Array) -> Array:
            alpha = np.stack([part.alpha for part in parts], axis=-1)
            return Dirichlet((alpha * shares[:, None]).sum(axis=-1)).mode()

        return {name: mixture_mode(belief, peak, lambda x: np.zeros(len(x)))}

    def predictive(self, belief: Dirichlet, future: Values) -> DirichletMultinomial:
        return DirichletMultinomial(future["trials"], belief.alpha)
