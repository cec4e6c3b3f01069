"""Highest-density intervals of 100,000 distinct betas, against two calls of SciPy's `betaincinv`.

Run `python benchmarks/hdi.py`. The exit status is 1 if a ratio misses the target.
"""

import sys

import numpy as np
from _common import cpu_seconds, options
from scipy import special

import pseudocount as pc

SIZE = 100_000
TARGET = 4.0


def ratio(low, high, runs):
    """Time both on shapes that are log-uniform between two bounds."""
    a, b = np.exp(np.random.default_rng(0).uniform(np.log(low), np.log(high), (2, SIZE)))
    ours = cpu_seconds(lambda _: pc.Beta(a, b).hdi(0.95), runs)[0]
    peer = cpu_seconds(lambda _: [special.betaincinv(a, b, p) for p in (0.025, 0.975)], runs)[0]
    print(
        f"shapes {low:g} to {high:g}: hdi {ours:.2f} s, two betaincinv {peer:.2f} s, "
        f"ratio {ours / peer:.2f} (target {TARGET:g})"
    )
    return ours / peer


if __name__ == "__main__":
    runs = options(__doc__, runs=5).runs
    ratios = [ratio(*bounds, runs) for bounds in ((1, 100), (10, 1e4), (1, 1e9))]
    sys.exit(max(ratios) > TARGET)
