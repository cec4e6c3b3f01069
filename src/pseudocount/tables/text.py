"""CSV and other delimited text, read in blocks so that memory does not grow with the file."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import or_

import charset_normalizer
import narwhals as nw
import polars as pl

from pseudocount.errors import DataError, ParameterError
from pseudocount.tables.layout import Layout, find_layout
from pseudocount.tables.margins import find_margins, refuse_summary
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Batch, Source, Wanted
from pseudocount.tables.spelling import SHORT_LIST, quoted
from pseudocount.tables.splitting import Block, records

#: Each block has a fixed cost of some milliseconds. Larger ones take more memory for little gain.
BLOCK_BYTES = 6 << 20
SAMPLE_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def open_text(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    with file.open() as stream:
        sample = stream.read(SAMPLE_BYTES)
    cut = len(sample) == SAMPLE_BYTES
    if cut:  # End on a whole character.
        ends = range(len(sample), 0, -4)
        sample = sample[: next((end for end in ends if sample[end - 1] < 0x80), None)]
    encoding = options.encoding or _encoding(sample, file)
    text = decode(sample, encoding, file, "replace")
    end = max(text.rfind("\n"), text.rfind("\r")) + 1 if cut else None
    layout = find_layout(text[:end], file, wanted, options)
    notices = list(layout.notices)
    if encoding == "cp1252" and not options.encoding:
        notices.append("Read the text as Windows-1252. If labels look wrong, give the `encoding`.")
    reader = _TextFile(file, codecs.lookup(encoding).name, layout, wanted)
    # Text packs to about a quarter of its size.
    size = file.path.stat().st_size * (4 if file.is_packed else 1) / BLOCK_BYTES
    return Source(str(file), reader.batches, notices=tuple(notices), header=layout.names, size=size)


def decode(content: bytes, encoding: str, file: File, errors: str = "strict") -> str:
    try:
        return content.decode(encoding, errors).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise _not_text(file, content.count(b"\n", 0, error.start) + 1, encoding) from error
    except (LookupError, UnicodeError) as error:
        raise ParameterError(
            f"There is no encoding {quoted(encoding)}. Common ones are utf-8, utf-16 and cp1252."
        ) from error


def _not_text(file: File, line: int, encoding: str) -> DataError:
    return DataError(
        f"{file.at(line)}: this is not {encoding} text. Give the file's `encoding`, such as cp1252."
    )


def _encoding(sample: bytes, file: File) -> str:
    match = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DataError(f"{file} is not text in a known encoding. Give its `encoding`.")
    return match.encoding


@dataclass(frozen=True)
class _TextFile:
    file: File
    encoding: str
    layout: Layout
    wanted: Wanted

    def batches(self) -> Iterator[Batch]:
        line, rest = self.layout.heads[-1].end + 1, b""
        with self.file.errors():
            for piece, is_last in self._pieces():
                block = self.layout.splitter.split(rest + piece, line, is_last)
                rest = block.rest
                if block.rows:
                    batch = self._parse(block, line, is_last)
                    yield batch
                    rows = len(batch.frame) + sum(batch.skipped.values())
                    line += block.rows.count(b"\n") if b'"' in block.rows else rows

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """The text below the header as UTF-8, and whether no more follows."""
        newline = None if self.layout.returns else ""
        try:
            with io.TextIOWrapper(self.file.open(), self.encoding, newline=newline) as text:
                for _ in range(self.layout.heads[-1].end):
                    text.readline()
                # The last piece is never short, so that closing lines come with rows above them.
                least = BLOCK_BYTES // 64 + 1
                ahead = text.read(1).removeprefix("\ufeff")
                # A piece that ends with a line is split without being copied.
                while piece := "".join((ahead, text.read(BLOCK_BYTES), text.readline(least))):
                    ahead = text.read(least)
                    if len(ahead) < least:
                        yield (piece + ahead).encode(), True
                        return
                    yield piece.encode(), False
        except UnicodeError as error:
            with io.TextIOWrapper(self.file.open(), self.encoding, "replace") as text:
                line = next((i for i, row in enumerate(text, 1) if "\ufffd" in row), 1)
            raise _not_text(self.file, line, self.encoding) from error

    def _parse(self, block: Block, line: int, is_last: bool) -> Batch:
        layout, separator = self.layout, self.layout.splitter.separator
        names = [f"c{i}" for i in range(len(layout.names) + layout.trailing)]
        try:
            # polars notices a row with too many fields only when it reads every column.
            frame = pl.read_csv(
                separator.join(f'"{name}"' for name in names).encode() + b"\n" + block.rows,
                separator=separator,
                infer_schema=False,
            )
        except pl.exceptions.PolarsError as error:
            raise self._too_wide(block, line) from error
        if layout.trailing and (frame[names[-1]] != "").any():
            raise self._too_wide(block, line)

        def place_in_block(row: int) -> str:
            record = next(islice(records(block.rows.decode(), separator), row, None), None)
            if record is None:
                return f"{self.file.at(line + row)} or below"
            return self.file.at(line + record.line - 1)

        last_line = block.rows.rstrip().rpartition(b"\n")[2].decode() if is_last else None
        others, doubts = find_margins(frame, layout, last_line, place_in_block)
        kept = ~reduce(or_, others.values()) if others else None
        frame = frame if kept is None else frame.filter(kept)

        def place(row: int) -> str:
            return place_in_block(row if kept is None else kept.arg_true()[row])

        if is_last:
            refuse_summary(frame, layout, place)
        chosen = {
            self.wanted.raw(name): _plain(frame[:, i], block.rows, name in layout.numeric)
            for name, i in layout.positions.items()
        }
        skipped = {noun: int(mask.sum()) for noun, mask in others.items()}
        frame, notices = pl.DataFrame(chosen), block.notices + doubts
        return Batch(nw.from_native(frame), place, layout.decimals, skipped, notices)

    def _too_wide(self, block: Block, line: int) -> DataError:
        """Find the row that polars could not read, which it does not name."""
        width, mark = len(self.layout.names), self.layout.splitter.separator
        for row in records(block.rows.decode(), mark, line - 1):
            if row.cells[width:] not in ([], [""] * self.layout.trailing):
                mend = f"Put quotes around a cell that holds {mark!r}."
                if row.end > row.line:
                    mend = f"Its quotes join {row.end - row.line + 1} lines. Are they stray?"
                elif width == 1:
                    mend += " For decimal commas, set `decimal` to ','."
                if row.line == row.end == self.layout.heads[-1].end + 1:
                    mend += " If rows start with row names, start the header with a name for them."
                return DataError(
                    f"{self.file.at(row.line)}: the row {quoted(mark.join(row.cells))} has "
                    f"{len(row.cells)} fields, but the header has {width}. {mend}"
                )
        return DataError(f"{self.file.at(line)} or below: a row has more than {width} fields.")


def _plain(cells: pl.Series, text: bytes, is_numeric: bool) -> pl.Series:
    """The cells of this text, with lists of one opened, and a lone point among numbers emptied."""
    if b"[" in text:
        cells = cells.str.replace(SHORT_LIST, "${1}${2}${3}")
    if is_numeric and b"." in text:
        # Python finds one byte fifty times as fast as two.
        points = (cells.str.strip_chars() if b" " in text and b" ." in text else cells) == "."
        if points.any():
            cells = cells.set(points.fill_null(False), "")
    return cells
