"""Conditions on rows, such as phase=test or rt<3. They are parsed, never evaluated as code."""

from __future__ import annotations

import operator
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import narwhals as nw
import numpy as np

from pseudocount.errors import DataError
from pseudocount.tables.cells import Cells
from pseudocount.tables.spelling import MISSING, NUMBER, PADDED, name_key, quoted, unlisted

#: The most comparisons that `or` may join. Engines plan by recursion, and a list has no limit.
MOST_ALTERNATIVES = 50
DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
#: Ids, padded or too long for a float, compare as text.
ID = f"{PADDED}|^[0-9]{{16,}}$"
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
#: A quote counts only at the edge of a name or value, so that O'Brien opens nothing.
_QUOTED = r"""(?<![^\s=<>(,])(?:"[^"]*"|'[^']*'|`[^`]*`)(?![^\s=<>!),])"""
_SIGNED = re.compile(r"(.+?)(<=|>=|!=|==|=|<|>)(?![<>=])(.*)", re.DOTALL)
_LISTED = re.compile(r"([^<>=]*?[^<>=\s])\s+(not\s+)?in\s*\(([^()]*)\)\s*", re.IGNORECASE)

#: The cells of a column, by its name and whether only its numbers matter.
CellsOf = Callable[[str, bool], Cells]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] in "\"'`" else text


def _masked(text: str) -> str:
    """The text with what is in quotes blanked out, at the same length."""
    return re.sub(_QUOTED, lambda match: "_" * len(match[0]), text)


def _split(text: str, separator: str) -> list[str]:
    """The parts between separators that are outside quotes and parentheses."""
    plain = re.sub(r"\([^()]*\)", lambda match: "_" * len(match[0]), _masked(text))
    cuts = [at for match in re.finditer(separator, plain, re.IGNORECASE) for at in match.span()]
    return [text[a:b] for a, b in zip([0, *cuts[1::2]], [*cuts[::2], len(text)], strict=True)]


def is_number(value: str) -> bool:
    """Whether a value is equal to cells by its number, as opposed to its spelling."""
    return bool(NUMBER.match(value)) and not re.match(ID, value)


def folded(cells: Cells) -> nw.Expr:
    """Cells as text, without outer spaces or letter case."""
    return cells.label().cast(nw.String).str.strip_chars().str.to_lowercase()


def spellings(value: str) -> set[str]:
    """What `folded` may give for a value. Not every engine can compose accents itself."""
    return {unicodedata.normalize(form, value.lower()) for form in ("NFC", "NFD")}


def _countable(cells: Cells) -> nw.Expr:
    """Where a cell is a number and not an id."""
    valid = cells.is_number()
    return valid & ~cells.text().str.contains(ID) if cells.is_text else valid


def _is_date(cells: Cells) -> nw.Expr:
    return folded(cells).str.contains(DATE)


@dataclass(frozen=True)
class Comparison:
    """A column against a value, a list of values or another column."""

    column: str
    #: One of = != < <= > >=. A list is = for `in` and != for `not in`.
    sign: str
    values: tuple[str, ...]
    #: Whether the one value is the name of a column. None leaves that to the data.
    paired: bool | None = False

    @classmethod
    def parse(cls, text: str) -> Comparison | None:
        if match := _LISTED.fullmatch(_masked(text)):
            items = _split(text[slice(*match.span(3))], ",")
            if not all(map(str.strip, items)):
                return None
            values = tuple(map(_unquoted, items))
            return cls(_unquoted(text[: match.end(1)]), "!=" if match[2] else "=", values)
        match = _SIGNED.fullmatch(text)
        if not match or not match[1].strip() or match[1][-1] in "<>=!":
            return None
        value = _unquoted(match[3])
        plain = value in MISSING or NUMBER.match(value) or re.fullmatch(DATE, value)
        paired = False if plain or match[3].strip()[0] == "'" else None
        return cls(_unquoted(match[1]), match[2].replace("==", "="), (value,), paired)

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{', '.join(self.values)}"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.values) if self.paired else (self.column,)

    @property
    def orders(self) -> bool:
        return self.sign in _ORDERS

    @property
    def needs_numbers(self) -> bool:
        return self.orders and not re.fullmatch(DATE, self.values[0])

    @property
    def is_numeric(self) -> bool:
        """Whether any numbers are compared."""
        return bool(self.paired) or self.needs_numbers or any(map(is_number, self.values))

    def unreadable(self, of: CellsOf) -> nw.Expr:
        """Where an order has no answer, because a cell cannot be put in order."""
        cells = of(self.column, self.needs_numbers)
        if self.paired:
            other = of(self.values[0], True)
            alike = cells.is_number() & other.is_number()
            if cells.is_text and other.is_text:
                alike = alike | (_is_date(cells) & _is_date(other))
            return ~(cells.missing() | other.missing() | alike)
        return ~(cells.missing() | (cells.is_number() if self.needs_numbers else _is_date(cells)))

    def holds(self, of: CellsOf) -> nw.Expr:
        """Where the comparison is true. A missing cell equals only a missing value."""
        cells = of(self.column, self.needs_numbers)
        if self.paired:
            return self._between(cells, of(self.values[0], self.orders))
        if not self.orders:
            return ~self.matches(cells) if self.sign == "!=" else self.matches(cells)
        compare = _ORDERS[self.sign]
        if self.needs_numbers:
            valid = cells.is_number()
            return valid & compare(cells.number(valid), number(self.values[0], cells))
        return _is_date(cells) & compare(folded(cells).str.slice(0, 10), nw.lit(self.values[0]))

    def _between(self, one: Cells, other: Cells) -> nw.Expr:
        x, y = one.number(one.is_number()), other.number(other.is_number())
        if self.orders:
            compare = _ORDERS[self.sign]
            found = one.is_number() & other.is_number() & compare(x, y)
            if one.is_text and other.is_text:
                dates = _is_date(one) & _is_date(other)
                found = found | (dates & compare(folded(one), folded(other)))
            return found
        equal = folded(one) == folded(other)
        if not (one.dtype.is_integer() and other.dtype.is_integer()):  # Floats would round ids.
            equal = equal | (_countable(one) & _countable(other) & (x == y))
        equal = equal & ~one.missing() & ~other.missing()
        return ~equal if self.sign == "!=" else equal

    def matches(self, cells: Cells) -> nw.Expr:
        """Where a cell is one of the values."""
        # A list of one has become its item in a text file, and is still a list in a frame.
        values = sorted({*self.values, *map(unlisted, self.values)})
        found = [cells.missing()] if set(values) & set(MISSING) else []
        labels = [value for value in values if value not in MISSING and not is_number(value)]
        if texts := sorted({text for label in labels for text in spellings(label)}):
            same = folded(cells) == texts[0] if len(texts) == 1 else folded(cells).is_in(texts)
            like_missing = not cells.is_text or set(texts) & set(map(str.lower, MISSING))
            found.append(same & ~cells.missing() if like_missing else same)
        if numbers := [number(value, cells) for value in values if is_number(value)]:
            found.append(_countable(cells) & cells.number(cells.is_number()).is_in(numbers))
        return reduce(operator.or_, found)


def number(value: str, cells: Cells) -> float:
    """A value at the precision of the cells that it is compared with."""
    return float(np.float32(value) if cells.dtype == nw.Float32 else value)


@dataclass(frozen=True)
class Condition:
    """Comparisons of which a row must meet at least one."""

    text: str
    alternatives: tuple[Comparison, ...]

    @classmethod
    def parse(cls, text: str) -> Condition:
        """`or` joins comparisons only if every part is one, so "yes or no" can be a label."""
        text = str(text)
        parts = [Comparison.parse(part) for part in _split(text, r"\s+or\s+")]
        found = tuple(filter(None, parts if all(parts) else [Comparison.parse(text)]))
        joined = [Comparison.parse(part) for part in _split(text, r"\s+(?:and|or)\s+")]
        is_label = len(found) == 1 and not found[0].orders and found[0] == Comparison.parse(text)
        is_label = is_label and not (joined[0] and joined[0].column != found[0].column)
        if all(joined) and len(joined) > len(parts) and not is_label:
            raise DataError(
                f"The condition {quoted(text)} has `and`. Give each condition on its own, since a "
                "row must meet them all."
            )
        if not found:
            raise DataError(
                f"The condition {quoted(text)} must be a column, one of = != < <= > >=, and a "
                "value or a column, as in phase=test or rt<3; or a list, as in id not in (p3, p9)."
            )
        if len(found) > MOST_ALTERNATIVES:
            raise DataError(
                f"The condition {quoted(text)} has more than {MOST_ALTERNATIVES} parts. Use a "
                "list, as in id in (p3, p9)."
            )
        return cls(str(found[0]) if len(found) == 1 and _SIGNED.match(text) else text, found)

    def __str__(self) -> str:
        return self.text

    @property
    def columns(self) -> list[str]:
        return [name for one in self.alternatives for name in one.columns]

    def holds(self, of: CellsOf) -> nw.Expr:
        return reduce(operator.or_, (one.holds(of) for one in self.alternatives))

    def unreadable(self, of: CellsOf) -> nw.Expr | None:
        """Where no alternative holds and one has no answer; None if that cannot happen."""
        doubts = [one.unreadable(of) for one in self.alternatives if one.orders]
        if len(self.alternatives) > 1 and doubts:
            return reduce(operator.or_, doubts) & ~self.holds(of)
        return doubts[0] if doubts else None

    def settles(self, column: str, cell: str) -> bool:
        """Whether it says what is to become of the rows that have this cell."""
        return any(
            name_key(one.column) == name_key(column)
            and (one.sign != "!=" or bool({"na", name_key(cell)} & set(map(name_key, one.values))))
            for one in self.alternatives
        )
