"""Rows with one field more than their header: a row name, as R writes it, or a last separator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pseudocount.errors import DataError
from pseudocount.tables.spelling import is_number
from pseudocount.tables.splitting import Record, Splitter


@dataclass(frozen=True)
class ExtraField:
    """Where the field is. If it is at neither end, a row that has one is an error."""

    leads: bool = False
    trails: bool = False
    notices: Sequence[str] = ()


def find_extra_field(
    header: Record, body: Sequence[Record], text: str, splitter: Splitter
) -> ExtraField:
    """Row names are distinct, and are numbers or in quotes. R quotes text, and not numbers."""
    width, mark = len(header.cells), splitter.separator
    rows = [row for row in body if len(row.cells) == width + 1]
    if not rows or any(row.filled > 1 and len(row.cells) != width + 1 for row in body):
        return ExtraField()
    trails = not any(row.cells[-1] for row in rows)
    firsts = [row.cells[0] for row in rows]
    if header.end < header.line or len(set(firsts)) < len(firsts) or not all(firsts):
        return ExtraField(trails=trails)

    lines = text.split("\n", rows[0].line)
    written = lines[rows[0].line - 1]
    is_quoted = lines[header.line - 1].startswith('"') and written.startswith('"')
    is_numbered = all(map(str.isdecimal, firsts))
    said = f"{splitter.file.at(rows[0].line)}: every row has one field more than the header"
    mend = "If the first holds row names, start the header with a name for them."
    if not trails:
        is_split = mark == "," and all(map(_may_be_split, rows))
        if not (is_quoted or (is_numbered and len(rows) > 1 and not is_split)):
            return ExtraField()
    elif not (is_quoted and any(map(is_number, written.split(mark)))):
        doubt = f"{said}, which was taken for an empty last one. {mend}"
        return ExtraField(trails=True, notices=[doubt] * (is_numbered or is_quoted))
    elif not is_numbered:
        raise DataError(
            f"{said}, and the last is empty. {mend} Otherwise end the header with a separator."
        )
    said = "Left out the first field of each row as a row name, since the header is one short."
    return ExtraField(leads=True, notices=[said])


def _may_be_split(row: Record) -> bool:
    """Whether a comma in the row may be a decimal or thousands mark, or part of a text."""
    if any("." in cell and is_number(cell) for cell in row.cells):
        return False
    return any(
        b.startswith(" ") or (a.lstrip("-").isdecimal() and b.isdecimal())
        for a, b in pairwise(row.cells)
    )
