"""How a text file is laid out: its separator, its header row and its decimal marks."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from pseudocount.errors import DataError, ParameterError
from pseudocount.tables.paths import EmptyFile, File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Wanted
from pseudocount.tables.spelling import (
    MISSING,
    NUMBER,
    NoSuchColumn,
    counted,
    find_column,
    listed,
    name_key,
    number_pattern,
    quoted,
)
from pseudocount.tables.where import Condition

#: The header is looked for in this many rows.
HEADER_ROWS = 200
#: Decimal marks and a trailing separator are judged from this many rows.
SAMPLE_ROWS = 5_000
_SEPARATORS = "\t;,|"
#: How the two header rows start in the Qualtrics exports that have no row of import ids.
_QUALTRICS = {("V1", "ResponseID"), ("StartDate", "Start Date"), ("ResponseID", "ResponseID")}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Record:
    """A row, with its first and last line in the text, counted from 1."""

    line: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Record
    title_rows: int
    positions: dict[str, int]
    decimals: dict[str, str]
    #: Whether the rows end with a separator that the header lacks.
    trailing: bool
    #: The last line above the data, and how many rows between the header and it describe columns.
    top: int
    described: int
    conditions: Sequence[Condition]


def records(text: str, separator: str) -> Iterator[Record]:
    """The rows of a text, up to the first that cannot be split."""
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    end = 0
    try:
        for cells in reader:
            yield Record(end + 1, reader.line_num, cells)
            end = reader.line_num
    except csv.Error:
        return


def find_layout(text: str, file: File, wanted: Wanted, options: ReadOptions) -> Layout:
    """The layout of a file that starts with `text`. The header is the row with the wanted names."""
    keys = set() if options.columns else {name_key(name) for name in wanted.names}

    def held(row: Record) -> int:
        return len(keys.intersection(map(name_key, row.cells)))

    if text.startswith("*** Header Start ***"):
        raise DataError(
            f"{file.at(1)}: this is an E-Prime log, which is not a table. Open its .edat file in "
            "E-DataAid, and export that as tab-separated text."
        )
    separator = _separator(text, keys, options)
    candidates = list(_possible_headers(text, separator, keys))
    if not candidates:
        raise EmptyFile(f"{file} is empty.")
    header = max(candidates, key=lambda row: (held(row), row.filled, -row.line))
    if options.columns:
        header = _given_header(text, separator, options.columns, file)
    unsplit = len(header.cells) == 1 or set("".join(header.cells)) & set(_SEPARATORS)
    hint = " If that is several columns, give the `separator`." * bool(unsplit and not file.sheet)
    place = file.at(header.line)
    positions = {name: find_column(name, header.cells, place, hint) for name in wanted.names}

    sample = [row for row in islice(records(text, separator), SAMPLE_ROWS) if any(row.cells)]
    body = [row for row in sample if row.line > header.end]
    described = _described(header, body)
    top = body[described - 1].end if described else header.end
    body = body[described:]
    width = len(header.cells)
    decimals = {
        name: options.decimal or _decimal_mark(body, positions[name], name, file, separator)
        for name in wanted.numeric
    }
    trailing = bool(body) and all(row.cells[width:] == [""] for row in body)
    titles = sum(row.line < header.line for row in sample)
    where = [options.where] if isinstance(options.where, str) else options.where
    tested = list(map(Condition.parse, where))
    return Layout(separator, header, titles, positions, decimals, trailing, top, described, tested)


def _given_header(text: str, separator: str, names: Sequence[str], file: File) -> Record:
    """A header of these names, which ends above the first row."""
    first, *below = islice((row for row in records(text, separator) if row.filled), HEADER_ROWS)
    widest = max(first, *below, first, key=lambda row: len(row.cells))
    if len(widest.cells) != len(names) and widest.cells[len(names) :] != [""]:
        raise NoSuchColumn(
            f"{file.at(widest.line)}: `columns` has {counted(len(names), 'name')}, but the row "
            f"has {counted(len(widest.cells), 'field')}: {listed(widest.cells)}."
        )
    same = {*map(name_key, names)} <= {*map(name_key, first.cells)}
    if (same and len(names) > 1) or _is_text_over_numbers(first, below):
        raise DataError(
            f"{file.at(first.line)}: the row {listed(first.cells)} looks like a header. "
            "`columns` is for a file that has none."
        )
    return Record(first.line, first.line - 1, list(names))


def _is_text_over_numbers(row: Record, below: Sequence[Record]) -> bool:
    """Whether some columns hold only numbers below this row, and it has text in all of them."""

    def numbers(rows: Sequence[Record], i: int) -> set[bool]:
        cells = (cell.strip() for one in rows for cell in one.cells[i : i + 1])
        return {bool(NUMBER.match(c.replace(",", "."))) for c in cells if c not in MISSING}

    numeric = [i for i in range(len(row.cells)) if numbers(below, i) == {True}]
    return set().union(*(numbers([row], i) for i in numeric)) == {False}


def _described(header: Record, body: Sequence[Record]) -> int:
    """How many rows of question texts and import ids Qualtrics has put below the header."""
    for i, row in enumerate(body[:2]):
        if re.match(r"""\{["']ImportId["']:""", row.cells[0]):
            return i + 1
    return int(bool(body) and (header.cells[0], body[0].cells[0]) in _QUALTRICS)


def _possible_headers(text: str, separator: str, keys: set[str]) -> Iterator[Record]:
    rows = [row for row in islice(records(text, separator), HEADER_ROWS) if row.filled]

    def heads_numbers(i: int) -> bool:
        named = [j for j, cell in enumerate(rows[i].cells) if name_key(cell) in keys]
        if not named or NUMBER.match(rows[i].cells[named[0]].strip()):
            return False
        below = (cell.strip() for row in rows[i + 1 :] for cell in row.cells[named[0] :][:1])
        first = next((cell for cell in below if cell not in MISSING), "")
        return bool(NUMBER.match(first.replace(",", ".")))

    widest = 0
    for i, row in enumerate(rows):
        # One name may also be a value, as "correct" is in a column of correct and incorrect.
        # Then a header must differ from a row of data: wider than those above, or over numbers.
        if len(keys) > 1 or row.filled > widest or heads_numbers(i):
            yield row
        widest = max(widest, len(row.cells) if row.filled > 1 else 1)


def _separator(text: str, keys: set[str], options: ReadOptions) -> str:
    """The separator that was given, or that of the first line with the most wanted names."""
    if options.separator is not None:
        separator = _SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ParameterError(
                f"The separator must be one character, such as ';', or 'tab', "
                f"not {quoted(options.separator)}."
            )
        return separator
    edge = f'[{_SEPARATORS}"]'
    names = [re.compile(rf"(^|{edge}) ?{re.escape(key)} ?($|{edge})") for key in keys]

    def rank(line: str) -> tuple[int, int]:
        plain = name_key(line.replace("\t", "|"))
        held = sum(bool(name.search(plain)) for name in names)
        marks = sum(map(line.count, _SEPARATORS))
        return held, min(marks, 1) if held else marks

    line = max(text.split("\n", HEADER_ROWS)[:HEADER_ROWS], key=rank)
    line = re.sub('"[^"]*"|[\'"]', "x", line)
    if not set(line) & set(_SEPARATORS):  # One column has nothing to separate.
        return ";" if options.decimal == "," else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(line, _SEPARATORS).delimiter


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
