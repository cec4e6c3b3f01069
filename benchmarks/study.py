"""A study of 100 people on a psychometric function of 4 parameters, against dynesty and psignifit.

Run `python benchmarks/study.py`. The people are simulated, with 9 levels of 40 trials each. We fit
them in one call with `by` and make the summary, on one core. dynesty runs at its defaults, on the
quicker of our engine's likelihood and one written out here. psignifit has the same model and
priors, as in psychometric.py. `--dynesty` and `--psignifit` say how many of the people each peer
fits. The true evidence comes from a Gauss-Legendre grid, which is checked against a finer one.

It also checks that a crowd takes linear time and under 1 GB, and that one person alone is no slower
than in the first release, for which it needs git. The exit status is 1 if a target is missed.
"""

import itertools
import resource
import sys
import warnings

import numpy as np
import polars as pl
from _common import at_one_point, cpu_seconds, nested_sampling, options, quickest
from _released import COMMIT, in_new_process, released
from scipy import special

import pseudocount as pc
from pseudocount.models import Psychometric

LEVELS, TRIALS = np.linspace(-2, 2, 9), 40
PRIORS = {
    "threshold": pc.Uniform(-3, 3),
    "width": pc.Uniform(0.5, 9),
    "lapse": pc.Beta(1, 10),
    "guess": pc.Beta(1, 10),
}
TARGETS, MOST_ERROR, MOST_BYTES = {"dynesty": 200, "psignifit": 25}, 0.01, 1e9
#: Time counts as linear if ten times the people take at most this many times as long each.
MOST_GROWTH = 1.25
SPAN = 2 * special.ndtri(0.95)


def simulated(people):
    rng = np.random.default_rng(0)
    threshold, width = rng.normal(0, 0.5, (people, 1)), rng.uniform(1.5, 4, (people, 1))
    p = chance(threshold, width, *rng.beta(1, 30, (2, people, 1)))
    person, level = np.meshgrid(np.arange(people), LEVELS, indexing="ij")
    columns = {"participant": person, "level": level, "outcome": rng.binomial(TRIALS, p)}
    return pl.DataFrame({k: v.ravel() for k, v in columns.items()}).with_columns(trials=TRIALS)


def chance(threshold, width, lapse, guess):
    return guess + (1 - guess - lapse) * special.ndtr((LEVELS - threshold) * (SPAN / width))


def ours(frame, seed=0, by="participant"):
    fit = Psychometric(**PRIORS).fit(
        frame, level="level", trials="trials", by=by, seed=seed, n_jobs=1
    )
    fit.summary()
    return fit


def grid(frame, fineness):
    """Each person's log evidence."""
    k = frame["outcome"].to_numpy().reshape(-1, len(LEVELS)).T.astype(float)
    (t, dt), (w, dw), (x, dx) = (special.roots_sh_legendre(n * fineness) for n in (30, 20, 9))
    lapse, guess = (each.reshape(-1, 1) for each in np.meshgrid(x, x))
    mass = dx * 10 * (1 - x) ** 9
    mass, total = np.outer(mass, mass).ravel(), np.zeros(k.shape[1])
    # No likelihood of 360 trials that matters is small enough to underflow.
    for i, j in itertools.product(range(len(t)), range(len(w))):
        p = chance(6 * t[i] - 3, 0.5 + 8.5 * w[j], lapse, guess)
        logs = np.log(p) @ k + np.log1p(-p) @ (TRIALS - k)
        total += dt[i] * dw[j] * (mass @ np.exp(np.maximum(logs, -600)))
    return np.log(total)


def for_dynesty(person):
    k = person["outcome"].to_numpy().astype(float)
    misses = TRIALS - k

    def written(x):
        p = chance(*x)
        return np.log(p) @ k + np.log1p(-p) @ misses

    both = {"written out": written, "the engine's": at_one_point(ours(person, by=None), PRIORS)}
    return both[quickest(both, np.array([0.1, 3, 0.03, 0.05]))]


def from_unit_cube(u):
    return np.array([6 * u[0] - 3, 0.5 + 8.5 * u[1], 1 - u[2] ** 0.1, 1 - u[3] ** 0.1])


def compared(name, theirs, people, everyone, size, runs):
    """Whether we meet the target against a peer that took `theirs` seconds for `people`."""
    count = len(people)
    each = theirs / count
    ratio = each / (everyone / size)
    print(f"{name}: {1e3 * each:.0f} ms a person, on {count} of the {size} people")
    print(f"  {ratio:.0f} times faster a person, as we fit all {size} (target {TARGETS[name]})")
    if count < size:
        frame = pl.concat(people)
        same = cpu_seconds(lambda seed: ours(frame, seed), runs)[0]
        print(f"  {theirs / same:.0f} times on just those, at {1e3 * same / count:.1f} ms each")
    return ratio >= TARGETS[name]


def against_peers(given):
    from psychometric import peer

    frame, runs = simulated(given.people), given.runs
    people, truth = frame.partition_by("participant"), grid(frame, 5)
    doubt = np.abs(truth - grid(frame, 4)).max()
    seconds, fits = cpu_seconds(lambda seed: ours(frame, seed), runs)
    error = np.abs([fit.log_evidence - truth for fit in fits]).max()
    print(f"pseudocount: {1e3 * seconds / len(people):.1f} ms a person, on all {len(people)}")
    print(
        f"  worst error in log evidence {error:.4f} (target {MOST_ERROR}; the grid's {doubt:.0e})"
    )
    met = [error < MOST_ERROR, doubt < MOST_ERROR / 10]

    some = people[: given.dynesty]
    likelihoods = [for_dynesty(person) for person in some]
    theirs, found = cpu_seconds(
        lambda seed: [nested_sampling(f, from_unit_cube, 4, seed)[0] for f in likelihoods], runs
    )
    met.append(compared("dynesty", theirs, some, seconds, len(people), runs))
    print(f"  its worst error in log evidence {np.abs(found - truth[: len(some)]).max():.4f}")

    few = people[: given.psignifit]

    def intervals(_):
        return [peer(person, "yes/no", {"eta": 0}).confidence_intervals for person in few]

    theirs = cpu_seconds(intervals, runs)[0]
    return all([*met, compared("psignifit", theirs, few, seconds, len(people), runs)])


def timed(people, runs):
    """Seconds and peak bytes, after a first fit has done the imports."""
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    frame, by = simulated(people), "participant" if people > 1 else None
    ours(simulated(1))
    seconds = cpu_seconds(lambda seed: ours(frame, seed, by).n, runs)[0]
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def in_a_crowd(size):
    (few, _), (many, peak) = (in_new_process(timed, n, 1) for n in (size // 10, size))
    growth = many / size / (few / (size // 10))
    print(f"{size // 10:,} people: {few:.1f} s; {size:,} people: {many:.1f} s; one run of each")
    print(f"  {growth:.2f} times as long a person (target at most {MOST_GROWTH})")
    print(f"  peak memory {peak / 1e6:.0f} MB (target under {MOST_BYTES / 1e6:.0f})")
    return growth <= MOST_GROWTH and peak < MOST_BYTES


def alone(runs):
    now = in_new_process(timed, 1, runs)[0]
    with released() as folder:
        before = in_new_process(timed, 1, runs, checkout=folder)[0]
    print(
        f"one person: {1e3 * now:.0f} ms, and {1e3 * before:.0f} ms at {COMMIT} (target no slower)"
    )
    return now <= before


if __name__ == "__main__":
    given = options(__doc__, runs=3, people=100, dynesty=10, psignifit=20, crowd=10_000)
    warnings.filterwarnings("ignore", module="psignifit")
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    # The crowd is first, since a new process starts with its parent's peak of memory.
    sys.exit(not all([in_a_crowd(given.crowd), alone(7 * given.runs), against_peers(given)]))
