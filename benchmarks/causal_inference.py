"""CausalInference on one person of Acerbi et al. (2018), in this checkout and in the first release.

Run `python benchmarks/causal_inference.py`. It reads ../shared/data beside the checkout, and needs
git. Each side fits the judgements of direction and of unity at its defaults and makes the summary,
in a process of its own. Imports and reading the file are not timed. The exit status is 1 if the
target is missed, our fit is unreliable, or the two disagree on the evidence.
"""

import sys

import numpy as np
import polars as pl
from _common import cpu_seconds, options
from _released import COMMIT, ROOT, in_new_process, released

from pseudocount.models import CausalInference

PATH = ROOT.parent / "shared/data/multisensory/acerbi2018_heading.csv"
TARGET = 8
#: How far the two log evidences may differ: three times the error of a difference of two fits.
AGREEMENT = 0.03
COLUMNS = {
    "outcome": "right",
    "same": "same",
    "first": "vestibular_deg",
    "second": "visual_deg",
    "second_reliability": "coherence",
}


def timed(path, person, runs):
    trials = pl.read_csv(path, infer_schema_length=None).filter(pl.col("participant") == person)

    def job(seed):
        fit = CausalInference().fit(trials, **COLUMNS, seed=seed)
        fit.summary()
        return fit.log_evidence, fit.reliable

    seconds, results = cpu_seconds(job, runs)
    evidence, reliable = np.transpose(results)
    return seconds, float(evidence.mean()), bool(reliable.all())


if __name__ == "__main__":
    given = options(__doc__, runs=3, person=1)
    if not PATH.exists():
        sys.exit(f"This benchmark needs {PATH}, which is absent.")
    line = "{}: {:.1f} s; log evidence {:.3f}; reliable: {}".format
    arguments = str(PATH), given.person, given.runs
    seconds, evidence, reliable = ours = in_new_process(timed, *arguments)
    print(line("this checkout", *ours), flush=True)
    with released() as folder:
        before, expected, _ = theirs = in_new_process(timed, *arguments, checkout=folder)
    print(line(COMMIT, *theirs))
    print(f"{before / seconds:.1f} times faster (target {TARGET})")
    sys.exit(not (before / seconds >= TARGET and reliable and abs(evidence - expected) < AGREEMENT))
