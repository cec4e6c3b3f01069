"""Text that is not strict CSV, or has more in it than a header and rows of data."""

import csv
import io
import random
import re

import pytest

import pseudocount as pc
from pseudocount.errors import DataError
from pseudocount.tables import Column, ReadOptions, read_rows

MS = Column("ms", "number")


@pytest.fixture
def read(tmp_path):
    def run(text, column=MS, by=(), **options):
        (tmp_path / "a.txt").write_bytes(text.encode())
        table = read_rows(tmp_path / "a.txt", {"outcome": column}, by, ReadOptions(**options))
        return table.values["outcome"].tolist(), " ".join(table.notices)

    return run


R_TABLE = '"who","ms","age"\n"1","ann",310,19\n"2","ann",420,19\n"5","bo",530,44\n'
#: Each has the times 310, 420 and 530, with the notice that it must give.
TIMES = {
    "row names": (R_TABLE, "row name"),
    "row names, tabs": (R_TABLE.replace(",", "\t"), "row name"),
    "row names, spaces": (R_TABLE.replace(",", " ").replace("ann", "Ann Lee"), "row name"),
    "row names, no quotes": (R_TABLE.replace(",", "\t").replace('"', ""), "row name"),
    "row names, empty last": (R_TABLE.replace("19", "").replace("44", ""), "row name"),
    "row names of text": ('"ms"\n"a",310\n"b",420\n"c",530\n', "row name"),
    "last separator": ("trial,ms\n1,310,\n2,420,\n3,530,\n", "If the first holds row names"),
    "spaces": ("who ms\nann 310\nann 420\nbo 530\n", ""),
    "quote opens and closes": ('ms\tsaid\n310\t"um\n420\tcat\n530\tdog"\n', "read as rows"),
    "quote key": ('key,ms\n",310\nf,420\n",530\n', "line 2: .* 3 lines that look like rows"),
    "quote key, once": ('key,ms\nf,310\n",420\nj,530', ""),
    "quotes in two columns": ('a,ms,b\n"x,310,y\nz,420,w"\nv,530,u\n', "read as rows"),
    "quotes across a line end": ('a,ms,b\nx,310,"y\nz",420,w\nv,530,u\n', "read as rows"),
    "inches": ('size,ms\n13",310\n"a, b",420\n15" or 17",530\n', ""),
    "quoted word": ('said,ms\n"no" she said,310\nx,420\n "a, b" ,530\n', ""),
    "real lines": ('ms,said\n310,"well,\nyes, I do"\n420,x\n530,y\n', ""),
    "return in a cell": ("said,ms\r\nup\rdown,310\r\nok\r,420\r\nx,530\r\n", ""),
    "returns below a line feed": ("said,ms\na,310\rb,420\rc,530\r", ""),
    "questions": (
        "Début,ms\nDate de début,Durée 1\n1/2/24,310\n1/2/24,420\n2/2/24,530\n",
        "1 more",
    ),
    "labels and units": ("n,ms\nTrial,Latency\ncount,msec\n1,310\n2,420\n3,530\n", "2 more"),
    "no units": ("n,ms\n-,-\n1,310\n2,420\n3,530\n", "1 more"),
    "questions twice": ("n,ms\nNr,Zeit\n1,310\n2,420\nn,ms\nNr,Zeit\n1,530\n", "2 repeated"),
    "settings": ("w,ms,n\na,310,1\nb,420,1\nc,530,1\n\ninfo\nage,23\nhz,75\n", "3 closing"),
    "settings, no heading": ("w,ms,n\na,310,1\nb,420,1\nc,530,1\n\nage,23\nhz,75\n", "2 closing"),
    "settings, padded": ("n,ms,w\n1,310,a\n2,420,b\n3,530,c\n,,\nage,23,\n", "1 closing"),
    "data after a gap": ("w,ms,note\nred,310,x\n\nblue,420,\npink,530,\n", "1 blank row.$"),
    "a stimulus called sum": ("n,w,ms\n1,add,310\n2,take,420\n3,sum,530\n", ""),
    "lists": ("k,ms\n['f'],[310]\n[],[]\n['j'],[ 420.0 ]\n['f'],530\n", "1 row where"),
    "points": ("k,ms\na,310\nb, .\nc,#NULL!\nd,#DIV/0!\ne,420\nf,530\n", "3 rows where"),
    "marks in a name": ("sex (f; m|x; other),ms\nf,310\nm,420\nx,530\n", ""),
    "commas in a name": ("a, b, or c;ms\n1,5;310\n2;420\n3;530\n", ""),
}


@pytest.mark.parametrize("form", TIMES)
def test_one_sensible_reading(read, form):
    text, notice = TIMES[form]
    values, said = read(text)
    assert values == [310, 420, 530]
    assert re.search(notice, said) if notice else not said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trial,ms\n1,0,31\n2,0,42\n", "line 2: .* 3 fields.* row names"),
        ('a,ms,b\nx,"y\nz",420,w\n', "line 2: .* quotes join 2 lines"),
        ("ms\n1,31\n2,42\n", "decimal commas"),
        ('"ms","note"\n"a",310,\n"b",420,\n', "line 2: .* row names"),
        ('k,ms,n\n",310,1\nf,420\ng,420,3\n",530,4\n', "line 2: .* look like rows"),
        ("n,w,ms\n1,a,310\n2,b,420\n,Mean,365\n", "line 4: the row 'Mean' .* 'w!=Mean'"),
        ("id,w,ms\np,a,310\np,b,420\np,Total,730\n", "line 4: the row 'Total'"),
        ("n,w,ms\n1,a,310\n2,b,420\n,Summe,730\n", "line 4: .* summary .* 'n!=NA'"),
        ('k,ms\na,"[310, 420]"\n', "line 2: .* not a number"),
        ("ann,310\nann,420\n", "no column 'ms'.* `columns`"),
        ("ms of trial\n310\n420\n", "no column 'ms'"),
    ],
)
def test_what_is_in_doubt_is_refused(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_summary_can_be_left_out(read):
    text = "n,w,ms\n1,a,310\n2,b,420\n,Total,730\n"
    assert read(text, where=("w!=Total",))[0] == [310, 420]


@pytest.mark.parametrize(
    ("text", "name"),
    [("p1,310,hit\np2,420,miss\np3,530,hit\n", "hit"), ("7,310,3\n7,420,1\n8,530,2\n", "3")],
)
def test_a_row_of_data_is_no_header(read, text, name):
    with pytest.raises(DataError, match=r"line 1: .* looks like data.* `columns`"):
        read(text, Column(name, "label"))


@pytest.mark.parametrize(
    ("text", "name", "values", "notice"),
    [
        ("ann,310,hit\nbo,420,miss\n", "hit", ["miss"], "taken for the header"),
        ("10,20\n3,4\n", "20", ["4"], "taken for the header"),
        ("id,hit\np1,hit\np2,miss\n", "hit", ["hit", "miss"], ""),
        ("k,ms\nnone,late\nf,310\nj,420\n", "k", ["none", "f", "j"], "line 2: .* second header"),
        ("k,a,b\nnone,late,late\nf,3,1\nj,4,2\n", "k", ["none", "f", "j"], "second header"),
        ("n,pet,age\nNo.,Pet,Years\n1,cat,30\n2,dog,41\n", "pet", ["cat", "dog"], "1 more header"),
        ('k,said\nf,"yes\nor, no"\n', "k", ["f"], "line 2: .* read as one cell"),
        ("k,ms\nf,3\nj,4\n\ninfo\nhz,75\n", "ms", ["3", "4", "75"], "line 5: .* closing lines"),
        ("k,n\n['f'],1\n[],2\n[u'j'],3\n[skip],4\n", "k", ["f", "j", "[skip]"], "1 row where"),
        ("k,n\n.,1\nz,2\n", "k", [".", "z"], ""),
        ("k,n\n1,1\n.,2\n0,3\n", "k", ["1", "0"], "1 row where"),
        ('k,n\n13" wide,1\n",2\n', "k", ['13" wide', '"'], ""),
    ],
)
def test_labels(read, text, name, values, notice):
    found, said = read(text, Column(name, "label"))
    assert found == values
    assert re.search(notice, said) if notice else not said


@pytest.mark.parametrize("label", ["f", "['f']"])
def test_a_listed_label_is_named_with_or_without_its_brackets(read, label):
    text = "k,ms\n['f'],[310]\n['j'],[420]\n['f'],[530]\n"
    assert read(text, Column("k", "binary"), success=label)[0] == [1, 0, 1]
    assert read(text, where=(f"k={label}",))[0] == [310, 530]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("is_strict", [True, False])
def test_no_row_is_lost_between_blocks(read, monkeypatch, is_strict, end):
    monkeypatch.setattr("pseudocount.tables.text.BLOCK_BYTES", 500)
    answers = ['"', 'a"', '"b', "c", "é", '5" d'] + ["e,\nf", "\n", 'g,"h",\ni,j'] * is_strict
    rng = random.Random(2)
    rows = [("said", "ms", "k"), *((rng.choice(answers), str(i), "x") for i in range(400))]
    strict = io.StringIO()
    csv.writer(strict, lineterminator="\n").writerows(rows)
    text = strict.getvalue() if is_strict else "".join(",".join(row) + "\n" for row in rows)
    assert read(text.replace("\n", end))[0] == list(range(400))


@pytest.mark.parametrize(
    ("text", "is_stopped"),
    [
        ("consent.t,id\n0.4,b\n", True),
        ("id,date,name,version,host\n", True),
        ("trial,id\n1,b\n", True),
        ("trial,latency,id\n1,640,b\n", False),
        ("msec,id\n640,b\n", False),
        ("trial,ms\n1,640\n", False),
    ],
)
def test_a_run_that_stopped_early_is_named(tmp_path, text, is_stopped):
    (tmp_path / "a.csv").write_text("trial,ms,id\n1,310,a\n2,420,a\n")
    (tmp_path / "b.csv").write_text(text)
    if is_stopped:
        table = read_rows(tmp_path, {"outcome": MS}, ["id"])
        assert table.values["outcome"].tolist() == [310, 420]
        assert "Left out 1 file with no rows or no column 'ms': 'b.csv'." in table.notices
    else:
        with pytest.raises(DataError, match=r"b\.csv, line 1: there is no column"):
            read_rows(tmp_path, {"outcome": MS}, ["id"])


@pytest.mark.filterwarnings("ignore:Left out")
def test_lists_of_one_in_a_frame_or_an_earlier_fit_keep_their_meaning(tmp_path):
    keys = {"key": ["['f']", "['j']", "['f']", "[]"], "hand": ["['l']"] * 4}
    path = tmp_path / "more.csv"
    path.write_text("key,hand\n['f'],['l']\n['j'],['l']\n")
    for where, kept in [("key=['f']", 2), ("key!=[]", 3), ("key in (['j'], [])", 2)]:
        assert len(pc.read(keys, where=where)) == kept
    labels = (
        pc.models.Categories().fit(keys, outcome="key", where="key!=[]", by="hand").update(path)
    )
    assert labels.groups == ["l"] and labels["l"].posterior["theta"] == pc.Dirichlet([4, 3])
    coin = pc.models.Proportion().fit(keys, outcome="key", where="key!=[]", success="['f']")
    assert coin.update(path).posterior["theta"] == pc.Beta(4, 3)
