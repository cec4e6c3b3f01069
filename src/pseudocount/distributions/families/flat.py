"""The improper prior that is constant on the whole real line."""

from pseudocount.distributions.abstract.continuous import Continuous


class Flat(Continuous):
    """p(x) proportional to 1. It gives a posterior, but no evidence and no Bayes factor.

    >>> import pseudocount as pc
    >>> pc.models.Mean(mu=pc.Flat(), sigma=2).fit([1, 2, 3, 6]).posterior["mu"]
    Normal(3, 1)
    """

    def __init__(self) -> None:
        self._store()

    def _proper(self) -> bool:
        return False
