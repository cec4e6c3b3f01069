"""Fits with no closed form, as format version 1 saved them, from simulated data."""

from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import pseudocount as pc

V1 = Path(__file__).parents[1] / "saved" / "v1"
MODELS = [
    "belief-updating",
    "causal-inference",
    "causal-learning",
    "concept-learning",
    "cue-combination",
    "gcm",
    "inverse-planning",
    "light-prior",
    "magnitude-estimation",
    "probability-tracking",
    "prototype",
    "psychometric",
]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("model", MODELS)
def test_the_saved_posterior_is_that_of_todays_likelihood(model):
    fit = pc.load(V1 / f"{model}.fit")
    ((name, prior),) = (
        (k, v) for k, v in fit.model.priors.items() if isinstance(v, pc.Distribution)
    )
    x = np.linspace(*fit.posterior[name].interval(0.9), 7)
    logs = [fit.log_likelihood(**{name: value}) for value in x] + prior.logpdf(x)
    assert fit.posterior[name].logpdf(x) == pytest.approx(logs - fit.log_evidence, abs=0.01)
    assert name in fit.summary()["parameter"]


def test_two_parameters():
    fit, values = pc.load(V1 / "two-parameters.fit"), [1, 2, 4, 9, 3, 5, 2, 6]
    for more in ([], [7, 1]):
        each = values + more
        student = stats.t(len(each) - 1, np.mean(each), stats.sem(each))
        found = (fit.update(more) if more else fit).posterior["mu"]
        assert found.interval(0.8) == pytest.approx(student.interval(0.8), abs=0.03)


def test_pooled():
    fit, k = pc.load(V1 / "pooled.fit"), np.array([1, 5, 9])

    def density(mean):
        return stats.betabinom.pmf(k, 10, 4 * mean, 4 * (1 - mean)).prod()

    mean = integrate.quad(lambda m: m * density(m), 0, 1)[0] / integrate.quad(density, 0, 1)[0]
    assert fit.posterior["theta"].mean() == pytest.approx((k + 4 * mean) / 14, abs=1e-6)
