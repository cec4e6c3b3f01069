"""JSON values from a stream, in little more memory than their text takes.

As Python objects, JSON takes ten times its size or more. So a list or object that is too long for
one window is kept as compressed text, and parsed a piece at a time when it is needed.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Generic, TextIO, TypeAlias, TypeVar

from pseudocount.errors import DataError
from pseudocount.tables.paths import File

MOST_BYTES = 1 << 30
#: How many characters are parsed at once. As objects they take a few megabytes.
WINDOW = 1 << 18
#: Items are taken this many characters at a time. More would keep the garbage collector busy.
_RUN = 1 << 14
#: A fault this near the end of a window may be a word or an escape that is cut in two.
_LONGEST_TOKEN = 16
_SPACE = re.compile(r"[\s\ufeff]*")
#: How an item starts, with the indent and first name that most often tell it from an inner one.
_START = re.compile(r'\s*(?:\{\s*"[^"]*"|\[)?')
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str
)

#: Numbers are kept as their text.
Value: TypeAlias = "str | bool | List | Object | None"
Pair: TypeAlias = tuple[str, Value]
_Item = TypeVar("_Item")


@dataclass
class _Long(Generic[_Item]):
    #: Runs of items as compressed JSON, and between them the items that are long themselves.
    pieces: list[bytes | list[_Item]]
    length: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[_Item]:
        return chain.from_iterable(
            _DECODER.decode(zlib.decompress(piece).decode()) if isinstance(piece, bytes) else piece
            for piece in self.pieces
        )


class LongList(_Long[Value]):
    """A list that is kept as text."""


class LongObject(_Long[Pair]):
    """An object that is kept as text."""


List: TypeAlias = list[Value] | LongList
#: An object is its pairs, so that a name that appears twice is seen.
Object: TypeAlias = tuple[Pair, ...] | LongObject
LISTS, OBJECTS = (list, LongList), (tuple, LongObject)


class Scanner:
    """Moves a window along a stream that holds any number of values."""

    def __init__(self, stream: TextIO, file: File) -> None:
        self._stream, self._file = stream, file
        self._text, self._at, self._ended = "", 0, False
        #: How many characters came before the window, and where in all of them the line starts.
        self._passed = self._line_start = 0
        #: The line of the window's character `_counted`.
        self._line, self._counted = 1, 0

    def values(self) -> Iterator[tuple[int, Value, bool]]:
        """Each value's line, the value, and whether it is the last."""
        while self._next():
            yield self._line_at(self._at), self._value()[0], not self._next()

    def _line_at(self, at: int) -> int:
        if ends := self._text.count("\n", self._counted, at):
            self._line += ends
            self._line_start = self._passed + self._text.rfind("\n", 0, at) + 1
        self._counted = at
        return self._line

    def _fault(self, at: int, what: str) -> DataError:
        place = self._file.at(self._line_at(at))
        column = self._passed + at - self._line_start + 1
        found = self._text[at : at + _LONGEST_TOKEN].partition("\n")[0]
        there = f", but found {found!r}" if found and what.startswith("Expecting") else ""
        return DataError(f"{place}, character {column}: this is not JSON ({what}{there}).")

    def _advance(self) -> None:
        """Drop what has been parsed, and at least double what lies ahead."""
        self._line_at(self._at)
        more = self._stream.read(max(WINDOW, len(self._text) - self._at))
        self._passed += self._at
        self._text, self._ended = self._text[self._at :] + more, not more
        self._at = self._counted = 0
        if self._passed + len(self._text) > MOST_BYTES:
            raise DataError(
                f"{self._file} has more than 1 GB of JSON. Split it, or save it as Parquet."
            )

    def _next(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._ended or len(self._text) - self._at >= WINDOW:
                return self._text[self._at : self._at + 1]
            self._advance()

    def _expect(self, marks: str) -> str:
        if not (mark := self._next()) or mark not in marks:
            raise self._fault(self._at, f"Expecting {' or '.join(map(repr, marks))}")
        self._at += 1
        return mark

    def _value(self) -> tuple[Value, str]:
        """The next value, and its text unless it is a long list or object."""
        first = self._next()
        while True:
            start = self._at
            try:
                value, self._at = _DECODER.raw_decode(self._text, start)
                return value, self._text[start : self._at]
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - _LONGEST_TOKEN or "Unterminated" in error.msg
                if self._ended or not is_cut:
                    raise self._fault(error.pos, error.msg) from error
            if first == "[":
                return LongList(*self._pieces(self._value, "[]")), ""
            if first == "{":
                return LongObject(*self._pieces(self._pair, "{}")), ""
            self._advance()

    def _pair(self) -> tuple[Pair, str]:
        if self._next() != '"':
            raise self._fault(self._at, "Expecting a name in double quotes")
        name, name_text = self._value()
        self._expect(":")
        value, text = self._value()
        return (str(name), value), text and f"{name_text}:{text}"

    def _pieces(
        self, read: Callable[[], tuple[_Item, str]], brackets: str
    ) -> tuple[list[bytes | list[_Item]], int]:
        """The pieces of a long list or object, and the number of its items."""
        opening, closing = brackets[0], brackets[1]
        pieces: list[bytes | list[_Item]] = []
        run: list[str] = []
        length = size = 0
        mark = self._expect(opening)
        if self._next() == closing:
            mark = self._expect(closing)
        while mark != closing:
            item, text = read()
            mark = self._expect("," + closing)
            length, size = length + 1, size + len(text) + 1
            if text:
                run.append(text)
            if not text or size > WINDOW or mark == closing:
                pieces.append(zlib.compress(f"{opening}{','.join(run)}{closing}".encode(), 1))
                run, size = [], 0
            if not text:
                pieces.append([item])
            while text and not run and mark != closing and (many := self._many(opening, closing)):
                pieces.append(zlib.compress(many[0].encode(), 1))
                length += many[1]
        return pieces, length

    def _many(self, opening: str, closing: str) -> tuple[str, int] | None:
        """The next items in one step, as JSON with their number, if a guess at their end holds.

        The text up to a comma is valid between the brackets only if that comma follows an item.
        """
        start = _START.match(self._text, self._at)
        self._next()
        reach = self._at + min(WINDOW, _RUN)
        end = self._text.rfind(f",{start[0] if start else ''}", self._at, reach)
        if end <= self._at:
            return None
        text = f"{opening}{self._text[self._at : end]}{closing}"
        try:
            count = len(_DECODER.decode(text))
        except json.JSONDecodeError:
            return None
        self._at = end + 1
        return text, count
