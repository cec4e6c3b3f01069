"""The part of reading that runs in the source's engine: conditions, numbers and their checks.

Each field gets a value and a state. Labels are left as they stand, because it is far cheaper to
trim and check the distinct ones after grouping. No value is null, so all can be keys of a join.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import polars as pl
from narwhals.typing import Frame, IntoLazyFrameT

from pseudocount.errors import DataError, ParameterError
from pseudocount.tables.backends import aggregate, collect, first_row, has_row_order, numbered
from pseudocount.tables.cells import (
    ABSENT,
    EXCEEDS,
    FAULTS,
    GOOD,
    NOT_NUMBER,
    Cells,
    faults,
    first_true,
)
from pseudocount.tables.deriving import KEPT
from pseudocount.tables.request import Column, ReadOptions
from pseudocount.tables.selection import Selection
from pseudocount.tables.source import Batch, Wanted
from pseudocount.tables.spelling import NUMBER, quoted
from pseudocount.tables.tally import Tally


@dataclass(frozen=True)
class Field:
    """A column in one role, or in `by`, and the names of its value and state in a query."""

    column: Column
    value: str

    @property
    def state(self) -> str:
        return f"{self.value}_state"

    @property
    def is_numeric(self) -> bool:
        return self.column.kind not in ("binary", "label")


class Query:
    def __init__(
        self,
        source: object,
        columns: Mapping[str, Column],
        by: Sequence[str],
        options: ReadOptions,
        paired: Mapping[str, bool],
    ) -> None:
        self.roles = {role: Field(c, f"v{i}") for i, (role, c) in enumerate(columns.items())}
        self.by = [Field(Column(name, "label"), f"g{i}") for i, name in enumerate(by)]
        self.fields = [*self.by, *self.roles.values()]
        for field in self.fields:
            limit = field.column.at_most
            if limit and not (field.is_numeric and self.roles[limit].is_numeric):
                raise ParameterError("`at_most` compares two columns of numbers or counts.")
        names = [f.column.name for f in self.fields]
        numeric = [f.column.name for f in self.fields if f.is_numeric]
        constants = [c.name for r, c in columns.items() if r != "outcome" and NUMBER.match(c.name)]
        self.constants = [name for name in constants if name not in by]
        wanted = Wanted(names, numeric, self.constants)
        if own := columns.get("outcome"):
            wanted = replace(wanted, outcome=own.name, is_binary=own.kind == "binary")
        self.selection = Selection(source, wanted, options, paired)
        self.source, self.conditions = self.selection.source, self.selection.conditions

    def rows(self, values: list[str]) -> Iterator[pl.DataFrame]:
        """These values and all states, checked, batch by batch."""
        for batch in self.selection.batches():
            if not has_row_order(batch.frame):
                raise DataError(
                    f"{self.source.name} has no order of rows in its engine, and here they are "
                    "read one by one. Sort and collect it first, as with .order('trial').pl() in "
                    "DuckDB or .orderBy('trial').toPandas() in Spark."
                )
            frame = self.prepare(batch)
            part = self.collect(frame.select(*values, *self.states(frame)), batch)
            self.raise_faults(part, batch)
            yield part

    def totals(
        self, keys: list[str], sums: list[str], moments: list[str], exact: bool
    ) -> Iterator[pl.DataFrame]:
        """Checked totals by these values and all states, in parts that are still to be merged."""
        tally, binary = None, [f.value for f in self.fields if f.column.kind == "binary"]
        for batch in self.selection.batches():
            frame = self.prepare(batch)
            grouped = keys + self.states(frame)
            if tally:
                part = tally.add(self.collect(frame.select(grouped), batch))
            else:
                part = self.collect(aggregate(frame, grouped, sums, moments), batch, exact)
                if not (sums or moments or self.source.is_whole):
                    tally = Tally(part, binary + self.states(frame))
            if part is not None:
                self.raise_faults(part, batch)
                yield part
        if tally:
            yield from tally.totals()

    def prepare(self, batch: Batch) -> nw.LazyFrame[Any]:
        """The batch as a lazy frame, with the value and state of each field."""
        frame = batch.frame.lazy()
        for field in self.fields:
            cells = self.selection.cells(batch, field.column.name, field.is_numeric)
            frame = _with_field(frame, field, cells)
        for field in self.fields:
            if field.column.at_most:
                limit, state = self.roles[field.column.at_most], nw.col(field.state)
                exceeds = (nw.col(field.value) > nw.col(limit.value)) & (state == GOOD)
                exceeds = exceeds & (nw.col(limit.state) == GOOD)
                checked = nw.when(exceeds).then(EXCEEDS).otherwise(state).cast(nw.Int8)
                frame = frame.with_columns(checked.alias(field.state))
        return frame

    def states(self, frame: Frame | pl.DataFrame) -> list[str]:
        """Which state columns a prepared frame has. A label that is text needs none."""
        present = frame.collect_schema().names()
        return [name for name in ["filter", *(f.state for f in self.fields)] if name in present]

    def collect(self, query: nw.LazyFrame[Any], batch: Batch, exact: bool = False) -> pl.DataFrame:
        """Run a query. `exact` says that it adds only whole numbers, whose order cannot matter."""
        # Streaming groups twice as fast, but may round a sum of floats differently each time.
        lazy = isinstance(batch.frame, nw.LazyFrame)
        return collect(query, streaming=lazy or (exact and len(batch.frame) > 100_000))

    def raise_faults(self, found: pl.DataFrame, batch: Batch) -> None:
        """Raise for the batch's first faulty row, if the states `found` in it show any."""
        numeric = [field for field in self.fields if field.is_numeric]
        flags = [self._if_kept(nw.col(field.state) > ABSENT) for field in numeric]
        flags += [nw.col("filter") < KEPT] if self.conditions else []
        if not flags:
            return
        faulty = nw.any_horizontal(flags, ignore_nulls=False)
        if not nw.from_native(found).select(faulty.any()).item():
            return
        place, row = next(self._find(faulty, [batch]))
        if row.get("filter", KEPT) < KEPT:
            raise self.selection.unanswered(place, row)
        field = next(field for field in numeric if row[field.state] > ABSENT)
        name, state = field.column.name, row[field.state]
        if state == EXCEEDS:
            limit = self.roles[str(field.column.at_most)].column.name
            reason = f"is more than {self._cell(row, limit)}. Are the two columns swapped?"
        else:
            reason = FAULTS[state]
        if self.selection.is_derived(name):
            reason = f"{reason.partition('.')[0]}. Change its expression, or leave the row out."
        elif state == NOT_NUMBER and set(str(row[self.selection.raw(name)])) & {",", "."}:
            mark = batch.decimals.get(name, ".")
            reason += f" The decimal mark is {mark!r} (see `decimal`), with no thousands marks."
        raise DataError(f"{place}: {self._cell(row, name)} {reason}")

    def _if_kept(self, flag: nw.Expr) -> nw.Expr:
        return flag & (nw.col("filter") == KEPT) if self.conditions else flag

    def describe(self, field: Field, values: Sequence[Hashable]) -> str:
        """The place and text of the first cell that has one of these values."""
        flag = self._if_kept(nw.col(field.value).is_in(values))
        if not isinstance(values[0], str):
            flag = flag & (nw.col(field.state) == GOOD)
        place, row = next(self._find(flag, self.selection.batches()))
        return f"{place}: {self._cell(row, field.column.name)}"

    def _cell(self, row: Mapping[str, Hashable], name: str) -> str:
        if name in self.constants and row[self.selection.raw(name)] in (name, float(name)):
            return f"the given {name}"
        return f"{quoted(row[self.selection.raw(name)])} in the column {quoted(name)}"

    def _find(
        self, flag: nw.Expr, batches: Iterable[Batch]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        for batch in batches:
            schema = batch.frame.collect_schema()
            shown = [Cells(raw, dtype).label().alias(raw) for raw, dtype in schema.items()]
            frame = self.prepare(replace(batch, frame=numbered(batch.frame)))
            hit = self.collect(first_row(frame.with_columns(shown).filter(flag)), batch)
            for row in hit.iter_rows(named=True):
                yield batch.place(row["row"]) if "row" in row else self.source.name, row


def _with_field(
    frame: nw.LazyFrame[IntoLazyFrameT], field: Field, cells: Cells
) -> nw.LazyFrame[IntoLazyFrameT]:
    states = [(ABSENT, cells.missing())]
    if not field.is_numeric:
        frame = frame.with_columns(cells.label().alias(field.value))
        return frame if cells.is_text else frame.with_columns(first_true(states).alias(field.state))
    valid, value = nw.col("valid"), nw.col(field.value)
    frame = frame.with_columns(valid=cells.is_number())
    frame = frame.with_columns(cells.number(valid).alias(field.value))
    states += [(NOT_NUMBER, ~valid), *faults(field.column.kind, value).items()]
    frame = frame.with_columns(first_true(states).alias(field.state))
    good = nw.when(nw.col(field.state) == GOOD).then(value).otherwise(0.0)
    return frame.with_columns(good.alias(field.value))
