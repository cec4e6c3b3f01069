"""The main job, CSV to full summary, beside two hand-written scripts. Each is a whole process.

python benchmarks/main_job.py [--rows 10000000] [--groups 100000] [--repeats 7] [--no-peers] [--raw]

With --raw, the file holds keys, targets, phases and times. The outcome is derived, and two
conditions choose the rows.
"""

from __future__ import annotations

import argparse
import csv
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

# The data are made in a child, since a child's peak memory starts from its parent's.
GENERATE = """
import sys
import numpy as np, polars as pl
path, rows, groups = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
rng = np.random.default_rng(0)
names = pl.Series([f"p{i}" for i in range(groups)])
skill = rng.beta(8, 4, groups)
with open(path, "wb") as file:
    for start in range(0, rows, 2_000_000):
        who = rng.integers(0, groups, min(2_000_000, rows - start))
        correct = (rng.random(len(who)) < skill[who]).astype(np.int8)
        frame = pl.DataFrame({"participant": names.gather(who), "correct": correct})
        if sys.argv[4:]:
            target = rng.integers(0, 2, len(who))
            frame = frame.select(
                "participant",
                phase=pl.Series(["practice"] + ["test"] * 9).gather(rng.integers(0, 10, len(who))),
                key=pl.Series(["f", "j"]).gather(np.where(correct, target, 1 - target)),
                target=pl.Series(["f", "j"]).gather(target),
                rt=rng.lognormal(0, 0.6, len(who)).round(3),
            )
        frame.write_csv(file, include_header=start == 0)
"""

POLARS = """
import sys
import numpy as np, polars as pl
from scipy.special import betaincinv, betaln
rows = pl.scan_csv(sys.argv[1])
if sys.argv[3:]:
    rows = rows.filter(pl.col("phase") == "test", pl.col("rt") < 3)
    rows = rows.with_columns(correct=pl.col("key") == pl.col("target"))
totals = (
    rows.group_by("participant")
    .agg(k=pl.col("correct").sum(), n=pl.len()).sort("participant").collect(engine="streaming")
)
k, n = totals["k"].to_numpy().astype(float), totals["n"].to_numpy().astype(float)
a, b = 1 + k, 1 + n - k
totals.with_columns(
    mean=a / (a + b), sd=np.sqrt(a * b / (a + b + 1)) / (a + b), median=betaincinv(a, b, 0.5),
    eti_low=betaincinv(a, b, 0.025), eti_high=betaincinv(a, b, 0.975),
    log_bf10=betaln(a, b) - n * np.log(0.5),
).write_csv(sys.argv[2])
"""

PANDAS = """
import sys
import numpy as np, pandas as pd
from scipy import special, stats
rows = pd.read_csv(sys.argv[1])
if sys.argv[3:]:
    rows = rows.query("phase == 'test' and rt < 3").eval("correct = key == target")
totals = rows.groupby("participant")["correct"].agg(k="sum", n="count")
a, b = 1 + totals["k"], 1 + totals["n"] - totals["k"]
posterior = stats.beta(a, b)
low, high = posterior.interval(0.95)
totals.assign(
    mean=posterior.mean(), sd=posterior.std(), median=posterior.median(), eti_low=low,
    eti_high=high, log_bf10=special.betaln(a, b) - totals["n"] * np.log(0.5),
).to_csv(sys.argv[2])
"""


def measure(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak resident megabytes of one process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"A job failed with status {process.returncode}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return wall, usage.ru_utime + usage.ru_stime, peak / 1e6


def check_agreement(ours: Path, peer: Path) -> None:
    """A time counts only if the job gave the same answers."""
    tables = []
    for path in (ours, peer):
        with path.open(newline="") as file:
            tables.append({row["participant"]: row for row in csv.DictReader(file)})
    if tables[0].keys() != tables[1].keys():
        raise SystemExit(f"The groups differ from those in {peer.name}.")
    for group, row in tables[1].items():
        for name in ("n", "mean", "sd", "median", "eti_low", "eti_high", "log_bf10"):
            got, expected = float(tables[0][group][name]), float(row[name])
            if not math.isclose(got, expected, rel_tol=1e-8, abs_tol=1e-9):
                raise SystemExit(f"{name} of {group} is {got}, but {expected} in {peer.name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--groups", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=7, help="the median is shown")
    parser.add_argument("--no-peers", action="store_true", help="run pseudocount alone")
    parser.add_argument("--raw", action="store_true", help="derive a column, with two conditions")
    arguments = parser.parse_args()
    raw = ["raw"] * arguments.raw
    python = sys.executable
    with tempfile.TemporaryDirectory() as folder:
        data, ours, *theirs = (Path(folder, f"{n}.csv") for n in ("in", "out", "polars", "pandas"))
        measure(
            [python, "-c", GENERATE, str(data), str(arguments.rows), str(arguments.groups), *raw]
        )
        flags = ["--outcome", "correct", "--by", "participant", "--null", "theta=0.5"]
        if raw:
            flags += ["--derive", "correct = key = target", "--where", "phase=test"]
            flags += ["--where", "rt<3"]
        fit = [python, "-m", "pseudocount", "fit", "proportion", str(data), *flags]
        jobs = {"pseudocount": [*fit, "--output", str(ours)]}
        if not arguments.no_peers:
            jobs["polars + betaincinv"] = [python, "-c", POLARS, str(data), str(theirs[0]), *raw]
            jobs["pandas + scipy.stats"] = [python, "-c", PANDAS, str(data), str(theirs[1]), *raw]
        rounds = [[measure(job) for job in jobs.values()] for _ in range(arguments.repeats)]
        for peer in theirs[: len(jobs) - 1]:
            check_agreement(ours, peer)

    print(f"{arguments.rows:,} rows in {arguments.groups:,} groups, {os.cpu_count()} CPUs")
    print(f"{'':22}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'pseudocount / this':>20}")
    our_wall = median(results[0][0] for results in rounds)
    for name, runs in zip(jobs, zip(*rounds, strict=True), strict=True):
        wall, cpu, _ = map(median, zip(*runs, strict=True))
        peak = max(run[2] for run in runs)
        print(f"{name:22}{wall:8.2f}{cpu:8.2f}{peak:9.0f}{our_wall / wall:20.2f}")


if __name__ == "__main__":
    main()
