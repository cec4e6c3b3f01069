"""The two ways to read a source: every row, or totals for each group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pseudocount.tables.request import Column, ReadOptions, Table
from pseudocount.tables.source import Wanted

_DEFAULTS = ReadOptions()


def read_rows(
    source: Any,
    columns: Mapping[str, Column],
    by: Sequence[str] = (),
    options: ReadOptions = _DEFAULTS,
    *,
    settled: Mapping[str, Any] | None = None,
) -> Table:
    """The checked rows of a file, frame or mapping, in their order.

    `settled` is that of an earlier table, which this one must agree with.

    >>> from pseudocount.tables import Column, read_rows
    >>> table = read_rows({"flip": ["H", None, "T"]}, {"outcome": Column("flip", "binary")})
    >>> table.values["outcome"].tolist()
    [1.0, 0.0]
    """
    from pseudocount.tables.reading import Reading

    return Reading(source, columns, by, options, settled or {}).rows()


def read_header(path: str, known: str) -> list[str]:
    """The names of a file's columns, in the row that has the name `known`."""
    from pseudocount.tables.formats import open_source

    header = open_source(path, Wanted([known], []), _DEFAULTS).header
    return [name for name in header if name.strip()]


def read_totals(
    source: Any,
    columns: Mapping[str, Column],
    by: Sequence[str] = (),
    options: ReadOptions = _DEFAULTS,
    *,
    keys: Sequence[str] = (),
    sums: Sequence[str] = (),
    moments: Sequence[str] = (),
    settled: Mapping[str, Any] | None = None,
) -> Table:
    """One row for each distinct group and keys, sorted by them.

    The values are each key, "rows", the sum of each role in `sums`, and for each role in
    `moments` its `{role}_mean` and `{role}_m2`, the sum of (x - mean)^2. Without keys, every group
    has a row, of zeros if it has no data.

    >>> from pseudocount.tables import Column, read_totals
    >>> data = {"id": ["b", "a", "b"], "rt": [1, 2, 5]}
    >>> table = read_totals(data, {"rt": Column("rt", "number")}, ["id"], moments=["rt"])
    >>> table.groups.labels, table.values["rt_m2"].tolist()
    (['a', 'b'], [0.0, 8.0])
    """
    from pseudocount.tables.reading import Reading

    return Reading(source, columns, by, options, settled or {}).totals(keys, sums, moments)
