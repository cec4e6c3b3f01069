"""JSON and JSON Lines. Every value is kept as the text that the file has."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import narwhals as nw
import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Batch, Source, Wanted
from pseudocount.tables.spelling import find_column, name_key, quoted
from pseudocount.tables.text import decode

MOST_BYTES = 1 << 30
DEEPEST = 100
_SPACE = re.compile(r"\s*")
_Value: TypeAlias = "str | bool | list[_Value] | _Object | None"
# An object is a tuple of pairs, so that a name that appears twice is seen.
_Object: TypeAlias = tuple[tuple[str, _Value], ...]
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str
)


def open_json(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    with file.open() as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise DataError(f"{file} has more than 1 GB of JSON. Split it, or save it as Parquet.")
    text = decode(content, options.encoding or json.detect_encoding(content), file)
    columns: dict[str, list[str | None]] = {name: [] for name in wanted.names}
    shapes: dict[tuple[str, ...], dict[str, int]] = {}
    places = []
    try:
        for place, record in _records(text, file, wanted):
            pairs = list(_flat(record))
            names = tuple(name for name, _ in pairs)
            if names not in shapes:
                keys = set(map(name_key, names))
                held = (name for name in wanted.names if name_key(name) in keys)
                shapes[names] = {n: find_column(n, names, f"{file}, {place}") for n in held}
            positions = shapes[names]
            for name, cells in columns.items():
                cells.append(_text(pairs[positions[name]][1]) if name in positions else None)
            places.append(place)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{file.at(error.lineno)}, character {error.colno}: this is not JSON ({error.msg})."
        ) from error
    except RecursionError:
        raise DataError(f"{file} is nested more than {DEEPEST} levels deep.") from None
    header = list(dict.fromkeys(name for names in shapes for name in names))
    for name in wanted.names:
        if places and not any(name in positions for positions in shapes.values()):
            find_column(name, header, str(file))
    try:
        frame = pl.DataFrame(pl.Series(wanted.raw(n), c, pl.String) for n, c in columns.items())
    except UnicodeError as error:
        raise DataError(f"{file} has half of a character in {quoted(error.args[1])}.") from error
    decimals = dict.fromkeys(wanted.names, options.decimal or ".")
    batch = Batch(nw.from_native(frame), lambda row: f"{file}, {places[row]}", decimals)
    return Source(str(file), lambda: iter([batch]), header=header)


def _records(text: str, file: File, wanted: Wanted) -> Iterator[tuple[str, _Object]]:
    """Each row's place and object. The text is any number of objects, or of lists of them."""
    start, line, number = _skip(text, 0), 1, 0
    line += text.count("\n", 0, start)
    while start < len(text):
        value, end = _DECODER.raw_decode(text, start)
        end = _skip(text, end)
        if isinstance(value, tuple) and not number and end == len(text):
            value = _table(value, file, wanted)
        is_list = isinstance(value, list)
        for record in value if is_list else [value]:
            number += 1
            place = f"record {number}" if is_list else f"line {line}"
            if not isinstance(record, tuple):
                raise DataError(f'{file}, {place}: a row must be an object, such as {{"rt": 0.5}}.')
            yield place, record
        start, line = end, line + text.count("\n", start, end)


def _skip(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _table(whole: tuple[Any, ...], file: File, wanted: Wanted) -> list[_Object]:
    """The rows of a file that is one object: of columns, or around a list of rows."""
    keys = set(map(name_key, wanted.names))
    pairs: list[tuple[str, Any]] = list(_flat(whole))
    single = tuple(pair for pair in pairs if not isinstance(pair[1], list))
    lists = [pair for pair in pairs if isinstance(pair[1], list)]
    tables = {k: v for k, v in lists if v and all(isinstance(row, tuple) for row in v)}
    holding = [
        name
        for name, rows in tables.items()
        if any(name_key(key) in keys for row in rows for key, _ in _flat(row))
    ]
    if len(holding) > 1:
        raise DataError(
            f"{file}: both {quoted(holding[0])} and {quoted(holding[1])} are lists of rows with "
            "these columns. Save the one to read as a file of its own."
        )
    if columns := [pair for pair in lists if name_key(pair[0]) in keys and pair[0] not in tables]:
        if len({len(cells) for _, cells in columns}) > 1:
            raise DataError(f"{file}: the lists that hold the columns differ in length.")
        length = len(columns[0][1])
        columns = [pair for pair in lists if len(pair[1]) == length]
        return [single + tuple((k, cells[i]) for k, cells in columns) for i in range(length)]
    if tables:
        rows = tables[(holding or list(tables))[0]]
        inner = {name_key(key) for row in rows for key, _ in row}
        outer = tuple(pair for pair in single if name_key(pair[0]) not in inner)
        return [outer + row for row in rows]
    if all(isinstance(v, tuple) and all(i.isdecimal() for i, _ in v) for _, v in whole):
        indexed: dict[str, list[tuple[str, _Value]]] = {}  # as pandas writes by default
        for name, cells in whole:
            for index, cell in cells:
                indexed.setdefault(index, []).append((name, cell))
        return list(map(tuple, indexed.values()))
    return [whole]


def _flat(record: _Object, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, _Value]]:
    """An object's values, with those of inner objects under names such as "response.Q0"."""
    if depth > DEEPEST:
        raise RecursionError
    for name, value in record:
        if isinstance(value, tuple):
            yield from _flat(value, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, value


def _text(value: _Value) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
