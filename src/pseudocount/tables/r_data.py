"""R's .rds and .RData files. They are parsed by rdata, and no code in them is run."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from pseudocount.errors import DataError
from pseudocount.tables.choice import one_table
from pseudocount.tables.packages import Variable, open_variables
from pseudocount.tables.paths import File
from pseudocount.tables.request import ReadOptions
from pseudocount.tables.source import Source, Wanted
from pseudocount.tables.spelling import listed, quoted

#: The column that holds a data frame's row names, as tibble calls it.
ROW_NAMES = "rowname"
#: The classes whose attributes say what their values mean.
_CLASSES = ("data.frame", "factor", "Date", "POSIXct", "integer64", "haven_labelled")
#: Stands for an object that rdata cannot convert, such as some functions.
_UNREADABLE = object()
#: A table is its columns with their names, which may repeat.
_Columns = list[tuple[str, object]]


@dataclass(frozen=True)
class _Classed:
    kind: str
    value: Any
    attributes: Mapping[str, Any]


def open_r(file: File, wanted: Wanted, options: ReadOptions) -> Source:
    objects = _objects(file, options.encoding)
    tables = dict(_tables(objects))
    failed = [name for name, value in objects.items() if value is _UNREADABLE]
    said = (f"Passed over {listed(failed)}, which could not be read as data.",) if failed else ()
    if not tables:
        raise DataError(
            f"{file} holds no data frame that can be read. In R, save one with only plain "
            "columns: saveRDS(as.data.frame(x), 'x.rds')."
        )

    def read(name: str) -> Source:
        place = f"{file}, object {quoted(name)}" if name else str(file)
        header, columns = [name for name, _ in tables[name]], dict(tables[name])

        def variables(names: list[str]) -> dict[str, Variable]:
            return {n: _variable(columns[n], f"{place}: the column {quoted(n)}") for n in names}

        return open_variables(place, header, variables, wanted, options)

    if list(tables) == [""]:
        return read("")
    source = one_table(file, "object", list(tables), options.sheet, read)
    return replace(source, notices=(*source.notices, *said))


def _objects(file: File, encoding: str | None) -> dict[str, object]:
    """The objects of a workspace by name, or the one of an .rds file, which has none."""
    try:
        from rdata import conversion, parser
    except ImportError:
        raise DataError(f"To read {file}, run: pip install 'pseudocount[r]'") from None
    with warnings.catch_warnings(action="ignore"):  # It warns of each class that it does not know.
        try:
            parsed = parser.parse_data(file.path.read_bytes())
        except Exception as error:  # A damaged file can raise any kind.
            raise DataError(
                f"{file} cannot be read as R data ({error or type(error).__name__}). "
                "In R, save the data frame alone with saveRDS or write.csv."
            ) from error
        convert = conversion.SimpleConverter(
            {kind: partial(_Classed, kind) for kind in _CLASSES},
            default_encoding=encoding or parsed.extra.encoding or "utf-8",
        ).convert
        nodes, node = {}, parsed.object
        while node.info.type == parser.RObjectType.LIST and node.tag:
            nodes[str(convert(node.tag))], node = node.value
        objects = dict.fromkeys(nodes or [""], _UNREADABLE)
        for name, one in (nodes or {"": node}).items():
            with suppress(Exception):
                objects[name] = convert(one)
    return objects


def _tables(objects: Mapping[str, object], path: str = "") -> Iterator[tuple[str, _Columns]]:
    """Data frames and matrices with column names, or else those in lists, or else loose vectors.

    A list comes second because a fitted model is one, and holds a copy of its data.
    """
    tables: list[tuple[str, _Columns]] = []
    inner: list[tuple[str, _Columns]] = []
    for key, value in objects.items():
        name = f"{path}${key}" if path else str(key)
        if isinstance(value, _Classed) and value.kind == "data.frame":
            tables.append((name, _frame(value)))
        elif getattr(value, "ndim", 0) == 2 and hasattr(value, "coords"):
            matrix: Any = value
            if matrix.dims[1] in matrix.coords:
                names = map(str, matrix[matrix.dims[1]].values)
                tables.append((name, list(zip(names, matrix.values.T, strict=True))))
        elif isinstance(value, dict):
            inner += _tables(value, name)
        elif isinstance(value, list):
            inner += _tables({str(i): one for i, one in enumerate(value, 1)}, name)
    vectors = [
        (str(key) or "x", value)
        for key, value in objects.items()
        if isinstance(value, _Classed) or getattr(value, "ndim", 0) == 1
    ]
    yield from tables or inner or ([(path, vectors)] if vectors else [])


def _frame(frame: _Classed) -> _Columns:
    names = [str(name) for name in frame.attributes.get("names", [])]
    columns: _Columns = [(name, frame.value[name]) for name in names]
    rows = np.asarray(frame.attributes.get("row.names"))
    if rows.dtype.kind == "U" and ROW_NAMES not in names:
        columns.append((ROW_NAMES, rows))
    return columns


def _variable(column: object, place: str) -> Variable:
    """A vector as R shows it."""
    plain = column if isinstance(column, _Classed) else _Classed("", column, {})
    values, attributes = plain.value, plain.attributes
    if not hasattr(values, "shape") or values.shape[1:] not in ((), (1,)):  # scale() gives (n, 1).
        raise DataError(f"{place} is a list or a matrix. In R, make it a plain vector.")
    if plain.kind == "integer64":
        whole = np.asarray(values, np.float64).view(np.int64)
        values = np.ma.masked_equal(whole, np.iinfo(np.int64).min)
    cells = [None if cell != cell else cell for cell in np.ma.ravel(values).tolist()]
    if any(isinstance(cell, bytes) for cell in cells) or values.dtype.kind == "S":
        raise DataError(f"{place} has text in another encoding. Give the `encoding`.")

    def each(meaning: Callable[[Any], object]) -> Variable:
        try:
            return Variable([None if cell is None else meaning(cell) for cell in cells])
        except (ValueError, OverflowError, OSError, LookupError) as error:
            raise DataError(f"{place} has a value that is no {plain.kind}: {error}") from error

    if plain.kind == "factor":
        levels = dict(enumerate(_variable(attributes["levels"], place).cells, 1))
        return each(levels.__getitem__)
    if plain.kind == "Date":
        return each(lambda days: date(1970, 1, 1) + timedelta(days))
    if plain.kind == "POSIXct":
        zone = str(attributes.get("tzone", [""])[0])
        return each(lambda seconds: _clock_time(seconds, zone))
    if plain.kind != "haven_labelled":
        return Variable(cells)
    # haven keeps the value labels and the declared missing values of SPSS and Stata.
    absent, span = list(attributes.get("na_values", [])), list(attributes.get("na_range", []))
    known = each(lambda c: None if c in absent or (span and span[0] <= c <= span[1]) else c)
    if (labels := attributes.get("labels")) is None or not hasattr(labels, "coords"):
        return known
    texts = map(str, labels[labels.dims[0]].values)
    return Variable(known.cells, dict(zip(labels.values.tolist(), texts, strict=True)))


def _clock_time(seconds: float, zone: str) -> datetime:
    """The time in the column's zone, or without one in the computer's, as R prints it."""
    known = UTC if zone in ("UTC", "GMT") else ZoneInfo(zone) if zone else None
    return datetime.fromtimestamp(seconds, known).replace(tzinfo=None)
