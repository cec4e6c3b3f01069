"""Which reader opens which input. A new file format is one entry in `READERS`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.frames import open_frame, open_mapping, select_wanted
from pseudocount.tables.joined import join, with_constants
from pseudocount.tables.packages import open_readstat, refuse_matlab
from pseudocount.tables.paths import EmptyFile, File, find_files, names_files
from pseudocount.tables.r_data import open_r
from pseudocount.tables.records import open_json
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Batch, Source, Wanted
from pseudocount.tables.spelling import NoSuchColumn, name_key, quoted
from pseudocount.tables.text import open_text
from pseudocount.tables.workbook import open_workbook

BATCH_ROWS = 2_000_000
#: The column that holds the name of each row's file.
FILE_COLUMN = "file"
_HAS_NAMES = "names its own columns. `columns` is for a text file or a workbook with no header."


def open_parquet(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    def run(step: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        try:
            return step()
        except pl.exceptions.PolarsError as error:
            raise DataError(f"{file} cannot be read as Parquet: {error}") from error

    scan = pl.scan_parquet(file.path.absolute(), glob=False)
    rows = run(scan.select(pl.len()).collect).item()
    chosen = select_wanted(nw.from_native(scan), wanted, str(file)).to_native()
    decimals = dict.fromkeys(wanted.numeric, options.decimal or ".")

    def batch(start: int) -> Batch:
        frame = nw.from_native(run(chosen.slice(start, BATCH_ROWS).collect))
        return Batch(frame, lambda row: f"{file}, row {start + row + 1}", decimals)

    def batches() -> Iterator[Batch]:
        return map(batch, range(0, rows, BATCH_ROWS))

    return Source(str(file), batches, header=scan.collect_schema().names(), size=rows / BATCH_ROWS)


READERS = {
    "text": open_text,
    "json": open_json,
    "parquet": open_parquet,
    "spss": open_readstat,
    "stata": open_readstat,
    "r": open_r,
    "matlab": refuse_matlab,
    "workbook": open_workbook,
}


def open_source(source: Any, wanted: Wanted, options: ReadOptions) -> Source:
    if not names_files(source):
        if options.columns:
            raise DataError(f"This table {_HAS_NAMES}")
        return _open_table(source, wanted, options)
    files = find_files(source)
    if len(files) == 1:
        return _open_file(files[0], files[0].path.name, wanted, options)
    return join(files, lambda file, name: _open_file(file, name, wanted, options), wanted)


def _open_table(table: Any, wanted: Wanted, options: ReadOptions) -> Source:
    read = open_mapping if isinstance(table, Mapping) else open_frame
    absent = []
    for name in wanted.constants:
        try:
            read(table, Wanted([name], []), options)
        except NoSuchColumn:
            absent.append(name)
    if len(absent) == len(wanted.names):  # Some column has to say how many rows there are.
        absent = []
    return _completed(read(table, wanted.without(absent), options), wanted, absent)


def _open_file(file: File, name: str, wanted: Wanted, options: ReadOptions) -> Source:
    """One file. Its own columns go before the column of its name, and before numbers."""
    with file.errors():
        if file.path.suffix.lower() == ".zip" or (
            file.is_packed and file.format not in ("text", "json")
        ):
            raise DataError(f"{file} is an archive. Unpack it first.")
        if not file.path.stat().st_size:
            raise EmptyFile(f"{file} is empty.")
        if options.columns and file.format not in ("text", "workbook"):
            raise DataError(f"{file} {_HAS_NAMES}")
        lacking = set(map(name_key, wanted.lacking.get(file.path, ())))
        empty = {name: wanted.raw(name) for name in wanted.names if name_key(name) in lacking}
        read, wanted = READERS[file.format], wanted.without(empty) if empty else wanted
        absent = [n for n in wanted.names if n in wanted.constants or name_key(n) == FILE_COLUMN]
        if len(set(absent)) == len(wanted.names):
            absent = []
        source = read(file, wanted.without(absent), options)
        header = set(map(name_key, source.header)) if absent else set()
        if any(name_key(one) in header for one in absent):
            absent = [one for one in absent if name_key(one) not in header]
            source = read(file, wanted.without(absent), options)
    source = with_constants(source, dict.fromkeys(empty.values(), ""))
    return _completed(source, wanted, absent, name)


def _completed(source: Source, wanted: Wanted, absent: Sequence[str], file: str = "") -> Source:
    """The source with the columns that it lacks: numbers, and the name of its file."""
    values: dict[str, float | str] = {}
    for name in absent:
        number = float(name) if name in wanted.constants and name in wanted.numeric else name
        values[wanted.raw(name)] = number if name in wanted.constants else file
    said = [
        f"Took {quoted(name)} for the column of that name, not for a number."
        for name in wanted.constants
        if name not in absent
    ]
    return with_constants(replace(source, notices=(*source.notices, *said)), values)
