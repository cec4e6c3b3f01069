"""What differs between the engines of data frames. All the rest goes through narwhals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl
from narwhals.typing import Frame, FrameT

from pseudocount.errors import DataError
from pseudocount.tables import totals
from pseudocount.tables.source import Batch, Source

#: A lazy frame is taken this many rows at a time, which is some tens of megabytes.
LAZY_ROWS = 500_000

#: Unicode's white space. pyarrow and the SQL engines trim only that of ASCII unless told.
_SPACES = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def engine_of(frame: Frame) -> str:
    """The library behind a narwhals frame, such as "pandas", "dask", "duckdb" or "pyspark"."""
    return type(frame.to_native()).__module__.partition(".")[0].lstrip("_")


def has_row_order(frame: Frame) -> bool:
    """Whether the rows come in the same order each time. A table in SQL promises none."""
    return isinstance(frame, nw.DataFrame) or engine_of(frame) in ("polars", "dask")


def result_backend(frame: Frame) -> str:
    """The library for results: the user's own, or the one that their engine collects into."""
    known = {"pandas": "pandas", "dask": "pandas", "pyspark": "pandas", "pyarrow": "pyarrow"}
    return known.get(engine_of(frame), "polars")


def with_plain_names(frame: Frame) -> Frame:
    """The frame with names that its engine cannot misread, as Spark does key_resp.rt."""
    if engine_of(frame) != "pyspark":
        return frame
    native = frame.to_native()
    return nw.from_native(native.toDF(*(f"c{i}" for i in range(len(native.columns)))))


def as_strings(frame: Frame, column: nw.Expr) -> nw.Expr:
    """A column as text, from which every engine will trim the same spaces."""
    text = column.cast(nw.String)
    return (
        text if engine_of(frame) in ("polars", "pandas", "dask") else text.str.strip_chars(_SPACES)
    )


def numbered(frame: Frame) -> Frame:
    """The frame with each row's position as "row", if its engine can tell that cheaply."""
    if isinstance(frame, nw.DataFrame):
        return frame.with_row_index("row")
    if engine_of(frame) == "polars":
        return nw.from_native(frame.to_native().with_row_index("row"))
    return frame


def first_row(query: FrameT) -> FrameT:
    """A query for one row, which is the same one each time."""
    return (query if has_row_order(query) else query.sort(query.collect_schema().names())).head(1)


def aggregate(
    frame: nw.LazyFrame[Any], keys: list[str], sums: list[str], moments: list[str]
) -> nw.LazyFrame[Any]:
    """A query for totals. Dask's planner fails on the join that moments need, so there each
    partition is totalled alone, and the parts are merged on the workers in a fixed order."""
    if not moments or engine_of(frame) != "dask":
        return totals.aggregate(frame, keys, sums, moments)

    def of_partition(rows: Any) -> Any:
        return totals.aggregate(nw.from_native(rows), keys, sums, moments).to_native()

    def merged(parts: Any) -> Any:
        table = totals.merge(pl.from_pandas(parts), keys, sums, moments)
        return table.select(list(parts)).to_pandas()

    return nw.from_native(frame.to_native().reduction(of_partition, aggregate=merged))


def in_polars(source: Source, refusal: str) -> Source:
    """The source with batches that are polars frames, if its rows are on this side of an engine."""
    if not source.is_whole:
        return source
    [whole] = source.batches()
    native = whole.frame.to_native()
    if isinstance(whole.frame, nw.DataFrame):
        batch = replace(whole, frame=nw.from_native(collect(whole.frame.lazy(), streaming=False)))
        return replace(source, batches=lambda: iter([batch]))
    if not isinstance(native, pl.LazyFrame):
        raise DataError(
            f"{refusal} from a frame of {engine_of(whole.frame)}, whose rows stay in that engine. "
            "Do that step there, or collect the frame first, as with .pl() in DuckDB, .compute() "
            "in Dask or .toPandas() in Spark."
        )

    def part(start: int, frame: pl.DataFrame) -> Batch:
        return Batch(nw.from_native(frame), lambda row: whole.place(start + row), whole.decimals)

    def batches() -> Iterator[Batch]:
        start = 0
        for frame in native.collect_batches(chunk_size=LAZY_ROWS):
            yield part(start, frame)
            start += len(frame)

    return replace(source, batches=batches, is_whole=False)


def collect(query: nw.LazyFrame[Any], streaming: bool) -> pl.DataFrame:
    """Run a narwhals query in its own engine. `streaming` chooses between those of polars."""
    native = query.to_native()
    if isinstance(native, pl.LazyFrame):
        return native.collect(engine="streaming" if streaming else "in-memory")
    if engine_of(query) == "duckdb":
        return pl.DataFrame(native)  # narwhals would need pyarrow, which DuckDB does not bring.
    frame = query.collect()
    if not frame.implementation.is_pandas_like():
        return frame.to_polars()
    return pl.DataFrame(map(_from_pandas, frame.iter_columns()))


def _from_pandas(column: nw.Series[Any]) -> pl.Series:
    """polars' own conversion needs pyarrow."""
    is_text = column.dtype in (nw.String, nw.Object)
    if not is_text and (column.dtype.is_float() or not column.null_count()):
        return pl.Series(column.name, column.to_numpy())
    cells = column.to_list()
    for row in column.is_null().to_numpy().nonzero()[0]:
        cells[row] = None
    return pl.Series(column.name, cells, pl.String if is_text else None)
