"""Whether a row names columns, describes them or is data, judged from the rows below it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from pseudocount.errors import DataError
from pseudocount.tables.paths import File
from pseudocount.tables.spelling import MISSING, counted, is_number, listed, name_key
from pseudocount.tables.splitting import Record

#: A row is compared with this many rows below it: enough to see a column's usual labels.
COMPARED_ROWS = 100
#: Surveys put up to this many rows of questions, units or ids below the header.
DESCRIPTION_ROWS = 3
NAME_THE_COLUMNS = "If the file has no header, name its columns with `columns`."


def shape(cell: str) -> str:
    """What numbers, dates or numbered ids have in common: 0, 0-0-0 or p0."""
    return "0" if is_number(cell) else re.sub("[0-9]+", "0", cell)


class _Below:
    """The cells of one column below a row, and their shape if most share one with digits."""

    def __init__(self, row: Record, rows: Sequence[Record], column: int) -> None:
        others = islice((one for one in rows if one.cells != row.cells), COMPARED_ROWS)
        cells = (cell.strip() for one in others for cell in one.cells[column : column + 1])
        self.cells = [cell for cell in cells if cell not in MISSING]
        [(usual, count)] = Counter(map(shape, self.cells)).most_common(1) or [("", 0)]
        self.shape = usual if "0" in usual and 2 * count > len(self.cells) else None

    def resembles(self, cell: str) -> bool:
        return cell in self.cells or shape(cell) == self.shape


def _filled(row: Record) -> dict[int, str]:
    return {i: cell.strip() for i, cell in enumerate(row.cells) if cell.strip() not in MISSING}


def resembles_data(row: Record, body: Sequence[Record]) -> list[bool]:
    """Which of a row's cells are like those below. None is, if one is a name above numbers."""
    found = []
    for i, cell in _filled(row).items():
        below = _Below(row, body, i)
        found.append(below.resembles(cell))
        if below.shape == "0" and not found[-1]:
            return [False]
    return found


def names_numbers(row: Record, body: Sequence[Record]) -> bool:
    """Whether a row stands above some column of numbers, and has no cell like those below."""
    columns = [(cell, _Below(row, body, i)) for i, cell in _filled(row).items()]
    return any(below.shape == "0" for _, below in columns) and not any(
        is_number(cell) or below.resembles(cell) for cell, below in columns
    )


def check_header(header: Record, body: Sequence[Record], file: File) -> list[str]:
    """Refuse a header that is a row of data, and give a notice of one that may be."""
    alike, cells = resembles_data(header, body), list(_filled(header).values())
    numbers = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
    # One word may be both a name and a label, as "correct" is.
    if not any(alike) or not (numbers or all(alike) or sum(alike) > 1):
        return []
    said = f"{file.at(header.line)}: the row {listed(header.cells)} looks like data"
    # Items, doses and years name columns in rising order.
    rising = len(numbers) == len(cells) and all(a < b for a, b in pairwise(numbers))
    if all(alike) and len(cells) > 1 and not rising:
        raise DataError(f"{said}, not like a header. {NAME_THE_COLUMNS}")
    return [f"{said}, but was taken for the header. {NAME_THE_COLUMNS}"]


def check_no_header(names: Sequence[str], body: Sequence[Record], file: File) -> None:
    """Refuse a first row that is a header, in a file that was said to have none."""
    first = body[0]
    columns = {cell: _Below(first, body, i) for i, cell in _filled(first).items()}
    numeric = [below.resembles(cell) for cell, below in columns.items() if below.shape == "0"]
    same = len(names) > 1 and {*map(name_key, names)} <= {*map(name_key, first.cells)}
    if same or (numeric and not any(numeric)):
        raise DataError(
            f"{file.at(first.line)}: the row {listed(first.cells)} looks like a header. "
            "`columns` is for a file that has none."
        )


def descriptions(header: Record, body: Sequence[Record], file: File) -> tuple[int, list[str]]:
    """How many rows below the header describe the columns, and a notice of them."""
    # Qualtrics marks its last such row, which shows them even where all answers are text.
    marked = [bool(re.match(r"""\{["']ImportId["']:""", row.cells[0])) for row in body[:2]]
    count = marked.index(True) + 1 if any(marked) else 0
    for top in range(1, min(DESCRIPTION_ROWS, len(body) - 1) + 1):
        if top > count and all(_signs(header, row, body[top:]) > 1 for row in body[:top]):
            count = top
    if count:
        return count, [f"Left out {counted(count, 'more header row')}, of text about the columns."]
    # One sign is too few: a first trial may have "timeout" in the only column of numbers.
    if body and len(_filled(body[0])) > 1 and _signs(header, body[0], body[1:]):
        return 0, [
            f"{file.at(body[0].line)}: the row {listed(body[0].cells)} looks like a second "
            "header, but was read as data. If it is none, leave it out with `where`."
        ]
    return 0, []


def _signs(header: Record, row: Record, body: Sequence[Record]) -> int:
    """How many cells show that a row describes columns, or 0 if any is like the data."""
    cells = _filled(row)
    if any(map(is_number, cells.values())):
        return 0
    names = [name_key(name).replace(" ", "") for name in header.cells]
    signs, is_over_numbers = set(), False
    for i, cell in cells.items():
        below = _Below(row, body, i)
        repeats_name = name_key(cell).replace(" ", "") in names[i : i + 1]
        if below.resembles(cell) and not repeats_name:
            return 0
        if below.shape or repeats_name or cell.endswith("?"):
            # One word in several columns, as "timeout", is one sign. A dash for "no unit" is not.
            signs.add(cell if any(map(str.isalpha, cell)) else str(i))
        is_over_numbers |= bool(below.shape and not re.search(r"[^\W0]{2}", below.shape))
    if signs and not row.cells[0].strip() and all(one.cells[0] for one in body[:COMPARED_ROWS]):
        signs.add("")  # An id has no unit.
    return len(signs) * is_over_numbers
