"""A Dask cluster as the place where joblib runs the fits of many groups."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pseudocount import __version__
from pseudocount.errors import ParameterError, PseudocountError

if TYPE_CHECKING:
    from distributed import Client

#: How long to wait for the scheduler, and then for its first worker.
WAIT_SECONDS = 15


def _require_workers(client: Client, address: str) -> None:
    """Another version on a worker could give other numbers, with no sign of it."""
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise ParameterError(
            f"the scheduler at {address} has no workers; start some with `dask worker {address}`"
        ) from None
    versions = client.run(
        lambda: importlib.import_module("pseudocount").__version__, on_error="return"
    )
    for worker, version in versions.items():
        # A worker that has just died will get no work.
        if version != __version__ and not isinstance(version, OSError):
            has = f"version {version}" if isinstance(version, str) else "none"
            raise ParameterError(
                f"install pseudocount {__version__} on every worker; the one at {worker} has {has}"
            )


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the numerical fits made in this block to the workers of a Dask scheduler."""
    if not address.strip():
        raise ParameterError("the scheduler's address is empty; give one like tcp://HOST:8786")
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise ParameterError("a scheduler needs Dask: pip install 'pseudocount[dask]'") from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=WAIT_SECONDS)
    except (OSError, ValueError) as error:
        raise ParameterError(
            f"cannot connect to a Dask scheduler at {address} ({error}); check that it is "
            "running, and that the address is like tcp://HOST:8786"
        ) from None
    with client:
        try:
            _require_workers(client, address)
            with parallel_config(backend="dask", client=client):
                yield
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise PseudocountError(
                f"the cluster at {address} failed during the fit ({error}); see its logs, and "
                "run the command again"
            ) from None
