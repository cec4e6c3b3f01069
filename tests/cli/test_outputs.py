"""No output replaces an input or another output, and standard output is safe to read."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from pseudocount.cli import fitting, main, output
from pseudocount.errors import ParameterError

TRIALS = "outcome,word\n1,thé\n0,犬\n1,犬\n1,\x1b[1mbold\x9b\n"
FIT = "fit proportion t.csv"
OWN = """
import pseudocount as pc
class Coin(pc.Model):
    parameters = {"p": pc.Parameter(pc.Beta(1, 1))}
    columns = {"outcome": pc.Input("binary")}
    def response(self, p, s):
        return pc.Bernoulli(p["p"])
"""


@pytest.fixture(autouse=True)
def files(run):
    Path("t.csv").write_text(TRIALS, encoding="utf-8")
    Path("own.py").write_text(OWN)
    run(f"{FIT} --save a.fit")
    os.link("t.csv", "hard.csv")
    os.link("own.py", "code.csv")
    links = {"t.svg": "t.csv", "t.html": "t.csv", "fit.csv": "a.fit", "ahead.svg": "new.csv"}
    for name, target in links.items():
        os.symlink(target, name)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.exists()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --output hard.csv", "is the input"),
        (f"{FIT} --plot t.svg", "is the input"),
        (f"{FIT} --report t.html", "is the input"),
        ("fit proportion 't.c*' --save hard.csv", "is the input"),
        ("fit own.py t.csv --output code.csv", "is the input"),
        ("models own.py --output code.csv", "is the input"),
        ("fit a.fit --output fit.csv", "is the input"),
        ("decide a.fit --estimate squared --output fit.csv", "is the input"),
        ("compare a.fit a.fit --output fit.csv", "is the input"),
        ("t-test t.csv --output hard.csv", "is the input"),
        ("simulate proportion --output hard.csv --design t.csv", "is the input"),
        ("recover proportion --design t.csv --output hard.csv", "is the input"),
        ("update a.fit t.csv --output fit.csv", "is the input"),
        ("update a.fit t.csv --save hard.csv", "is the input"),
        ("update a.fit t.csv --save new.csv --output new.csv", "are one file"),
        (f"{FIT} --output new.json --save ./new.json", "are one file"),
        (f"{FIT} --output new.csv --plot ahead.svg", "are one file"),
        (f"{FIT} --report new.html --save new.html", "are one file"),
    ],
)
def test_a_clash_is_refused_before_anything_is_written(refused, line, message):
    before = contents()
    assert message in refused(line)
    assert contents() == before


def test_a_fit_may_replace_the_one_that_was_read(rows):
    assert rows("update a.fit --sequence HH --save a.fit")[0]["n"] == 6
    assert rows("fit a.fit --save a.fit")[0]["n"] == 6


def test_a_new_command_has_the_guard_with_the_flags():
    command = click.Command("new", params=[fitting.DATA, *output.OPTIONS])
    with pytest.raises(ParameterError, match="is the input"):
        command.main(["t.csv", "--output", "hard.csv"])


def test_the_file_system_says_whether_letter_case_counts(run, refused, monkeypatch):
    if not os.path.exists("T.CSV"):
        assert run(f"{FIT} --output one.json --save ONE.json").exit_code == 0
    exists = os.path.exists

    def blind(path):
        folder, name = os.path.split(path)
        return exists(path) or (
            exists(folder) and name.lower() in map(str.lower, os.listdir(folder))
        )

    monkeypatch.setattr(os.path, "exists", blind)
    assert "are one file" in refused(f"{FIT} --save TWO.json --output two.json")


@pytest.mark.parametrize(
    ("stream", "name", "mode", "line", "message"),
    [
        ("stdin", "t.csv", "r", "fit proportion - --output hard.csv", "is the input"),
        ("stdout", "t.csv", "a", FIT, "standard output is the input"),
        ("stdout", "a.fit", "a", "update a.fit --sequence H", "standard output is the input"),
        ("stdout", "b.fit", "w", f"{FIT} --save b.fit", "are one file"),
        ("stdout", "t2.csv", "w", "fit proportion t*.csv", "Left out 1 empty file"),
    ],
)
def test_redirection(capsys, monkeypatch, stream, name, mode, line, message):
    with open(name, mode, encoding="utf-8") as file, monkeypatch.context() as patch:
        patch.setattr(sys, stream, file)
        status = main(line.split(), standalone_mode=False)
    assert message in capsys.readouterr().err
    assert status == (None if "Left out" in message else 2)
    assert Path("t.csv").read_text(encoding="utf-8") == TRIALS


def test_csv_and_json_are_utf8_under_any_code_page():
    def printed(form):
        line = f"{FIT} --by word --format {form}"
        return CliRunner(charset="cp1252").invoke(main, line).stdout_bytes.decode()

    sizes = {row["word"]: row["n"] for row in json.loads(printed("json"))}
    assert sizes == {"thé": 1, "犬": 2, "\x1b[1mbold\x9b": 1}
    assert {line.split(",")[0] for line in printed("csv").split("\n")[1:-1]} == sizes.keys()


def test_a_table_escapes_what_the_code_page_lacks():
    Path("u.csv").write_text(TRIALS.replace("word", "語"), encoding="utf-8")
    command = [sys.executable, "-m", "pseudocount", "fit", "proportion", "u.csv", "--by", "語"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    lines = [x for x in printed.decode("cp1252").splitlines() if x.startswith(("thé", r"\u72ac"))]
    assert len(lines) == 2
    assert len(lines[0]) == len(lines[1])


@pytest.mark.parametrize(("form", "shown"), [("csv", r"\x1b[1mbold\x9b"), ("json", r"bold\u009b")])
def test_no_label_acts_on_a_terminal(monkeypatch, form, shown):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Terminal(), "utf-8"))
    main(f"{FIT} --by word --format {form}".split(), standalone_mode=False)
    printed = sys.stdout.buffer.getvalue().decode()
    assert shown in printed
    assert not {"\x1b", "\x9b"} & set(printed)
