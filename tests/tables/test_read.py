"""The same checks and totals from every kind of source."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pseudocount.errors import DataError
from pseudocount.tables import Column, ReadOptions, read_rows, read_totals

BINARY = {"outcome": Column("ok", "binary")}
COUNTS = {"outcome": Column("k", "count", at_most="trials"), "trials": Column("n", "count")}
X = {"x": Column("x", "number")}


@pytest.fixture(params=["mapping", "csv", "parquet", "pandas", "polars", "lazy", "pyarrow"])
def make(request, tmp_path):
    def build(data):
        frame = pl.DataFrame(data, strict=False)
        if request.param in ("csv", "parquet"):
            path = tmp_path / f"data.{request.param}"
            getattr(frame, f"write_{request.param}")(path)
            return path
        makers = {"mapping": dict, "pandas": pd.DataFrame, "pyarrow": pa.table}
        makers |= {"polars": lambda _: frame, "lazy": lambda _: frame.lazy()}
        return makers[request.param](data)

    build.place = lambda row: f"line {row + 1}:" if request.param == "csv" else f"row {row}:"
    return build


def lists(table):
    return {role: values.tolist() for role, values in table.values.items()}


def outcomes(cells, success=None, **more):
    table = read_rows({"ok": cells}, BINARY, options=ReadOptions(success=success), **more)
    return table.values["outcome"].tolist()


def test_totals_keep_a_group_without_outcomes_and_count_what_is_left_out(make):
    source = make({"id": ["p10", " p2", "p2", None, "z", "p2"], "ok": [1, 0, None, 1, None, 1]})
    table = read_totals(source, BINARY, ["id"], sums=["outcome"])
    assert table.groups.labels == ["p2", "p10", "z"]
    assert lists(table) == {"rows": [2, 1, 0], "outcome": [1, 1, 0]}
    assert table.notices == (
        "Left out 1 row where 'id' is missing.",
        "Left out 2 rows where 'ok' is missing.",
        "In 'id', 'z' has no rows left.",
    )
    rows = read_rows(source, BINARY, ["id"])
    assert (rows.index.tolist(), lists(rows)) == ([1, 0, 0], {"outcome": [1, 0, 1]})
    assert rows.groups == table.groups


def test_keys_are_sorted_and_a_column_may_serve_twice(make):
    source = make({"x": [10, 2, 10, 2, 2], "c": ["b10", "b2", "b10", "b10", "b2"]})
    columns = X | {"c": Column("c", "label"), "again": Column("X", "count")}
    table = read_totals(source, columns, ["x"], keys=["c", "x"], sums=["again"])
    assert table.index.tolist() == [0, 0, 1]
    assert lists(table) == {
        "c": ["b2", "b10", "b10"],
        "x": [2, 2, 10],
        "rows": [2, 1, 2],
        "again": [4, 2, 20],
    }


def test_moments_at_a_large_offset_match_exact_fractions(make):
    x = (1e9 + np.random.default_rng(0).normal(size=2000)).tolist()
    data = {"x": x + [0.1] * 7, "g": ["a", "a "] * 1000 + ["b"] * 7}
    table = read_totals(make(data), X, ["g"], moments=["x"])
    mean = sum(map(Fraction, x)) / len(x)
    m2 = sum((Fraction(value) - mean) ** 2 for value in x)
    assert table.values["x_mean"].tolist() == [float(mean), 0.1]
    assert table.values["x_m2"][0] == pytest.approx(float(m2), rel=1e-13)
    assert table.values["x_m2"][1] == 0


@pytest.mark.parametrize("read", [read_rows, read_totals])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "x1"], "'x1' in the column 'k' is not a number"),
        ([1.0, np.inf], "'inf' .* infinite"),
        (["1", "1e999"], "'1e999' .* infinite"),
        ([1, -1], "'-1.*negative"),
        ([1.0, 0.5], "'0.5' .* whole"),
        ([1, 10**15 + 1], "past 1e15"),
        ([1, 6], "'6' in the column 'k' is more than '5' in the column 'n'"),
    ],
)
def test_a_bad_count_is_named_with_its_place(make, read, cells, message):
    with pytest.raises(DataError, match=f"{make.place(2)} .*{message}"):
        read(make({"k": cells, "n": [5, 5]}), COUNTS)


def test_other_refusals(make):
    with pytest.raises(DataError, match=r"total of the column 'n' is past 1e15"):
        read_totals(make({"k": [1, 1], "n": [10**15, 1]}), COUNTS, sums=["trials"])
    with pytest.raises(DataError, match="'g' is missing in every row"):
        read_totals(make({"x": [1], "g": [None]}), X, ["g"])
    with pytest.raises(DataError, match="overflows"):
        read_totals(make({"x": [1e200, -1e200]}), X, moments=["x"])
    with pytest.raises(DataError, match="above 0"):
        read_rows(make({"x": [1, 0]}), {"x": Column("x", "positive")})
    with pytest.raises(DataError, match=r"no column 'ok'. Did you mean 'oks'"):
        read_rows(make({"oks": [1]}), BINARY)
    with pytest.raises(DataError, match=f"{make.place(2)} '2' .*third label.*`trials`"):
        read_totals(make({"ok": [1, 2, 2, 2, 0]}), BINARY)
    with pytest.raises(DataError, match="no row of 2 meets 'ok>5'"):
        read_totals(make({"ok": [1, 0]}), BINARY, options=ReadOptions(where=("ok>5",)))


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["phase=TEST"], [1, 3]),
        (["Phase != test"], [2, 4]),
        (["phase=NA"], [4]),
        (["id=7"], [2, 3]),
        (["id=007"], [1]),
        (["rt<10"], [1, 2]),
        (["rt>=2.5", "rt<=10"], [2, 3]),
        (["rt=10"], [3]),
        (["flag=true"], [1, 4]),
        (["day>2024-01-31"], [2, 3]),
    ],
)
def test_where(make, where, kept):
    data = {
        "x": [1, 2, 3, 4],
        "phase": ["test", "practice", " Test ", None],
        "id": ["007", "7", "7.0", "x"],
        "rt": [0.5, 2.5, 10.0, None],
        "flag": [True, False, False, True],
        "day": ["2024-01-31 10:00", "2024-02-01", "2025-01-01", None],
    }
    table = read_rows(make(data), X, options=ReadOptions(where=tuple(where)))
    assert lists(table) == {"x": kept}
    assert f"{4 - len(kept)} row" in table.notices[0]


def test_rows_that_where_drops_are_not_checked(make):
    source = make({"x": ["1", "junk"], "ok": ["1", "junk"], "use": ["y", "n"]})
    options = ReadOptions(where=("x<5", "use=y"))
    assert lists(read_totals(source, X | BINARY, (), options, sums=["x"])) == {
        "rows": [1],
        "x": [1],
    }
    with pytest.raises(DataError, match=f"{make.place(2)} 'junk'.*'x<5' cannot be tested"):
        read_rows(source, BINARY, options=ReadOptions(where=("x<5",)))


@pytest.mark.parametrize("text", ["x", "=1", "x=>1", "x<>1", "x<3s", "x<1 and x>0"])
def test_a_malformed_condition_is_refused(text):
    with pytest.raises(DataError, match="The condition"):
        read_rows({"x": [1]}, X, options=ReadOptions(where=(text,)))


def test_a_cell_that_may_be_missing_keeps_its_row(make):
    columns = {"x": Column("x", "number", may_be_missing=True)}
    columns["c"] = Column("c", "label", may_be_missing=True)
    source = make({"x": [0.0, None, None], "c": [None, 1, 1], "other": [1, 1, 1]})
    table = read_totals(source, columns, keys=["x", "c"])
    np.testing.assert_equal(lists(table), {"x": [0, np.nan], "c": ["", "1"], "rows": [1, 2]})


def test_frames_keep_the_types_of_groups():
    frame = pd.DataFrame({"i": [10, 2], "f": [0.5, 0.5], "b": [True, False], "x": [1, 2]}, [5, 5])
    frame["c"] = pd.Categorical(["u", "v"])
    table = read_totals(frame, X, ["i", "f", "b", "c"], sums=["x"])
    assert repr(table.groups.labels) == "[(2, 0.5, False, 'v'), (10, 0.5, True, 'u')]"
    assert table.backend == "pandas"


@pytest.mark.parametrize("dtype", [object, "Int64", "Float64", "boolean", "category", "float32"])
def test_missing_values_of_pandas(dtype):
    frame = pd.DataFrame({"ok": pd.Series([1, None, 0, 1], dtype=dtype)})
    for source in (frame, {"ok": frame["ok"]}):
        assert lists(read_totals(source, BINARY, sums=["outcome"])) == {"rows": [3], "outcome": [2]}


@pytest.mark.parametrize(
    ("cells", "success", "expected"),
    [
        ([], None, []),
        ([True, None, 0, np.nan], None, [1, 0]),
        (np.ma.array([1, 0, 1], mask=[0, 0, 1]), None, [1, 0]),
        (["1.0", "0", " 1", "NA"], None, [1, 0, 1]),
        (["H", "t", "h"], None, [1, 0, 1]),
        (["Incorrect", "CORRECT"], None, [0, 1]),
        (["no"], None, [0]),
        ([1, 0], "0", [0, 1]),
        ([1.0, 2.0], "2", [0, 1]),
        (["left", "Right"], "right", [0, 1]),
        (["left"], "right", [0]),
        (["incorrect"], "correct", [0]),
        (["T", "F"], "T", [1, 0]),
    ],
)
def test_binary_labels(cells, success, expected):
    assert outcomes(cells, success) == expected


@pytest.mark.parametrize(
    ("cells", "success", "message"),
    [
        (["T", "F"], None, "`success`"),
        ([1, 2], None, "row 2: '2'.*`trials`"),
        (["left", "lfet", "right", "right", "left"], "left", "row 2: 'lfet'.*third"),
        (["left", "right"], "rihgt", "Did you mean 'right'"),
        (["right"], "rihgt", "Did you mean 'right'"),
        ([1, 1], "yes", "labels are '1'"),
        ([[1, 0]], None, "flat list"),
    ],
)
def test_binary_refusals(cells, success, message):
    with pytest.raises(DataError, match=message):
        outcomes(cells, success)


def test_later_data_must_agree_with_the_settled_labels():
    settled = read_rows({"ok": ["a", "b"]}, BINARY, options=ReadOptions(success="b")).settled
    assert outcomes(["a", "B"], settled=settled) == [0, 1]
    with pytest.raises(DataError, match="third label"):
        outcomes(["c"], "b", settled=settled)
    with pytest.raises(DataError, match="earlier data"):
        outcomes(["a"], "a", settled=settled)
    assert outcomes([1, 0], settled=read_rows({"ok": ["H"]}, BINARY).settled) == [1, 0]


def test_no_data_is_one_row_of_zeros():
    table = read_totals({"x": []}, X, sums=["x"], moments=["x"])
    assert lists(table) == {"rows": [0], "x": [0], "x_mean": [0], "x_m2": [0]}


def test_importing_does_not_import_the_engines():
    code = "import sys, pseudocount.tables; print({'polars', 'narwhals'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
