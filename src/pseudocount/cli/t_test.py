"""`pseudocount t-test`."""

from typing import Any

import click

from pseudocount.analysis.evidence.t_test import t_test
from pseudocount.cli import output, publish
from pseudocount.cli.fit import MASS, RESULTS
from pseudocount.cli.fitting import DATA, READING
from pseudocount.cli.priors import parse

_FLAGS = [
    click.Option(["--outcome"], metavar="COLUMN", help="The measurement."),
    click.Option(["--minus"], metavar="COLUMN", help="The measurement that is paired with it."),
    click.Option(["--between"], metavar="COLUMN", help="The labels of two independent samples."),
    click.Option(["--levels"], nargs=2, metavar="FIRST SECOND", help="The labels to compare."),
    click.Option(["--mu"], type=float, default=0.0, help="The mean or difference under H0."),
    click.Option(["--t"], type=float, help="A t statistic, in place of the data."),
    click.Option(["--n"], type=int, multiple=True, help="Its sample size. Twice for two samples."),
    click.Option(["--scale"], type=float, help="The scale of the Cauchy prior. Default: 0.7071."),
    click.Option(["--prior"], metavar="PRIOR", help="Another prior, such as 'normal(0.3, 0.1)'."),
    *(flag for flag in READING if flag.name not in ("sequence", "success")),
    *(flag for flag in RESULTS if flag.name == "alternative"),
]


def _run(**given: Any) -> None:
    data, mass = given["data"], given["mass"]
    output.protect(data, *output.targets(given))
    keys = [str(flag.name) for flag in _FLAGS]
    arguments = {key: given[key] for key in keys if given[key] not in (None, ())}
    if "prior" in arguments:
        arguments["prior"] = parse(arguments["prior"].removeprefix("effect="))
    test = t_test(data, **arguments)
    output.emit(test._columns(mass), given, test._heading(mass), labels=len(test._fit.by))
    publish.plot(test, given)
    publish.report(test, given)


command = click.Command(
    "t-test",
    callback=_run,
    params=[DATA, *_FLAGS, MASS, *publish.OPTIONS],
    help="The Bayes factor t test for one sample, pairs or two samples, from data or from t and n.",
)
