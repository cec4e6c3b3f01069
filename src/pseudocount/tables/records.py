"""JSON and JSON Lines as rows. Every value is kept as the text that the file has."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import islice, zip_longest
from operator import itemgetter
from typing import cast

import narwhals as nw
import polars as pl

from pseudocount.errors import DataError
from pseudocount.tables.json_stream import (
    LISTS,
    MOST_BYTES,
    OBJECTS,
    List,
    Object,
    Pair,
    Scanner,
)
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Batch, Source, Wanted
from pseudocount.tables.spelling import find_column, name_key, quoted
from pseudocount.tables.text import decode

DEEPEST = 100
#: How many cells are Python objects at one time, which is some tens of megabytes.
BATCH_CELLS = 200_000
#: The same few names come up in every row.
_key = lru_cache(maxsize=4096)(name_key)
_name = itemgetter(0)


def open_json(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    """Each object is a row, unless the wanted columns are only to be found in its lists."""
    with file.open() as stream:
        encoding = options.encoding or json.detect_encoding(stream.read(4))
    try:
        table = _Table(file, wanted, encoding, opens_lists=False)
        if not table.is_complete():
            table = _Table(file, wanted, encoding, opens_lists=True)
    except RecursionError:
        raise DataError(f"{file} is nested more than {DEEPEST} levels deep.") from None
    except UnicodeEncodeError as error:
        raise DataError(f"{file} has half of a character in {quoted(error.object)}.") from error
    except (UnicodeError, LookupError):
        with file.open() as stream:
            decode(stream.read(MOST_BYTES), encoding, file)  # It names the line, or the encoding.
        raise
    header = list(dict.fromkeys(name for names in table.shapes for name in names))
    for name in wanted.names:
        if header and not any(name in positions for positions in table.shapes.values()):
            find_column(name, list(dict.fromkeys([*header, *table.unread])), str(file))
    decimals = dict.fromkeys(wanted.names, options.decimal or ".")

    def batch(packed: bytes) -> Batch:
        frame = pl.read_ipc(packed)
        places = frame.drop_in_place("place")
        return Batch(nw.from_native(frame), lambda row: f"{file}, {places[row]}", decimals)

    notices = tuple(table.notices)
    return Source(str(file), lambda: map(batch, table.packed), header=header, notices=notices)


class _Table:
    """The wanted cells of a file, from one pass through it."""

    def __init__(self, file: File, wanted: Wanted, encoding: str, opens_lists: bool) -> None:
        self.file, self.wanted, self.opens_lists = file, wanted, opens_lists
        self.keys = frozenset(map(_key, wanted.names))
        self.outcome = wanted.outcome
        #: For the names that a row has, the positions of those that are wanted.
        self.shapes: dict[tuple[str, ...], dict[str, int]] = {}
        #: The wanted names that have a value other than a list in some row.
        self.found: set[str] = set()
        #: Whether every row has a list of rows in it.
        self.only_wraps = True
        #: The names inside lists that gave no rows, and what the user should know, each in order.
        self.unread: dict[str, None] = {}
        self.notices: dict[str, None] = {}
        #: The batches, compressed, since a cell takes 16 bytes in a frame and as few as 2 in JSON.
        self.packed: list[bytes] = []
        size = BATCH_CELLS // (len(wanted.names) + 1) + 1
        schema = dict.fromkeys([*map(wanted.raw, wanted.names), "place"], pl.String)
        with io.TextIOWrapper(file.open(), encoding) as stream:
            rows = (self._cells(*row) for row in self._rows(Scanner(stream, file)))
            while (some := list(islice(rows, size))) or not self.packed:
                columns = [list(cells) for cells in zip(*some, strict=True)]
                frame = pl.DataFrame(dict(zip_longest(schema, columns, fillvalue=[])), schema)
                self.packed.append(frame.write_ipc(None, compression="zstd").getvalue())

    def is_complete(self) -> bool:
        """Whether the rows have the wanted columns. A list can be a label, but not the outcome."""
        if not self.keys:  # Only the header is wanted.
            return not self.only_wraps
        held = {name for positions in self.shapes.values() for name in positions}
        return all(n in (self.found if n == self.outcome else held) for n in self.wanted.names)

    def _cells(self, place: str, pairs: Sequence[Pair]) -> tuple[str | None, ...]:
        """A row's wanted cells and place. The garbage collector soon ignores a tuple of text."""
        names = tuple(map(_name, pairs))
        if (positions := self.shapes.get(names)) is None:
            keys = set(map(_key, names))
            held = (name for name in self.wanted.names if _key(name) in keys)
            positions = {n: find_column(n, names, f"{self.file}, {place}") for n in held}
            self.shapes[names] = positions
            for name, rows in _tables(pairs).items():
                for key in sorted(self.keys & keys & _keys(rows)):
                    self._note_twice(key, name, "from the object around it")
        cells: list[str | None] = []
        for name in self.wanted.names:
            value = pairs[positions[name]][1] if name in positions else None
            if isinstance(value, (str, bool)):
                self.found.add(name)
            elif isinstance(value, LISTS) and len(value) < 2:  # A list of one stands for its item.
                item = next(iter(value), None)
                value = value if isinstance(item, (*LISTS, *OBJECTS)) else item
            if isinstance(value, (str, bool)):
                cells.append("true" if value is True else "false" if value is False else value)
            else:
                cells.append(None if value is None else json.dumps(value, default=list))
        return (*cells, place)

    def _note_twice(self, key: str, table: str, side: str) -> None:
        said = f"{quoted(key)} is both in the list {quoted(table)} and beside it. Took it {side}."
        self.notices[said] = None

    def _rows(self, scanner: Scanner) -> Iterator[tuple[str, Sequence[Pair]]]:
        """Each row's place and pairs. The text is any number of objects, or of lists of them."""
        number = 0
        for line, value, is_last in scanner.values():
            if isinstance(value, OBJECTS) and is_last and not number:
                rows = _indexed(value) or self._opened(_flat(value), self.keys, is_whole=True)
                yield from ((f"record {i}", row) for i, row in enumerate(rows, 1))
                return
            is_list = isinstance(value, LISTS)
            for record in value if isinstance(value, LISTS) else [value]:
                number += 1
                place = f"record {number}" if is_list else f"line {line}"
                if not isinstance(record, OBJECTS):
                    raise DataError(
                        f'{self.file}, {place}: a row must be an object, such as {{"rt": 0.5}}.'
                    )
                pairs = _flat(record)
                if self.opens_lists:
                    for i, row in enumerate(self._opened(pairs, self.keys), 1):
                        yield f"{place}, item {i}", row
                else:
                    self.only_wraps = self.only_wraps and bool(_tables(pairs))
                    yield place, pairs

    def _opened(
        self, pairs: list[Pair], keys: Set[str], is_whole: bool = False
    ) -> Iterator[Sequence[Pair]]:
        """The rows in an object's lists, if they have these columns, each with its other fields."""
        lists, tables = _lists(pairs), _tables(pairs)
        single = [pair for pair in pairs if not isinstance(pair[1], LISTS)]
        inner = {name: _keys(rows) for name, rows in tables.items()}
        lacking = keys - {_key(name) for name, _ in single}
        holding = [name for name in tables if keys & inner[name]]
        holding = holding or [name for name in tables if lacking & _keys(tables[name], deep=True)]
        if len(holding) > 1:
            raise DataError(
                f"{self.file}: both {quoted(holding[0])} and {quoted(holding[1])} are lists of "
                "rows with these columns. Save the one to read as a file of its own."
            )
        columns = [(name, cells) for name, cells in lists if name not in tables]
        if lengths := {len(cells) for name, cells in columns if _key(name) in keys}:
            if len(lengths) > 1:
                raise DataError(f"{self.file}: the lists that hold the columns differ in length.")
            names, values = zip(*(pair for pair in lists if len(pair[1]) in lengths), strict=True)
            for cells in zip(*values, strict=True):
                yield _flat([*single, *zip(names, cells, strict=True)])
        elif holding or (tables and not keys):
            name = (holding or list(tables))[0]
            if not is_whole:
                self.notices[f"Took the rows from each list called {quoted(name)}."] = None
            for key in sorted((keys - lacking) & inner[name]):
                self._note_twice(key, name, "from the list")
            if self.outcome and _key(self.outcome) in keys - lacking - inner[name]:
                said = f"{quoted(self.outcome)} counts once for each row in {quoted(name)}."
                self.notices[said] = None
            outer = [pair for pair in single if _key(pair[0]) not in inner[name]]
            deeper = lacking - inner[name]
            for row in map(_flat, tables[name]):
                for rest in self._opened(row, deeper) if deeper else [row]:
                    yield [*outer, *rest]
        else:
            for rows in tables.values():
                self.unread |= dict.fromkeys(name for row in rows for name, _ in _flat(row))
            yield pairs


def _lists(pairs: Sequence[Pair]) -> list[tuple[str, List]]:
    return [(name, value) for name, value in pairs if isinstance(value, LISTS)]


def _tables(pairs: Sequence[Pair]) -> dict[str, Iterable[Object]]:
    """The lists that hold rows."""
    return {
        name: cast("Iterable[Object]", rows)
        for name, rows in _lists(pairs)
        if rows and all(isinstance(row, OBJECTS) for row in rows)
    }


def _keys(rows: Iterable[Object], deep: bool = False) -> set[str]:
    """The keys of the names in some rows, and if `deep`, in the rows inside those."""
    names: set[str] = set()
    keys: set[str] = set()
    for pairs in map(_flat, rows):
        names.update(map(_name, pairs))
        if deep:
            keys.update(*(_keys(inner, deep) for inner in _tables(pairs).values()))
    return keys.union(map(_key, names))


def _indexed(whole: Object) -> Iterator[Sequence[Pair]] | None:
    """The rows of an object of columns that have row numbers for names, as pandas writes it."""
    columns = []
    for name, cells in whole:
        if not (isinstance(cells, OBJECTS) and all(map(str.isdecimal, map(_name, cells)))):
            return None
        columns.append((name, cells))

    def rows() -> Iterator[Sequence[Pair]]:
        waiting: dict[str, list[Pair]] = {}  # This stays empty if the columns keep in step.
        for across in zip_longest(*(cells for _, cells in columns)):
            for (name, _), cell in zip(columns, across, strict=True):
                if cell is not None:
                    waiting.setdefault(cell[0], []).append((name, cell[1]))
            if len(waiting[first := next(iter(waiting))]) == len(columns):
                yield waiting.pop(first)
        yield from waiting.values()

    return map(_flat, rows())


def _flat(record: Iterable[Pair], prefix: str = "", depth: int = 1) -> list[Pair]:
    """An object's values, with those of inner objects under names such as "response.Q0"."""
    if depth > DEEPEST:
        raise RecursionError
    pairs = []
    for pair in record:
        name, value = pair
        if type(value) is not str and isinstance(value, OBJECTS):  # The first test is quicker.
            pairs += _flat(value, f"{prefix}{name}.", depth + 1)
        else:
            pairs.append((prefix + name, value) if prefix else pair)
    return pairs
