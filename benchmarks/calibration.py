"""Simulation-based calibration of every model without a closed form, and of its other forms.

Run `python benchmarks/calibration.py [PEOPLE] [WORD]`; a word picks the models that have it in
their names. Each model fits 400 people who are drawn from its priors, with every parameter free and
at the default effort. If the posteriors are right, the rank of each true value in its posterior is
uniform (Talts and others, 2018), and the number of intervals that hold the truth is binomial. So
the ranks get a Kolmogorov-Smirnov test, and each count has a lower and an upper bound. All of a
model's tests share a risk of 1% (Bonferroni). The exit status is 1 if one fails, or if more than 1%
of a model's fits are unreliable. Unreliable fits are counted with the others.
"""

import sys
import warnings
from pathlib import Path

from scipy import stats

import pseudocount as pc

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from participants import NUMERICAL, binomial_bounds, covered, recover

MASSES, RISK, MOST_UNRELIABLE = (0.5, 0.9, 0.95), 0.01, 0.01


def passes(name, people):
    """Print one model's lines."""
    fit, found = recover(NUMERICAL[name], people, seed=0, n_jobs=-1)
    risk = RISK / (len(MASSES) + 1) / len(found)
    bounds = [binomial_bounds(people, mass, risk) for mass in MASSES]
    unreliable = int((~fit.reliable).sum())
    passed = unreliable <= MOST_UNRELIABLE * people
    print(f"{name}: {unreliable} of {people} fits are unreliable{'' if passed else '  FAILS'}")
    for parameter, (truth, posterior) in found.items():
        p = stats.kstest(posterior.cdf(truth), "uniform").pvalue
        passed &= p > risk
        line = f"  {parameter:24}" + f"uniform: p = {p:.3f}{'' if p > risk else ' FAILS'}".ljust(26)
        for mass, (fewest, most) in zip(MASSES, bounds, strict=True):
            count = covered(truth, posterior, mass)
            inside = fewest <= count <= most
            passed &= inside
            line += f"{mass:.0%}: {count} ({fewest} to {most}){'' if inside else ' FAILS'}".ljust(
                28
            )
        print(line.rstrip(), flush=True)
    return passed


if __name__ == "__main__":
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    people, word = int(sys.argv[1]) if sys.argv[1:] else 400, "".join(sys.argv[2:])
    if not (names := [name for name in NUMERICAL if word in name]):
        sys.exit(f"No model has {word!r} in its name.")
    failed = [name for name in names if not passes(name, people)]
    print(f"{len(failed)} of {len(names)} models fail: {', '.join(failed) or 'none'}")
    sys.exit(bool(failed))
