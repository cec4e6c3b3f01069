"""The record of the files that went into a fit, by which a repeat is noticed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pseudocount import tables
from pseudocount.errors import DataError

_BLOCK = 1 << 20


@dataclass
class DataFile:
    """A file as it was when it was read. Its checksum waits until someone asks for it."""

    name: str
    size: int
    #: Where it was and when it was last written. A saved fit keeps neither.
    path: Path | None = None
    mtime_ns: int | None = None
    _sha256: str | None = None

    @classmethod
    def of(cls, data: Any) -> tuple[DataFile, ...]:
        """The files that `data` names: none for a frame or plain outcomes."""
        try:
            files = tables.find_files(data) if tables.names_files(data) else []
        except DataError:  # Reading them will say what is wrong.
            return ()
        found = [(file.path, file.path.stat()) for file in files]
        return tuple(cls(p.name, s.st_size, p.resolve(), s.st_mtime_ns) for p, s in found)

    def unchanged(self) -> bool:
        """Whether the file is still there, with the size and time that it had."""
        if self.path is None or not os.path.isfile(self.path):
            return False
        status = self.path.stat()
        return (status.st_size, status.st_mtime_ns) == (self.size, self.mtime_ns)

    def sha256(self) -> str | None:
        """The checksum of what was read; None if the file changed before it was first needed."""
        if self._sha256 is None:
            self._sha256 = self.digest(self.size)
        return self._sha256

    def digest(self, size: int) -> str | None:
        """The checksum of the first `size` bytes."""
        if self.path is None or not self.unchanged():
            return None
        digest = hashlib.sha256()
        try:
            with self.path.open("rb") as file:
                for start in range(0, size, _BLOCK):
                    digest.update(file.read(min(_BLOCK, size - start)))
        except OSError:
            return None
        return digest.hexdigest() if self.unchanged() else None


def repetition(earlier: Sequence[DataFile], new: Sequence[DataFile]) -> str | None:
    """In words, how new files repeat earlier ones: as a copy, or as the same file grown longer."""
    for file in (file for file in new if file.size):
        for old in reversed(earlier):
            if old.size == file.size and old.sha256() and old.sha256() == file.sha256():
                alias = f" (as {old.name})" * (old.name != file.name)
                return f"{file.name} is in this fit already{alias}"
            grown = old.name == file.name and old.size < file.size
            # A file that grew before its checksum was taken can be known only by its path.
            if grown and old.sha256() is None and old.path == file.path:
                return f"{file.name} is in this fit already, from when it was shorter"
            if grown and old.sha256() and old.sha256() == file.digest(old.size):
                return f"the first {old.size:,} bytes of {file.name} are in this fit already"
    return None
