"""The engine on problems with known evidence, over seeds, and simulation-based calibration.

Run `python benchmarks/battery.py [SEEDS] [WORD]`; a word picks the problems that have it in their
names. Each problem is judged alone. It fails if fewer than 95% of its runs are reliable and within
three stated errors, or if a reliable one is off by more than 0.1. The exit status is 1 if any
problem fails, even one that is known to, or if the ranks are not uniform.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import special, stats

import pseudocount as pc

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from battery import KNOWN_FAILURES, PROBLEMS, ROUNDING

LEAST_GOOD, LARGEST_ERROR = 0.95, 0.1


def passes(name, seeds):
    """Print one problem's line. A built-in model's evaluations are not counted."""
    run, truth = PROBLEMS[name]()
    start = time.process_time()
    fits = [run(seed) for seed in range(seeds)]
    seconds = (time.process_time() - start) / seeds
    errors = np.array([abs(fit.log_evidence - truth) for fit in fits])
    stated = np.array([fit.log_evidence_error for fit in fits])
    reliable = np.array([fit.reliable for fit in fits])
    good = np.mean(reliable & (errors <= 3 * stated + ROUNDING))
    passed = good >= LEAST_GOOD and (errors[reliable] <= LARGEST_ERROR).all()
    verdict = "passes" if passed else "FAILS"
    if name in KNOWN_FAILURES:
        verdict += " (a known failure)"
    calls = f"{run.evaluations / seeds:,.0f}" if hasattr(run, "evaluations") else ""
    print(
        f"{name:34} {good:4.0%}  {reliable.mean():8.0%}  {errors.max():13.1e}  "
        f"{np.median(stated):7.1e}  {calls:>11}  {seconds:5.2f}  {verdict}"
    )
    return passed


def known_evidence(seeds, word):
    if not (names := [name for name in PROBLEMS if word in name]):
        sys.exit(f"No problem has {word!r} in its name.")
    print(f"{'':34} good  reliable  largest error   stated  evaluations  CPU s")
    failed = [name for name in names if not passes(name, seeds)]
    print(f"{len(failed)} of {len(names)} problems fail: {', '.join(failed) or 'none'}")
    return not failed


def calibration(count):
    """Each true value's posterior rank is uniform if the posteriors are right (Talts, 2018)."""
    priors = {
        "threshold": pc.Normal(0, 1),
        "width": pc.LogNormal(0, 0.7),
        "lapse": pc.Uniform(0, 0.2),
        "guess": pc.Uniform(0, 0.5),
    }
    levels, rng, ranks = np.linspace(-2, 2, 8)[:, None], np.random.default_rng(0), []

    def chance(threshold, width, lapse, guess):
        return guess + (1 - guess - lapse) * special.ndtr((levels - threshold) / width)

    for seed in range(count):
        truth = {name: prior.sample(seed=rng) for name, prior in priors.items()}
        hits = rng.binomial(20, chance(**truth))[:, 0]

        def log_likelihood(hits=hits, **values):
            return hits @ np.log(p := chance(**values)) + (20 - hits) @ np.log1p(-p)

        fit = pc.integrate(log_likelihood, priors, seed=seed)
        ranks.append([fit.posterior[name].cdf(truth[name]) for name in priors])
    p_values = [stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)]
    covered = np.mean(np.abs(np.array(ranks) - 0.5) < 0.475)
    print(f"{count} simulated fits: 95% intervals cover {covered:.1%}; uniform ranks, p =", end=" ")
    print(", ".join(f"{p:.2f}" for p in p_values))
    return min(p_values) > 0.0025


if __name__ == "__main__":
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    seeds, word = int(sys.argv[1]) if sys.argv[1:] else 20, "".join(sys.argv[2:])
    passed = known_evidence(seeds, word)
    sys.exit(not ((word or seeds < 20 or calibration(500)) and passed))
