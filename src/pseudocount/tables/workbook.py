"""Workbooks. A sheet is turned into CSV, so that it is laid out by the same rules as text."""

from __future__ import annotations

import re
import zipfile
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Source, Wanted
from pseudocount.tables.spelling import NoSuchColumn, listed, name_key, quoted, suggestion
from pseudocount.tables.text import open_text

if TYPE_CHECKING:
    from fastexcel import ExcelReader

MOST_BYTES = 2 << 30
MOST_CELLS = 100_000_000


def open_workbook(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    import fastexcel

    try:
        _check_size(file)
        book = fastexcel.read_excel(file.path)
        names = book.sheet_names
        if options.sheet is not None:
            names = [_chosen(file, names, options.sheet)]
        found, failures = {}, []
        for name in names:
            if rows := _as_csv(book, name):
                sheet = File(file.path, f"{file}, sheet {quoted(name)}", rows)
                try:
                    found[name] = open_text(
                        sheet, wanted, replace(options, separator=",", encoding="utf-8")
                    )
                except NoSuchColumn as error:
                    failures.append(str(error))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"{file} cannot be read as a workbook: {cause}") from error
    if len(found) > 1:
        raise DataError(
            f"{file}: the sheets {listed(list(found))} all have these columns. "
            "Choose one with `sheet`."
        )
    if not found:
        raise DataError("\n".join(failures[:5]) or f"{file}: {listed(names)} is empty.")
    [(name, source)] = found.items()
    said = [f"Read the sheet {quoted(name)}, which has the columns."] if failures else []
    return replace(source, notices=(*said, *source.notices))


def _chosen(file: File, names: list[str], sheet: str) -> str:
    for name in names:
        if name_key(name) == name_key(sheet):
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise DataError(
        f"{file}: there is no sheet {quoted(sheet)}.{suggestion(sheet, names)} "
        f"The sheets are {listed(names)}."
    )


def _check_size(file: File) -> None:
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise DataError(f"{file} unpacks to more than 2 GB. Save the sheet as CSV.")
        for name in archive.namelist():
            with archive.open(name) as part:
                span = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', part.read(4096))
            # The whole rectangle is held in memory, however few of its cells are filled.
            if span and int(span[2]) * _column_number(span[1]) > MOST_CELLS:
                raise DataError(
                    f"{file} has a sheet that reaches to {(span[1] + span[2]).decode()}, past "
                    f"{MOST_CELLS:,} cells. Delete the stray cells, or save the table as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def _as_csv(book: ExcelReader, name: str) -> bytes:
    """A sheet with one line for each row. No type is guessed, which would blank late text."""
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    # As text, fastexcel rounds a number to nine decimal places.
    exact = pl.DataFrame(
        number.cast(pl.String)
        .zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
        .str.replace_all("[\r\n]+", " ")
        for text, number in zip(texts, numbers, strict=True)
    )
    return b"" if exact.is_empty() else exact.write_csv(include_header=False).encode()
