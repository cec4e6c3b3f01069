"""Rows below the header that are not data: blank rows, repeated headers, closing lines, totals."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.headers import shape
from pseudocount.tables.layout import Layout
from pseudocount.tables.spelling import MISSING, is_number, name_key, quoted

#: Closing lines are looked for in this many rows at the end, and summaries in this many.
CLOSING_ROWS, SUMMARY_ROWS = 100, 4
#: Gorilla's last line, which stays between the rows when files are joined by `cat`.
_GORILLA = "END OF FILE"
_REMARK = re.compile(r"\S\s+\S|^[#*=_`-]+$|^#|^(end|eof)$", re.IGNORECASE)
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|sd|sem|std|stdev):?")


def find_margins(
    frame: pl.DataFrame, layout: Layout, last_line: str | None, place: Callable[[int], str]
) -> tuple[dict[str, pl.Series], list[str]]:
    """Masks of the rows to leave out, by the noun under which they are counted, and notices.

    `last_line` is that of the file, if the file ends with these rows.
    """
    if len(layout.names) == 1:  # Here a blank line is a missing value.
        return {}, []
    found, notices = {"repeated header": _repeated(frame, layout)}, []
    second = frame[:, 1]
    if second.has_nulls() or not all(map(str.strip, second.tail(CLOSING_ROWS))):
        empty = pl.exclude(frame.columns[0]).fill_null("").str.strip_chars() == ""
        lone = frame.select(pl.all_horizontal(empty)).to_series()
        text = frame[:, 0].fill_null("").str.strip_chars()
        found["blank row"] = blank = lone & (text == "")
        closing = lone & (text == _GORILLA)
        if last_line is not None:
            rows = _remarks(text, lone, layout)
            is_short = last_line.count(layout.splitter.separator) + 1 < len(layout.names)
            settings = _settings(frame, text, lone, is_short)
            if len(layout.names) > 2:
                rows += settings
            elif settings:  # With two columns, a name and its value are also a full row.
                notices.append(
                    f"{place(settings[0])}: the rows from {quoted(text[settings[0]])} on look like "
                    "closing lines, but were read as data. If they are none, delete them."
                )
            closing = closing.scatter(rows, True) & ~blank if rows else closing
        found["closing line"] = closing
    return {noun: mask for noun, mask in found.items() if mask.any()}, notices


def _repeated(frame: pl.DataFrame, layout: Layout) -> pl.Series:
    """The rows that repeat the header or its descriptions."""
    # The first cell may start with a byte-order mark.
    first, repeats = pl.nth(0).fill_null("").str.strip_prefix("\ufeff"), []
    for head in layout.heads:
        if len(head.cells) > 1 and head.end >= head.line and (frame[:, 1] == head.cells[1]).any():
            cells = list(enumerate(head.cells[: frame.width]))[1:]
            same = (pl.nth(i).fill_null("") == cell for i, cell in cells)
            repeats.append(pl.all_horizontal(first == head.cells[0], *same))
    return frame.select(pl.any_horizontal(repeats)).to_series() if repeats else pl.Series([False])


def _remarks(text: pl.Series, lone: pl.Series, layout: Layout) -> list[int]:
    """The last rows that have only a first cell, which is a remark such as "Exported on Monday"."""
    # If the first column is the only one in use, a label in it is a whole observation.
    if not (any(layout.positions.values()) or layout.decimals):
        return []
    end = start = len(text)
    while start > max(0, end - CLOSING_ROWS) and lone[start - 1]:
        start -= 1
    remarks = [i for i in range(start, end) if _REMARK.search(text[i]) and text[i] not in MISSING]
    return [row for row in remarks if not (text[:start] == text[row]).any()]


def _settings(frame: pl.DataFrame, text: pl.Series, lone: pl.Series, is_short: bool) -> list[int]:
    """The rows of names and values that follow the data and a blank row, as "frameRate,60"."""
    end = len(frame)
    blank = (lone & (text == "")).arg_true()
    for gap in blank.filter(blank.cast(pl.Int64) >= max(1, end - CLOSING_ROWS)):
        rows = [row for row in range(gap + 1, end) if text[row] or not lone[row]]
        if all(lone[row] for row in rows):
            break
        above = text[:gap].filter(text[:gap] != "")
        known = set(map(shape, above.tail(CLOSING_ROWS)))
        if not known or any(not text[row] or shape(text[row]) in known for row in rows):
            continue
        pairs = sum(not any(frame.row(row)[2:]) for row in rows)
        # Rows of data may also have new labels and empty cells, so one more sign is needed.
        has_heading = lone[rows[0]] and lone[:gap].sum() == (text[:gap] == "").sum()
        is_apart = (is_short and len(rows) > 1) or (frame.width > 2 and known == {"0"})
        if (has_heading or is_apart) and 3 * pairs > 2 * len(rows):
            return rows
    return []


def refuse_summary(frame: pl.DataFrame, layout: Layout, place: Callable[[int], str]) -> None:
    """Stop at a last row such as "Total", which would otherwise count as one more observation."""
    if frame.width < 2:
        return
    for row in range(max(2, len(frame) - SUMMARY_ROWS), len(frame)):
        cells = [(cell or "").strip() for cell in frame.row(row)[: len(layout.names)]]
        column = _summary_column(frame, row, cells)
        if column is None:
            continue
        name, label = layout.names[column], cells[column] or "NA"
        if not any(one.settles(name, label) for one in layout.conditions):
            mend = f"Leave it out with `where` {quoted(f'{name}!={label}')}, or " + (
                f"keep it with {quoted(f'{name}!=NA')}." if cells[column] else "fill in that cell."
            )
            shown = cells[column] or layout.splitter.separator.join(cells)
            raise DataError(
                f"{place(row)}: the row {quoted(shown)} looks like a summary of the rows above it. "
                + (mend if name.strip() else "Delete it, or give its column a name.")
            )


def _summary_column(frame: pl.DataFrame, row: int, cells: list[str]) -> int | None:
    """The column whose cell shows a row to be a summary: by its label, or by the lack of one."""

    def is_alone(i: int) -> bool:
        column = frame[:, i].fill_null("").str.strip_chars()
        return (column == cells[i]).sum() == 1

    def adds_up(i: int, or_mean: bool) -> bool:
        above = frame[:row, i].str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
        value, total = float(cells[i].replace(",", ".")), float(above.sum())
        totals = [total, total / max(len(above), 1)][: 1 + or_mean]
        return (
            above.n_unique() > 1
            and (above != 0).sum() > 1
            and any(math.isclose(value, one, rel_tol=1e-6) for one in totals)
        )

    numbers = [i for i, cell in enumerate(cells) if is_number(cell)]
    for i, cell in enumerate(cells):
        # Further right, the word may be a stimulus or an answer, in a row that is like the others.
        if _SUMMARY.fullmatch(name_key(cell)) and is_alone(i):
            is_bare = not any(cells[:i]) or any(not cells[j] and is_alone(j) for j in range(i))
            if is_bare or any(adds_up(j, or_mean=True) for j in numbers if j > i):
                return i
    if not cells[0] and is_alone(0) and any(adds_up(j, or_mean=False) for j in numbers):
        return 0
    return None
