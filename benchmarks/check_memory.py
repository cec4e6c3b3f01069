"""The peak memory of `--check`, for each kind of outcome.

Run `python benchmarks/check_memory.py`. Each command runs in a process of its own. The exit status
is 1 if one passes the limit.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from _common import options
from scipy.special import ndtr

LIMIT_MB = 400
OWN_MODELS = """
import numpy as np
import pseudocount as pc

class Line(pc.Model):
    parameters = {"slope": pc.Parameter(pc.Normal(0, 5))}
    columns = {"outcome": pc.Input("number"), "x": pc.Input("number")}
    def response(self, p, s):
        return pc.Normal(p["slope"] * s["x"], 1)

class Drift(Line):
    ordered = True
    def response(self, p, s):
        return pc.Normal(p["slope"] * np.cumsum(s["x"]) / np.arange(1, len(s["x"]) + 1), 2)

class Pick(Line):
    columns = {"outcome": pc.Input("label"), "x": pc.Input("number")}
    labels = {"outcome": ("a", "b", "c")}
    def response(self, p, s):
        odds = np.exp((p["slope"] * s["x"])[..., None] * [0, 0.1, 0.2])
        return pc.Categorical(odds / odds.sum(axis=-1, keepdims=True))
"""
CURVE = "psychometric --outcome y --level x --alternatives 2"
CASES = {
    "Binary": CURVE,
    "Binary, with a plot and a report": f"{CURVE} --plot check.png --report check.html",
    "Measurements": "own.py:Line --outcome z --x x",
    "Labels": "own.py:Pick --outcome label --x x",
    "Ordered": "own.py:Drift --outcome z --x x",
    "Pooled groups": "proportion --outcome k --trials n --by id --pool",
}


def write_data(folder, rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 6, rows)
    columns = {"id": np.arange(rows), "x": x, "z": rng.normal(x), "n": np.full(rows, 20)}
    columns["y"] = (rng.random(rows) < 0.5 + 0.48 * ndtr(x - 3.5)).astype(int)
    columns["k"] = rng.binomial(20, rng.beta(3, 5, rows))
    columns["label"] = rng.choice(list("abc"), rows)
    lines = [",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]]
    Path(folder, "rows.csv").write_text("\n".join(lines))
    Path(folder, "own.py").write_text(OWN_MODELS)


def peak(folder, case):
    """The peak resident memory in MB, and the CPU seconds."""
    model, *flags = case.split()
    command = [sys.executable, "-m", "pseudocount", "fit", model, "rows.csv", *flags, "--check"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{case} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * unit / 1e6, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    given, worst = options(__doc__, runs=1, rows=20_000), 0
    with tempfile.TemporaryDirectory() as folder:
        write_data(folder, given.rows)
        for name, case in CASES.items():
            size, seconds = np.median([peak(folder, case) for _ in range(given.runs)], axis=0)
            print(
                f"{name}, {given.rows:,} cells: {size:.0f} MB (limit {LIMIT_MB}), {seconds:.0f} s"
            )
            worst = max(worst, size)
    sys.exit(int(worst > LIMIT_MB))
