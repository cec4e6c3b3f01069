"""A null, a rope and an average of angles mean the same in every turn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import pseudocount as pc
from pseudocount.models import LightPrior

CONVEX, FACING = np.array([4, 12, 102, 190, 196, 188, 98, 10]), np.arange(0, 360, 45)
TURN = 2 * np.pi
ANGLES = np.array([2.9, -3.0, 3.1, 2.2, -2.6, 2.5])
#: The middles of 72,000 equal arcs, none of which straddles a whole number of degrees.
GRID = (np.arange(72_000) + 0.5) * TURN / 72_000


class Aim(pc.Model):
    parameters = {"aim": pc.Parameter(pc.Uniform(-np.pi, np.pi), period=TURN)}
    columns = {"outcome": pc.Input("number"), "hand": pc.Input("label", default="")}

    def response(self, parameters, stimulus):
        return pc.VonMises(parameters["aim"], 2)


class Undeclared(Aim):
    parameters = {"aim": pc.Parameter(pc.VonMises(0, 1))}


class ByHand(Aim):
    parameters = {"aim": replace(Aim.parameters["aim"], each="hand")}


def likelihood(aim, angles=ANGLES):
    return stats.vonmises(2, np.asarray(aim)[..., None]).pdf(angles).prod(axis=-1)


def on(low, high):
    return (GRID - low) % TURN < high - low


def evidence(density, where=True):
    return np.average(likelihood(GRID), weights=density * where)


def light(**priors):
    model = LightPrior(concentration=2, bias=0.5, lapse=0, **priors)
    return model.fit(CONVEX, trials=200, orientation=FACING)


@pytest.mark.parametrize("arc", [(175, 185), (-185, -175), "535..545"])
def test_an_arc_across_the_seam(arc):
    p = special.expit(4 * np.cos(np.radians(FACING) - GRID[:, None]))
    weights = special.softmax(stats.binom(200, p).logpmf(CONVEX).sum(axis=1))
    inside = on(*np.radians([175, 185]))
    expected = weights[inside].mean() / weights[~inside].mean()
    assert expected == pytest.approx(52_147, rel=1e-3)
    assert pc.bayes_factor(light(), direction=arc).bf01 == pytest.approx(expected, rel=1e-3)


PRIORS = {
    "uniform": (Aim(), np.ones(len(GRID))),
    "von Mises": (Undeclared(), stats.vonmises(1).pdf(GRID)),
    "mixture": (
        Undeclared(aim=pc.Mixture([pc.VonMises(0, 1), pc.VonMises(4, 3)])),
        stats.vonmises(1).pdf(GRID) + stats.vonmises(3, 4).pdf(GRID),
    ),
    "wrapped normal": (
        Aim(aim=pc.Normal(0, 2)),
        sum(stats.norm(0, 2).pdf(GRID + k * TURN) for k in range(-4, 4)),
    ),
}


@pytest.mark.parametrize(("name", "turns"), list(zip(PRIORS, [-1, 2, -1, 1], strict=True)))
def test_every_kind_of_null_equals_a_grid(name, turns):
    (model, density), shift = PRIORS[name], turns * TURN
    fit, (a, b) = model.fit(ANGLES), np.radians([170, 200])
    arc, point = evidence(density, on(a, b)), likelihood(b)
    cases = [
        ((a + shift, b + shift), "two-sided", evidence(density, ~on(a, b)) / arc),
        ((a + shift, b + shift), "less", evidence(density, on((a + b - TURN) / 2, a)) / arc),
        (b + shift, "two-sided", evidence(density) / point),
        (b + shift, "greater", evidence(density, on(b, b + np.pi)) / point),
        (
            f"<={b + shift}",
            "two-sided",
            evidence(density, on(b, b + np.pi)) / evidence(density, on(b - np.pi, b)),
        ),
    ]
    for null, side, expected in cases:
        assert pc.bayes_factor(fit, side, aim=null).bf10 == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("null", [2.9, 2.9 - TURN, 2.9 + 3 * TURN])
def test_a_point_of_the_prior_is_found_in_any_turn(null):
    spike = Aim(aim=pc.Mixture([2.9, pc.Uniform(-np.pi, np.pi)])).fit(ANGLES)
    expected = likelihood(GRID).mean() / likelihood(2.9)
    assert pc.bayes_factor(spike, aim=null).bf10 == pytest.approx(expected, rel=1e-5)
    few = Aim(aim=pc.Finite([-3, 0, 2.9])).fit(ANGLES)
    expected = likelihood(-3) / likelihood(2.9)
    assert pc.bayes_factor(few, "greater", aim=null).bf10 == pytest.approx(expected, rel=1e-9)


def test_a_point_beyond_the_limits_of_the_parameter():
    class Bounded(Aim):
        parameters = {"aim": pc.Parameter(pc.Uniform(0, TURN), low=0, high=TURN, period=TURN)}

    expected = likelihood(GRID).mean() / likelihood(-3)
    assert pc.bayes_factor(Bounded().fit(ANGLES), aim=-3).bf10 == pytest.approx(expected, rel=1e-5)


def test_summary_sensitivity_sequential_and_each():
    a, b = np.radians([-190, -160])
    flat, null = np.ones(len(GRID)), {"aim": (a, b)}
    expected = pytest.approx(np.log(evidence(flat, ~on(a, b)) / evidence(flat, on(a, b))), abs=0.02)
    fit = Aim().fit(ANGLES)
    assert fit.summary(null=null)["log_bf10"][0] == expected
    assert pc.sequential(Aim(), ANGLES, null=null).bayes_factor.log_bf10[-1] == expected
    table = pc.sensitivity(fit, null=null)
    assert table["log_bf10"][-1] == expected
    assert "no BF10: the prior" in table["note"][0]
    hands = ByHand().fit([*ANGLES, 0.1, 0.3], hand=["left"] * 6 + ["right"] * 2)
    assert pc.bayes_factor(hands, **{"aim[left]": (a, b)}).log_bf10 == expected


def test_the_command_line(rows, refused, tmp_path):
    lines = [f"{k},{x},200" for k, x in zip(CONVEX, FACING, strict=True)]
    (tmp_path / "light.csv").write_text("\n".join(["outcome,orientation,n", *lines]))
    line = "fit light-prior light.csv --trials n --prior concentration=2 --prior bias=0.5 "
    line += "--prior lapse=0 --null direction="
    assert rows(line + "-185..-175")[0]["log_bf10"] == pytest.approx(-np.log(52_147), abs=1e-3)
    assert "shorter than its turn" in refused(line + "0..360")


@pytest.mark.parametrize("turns", [0, 5])
def test_the_rope_of_a_contrast(turns):
    data = {"outcome": [*ANGLES, *(ANGLES + 0.3)], "who": ["a"] * 6 + ["b"] * 6}
    x = np.linspace(0, TURN, 1500)
    a, b = (w / w.sum() for w in (likelihood(x), likelihood(x, ANGLES + 0.3)))
    expected = a @ ((x[:, None] - x + 0.2) % TURN < 0.5) @ b
    rope = (-0.2 + turns * TURN, 0.3 + turns * TURN)
    found = pc.contrast(Aim().fit(data, by="who"), "a", "b", rope=rope)
    assert found["prob_in_rope"][0] == pytest.approx(expected, abs=0.003)


def test_an_average_over_models_on_different_turns():
    models = {"low": Aim(aim=pc.Uniform(-TURN, 0)), "high": Aim(), "held": Aim(aim=3 + TURN)}
    result = pc.compare({name: model.fit(ANGLES) for name, model in models.items()})
    x = np.append(GRID, 3)
    weights = likelihood(x) * np.append(np.full(len(GRID), 2 / len(GRID)), 1)
    mean = np.average(x, weights=weights)
    found = result.average("aim")
    assert found.mean() % TURN == pytest.approx(mean, abs=1e-3)
    sd = np.average((x - mean) ** 2, weights=weights) ** 0.5
    assert found.std() == pytest.approx(sd, rel=1e-3)
    spread = np.hypot(sd, stats.vonmises(2).expect(np.square) ** 0.5)
    assert result.predictive().std() == pytest.approx(spread, rel=1e-3)


def test_a_posterior_at_the_seam_under_a_mixture_of_angular_priors():
    prior = pc.Mixture([pc.VonMises(0, 0.5), pc.VonMises(0, 2)], [3, 1])
    density = 3 * stats.vonmises(0.5).pdf(GRID) + stats.vonmises(2).pdf(GRID)
    below = np.cumsum(density * likelihood(GRID))
    expected = np.interp([0.025, 0.975], below / below[-1], GRID)
    found = np.array(Aim(aim=prior).fit(ANGLES).posterior["aim"].interval())
    assert found % TURN == pytest.approx(expected, abs=0.005)
