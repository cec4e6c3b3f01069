"""`pseudocount read`."""

from pathlib import Path

import click

from pseudocount.cli import output
from pseudocount.cli.fitting import DATA, READING
from pseudocount.cli.sections import Given, present, repeated
from pseudocount.core.reading.read import whole
from pseudocount.errors import ParameterError

_HELP = """Show the columns of a file as they are read, or write its rows tidied.

Alone, it lists each column's kind, values and missing cells, and says which rows were left out.
With --output, or --format csv or json, it writes the rows themselves.
"""
_FLAGS = [
    repeated("--by COLUMN", "Name the groups that have no rows left. Repeats."),
    *(flag for flag in READING if flag.name not in ("sequence", "success", "by")),
]


def _run(given: Given) -> None:
    if given["data"] is None:
        raise ParameterError("name a file or a folder: pseudocount read DATA")
    found = whole(given["data"], present(given, (flag.name for flag in _FLAGS)))
    output.announce(found.notices)
    source, target = Path(str(given["data"])), given["output"]
    if target and source.is_dir() and source.resolve() == Path(target).resolve().parent:
        output.say(f"Note: {target} is inside {source}, so a fit of that folder would read it too.")
    heading = [f"Rows: {found.exclusions.read:,} read, {found.exclusions.kept:,} kept"]
    if given["format"] == "table" or not (given["format"] or given["output"]):
        output.emit(found.description(), given, heading, labels=3)
    else:
        output.emit(found.columns(), given)


command = click.Command(
    "read",
    callback=lambda **given: _run(given),
    params=[DATA, *_FLAGS, *output.OPTIONS],
    help=_HELP,
)
