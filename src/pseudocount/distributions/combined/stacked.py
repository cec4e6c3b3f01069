"""Many distributions of one form as one array of them."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from pseudocount.distributions.base import Distribution
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.logs import Array

D = TypeVar("D", bound=Distribution)


def stacked(each: Sequence[D], axis: int = 0) -> D:
    """A distribution whose batch has one more axis, which runs over `each`."""
    members: Sequence[Distribution] = each
    if tables := [one for one in each if isinstance(one, Tabulated) and not one.batch_shape]:
        size = max(table.knots.size for table in tables)
        members = [table if table.knots.size == size else table._padded(size) for table in tables]
    columns = zip(*map(_arrays, members), strict=True)
    return each[0]._rebuild(lambda *_: np.stack(next(columns), axis))


def _arrays(distribution: Distribution) -> list[Array]:
    """Every stored array, in the order in which `_rebuild` meets them."""
    found: list[Array] = []

    def note(array: Array, _: tuple[int, ...]) -> Array:
        found.append(array)
        return array

    distribution._rebuild(note)
    return found


def reshaped(distribution: D, shape: tuple[int, ...], first_axis_last: bool = False) -> D:
    """The distribution with another batch shape, perhaps after its first axis has moved to last."""
    to = len(distribution.batch_shape) - 1 if first_axis_last else 0
    return distribution._rebuild(
        lambda v, event: (np.moveaxis(v, 0, to) if to else v).reshape((*shape, *event))
    )
