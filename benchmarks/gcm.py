"""The GCM for each of the 40 people of Kruschke (1993), with evidence, against dynesty.

Run `python benchmarks/gcm.py`. It reads ../shared/data beside the checkout. Both sides fit every
person in each run. dynesty runs at its defaults, on the quicker of our engine's likelihood and one
written out here. The true evidence comes from a Gauss-Legendre grid. The exit status is 1 if a
target is missed.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from _common import cpu_seconds, engine_likelihood, nested_sampling, options, quickest
from scipy import special

import pseudocount as pc

PATH = Path(__file__).resolve().parents[2] / "shared/data/gcm/kruschke1993_by_person.csv"
TARGET = 150


def likelihood_of(person):
    x = person.select("dim1", "dim2").to_numpy()
    first, second = np.abs(x[:, None] - x).T
    is_a = (person["trained_category"] == "A").to_numpy()
    members = np.column_stack([is_a, ~is_a]).astype(float)
    k, n = person["chose_a"].to_numpy(), person["n"].to_numpy()

    def log_likelihood(c, w):
        sums = np.exp(-c * (w * first + (1 - w) * second)) @ members
        p = sums[..., 0] / sums.sum(axis=-1)
        return np.log(p) @ k + np.log1p(-p) @ (n - k)

    return log_likelihood


def grid(log_likelihood):
    nodes, weights = special.roots_sh_legendre(120)
    logs = log_likelihood(5 * nodes[:, None, None, None], nodes[:, None, None])
    return special.logsumexp(logs, b=np.outer(weights, weights))


def fitted(frame, **arguments):
    model = pc.models.GCM(c=pc.Uniform(0, 5), attention=pc.Dirichlet([1, 1]), bias=0.5)
    columns = {"stimulus": ["dim1", "dim2"], "category": "trained_category"}
    return model.fit(frame, outcome="chose_a", trials="n", **columns, **arguments)


def ours(frame, seed):
    fit = fitted(frame, by="participant", seed=seed, n_jobs=1)
    fit.summary()
    return fit.log_evidence


def for_peer(person):
    written, own = likelihood_of(person), engine_likelihood(fitted(person))
    likelihoods = {
        "written out": lambda x: written(*x),
        "the engine's": lambda x: own({"c": x[:1], "attention": np.array([[x[1], 1 - x[1]]])})[0],
    }
    return likelihoods[quickest(likelihoods, np.array([1.0, 0.4]))]


def peer(likelihoods, seed):
    return [nested_sampling(each, lambda u: u * [5, 1], 2, seed)[0] for each in likelihoods]


if __name__ == "__main__":
    given = options(__doc__, runs=3, people=40)
    if not PATH.exists():
        sys.exit(f"This benchmark needs {PATH}, which is absent.")
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    people = pl.read_csv(PATH).sort("participant").partition_by("participant")[: given.people]
    frame, likelihoods = pl.concat(people), [for_peer(person) for person in people]
    truth = np.array([grid(likelihood_of(person)) for person in people])

    seconds, results = cpu_seconds(lambda seed: ours(frame, seed), given.runs)
    error = np.abs(results - truth).max()
    print(f"pseudocount: {seconds:.2f} s for {len(people)} people; worst error {error:.4f}")
    theirs, found = cpu_seconds(lambda seed: peer(likelihoods, seed), given.runs)
    print(f"dynesty: {theirs:.1f} s; worst error {np.abs(found - truth).max():.4f}")
    ratio = theirs / seconds
    print(f"{ratio:.0f} times faster (target {TARGET}, with log evidence within 0.01)")

    rows = frame.select(pl.all().repeat_by("n").explode()).with_columns(
        chose_a=pl.col("chose_a") > pl.int_range(pl.len()).over("participant", "stimulus"), n=1
    )
    rows = rows.cast({"chose_a": pl.Int64})
    few, many = (
        cpu_seconds(lambda s, k=k: ours(pl.concat([rows] * k), s), given.runs)[0] for k in (1, 10)
    )
    print(f"{len(rows):,} trial rows: {few:.2f} s; ten times as many: {many:.2f} s")
    sys.exit(not (ratio >= TARGET and error < 0.01))
