"""ProbabilityTracking for one simulated person with 10,000 trials, against dynesty.

Run `python benchmarks/probability_tracking.py`. Both sides make whole runs on the same trials.
dynesty runs at its defaults, on the quicker of our engine's likelihood and one written out here,
which is vectorised across blocks or is a compiled filter. The exit status is 1 if a target is
missed.
"""

import resource
import sys

import numpy as np
from _common import at_one_point, cpu_seconds, nested_sampling, options, quickest
from scipy import signal, special

from pseudocount.models import ProbabilityTracking

TARGET, MEGABYTES, BLOCKS = 20, 500, 10
TRUTH = {
    "counting": {"pseudocount": 3},
    "forgetting": {"forgetting": 0.05},
    "delta": {"learning_rate": 0.05},
    "change-point": {"change_rate": 0.005},
}


def simulated(observer, blocks, length):
    rng = np.random.default_rng(0)
    p = rng.random(blocks * length)[np.cumsum(rng.random(blocks * length) < 0.005)]
    model = ProbabilityTracking(rule=observer, noise=0.1, **TRUTH[observer])
    draw = (rng.random(len(p)) < p).astype(int)
    return model.simulate(draw=draw, block=np.arange(len(p)) // length)


def means(observer, value, draws):
    """For draws of shape (blocks, trials)."""
    if observer == "counting":
        return (draws.cumsum(axis=1) + value) / (np.arange(1, draws.shape[1] + 1) + 2 * value)
    if observer == "delta":
        return 0.5 + signal.lfilter([value], [1, value - 1], draws - 0.5)
    if observer == "forgetting":
        seen = signal.lfilter([1], [1, value - 1], np.ones(draws.shape[1]))
        return (signal.lfilter([1], [1, value - 1], draws) + 1) / (seen + 2)
    p = np.linspace(0, 1, 20)
    beliefs = np.where(draws.T[:, :, None], p, 1 - p)
    last, stays = np.full(20, 1 / 20), 1 - value * 20 / 19
    for now in beliefs:
        now *= last * stays + value / 19
        now /= now.sum(axis=1, keepdims=True)
        last = now
    return (beliefs @ p).T


def likelihood_of(observer, data):
    draws, y = (data[k].to_numpy().reshape(BLOCKS, -1) for k in ("draw", "outcome"))
    inside, low, high = (y > 0) & (y < 1), y == 0, y == 1
    constant = inside.sum() * np.log(2 * np.pi) / 2

    def log_likelihood(x):
        z = (y - means(observer, x[0], draws)) / x[1]
        ends = special.log_ndtr(z[low]).sum() + special.log_ndtr(-z[high]).sum()
        z = z[inside]
        return ends - z @ z / 2 - len(z) * np.log(x[1]) - constant

    return log_likelihood


def peer(observer, log_likelihood, runs):
    def from_unit_cube(u):
        z = special.ndtri(u)
        first = np.exp(1.5 * z[0]) if observer == "counting" else 1 - (1 - u[0]) ** (1 / 3)
        return np.array([first, 0.1 * np.exp(0.75 * z[1])])

    seconds, found = cpu_seconds(
        lambda seed: nested_sampling(log_likelihood, from_unit_cube, 2, seed), runs
    )
    return seconds, found[0][0]


def ours(observer, data, runs):
    def job(seed):
        fit = ProbabilityTracking(rule=observer).fit(data, block="block", seed=seed)
        fit.summary()
        return fit

    seconds, fits = cpu_seconds(job, runs)
    return seconds, fits[0]


if __name__ == "__main__":
    given = options(__doc__, runs=3, trials=10_000)
    runs, length = given.runs, given.trials // BLOCKS
    for blocks, each in [(BLOCKS, length // 10), (BLOCKS, length), (1, given.trials)]:
        seconds, _ = ours("change-point", simulated("change-point", blocks, each), runs)
        print(f"change-point, {blocks} x {each:,} trials: {seconds:.2f} s")
    people = {observer: simulated(observer, BLOCKS, length) for observer in TRUTH}
    own = {observer: ours(observer, data, runs) for observer, data in people.items()}
    scale = 1e6 if sys.platform == "darwin" else 1e3
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / scale
    print(f"peak memory of the process: {memory:.0f} MB (target {MEGABYTES})")

    ratios = []
    for observer, data in people.items():
        seconds, fit = own[observer]
        likelihoods = {
            "the written-out": likelihood_of(observer, data),
            "the engine's": at_one_point(fit, [*TRUTH[observer], "noise"]),
        }
        chosen = quickest(likelihoods, np.array([*TRUTH[observer].values(), 0.1]))
        taken, theirs = peer(observer, likelihoods[chosen], runs)
        ratios.append(taken / seconds)
        print(
            f"{observer}: {seconds:.2f} s; dynesty {taken:.1f} s on {chosen} likelihood; "
            f"{ratios[-1]:.0f} times faster (target {TARGET}); "
            f"log evidence {fit.log_evidence:.2f} and {theirs:.2f}"
        )
    sys.exit(not (min(ratios) >= TARGET and memory < MEGABYTES))
