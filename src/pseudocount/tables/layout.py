"""How a text file is laid out: its separator, its header and its decimal marks."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from pseudocount.errors import DataError, ParameterError
from pseudocount.tables import headers
from pseudocount.tables.extra_field import find_extra_field
from pseudocount.tables.paths import EmptyFile, File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Wanted
from pseudocount.tables.spelling import (
    MISSING,
    NUMBER,
    NoSuchColumn,
    counted,
    find_column,
    is_number,
    listed,
    name_key,
    number_pattern,
    quoted,
)
from pseudocount.tables.splitting import Record, Splitter, records
from pseudocount.tables.where import Condition

#: The header is looked for in this many rows.
HEADER_ROWS = 200
#: Decimal marks and an extra field are judged from this many rows.
SAMPLE_ROWS = 5_000
_SEPARATORS = "\t;,|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Layout:
    splitter: Splitter
    #: Whether lines end with a carriage return alone.
    returns: bool
    #: The header and the rows of descriptions below it. The data start after the last.
    heads: Sequence[Record]
    #: The name of each field of a row, which is "" for a row name.
    names: Sequence[str]
    #: Whether the rows end with a separator that the header lacks.
    trailing: bool
    positions: dict[str, int]
    decimals: dict[str, str]
    #: The wanted columns that hold numbers, whether or not they are read as such.
    numeric: set[str]
    conditions: Sequence[Condition]
    notices: Sequence[str]


def find_layout(sample: str, file: File, wanted: Wanted, options: ReadOptions) -> Layout:
    """The layout of a file that starts with `sample`. Its header has the wanted names."""
    if sample.startswith("*** Header Start ***"):
        raise DataError(
            f"{file.at(1)}: this is an E-Prime log, which is not a table. Open its .edat file in "
            "E-DataAid, and export that as tab-separated text."
        )
    text = sample.replace("\r\n", "\n").replace("\r", "\n")
    tables = [_Table.of(text, mark, wanted, options) for mark in _separators(text, options)]
    if not (found := [table for table in tables if table]):
        raise EmptyFile(f"{file} is empty.")
    best = max(found, key=lambda table: table.rank)
    header, separator = best.header, best.separator
    notices = []
    if best.titles:
        line = file.at(header.line).rpartition(", ")[2]
        place = "the data, which start" if options.columns else "the header, which is"
        notices.append(f"Left out {counted(best.titles, 'row')} above {place} on {line}.")

    splitter = Splitter(file, separator, len(header.cells))
    body, returns = _body(sample, header, splitter)
    if options.columns:
        _check_width(header, body, file)
        headers.check_no_header(header.cells, body, file)
    extra = find_extra_field(header, body, text, splitter)
    names = [""] * extra.leads + header.cells
    splitter = replace(splitter, width=len(names) + extra.trails)
    notices += extra.notices
    positions = _positions(header, names, body, file, wanted)

    described = 0
    if not options.columns:
        described, said = headers.descriptions(header, body, file)
        if not extra.leads:
            notices += headers.check_header(header, body[described:], file)
        notices += said
    heads, body = [header, *body[:described]], body[described:]
    decimals = {
        name: options.decimal or _decimal_mark(body, positions[name], name, file, separator)
        for name in wanted.numeric
    }
    numeric = {name for name, i in positions.items() if name in decimals or _has_numbers(body, i)}
    where = [options.where] if isinstance(options.where, str) else options.where
    tested = list(map(Condition.parse, where))
    return Layout(
        splitter, returns, heads, names, extra.trails, positions, decimals, numeric, tested, notices
    )


def _separators(text: str, options: ReadOptions) -> list[str]:
    """The separator that was given, or those to try. The first serves a file of one column."""
    if options.separator is None:
        first = ";" if options.decimal == "," else ","
        return [first, *(mark for mark in _SEPARATORS + " " if mark in text and mark != first)]
    separator = _SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ParameterError(
            f"The separator must be one character, such as ';', or 'tab', "
            f"not {quoted(options.separator)}."
        )
    return [separator]


@dataclass(frozen=True)
class _Table:
    """What one separator makes of a text."""

    separator: str
    header: Record
    titles: int
    #: The wanted names in the header, the share of rows that fit it, and its number of names.
    rank: tuple[int, float, int]

    @classmethod
    def of(cls, text: str, mark: str, wanted: Wanted, options: ReadOptions) -> _Table | None:
        rows = [row for row in islice(records(text, mark), HEADER_ROWS) if row.filled]
        if not rows:
            return None
        keys = set() if options.columns else {name_key(name) for name in wanted.names}

        spellings = {cell for row in rows for cell in row.cells}
        named = {cell: key for cell in spellings if (key := name_key(cell)) in keys}

        def held(row: Record) -> int:
            return len({named[cell] for cell in named.keys() & row.cells})

        if options.columns:  # The header ends above the first row that is more than a title.
            first = next((row for row in rows if len(row.cells) > 1), rows[0])
            line = (first if len(options.columns) > 1 else rows[0]).line
            header = Record(line, line - 1, list(options.columns))
        elif not keys:
            header = _unnamed_header(rows)
        else:
            header = max(_possible_headers(rows, keys), key=lambda row: (held(row), row.filled))
        width = len(header.cells)
        widths = [len(row.cells) for row in rows if row.line > header.end]
        fits = sum(1 < width <= one <= width + 1 for one in widths) / max(len(widths), 1)
        # Spaces also stand inside cells and align columns, so they must give a perfect table.
        is_perfect = fits == 1 and len({*widths}) == 1 and header.filled == width
        if mark == " " and options.separator is None and not is_perfect:
            return None
        titles = sum(row.line < header.line for row in rows)
        filled = min(widths[0], width) if options.columns else header.filled
        return cls(mark, header, titles, (held(header), fits, filled * (mark != " ")))


def _unnamed_header(rows: Sequence[Record]) -> Record:
    """The header where no name shows it: the widest row, or one just below that names more."""

    def names(row: Record) -> int:  # pandas and R leave the first name empty.
        return len({row.cells[0], *filter(str.strip, row.cells)})

    at = 0
    for row in _possible_headers(rows, set()):
        i, above = rows.index(row), rows[at]
        # Row names make the data one wider than the header.
        if above.filled > 1 and len(row.cells) == len(above.cells) + 1:
            alike = headers.resembles_data(row, rows[i + 1 :])
            if 2 * sum(alike) > len(alike):
                continue
        at = i
    for i, row in enumerate(rows[at + 1 : at + 1 + headers.DESCRIPTION_ROWS], at + 1):
        # Types, or headings over several columns, repeat or leave gaps where names do not.
        is_distinct = names(row) >= row.filled and 2 * names(row) >= 3 * names(rows[at])
        if is_distinct and headers.names_numbers(row, rows[i + 1 :]):
            return row
    return rows[at]


def _possible_headers(rows: Sequence[Record], keys: set[str]) -> Iterator[Record]:
    def heads_numbers(i: int) -> bool:
        named = [j for j, cell in enumerate(rows[i].cells) if name_key(cell) in keys]
        if not named or NUMBER.match(rows[i].cells[named[0]].strip()):
            return False
        below = (cell.strip() for row in rows[i + 1 :] for cell in row.cells[named[0] :][:1])
        return is_number(next((cell for cell in below if cell not in MISSING), ""))

    widest = 0
    for i, row in enumerate(rows):
        # One name may also be a value, as "correct" is in a column of correct and incorrect.
        # Then a header must differ from a row of data: wider than those above, or over numbers.
        if len(keys) > 1 or row.filled > widest or heads_numbers(i):
            yield row
        widest = max(widest, len(row.cells) if row.filled > 1 else 1)


def _body(sample: str, header: Record, splitter: Splitter) -> tuple[list[Record], bool]:
    """The first rows below the header, and whether lines end with a carriage return alone."""
    lines = io.StringIO(sample, newline="")
    above = "".join(islice(lines, header.end))
    text = "".join(islice(lines, SAMPLE_ROWS))
    if returns := above.endswith("\r") if above else "\n" not in text:
        text = re.sub("\r\n?", "\n", text)
    try:
        text = splitter.split(text.encode(), header.end + 1, is_last=True).rows.decode()
    except DataError:  # The sample may end inside a cell. Real faults are met again, in order.
        text = re.sub("\r\n?", "\n", text)
    return [row for row in records(text, splitter.separator, header.end) if any(row.cells)], returns


def _check_width(header: Record, body: Sequence[Record], file: File) -> None:
    """Refuse names that were given for another number of columns than the file has."""
    width = len(header.cells)
    row = next((row for row in body if len(row.cells) >= width), body[0])
    if len(row.cells) != width and row.cells[width:] != [""]:
        raise NoSuchColumn(
            f"{file.at(row.line)}: `columns` has {counted(width, 'name')}, but the row "
            f"has {counted(len(row.cells), 'field')}: {listed(row.cells)}."
        )


def _positions(
    header: Record, names: Sequence[str], body: Sequence[Record], file: File, wanted: Wanted
) -> dict[str, int]:
    try:
        return {name: find_column(name, names, file.at(header.line)) for name in wanted.names}
    except NoSuchColumn as error:
        hint = ""
        if not file.sheet and (len(names) == 1 or set("".join(names)) & set(_SEPARATORS)):
            hint = " If that is several columns, give the `separator`."
        if header.end >= header.line and any(headers.resembles_data(header, body)):
            hint += f" {headers.NAME_THE_COLUMNS}"
        raise NoSuchColumn(f"{error}{hint}", names, has_rows=bool(body)) from None


def _has_numbers(rows: Sequence[Record], position: int) -> bool:
    cells = {cell.strip() for row in rows for cell in row.cells[position : position + 1]}
    cells -= {*MISSING, "."}
    return bool(cells) and all(map(is_number, cells))


def _decimal_mark(
    rows: Sequence[Record], position: int, name: str, file: File, separator: str
) -> str:
    """The mark that a column shows in a cell where it cannot be a thousands mark."""
    comma_number = re.compile(number_pattern(","))
    doubtful = None
    for row in rows:
        cell = row.cells[position].strip() if position < len(row.cells) else ""
        if re.fullmatch(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}", cell):
            # A point is in doubt only among semicolons, which come with decimal commas.
            if doubtful is None and ("," in cell or separator == ";"):
                doubtful = row.line, cell
        elif "," in cell and comma_number.match(cell):
            return ","
        elif "." in cell and NUMBER.match(cell):
            return "."
    if doubtful:
        line, cell = doubtful
        raise DataError(
            f"{file.at(line)}: {quoted(cell)} in the column {quoted(name)} is ambiguous, as "
            f"{cell[-4]!r} may mark decimals or thousands. For decimals set `decimal` to "
            f"{cell[-4]!r}; otherwise save the file without thousands marks."
        )
    return "."
