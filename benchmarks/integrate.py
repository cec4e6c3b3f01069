"""A psychometric function with four free parameters, against dynesty at its defaults.

Run `python benchmarks/integrate.py`. The data are simulated: 8 levels of 40 trials. The true values
come from a Gauss-Legendre grid. Both sides get the same likelihood, and give the log evidence and
the posterior means. The exit status is 1 if a target is missed.
"""

import sys

import numpy as np
from _common import cpu_seconds, nested_sampling, options
from scipy import special

import pseudocount as pc

LEVELS, TRIALS, TARGET = np.linspace(-2, 2, 8), 40, 50
PRIORS = {
    "threshold": pc.Uniform(-3, 3),
    "width": pc.Uniform(0.5, 9),
    "lapse": pc.Beta(1, 10),
    "guess": pc.Beta(1, 10),
}


def chance(threshold, width, lapse, guess):
    rise = special.ndtr(3.2897 * (LEVELS - threshold) / width)
    return np.clip(guess + (1 - guess - lapse) * rise, 1e-300, 1 - 1e-16)


HITS = np.random.default_rng(0).binomial(TRIALS, chance(0.2, 3, 0.03, 0.05))


def log_likelihood(*parameters):
    p = chance(*parameters)
    return np.log(p) @ HITS + np.log1p(-p) @ (TRIALS - HITS)


def ours(seed):
    def of_arrays(**values):
        return log_likelihood(*(values[name][:, None] for name in PRIORS))

    fit = pc.integrate(of_arrays, PRIORS, seed=seed)
    return fit.log_evidence, [fit.posterior[name].mean() for name in PRIORS]


def peer(seed):
    def from_unit_cube(u):
        return np.array([6 * u[0] - 3, 0.5 + 8.5 * u[1], 1 - u[2] ** 0.1, 1 - u[3] ** 0.1])

    return nested_sampling(lambda x: log_likelihood(*x), from_unit_cube, 4, seed)


def grid():
    nodes, weights = special.roots_sh_legendre(48)
    ranges = np.array([[-1.2, 1.6], [0.5, 9], [0, 0.5], [0, 0.45]])
    axes = [low + (high - low) * nodes for low, high in ranges]
    logs = np.array(
        [log_likelihood(t, *(v[..., None] for v in np.ix_(*axes[1:]))) for t in axes[0]]
    )
    each = zip(PRIORS.values(), axes, np.ptp(ranges, axis=1), strict=True)
    logs += sum(np.ix_(*(prior.logpdf(x) + np.log(weights * span) for prior, x, span in each)))
    mass = special.softmax(logs)
    means = np.array([(mass * x).sum() for x in np.ix_(*axes)])
    sds = np.sqrt([(mass * x**2).sum() for x in np.ix_(*axes)] - means**2)
    return special.logsumexp(logs), means, sds


if __name__ == "__main__":
    runs = options(__doc__, runs=7).runs
    truth, means, sds = grid()
    measured = []
    for name, job in (("pseudocount", ours), ("dynesty", peer)):
        seconds, results = cpu_seconds(job, runs)
        error = max(abs(evidence - truth) for evidence, _ in results)
        shift = max(np.abs((found - means) / sds).max() for _, found in results)
        measured.append((seconds, error, shift))
        print(
            f"{name}: {seconds:.3f} s; worst of {runs}: evidence {error:.4f}, mean {shift:.3f} sd"
        )
    (seconds, error, shift), ratio = measured[0], measured[1][0] / measured[0][0]
    print(f"{ratio:.0f} times faster (target {TARGET}, with errors under 0.01 and 0.02 sd)")
    sys.exit(not (ratio >= TARGET and error < 0.01 and shift < 0.02))
