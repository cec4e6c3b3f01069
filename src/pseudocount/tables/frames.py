"""Data frames and plain lists as sources."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.typing import Frame

from pseudocount.errors import DataError
from pseudocount.tables.backends import as_strings, result_backend, with_plain_names
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Batch, Source, Wanted
from pseudocount.tables.spelling import as_text, find_column, quoted


def select_wanted(frame: Frame, wanted: Wanted, place: str) -> Frame:
    """The wanted columns, each as integers, floats, booleans or text."""
    schema = frame.collect_schema()
    header = list(schema)
    chosen = []
    for name in wanted.names:
        position = find_column(name, header, place)
        column, dtype = nw.nth(position), schema[header[position]]
        if dtype.is_nested() or dtype == nw.Binary or dtype == nw.Duration:
            raise DataError(
                f"{place}: the column {quoted(name)} has the type {dtype}. "
                "Convert it to numbers or text."
            )
        is_plain = dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean
        if not is_plain or dtype in (nw.Int128, nw.UInt128):
            column = as_strings(frame, column)
        chosen.append(column.alias(wanted.raw(name)))
    return with_plain_names(frame).select(chosen)


def open_frame(
    native: Any, wanted: Wanted, options: ReadOptions, name: str = "The frame"
) -> Source:
    try:
        frame = nw.from_native(native)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"{name} has a column that appears twice. {error}") from error
    except TypeError as error:
        raise DataError(
            f"Data must be a path, a data frame or a mapping of names to lists, "
            f"not {type(native).__name__}."
        ) from error
    batch = Batch(
        nw.maybe_reset_index(select_wanted(frame, wanted, name)),
        lambda row: f"{name}, row {row + 1}",
        dict.fromkeys(wanted.names, options.decimal or "."),
    )
    header = list(map(str, frame.collect_schema()))
    return Source(name, lambda: iter([batch]), result_backend(frame), is_whole=True, header=header)


def open_mapping(data: Mapping[str, Any], wanted: Wanted, options: ReadOptions) -> Source:
    header = list(data)
    used = [header[find_column(name, header, "The data")] for name in wanted.names]
    series = {str(name): _to_series(name, data[name]) for name in used}
    if len({len(column) for column in series.values()}) > 1:
        lengths = ", ".join(f"{quoted(name)} has {len(s):,}" for name, s in series.items())
        raise DataError(f"The columns must have the same number of values, but {lengths}.")
    source = open_frame(pl.DataFrame(series), wanted, options, "The data")
    return replace(source, may_be_empty=True, header=list(map(str, header)))


def _to_series(name: object, values: Any) -> pl.Series:
    flat = DataError(f"The data: {quoted(name)} must be a flat list or array of values.")
    if isinstance(values, str | bytes | Set | Mapping) or not np.iterable(values):
        raise flat
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    elif isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    elif hasattr(values, "__array__"):
        values = np.asarray(values)
        if values.ndim != 1:
            raise flat
        if values.dtype.kind in "biuf":
            return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    cells = list(values)
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, list | tuple | np.ndarray | Mapping | Set) for kind in types):
        raise flat
    if types in ({bool}, {str}, {float}):
        return pl.Series(cells)
    try:
        if all(issubclass(kind, numbers.Integral | np.bool_) for kind in types):
            return pl.Series(
                [None if cell is None else int(cell) for cell in cells], dtype=pl.Int64
            )
        if all(issubclass(kind, numbers.Real | np.bool_) for kind in types):
            return pl.Series(np.array(cells, dtype=float))
    except (OverflowError, TypeError):
        pass  # Integers past 64 bits are kept exactly, as text.
    return pl.Series([None if cell is None else as_text(cell) for cell in cells], dtype=pl.String)
