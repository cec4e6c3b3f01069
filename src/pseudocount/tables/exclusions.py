"""The account of which rows were left out, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pseudocount.tables.spelling import counted, listed, quoted

#: A notice names at most this many groups, which is a few lines. The record has them all.
MOST_NAMED = 60


class Removed(NamedTuple):
    """The rows that one condition, or the lack of one column, took from those still left."""

    cause: str
    rows: int


class Lost(NamedTuple):
    """The labels, in some grouping columns, of which no row is left."""

    columns: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Exclusions:
    """One reading's account. Each row that was left out is counted once, at its first cause."""

    read: int
    #: Each condition, in the order in which they applied.
    conditions: tuple[Removed, ...] = ()
    #: Each column that some of the remaining rows lack.
    missing: tuple[Removed, ...] = ()
    lost: tuple[Lost, ...] = ()

    @property
    def kept(self) -> int:
        return self.read - sum(step.rows for step in (*self.conditions, *self.missing))

    def as_lists(self) -> list[object]:
        """The fields in order, as plain JSON can hold them."""
        lost = [list(map(list, one)) for one in self.lost]
        return [self.read, list(map(list, self.conditions)), list(map(list, self.missing)), lost]

    @classmethod
    def from_lists(
        cls,
        read: int,
        conditions: Sequence[tuple[str, int]],
        missing: Sequence[tuple[str, int]],
        lost: Sequence[Sequence[Sequence[str]]],
    ) -> Exclusions:
        """The reverse of `as_lists`."""
        steps = [tuple(Removed(str(k), int(n)) for k, n in part) for part in (conditions, missing)]
        groups = tuple(Lost(*(tuple(map(str, texts)) for texts in one)) for one in lost)
        return cls(int(read), steps[0], steps[1], groups)

    def notices(self) -> list[str]:
        said, left = [], self.read
        for condition, rows in self.conditions:
            if rows:
                said.append(f"Left out {counted(rows, 'row')} of {left:,} by where {condition!r}.")
            left -= rows
        for column, rows in self.missing:
            said.append(f"Left out {counted(rows, 'row')} where {quoted(column)} is missing.")
        for columns, labels in self.lost:
            verb = "has" if len(labels) == 1 else "have"
            said.append(
                f"In {' and '.join(map(quoted, columns))}, {listed(labels, MOST_NAMED)} {verb} no "
                "rows left."
            )
        return said
