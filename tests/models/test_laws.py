"""The laws that every conjugate model passes, to many digits."""

import numpy as np
import pytest
from model_cases import CASES, ROWS
from numpy.testing import assert_allclose
from participants import BUILT_IN, binomial_bounds

import pseudocount as pc
from pseudocount.core.conjugate import ConjugateModel

NUMBERS = ["n", "ml", "map", "mean", "sd", "median", "eti_low", "eti_high", "hdi_low", "hdi_high"]


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def table(case, rng):
    return case.simulate(case.draw(rng, 3), rng)


def part(table, rows):
    return {name: column[rows] for name, column in table.items()}


def assert_same(one, other):
    columns = [*NUMBERS, "log_evidence"]
    assert_allclose(one.summary()[columns], other.summary()[columns], rtol=1e-10, atol=1e-12)


def point(values):
    return [values["mu"], values["sigma"] ** 2] if len(values) == 2 else next(iter(values.values()))


def observations(case, table):
    """The stimulus that `response` takes, and the outcomes that its distribution takes."""
    stimulus = {role: table.get(role, c.default) for role, c in case.model.columns.items()}
    outcome = table["outcome"]
    if outcome.dtype.kind == "U":
        outcome = [case.model.settings["categories"].index(label) for label in outcome]
    return stimulus, outcome


def test_every_model_has_a_case():
    conjugate = {name for name, model in BUILT_IN.items() if issubclass(model, ConjugateModel)}
    assert {case.model.name for case in CASES.values()} == conjugate


def test_bayes_identity_holds_at_any_value(case, table, rng):
    fit = case.fit(table)
    (prior,) = (p for p in case.model.priors.values() if isinstance(p, pc.Distribution))
    for i in range(5):
        values = {k: v[i] for k, v in case.draw(rng, 5).items()}
        x = point(values)
        evidence = fit.log_likelihood(**values) + prior.logpdf(x) - fit.joint.logpdf(x)
        assert evidence == pytest.approx(fit.log_evidence, abs=1e-9)


def test_likelihood_is_that_of_the_response(case, table, rng):
    values = {k: v[0] for k, v in case.draw(rng, 1).items()}
    stimulus, outcome = observations(case, table)
    each = case.model.response(case.model.priors | values, stimulus).logpdf(outcome)
    assert case.fit(table).log_likelihood(**values) == pytest.approx(each.sum(), abs=1e-9)


def test_predictive_is_a_ratio_of_evidences(case, table):
    before, after = case.fit(part(table, slice(-1))), case.fit(table)
    outcome = table["outcome"][-1]
    if isinstance(outcome, str):
        outcome = np.array(case.model.settings["categories"]) == outcome
    predictive = before.predictive(**{role: table[role][-1] for role in case.design})
    expected = after.log_evidence - before.log_evidence
    assert predictive.logpdf(outcome) == pytest.approx(expected, abs=1e-9)


def test_updating_in_parts_equals_one_fit(case, table):
    first = case.fit(part(table, slice(ROWS + 5)), by="id")
    assert_same(first.update(part(table, slice(ROWS + 5, None))), case.fit(table, by="id"))


def test_grouped_equals_looped(case, table):
    grouped = case.fit(table, by="id")
    for group in grouped.groups:
        assert_same(grouped[group], case.fit(part(table, table["id"] == group)))


@pytest.mark.parametrize("name", [k for k, c in CASES.items() if "trials" in c.model.columns])
def test_rows_equal_counts(name, rng):
    case = CASES[name]
    outcome = case.simulate(case.draw(rng, 2), rng)["outcome"]
    labels, counts = np.unique(outcome, return_counts=True)
    counted = case.model.fit(labels if labels.dtype.kind == "U" else labels * counts, trials=counts)
    assert_same(counted, case.model.fit(outcome))


def test_closed_form_equals_numerical_integration(case, table):
    (name,) = (k for k, p in case.model.priors.items() if isinstance(p, pc.Distribution))
    rows = part(table, slice(6))
    stimulus, outcome = observations(case, rows)
    event = np.shape(case.model.priors[name].sample(seed=0))

    def likelihood(x):
        flat = np.reshape(x, (-1, 1, *event))
        values = {name: flat}
        if name == "joint":
            values = {"mu": flat[..., 0], "sigma": np.sqrt(flat[..., 1])}
        each = case.model.response(case.model.priors | values, stimulus).logpdf(outcome)
        return np.exp(each.sum(axis=-1)).reshape(np.shape(x)[: np.ndim(x) - len(event)])

    evidence = case.model.priors[name].expect(likelihood)
    assert np.log(evidence) == pytest.approx(case.fit(rows).log_evidence, abs=1e-8)


def test_simulated_parameters_are_recovered(case, rng):
    count = 2000
    fewest, most = binomial_bounds(count, 0.8, risk=0.001)
    truth = case.draw(rng, count)
    fit = case.fit(case.simulate(truth, rng), by="id")
    for name, values in truth.items():
        posterior = fit.posterior[name]
        assert np.corrcoef(posterior.mean().ravel(), values.ravel())[0, 1] > 0.7
        for low, high in (posterior.interval(0.8), posterior.hdi(0.8)):
            covered = np.sum((low <= values) & (values <= high), axis=0)
            assert np.all((fewest <= covered) & (covered <= most)), name
