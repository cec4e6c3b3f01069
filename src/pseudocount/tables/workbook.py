"""Workbooks. A sheet is turned into CSV, so that it is laid out by the same rules as text."""

from __future__ import annotations

import re
import zipfile
from dataclasses import replace
from typing import IO, TYPE_CHECKING
from xml.parsers import expat

import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.choice import one_table
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Source, Wanted
from pseudocount.tables.spelling import quoted
from pseudocount.tables.text import open_text

if TYPE_CHECKING:
    from fastexcel import ExcelReader

MOST_BYTES = 2 << 30
MOST_CELLS = 100_000_000


def open_workbook(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    import fastexcel

    def read(name: str) -> Source | None:
        if not (rows := _as_csv(book, name)):
            return None
        sheet = File(file.path, f"{file}, sheet {quoted(name)}", rows)
        return open_text(sheet, wanted, replace(options, separator=",", encoding="utf-8"))

    try:
        _check_size(file)
        book = fastexcel.read_excel(file.path)
        return one_table(file, "sheet", book.sheet_names, options.sheet, read)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, expat.ExpatError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"{file} cannot be read as a workbook: {cause}") from error


def _check_size(file: File) -> None:
    """The rectangle round the filled cells is held in memory, however few they are."""
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise DataError(f"{file} unpacks to more than 2 GB. Save the sheet as CSV.")
        for name in archive.namelist():
            with archive.open(name) as part:
                span = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', part.read(4096))
                # The sheet's own account is quick to read, but counts cells with only a format.
                if span and _cells(span[1].decode(), int(span[2])) > MOST_CELLS:
                    part.seek(0)
                    column, row = _filled_corner(part)
                    if _cells(column, row) > MOST_CELLS:
                        raise DataError(
                            f"{file} has a sheet that reaches to {column}{row}, past "
                            f"{MOST_CELLS:,} cells. Delete the stray cells, or save the table as "
                            "CSV."
                        )


def _filled_corner(sheet: IO[bytes]) -> tuple[str, int]:
    """The last column and the last row in which a cell has a value."""
    cell, column, row = "", "A", 1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell, column, row
        if tag == "c":
            cell = attributes.get("r", "")
        elif tag in ("v", "is") and (place := re.fullmatch("([A-Z]+)([0-9]+)", cell)):
            column = max(column, place[1], key=lambda letters: (len(letters), letters))
            row = max(row, int(place[2]))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(sheet)
    return column, row


def _cells(column: str, row: int) -> int:
    """How many cells there are from A1 to this one."""
    return row * sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(column)))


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
