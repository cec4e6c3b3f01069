"""Tails of integrated posteriors, where the draws are few or none."""

import pickle
import warnings
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import pseudocount as pc
from pseudocount.core.methods import tails
from pseudocount.models import Mean, Psychometric

pytestmark = pytest.mark.filterwarnings("error")

#: The posterior of each of a and b in `normal`.
TRUE = stats.norm(1, 0.5**0.5)
LOSSES = {"pass": {"<1": 1e6, ">=1": 0}, "retest": {"<1": 1, ">=1": 1}}


class Two(pc.Model):
    parameters = dict.fromkeys("ab", pc.Parameter(pc.Normal(1, 1)))
    columns = {"outcome": pc.Input("number"), "which": pc.Input("number")}

    def derived(self, parameters):
        return {"total": parameters["a"] + parameters["b"]}

    def response(self, parameters, stimulus):
        return pc.Normal(np.where(stimulus["which"] == 0, parameters["a"], parameters["b"]), 1)


@cache
def normal():
    return Two().fit([1, 1], which=[0, 1])


@cache
def psychometric():
    counts = [21, 23, 27, 34, 38, 40]
    return Psychometric(alternatives=2).fit(counts, level=[1, 2, 3, 4, 5, 6], trials=40)


def test_a_rare_loss_turns_the_decision():
    # The tails are from a grid of 1000 x 400 x 120.
    fit = psychometric()
    threshold = fit.posterior["threshold"]
    assert [threshold.cdf(1), threshold.sf(5)] == approx([1.88e-6, 2.05e-8], rel=0.03)
    assert pc.prob_greater(1, threshold) == approx(1.88e-6, rel=0.03)
    assert pc.bet(fit, "<1", parameter="threshold").probability == approx(1.88e-6, rel=0.03)
    for decision in (
        pc.decide(fit, None, LOSSES, parameter="threshold"),
        pc.decide(threshold, LOSSES, lambda a, x: 1e6 * (x < 1) if a == "pass" else 1 + 0 * x),
        pc.decide(fit, LOSSES, lambda a, **p: 1e6 * (p["threshold"] < 1) if a == "pass" else 1),
    ):
        assert decision.best == "retest"
        assert decision.expected_loss["pass"] == approx(1.88, rel=0.03)
    assert pc.value_of_information(fit, None, LOSSES, parameter="threshold") == approx(1, rel=1e-4)


def test_every_method_reaches_the_tails():
    a, x = normal().posterior["a"], TRUE.isf([0.01, 1e-4, 1e-9])
    assert a.logsf(x) == approx(TRUE.logsf(x), abs=0.02)
    assert a.pdf(x) == approx(TRUE.pdf(x), rel=0.05, abs=0)
    assert a.interval(0.9999) == approx(TRUE.interval(0.9999), abs=0.005)
    assert a.sf(a.isf(1e-7)) == approx(1e-7, rel=1e-9, abs=0)
    assert a.expect(lambda a: np.exp(4 * a)) == approx(np.exp(4 + 16 / 4), rel=0.03)
    assert a.truncated(4).mean() == approx(TRUE.expect(lb=4, conditional=True), abs=0.005)
    assert (np.diff(a.cdf(np.linspace(-2, 4, 5000))) > 0).all()


def test_a_result_does_not_depend_on_other_questions():
    alone = Two().fit([1, 1], which=[0, 1]).posterior["a"].sf(4)
    assert normal().posterior["a"].sf([2.5, 4, 5])[1] == alone


def test_functions_and_shares():
    fit, shares = normal(), stats.beta(10, 12)
    for total in (fit.posterior["total"], fit.posterior_of(lambda a, b: a + b)):
        assert total.sf(6.5) == approx(stats.norm.sf(4.5), rel=0.03)
    assert pc.bet(fit, lambda a, b: a - b > 4.5).probability == approx(stats.norm.sf(4.5), rel=0.03)
    fit = pc.integrate(lambda w: np.log(w) @ [9, 4, 6], {"w": pc.Dirichlet([1, 1, 1])})
    assert fit.posterior["w[1]"].cdf(shares.ppf(1e-6)) == approx(1e-6, rel=0.03)


def test_estimates_under_a_lopsided_loss():
    a = normal().posterior["a"]
    found = pc.point_estimate(a, "asymmetric", under=1e6 - 1, over=1)
    assert found == approx(TRUE.isf(1e-6), abs=0.005)
    found = pc.point_estimate(a, lambda e, x: np.exp(4 * (x - e)) - 4 * (x - e))
    assert found == approx(1 + 4 / 4, abs=0.01)  # the Bayes estimate under Varian's LINEX loss


def test_a_mixture_with_a_point():
    fit = Two(a=pc.Mixture([4, pc.Normal(1, 1)], [1, 999])).fit([1, 1], which=[0, 1])
    odds = stats.norm.pdf(3) / (999 * stats.norm.pdf(0, scale=2**0.5))
    point, a = odds / (1 + odds), fit.posterior["a"]

    def sf(x):
        return point * (x < 4) + (1 - point) * TRUE.sf(x)

    assert a.sf([3.9, 4]) == approx(sf(np.array([3.9, 4])), rel=0.03)
    assert a.isf(2e-5) == 4
    assert a.isf(1e-6) == approx(optimize.brentq(lambda x: sf(x) - 1e-6, 4, 9), abs=0.005)
    assert repr(a).startswith("Mixture(")


def test_groups_after_saving_and_indexing(tmp_path):
    model = Mean(joint=pc.NormalInverseGamma(0, 1, 3, 3))
    data = {"data": np.sin(np.arange(24.0)) + np.repeat([0, 1], 12), "by": np.repeat([0, 1], 12)}
    exact = model.fit(**data).posterior["mu"]
    model.fit(**data, engine="integrate").save(tmp_path / "two.fit")
    found = pc.load(tmp_path / "two.fit").posterior["mu"]
    assert found.cdf(exact.ppf([0.5, 1e-5])) == approx([0.5, 1e-5], rel=0.03)
    assert found[::-1][0].cdf(exact[1].ppf(1e-5)) == approx(1e-5, rel=0.03)


def test_one_parameter_beyond_its_quadrature():
    theta = pc.models.Proportion().fit(70, trials=100, engine="integrate").posterior["theta"]
    assert pc.bet(theta, "<0.1").probability == approx(stats.beta.cdf(0.1, 71, 31), 0.01, abs=0)


def test_what_cannot_be_integrated_warns(tmp_path):
    priors = dict.fromkeys("ab", pc.Normal(0, 1))
    fit = pc.integrate(lambda a, b: -(a**2) - b**2, priors)
    fit.save(tmp_path / "own.fit")
    saved, copy = pc.load(tmp_path / "own.fit"), pickle.loads(pickle.dumps(fit.posterior["a"]))
    assert copy == fit.posterior["a"] and copy.interval() == saved.posterior["a"].interval()
    future = normal().predictive(lambda a: pc.Normal(a, 0.2))
    future.interval(), future.std()
    for call in (
        lambda: copy.cdf(-3),
        lambda: saved.posterior["a"].ppf(1e-3),
        lambda: pc.bet(saved, lambda a, b: a + b > 4),
        lambda: future.sf(5),
        lambda: pc.bet(future, ">5"),
    ):
        with pytest.warns(pc.PseudocountWarning, match="rough guess"):
            call()
    with pytest.warns(pc.PseudocountWarning, match="few draws"):
        normal().posterior_of(lambda a: np.exp(2 * a)).std()
    with pytest.warns(pc.PseudocountWarning, match="rare value"):
        normal().posterior_of(lambda a: a > 4)
    with pytest.warns(pc.PseudocountWarning) as caught:
        losses = {"go": {">4.5": 1e7, "<=4.5": 0}, "stop": {">4.5": 1, "<=4.5": 1}}
        pc.value_of_information(normal(), None, losses, parameter="a", n=1, which=0)
    assert any("beyond the draws" in str(one.message) for one in caught)


def test_summaries_reports_and_priors_integrate_no_tail(monkeypatch, tmp_path):
    monkeypatch.setattr(tails, "solve", lambda *_, **__: pytest.fail("a tail was integrated"))
    fit = Two().fit([1, 1], which=[0, 1])
    a = fit.posterior["a"]
    fit.summary(), a.interval(), a.hdi(), a._repr_html_()
    pc.decide(fit, [0, 1], lambda action, a, b: (a - action) ** 2 + (b - action) ** 2)
    pc.decide(a, [0, 1], lambda action, a: (a - action) ** 2)
    with warnings.catch_warnings(action="ignore"):
        pc.report(fit, path=tmp_path / "fit.html")
    Mean(mu=a, sigma=1).fit([1]).save(tmp_path / "next.fit")
    assert pc.load(tmp_path / "next.fit").posterior["mu"].mean() == approx(1, abs=0.03)


def test_a_marginal_inside_another_distribution_extrapolates_nothing_in_silence():
    a, b = normal().posterior["a"], normal().posterior["b"]
    assert pc.Truncated(a, 5).sf(5.2) == approx(TRUE.sf(5.2) / TRUE.sf(5), rel=0.03)
    for whole in (pc.difference(a, b), pc.Mixture([a, pc.Normal(0, 0.1)])):
        assert 0.01 < whole.sf(1.5) < 0.2
        for ask, value in [(whole.sf, 5), (whole.logsf, 5), (whole.isf, 1e-6)]:
            with pytest.warns(pc.PseudocountWarning, match="rough guess"):
                ask(value)


def test_a_loss_that_lies_wholly_in_a_very_far_tail():
    found = normal().posterior["a"].expect(lambda a: 1e30 * (a > TRUE.isf(1e-28)))
    assert found == approx(100, rel=0.05)
