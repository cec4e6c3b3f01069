"""Files with no header, whose columns are named by `columns`."""

import pytest

from pseudocount.errors import DataError
from pseudocount.tables import Column, ReadOptions, read_rows

NAMED = ReadOptions(columns=("id", "rt", "correct"))
RT = {"rt": Column("rt", "number")}


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_the_first_row_is_data(tmp_path, mark):
    text = "\nann,410,correct\nann,520,incorrect\nbo,630,correct\n"
    (tmp_path / "a.txt").write_text(text.replace(",", mark))
    table = read_rows(tmp_path / "a.txt", RT, ["id"], NAMED)
    assert (table.values["rt"].tolist(), table.index.tolist()) == ([410, 520, 630], [0, 0, 1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "ann,410\n", "line 1: `columns` has 3 names, but the row has 2 fields"),
        ("a.csv", "ann,410,1,x\n", "3 names, but the row has 4 fields"),
        ("a.csv", "who,ms,ok\nann,410,1\n", "line 1: .* looks like a header"),
        ("a.csv", "ann,410,1\nbo,x,1\n", "line 2: 'x'"),
        ("a.json", '[{"rt": 1}]', "names its own columns"),
    ],
)
def test_names_that_do_not_fit(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DataError, match=message):
        read_rows(tmp_path / name, RT, (), NAMED)


def test_a_mapping_has_its_own_names():
    with pytest.raises(DataError, match="names its own columns"):
        read_rows({"rt": [1]}, RT, (), NAMED)
