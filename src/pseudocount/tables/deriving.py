"""Derived columns, computed batch by batch from the rows that the conditions have kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import narwhals as nw
import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables import views
from pseudocount.tables.expression import Derivation, View
from pseudocount.tables.source import Batch
from pseudocount.tables.spelling import name_key, quoted

#: In the column "filter", i + 1 means that condition i fails, and -(i + 1) that it has no answer.
KEPT = 0


class Deriver:
    """`own` gives the name inside a batch of one of the source's own columns."""

    def __init__(self, derivations: Sequence[Derivation], own: Callable[[str], str]) -> None:
        self.derivations, self._own = derivations, own
        self._contents: dict[str, views.Contents] = {}

    def is_derived(self, name: str, before: int | None = None) -> bool:
        return any(name_key(one.name) == name_key(name) for one in self.derivations[:before])

    def raw(self, name: str, before: int | None = None) -> str:
        """A column's name inside a batch, as it is before one of the derivations or after all."""
        keys = [name_key(one.name) for one in self.derivations[:before]]
        found = [i for i, key in enumerate(keys) if key == name_key(name)]
        return f"derived{found[-1]}" if found else self._own(name)

    def survey(self, judged: Iterable[Batch]) -> None:
        """Find what the columns hold whose use does not say. That takes a pass of its own."""
        names = {
            name
            for i, one in enumerate(self.derivations)
            for name, view in one.uses
            if view in ("any", "order") and not self.is_derived(name, i)
        } - self._contents.keys()
        for batch in judged if names else ():
            frame = kept(batch.frame.to_native())
            for name in names:
                seen = self._contents.get(name, views.Contents())
                mark = batch.decimals.get(name, ".")
                self._contents[name] = seen.with_cells(frame[self._own(name)], mark)

    def _input(self, batch: Batch, at: int, name: str, view: View) -> pl.Series:
        """A column as a derivation reads it, in all of a batch's rows."""
        frame, is_own = batch.frame.to_native(), not self.is_derived(name, at)
        cells, mark = frame[self.raw(name, at)], batch.decimals.get(name, ".") if is_own else "."
        if view in ("any", "order") and cells.dtype == pl.String:
            contents = (
                self._contents[name] if is_own else views.Contents(False, False, False, False)
            )
            if view == "any":
                return contents.typed(cells.set(~_is_kept(frame), None), mark)
            view = contents.view(view)
        if view == "number" and f"{cells.name}_number" in frame:
            return frame[f"{cells.name}_number"]
        found = views.viewed(cells, view, mark)
        if view in ("number", "truth") and found.null_count() > cells.null_count():
            faulty = found.is_null() & views.text(cells).is_not_null() & _is_kept(frame)
            for row in faulty.arg_true()[:1]:
                raise DataError(
                    f"{batch.place(row)}: {quoted(cells[row])} in the column {quoted(name)} is not "
                    f"{'a number' if view == 'number' else 'true or false'}, as "
                    f"{quoted(self.derivations[at].text)} needs. Correct it, or leave the row out "
                    "with `where`."
                )
        return found

    def derived(self, batches: list[Batch]) -> list[Batch]:
        """The batches with the derived columns, which are null in the rows that were left out."""
        if not batches:
            return []
        mask = pl.concat([_is_kept(batch.frame.to_native()) for batch in batches])
        for at, one in enumerate(self.derivations):
            inputs = [
                pl.concat([self._input(batch, at, *use) for batch in batches]).alias(f"c{i}")
                for i, use in enumerate(one.uses)
            ]
            values = _computed(one, pl.DataFrame([mask.alias("kept"), *inputs]))
            start = 0
            for i, batch in enumerate(batches):
                part = values.slice(start, len(batch.frame)).alias(f"derived{at}")
                frame = nw.from_native(batch.frame.to_native().with_columns(part))
                batches[i], start = replace(batch, frame=frame), start + len(part)
        return batches


def _computed(derivation: Derivation, inputs: pl.DataFrame) -> pl.Series:
    """A derived column from the rows that are "kept", with null in the others."""
    mask = inputs["kept"]
    if not derivation.has_window:
        # Taking the other rows out is slow, and needed only if one of them makes a cast fail.
        with suppress(DataError):
            return derivation.computed(inputs).set(~mask, None)
    values = derivation.computed(inputs.filter(mask))
    return values.gather((mask.cum_sum().cast(pl.Int64) - 1).set(~mask, None))


def _is_kept(frame: pl.DataFrame) -> pl.Series:
    return frame["filter"] == KEPT if "filter" in frame else pl.repeat(True, len(frame), eager=True)


def kept(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that meet the conditions."""
    return frame.filter(pl.col("filter") == KEPT) if "filter" in frame else frame
