"""`fit.model` is a model like any other, whose priors are those that the fit used."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pseudocount as pc
from pseudocount import models

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")


class Shifts(pc.Model):
    """Measurements of x with a shift for each cue, whose prior is as wide as the range of x."""

    parameters = {"shift": pc.Parameter(lambda data: pc.Normal(0, np.ptp(data["x"])), each="cue")}
    columns = {
        "outcome": pc.Input("number"),
        "x": pc.Input("number"),
        "cue": pc.Input("label", default=""),
    }

    def response(self, parameters, stimulus):
        return pc.Normal(stimulus["x"] + parameters["shift"], 1)


@dataclass
class Case:
    """A model in which only `name` is free, and has a prior that is set from the data."""

    kind: type
    fixed: dict
    name: str
    value: object
    outcome: list
    design: dict
    #: The role that is stretched in later data, so that a prior which is set again would differ.
    scaled: str | None = None
    #: The role of the conditions, and their labels in the first data.
    conditions: dict = field(default_factory=dict)

    def fit(self, **priors):
        model = self.kind(**self.fixed, **priors)
        return model.fit(self.outcome, **self.design, **self.conditions)

    def later(self, labels):
        design = dict(self.design) | dict.fromkeys(self.conditions, LABELS[labels])
        if self.scaled:
            design[self.scaled] = 1.5 * np.array(design[self.scaled])
        return design


LABELS = {"same": list("aabb"), "other": list("bbcc"), "one": list("bbbb")}
AB, X = LABELS["same"], [1, 5, 2, 4]
CASES = {
    "own": Case(Shifts, {}, "shift", 0.5, [2, 5.5, 1, 2], {"x": X}, "x", {"cue": AB}),
    "psychometric": Case(
        models.Psychometric,
        {"width": 4, "lapse": 0.02, "guess": 0.02},
        "threshold",
        3,
        [2, 8, 3, 6],
        {"level": X, "trials": [10] * 4},
        "level",
        {"condition": AB},
    ),
    "magnitude-estimation": Case(
        models.MagnitudeEstimation,
        {"prior_mean": 3, "prior_sd": 2, "response_noise": 0.5},
        "noise",
        1,
        [1.5, 4.5, 2.6, 3.3],
        {"stimulus": X},
        "stimulus",
        {"condition": AB},
    ),
    "cue-combination": Case(
        models.CueCombination,
        {"second_noise": 2, "bias": 0, "lapse": 0.02},
        "first_noise",
        2,
        [2, 8, 4, 6],
        {"first": [-2, 2, -2, 2], "second": [-1, 0, 1, 0], "trials": [10] * 4},
        "first",
        {"first_reliability": AB},
    ),
    "gcm": Case(
        models.GCM,
        {"bias": [0.5, 0.5]},
        "c",
        1,
        list("ABAA"),
        {"stimulus": X, "category": list("ABAB")},
        "stimulus",
    ),
    "categories": Case(
        models.Categories,
        {"categories": ["x", "y"]},
        "theta",
        [0.3, 0.7],
        list("xyxx"),
        {"trials": [1, 2, 3, 4]},
    ),
}
USES = [(k, labels) for k, c in CASES.items() for labels in (LABELS if c.conditions else ["same"])]
every_use = pytest.mark.parametrize(("name", "labels"), USES)


@cache
def first(name):
    return CASES[name].fit()


def declared(name):
    """A new model that is given the prior of the first fit outright."""
    case = CASES[name]
    prior = first(name).model.priors[case.name + "[a]" * bool(case.conditions)]
    return case.kind(**case.fixed, **{case.name: prior})


@every_use
def test_it_fits_again(name, labels):
    case = CASES[name]
    found, expected = (
        model.fit(case.outcome, **case.later(labels))
        for model in (first(name).model, declared(name))
    )
    assert repr(found.model) == repr(expected.model)
    assert found.summary().equals(expected.summary())


@every_use
def test_it_simulates(name, labels):
    design = CASES[name].later(labels) | {"participants": 3, "seed": 2}
    assert first(name).model.simulate(**design).equals(declared(name).simulate(**design))


@every_use
def test_it_has_a_prior_predictive(name, labels):
    design = CASES[name].later(labels)
    found, expected = (m.prior_predictive(**design) for m in (first(name).model, declared(name)))
    assert_allclose([found.mean(), found.var()], [expected.mean(), expected.var()], rtol=1e-12)


@every_use
def test_it_predicts_when_every_parameter_is_fixed(name, labels):
    case = CASES[name]
    held, design = {case.name: case.value}, case.later(labels)
    found = case.fit(**held).model.predict(**design)
    expected = case.kind(**case.fixed, **held).predict(**design)
    assert_allclose([found.mean(), found.var()], [expected.mean(), expected.var()], rtol=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_it_is_recovered(name):
    design = CASES[name].later("other") | {"participants": 3}
    found, expected = (pc.recover(m, **design) for m in (first(name).model, declared(name)))
    assert found.estimates().equals(expected.estimates())


@pytest.mark.parametrize("name", CASES)
def test_it_fits_row_by_row(name):
    case = CASES[name]
    found, expected = (
        pc.sequential(model, case.outcome, **case.later("other"))
        for model in (first(name).model, declared(name))
    )
    assert found.summary().equals(expected.summary())


def test_a_third_fit_saved_and_updated_keeps_the_first_prior(tmp_path):
    """The first x had a range of 4, so each shift is Normal(0, 4) whatever x is later."""
    second = first("own").model.fit([1, 20], x=[0, 20], cue=["c", "d"])
    second.model.fit([3], x=[0], cue=["e"]).save(tmp_path / "third.fit")
    fit = pc.load(tmp_path / "third.fit", Shifts).update([98], x=[100], cue=["f"])
    assert fit.model.priors == {"shift[e]": pc.Normal(0, 4), "shift[f]": pc.Normal(0, 4)}
    expected = stats.norm.logpdf([3, -2], 0, 17**0.5).sum()
    assert fit.log_evidence == pytest.approx(expected, abs=4 * fit.log_evidence_error)
    assert fit.posterior["shift[f]"].mean() == pytest.approx(-2 * 16 / 17, abs=0.03)


def test_the_model_of_a_saved_fit_fits_again(tmp_path):
    first("psychometric").save(tmp_path / "first.fit")
    case, model = CASES["psychometric"], pc.load(tmp_path / "first.fit").model
    again = model.fit(case.outcome, **case.later("other"))
    # The first levels ran from 1 to 5, and the prior reaches half that range beyond each end.
    assert again.model.priors["threshold[c]"] == pc.Uniform(-1, 7)


def test_using_the_model_again_leaves_the_first_fit_as_it_was():
    case = CASES["own"]
    fit = case.fit()
    fit.model.fit(case.outcome, **case.later("other"))
    assert list(fit.model.priors) == ["shift[a]", "shift[b]"]
    expected = stats.norm.logpdf(case.outcome, np.add(X, [1, 1, -1, -1])).sum()
    assert fit.log_likelihood(**{"shift[a]": 1, "shift[b]": -1}) == pytest.approx(expected)


def test_the_default_joint_prior_of_a_mean_fits_again():
    y = [1, 2, 4, 9]
    mu = models.Mean().fit([5, 6, 8]).model.fit(y).posterior["mu"]
    assert mu.interval(0.9) == pytest.approx(stats.t(3, 4, stats.sem(y)).interval(0.9))
