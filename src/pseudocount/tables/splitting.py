"""Where the rows and cells of a text end. Programs that quote nothing leave this in doubt."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.paths import File
from pseudocount.tables.spelling import MISSING, is_number, quoted

LONGEST_ROW = 16 << 20
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


@dataclass(frozen=True)
class Record:
    """A row, with its first and last line in the text, counted from 1."""

    line: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - [*map(str.strip, self.cells)].count("")


def records(text: str, separator: str, above: int = 0) -> Iterator[Record]:
    """The rows of a text that has lines `above` it, up to the first that cannot be split."""
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    end = above
    try:
        for cells in reader:
            yield Record(end + 1, above + reader.line_num, cells)
            end = above + reader.line_num
    except csv.Error:
        return


@dataclass(frozen=True)
class Block:
    """Whole rows as strict CSV with line feeds, and the text after them."""

    rows: bytes
    rest: bytes = b""
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Splitter:
    """Makes strict CSV of text. The number of fields in the header settles what is in doubt."""

    file: File
    separator: str
    width: int

    def split(self, text: bytes, line: int, is_last: bool) -> Block:
        """The whole rows at the start of a text, which starts on this line."""
        end = len(text) if is_last else text.rfind(b"\n") + 1
        if len(text) - text.rfind(b"\n") > LONGEST_ROW:
            place = self.file.at(line + text.count(b"\n"))
            raise DataError(f"{place}: the row is longer than {LONGEST_ROW >> 20} MB.")
        rows, rest = self._line_feeds(text[:end]), text[end:]
        if b'"' not in rows:
            return Block(rows, rest)
        block = self._strict(rows if rows.endswith(b"\n") else rows + b"\n", line, is_last)
        return Block(block.rows, block.rest + rest, block.notices)

    def _line_feeds(self, text: bytes) -> bytes:
        """A lone carriage return ends a row only in a line with too many fields for one."""

        def mended(line: bytes) -> bytes:
            inner = line.strip(b"\r")
            if b"\r" in inner and inner.count(self.separator.encode()) < self.width > 1:
                return inner.replace(b"\r", b" ")
            return line.replace(b"\r", b"\n")

        if b"\r" in text:
            plain = text.translate(None, b"\r")
            if len(text) - len(plain) == text.count(b"\r\n"):
                return plain
            return b"\n".join(map(mended, text.replace(b"\r\n", b"\n").split(b"\n")))
        return text

    def _strict(self, text: bytes, line: int, is_last: bool) -> Block:
        """The text with quotes around each cell in which a quote is an ordinary character."""
        mark = rf"\x{ord(self.separator):02x}"
        bare = rf'[^"\n{mark}]*'
        start = self._sound(text, mark, bare)
        if start == len(text):
            return Block(text)
        cell = b"(?:%b|%b+)" % (_QUOTED, bare.encode())
        cells = b"(?:%b%b)*+" % (cell, mark.encode())
        whole_row = re.compile(cells + cell + b"\n")
        open_row = re.compile(cells + _QUOTED[:-1] + rb"\Z")
        parts, notices = [text[:start]], []
        line += text.count(b"\n", 0, start)
        while start < len(text):
            end = text.index(b"\n", start) + 1
            if match := whole_row.match(text, start):
                row = match[0]
                if match.end() > end:
                    row, said = self._spanning(row, line)
                    notices += said
                end = match.end()
            elif not is_last and len(text) - start <= LONGEST_ROW and open_row.match(text, start):
                break
            else:
                row = self._literal(text[start : end - 1], line)
            parts.append(row)
            start, line = end, line + row.count(b"\n")
        return Block(b"".join(parts), text[start:], notices[:1])

    def _sound(self, text: bytes, mark: str, bare: str) -> int:
        """How many bytes at the start need no mending. For most files that is all, found fast."""
        whole = pl.Series([text]).cast(pl.String)

        def after_rows(inside: str) -> int:
            cell = f'(?:"(?:{inside}|"")*"|{bare})'
            rest = whole.str.replace(rf"^(?:(?:{cell}{mark})*{cell}\n)*", "")
            return len(text) - int(rest.str.len_bytes()[0])

        if (single := after_rows(r'[^"\n]')) == len(text):
            return single
        strict = after_rows('[^"]')
        # A row of several lines can hide others only if two of its lines are as wide as a row.
        lines = pl.Series("line", [text[single:strict]]).cast(pl.String).str.split("\n").explode()
        quotes, marks = (
            pl.col("line").str.count_matches(one, literal=True) for one in ('"', self.separator)
        )
        row = (quotes.cum_sum() % 2 == 0).shift(fill_value=True).cum_sum()
        hides = lines.to_frame().select(row.filter(marks + 1 >= self.width).is_duplicated().any())
        return single if hides.item() else strict

    def _cells(self, line: bytes) -> list[str]:
        """A line's cells. Quotes count only where they enclose a whole cell."""
        mark = re.escape(self.separator)
        pad = "" if self.separator == " " else " *+"
        cell = rf'(?:{pad}"((?:[^"]|"")*+)"{pad}|([^{mark}]*)){mark}'
        found = re.findall(cell, line.decode() + self.separator)
        return [inside.replace('""', '"') or bare for inside, bare in found]

    def _literal(self, line: bytes, number: int) -> bytes:
        """A line with a stray quote, as strict CSV. It must be a full row, not a part of one."""
        cells = self._cells(line)
        if len(cells) < self.width:
            raise DataError(
                f"{self.file.at(number)}: the row {quoted(line.decode())} has a quote that is not "
                "closed or is in the middle of a cell, and too few fields. A cell that holds a "
                'quote is written in quotes, with its own doubled: "5"" disk".'
            )
        written = ('"{}"'.format(cell.replace('"', '""')) if cell else "" for cell in cells)
        return self.separator.join(written).encode() + b"\n"

    def _spanning(self, row: bytes, number: int) -> tuple[bytes, list[str]]:
        """A row of several lines, or those lines as rows if two stray quotes joined them."""
        lines = row.split(b"\n")[:-1]
        if lines[0].count(self.separator.encode()) + 1 < self.width:
            return row, []
        first, *later = (self._cells(line) for line in lines if line)
        full = [cells for cells in later if self.width <= len(cells) == len(first)]
        columns = [
            [cell.strip() for cell in column if cell.strip() not in MISSING]
            for column in zip(first, *full, strict=True)
            if '"' not in "".join(column)
        ]
        numbers = [[is_number(cell) for cell in column] for column in columns]
        alike = any(sum(one) > 1 for one in numbers) or any(len({*c}) < len(c) for c in columns)
        if 2 * len(full) < len(later) or (any(map(any, numbers)) and not alike):
            return row, []
        place = self.file.at(number)
        said = f"{place}: a quoted cell runs over {len(lines)} lines that look like rows."
        if not alike:
            return row, [f"{said} It was read as one cell. If they are rows, remove the quotes."]
        if len(full) < len(later):
            raise DataError(f"{said} If they are rows, remove the quotes.")
        rows = b"".join(self._literal(line, number) if line else b"\n" for line in lines)
        return rows, [f"{said} They were read as rows, and the quotes as ordinary characters."]
