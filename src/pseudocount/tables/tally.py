"""A fast count of the rows whose keys have been seen before.

In a large file the same few keys (participant, outcome) return in every batch, and grouping each
batch afresh would be most of the time of the whole job. Here a row's hash points at one known key.
The row is counted only if it equals that key, so a collision costs time and never a wrong count.

Columns of few values, such as a binary outcome and the states, are not hashed. Together they give
the row's kind, and each key has a count for each kind. Fewer keys are learned sooner.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import and_, or_, xor

import numpy as np
import polars as pl

from pseudocount.special.logs import Array

SLOTS = 1 << 21
MOST_KEYS = 1_000_000
#: Each kind takes a comparison for each row, and up to 8 MB. Rows of further kinds are returned.
MOST_KINDS = 12
#: Rows wait until they are this share of a batch. It is well above the share that collides.
WAITING_SHARE = 0.25


class Tally:
    """`first` holds totals, with their "rows". A row is counted only if its values in the columns
    `few` have occurred together in those, or in totals that `add` returned."""

    def __init__(self, first: pl.DataFrame, few: Sequence[str]) -> None:
        self.columns = first.drop("rows").columns
        self.few = list(few) if len(few) < len(self.columns) else []
        self.keys, self.kinds = first.drop("rows", *self.few).clear(), first[self.few].clear()
        self.counts = np.zeros((0, 0 if self.few else 1), dtype=np.int64)
        self.slots = np.zeros(SLOTS, dtype=np.uint32)
        self.waiting: list[pl.DataFrame] = []
        self._learn(first)

    def add(self, rows: pl.DataFrame) -> pl.DataFrame | None:
        """Count the rows that have known keys, and return the totals of the others. A few of known
        kinds may wait for a later call, since each step costs more than grouping them does."""
        may_wait, size = False, len(rows)
        if self.counts.size:
            guess = self.slots.take(_slot(rows[self.keys.columns]))
            positions = pl.lit(pl.Series(guess))
            # One expression for each column, which polars runs side by side.
            differ = [pl.col(key.name) != pl.lit(key).gather(positions) for key in self.keys]
            missed = reduce(or_, rows.lazy().select(differ).collect(engine="in-memory"))
            cells = guess * np.intp(self.counts.shape[1])
            if self.few:
                masks = self._of_each_kind(rows)
                known = reduce(or_, masks)
                missed, may_wait = missed | ~known, known.all()
                cells += sum(mask.to_numpy() * np.uint8(i) for i, mask in enumerate(masks))
            at = missed.arg_true()
            np.add.at(self.counts.reshape(-1), cells, 1)
            np.subtract.at(self.counts.reshape(-1), cells[at.to_numpy()], 1)
            rows = rows[at]
        self.waiting.append(rows)
        if may_wait and sum(map(len, self.waiting)) < size * WAITING_SHARE:
            return None
        others = self._others()
        self._learn(others)
        return others

    def _others(self) -> pl.DataFrame:
        rows, self.waiting = pl.concat(self.waiting), []
        return rows.lazy().group_by(self.columns).len("rows").collect(engine="streaming")

    def _of_each_kind(self, rows: pl.DataFrame) -> list[pl.Series]:
        @cache
        def has(name: str, first: int) -> pl.Series:
            return rows[name] == self.kinds[name].slice(first, 1)

        values = self.kinds.to_dict(as_series=False).items()
        return [
            reduce(and_, (has(name, cells.index(cells[i])) for name, cells in values))
            for i in range(len(self.kinds))
        ]

    def _learn(self, totals: pl.DataFrame) -> None:
        if self.few and len(self.kinds) < MOST_KINDS:
            common = totals.group_by(self.few).agg(pl.sum("rows")).top_k(MOST_KINDS, by="rows")
            kinds = pl.concat([self.kinds, common.drop("rows")]).unique(maintain_order=True)
            self.kinds = kinds.head(MOST_KINDS)
        keys = totals[self.keys.columns]
        slots = _slot(keys)
        free = np.flatnonzero(self.slots[slots] == 0)[: MOST_KEYS - len(self.keys)]
        if len(free) > len(self.keys) // 500:  # Fewer would not repay copying the known keys.
            self.slots[slots[free]] = free
            free = free[self.slots[slots[free]] == free]  # One key is left for each slot.
            self.slots[slots[free]] = len(self.keys) + np.arange(len(free))
            self.keys = pl.concat([self.keys, keys[free]], rechunk=True)
        more = np.subtract((len(self.keys), len(self.kinds) or not self.few), self.counts.shape)
        if more.any():
            self.counts = np.pad(self.counts, [(0, n) for n in more])

    def totals(self) -> Iterator[pl.DataFrame]:
        """The totals of the rows that `add` did not return."""
        if self.waiting:
            yield self._others()
        key, kind = self.counts.nonzero()
        found = self.keys[key].with_columns(*self.kinds[kind] if self.few else ())
        yield found.select(*self.columns, rows=self.counts[key, kind])


def _slot(rows: pl.DataFrame) -> Array:
    hashes = reduce(xor, (column.hash(seed) for seed, column in enumerate(rows)))
    return hashes.to_numpy().view(np.int64) & (SLOTS - 1)
