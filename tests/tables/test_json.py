"""JSON: rows inside records, files of any name, and values too long for one window."""

import json
import tracemalloc

import pandas as pd
import pytest

from pseudocount.errors import DataError
from pseudocount.tables import Column, read_rows, read_totals

OUTCOME = {"outcome": Column("y", "number")}
PEOPLE = {"ann": [1.5, 2.5, 30], 'b"]}, é😀': list(range(20))}
ROWS = [{"id": name, "y": y, "more": [{}, None]} for name, ys in PEOPLE.items() for y in ys]
WRAPPED = [{"trials": [{"y": y} for y in ys], "id": name} for name, ys in PEOPLE.items()]


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


LAYOUTS = {
    "list": json.dumps(ROWS, indent=3, ensure_ascii=False),
    "lines": lines(ROWS),
    "lists on lines": lines([[], ROWS[:3], ROWS[3:]]),
    "wrapped": json.dumps({"note": "long " * 50, "data": {"rows": ROWS}}),
    "wrapped lines": lines(WRAPPED),
    "wrapped list": json.dumps(WRAPPED),
    "wrapped twice": json.dumps({"people": WRAPPED}),
    "blocks": lines({"id": one["id"], "blocks": [{"t": one["trials"]}]} for one in WRAPPED),
    "columns": json.dumps(pd.DataFrame(ROWS).to_dict("list")),
    "columns on lines": lines({"id": name, "y": ys} for name, ys in PEOPLE.items()),
    "pandas": pd.DataFrame(ROWS).to_json(),
}


def by_person(path):
    table = read_rows(path, OUTCOME, ["id"])
    groups = enumerate(table.groups.labels)
    return {name: table.values["outcome"][table.index == i].tolist() for i, name in groups}


@pytest.mark.parametrize("window", [24, 61, 10_000])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_in_any_window(tmp_path, monkeypatch, layout, window):
    monkeypatch.setattr("pseudocount.tables.json_stream.WINDOW", window)
    monkeypatch.setattr("pseudocount.tables.records.BATCH_CELLS", window)
    (tmp_path / "results.txt").write_text(LAYOUTS[layout], encoding="utf-8")
    assert by_person(tmp_path / "results.txt") == PEOPLE


@pytest.mark.parametrize(
    ("content", "expected", "notice"),
    [
        ('{"y": 1, "log": [{"t": 1}, {"t": 2}]}', [1], ""),
        ('{"y": 1}\n{"log": [{"y": 5}]}', [1], "missing"),
        ('{"y": 1, "t": [{"y": 5}]}\n{"y": 2}', [1, 2], "both in the list 't' and beside it"),
        ('{"t": [{"y": 5}, {"y": 6}]}\n{"t": []}', [5, 6], "each list called 't'"),
        ('{"y": {"0": 1, "1": 2}, "x": {"1": 0}}', [1, 2], ""),
        ('{"made by": "a script"}\nx,y\n1,7\n', [7], "above the header"),
    ],
)
def test_which_objects_are_rows(tmp_path, content, expected, notice):
    (tmp_path / "a.txt").write_text(content)
    table = read_rows(tmp_path / "a.txt", OUTCOME)
    assert table.values["outcome"].tolist() == expected
    assert notice in " ".join(table.notices)


@pytest.mark.parametrize("window", [24, 10_000])
@pytest.mark.parametrize("fault", ["}{", "},]", "}, tru", '}, {"y" 1', '}, {"y": "'])
def test_a_fault_is_where_python_finds_it(tmp_path, monkeypatch, window, fault):
    monkeypatch.setattr("pseudocount.tables.json_stream.WINDOW", window)
    text = "[" + '{"y": 1},\n' * 20 + '{"y": 1}, ' * 20 + '{"y": 1' + fault
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(json.JSONDecodeError) as expected:
        json.loads(text)
    place = f"line {expected.value.lineno}, character {expected.value.colno}:"
    # From 3.13 on, Python points at a last comma, and not at the bracket after it.
    with pytest.raises(DataError, match="line 21, character 210:" if "]" in fault else place):
        read_rows(tmp_path / "a.json", OUTCOME)


def test_a_misspelt_column_inside_lists_and_a_wrong_encoding(tmp_path):
    (tmp_path / "a.json").write_text(lines([{"trials": [{"yes": 1}]}] * 2))
    with pytest.raises(DataError, match="Did you mean 'yes'"):
        read_rows(tmp_path / "a.json", {"outcome": Column("yess", "number")})
    (tmp_path / "a.json").write_text('{"y": 1}\n{"y": "é"}', encoding="cp1252")
    with pytest.raises(DataError, match="line 2: this is not utf-8"):
        read_rows(tmp_path / "a.json", OUTCOME)


def test_a_long_list_is_never_all_python_objects(tmp_path, monkeypatch):
    monkeypatch.setattr("pseudocount.tables.json_stream.WINDOW", 2000)
    monkeypatch.setattr("pseudocount.tables.records.BATCH_CELLS", 1000)
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"trials": ROWS * 150}))
    read_totals({"y": [1]}, OUTCOME, sums=["outcome"])  # Imports are not counted.
    tracemalloc.start()
    table = read_totals(path, OUTCOME, sums=["outcome"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.values["outcome"].tolist() == [150 * (34 + 190)]
    assert peak < 4 * path.stat().st_size


@pytest.mark.parametrize("window", range(20, 200, 13))
def test_commas_inside_items_do_not_end_a_run_of_them(tmp_path, monkeypatch, window):
    monkeypatch.setattr("pseudocount.tables.json_stream.WINDOW", window)
    ids = [["a", "b,c", '",{"id', "],["][i % 7 % 4] for i in range(90)]
    rows = [{"id": k, "y": i, "log": [{"id": 0}] * (i % 3)} for i, k in enumerate(ids)]
    expected = {k: [i for i in range(90) if ids[i] == k] for k in ids}
    for content in (rows, {"id": ids, "y": list(range(90))}):
        (tmp_path / "a.json").write_text(json.dumps(content))
        assert by_person(tmp_path / "a.json") == expected
