"""A range of an angle is an arc, in whichever turn it is written."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import pseudocount as pc
from pseudocount.models import LightPrior

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def fit():
    return LightPrior(concentration=2, bias=0.5, lapse=0).fit(
        [4, 12, 102, 190, 196, 188, 98, 10], trials=200, orientation=np.arange(0, 360, 45)
    )


@pytest.mark.parametrize("start", [175, -185, 895])
def test_bets_and_tables_in_any_turn(fit, start):
    # The chance is from a grid of 0.001 degrees.
    arc, rest = f"{start}..{start + 10}", "-175..175"
    losses = {"go": {arc: 0, rest: 100}, "stop": {arc: 1, rest: 0}}
    for belief in (fit, fit.posterior["direction"]):
        chance = pc.bet(belief, arc).probability
        assert chance == approx(0.9993, abs=5e-5)
        assert pc.decide(belief, None, losses).expected_loss["go"] == approx(100 * (1 - chance))
        assert pc.value_of_information(belief, None, losses) == approx(100 * (1 - chance))
    assert pc.bet(fit, f"{start}..{start + 360}").probability == approx(1)


def test_the_value_of_a_sample_in_any_turn(fit):
    found = [
        pc.value_of_information(
            fit,
            None,
            {"a": {arc: 0, "0..180": 1}, "b": {arc: 1, "0..180": 0}},
            n=50,
            orientation=90,
        )
        for arc in ("180..360", "-180..0")
    ]
    assert found[0] == approx(found[1]) and 0 < found[0] < 0.5


def test_von_mises_and_its_mixtures():
    def on_arc(loc):
        return integrate.quad(stats.vonmises(4, loc).pdf, 3, 4)[0]

    each = [on_arc(loc) for loc in (-3, 3, 40)]
    assert pc.bet(pc.VonMises([-3, 3, 40], 4), "3..4").probability == approx(each)
    mixture = pc.Mixture([-3, pc.VonMises(-3, 4), pc.VonMises(3, 4)])
    assert pc.bet(mixture, "3..4").probability == approx((1 + each[0] + each[1]) / 3)
    over = pc.Mixture.over(pc.VonMises([-3, 3, 40], 4), [0, 0, 0])
    assert pc.bet(over, (3 - 2 * np.pi, 4 - 2 * np.pi)).probability == approx(np.mean(each))


@pytest.mark.parametrize("loss", ["squared", lambda e, x: 1 - np.cos(e - x)])
def test_an_estimate_across_the_seam(loss):
    found = pc.point_estimate(pc.Mixture([pc.VonMises(-3, 30), pc.VonMises(3, 30)]), loss)
    assert abs(found) == approx(np.pi, abs=2e-3)


def test_one_side_of_an_angle(fit):
    assert pc.bet(pc.VonMises(0, 2), ">0").probability == approx(0.5)
    for belief, event in (
        (fit, ">179"),
        (fit.posterior["direction"], ">900"),
        (pc.VonMises(0, 2), ">7"),
    ):
        with pytest.raises(pc.ParameterError, match="give an arc"):
            pc.bet(belief, event)
