"""`pseudocount models`."""

import click
import numpy as np

from pseudocount.cli import fitting, output
from pseudocount.core.model import Model
from pseudocount.models.catalogue import catalogue, manual


def _page(model: type[Model]) -> str:
    lines = [fitting.model_help(model).replace("\b\n", "")]
    sections = {"Columns": fitting.column_flags(model), "Options": fitting.option_flags(model)}
    for title, flags in sections.items():
        lines += [f"\n{title}:"] * bool(flags)
        lines += [f"  {one.opts[0]} {one.metavar}: {one.help}".rstrip(": ") for one in flags]
    return "\n".join(lines)


@click.command("models", params=[click.Argument(["name"], required=False), *output.OPTIONS])
def command(name: str | None, **given: str | None) -> None:
    """List the models, or show one with its equations, parameters, columns and options."""
    models = [fitting.find_model(name)] if name else list(catalogue().values())
    whole = given["format"] in ("csv", "json") or given["output"]
    if name and not whole:
        return click.echo(_page(models[0]))
    columns = {
        "name": [model.name for model in models],
        "description": [manual(model).partition("\n")[0] for model in models],
    }
    if whole:
        columns["parameters"] = [", ".join(model.parameters) for model in models]
        columns["columns"] = [", ".join(model.columns) for model in models]
    if name:
        columns["manual"] = [_page(models[0])]
    output.emit({key: np.array(values, dtype=object) for key, values in columns.items()}, given)
