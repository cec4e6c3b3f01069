"""Text files as people save them, and files of many blocks."""

from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from pseudocount.errors import DataError, ParameterError
from pseudocount.tables import Column, ReadOptions, read_rows, read_totals

COLUMNS = {"outcome": Column("ok", "binary"), "rt": Column("rt", "number")}
CLEAN = "id,ok,rt,note\nZoë,1,0.625,a\ns2,0,1.250,b\ns2,1,2.5,c\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "trials [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("pseudocount.tables.text.BLOCK_BYTES", 2000)
    monkeypatch.setattr("pseudocount.tables.text.SAMPLE_BYTES", 400)
    monkeypatch.setattr("pseudocount.tables.formats.BATCH_ROWS", 300)
    monkeypatch.setattr("pseudocount.tables.reading.MERGE_ROWS", 100)
    monkeypatch.setattr("pseudocount.tables.tally.SLOTS", 64)  # so that hashes collide


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": 'id,ok,rt\nZoë,1,"0,625"\ns2,0,"1,250"\ns2,1,"2,5"',
    "tabs": CLEAN.replace(",", "\t"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "bom": CLEAN.encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "quoted breaks": CLEAN.replace(",a", ',"a\n""x"",\n"').replace("note", '"no\nte"'),
    "trailing": CLEAN.replace("\n", ",\n"),
    "trailing below the header": CLEAN.replace("\n", ",\n").replace("note,", "note"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "titles": "Ok, rt by id\nDate;today\n\n" + EUROPEAN,
    "names": CLEAN.replace("id,ok,rt", " ID , Ok,RT "),
    "spaces": CLEAN.replace(",", ", "),
    "comma in a name": EUROPEAN.replace("note", "note, free"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(save, form):
    table = read_totals(save(FORMS[form]), COLUMNS, ["id"], sums=["outcome", "rt"])
    assert table.groups.labels == ["s2", "Zoë"]
    values = {role: column.tolist() for role, column in table.values.items()}
    assert values == {"rows": [2, 1], "outcome": [1, 1], "rt": [3.75, 0.625]}


@pytest.mark.parametrize(
    ("content", "rows", "ok", "rt"),
    [
        ("id;ok;rt\na;1;0,625\nb;1;1,250\nc;1;2,5\n", 3, 3, 4.375),
        ("id\tok\trt\r\nZoë\t1\t0.4\r\ns2\t0\t0.5\r\n".encode("utf-16"), 2, 1, 0.9),
    ],
)
def test_reported_misreadings(save, content, rows, ok, rt):
    values = read_totals(save(content), COLUMNS, sums=["outcome", "rt"]).values
    assert [values[role][0] for role in ("rows", "outcome", "rt")] == [rows, ok, rt]


def test_leading_zeros_stay(save):
    table = read_totals(save("id,ok\n007,1\n07,0\n7,1\n"), {"outcome": COLUMNS["outcome"]}, ["id"])
    assert table.groups.labels == ["007", "07", "7"]


def test_a_late_decimal(save):
    path = save("id,ok,rt\n" + "s1,1,500\n" * 50_000 + "s1,1,512.7\n")
    assert read_totals(path, COLUMNS, sums=["rt"]).values["rt"].tolist() == [25000512.7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,ok,rt\n" + "s1,1,0.4\n" * 199 + "s1,1,0,7\n", "line 201: .*'s1,1,0,7' has 4 fields"),
        ("ok,rt,note\n1,0.4,a\n1,0,7,\n", "line 3: .* 4 fields"),
        ('ok,rt,note\n1,2,"a\nb"\n\n1,x,c\n', "line 5: 'x'"),
        ('ok,rt,note\n1,2,"a\nb "c" d"\n', "line 3: .*quote"),
        ('ok,note,rt\n1,a,2\n1,"cut off', "line 3: .*quote"),
        ("ok,rt,ok\n1,2,0\n", "line 1: the column 'ok' appears twice"),
        ("Title\nok;rts\n1;2\n", "line 2: there is no column 'rt'. Did you mean 'rts'"),
        ("ok;rt\n1;1,250\n", "line 2: '1,250' .* ambiguous"),
        ("ok;rt\n1;1.250\n", "line 2: '1.250' .* ambiguous"),
        ("ok;rt\n1;0,5\n1;1.250\n", "line 3: '1.250' .* decimal mark is ','"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("ok,rt\n\n", "no rows"),
        ("ok,rt", "no rows"),
    ],
)
def test_refusals(save, content, message):
    with pytest.raises(DataError, match=message):
        read_totals(save(content), COLUMNS)


def test_a_row_of_data_is_not_taken_for_the_header(save):
    with pytest.raises(DataError, match="no column 'correct'"):
        read_rows(save("id,acc\na,correct\nb,incorrect\n"), {"y": Column("correct", "binary")})


def test_a_header_below_a_row_of_types(save):
    path = save("STRING\tINTEGER\nid\tok\na\t\nb\t1\n")
    assert read_rows(path, {"y": COLUMNS["outcome"]}).values["y"].tolist() == [1]


def test_a_missing_file_gets_a_suggestion(save):
    with pytest.raises(DataError, match=r"no such file. Did you mean"):
        read_rows(save(CLEAN).with_name("trials.csv"), COLUMNS)


def test_options_override(save):
    path = save("id ok rt\nЖ 1 1,250\n".encode("cp1251"))
    table = read_rows(path, COLUMNS, ["id"], ReadOptions((), None, " ", "cp1251", ","))
    assert (table.groups.labels, table.values["rt"].tolist()) == (["Ж"], [1.25])
    for bad in ({"separator": ";;"}, {"encoding": "nonesuch"}, {"decimal": ";"}):
        with pytest.raises(ParameterError):
            read_rows(path, COLUMNS, options=ReadOptions(**bad))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_many_blocks_equal_exact_totals(tmp_path, small_blocks, suffix):
    rng = np.random.default_rng(1)
    ids, ok = [f"p{i}" for i in rng.integers(0, 40, 1500)], rng.integers(0, 2, 1500).tolist()
    rt = (1e9 + rng.normal(size=1500)).tolist()
    frame = pl.DataFrame({"id": ids, "ok": ok, "rt": rt, "note": ['é\n"b"\n', "c", ""] * 500})
    path = tmp_path / f"many.{suffix}"
    getattr(frame, f"write_{suffix}")(path)

    counts = read_totals(path, COLUMNS, ["id"], keys=["outcome"])
    labels = counts.groups.take(counts.index).labels
    found = zip(labels, counts.values["outcome"], counts.values["rows"], strict=True)
    assert {(p, y): n for p, y, n in found} == Counter(zip(ids, ok, strict=True))

    mean = sum(map(Fraction, rt)) / len(rt)
    m2 = float(sum((Fraction(x) - mean) ** 2 for x in rt))
    assert read_totals(path, COLUMNS, moments=["rt"]).values["rt_m2"] == pytest.approx(m2, 1e-13)
    assert read_rows(path, COLUMNS).values["rt"].tolist() == rt


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"1,x,a", "not a number"),
        (b"x,1,a", "third"),
        (b"1,1,a,b", "4 fields"),
        (b"1,1,\xe9", "enc"),
    ],
)
@pytest.mark.parametrize("lines", [b'1,2,"a\r\nb"\r\n0,2,c\r\n', b"1,2,a\r\n\r\n0,2,c\r\n"])
def test_a_fault_in_a_late_block_has_its_line(save, small_blocks, lines, row, message):
    good = lines * 400
    with pytest.raises(DataError, match=f"line 1202: .*{message}"):
        read_totals(save(b"ok,rt,note\r\n" + good + row + b"\r\n" + good), COLUMNS)
