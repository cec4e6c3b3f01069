"""What the benchmarks share. Every time is a median, and both sides of a ratio get equal runs."""

import argparse
import time

import numpy as np


def options(description, runs, **sizes):
    """The command line: `--runs`, and a flag for each whole number in `sizes`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, default in {"runs": runs, **sizes}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    return parser.parse_args()


def cpu_seconds(job, runs):
    """The median CPU time of some runs of `job(run)`, and their results."""
    times, results = [], []
    for run in range(runs):
        start = time.process_time()
        results.append(job(run))
        times.append(time.process_time() - start)
    return float(np.median(times)), results


def nested_sampling(log_likelihood, from_unit_cube, dimensions, seed=0):
    """dynesty at its defaults: the log evidence and the posterior means.

    The first call imports dynesty. With three runs or more, that run is not the median.
    """
    import dynesty

    rng = np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(log_likelihood, from_unit_cube, dimensions, rstate=rng)
    sampler.run_nested(print_progress=False)
    results = sampler.results
    return results.logz[-1], results.importance_weights() @ results.samples


def engine_likelihood(fit):
    """The log likelihood that the engine integrated for a fit of one group.

    It takes a mapping from each free parameter to m values, and gives m numbers. This is the only
    place where a benchmark reaches inside a fit: `fit.log_likelihood` checks its arguments and
    prepares the data on every call, which would slow a peer down.
    """
    from pseudocount.core.record import record

    problem = record(fit).problem
    return problem.likelihood(next(problem.each_group())).function


def at_one_point(fit, names):
    """The engine's log likelihood as dynesty calls it: on one value for each of `names`."""
    likelihood = engine_likelihood(fit)
    return lambda x: likelihood(dict(zip(names, x[:, None], strict=True)))[0]


def quickest(likelihoods, point):
    """The name of the quickest of some log likelihoods, which must agree at the point."""
    values = [likelihood(point) for likelihood in likelihoods.values()]
    if not np.allclose(values, values[0], rtol=1e-8):
        raise SystemExit(f"The likelihoods disagree: {dict(zip(likelihoods, values, strict=True))}")

    def seconds(name):
        return cpu_seconds(lambda _: [likelihoods[name](point) for _ in range(10)], 5)[0]

    return min(likelihoods, key=seconds)
