"""The order of a labelled outcome, which gives each entry of a vector its meaning."""

from collections.abc import Iterable, Sequence

import numpy as np

from pseudocount.core.declare.declarations import Option
from pseudocount.core.declare.priors import Prior
from pseudocount.distributions import Dirichlet, Distribution
from pseudocount.engines.exact.conjugate import leaves
from pseudocount.errors import DataError, ParameterError

#: Every model of a labelled outcome has this option, unless it has another use for the name.
CATEGORIES = Option(None, "All the labels of the outcome, in order, seen or not.", type=list)


def checked_order(declared: Sequence[str], seen: Iterable[str]) -> tuple[str, ...]:
    """The declared labels, if they are distinct and include those that were seen."""
    if len(set(declared)) < len(declared):
        raise ParameterError("a category is declared twice")
    for label in sorted(set(seen) - set(declared)):
        raise DataError(f"the data hold the category {label!r}, which is not a declared one")
    return tuple(declared)


def is_symmetric(shares: Prior) -> bool:
    """Whether a prior or a value for shares evidently treats all the parts alike."""
    if not isinstance(shares, Distribution):
        return not np.ptp(shares)
    return all(isinstance(part, Dirichlet) and not np.ptp(part.alpha) for part in leaves(shares))
