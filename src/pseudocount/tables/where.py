"""Conditions on rows, such as phase=test or rt<3. They are parsed, never evaluated as code."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass

import narwhals as nw
import numpy as np

from pseudocount.errors import DataError
from pseudocount.tables.cells import Cells
from pseudocount.tables.spelling import MISSING, NUMBER, PADDED, quoted, unlisted

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}$")


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] in "\"'`" else text


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Condition:
        match = re.fullmatch(r"(.+?)(<=|>=|!=|==|=|<|>)(?![<>=])(.*)", str(text), re.DOTALL)
        if not match or not match[1].strip() or match[1][-1] in "<>=!":
            raise DataError(
                f"The condition {quoted(text)} must be a column, one of = != < <= > >=, and a "
                "value, as in phase=test or rt<3."
            )
        condition = cls(_unquoted(match[1]), match[2], unlisted(_unquoted(match[3])))
        if condition.needs_numbers and not NUMBER.match(condition.value):
            raise DataError(
                f"The condition {quoted(text)} needs a number such as 0.5, or a date such as "
                f"2025-01-31, after {condition.sign}. Give each condition on its own."
            )
        return condition

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{self.value}"

    @property
    def needs_numbers(self) -> bool:
        return self.sign in _ORDERS and not _DATE.match(self.value)

    @property
    def is_numeric(self) -> bool:
        """Whether numbers are compared. Ids, padded or too long for a float, compare as text."""
        is_id = re.match(PADDED, self.value) or re.fullmatch("[0-9]{16,}", self.value)
        return self.needs_numbers or bool(NUMBER.match(self.value) and not is_id)

    def unreadable(self, cells: Cells) -> nw.Expr:
        """Where the condition has no answer, because the cell cannot be put in order."""
        if self.needs_numbers:
            return ~(cells.missing() | cells.is_number())
        if not cells.is_text:
            return ~cells.missing()
        return ~(cells.missing() | cells.text().str.contains("^" + _DATE.pattern[:-1]))

    @property
    def orders(self) -> bool:
        return self.sign in _ORDERS

    def holds(self, cells: Cells) -> nw.Expr:
        """Where the condition is true. A missing cell equals only a missing value."""
        if not self.orders:
            return ~self._equal(cells) if self.sign == "!=" else self._equal(cells)
        compare = _ORDERS[self.sign]
        if self.needs_numbers:
            valid = cells.is_number()
            return valid & compare(cells.number(valid), self._number(cells))
        day = cells.label().cast(nw.String).str.strip_chars().str.slice(0, 10)
        return ~cells.missing() & compare(day, nw.lit(self.value))

    def _number(self, cells: Cells) -> float:
        return float(np.float32(self.value) if cells.dtype == nw.Float32 else self.value)

    def _equal(self, cells: Cells) -> nw.Expr:
        if self.value in MISSING:
            return cells.missing()
        if not self.is_numeric:
            text = cells.label().cast(nw.String).str.strip_chars().str.to_lowercase()
            return ~cells.missing() & (text == self.value.lower())
        valid = cells.is_number()
        equal = valid & (cells.number(valid) == self._number(cells))
        return equal & ~cells.text().str.contains(PADDED) if cells.is_text else equal
