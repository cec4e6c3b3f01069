"""The files of Stata, R and MATLAB."""

import shutil
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io

from pseudocount.errors import DataError
from pseudocount.tables import Column, ReadOptions, read_rows

FROM_R = Path(__file__).parent / "from_r"


def cells(path, name, kind="label", **options):
    column = Column(name, kind, may_be_missing=kind == "label")
    table = read_rows(path, {"outcome": column}, options=ReadOptions(**options))
    return table.values["outcome"].tolist()


@pytest.fixture
def stata(tmp_path):
    columns = {
        "arm": [1, 2, 2, 1],
        "seen": [1, 0, 1, 1],
        "agreed": [0, 0, 0, 1],
        "dose": [1, 2, 2, 1],
        "rating": [1, 2, 3, 3],
        "score": [4.0, "a", np.nan, 8.0],
        "day": [date(2024, 2, 28), date(2024, 2, 29), None, date(2024, 3, 1)],
    }
    labels = {
        "arm": {1: "sham", 2: "drug"},
        "seen": {0: "miss", 1: "hit"},
        "agreed": {0: "yes", 1: "no"},
        "dose": {1: "10", 2: "50"},
        "rating": {1: "never", 3: "always"},
    }
    path = tmp_path / "a.dta"
    pyreadstat.write_dta(
        pd.DataFrame(columns),
        path,
        variable_value_labels=labels,
        missing_user_values={"score": ["a"]},
    )
    return path


@pytest.mark.parametrize(
    ("name", "kind", "options", "expected"),
    [
        ("arm", "label", {}, ["sham", "drug", "drug", "sham"]),
        ("arm", "number", {}, [1, 2, 2, 1]),
        ("arm", "binary", {"success": "drug"}, [0, 1, 1, 0]),
        ("arm", "binary", {"success": "1"}, [1, 0, 0, 1]),
        ("seen", "binary", {}, [1, 0, 1, 1]),
        ("seen", "binary", {"success": "miss"}, [0, 1, 0, 0]),
        ("agreed", "binary", {}, [1, 1, 1, 0]),
        ("dose", "number", {}, [10, 50, 50, 10]),
        ("rating", "label", {}, ["1", "2", "3", "3"]),
        ("score", "number", {}, [4, 8]),
        ("rating", "number", {"where": ("arm=drug",)}, [2, 3]),
        ("rating", "number", {"where": ("arm != 1",)}, [2, 3]),
        ("rating", "number", {"where": ("day>=2024-02-29",)}, [2, 3]),
    ],
)
def test_stata(stata, name, kind, options, expected):
    assert cells(stata, name, kind, **options) == expected


def test_stata_from_pandas(tmp_path, rows):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.1, 0.3]), "g": pd.Categorical(list("bba"))})
    frame.assign(y=[1, 0, 1]).to_stata(tmp_path / "a.dta", write_index=False)
    [row] = rows("fit proportion a.dta --outcome y --where x=0.1 --by g")
    assert (row["g"], row["n"], row["ml"]) == ("b", 2, 0.5)


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("arm", "label", ["sham", "drug", "sham", ""]),
        ("dose", "number", [10, 50, 10, 50]),
        ("hit", "binary", [1, 0, 1]),
        ("count", "count", [1, 3, 4]),
        ("word", "label", ["thé", "", "犬", "x"]),
        ("day", "label", ["2024-02-29", "", "2024-03-01", "1960-01-01"]),
        ("time", "label", ["2024-01-31 00:30:00", "", "2024-07-01 12:00:00", ""]),
        ("z", "number", [-1, 0, 1]),
        ("site", "label", ["north", "south", "", "north"]),
        ("site", "number", [1, 2, 1]),
        ("rowname", "label", ["p1", "p2", "p3", "p4"]),
    ],
)
def test_r(name, kind, expected):
    assert cells(FROM_R / "trials.rds", name, kind) == expected


def test_the_choice_of_an_r_object():
    path = FROM_R / "workspace.RData"
    table = read_rows(path, {"x": Column("x", "number")})  # The model has a copy of it.
    assert table.values["x"].tolist() == [1, 2]
    assert "Read the object 'pilot'" in table.notices[0]
    assert cells(path, "count", "count", sheet="pilot") == [7, 8]
    assert cells(FROM_R / "vectors.rda", "rt", "number") == [0.25, 0.75]
    for name, message in [("count", "'trials', 'pilot' all have"), ("nested", "is a list")]:
        with pytest.raises(DataError, match=message):
            cells(path, name)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.dta", "pyreadstat", "stata"), ("a.rds", "rdata", "r")]
)
def test_a_damaged_file_and_a_missing_extra(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_bytes((FROM_R / "trials.rds").read_bytes()[:100])
    with pytest.raises(DataError, match=f"(?i)cannot be read as {extra} data"):
        cells(tmp_path / name, "x")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DataError, match=rf"pseudocount\[{extra}\]"):
        cells(tmp_path / name, "x")


@pytest.mark.parametrize(("name", "version"), [("a.mat", "5"), ("a.mat", "4"), ("a.dat", "5")])
def test_a_matlab_file_is_named(tmp_path, name, version):
    scipy.io.savemat(tmp_path / name, {"x": [1.0, 2.0]}, appendmat=False, format=version)
    with pytest.raises(DataError, match=r"MATLAB.*writetable"):
        cells(tmp_path / name, "x")


def test_a_workspace_beside_the_data_is_not_data(tmp_path):
    shutil.copy(FROM_R / "trials.rds", tmp_path)
    assert cells(tmp_path, "count", "count") == [1, 3, 4]
    (tmp_path / "a.csv").write_text("count\n5\n")
    (tmp_path / "a.mat").write_text("count\n6\n")
    assert cells(tmp_path, "count", "count") == [5]
    assert cells(tmp_path / "a.mat", "count", "count") == [6]


@pytest.mark.parametrize(
    "options",
    [
        {"where": ("arm>0",), "derive": ("t = if(arm in ('x', 'drug'), 1, 0)",)},
        {"where": ("arm>0", "arm!=Drug")},
        {"where": ("arm>0",), "derive": ("t = arm = 'drug'",)},
    ],
)
def test_a_label_is_not_compared_with_codes(stata, options):
    with pytest.raises(DataError, match=r"is a value label of 'arm'.*its code, 2,"):
        cells(stata, "seen", **options)


def test_a_label_is_not_compared_with_the_codes_of_spss(tmp_path):
    path, labels = tmp_path / "a.sav", {"arm": {1: "sham", 2: "drug"}}
    pyreadstat.write_sav(pd.DataFrame({"arm": [1, 2]}), path, variable_value_labels=labels)
    assert cells(path, "t", "binary", derive=("t = arm = 2",)) == [0, 1]
    with pytest.raises(DataError, match="its code, 2,"):
        cells(path, "t", "binary", derive=("t = arm = 'drug'",))


def test_codes_are_compared_only_with_the_same_codes(tmp_path):
    path, keys = tmp_path / "a.dta", {1: "f", 2: "j"}
    frame = pd.DataFrame({"key": [1, 2], "same": [1, 1], "other": [2, 2], "text": ["f", "f"]})
    labels = {"key": keys, "same": keys, "other": {2: "f", 1: "j"}}
    pyreadstat.write_dta(frame, path, variable_value_labels=labels)
    assert cells(path, "ok", "binary", derive=("ok = key = same",)) == [1, 0]
    recoded = ("key = case key when 1 then 'f' when 2 then 'j' end", "ok = key = text")
    assert cells(path, "ok", "binary", derive=recoded) == [1, 0]
    for name in ("other", "text"):
        with pytest.raises(DataError, match="store 'f' differently"):
            cells(path, "ok", "binary", derive=(f"ok = not ({name} = key)",))
        with pytest.raises(DataError, match="store 'f' differently"):
            cells(path, "same", where=(f"key!={name}",))
