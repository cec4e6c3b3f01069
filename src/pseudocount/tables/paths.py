"""Which files a path, folder, glob or list names, and how their bytes are opened."""

from __future__ import annotations

import atexit
import functools
import glob
import gzip
import io
import json
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from pseudocount.errors import DataError
from pseudocount.supervisor import temporary_folder
from pseudocount.tables.spelling import listed, suggestion

#: The format that each ending stands for. Text, and any other ending, is judged by its content.
FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".tab"], "text"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".sav", ".zsav"], "spss"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "r"),
    ".dta": "stata",
    ".mat": "matlab",
}
#: What an analysis leaves beside the data. In a folder these are read only if nothing else is.
_WORKSPACES = ("r", "stata", "matlab")
#: How files of these formats begin, whatever they are called.
_SIGNATURES = {
    "matlab": rb"MATLAB \d\.\d MAT-file|# Created by Octave|Octave-1-[LB]",
    "parquet": rb"PAR1\x15",
    "spss": rb"\$FL[23]@",
    "stata": rb"<stata_dta>",
}
#: How much of a file is looked at to tell its format. The size has no deeper reason.
_START_BYTES = 1 << 16


class EmptyFile(DataError):
    """A file has nothing in it, which is no fault if it is one of several."""


def _ending(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def _is_json(start: bytes) -> bool:
    """Whether a file begins with an object, and is not a table below a line of JSON."""
    text = start.decode(json.detect_encoding(start), "replace").strip()
    if not re.match(r'[\s\[\]]*\{\s*"[^"]*"\s*:', text):
        return False
    with suppress(ValueError, RecursionError):  # It is cut short, or its reader will say why.
        while text.startswith(("[", "{")):
            text = text[json.JSONDecoder().raw_decode(text)[1] :].lstrip("\ufeff \t\r\n")
        return not text
    return True


@dataclass(frozen=True)
class File:
    """A file to read, and what messages call it."""

    path: Path
    name: str
    #: The rows of a workbook's sheet as CSV, which then stand for the file's own bytes.
    sheet: bytes | None = None

    def __str__(self) -> str:
        return self.name

    @functools.cached_property
    def format(self) -> str:
        named = FORMATS.get(_ending(self.path), "text")
        if named not in ("text", "matlab"):
            return named
        with self.open() as stream:
            start = stream.read(_START_BYTES)
        for format, signature in _SIGNATURES.items():
            if re.match(signature, start):
                return format
        if named == "matlab" and b"\0" in start:  # Version 4 has no signature, and -ascii is text.
            return named
        return "json" if _is_json(start) else "text"

    @property
    def is_packed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def open(self) -> io.BytesIO | gzip.GzipFile | io.BufferedReader:
        if self.sheet is not None:
            return io.BytesIO(self.sheet)
        return gzip.open(self.path) if self.is_packed else self.path.open("rb")

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Name the file when the system or gzip cannot read it."""
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"{self} cannot be read: {cause}.") from error

    def at(self, line: int) -> str:
        return f"{self.name}, {'line' if self.sheet is None else 'row'} {line}"


def names_files(data: Any) -> bool:
    """Whether data are a path or a list of paths, which ["H", "T"] is not."""
    if isinstance(data, list | tuple):
        return bool(data) and all(
            isinstance(one, os.PathLike) or (isinstance(one, str) and _ending(one) in FORMATS)
            for one in data
        )
    return isinstance(data, str | os.PathLike)


def find_files(data: Any) -> list[File]:
    """The files that a path, a folder, a glob, "-" or a list of these names, in order."""
    given = data if isinstance(data, list | tuple) else [data]
    try:
        files = [file for one in given for file in _named(os.path.expanduser(one))]
    except OSError as error:
        raise DataError(f"{error.filename} cannot be read: {error.strerror}.") from error
    seen = set()
    for file in files:
        if (real := file.path.resolve()) in seen:
            raise DataError(f"{file} is named twice, so its rows would count twice.")
        seen.add(real)
    return files


def short_names(files: list[File]) -> list[str]:
    """Each file's name, with as many of its folders as tell the files apart."""
    if len({file.path.name for file in files}) == len(files):
        return [file.path.name for file in files]
    paths = [Path(os.path.abspath(file.path)) for file in files]
    common = os.path.commonpath(paths)
    return [path.relative_to(common).as_posix() for path in paths]


def _named(text: str) -> list[File]:
    if text == "-":
        return [_spooled(sys.stdin)]
    path = Path(text)
    if os.path.isfile(text):
        return [File(path, str(path))]
    if os.path.isdir(text):
        found = [p for p in _visible(path.iterdir()) if _ending(p) in FORMATS]
        found = [p for p in found if FORMATS[_ending(p)] not in _WORKSPACES] or found
        endings = sorted({_ending(p) for p in found})
        if not found:
            raise DataError(f"The folder {path} has no data files. For subfolders, use a glob.")
        if len(endings) > 1:  # Experiment software often saves the same rows in two formats.
            raise DataError(
                f"The folder {path} has files of several kinds: {listed(endings)}. "
                f"Choose with a glob, such as '{path / ('*' + endings[0])}'."
            )
    elif os.path.exists(text):
        raise DataError(f"{path} is a stream. Pipe it to standard input, and give - as the file.")
    elif not (found := _visible(map(Path, glob.glob(_pattern(path), recursive=True)))):
        beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        raise DataError(f"{path}: there is no such file.{suggestion(path.name, beside)}")
    return [File(one, str(one)) for one in found]


def _pattern(path: Path) -> str:
    """A glob in which square brackets stand for themselves wherever a name really has them."""
    pattern = ""
    for part in path.parts:
        literal = os.path.join(pattern, part.replace("[", "[[]"))
        exists = "[" in part and any(glob.iglob(literal, recursive=True))
        pattern = literal if exists else os.path.join(pattern, part)
    return pattern


def _visible(paths: Iterable[Path]) -> list[Path]:
    """The files, p2 before p10, without hidden ones and the locks that Excel leaves."""
    from pseudocount.tables.groups import natural_order

    files = [p for p in paths if p.is_file() and not p.name.startswith((".", "~$"))]
    return [files[i] for i in natural_order(list(map(str, files)))]


@functools.cache
def _spooled(stream: TextIO | None) -> File:
    """A copy of standard input, because data may be gone through more than once."""
    if stream is None or stream.isatty():
        raise DataError("Nothing is piped to standard input. Name a file in place of -.")
    try:
        folder = temporary_folder(tempfile.gettempdir(), "pseudocount-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, "stdin")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream.buffer, copy)
    except OSError as error:
        raise DataError(
            f"Standard input cannot be copied to the temporary folder: {error.strerror}. "
            "Set TMPDIR to another, or name a file in place of -."
        ) from error
    return File(path, "Standard input")
