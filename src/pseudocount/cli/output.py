"""Where results and notes go."""

import io
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import click

from pseudocount import tables
from pseudocount.cli.sections import Given, option
from pseudocount.core.reading.files import DataFile
from pseudocount.display.cells import printable
from pseudocount.errors import DataError, ParameterError
from pseudocount.reporting import terminal
from pseudocount.special.logs import Array
from pseudocount.tables.write import output_format


def _writable(ctx: click.Context, _: click.Parameter, path: str | None) -> str | None:
    """Refuse a wrong extension or place before the work is done, and not after it."""
    if path is not None:
        output_format(path, ctx.params.get("format"))
        tables.require_writable(path)
    return path


OPTIONS = [
    option(
        "--format",
        "Default: a table, or what the extension of --output says.",
        type=click.Choice(["table", "csv", "json"]),
        is_eager=True,
    ),
    option(
        "--output",
        "Write the results to a .csv, .json, .parquet or .xlsx file.",
        type=click.Path(dir_okay=False),
        callback=_writable,
    ),
]


def say(text: str) -> None:
    """A note for the user, on standard error."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=True)


def _print(text: str, color: bool | None = None) -> None:
    try:
        click.echo(text, color=color)
    except BrokenPipeError:
        raise
    except OSError as error:
        # What is still in the buffer would fail again at exit.
        sys.stdout = io.StringIO()
        raise DataError(f"Standard output cannot be written: {error.strerror}.") from error


def announce(notices: Iterable[str]) -> None:
    """Say what was left out of the data."""
    for notice in notices:
        say(f"Note: {notice}")


def targets(given: Given) -> list[str]:
    """The files that --output, --plot and --report will write."""
    return [given[name] for name in ("output", "plot", "report") if given.get(name)]


def protect(source: str | list[Path] | None, *targets: str | None) -> None:
    """Refuse to write results over the data."""
    for target in filter(None, targets):
        if target.endswith(".py"):
            raise ParameterError(f"a file like {target} holds code; write the results to another")
        path = Path(target).expanduser().resolve()
        if any(file.path == path for file in DataFile.of(source)):
            raise ParameterError(f"{target} is the input; write the results to another file")


def emit(
    columns: Mapping[str, Array],
    given: Given,
    heading: Sequence[str] = (),
    labels: int = 0,
    picture: Callable[[], str] = str,
) -> None:
    """Write a table as --format and --output say. The first `labels` columns are the user's."""
    form, path = given["format"], given["output"]
    if path is not None and form != "table":
        tables.write_table(columns, path, form)
    elif form in ("csv", "json"):
        _print(tables.format_table(columns, form).rstrip("\n"), color=True)
    elif path is None:
        width = shutil.get_terminal_size((100, 24)).columns if sys.stdout.isatty() else 140
        _print(terminal.table(columns, heading, width, labels))
        if (sys.stdout.encoding or "").lower().startswith("utf") and (drawn := picture()):
            _print(f"\n{drawn}")
    else:
        with tables.atomic_path(path) as temporary:
            text = terminal.table(columns, heading, sys.maxsize, labels)
            Path(temporary).write_text(text + "\n", encoding="utf-8")
    if path is not None:
        say(f"Wrote {path}")
