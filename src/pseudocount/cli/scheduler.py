"""The flag that sends numerical fits to a cluster."""

import click

from pseudocount.cli.sections import option
from pseudocount.engines.cluster import connected


def _connect(ctx: click.Context, _: click.Parameter, address: str | None) -> None:
    if address is not None:
        ctx.with_resource(connected(address))


OPTION = option(
    "--scheduler ADDRESS",
    "Integrate the groups on a Dask cluster, such as tcp://HOST:8786.",
    callback=_connect,
    expose_value=False,
)
