"""Partial pooling against PyMC's compiled sampler at its default length, in CPU time.

Run `python benchmarks/pooling.py`. The target is for our fit with both of its summaries. PyMC's
time leaves out building the model and its first compilation, and it makes no summary. The exit
status is 1 if a ratio misses its target.
"""

import sys

import numpy as np
from _common import cpu_seconds, options

from pseudocount.models import Proportion

FASTER = 100.0
#: The most that the time for each group may grow from 10,000 groups to 100,000.
GROWTH = 1.2


def simulated(groups, most=50):
    rng = np.random.default_rng(0)
    n = rng.integers(10, most, groups)
    return {"group": np.arange(groups), "k": rng.binomial(n, rng.beta(2.4, 14, groups)), "n": n}


def fitted(data):
    return Proportion().fit(data, outcome="k", trials="n", by="group", pool=True)


def ours(data):
    """The fit with both of its summaries."""
    fit = fitted(data)
    fit.population.summary()
    return fit.summary()


def speedup(runs):
    import pymc as pm

    data = simulated(71)
    with pm.Model():
        mean, shifted = pm.Uniform("mean"), pm.Pareto("shifted", 0.5, 1)  # Lomax(0.5, 1), plus 1
        theta = pm.Beta("theta", mean * (shifted - 1), (1 - mean) * (shifted - 1), shape=71)
        pm.Binomial("k", data["n"], theta, observed=data["k"])
        settings = {"cores": 1, "chains": 4, "progressbar": False}
        settings |= {"step": pm.NUTS(), "compute_convergence_checks": False}
        pm.sample(10, tune=10, random_seed=0, **settings)  # compiles
        peer, (trace, *_) = cpu_seconds(lambda seed: pm.sample(random_seed=seed, **settings), runs)
    own, (table, *_) = cpu_seconds(lambda _: ours(data), runs)
    gap = np.abs(trace.posterior["theta"].mean(["chain", "draw"]).values - table["mean"].to_numpy())
    if not gap.max() < 0.01:
        raise SystemExit(f"The means differ by {gap.max()}, which is more than sampling error.")
    print(
        f"71 groups: {1e3 * own:.0f} ms, peer {peer:.1f} s, {peer / own:.0f} times faster "
        f"(target {FASTER:g}); the peer's means are off by up to {gap.max():.4f}"
    )
    alone = cpu_seconds(lambda _: fitted(data), runs)[0]
    print(
        f"With no summaries, like the peer: {1e3 * alone:.0f} ms, {peer / alone:.0f} times faster"
    )
    return peer / own


def growth(most, runs):
    tables = simulated(10_000, most), simulated(100_000, most)
    few, many = (cpu_seconds(lambda _, data=data: ours(data), runs)[0] for data in tables)
    print(
        f"Up to {most:,} trials: 10,000 groups {few:.2f} s, 100,000 groups {many:.2f} s; "
        f"{many / few / 10:.2f} times as long for each group (limit {GROWTH:g})"
    )
    return many / few / 10


if __name__ == "__main__":
    runs = options(__doc__, runs=5).runs
    faster, grown = speedup(runs), max(growth(50, runs), growth(5000, runs))
    sys.exit(int(faster < FASTER or grown > GROWTH))
