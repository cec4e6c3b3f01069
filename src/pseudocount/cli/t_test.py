"""`pseudocount t-test`."""

import click

from pseudocount.analysis.evidence.t_test import t_test
from pseudocount.cli import output, publish
from pseudocount.cli.fit import MASS, RESULTS
from pseudocount.cli.fitting import DATA, READING
from pseudocount.cli.priors import parse
from pseudocount.cli.sections import Given, option, present
from pseudocount.core.record import record

_FLAGS = [
    option("--outcome COLUMN", "The measurement."),
    option("--minus COLUMN", "The measurement that is paired with it."),
    option("--between COLUMN", "The labels of two independent samples."),
    option("--levels FIRST SECOND", "The labels to compare.", nargs=2),
    option("--mu", "The mean or difference under H0.", type=float, default=0.0),
    option("--t", "A t statistic, in place of the data.", type=float),
    option("--n", "Its sample size. Twice for two samples.", type=int, multiple=True),
    option("--scale", "The scale of the Cauchy prior. Default: 0.7071.", type=float),
    option("--prior PRIOR", "Another prior, such as 'normal(0.3, 0.1)'."),
    *(flag for flag in READING if flag.name not in ("sequence", "success")),
    *(flag for flag in RESULTS if flag.name == "alternative"),
]


def _run(given: Given) -> None:
    data, mass = given["data"], given["mass"]
    arguments = present(given, (flag.name for flag in _FLAGS))
    if "prior" in arguments:
        arguments["prior"] = parse(arguments["prior"].removeprefix("effect="))
    test = t_test(data, **arguments)
    found = record(test)
    output.emit(found.columns(mass), given, found.heading(mass), labels=len(found.fit.by))
    publish.plot(test, given)
    publish.report(test, given)


command = click.Command(
    "t-test",
    callback=lambda **given: _run(given),
    params=[DATA, *_FLAGS, MASS, *publish.OPTIONS],
    help="The Bayes factor t test for one sample, pairs or two samples, from data or from t and n.",
)
