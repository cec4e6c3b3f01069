"""A source with its derived columns, and with each row's verdict under the conditions.

Conditions on the source's own columns apply first, then columns are derived from the rows that are
left, and then the conditions on those apply. No row is taken out here: the column "filter" says
which condition it failed first, so that it can be counted and its group named.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial

import narwhals as nw
import polars as pl

from pseudocount.errors import DataError, ParameterError
from pseudocount.progress import tracked
from pseudocount.tables import views
from pseudocount.tables.backends import collect, engine_of, in_polars
from pseudocount.tables.cells import Cells, first_true
from pseudocount.tables.deriving import KEPT, Deriver
from pseudocount.tables.exclusions import Exclusions, Removed
from pseudocount.tables.expression import Derivation
from pseudocount.tables.formats import open_source
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Batch, Source, Wanted
from pseudocount.tables.spelling import (
    NUMBER,
    NoSuchColumn,
    counted,
    listed,
    name_key,
    quoted,
    suggestion,
)
from pseudocount.tables.unmatched import unmatched_values
from pseudocount.tables.where import Comparison, Condition

#: The most conditions, and the most derived columns. A verdict is one byte.
MOST = 120
#: A source of this many batches takes long enough for a progress bar.
LARGE = 8


class Selection:
    """`paired` says, for a comparison such as key=target, whether earlier data made it one of two
    columns."""

    def __init__(
        self, data: object, wanted: Wanted, options: ReadOptions, paired: Mapping[str, bool]
    ) -> None:
        if options.decimal not in (None, ".", ","):
            raise ParameterError(f"`decimal` must be '.' or ',', not {quoted(options.decimal)}.")
        where = [options.where] if isinstance(options.where, str) else options.where
        if max(len(where), len(options.derive)) > MOST:
            raise DataError(f"There can be at most {MOST} conditions and {MOST} derived columns.")
        self._data, self._asked, self._options = data, wanted, options
        self.derivations = [Derivation.parse(text) for text in options.derive]
        self.paired = dict(paired)
        self.notices: list[str] = []
        self._doubts: list[str] = []
        #: What the last pass over the source had to say.
        self._of_batches: list[str] = []
        self._deriver = Deriver(self.derivations, lambda name: self.wanted.raw(name))
        self.is_derived, self.raw = self._deriver.is_derived, self._deriver.raw
        self.conditions = [Condition.parse(text) for text in where]
        try:
            self._open()
        except NoSuchColumn:
            if not self._read_or_as_label():
                raise
        self._pair()
        # The sort is stable, so each stage keeps the order that was given.
        self.conditions.sort(key=self._is_late)
        self._check()

    # Opening

    def _is_late(self, condition: Condition) -> bool:
        return any(map(self.is_derived, condition.columns))

    @property
    def _comparisons(self) -> list[Comparison]:
        return [one for condition in self.conditions for one in condition.alternatives]

    def _open(self) -> None:
        used = [(name, name in self._asked.numeric) for name in self._asked.names]
        used += [(name, one.is_numeric) for one in self._comparisons for name in one.columns]
        used = [(name, numeric) for name, numeric in used if not self.is_derived(name)]
        texts: dict[str, list[str]] = {}
        for comparison in self._comparisons:
            texts.setdefault(comparison.column, []).extend(comparison.values)
        texts = {name: values for name, values in texts.items() if not self.is_derived(name)}
        for i, one in enumerate(self.derivations):
            for name, text in one.term.texts():
                texts.setdefault(name, []).extend([text] * (not self.is_derived(name, i)))
            used += [
                (k, v not in ("text", "truth")) for k, v in one.uses if not self.is_derived(k, i)
            ]
        names = list(dict.fromkeys(name for name, _ in used))
        if self.derivations and not names:
            raise DataError("A derived column needs a column of the data, to say how many rows.")
        numeric = [name for name, is_so in used if is_so]
        # A column that was asked for in any type is settled if something else needs its numbers.
        either = [name for name in self._asked.either if numeric.count(name) == 1]
        pairs = [one.columns for one in self._comparisons if one.paired and not one.orders]
        pairs = [pair for pair in pairs if not any(map(self.is_derived, pair))]
        for i, one in enumerate(self.derivations):
            pairs += [p for p in one.term.pairs() if not any(self.is_derived(k, i) for k in p)]
        origins = [self._asked.outcome] if self._asked.outcome else []
        for one in reversed(self.derivations):
            if others := {k for k in origins if name_key(k) == name_key(one.name)}:
                origins = [k for k in origins if k not in others] + [k for k, _ in one.uses]
        self.wanted = replace(
            self._asked, names=names, numeric=numeric, either=either, origins=origins, texts=texts
        )
        self.wanted = replace(self.wanted, pairs=pairs)
        try:
            self.source: Source = open_source(self._data, self.wanted, self._options)
        except NoSuchColumn as error:
            error.args = (f"{error}{self._hint(str(error))}",)
            raise

    def _hint(self, message: str) -> str:
        """What else a column that is not there may have been meant as."""
        for one in self.derivations:
            for name, _ in one.uses:
                if f"no column {quoted(name)}" in message:
                    return (
                        f" It is in {quoted(one.text)}, where text needs 'single quotes', and only "
                        "the columns derived before it are known."
                    )
        made = [one.name for one in self.derivations]
        hint = f" The derived columns are {listed(made)}." if made else ""
        if any(f"no column {quoted(one.column)}" in message for one in self._comparisons):
            hint += " `pseudocount read` shows the labels that each column has."
        return hint

    def _read_or_as_label(self) -> bool:
        """Take a text such as size=small or n>9 for one label, if the data have that label."""
        labels = []
        for i, condition in enumerate(self.conditions):
            whole = Comparison.parse(condition.text)
            if condition.alternatives[1:] and whole and not whole.orders:
                labels.append(replace(whole, paired=False))
                self.conditions[i] = replace(condition, alternatives=(labels[-1],))
        if not labels:
            return False
        try:
            self._open()
        except NoSuchColumn:
            return False
        return not self._unmatched(labels, judged=False)

    def _has(self, name: str) -> bool:
        if self.is_derived(name) or self.source.header:
            return self.is_derived(name) or name_key(name) in map(name_key, self.source.header)
        names = [*self.wanted.names, name]
        try:
            open_source(self._data, replace(self.wanted, names=names), self._options)
        except NoSuchColumn:
            return False
        return True

    def _pair(self) -> None:
        """Settle which values name columns. A label that the data hold goes before a column."""

        def settled(one: Comparison) -> Comparison:
            if one.paired is None and str(one) not in self.paired and self._has(one.values[0]):
                is_label = not (one.orders or self.is_derived(one.column))
                is_label = is_label and not self._unmatched([one], judged=False)
                self.paired[str(one)] = not is_label
                if not one.orders:
                    self.notices.append(
                        f"In {quoted(one)}, took {quoted(one.values[0])} for "
                        + ("a label, not" if is_label else "the column, as no cell has that label.")
                        + " for the column of that name." * is_label
                    )
            one = replace(one, paired=one.paired is None and self.paired.get(str(one), False))
            if one.needs_numbers and not (one.paired or NUMBER.match(one.values[0])):
                raise DataError(
                    f"The condition {quoted(one)} needs a number such as 0.5, a date such as "
                    f"2025-01-31 or a column, after {one.sign}."
                    + suggestion(one.values[0], self.source.header)
                )
            return one

        self.conditions = [
            replace(one, alternatives=tuple(map(settled, one.alternatives)))
            for one in self.conditions
        ]
        if any(one.paired for one in self._comparisons):
            self._open()

    def _check(self) -> None:
        for name in dict.fromkeys(name for one in self.conditions for name in one.columns):
            own = map(name_key, [*self.wanted.names, *self.source.header])
            if self.is_derived(name) and name_key(name) in own:
                self.notices.append(
                    f"Conditions on {quoted(name)} test the derived column, which replaced the "
                    "data's own."
                )
        if self.derivations:
            self.source = in_polars(self.source, "Columns cannot be derived")

    # Going through the rows

    def cells(self, batch: Batch, name: str, numbers: bool = False) -> Cells:
        """A column of a batch. If only its `numbers` matter, they may be at hand already."""
        schema, raw = batch.frame.collect_schema(), self.raw(name)
        if numbers and f"{raw}_number" in schema:
            return Cells(f"{raw}_number", nw.Float64(), may_be_nan=False)
        return Cells(raw, schema[raw], batch.decimals.get(name, "."))

    def batches(self) -> Iterator[Batch]:
        """The batches, with the derived columns and, if there are conditions, "filter"."""
        early = (self._judged(batch, late=False) for batch in self._read())
        if not self.derivations:
            return early
        self._deriver.survey(self._judged(batch, late=False) for batch in self._read())
        lots = (
            [list(early)] if any(d.has_window for d in self.derivations) else ([b] for b in early)
        )
        return (
            self._judged(batch, late=True) for lot in lots for batch in self._deriver.derived(lot)
        )

    def _read(self) -> Iterator[Batch]:
        """The source's batches, each read while the one before it is being worked on."""
        batches = self.source.batches()
        if self.source.is_whole:
            yield from batches
            return
        if self.source.size >= LARGE:
            batches = iter(tracked(batches, "Reading", round(self.source.size)))
        skipped: Counter[str] = Counter()
        remarks: list[str] = []
        with ThreadPoolExecutor(1) as pool:
            batch = next(batches, None)
            while batch is not None:
                ahead = pool.submit(next, batches, None)
                skipped.update(batch.skipped)
                remarks += batch.notices
                yield batch
                batch = ahead.result()
        self._of_batches = remarks + [f"Left out {counted(n, k)}." for k, n in skipped.items() if n]

    def _composed(self, batch: Batch, comparisons: Sequence[Comparison]) -> Batch:
        """The batch with accents composed where they can matter, and plain numbers parsed."""
        schema, frame = batch.frame.collect_schema(), batch.frame
        texts = [
            (one, k) for one in comparisons for k in one.columns if schema[self.raw(k)] == nw.String
        ]
        accented = {
            self.raw(name)
            for one, name in texts
            if not one.orders and (one.paired or not "".join(one.values).isascii())
        }
        if accented and isinstance(frame, nw.DataFrame) and engine_of(frame) != "polars":
            frame = nw.from_native(collect(frame.lazy(), streaming=False))
        if engine_of(frame) != "polars":
            return batch
        native = frame.to_native().with_columns(pl.col(k).str.normalize("NFC") for k in accented)
        if isinstance(native, pl.DataFrame):
            for name in {name for one, name in texts if one.needs_numbers}:
                found = views.plain_numbers(native[self.raw(name)], batch.decimals.get(name, "."))
                if found is not None:
                    native = native.with_columns(found.alias(f"{self.raw(name)}_number"))
        return replace(batch, frame=nw.from_native(native))

    def _fails(self, condition: Condition, batch: Batch) -> nw.Expr:
        """Where a condition is not met. A column of few labels is tested once for each."""
        of = partial(self.cells, batch)
        [one, *others], native = condition.alternatives, batch.frame.to_native()
        cells = of(one.column)
        is_plain = cells.is_text and not (others or one.orders or one.paired)
        if is_plain and isinstance(native, pl.DataFrame):
            labels = views.few_labels(native[cells.name])
            if labels is not None:
                tests = [cells.label() == k for k in _failing(condition, cells, (*labels, ""))]
                if tests:
                    return nw.any_horizontal(tests, ignore_nulls=False)
        return ~condition.holds(of)

    def _judged(self, batch: Batch, late: bool) -> Batch:
        """The batch with the verdict of the conditions of one stage."""
        stage = {i: c for i, c in enumerate(self.conditions, 1) if self._is_late(c) == late}
        if not stage:
            return batch
        batch = self._composed(batch, [one for c in stage.values() for one in c.alternatives])
        of = partial(self.cells, batch)
        drops, doubts = [], []
        for i, condition in stage.items():
            fails = self._fails(condition, batch)
            is_sure = all(  # Numbers can always be put in order.
                one.needs_numbers and not any(of(name, True).is_text for name in one.columns)
                for one in condition.alternatives
            )
            if not is_sure and (doubt := condition.unreadable(of)) is not None:
                doubts.append((-i, doubt))
                fails = fails & ~doubt
            drops.append((i, fails))
        verdict = first_true(drops + doubts)
        if "filter" in batch.frame.collect_schema():
            verdict = nw.when(nw.col("filter") == KEPT).then(verdict).otherwise(nw.col("filter"))
        if isinstance(batch.frame.to_native(), pl.DataFrame):  # A query shares repeated parts.
            judged = collect(batch.frame.lazy().with_columns(filter=verdict), streaming=False)
            return replace(batch, frame=nw.from_native(judged))
        return replace(batch, frame=batch.frame.with_columns(filter=verdict))

    def unanswered(self, place: str, row: Mapping[str, object]) -> DataError:
        """The error for a row whose verdict is that a condition has no answer."""
        condition = self.conditions[-int(str(row["filter"])) - 1]
        one = next(one for one in condition.alternatives if one.orders)
        cells = [f"{quoted(row[self.raw(k)])} in the column {quoted(k)}" for k in one.columns]
        kind = f"is not a {'number' if one.needs_numbers else 'date'}"
        return DataError(
            f"{place}: {' and '.join(cells)} {'have no order' if one.paired else kind}, so "
            f"{quoted(condition)} cannot be tested. Correct it, or leave the row out with another "
            "condition."
        )

    # The account

    def account(self, verdicts: Mapping[int, int]) -> Exclusions:
        """What the conditions removed, given how many rows had each verdict."""
        name, read, removed = self.source.name, sum(verdicts.values()), []
        if not read and not self.source.may_be_empty:
            raise DataError(f"{name} has no rows of data.")
        doubtful: list[Comparison] = []
        for i, condition in enumerate(self.conditions, 1):
            removed.append(Removed(condition.text, verdicts.get(i, 0)))
            for one in condition.alternatives:
                # Most often the verdicts show that a value occurs, which saves a look.
                shown = verdicts.get(i if one.sign == "!=" else KEPT)
                is_alone = len(one.values) == len(condition.alternatives) == 1
                doubtful += [one] * (not (one.orders or one.paired or (is_alone and shown)))
        unmatched = self._unmatched(doubtful) if read else []
        if read and not verdicts.get(KEPT):
            conditions = " and ".join(map(quoted, self.conditions))
            steps = ", then ".join(f"{quoted(text)} removes {rows:,}" for text, rows in removed)
            said = [f"In turn, {steps}."] * (len(removed) > 1) + (
                unmatched or ["Check its spelling."]
            )
            raise DataError(f"{name}: no row of {read:,} meets {conditions}. {' '.join(said)}")
        self.notices += self._of_batches
        self._doubts = unmatched
        return Exclusions(read, tuple(removed))

    def said(self, account: Exclusions) -> tuple[str, ...]:
        """All notices: of the source, of the rows left out, and of values that no row has."""
        return (*self.source.notices, *self.notices, *account.notices(), *self._doubts)

    def _unmatched(self, comparisons: Sequence[Comparison], judged: bool = True) -> list[str]:
        """A notice for each value that no cell has."""
        derived = judged and any(self.is_derived(one.column) for one in comparisons)
        plain = [replace(one, paired=False) for one in comparisons]

        def batches() -> Iterator[Batch]:
            for batch in self.batches() if derived else self.source.batches():
                yield self._composed(batch, plain)

        return unmatched_values(comparisons, batches, self.cells)


@lru_cache(maxsize=256)
def _failing(condition: Condition, cells: Cells, labels: tuple[str, ...]) -> tuple[str, ...]:
    frame = nw.from_native(pl.DataFrame({cells.name: labels}))
    return tuple(frame.filter(~condition.holds(lambda *_: cells))[cells.name])
