"""Which groups have no rows left."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from pseudocount.tables import views
from pseudocount.tables.exclusions import Lost
from pseudocount.tables.groups import natural_order


def lost_groups(seen: pl.DataFrame, left: pl.DataFrame, by: Sequence[str]) -> tuple[Lost, ...]:
    """The labels of each column that were `seen` and are not `left`, and then other combinations.

    Both frames hold text, with a column for each of `by`. Those that are left are clean already.
    """
    names = dict(zip(left.columns, by, strict=True))
    gone = seen.join(left, left.columns, how="anti").unique()
    unexplained = gone = pl.DataFrame(list(map(views.text, gone)))
    found = []
    for keys in [*([key] for key in names), *[list(names)] * (len(names) > 1)]:
        lost = (unexplained if keys[1:] else gone).select(keys).drop_nulls().unique()
        lost = lost.join(left, keys, how="anti")
        unexplained = unexplained.join(lost, keys, how="anti")
        if labels := [", ".join(row) for row in lost.rows()]:
            ordered = tuple(labels[i] for i in natural_order(labels))
            found.append(Lost(tuple(names[key] for key in keys), ordered))
    return tuple(found)
