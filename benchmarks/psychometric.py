"""A Psychometric fit against psignifit on the same model and priors, and with ten times the trials.

Run `python benchmarks/psychometric.py`. The data are simulated: 9 levels of 40 trials. psignifit
keeps its default grid, and its overdispersion is held at 0, which leaves the plain binomial. Each
side gives the MAP and 95% intervals. psignifit's default, which also fits overdispersion and so is
another model, is timed for information. The exit status is 1 if a target is missed.
"""

import sys
import warnings

import numpy as np
import psignifit
from _common import cpu_seconds, options
from scipy import stats

import pseudocount as pc
from pseudocount.models import Psychometric

LEVELS, TRIALS, TARGET, MOST_GROWTH = np.linspace(-2, 2, 9), 40, 25, 3
PRIORS = {
    "threshold": pc.Uniform(-3, 3),
    "width": pc.Uniform(0.5, 9),
    "lapse": pc.Beta(1, 10),
    "guess": pc.Beta(1, 10),
}
TRUTH = {"threshold": 0.2, "width": 3, "lapse": 0.03}


def ours(model, data, **columns):
    fit = model.fit(data, level="level", **columns)
    intervals = {name: belief.interval(0.95) for name, belief in fit.posterior.items()}
    return fit.map["threshold"], *intervals["threshold"]


def peer(data, task, fixed):
    asymptotes = ["lambda", "gamma"] if task == "yes/no" else ["lambda"]
    return psignifit.psignifit(
        data.select("level", "outcome", "trials").to_numpy().astype(float),
        experiment_type=task,
        fixed_parameters=fixed,
        bounds={"threshold": (-3, 3), "width": (0.5, 9)},
        priors={"threshold": np.ones_like, "width": np.ones_like}
        | dict.fromkeys(asymptotes, stats.beta(1, 10).pdf),
        verbose=False,
    )


def against_peer(task, guess, prior, runs):
    data = Psychometric(**TRUTH, guess=guess).simulate(level=LEVELS, trials=TRIALS)
    model = Psychometric(**PRIORS | {"guess": prior})
    seconds, (found, *_) = cpu_seconds(
        lambda run: ours(model, data, trials="trials", seed=run), runs
    )
    other, (result, *_) = cpu_seconds(lambda run: peer(data, task, {"eta": 0}), runs)
    default = cpu_seconds(lambda run: peer(data, task, None), runs)[0]
    low, high = result.confidence_intervals["threshold"]["0.95"]
    best = result.parameter_estimate["threshold"]
    print(f"{task}: {other / seconds:.1f} times faster (target {TARGET})")
    line = "  {}: {:.3f} s; threshold {:.4f} [{:.3f}, {:.3f}]".format
    print(line("pseudocount", seconds, *found))
    print(line("psignifit", other, best, low, high))
    print(f"  psignifit with overdispersion: {default:.2f} s, {default / seconds:.0f} times ours")
    return other / seconds >= TARGET and abs(best - found[0]) < 0.01 * (high - low)


def with_more_trials(runs):
    def seconds(repeat):
        rows = Psychometric(**TRUTH, guess=0.05).simulate(level=LEVELS, repeat=repeat)
        return cpu_seconds(lambda run: ours(Psychometric(**PRIORS), rows, seed=run), runs)[0]

    repeats = TRIALS * 10 ** np.arange(4)
    times = np.array([seconds(int(repeat)) for repeat in repeats])
    for repeat, time in zip(repeats, times, strict=True):
        print(f"{repeat * len(LEVELS):,} rows of one trial: {time:.3f} s")
    growth = (times[1:] / times[:-1]).max()
    print(f"ten times the trials take at most {growth:.1f} times as long (target {MOST_GROWTH})")
    return growth < MOST_GROWTH


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="psignifit")
    runs = options(__doc__, runs=5).runs
    met = [
        against_peer("yes/no", 0.05, PRIORS["guess"], runs),
        against_peer("2AFC", 0.5, 0.5, runs),
        with_more_trials(runs),
    ]
    sys.exit(not all(met))
