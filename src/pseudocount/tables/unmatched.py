"""The values in conditions that no row has, each with the nearest label."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pseudocount.tables import views
from pseudocount.tables.backends import collect
from pseudocount.tables.cells import Cells
from pseudocount.tables.source import Batch
from pseudocount.tables.spelling import MISSING, listed, quoted, suggestion, unlisted
from pseudocount.tables.where import Comparison, folded, is_number, number, spellings

#: The nearest label is sought among this many, which takes difflib about a second.
MOST_LABELS = 20_000


def unmatched_values(
    comparisons: Sequence[Comparison],
    batches: Callable[[], Iterable[Batch]],
    cells_of: Callable[[Batch, str], Cells],
) -> list[str]:
    """A notice for each value that no cell has. The search stops once all have been found."""
    sought = {one: [v for v in one.values if unlisted(v) not in MISSING] for one in comparisons}
    labels: dict[str, set[str]] = {one.column: set() for one in sought}
    if not any(sought.values()):
        return []
    for batch in batches():
        for one, values in ((one, values) for one, values in sought.items() if values):
            cells, frame = cells_of(batch, one.column), batch.frame.lazy()
            hits = frame.filter(replace(one, values=tuple(values)).matches(cells))
            keys = hits.select(text=folded(cells), number=cells.number(cells.is_number()))
            texts, numbers = map(set, collect(keys.unique(), streaming=True))
            sought[one] = [
                value
                for value in values
                if not any(
                    number(v, cells) in numbers if is_number(v) else spellings(v) & texts
                    for v in (value, unlisted(value))
                )
            ]
            if sought[one] and len(labels[one.column]) < MOST_LABELS:
                some = frame.filter(~cells.missing()).select(cells.name).unique()
                some = some.sort(cells.name).head(MOST_LABELS)
                labels[one.column].update(views.text(collect(some, streaming=True)[:, 0]))
        if not any(sought.values()):
            return []
    return [
        f"No row has {quoted(value)} in {quoted(one.column)}."
        + (suggestion(value, known) or f" It has {listed(known, 6) or 'no values'}.")
        for one, values in sought.items()
        for known in [sorted(labels[one.column])]
        for value in values
    ]
