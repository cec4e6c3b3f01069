"""The command line. It parses and prints, and computes nothing."""

import warnings
from typing import Any

import click

from pseudocount import __version__
from pseudocount.cli import compare, decide, demo, fit, models, recover, simulate, t_test, update
from pseudocount.cli.output import say
from pseudocount.cli.publish import WARNINGS, WORDS
from pseudocount.cli.sections import Menu
from pseudocount.errors import PseudocountError


class _Program(Menu):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta.update({WORDS: list(args), WARNINGS: []})
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        def show(message: Warning | str, *_: Any, **__: Any) -> None:
            ctx.meta[WARNINGS].append(str(message))
            say(f"Warning: {message}")

        with warnings.catch_warnings():
            warnings.showwarning = show
            try:
                super().invoke(ctx)
            except PseudocountError as error:
                say(f"Error: {error}")
                ctx.exit(2)


@click.group(
    cls=_Program,
    commands=[
        demo.command,
        fit.command,
        compare.command,
        t_test.command,
        decide.command,
        update.command,
        simulate.command,
        recover.command,
        models.command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="pseudocount")
def main() -> None:
    """Bayesian estimation, from a coin to a cognitive model.

    Start with `pseudocount demo`, then `pseudocount fit proportion --help`.
    """
