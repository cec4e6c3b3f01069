"""The four reasoning models, for one simulated person each on its example design, against dynesty.

Run `python benchmarks/reasoning.py`. dynesty runs at its defaults, on the model's priors and on the
likelihood that our engine uses. Our time includes reading the data and the summary. The exit status
is 1 if a target is missed, or if the log evidences are further apart than dynesty's error explains.
"""

import sys

import numpy as np
from _common import at_one_point, cpu_seconds, nested_sampling, options
from scipy import special

import pseudocount as pc
from pseudocount.models import BeliefUpdating, CausalLearning, ConceptLearning, InversePlanning

TARGET, MOST_APART = 20, 1
#: Each person, and the optional columns of their data.
PEOPLE = [
    (BeliefUpdating(prior_weight=0.6, evidence_weight=0.5, noise=0.5), ["positives", "negatives"]),
    (CausalLearning(weight=0.7, bias=-0.3, noise=0.1), []),
    (ConceptLearning(rules=0.6, interval_size=12, floor=0.1, ceiling=0.9, noise=0.1), []),
    (InversePlanning(rationality=0.7, noise=0.1), []),
]


def quantile_function(prior):
    """Plain SciPy calls, so that the peer does not pay for checks on every point."""
    kind = type(prior).__name__
    if kind == "Truncated":  # These priors are cut off only below.
        whole, cut = quantile_function(prior.base), float(prior.base.cdf(prior.low))
        return lambda u: whole(cut + u * (1 - cut))
    a, b = map(float, prior.parameters.values())
    return {
        "Beta": lambda u: special.betaincinv(a, b, u),
        "Normal": lambda u: a + b * special.ndtri(u),
        "LogNormal": lambda u: np.exp(a + b * special.ndtri(u)),
    }[kind]


def meets_target(person, columns, runs):
    model, data = type(person)(), person.simulate()

    def ours(seed):
        fit = model.fit(data, **{name: name for name in columns}, seed=seed)
        fit.summary()
        return fit

    seconds, (fit, *_) = cpu_seconds(ours, runs)
    priors = {k: p for k, p in fit.model.priors.items() if isinstance(p, pc.Distribution)}
    likelihood = at_one_point(fit, priors)
    quantiles = [quantile_function(prior) for prior in priors.values()]

    def from_unit_cube(cube):
        return np.array([q(u) for q, u in zip(quantiles, cube, strict=True)])

    peer, ((evidence, _), *_) = cpu_seconds(
        lambda seed: nested_sampling(likelihood, from_unit_cube, len(priors), seed), runs
    )
    print(
        f"{model.name}: {seconds:.3f} s; dynesty {peer:.1f} s; {peer / seconds:.0f} times faster "
        f"(target {TARGET}); log evidence {fit.log_evidence:.2f} and {evidence:.2f}"
    )
    return peer / seconds >= TARGET and abs(evidence - fit.log_evidence) < MOST_APART


if __name__ == "__main__":
    runs = options(__doc__, runs=3).runs
    met = [meets_target(*person, runs) for person in PEOPLE]
    sys.exit(not all(met))
