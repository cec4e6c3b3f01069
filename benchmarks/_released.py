"""Runs a job in a new process, on this checkout or on the first release."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "a4754c6"
ROOT = Path(__file__).resolve().parents[1]


@contextmanager
def released():
    """A temporary folder that holds the release's `src`."""
    archive = subprocess.check_output(["git", "archive", COMMIT, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def in_new_process(job, *arguments, checkout=ROOT):
    """`job(*arguments)`, with the pseudocount of a checkout. The result comes as JSON."""
    script = Path(job.__code__.co_filename).resolve()
    code = (
        f"import json, pseudocount, {script.stem} as script\n"
        f"print(json.dumps([pseudocount.__file__, script.{job.__name__}(*{arguments!r})]))"
    )
    path = os.pathsep.join([str(checkout / "src"), str(script.parent)])
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}
    )
    imported, result = json.loads(printed.splitlines()[-1])
    if not Path(imported).is_relative_to(checkout / "src"):
        raise SystemExit(f"The job imported {imported}, which is not in {checkout}.")
    return result
