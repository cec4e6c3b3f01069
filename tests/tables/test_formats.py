"""Workbooks, JSON, SPSS, gzip, standard input, and many files as one."""

import gzip
import json
import sys

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from pseudocount.errors import DataError
from pseudocount.models import Proportion
from pseudocount.tables import Column, ReadOptions, read_rows

COLUMNS = {"outcome": Column("ok", "binary"), "rt": Column("rt", "number")}
ROWS = [["id", "ok", "rt"], ["007", 1, 1.25e-12], ["7", 0, 0.1234567890123], ["7", 1, 1e9 + 0.5]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
CSV = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def assert_is_the_table(source, **options):
    table = read_rows(source, COLUMNS, ["id"], ReadOptions(**options))
    assert table.groups.take(table.index).labels == ["007", "7", "7"]
    assert table.values["outcome"].tolist() == [1, 0, 1]
    assert table.values["rt"].tolist() == [row[2] for row in ROWS[1:]]
    return table


FILES = {
    "a.csv.gz": gzip.compress(CSV.encode("utf-16")),
    "a.json": json.dumps(RECORDS, indent=1),
    "utf16.json": json.dumps(RECORDS).encode("utf-16"),
    "a.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "a.jsonl.gz": gzip.compress(LINES.encode()),
    "lists.json": f"{json.dumps(RECORDS[:1])}\n{json.dumps(RECORDS[1:])}",
    "wrapped.json": json.dumps({"id": "study", "log": [{"t": 1}], "trials": RECORDS}),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "indexed.json": json.dumps(pd.DataFrame(RECORDS).to_dict()),
    "uneven.json": json.dumps([{"note": [1]}, *RECORDS]).replace('"rt"', '" RT"', 1),
}


@pytest.mark.parametrize("name", FILES)
def test_forms_of_one_table(tmp_path, name):
    content = FILES[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_is_the_table(tmp_path / name)


def test_inner_objects_and_outer_fields_are_columns(tmp_path):
    (tmp_path / "a.json").write_text('{"id": 1.10, "trials": [{"response": {"Q0": 4}}]}')
    table = read_rows(tmp_path / "a.json", {"y": Column("response.Q0", "number")}, ["id"])
    assert (table.groups.labels, table.values["y"].tolist()) == (["1.10"], [4])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[{"ok": 1, "rt": 2},\n{"ok":1, "rt":[2, 3]}]', "record 2: .* not a number"),
        ("a.jsonl", '{"ok": 1, "rt": 2}\n\n{"ok": 1, "rt": "x"}', "line 3: 'x'"),
        ("a.jsonl", '{"ok": 1, "rt": 2}\n{"ok": 1, "rt', "line 2, character 11: this is not JSON"),
        ("a.json", '[{"ok": 1, "rt": 2, "ok": 0}]', "record 1: the column 'ok' appears twice"),
        ("a.json", '[{"ok": 1, "rts": 2}]', "Did you mean 'rts'"),
        ("a.json", '{"ok": [1, 0], "rt": [2]}', "differ in length"),
        ("a.json", '{"a": [{"ok": 1}], "b": [{"ok": 0}]}', "both 'a' and 'b'"),
        ("a.json", "[1, 0]", "must be an object"),
        ("a.json", "[]", "no rows"),
        ("a.json", '{"a":' * 101 + "1" + "}" * 101, "more than 100 levels"),
        ("a.json", "[" * 10**6 + "]" * 10**6, "more than 100 levels"),
        ("a.csv.gz", CSV, "cannot be read"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-12], "cannot be read"),
        ("a.xlsx", CSV, "cannot be read as a workbook"),
        ("a.parquet", CSV, "cannot be read as Parquet"),
        ("a.sav", CSV, "SPSS|spss"),
        ("a.zip", CSV, "Unpack"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str) else "bytes",
)
def test_refusals(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(DataError, match=message):
        read_rows(tmp_path / name, COLUMNS)


def test_a_workbook_keeps_ids_and_every_digit(tmp_path):
    titled = [[], ["Pilot\nstudy"], [], *ROWS, [], ["Checked by hand"]]
    table = assert_is_the_table(workbook(tmp_path / "a.xlsx", notes=[["Hello"]], no=[], a=titled))
    assert "Read the sheet 'a'" in table.notices[0]


def test_the_choice_of_sheet(tmp_path, rows):
    path = workbook(tmp_path / "a.xlsx", pilot=ROWS[:2], Main=ROWS)
    assert_is_the_table(path, sheet="main")
    assert rows("fit proportion a.xlsx --outcome ok --sheet 1")[0]["n"] == 1
    assert Proportion().fit(path, outcome="ok", sheet=2).ml["theta"] == 2 / 3
    for sheet, message in [(None, "Choose one with `sheet`"), ("mane", "Did you mean 'Main'")]:
        with pytest.raises(DataError, match=message):
            read_rows(path, COLUMNS, options=ReadOptions(sheet=sheet))


def test_late_text_in_a_workbook_is_reported(tmp_path):
    path = workbook(tmp_path / "a.xlsx", a=[[], ["ok"], *[[1]] * 1500, ["timeout"]])
    with pytest.raises(DataError, match="sheet 'a', row 1503: 'timeout'"):
        read_rows(path, {"outcome": COLUMNS["outcome"]})


@pytest.mark.parametrize(
    ("limit", "name", "message"),
    [
        ("workbook.MOST_BYTES", "a.xlsx", "unpacks to more"),
        ("workbook.MOST_CELLS", "a.xlsx", "reaches to C4"),
        ("json_stream.MOST_BYTES", "a.json", "Split it"),
        ("splitting.LONGEST_ROW", "a.csv", "line 5: .* longer than"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, name, message):
    workbook(tmp_path / "a.xlsx", a=ROWS)
    (tmp_path / "a.json").write_text(LINES)
    (tmp_path / "a.csv").write_text(CSV + "a" * 20 + ",1,2")
    monkeypatch.setattr(f"pseudocount.tables.{limit}", 11)
    with pytest.raises(DataError, match=message):
        read_rows(tmp_path / name, COLUMNS)


def test_declared_missing_values_of_spss_are_missing(tmp_path, monkeypatch):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = pd.DataFrame([*RECORDS, {"id": "7", "ok": 9, "rt": 1}])
    pyreadstat.write_sav(frame, tmp_path / "a.sav", missing_ranges={"ok": [9]})
    table = assert_is_the_table(tmp_path / "a.sav")
    assert table.notices == ("Left out 1 row where 'ok' is missing.",)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"pseudocount\[spss\]"):
        read_rows(tmp_path / "a.sav", COLUMNS)


@pytest.mark.parametrize("content", [CSV, LINES])
def test_standard_input(run, content):
    result = run("fit proportion - --outcome ok --format json", input=content)
    assert json.loads(result.stdout)[0]["ml"] == 2 / 3
    assert "Standard input, line" in run("fit mean - --outcome ok", input=content + "{,x").stderr


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "p2.csv").write_text("ok,rt\n1,0.5\n1,1.5\n")
    (folder / "p10.csv").write_text("Title\nRT;note;OK\n2,5;x;0\n")
    (folder / "p11.csv").write_text("ok,rt\n")
    (folder / "p12.csv").write_text("")
    (folder / "._p2.csv").write_text("not data")
    (folder / "p2.log").write_text("not data")
    return folder


@pytest.mark.parametrize("form", ["folder", "glob", "list"])
def test_files_are_joined_by_column_name(folder, form):
    listed = [str(folder / f"p{i}.csv") for i in (2, 10, 11, 12)]
    source = {"folder": folder, "glob": folder / "*.csv", "list": listed}[form]
    table = read_rows(source, COLUMNS, ["file"])
    assert table.groups.take(table.index).labels == ["p2.csv", "p2.csv", "p10.csv"]
    assert table.values["rt"].tolist() == [0.5, 1.5, 2.5]
    assert "Left out 2 empty files." in table.notices
    assert Proportion().fit(source, outcome="ok").ml["theta"] == 2 / 3


def test_files_of_one_name_and_of_other_types(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    pl.DataFrame({"id": [7], "ok": [1], "rt": [0.1]}).write_parquet(tmp_path / "a/x.pq")
    pl.DataFrame({"id": [7.0], "ok": [0.0], "rt": [2]}).write_parquet(tmp_path / "b/x.pq")
    table = read_rows(tmp_path / "**/*.pq", COLUMNS, ["file", "id"])
    assert table.groups.labels == [("a/x.pq", "7"), ("b/x.pq", "7")]
    assert table.values["rt"].tolist() == [0.1, 2]


def test_a_column_called_file_goes_first(tmp_path):
    (tmp_path / "a.csv").write_text("ok,rt,File\n1,2,cat.png\n")
    assert read_rows(tmp_path / "a.csv", COLUMNS, ["file"]).groups.labels == ["cat.png"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p3.csv", "ok,rt\n1,2.0\n0,x\n", "p3.csv, line 3: 'x'"),
        ("p3.csv", "ok,time\n1,2\n", "p3.csv, line 1: there is no column 'rt'"),
        ("p2.json", LINES, "several kinds"),
    ],
)
def test_a_fault_among_many_files(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(DataError, match=message):
        read_rows(folder, COLUMNS)


def test_no_file_is_counted_twice_or_written_over(folder, run, rows, refused):
    assert rows("fit proportion data/p2.csv data/p10.csv --outcome ok")[0]["n"] == 3
    assert "twice" in refused("fit proportion data data/p2.csv --outcome ok")
    for data in ("data", "'data/*.csv'", "data/p10.csv data/p2.csv"):
        assert "input" in refused(f"fit proportion {data} --outcome ok --output data/p2.csv")
    run("fit proportion data --outcome ok --by file --save a.fit")
    (folder / "p3.csv").write_text("ok\n0\n0\n")
    assert "p2.csv is in this fit already" in refused("update a.fit data")
    assert [row["n"] for row in rows("update a.fit 'data/p3*'")] == [2, 2, 1]


def test_a_number_in_place_of_a_column(tmp_path, rows, refused):
    data = {"k": [3, 20]}
    pl.DataFrame(data).write_csv(tmp_path / "a.csv")
    for source in (data, pd.DataFrame(data), pl.LazyFrame(data), tmp_path / "a.csv"):
        assert Proportion().fit(source, outcome="k", trials=20).ml["theta"] == 23 / 40
    assert rows("fit proportion a.csv --outcome k --trials 20")[0]["n"] == 40
    assert "line 3: '20' in the column 'k' is more than the given 10" in refused(
        "fit proportion a.csv --outcome k --trials 10"
    )
    (tmp_path / "b.csv").write_text("k,2019\n1,4\n")
    assert rows("fit proportion b.csv --outcome k --trials 2019")[0]["n"] == 4


def test_a_large_file_shows_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("pseudocount.tables.text.BLOCK_BYTES", 4)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    (tmp_path / "a.csv").write_text(CSV)
    assert_is_the_table(tmp_path / "a.csv")
    assert "Reading" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("day[12]/*.csv", [1, 2]),
        ("day[12]/p[2-9].csv", [2]),
        ("day[13]/*.csv", [3]),
        ("**/*[old]*.csv", [4]),
        ("day[12]/*.tsv", None),
    ],
)
def test_brackets_in_a_real_name_are_no_pattern(tmp_path, pattern, expected):
    names = ["day[12]/p1.csv", "day[12]/p2.csv", "day1/d.csv", "x/p [old].csv", "day1/a.tsv"]
    for i, name in enumerate(names, 1):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"ok,rt\n1,{i}\n")
    if expected is None:
        with pytest.raises(DataError, match="no such file"):
            read_rows(tmp_path / pattern, COLUMNS)
    else:
        assert read_rows(tmp_path / pattern, COLUMNS).values["rt"].tolist() == expected


def test_a_cell_with_only_a_format_does_not_enlarge_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(ROWS):
            sheet.write_row(i, 0, row)
        sheet.write_blank("XFD900000", None, book.add_format({"border": 1}))
    assert_is_the_table(tmp_path / "a.xlsx")
