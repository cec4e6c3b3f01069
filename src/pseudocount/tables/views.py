"""A batch's column as numbers, text or truths, as an expression or `read` needs it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from pseudocount.tables.binary import PAIRS
from pseudocount.tables.expression import View
from pseudocount.tables.spelling import MISSING, number_pattern
from pseudocount.tables.where import ID

#: Comparing a column with each of this many labels is quicker than hashing its cells once.
_FEW = 8
#: They are looked for in this many rows. Any number gives the same result.
_FIRST_ROWS = 1000
_TRUTHS = {label: label == pair[0] for pair in PAIRS[:4] for label in pair}
_TRUTHS |= {"1.0": True, "0.0": False}


def few_labels(cells: pl.Series) -> tuple[str, ...] | None:
    """A column's distinct texts, if its first rows show them all and they are few."""
    labels = sorted(set(cells.head(_FIRST_ROWS).to_list()) - {None})
    if len(labels) > _FEW or sum((cells == label).sum() for label in labels) < cells.count():
        return None
    return tuple(labels)


def _each(distinct: pl.Series, view: View, decimal: str) -> pl.Series:
    return _cleaned(distinct) if view == "text" else _numbers(distinct, decimal, view != "amount")


@lru_cache(maxsize=256)
def _each_of_few(labels: tuple[str, ...], view: View, decimal: str) -> pl.Series:
    return _each(pl.Series(labels, dtype=pl.String), view, decimal)


def _by_distinct(cells: pl.Series, view: View, decimal: str = ".") -> pl.Series:
    """A view of text, worked out for each distinct cell. Most often it changes none."""
    if (labels := few_labels(cells)) is not None:
        distinct, found = pl.Series(labels, dtype=pl.String), _each_of_few(labels, view, decimal)
    else:
        distinct = cells.unique().drop_nulls()
        found = _each(distinct, view, decimal)
    if found.null_count() == len(found):
        return found.clear(len(cells)).alias(cells.name)
    if found.equals(distinct, check_dtypes=True):
        return cells
    return cells.replace_strict(distinct, found, default=None)


def _cleaned(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars().str.normalize("NFC")
    return cells.set(cells.is_in(MISSING).fill_null(False), None)


def text(cells: pl.Series) -> pl.Series:
    """Labels without outer spaces, in Unicode's composed form, and null where missing."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return _by_distinct(cells, "text") if cells.dtype == pl.String else cells.cast(pl.String)


def plain_numbers(cells: pl.Series, decimal: str) -> pl.Series | None:
    """Text as numbers, in one quick step, if each cell is plainly a number or missing."""
    if decimal != ".":
        return None
    found = cells.cast(pl.Float64, strict=False)
    if not math.isfinite(found.sum()):  # That is the quickest test of all cells.
        if found.is_infinite().any():
            return None
        found = found.fill_nan(None)
    if found.null_count() > cells.null_count():
        others = cells.filter(found.is_null()).drop_nulls()
        if not others.is_in(MISSING).all():
            return None
    return found


def _numbers(cells: pl.Series, decimal: str, ids: bool) -> pl.Series:
    """The cells that are numbers. `ids` says whether those such as 007 count."""
    cells = cells.str.strip_chars()
    valid = cells.str.contains(number_pattern(decimal))
    valid = valid if ids else valid & ~cells.str.contains(ID)
    cells = cells.set(~valid.fill_null(False), None)
    return cells.str.replace(decimal, ".", literal=True).cast(pl.Float64)


def viewed(cells: pl.Series, view: View, decimal: str) -> pl.Series:
    """The cells in one view, and null where a cell has no such reading."""
    if view == "text":
        return text(cells)
    if view == "truth":
        words = text(cells).str.to_lowercase()
        return words.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    if cells.dtype != pl.String:
        if view in ("any", "order") and not cells.dtype.is_float():
            return cells
        # By its shortest spelling, a float32 of 0.1 is the 0.1 that an expression has.
        numbers = (cells.cast(pl.String) if cells.dtype == pl.Float32 else cells).cast(pl.Float64)
        if view == "amount" and cells.dtype.is_integer():
            return numbers.set((numbers.abs() >= 2**53).fill_null(False), None)
        return numbers.fill_nan(None)
    if view != "amount" and (found := plain_numbers(cells, decimal)) is not None:
        return found
    return _by_distinct(cells, view, decimal)


@dataclass(frozen=True)
class Contents:
    """What the cells of a text column have shown, over any number of batches."""

    any_number: bool = False
    all_numbers: bool = True
    all_whole: bool = True
    all_truths: bool = True

    def with_cells(self, cells: pl.Series, decimal: str) -> Contents:
        labels = text(cells.unique()).drop_nulls()
        return Contents(
            self.any_number or bool(_numbers(labels, decimal, True).count()),
            self.all_numbers and not _numbers(labels, decimal, False).has_nulls(),
            self.all_whole and labels.str.contains("^[+-]?[0-9]+$").all(),
            self.all_truths and labels.str.to_lowercase().is_in(["true", "false"]).all(),
        )

    def view(self, asked: View) -> View:
        """The view that "any" or "order" comes to for this column."""
        if self.all_numbers or (asked == "order" and self.any_number):
            return "number"
        return "truth" if self.all_truths else "text"

    def typed(self, cells: pl.Series, decimal: str) -> pl.Series:
        """The cells in the type that suits them all."""
        found = viewed(cells, self.view("any"), decimal)
        return found.cast(pl.Int64) if self.all_whole and found.dtype.is_float() else found
