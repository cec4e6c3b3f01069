"""The probability of a success, from trials or counts."""

from collections.abc import Collection

from pseudocount.core.conjugate import ConjugateModel
from pseudocount.core.declare.declarations import Arrays, Input, Parameter, Values
from pseudocount.core.declare.replicates import Replication, Statistic
from pseudocount.core.hooks import Specialisation
from pseudocount.core.rows import ratio
from pseudocount.distributions import Bernoulli, Beta, BetaBinomial, Binomial
from pseudocount.engines.pooling.populations import Betas
from pseudocount.special.logs import Array
from pseudocount.special.stirling import log_choose


class Proportion(ConjugateModel):
    """The probability of a success, from trials or counts.

    Each trial succeeds with probability theta. After k successes in n trials the prior
    Beta(a, b) becomes Beta(a + k, b + n - k), and future successes are beta-binomial.

    >>> import pseudocount as pc
    >>> pc.models.Proportion(theta=pc.Beta(2, 2)).fit(7, trials=10).posterior["theta"]
    Beta(9, 5)
    """

    parameters = {"theta": Parameter(Beta(1, 1), "The probability of a success.", low=0, high=1)}
    columns = {"outcome": Input("binary", "Success or failure; with trials, the successes.")}
    conjugates = {"theta": Beta}
    _population = Betas

    def response(self, parameters: Values, stimulus: Values) -> Bernoulli:
        return Bernoulli(parameters["theta"])

    def aggregation(self, roles: Collection[str]) -> dict[str, list[str]]:
        return {"sums": list(roles)}

    def statistics(self, totals: Values) -> dict[str, Array]:
        return {"n": totals.get("trials", totals["rows"]), "successes": totals["outcome"]}

    def observed(self, s: Values) -> dict[str, Array]:
        return {"sum": s["successes"]}

    def log_kernel(self, parameters: Values, s: Values) -> Array:
        return Binomial(s["n"], parameters["theta"]).logpmf(s["successes"])

    def log_offset(self, s: Values) -> Array:
        return -log_choose(s["n"], s["successes"])

    def maximum_likelihood(self, s: Values) -> dict[str, Array]:
        return {"theta": ratio(s["successes"], s["n"])}

    def posterior(self, prior: Beta, s: Values) -> Beta:
        return Beta(prior.alpha + s["successes"], prior.beta + (s["n"] - s["successes"]))

    def predictive(self, belief: Beta, future: Values) -> BetaBinomial:
        return BetaBinomial(future["trials"], belief.alpha, belief.beta)

    def _pc_specialisation(self) -> Specialisation:
        return Specialisation(
            replicate=self._pc_replicate,
            of_sample=lambda sample, future: {"n": sample.n, "successes": sample.total},
        )

    def _pc_replicate(
        self, s: Arrays, parameters: Arrays, named: Collection[str], how: Replication
    ) -> list[Statistic]:
        theta = self.response(parameters, {})
        return how.choices(Binomial(s["n"], theta.pmf(1), theta.pmf(0)), s["n"], s["successes"])
