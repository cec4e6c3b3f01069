"""P(best) with expected loss, against bayesian-testing's default 20,000 draws, in CPU time.

Run `python benchmarks/prob_best.py`. Both sides go from counts to the answer, so our time is that
of the fit and `pc.rank` together. The exit status is 1 if a ratio misses its target.
"""

import sys

import numpy as np
from _common import cpu_seconds, options
from bayesian_testing.metrics import eval_bernoulli_agg

import pseudocount as pc

FASTER = 5.0
#: The most that the time for each arm may grow from 100 arms to 1,000.
GROWTH = 1.5


def simulated(arms, trials):
    """Successes and trials, with true rates from 8% to 12%."""
    rng = np.random.default_rng(0)
    n = rng.integers(0.8 * trials, 1.2 * trials, arms)
    return rng.binomial(n, rng.uniform(0.08, 0.12, arms)), n


def ours(k, n):
    """The fit and its ranking, under the peer's default prior."""
    model = pc.models.Proportion(theta=pc.Beta(0.5, 0.5))
    data = {"arm": np.arange(len(k)), "k": k, "n": n}
    table = pc.rank(model.fit(data, outcome="k", trials="n", by="arm"))
    return table["prob_best"].to_numpy(), table["expected_loss"].to_numpy()


def theirs(k, n):
    return eval_bernoulli_agg(n.tolist(), k.tolist(), seed=0)[:2]


def speedup(trials, runs):
    k, n = simulated(20, trials)
    gaps = np.abs(np.subtract(ours(k, n), theirs(k, n))).max(axis=1)
    if not (gaps < [0.02, 0.002]).all():
        raise SystemExit(f"The answers differ by {gaps}, which is more than sampling error.")
    own, peer = (cpu_seconds(lambda _, job=job: job(k, n), runs)[0] for job in (ours, theirs))
    print(
        f"20 arms of about {trials:,} trials: {1e3 * own:.1f} ms, peer {1e3 * peer:.1f} ms, "
        f"{peer / own:.1f} times faster (target {FASTER:g}); the peer is off by {gaps[0]:.4f}"
    )
    return peer / own


def growth(runs):
    counts = simulated(100, 1000), simulated(1000, 1000)
    few, many = (cpu_seconds(lambda _, each=each: ours(*each), runs)[0] for each in counts)
    print(
        f"100 arms {few:.3f} s, 1,000 arms {many:.3f} s: "
        f"{many / few / 10:.2f} times as long for each arm (limit {GROWTH:g})"
    )
    return many / few / 10


if __name__ == "__main__":
    runs = options(__doc__, runs=15).runs
    least = min(speedup(trials, runs) for trials in (100, 1000, 10_000, 1_000_000))
    sys.exit(int(growth(runs) > GROWTH or least < FASTER))
