"""200 simulated participants on two cores, against one.

Run `python benchmarks/parallel.py` on an idle machine. The time is the wall time of the fit, with
no summary. The workers are stopped after each run, so every run pays for starting them. The exit
status is 1 if the ratio misses the target or the results differ.
"""

import sys
import time

import numpy as np
from _common import options
from joblib.externals.loky import get_reusable_executor
from scipy import special

import pseudocount as pc

TARGET = 1.7


class Curve(pc.Model):
    parameters = {
        "threshold": pc.Parameter(pc.Normal(0, 2)),
        "width": pc.Parameter(pc.LogNormal(0, 1)),
        "lapse": pc.Parameter(pc.Beta(1, 10)),
        "guess": pc.Parameter(pc.Beta(1, 10)),
    }
    columns = {"outcome": pc.Input("binary"), "level": pc.Input("number")}

    def response(self, p, stimulus):
        rise = special.ndtr((stimulus["level"] - p["threshold"]) / p["width"])
        return pc.Bernoulli(p["guess"] * (1 - rise) + (1 - p["lapse"]) * rise)


if __name__ == "__main__":
    given = options(__doc__, runs=3, people=200)
    rng, level = np.random.default_rng(0), np.tile(np.linspace(-2, 2, 8), given.people)
    hits = rng.binomial(
        40, 0.04 + 0.92 * special.ndtr(level - rng.normal(0, 0.3, given.people).repeat(8))
    )
    data = {
        "id": np.arange(given.people).repeat(8),
        "level": level,
        "outcome": hits,
        "n": 40 + 0 * hits,
    }
    Curve().fit(data, trials="n", where="id=0")
    times, fits = {1: [], 2: []}, {}
    for jobs in [1, 2] * given.runs:
        start = time.perf_counter()
        fits[jobs] = Curve().fit(data, trials="n", by="id", n_jobs=jobs)
        times[jobs].append(time.perf_counter() - start)
        get_reusable_executor(reuse=True).shutdown(wait=True)
    seconds = [np.median(each) for each in times.values()]
    same, ratio = fits[1].summary().equals(fits[2].summary()), seconds[0] / seconds[1]
    print(
        f"one core {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {ratio:.2f} times as fast", end=" "
    )
    print(f"(target {TARGET}); the results are {'the same' if same else 'DIFFERENT'}")
    sys.exit(not (same and ratio >= TARGET))
