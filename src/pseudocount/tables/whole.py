"""Every column of a source as one frame, with what each column holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from pseudocount.errors import DataError
from pseudocount.special.logs import Array
from pseudocount.tables import views
from pseudocount.tables.backends import in_polars
from pseudocount.tables.deriving import KEPT, kept
from pseudocount.tables.exclusions import Exclusions
from pseudocount.tables.formats import FILE_COLUMN, open_source
from pseudocount.tables.groups import natural_order
from pseudocount.tables.lost import lost_groups
from pseudocount.tables.paths import EmptyFile, find_files, names_files
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.selection import Selection
from pseudocount.tables.source import Wanted
from pseudocount.tables.spelling import NoSuchColumn, as_text, find_column, listed, name_key
from pseudocount.tables.where import Condition

Frame: TypeAlias = pl.DataFrame

#: A description shows this many labels, cut to this length, so that it fits on a line.
SHOWN_LABELS, SHOWN_LENGTH = 5, 20


@dataclass(frozen=True)
class Whole:
    """The rows that meet the conditions, and the account of the others."""

    frame: pl.DataFrame
    notices: tuple[str, ...]
    exclusions: Exclusions

    def columns(self) -> dict[str, Array]:
        """The columns, to be written."""

        def array(cells: pl.Series) -> Array:
            if cells.has_nulls() and not cells.dtype.is_float():
                return np.array(cells.to_list(), dtype=object)
            return cells.to_numpy()

        return {cells.name: array(cells) for cells in self.frame}

    def description(self) -> dict[str, Array]:
        """A row for each column: its kind, its missing cells and its values."""
        rows = [
            (c.name, _kind(c), _values(c), c.drop_nulls().n_unique(), c.null_count())
            for c in self.frame
        ]
        names = ("column", "kind", "values", "distinct", "missing")
        return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def _kind(cells: pl.Series) -> str:
    if not cells.count():
        return "empty"
    if cells.dtype.is_numeric():
        return "whole number" if cells.dtype.is_integer() else "number"
    return "true/false" if cells.dtype == pl.Boolean else "label"


def _values(cells: pl.Series) -> str:
    distinct = cells.drop_nulls().unique().sort()
    if cells.dtype.is_numeric():
        values = [f"{x:.6g}" if isinstance(x, float) else str(x) for x in distinct[:SHOWN_LABELS]]
        if len(distinct) <= SHOWN_LABELS:
            return ", ".join(values)
        return f"{values[0]} to {distinct[-1]:{'.6g' if cells.dtype.is_float() else 'd'}}"
    labels = list(map(as_text, views.text(distinct)))
    shown = [labels[i] for i in natural_order(labels)[:SHOWN_LABELS]]
    shown = [s if len(s) <= SHOWN_LENGTH else s[: SHOWN_LENGTH - 3] + "..." for s in shown]
    return ", ".join(shown + ["..."] * (len(labels) > SHOWN_LABELS))


def _wanted(data: object, by: Sequence[str], options: ReadOptions) -> tuple[Wanted, list[str]]:
    """The columns that can be named, and notices of the others and of those that files lack."""
    files = [file.path for file in find_files(data)] if names_files(data) else []
    tested = (name for text in options.where for name in Condition.parse(text).columns)
    known = list(dict.fromkeys([*by, *tested])) if files else []
    headers = []
    for one in files if files[1:] else [data]:
        try:
            # The columns that the user has named show which row is the header.
            header = open_source(one, Wanted(known, []), options).header
        except NoSuchColumn:  # It may be derived, and otherwise reading will say so.
            header = open_source(one, Wanted([], []), options).header
        except EmptyFile:
            if not files[1:]:
                raise
            header = []
        headers.append([name.strip() for name in header])
    counts = [Counter(header) for header in headers]
    keys = [set(map(name_key, header)) for header in headers]
    spelt: list[str] = []
    for header in headers:  # A name is spelt as in the first file that has it.
        earlier = {"", *map(name_key, spelt)}
        spelt += [name for name in dict.fromkeys(header) if name_key(name) not in earlier]
    twice = [name for name in spelt if any(count[name] > 1 for count in counts)]
    names = [name for name in spelt if name not in twice]
    lacking = {
        path: absent
        for path, own in zip(files, keys, strict=False)
        if own and (absent := [name for name in names if name_key(name) not in own])
    }
    some = list(dict.fromkeys(name for absent in lacking.values() for name in absent))
    if len(some) == len(names):
        raise DataError(
            "These files have no column in common. Read them one at a time."
            if headers[1:]
            else f"No row was found that names each column once; the first has {listed(spelt)}. "
            "Name two of the columns, with `by` or `where`, to show which row is the header."
        )
    said = [f"Left out the columns that appear twice: {listed(twice)}."] * bool(twice)
    if lacking:
        said.append(
            f"Took the columns that some files lack as missing there: {listed(some)}, in "
            f"{listed([path.name for path in lacking])}."
        )
    said += ["Left out the columns that have no name."] * any("" in header for header in headers)
    has_file = FILE_COLUMN in map(name_key, spelt)
    needs_file = len(files) > 1 or (bool(files) and FILE_COLUMN in map(name_key, by))
    names = [FILE_COLUMN] * (needs_file and not has_file) + names
    return Wanted(names, names, either=names, lacking=lacking), said


def read_whole(data: object, by: Sequence[str], options: ReadOptions) -> Whole:
    """Each column in the type that suits its cells. `by` says which lost groups to name."""
    wanted, said = _wanted(data, by, options)
    selection = Selection(data, wanted, options, {})
    selection.source = in_polars(selection.source, "The rows cannot be read")
    names = [*wanted.names, *(one.name for one in selection.derivations)]
    raws = {selection.raw(name): name for name in names}
    by = [[*raws.values()][find_column(k, [*raws.values()], selection.source.name)] for k in by]
    verdicts: Counter[int] = Counter()
    contents = dict.fromkeys(raws, views.Contents())
    parts, groups = [], []
    for batch in selection.batches():
        frame = batch.frame.to_native()
        verdict = frame["filter"] if "filter" in frame else pl.repeat(KEPT, len(frame), eager=True)
        for row in (verdict < KEPT).arg_true()[:1]:
            raise selection.unanswered(batch.place(row), frame.row(row, named=True))
        verdicts.update(dict(verdict.value_counts().rows()))
        labels = {name: views.text(frame[selection.raw(name)]) for name in by}
        groups.append(pl.DataFrame([*labels.values(), verdict.alias("filter")]).unique())
        frame = kept(frame)
        marks = {raw: batch.decimals.get(name, ".") for raw, name in raws.items()}
        contents = {raw: contents[raw].with_cells(frame[raw], marks[raw]) for raw in raws}
        parts.append((frame, marks))
    account = selection.account(verdicts)
    if by:
        seen = pl.concat(groups)
        lost = lost_groups(seen.drop("filter"), kept(seen).drop("filter"), by)
        account = replace(account, lost=lost)

    def typed(cells: pl.Series, mark: str) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        is_derived = selection.is_derived(raws[cells.name])
        return views.text(cells) if is_derived else contents[cells.name].typed(cells, mark)

    frame = pl.concat(
        pl.DataFrame({name: typed(part[raw], marks[raw]) for raw, name in raws.items()})
        for part, marks in parts
    )
    commas = {raws[raw] for _, marks in parts for raw in raws if marks[raw] == ","}
    if not options.decimal and (
        found := [c.name for c in frame if c.name in commas and c.dtype.is_float()]
    ):
        said.append(f"Read the commas in {listed(found)} as decimal marks.")
    return Whole(frame, (*selection.said(account), *said), account)
