"""`read`: a source as a data frame, by the same rules that a fit reads it by."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pseudocount.core.declare.declarations import Values, unknown
from pseudocount.core.reading.source import READ_KEYWORDS, as_tuple, read_keywords
from pseudocount.errors import warn
from pseudocount.tables import ReadOptions

if TYPE_CHECKING:
    from pseudocount.tables.whole import Frame, Whole

_Texts = str | Sequence[str] | None


def whole(source: object, arguments: Values) -> Whole:
    """The rows of `read(source, **arguments)`, with the account of those left out."""
    from pseudocount.tables.whole import read_whole

    for key in arguments.keys() - {"by", *READ_KEYWORDS} | arguments.keys() & {"success"}:
        raise unknown("argument", key, ["by", *(k for k in READ_KEYWORDS if k != "success")])
    options = ReadOptions(**read_keywords(arguments))
    return read_whole(source, as_tuple(arguments.get("by")), options)


def read(
    source: object,
    *,
    where: _Texts = None,
    derive: _Texts = None,
    columns: _Texts = None,
    by: _Texts = None,
    **options: str | int | None,
) -> Frame:
    """A file, a folder or a frame as a polars frame, cleaned as it would be for a fit.

    `where` keeps rows, as in "block in (2, 3)". `derive` adds columns, each as "name = expression"
    in SQL. `columns` names those of a file with no header. The `options` are `sheet`, `separator`,
    `encoding` and `decimal`. What is left out is told in warnings, which name the groups of `by`
    that have no rows left.

    >>> import pseudocount as pc
    >>> answers = {"key": ["f", "j", "NA"], "target": ["f", "f", "j"]}
    >>> pc.read(answers, derive="correct = key = target")["correct"].to_list()
    [True, False, None]
    """
    found = whole(
        source, {"where": where, "derive": derive, "columns": columns, "by": by, **options}
    )
    for notice in found.notices:
        warn(notice)
    return found.frame
