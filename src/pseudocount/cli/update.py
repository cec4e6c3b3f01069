"""`pseudocount update`."""

import click
import numpy as np

from pseudocount import tables
from pseudocount.cli import between, guard, output, own_model, publish
from pseudocount.cli.fit import RESULTS, show
from pseudocount.cli.fitting import DATA, READING, column_flags, data_arguments
from pseudocount.cli.sections import Given, Sectioned, option, switch
from pseudocount.core.fit.fit import Fit
from pseudocount.core.reading.files import DataFile, repetition
from pseudocount.core.record import record
from pseudocount.errors import DataError, ParameterError
from pseudocount.loading import load

HELP = """Fold new data into a saved fit, new groups included.

The data are read with the saved columns and options, unless flags give others. The result
replaces RESULT.fit, or goes to --save FILE. If anything is refused, the saved fit stays as it was.
A fit of your own model needs --model FILE.py.

The flags depend on the saved model: `pseudocount update RESULT.fit --help` lists them.
"""
FLAGS = [
    option(
        "--save",
        "Write the new fit to this file, and keep the old one.",
        type=click.Path(dir_okay=False),
        callback=guard.output_flag,
    ),
    switch("--again", "Accept a file that is in the fit already."),
]


def _folded(old: Fit, given: Given) -> Fit:
    data, arguments = data_arguments(type(old.model), given)
    new = old.update(data, again=True, **arguments)
    before = record(old).origin
    added = record(new).origin.files[len(before.files) :]
    if not given["again"] and (repeat := repetition(before.files, added)):
        raise DataError(
            f"{repeat}, so those rows would count twice. If they really are new observations, or "
            "--where picks other rows, add --again."
        )
    if given["data"] and "where" not in arguments and before.arguments.get("where"):
        output.say(
            f"Note: kept the rows with {' and '.join(before.arguments['where'])}, as before."
        )
    derived = before.arguments.get("derive") if "derive" not in old.model.columns else ()
    if given["data"] and "derive" not in arguments and derived:
        output.say(f"Note: derived {'; '.join(derived)}, as before.")
    output.announce(record(new).notices[len(record(old).table.notices) :])
    return new


def _update(result: str, opened: tuple[DataFile, ...], old: Fit, given: Given) -> None:
    target = given["save"] or result
    new = _folded(old, given)
    # The fit takes its place last, when the table too has been made and written.
    with tables.atomic_path(target) as temporary:
        new.save(temporary)
        show(record(new), given)
        if not all(file.unchanged() for file in opened):
            raise DataError(f"{result} changed during this update, which was not saved. Repeat it.")
    output.say(f"Saved {target}, with {np.sum(new.n) - np.sum(old.n):,} more observations")


@click.command(
    "update",
    help=HELP,
    options_metavar="",
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
@click.argument("result", metavar="RESULT.fit")
@click.argument("rest", nargs=-1, type=click.UNPROCESSED, metavar="DATA [OPTIONS]")
@click.pass_context
def command(ctx: click.Context, result: str, rest: tuple[str, ...]) -> None:
    """Open the fit first, since its model says which flags there are."""
    if result.startswith("-"):
        raise ParameterError("name the saved fit first: pseudocount update RESULT.fit DATA [flags]")
    models, words = own_model.offered(list(rest))
    guard.reads(result, is_fit=True)
    opened, old = DataFile.of(result), load(result, models)
    for_model = Sectioned(
        "update",
        lambda given: _update(result, opened, old, given),
        {
            "Data": [DATA, *column_flags(type(old.model)), *READING],
            "Saving": FLAGS,
            "Results": RESULTS,
            "Comparing groups": between.FLAGS,
            "Output": publish.OPTIONS,
        },
        help=HELP.rpartition("\n\n")[0],
    )
    with for_model.make_context(f"update {result}", words, parent=ctx.parent) as inner:
        for_model.invoke(inner)
