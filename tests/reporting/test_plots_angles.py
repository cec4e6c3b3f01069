"""Plots of angles that lie on both sides of the end of a turn."""

import numpy as np
import pytest
from plot_reading import drawn
from scipy import special

import pseudocount as pc
from pseudocount.models import LightPrior

TURN = 2 * np.pi


class Aim(pc.Model):
    parameters = {"kappa": pc.Parameter(pc.LogNormal(2, 1), low=0)}
    columns = {"outcome": pc.Input("number"), "target": pc.Input("number")}

    def response(self, parameters, stimulus):
        return pc.VonMises(stimulus["target"], parameters["kappa"])


class AimOrGuess(Aim):
    def response(self, parameters, stimulus):
        return pc.Mixture([super().response(parameters, stimulus), pc.VonMises(0, 0)], [0.7, 0.3])


class Heading(pc.Model):
    parameters = {"heading": pc.Parameter(pc.Uniform(-np.pi, np.pi), period=TURN)}
    columns = {"outcome": pc.Input("number")}

    def response(self, parameters, stimulus):
        return pc.VonMises(parameters["heading"], 8)


def first(result, kind=None, **options):
    return np.ravel(pc.plot(result, kind, **options))[0]


@pytest.mark.parametrize("model", [Aim(kappa=50), AimOrGuess(kappa=50)])
def test_bins_of_angular_outcomes(model):
    rng = np.random.default_rng(3)
    target = rng.vonmises(np.pi, 20, 400)
    x, y = first(model.fit(rng.vonmises(target, 50), target=target)).collections[0].get_offsets().T
    assert (target % TURN).min() < x.min() < x.max() < (target % TURN).max()
    assert np.abs(y - x).max() < 0.15


def test_answers_opposite_to_the_prediction_do_not_average_to_it():
    fit = Aim(kappa=1).fit([3, -3, 1.1, 0.9], target=[0, 0, 1, 1])
    assert np.abs(first(fit).collections[0].get_offsets()[:, 1]).tolist() == pytest.approx(
        [np.pi, 1]
    )


def test_bins_of_an_angular_stimulus():
    rng = np.random.default_rng(0)
    facing = rng.uniform(120, 250, 300)
    convex = rng.random(300) < special.expit(4 * np.cos(np.radians(facing - 100)))
    model = LightPrior(concentration=2, bias=0.5, lapse=0)
    ax = first(model.fit(convex, orientation=(facing + 180) % 360 - 180), "fit")
    x = ax.collections[0].get_offsets()[:, 0]
    assert 120 < x.min() < x.max() < 250


def test_groups_share_a_turn():
    data = {"outcome": [2.9, 3.1, -2.9, -3.1], "who": [*"aabb"]}
    fit, means = Heading().fit(data, by="who"), pytest.approx([3, TURN - 3], abs=0.03)
    assert drawn(first(fit, "forest"), "mean")[0] == means
    assert drawn(first(pc.check(fit)), "observed")[0] == means
    for kind in ("posterior", "predictive"):
        curves = [line.get_xydata().T for line in first(fit, kind).lines]
        assert [x[y.argmax()] for x, y in curves] == means
    lines = first(pc.sequential(Heading(), data, by="who")).lines
    assert [line.get_ydata()[-1] for line in lines] == means
