"""The meaning of cells, as narwhals expressions that run in any engine, eager or lazy."""

from __future__ import annotations

from dataclasses import dataclass

import narwhals as nw
from narwhals.dtypes import DType

from pseudocount.tables.request import Kind
from pseudocount.tables.spelling import MISSING, number_pattern

LARGEST_COUNT = 1e15

#: The state of a cell. Those past ABSENT are faults.
GOOD, ABSENT, NOT_NUMBER, NEGATIVE, NOT_POSITIVE, FRACTIONAL, TOO_LARGE, EXCEEDS = range(8)
FAULTS = {
    NOT_NUMBER: "is not a number, or is infinite. Correct it, or empty the cell if it is missing.",
    NEGATIVE: "is negative, and must be 0 or more. If it stands for missing, empty the cell.",
    NOT_POSITIVE: "must be above 0. If it stands for missing, empty the cell.",
    FRACTIONAL: "is not a whole number, as a count must be.",
    TOO_LARGE: "is past 1e15, the largest count that is supported.",
}


@dataclass(frozen=True)
class Cells:
    """One column of a batch. No expression here is ever null, as engines disagree on nulls."""

    name: str
    dtype: DType
    decimal: str = "."
    #: False for floats that are known to be null wherever they are missing.
    may_be_nan: bool = True

    @property
    def is_text(self) -> bool:
        return not (self.dtype.is_numeric() or self.dtype == nw.Boolean)

    def text(self) -> nw.Expr:
        return self.label().str.strip_chars()

    def label(self) -> nw.Expr:
        """The cell as it stands, with a filler where it is null."""
        column = nw.col(self.name)
        if self.is_text:
            return column.fill_null("")
        if self.dtype == nw.Boolean:
            return column.fill_null(False)
        if self.dtype.is_float() and self.may_be_nan:
            return nw.when(self.missing()).then(0.0).otherwise(column).cast(self.dtype)
        return column.fill_null(0)

    def missing(self) -> nw.Expr:
        column = nw.col(self.name)
        if self.is_text:
            return self.text().is_in(MISSING)
        if self.dtype.is_float() and self.may_be_nan:
            return column.is_null() | column.is_nan().fill_null(False)
        return column.is_null()

    def is_number(self) -> nw.Expr:
        if self.is_text:
            return self.text().str.contains(number_pattern(self.decimal))
        return ~self.missing()

    def number(self, valid: nw.Expr) -> nw.Expr:
        """The cell's number where `valid`, the value of `is_number`, is true, and 0 elsewhere."""
        if not self.is_text:
            return self.label().cast(nw.Float64)
        text = self.text()
        if self.decimal != ".":
            text = text.str.replace_all(self.decimal, ".", literal=True)
        return nw.when(valid).then(text).otherwise(nw.lit("0")).cast(nw.Float64)


def faults(kind: Kind, value: nw.Expr) -> dict[int, nw.Expr]:
    """The faults that a number of this kind may have, in the order in which they are reported."""
    found = {NOT_NUMBER: ~value.is_finite()}
    if kind in ("count", "nonnegative"):
        found[NEGATIVE] = value < 0
    if kind == "positive":
        found[NOT_POSITIVE] = value <= 0
    if kind == "count":
        found[TOO_LARGE] = value > LARGEST_COUNT
        found[FRACTIONAL] = value != value.floor()
    return found


def first_true(conditions: list[tuple[int, nw.Expr]]) -> nw.Expr:
    """The state that goes with the first true condition, or GOOD."""
    state = nw.lit(GOOD)
    for code, condition in reversed(conditions):
        state = nw.when(condition).then(code).otherwise(state)
    return state.cast(nw.Int8)
