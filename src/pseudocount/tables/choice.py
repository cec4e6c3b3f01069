"""Which table to read of a file that holds several: a workbook's sheets, or R's objects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from pseudocount.errors import DataError
from pseudocount.tables.paths import File
from pseudocount.tables.source import Source
from pseudocount.tables.spelling import NoSuchColumn, listed, name_key, quoted, suggestion


def one_table(
    file: File,
    noun: str,
    names: Sequence[str],
    chosen: str | None,
    read: Callable[[str], Source | None],
) -> Source:
    """The chosen table, or the only one with the columns. `read` gives None for an empty one."""
    if chosen is not None:
        names = [_named(file, noun, names, chosen)]
    found, failures = {}, []
    for name in names:
        try:
            if source := read(name):
                found[name] = source
        except NoSuchColumn as error:
            failures.append(str(error))
    if len(found) > 1:
        raise DataError(
            f"{file}: the {noun}s {listed(list(found))} all have these columns. "
            "Choose one with `sheet`."
        )
    if not found:
        raise DataError("\n".join(failures[:5]) or f"{file}: {listed(names)} is empty.")
    [(name, source)] = found.items()
    said = [f"Read the {noun} {quoted(name)}, which has the columns."] if failures else []
    return replace(source, notices=(*said, *source.notices))


def _named(file: File, noun: str, names: Sequence[str], chosen: str) -> str:
    if chosen in names:  # R tells d from D.
        return chosen
    for name in names:
        if name_key(name) == name_key(chosen):
            return name
    if chosen.isdecimal() and 1 <= int(chosen) <= len(names):
        return names[int(chosen) - 1]
    raise DataError(
        f"{file}: there is no {noun} {quoted(chosen)}.{suggestion(chosen, names)} "
        f"The {noun}s are {listed(names)}."
    )
