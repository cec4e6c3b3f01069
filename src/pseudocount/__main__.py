"""The program, as `pseudocount` and as `python -m pseudocount`."""

import atexit
import gc
import io
import sys

from pseudocount.supervisor import supervised


def _command() -> None:
    from pseudocount.cli import main

    # Under `python -u`, a write that a full disk or a closed pipe cuts short would pass unnoticed.
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        sys.stdout = open(1, "w", 1, sys.stdout.encoding, sys.stdout.errors, closefd=False)  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # A code page lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Collecting the imported libraries' objects at exit would add a tenth to a typical run.
    atexit.register(gc.freeze)
    main(prog_name="pseudocount")


def run() -> None:
    """Run a command."""
    supervised(_command)


if __name__ == "__main__":
    run()
