"""The groups of a table: their labels, their order, and how two sets of them line up."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.errors import DataError
from pseudocount.special.logs import Array
from pseudocount.tables.spelling import as_text, composed, label_key, listed, quoted, suggestion


def natural_order(labels: Sequence[Hashable] | Array) -> Array:
    """The indices that sort labels as people do: 2 before 10, and p2 before p10.

    >>> from pseudocount.tables import natural_order
    >>> natural_order(["p10", "p2", "P3"]).tolist()
    [1, 2, 0]
    """
    if isinstance(labels, np.ndarray) and not _is_text(labels):
        return np.argsort(labels, kind="stable")
    texts = list(map(str, labels))
    numbers = _numbers(texts)
    if numbers is not None and len(np.unique(numbers)) == len(numbers):
        return np.argsort(numbers)
    # Where keys tie, as for 007 and 7, or a and A, the text settles it.
    keys = _natural_keys(texts) if numbers is None else numbers.tolist()
    order = sorted(range(len(texts)), key=texts.__getitem__)
    return np.array(sorted(order, key=keys.__getitem__), dtype=np.intp)


def _numbers(texts: list[str]) -> Array | None:
    """The labels as numbers, if all are numbers or all are one word followed by digits."""
    word = texts[0].rstrip("0123456789") if texts else ""
    if word and not any(map(str.isdigit, word)) and word[-1] not in "+-.":
        digits = [text.removeprefix(word) for text in texts]
        joined = "".join(digits)
        if not joined.isdigit() or len(joined) + len(word) * len(texts) != sum(map(len, texts)):
            return None
        texts = digits
    try:
        numbers = np.array(list(map(float, texts)))
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _natural_keys(texts: list[str]) -> list[str]:
    def sized(digits: str) -> str:
        significant = digits.lstrip("0")
        return "0" + chr(len(significant) + 1) + significant if digits else ""

    # Most ids are one of a few stems and a number, so the slow substitution is made per stem.
    stems = [text.rstrip("0123456789") for text in texts]
    keys = {s: re.sub("[0-9]+", lambda run: sized(run[0]), s.casefold()) for s in set(stems)}
    return [keys[s] + sized(text[len(s) :]) for s, text in zip(stems, texts, strict=True)]


def _is_text(column: Array) -> bool:
    return column.dtype.kind not in "biuf"


def _factorize(column: Array) -> tuple[Array, Array]:
    """The distinct values in natural order, and each value's position among them."""
    if not _is_text(column):
        return np.unique(column, return_inverse=True)
    distinct = np.array(list(set(column.tolist())), dtype=object)
    distinct = distinct[natural_order(distinct)]
    position = {label: i for i, label in enumerate(distinct)}
    return distinct, np.array([position[label] for label in column], dtype=np.intp)


def _spelled_like(values: Array, texts: Array) -> Array:
    """Numbers or booleans as text, in the spelling that `texts` has for them, if it has one."""
    exact = set(texts.tolist())
    spelling = {label_key(text): text for text in sorted(exact)}
    words = map(as_text, values.tolist())
    return np.array(
        [word if word in exact else spelling.get(label_key(word), word) for word in words],
        dtype=object,
    )


def composed_labels(values: Array) -> Array:
    """Labels in Unicode NFC, which those of a fit from an earlier release may not be."""
    if values.dtype.kind not in "OU":
        return values
    labels = [composed(label) if isinstance(label, str) else label for label in values.flat]
    return np.array(labels, dtype=values.dtype.kind).reshape(values.shape)


def _joined(first: Array, second: Array) -> Array:
    first = composed_labels(first)
    if not len(first) or not len(second):
        return first if len(first) else second
    if _is_text(first) and not _is_text(second):
        second = _spelled_like(second, first)
    elif _is_text(second) and not _is_text(first):
        first = _spelled_like(first, second)
    return np.concatenate([first, second])


@dataclass(frozen=True, eq=False)
class Groups:
    """Distinct groups: one array of labels for each grouping column. Text has dtype object.

    >>> import numpy as np
    >>> from pseudocount.tables import Groups
    >>> Groups(("id",), (np.array(["007", "7"]),)).find(7)
    1
    """

    names: tuple[str, ...]
    columns: tuple[Array, ...]

    def __post_init__(self) -> None:
        arrays = map(np.asarray, self.columns)
        columns = tuple(a.astype(object if _is_text(a) else a.dtype) for a in arrays)
        for column in columns:
            column.flags.writeable = False
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "columns", columns)

    @classmethod
    def single(cls) -> Groups:
        """The one group of a table that is not grouped."""
        return cls((), ())

    @classmethod
    def from_codes(
        cls, names: Sequence[str], factors: Sequence[tuple[Array, Array]]
    ) -> tuple[Groups, Array]:
        """The groups that occur, and each row's group, from each column's (levels, codes)."""
        index = np.zeros(len(factors[0][1]), dtype=np.int64)
        for levels, codes in factors:
            combined = index * len(levels) + codes
            _, first, index = np.unique(combined, return_index=True, return_inverse=True)
        return cls(tuple(names), tuple(levels[codes[first]] for levels, codes in factors)), index

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 1

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Groups):
            return NotImplemented
        return self.names == other.names and self.labels == other.labels

    def __hash__(self) -> int:
        return hash((self.names, len(self)))

    @property
    def labels(self) -> list[Any]:
        """Each group's value, or its tuple of values where there is not exactly one name."""
        lists = [column.tolist() for column in self.columns]
        if not lists:
            return [()]
        return lists[0] if len(lists) == 1 else list(zip(*lists, strict=True))

    def take(self, indices: ArrayLike) -> Groups:
        """The groups at these positions, or where this mask is true."""
        chosen = np.atleast_1d(indices)
        chosen = chosen if chosen.size else chosen.astype(np.intp)
        return Groups(self.names, tuple(column[chosen] for column in self.columns))

    @cached_property
    def _positions(self) -> dict[tuple[str, ...], int]:
        texts = [map(as_text, column.tolist()) for column in self.columns]
        return {label: i for i, label in enumerate(zip(*texts, strict=True))}

    def find(self, label: Any) -> int:
        """The position of a group. The number 7 finds the text "7", and the reverse."""
        parts = tuple(label) if isinstance(label, tuple | list) else (label,)
        if not self.names:
            if parts:
                raise DataError(f"There is no group {quoted(label)}: the data are not grouped.")
            return 0
        if len(parts) != len(self.names):
            raise DataError(
                f"A group is named by one value for each of {listed(self.names)}, not by {label!r}."
            )
        key = tuple(map(as_text, parts))
        if key not in self._positions:
            key = tuple(
                as_text(_joined(np.array([part]), column)[0]) if _is_text(column) else text
                for part, text, column in zip(parts, key, self.columns, strict=True)
            )
        if key not in self._positions:
            known = [", ".join(texts) for texts in self._positions]
            wanted = ", ".join(key)
            raise DataError(
                f"There is no group {quoted(wanted)}.{suggestion(wanted, known)} "
                f"The groups are {listed(known, 6) or 'none'}."
            )
        return self._positions[key]

    def union(self, other: Groups) -> tuple[Groups, Array, Array]:
        """All groups of both, sorted, and the positions in them of these and of the others."""
        if self.names != other.names:
            raise DataError(
                f"Data grouped by {listed(self.names) or 'nothing'} cannot be joined with data "
                f"grouped by {listed(other.names) or 'nothing'}. Use the same `by` for both."
            )
        if not self.names:
            return self, np.zeros(1, dtype=np.intp), np.zeros(1, dtype=np.intp)
        pairs = zip(self.columns, other.columns, strict=True)
        groups, index = Groups.from_codes(self.names, [_factorize(_joined(*p)) for p in pairs])
        return groups, index[: len(self)], index[len(self) :]
