"""The engine on problems with known evidence, over seeds.

Run `python benchmarks/battery.py [SEEDS] [WORD]`; a word picks the problems that have it in their
names. Each problem is judged alone. It fails if fewer than 90% of its runs are reliable and within
three stated errors, or if a reliable one is off by more than 0.03. The exit status is 1 if any
problem fails.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np

import pseudocount as pc

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from battery import PROBLEMS, ROUNDING

LEAST_GOOD, LARGEST_ERROR = 0.9, 0.03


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


if __name__ == "__main__":
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    seeds, word = int(sys.argv[1]) if sys.argv[1:] else 20, "".join(sys.argv[2:])
    sys.exit(not known_evidence(seeds, word))
