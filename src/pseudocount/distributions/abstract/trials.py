"""The base of counts that come from independent trials with one chance of success."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.discrete import Discrete
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array


class Trials(Discrete):
    """Keeps the chance of failure q beside p, since 1 - p has few digits where p is near 1."""

    n: Array
    p: Array
    q: Array

    def _store_trials(self, n: Array, p: ArrayLike, q: ArrayLike | None) -> None:
        p = checked("p", p, "probability")
        self._store(n=n, p=p, q=1 - p if q is None else checked("q", q, "probability"))
        if q is not None and (np.abs(self.p + self.q - 1) > 1e-14).any():
            raise ParameterError("q must be 1 - p; leave it out unless p is too near 1 to give it")

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that make this distribution again; q only where p does not give it."""
        implied = (np.abs(1 - self.p - self.q) <= 1e-15 * self.q).all()
        return {"n": self.n, "p": self.p} | ({} if implied else {"q": self.q})
