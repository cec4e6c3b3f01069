"""No output of a run replaces one of its inputs, or another of its outputs.

A flag that names a file declares it here as the command line is parsed, so a command that has the
flag has the guard, and a clash is refused before any work is done.
"""

import os
import shutil
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TextIO

import click

from pseudocount import tables
from pseudocount.errors import DataError, ParameterError
from pseudocount.supervisor import temporary_folder

#: The device and number of a file, or the place of one that is yet to be made.
_Identity = tuple[int, int] | Path
_INPUTS, _OUTPUTS = "pseudocount.inputs", "pseudocount.outputs"
_STANDARD_OUTPUT = "standard output"


@dataclass(frozen=True)
class _Use:
    #: What a message calls it.
    name: str
    identity: _Identity
    #: A saved fit may replace the one that was read, since it holds all that was in it.
    is_fit: bool = False
    #: An empty file among several, as `> data/results.csv` makes in a folder that is read.
    is_spare: bool = False


def _identity(file: str | Path | TextIO | None) -> _Identity | None:
    """Which file this is. A pipe, terminal or device is none: it holds nothing to be lost."""
    if isinstance(file, str | Path):
        file = Path(os.path.expanduser(file))
        if not os.path.exists(file):
            return Path(os.path.realpath(file))
    with suppress(OSError, ValueError):
        if file is not None:
            status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_ino:
                return status.st_dev, status.st_ino
    # Some network drives number no files.
    return file.resolve() if isinstance(file, Path) and os.path.isfile(file) else None


def _same(one: _Identity, other: _Identity) -> bool:
    if not (isinstance(one, Path) and isinstance(other, Path)) or str(one) == str(other):
        return one == other
    # Only the file system knows whether it tells two names apart, as by their letter case.
    with suppress(OSError):
        if one.parent.samefile(other.parent):
            folder = temporary_folder(one.parent, ".trying-")
            try:
                Path(folder, one.name).touch()
                return os.path.exists(os.path.join(folder, other.name))
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    return False


def _uses(key: str) -> list[_Use]:
    context = click.get_current_context(silent=True)
    return context.meta.setdefault(key, []) if context else []


def _keep_apart(read: _Use, written: _Use) -> None:
    allowed = (read.is_fit and written.is_fit) or (
        read.is_spare and written.name == _STANDARD_OUTPUT
    )
    if not allowed and _same(read.identity, written.identity):
        raise ParameterError(
            f"{written.name} is the input ({read.name}); write the results to another file"
        )


def reads(source: str | Sequence[Path] | None, is_fit: bool = False) -> None:
    """Declare what is read: a file, folder, glob or standard input, or several."""
    paths: list[Path] = []
    uses = []
    for word in map(str, [source] if isinstance(source, str) else source or []):
        if word != "-":
            with suppress(DataError):  # Reading it will say what is wrong.
                paths += [file.path for file in tables.find_files(word)]
        elif identity := _identity(sys.stdin):
            uses.append(_Use("standard input", identity))
    for path in paths:
        if identity := _identity(path):
            is_spare = len(paths) > 1 and not path.stat().st_size
            uses.append(_Use(str(path), identity, is_fit, is_spare))
    for use, written in product(uses, _uses(_OUTPUTS)):
        _keep_apart(use, written)
    _uses(_INPUTS).extend(uses)


def writes(flag: str, path: str | None) -> None:
    """Declare the file that a flag writes, or without a path, standard output."""
    if path is not None:
        if path.lower().endswith(".py"):
            raise ParameterError(f"a file like {path} holds code; write the results to another")
        tables.require_writable(path)
    if not (identity := _identity(sys.stdout if path is None else path)):
        return
    use = _Use(_STANDARD_OUTPUT if path is None else f"{flag} {path}", identity, flag == "--save")
    for read in _uses(_INPUTS):
        _keep_apart(read, use)
    for other in _uses(_OUTPUTS):
        if _same(other.identity, identity):
            raise ParameterError(f"{other.name} and {use.name} are one file; give each its own")
    _uses(_OUTPUTS).append(use)


def input_flag(ctx: click.Context, _: click.Parameter, path: str | None) -> str | None:
    """The callback of a flag that names a file to read."""
    reads(path)
    return path


def output_flag(ctx: click.Context, flag: click.Parameter, path: str | None) -> str | None:
    """The callback of a flag that names a file to write."""
    if path:
        writes(flag.opts[0], path)
    return path
