"""`pseudocount compare`."""

from collections.abc import Sequence
from typing import Any

import click

from pseudocount.analysis.evidence.compare import compare
from pseudocount.cli import fitting, guard, output, own_model, publish
from pseudocount.cli.fit import MASS, PREDICTING, future, prediction_line
from pseudocount.cli.priors import Value, assignments, parse
from pseudocount.cli.sections import Given, Sectioned, present, repeated, switch
from pseudocount.core.declare.declarations import unknown
from pseudocount.core.fit.fit import Fit
from pseudocount.core.fit.pooled import PooledFit
from pseudocount.core.model import Model
from pseudocount.core.record import record
from pseudocount.errors import ParameterError
from pseudocount.loading import load

_HELP = """Weigh hypotheses, models or saved fits by their evidence on the same data.

\b
pseudocount compare proportion DATA --outcome heads \\
    --hypothesis 'fair: theta=0.5' --hypothesis 'bent: theta=beta(1, 1)'
pseudocount compare MODEL MODEL DATA --outcome ... --by participant [--random-effects]
pseudocount compare proportion DATA --outcome ... --by participant --pool
pseudocount compare one.fit other.fit [--model my_model.py]
"""
HYPOTHESIS = repeated(
    "--hypothesis 'NAME: PARAMETER=PRIOR; ...'",
    "A rival, by its priors and options; with several models, model=NAME too. Repeats.",
)
_RESULTS = [
    repeated("--weight NAME=NUMBER", "A rival's prior weight. Default: 1 for each. Repeats."),
    switch("--total", "Add the evidence of all groups together."),
    switch(
        "--random-effects", "Let groups follow different models, and show how common each model is."
    ),
    switch("--average", "Show the model-averaged estimates."),
    *PREDICTING,
    MASS,
]
_SECTIONS = {"Results": _RESULTS, "Output": publish.OPTIONS}


def rivals(models: Sequence[type[Model]], given: Given, fewest: int = 2) -> dict[str, Model]:
    """The models, or the hypotheses, with their priors and options."""
    shared = fitting.given_priors(given)
    known = {name for model in models for name in model.parameters} | {"joint"}
    for name in shared.keys() - known:
        raise unknown("parameter", name, sorted(known))
    by_name = {model.name: model for model in models}
    if len(set(models)) > len(by_name):
        raise ParameterError("two of the models have the same name; rename one of the classes")
    found = {}
    for text in given["hypothesis"] or [f"{name}: model={name}" for name in by_name]:
        label, colon, rest = text.partition(":")
        if not colon or "=" in label:
            label, rest = text, text
        parts = filter(str.strip, rest.split(";"))
        own = assignments(parts, "--hypothesis", "theta=0.5", str.strip)
        name = own.pop("model", models[0].name if len(by_name) == 1 else "")
        if name not in by_name:
            raise ParameterError(f"in {text!r}, say model= one of {', '.join(by_name)}")
        model = by_name[name]
        arguments = present(given, model.options)
        arguments |= {k: v for k, v in shared.items() if k in model.parameters or len(by_name) == 1}
        arguments |= {k: v if k in model.options else parse(v) for k, v in own.items()}
        if label.strip() in found:
            raise ParameterError(f"two hypotheses are named {label.strip()!r}")
        found[label.strip()] = model(**arguments)
    if len(found) < fewest:
        raise ParameterError("name two or more models, or give --hypothesis two or more times")
    return found


def _poolings(models: Sequence[type[Model]], given: Given) -> dict[str, Fit]:
    """Complete, partial and no pooling. Each --prior goes to the fits that have its parameter."""
    if len(models) > 1 or given["hypothesis"]:
        raise ParameterError("--pool takes one model and no --hypothesis; compare saved fits")
    model = models[0]
    priors, pool = fitting.split_priors(model, given)
    data, arguments = fitting.data_arguments(model, given)
    common = {k: v for k, v in priors.items() if k != next(iter(model.parameters))}
    partial = model(**common).fit(data, pool=pool, **arguments)
    # Where the model's own default is improper, the rivals borrow the population's priors.
    used = PooledFit(record(partial)).population.priors
    for name, parameter in model.parameters.items():
        if not parameter.default.proper:
            priors.setdefault(name, used.get(name, used["mean"]))
    complete = model(**priors).fit(data, **{k: v for k, v in arguments.items() if k != "by"})
    separate = model(**priors).fit(data, **arguments)
    return {"complete": complete, "partial": partial, "none": separate}


def _fit_all(models: Sequence[type[Model]], given: Given) -> dict[str, Fit]:
    fits = _poolings(models, given) if given["pool"] else {}
    for label, model in ({} if fits else rivals(models, given)).items():
        data, arguments = fitting.data_arguments(type(model), given)
        fits[label] = model.fit(data, **arguments)
    output.announce(dict.fromkeys(n for fit in fits.values() for n in record(fit).notices))
    return fits


def _weights(names: Sequence[str], texts: Sequence[str]) -> dict[str, Any]:
    """Each rival's weight as it was written. `compare` refuses one that is not a number."""
    weights: dict[str, Value] = dict.fromkeys(names, 1)
    for name, _, value in (text.rpartition("=") for text in texts):
        if name not in weights:
            raise unknown("rival in --weight NAME=NUMBER", name, names)
        weights[name] = parse(value)
    return weights


def _show(fits: dict[str, Fit], given: Given) -> None:
    comparison = compare(fits, _weights(list(fits), given["weight"]))
    comparison = comparison.total() if given["total"] else comparison
    result = record(comparison)
    lines = result.models()
    intervals = f"{100 * given['mass']:g}% intervals"
    if given["random_effects"]:
        selection = comparison.random_effects()
        lines.append(f"Random effects over {len(result.groups):,} groups ({selection.engine})")
        lines.append(f"Frequency of each model in the population, with {intervals}")
        output.emit(record(selection).columns(given["mass"]), given, lines)
        publish.plot(selection, given)
        return publish.report(selection, given)
    if predicts := given["predict"] or given["event"]:
        if given["average"]:
            raise ParameterError("--average and --predict ask for different tables; give one")
        columns = result.predictions(future(given), given["mass"], given["event"])
        lines.append(f"{prediction_line(given)}, averaged over the models; {intervals}")
    elif given["average"]:
        columns = result.estimates(given["mass"])
        lines.append(f"Estimates averaged over the models; {intervals}")
    else:
        columns = result.columns()
        lines.append(result.direction())
    output.emit(columns, given, lines, labels=len(result.groups.names))
    for line in result.overall():
        output.say(line)
    publish.plot(comparison, given)
    more = ([lines[-1]], columns, len(result.groups.names))
    publish.report(comparison, given, [more] * bool(predicts or given["average"]))


def _checked(given: Given) -> Given:
    """The flags, if they ask for one table. This comes before the work of fitting."""
    if given["random_effects"]:
        for name in (k for k in ("total", "average", "predict", "event", "weight") if given[k]):
            raise ParameterError(f"--random-effects cannot go with --{name}; give one of them")
        if "by" in given and (given["pool"] or not given["by"]):
            raise ParameterError("--random-effects needs --by participant, and no --pool")
    return given


class _Compare(fitting.ForEachModel):
    """Takes all the leading arguments that name models, or all that name saved fits."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str, click.Command, list[str]]:
        saved = fitting.is_saved(args[0])
        is_rival = fitting.is_saved if saved else fitting.is_model
        count = next((i for i, word in enumerate(args) if i and not is_rival(word)), len(args))
        words = args[:count]
        if saved:
            models, rest = own_model.offered(args[count:])
            return " ".join(words), _of_files(words, models), rest
        return " ".join(words), _of_models([fitting.find_model(w) for w in words]), args[count:]


def _of_files(paths: list[str], models: list[type[Model]]) -> click.Command:
    def run(given: Given) -> None:
        _show({path: load(path, models) for path in paths}, _checked(given))

    for path in paths:
        guard.reads(path, is_fit=True)
    return Sectioned("compare", run, _SECTIONS, help=_HELP)


def _of_models(models: Sequence[type[Model]]) -> Sectioned:
    pool = switch("--pool", "Compare complete, partial and no pooling.")
    return Sectioned(
        "compare",
        lambda given: _show(_fit_all(models, _checked(given)), given),
        {
            "Models": [fitting.DATA, *fitting.model_flags(models), HYPOTHESIS, fitting.PRIOR, pool],
            "Data": fitting.READING,
            **_SECTIONS,
            "Numerical integration": fitting.ENGINE,
        },
        help=_HELP,
        short_help=fitting.model_help(models[0]).splitlines()[0],
    )


command = _Compare("compare", lambda model: _of_models([model]), help=_HELP)
