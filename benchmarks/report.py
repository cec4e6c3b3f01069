"""A report on many groups beside the fit that it is about: under 5 MB, and at most 3 times as long.

python benchmarks/report.py [--rows 10000000] [--groups 100000] [--repeats 3]

Each run is a new process that has imported pseudocount and its models. "fit" is one call of `fit`
on the CSV of main_job.py, with the import of polars and no summary. "report" is the call of
`pc.report` that follows, with a null: it imports matplotlib and jinja2, reads the file again to
check the code that it prints, takes the file's checksum, draws and writes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from main_job import GENERATE

MOST_MB, MOST_TIMES = 5, 3

JOB = """
import json, sys, time
import pseudocount as pc
from pseudocount.models import Proportion

def timed(job):
    wall, cpu = time.perf_counter(), time.process_time()
    return job(), [time.perf_counter() - wall, time.process_time() - cpu]

fit, fitting = timed(lambda: Proportion().fit(sys.argv[1], outcome="correct", by="participant"))
assert "matplotlib" not in sys.modules
_, reporting = timed(lambda: pc.report(fit, sys.argv[2], null={"theta": 0.5}))
print(json.dumps({"fit": fitting, "report": reporting}))
"""


def python(code, *arguments):
    """What some code prints in a process of its own."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--groups", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3, help="the median of each is shown")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, page = Path(folder, "trials.csv"), Path(folder, "report.html")
        python(GENERATE, data, given.rows, given.groups)
        runs = [json.loads(python(JOB, data, page)) for _ in range(given.repeats)]
        megabytes, text = page.stat().st_size / 1e6, page.read_text("utf-8")
    if f"{given.rows:,} observations" not in text or "<img" not in text:
        raise SystemExit("The page lacks some of the data, or its plot.")

    fit, report = (
        [median(run[name][clock] for run in runs) for clock in (0, 1)] for name in ("fit", "report")
    )
    print(f"{given.rows:,} rows in {given.groups:,} groups, {os.cpu_count()} CPUs")
    print(f"{'':14}{'wall s':>8}{'CPU s':>8}")
    ratio = [a / b for a, b in zip(report, fit, strict=True)]
    for name, (wall, cpu) in {"fit": fit, "report": report, "report / fit": ratio}.items():
        print(f"{name:14}{wall:8.2f}{cpu:8.2f}")
    print(f"The page is {megabytes:.2f} MB.")
    if megabytes >= MOST_MB or ratio[0] > MOST_TIMES:
        raise SystemExit(f"Missed: under {MOST_MB} MB, in at most {MOST_TIMES} times the fit.")


if __name__ == "__main__":
    main()
