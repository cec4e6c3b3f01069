"""Many distributions of one form as one array of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.logs import Array


def stacked(each: Sequence[Any], axis: int = 0) -> Any:
    """A distribution whose batch has one more axis, which runs over `each`."""
    if isinstance(each[0], Tabulated) and not each[0].batch_shape:
        size = max(one.knots.size for one in each)
        each = [one if one.knots.size == size else one._padded(size) for one in each]
    columns = zip(*map(_arrays, each), strict=True)
    return each[0]._rebuild(lambda *_: np.stack(next(columns), axis))


def _arrays(distribution: Any) -> list[Array]:
    """Every stored array, in the order in which `_rebuild` meets them."""
    found: list[Array] = []

    def note(array: Array, _: tuple[int, ...]) -> Array:
        found.append(array)
        return array

    distribution._rebuild(note)
    return found
