"""P(best) with expected loss, against bayesian-testing's default 20,000 draws, in CPU time.

Run `python benchmarks/prob_best.py`. The exit status is 1 if a ratio misses its target.
"""

import sys
import time

import numpy as np
from bayesian_testing.metrics import eval_bernoulli_agg

import pseudocount as pc
from pseudocount.analysis.groups.between import standings

FASTER = 5.0
#: The most that the time for each arm may grow from 100 arms to 1,000.
GROWTH = 1.5


def cpu_seconds(job, repeats):
    """The least of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def simulated(arms, trials):
    """Successes and trials, with true rates from 8% to 12%."""
    rng = np.random.default_rng(0)
    n = rng.integers(0.8 * trials, 1.2 * trials, arms)
    return rng.binomial(n, rng.uniform(0.08, 0.12, arms)), n


def ours(k, n):
    """What `pc.rank` computes, under the peer's default prior."""
    return standings(pc.Beta(k + 0.5, n - k + 0.5), "highest")


def theirs(k, n):
    return eval_bernoulli_agg(n.tolist(), k.tolist(), seed=0)[:2]


def speedup(trials):
    k, n = simulated(20, trials)
    gaps = np.abs(np.subtract(ours(k, n), theirs(k, n))).max(axis=1)
    if not (gaps < [0.02, 0.002]).all():
        raise SystemExit(f"The answers differ by {gaps}, which is more than sampling error.")
    own, peer = (cpu_seconds(lambda job=job: job(k, n), 15) for job in (ours, theirs))
    print(
        f"20 arms of about {trials:,} trials: {1e3 * own:.1f} ms, peer {1e3 * peer:.1f} ms, "
        f"{peer / own:.1f} times faster (target {FASTER:g}); the peer is off by {gaps[0]:.4f}"
    )
    return peer / own


def growth():
    few, many = (cpu_seconds(lambda m=m: ours(*simulated(m, 1000)), 3) for m in (100, 1000))
    print(
        f"100 arms {few:.3f} s, 1,000 arms {many:.3f} s: "
        f"{many / few / 10:.2f} times as long for each arm (limit {GROWTH:g})"
    )
    return many / few / 10


if __name__ == "__main__":
    least = min(speedup(trials) for trials in (100, 1000, 10_000, 1_000_000))
    sys.exit(int(growth() > GROWTH or least < FASTER))
