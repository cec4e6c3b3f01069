"""Tables from weighted draws, and their Monte Carlo errors, against known distributions."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import optimize, signal, special, stats

import pseudocount as pc
from pseudocount.cli.fit import command
from pseudocount.distributions.description import STATISTICS, describe
from pseudocount.distributions.posteriors.monte_carlo import Blend, errors_of
from pseudocount.engines.integration.marginals import from_points, from_samples, merged
from pseudocount.models import Proportion, Psychometric
from pseudocount.special.lattice import lattice

INF = np.inf
ERRORS = [f"{name}_error" for name in STATISTICS]
ONE_PEAK = {
    "normal": (stats.norm(), -INF, INF),
    "skewed": (stats.gamma(5), -INF, INF),
    "log normal": (stats.lognorm(0.8), 0, INF),
    "zero at a bound": (stats.gamma(2), 0, INF),
    "level at a bound": (stats.halfnorm(), 0, INF),
    "pole": (stats.weibull_min(0.6), 0, INF),
    "cliff": (stats.expon(), -INF, INF),
    "heavy tails": (stats.t(5), -INF, INF),
}


class Normals:
    """An even mixture of normals."""

    def __init__(self, means, sd):
        self.parts = stats.norm(means, sd)

    def pdf(self, x):
        return self.parts.pdf(x[..., None]).mean(axis=-1)

    def ppf(self, p):
        x = np.sort(self.parts.ppf(special.ndtr(np.linspace(-6, 6, 2001))[:, None]).ravel())
        return np.interp(p, self.parts.cdf(x[:, None]).mean(axis=1), x)


def draws(truth, size=4096, rows=20):
    """Eight lattices in four dimensions, from a proposal that is too wide."""
    shifts = np.random.default_rng(1).random((4, rows, 8, 1))
    z = 1.3 * special.ndtri(lattice(np.arange(size // 8)[None, None], shifts)).reshape(4, rows, -1)
    weights = np.exp(-(z**2).sum(axis=0) / 2 * (1 - 1.3**-2))
    x = truth.ppf(special.ndtr(np.clip(np.tensordot([0.8, 0.4, 0.4, 0.2], z, 1), -7, 7)))
    return x, weights / weights.sum(axis=1, keepdims=True)


def peaks(density):
    return len(signal.find_peaks(np.r_[-INF, np.log(density), -INF], prominence=0.02)[0])


def exact(truth):
    def width(tail):
        return truth.isf(0.05 - tail) - truth.ppf(tail)

    best = optimize.minimize_scalar(width, bounds=(0, 0.05), options={"xatol": 1e-10}).x
    return [truth.mean(), truth.std(), *truth.ppf([0.5, 0.025, 0.975, best, best + 0.95])]


@pytest.mark.parametrize("size", [2048, 8192])
@pytest.mark.parametrize("name", ONE_PEAK)
def test_one_peak_gives_one_peak_near_the_truth(name, size):
    truth, low, high = ONE_PEAK[name]
    table = from_samples(*draws(truth, size, 6), low, high, 8)
    x = truth.ppf(np.linspace(0.01, 0.99, 300))
    density = table.pdf(x[:, None]).T
    assert [peaks(row) for row in density] == [1] * 6
    assert_allclose(density / truth.pdf(x), 1, atol=0.2)
    assert np.isfinite(table.hdi()).all()


@pytest.mark.parametrize(
    ("means", "sd", "pieces"),
    [([-1.4, 1.4], 1, 1), ([-3, 3], 1, 2), ([-5, 5], 0.01, 2), ([0, 10, 20, 30, 40], 1, 5)],
)
def test_separate_modes_stay_separate(means, sd, pieces):
    truth = Normals(means, sd)
    x = np.add.outer(means, sd * np.linspace(-1.4, 1.4, 50)).ravel()
    for table in from_samples(*draws(truth, rows=4), -INF, INF, 8):
        assert_allclose(table.pdf(x), truth.pdf(x), rtol=0.3)
        assert len(table.hdi_region()) == pieces


def test_a_flat_marginal_is_flat_and_has_no_mode():
    table = from_samples(*draws(stats.uniform(), rows=6), 0, 1, 8)
    assert_allclose(table.pdf(np.linspace(0, 1, 101)[:, None]), 1, atol=0.08)
    assert np.isnan(table.mode()).all()


def test_about_95_percent_of_errors_are_within_two_stated_ones():
    ratios = []
    for truth, low, high in ONE_PEAK.values():
        table = from_samples(*draws(truth), low, high, 8)
        found = describe(table, 0.95)
        errors = errors_of(table, Blend.of(table, 0, INF), found, 0.95)
        wanted = zip(STATISTICS, exact(truth), strict=True)
        ratios.append([(found[k] - value) / errors[k] for k, value in wanted])
    assert (np.mean(np.abs(ratios) < 2, axis=(0, 2)) > 0.9).all()
    assert (np.sqrt(np.mean(np.square(ratios), axis=(0, 2))) > 0.4).all()


@pytest.mark.parametrize("replicates", [1, 8])
def test_a_row_does_not_depend_on_the_others(replicates):
    truths = stats.norm(), Normals([-5, 5], 0.01), stats.cauchy(), stats.expon()
    x, weights = map(np.vstack, zip(*(draws(truth, 2048, 2) for truth in truths), strict=True))
    x[1, ::3], weights[1, ::3] = np.nan, 0
    weights[1] /= weights[1].sum()
    whole = from_samples(x, weights, -INF, INF, replicates)
    for i in range(len(x)):
        alone = from_samples(x[i : i + 1], weights[i : i + 1], -INF, INF, replicates)
        for name, value in alone.parameters.items():
            np.testing.assert_array_equal(value[0], whole.parameters[name][i], name)
        for name, value in describe(alone, 0.9).items():
            np.testing.assert_array_equal(value[0], describe(whole, 0.9)[name][i], name)


@pytest.mark.parametrize("bounds", [(-INF, INF), (0, INF), (-INF, 1), (0, 1)])
def test_degenerate_samples_still_give_a_table(bounds):
    rng = np.random.default_rng(0)
    x, weights = rng.random((7, 512)), np.ones((7, 512))
    x[0], x[1, :400], x[2], x[3] = 0.3, 0.3, 0.3 + 1e-15 * x[2], x[3] ** 200
    x[4], weights[5, 1:], weights[6] = (
        1 - x[4] ** 200,
        0,
        np.exp(-3000 * weights[6] * rng.random(512)),
    )
    weights /= weights.sum(axis=1, keepdims=True)
    table = from_samples(x, weights, *bounds, 8)
    assert_allclose(table.median()[:6], [0.3, 0.3, 0.3, 0, 1, x[5, 0]], atol=1e-6)


def test_errors_of_parts_and_of_their_weights_are_merged():
    rng, even = np.random.default_rng(0), np.full(4000, 1 / 4000)
    parts = [from_points(rng.normal(mean, 1, 4000), even, -INF, INF) for mean in (-3, 3)]
    own, shift = np.sqrt(2 / 4000) / 2, 0.01 * 1.5 * np.sqrt(2)
    assert_allclose(merged(parts, np.zeros(2)).average_error, own, rtol=0.05)
    assert_allclose(merged(parts, np.zeros(2), 0.01).average_error, np.hypot(own, shift), rtol=0.05)


def test_a_width_with_a_long_neck_has_one_hdi():
    model = Psychometric(
        alternatives=2, lapse=0.02, threshold=pc.Normal(3, 10), width=pc.LogNormal(1, 1.5)
    )
    for seed in (0, 3, 13):
        fit = model.fit([10, 11, 14, 17, 19, 20], level=range(1, 7), trials=20, seed=seed)
        assert_allclose(fit.posterior["width"].hdi(), [0.41, 6.51], atol=0.25)  # by a dense grid
        assert peaks(fit.posterior["width"].pdf(np.linspace(0.41, 12, 500))) == 1


@pytest.mark.parametrize(
    "prior", [pc.Beta(1, 1), pc.Finite([0.2, 0.7]), pc.Mixture([0.5, pc.Beta(1, 1)])]
)
def test_exact_results_have_no_error(prior):
    table = Proportion(theta=prior).fit(7, trials=10).summary(errors=True)
    assert all(table[name][0] == 0 for name in ERRORS[:5])


def test_quadrature_is_within_its_tiny_errors():
    table = pc.integrate(lambda a: 2 * np.log(a), {"a": pc.Gamma(2, 1)}).summary(errors=True)
    for name, value in zip(STATISTICS, exact(stats.gamma(4)), strict=True):
        assert abs(table[name][0] - value) < 2 * table[f"{name}_error"][0] < 0.002


def test_a_point_beside_a_density_has_errors():
    priors = {"a": pc.Mixture([0, pc.Normal(0, 1)]), "b": pc.Normal(0, 1), "c": pc.Normal(0, 1)}
    table = pc.integrate(lambda a, b, c: -((a - 2) ** 2 + b**2 + c**2) / 2, priors).summary(
        errors=True
    )
    slab = 1 / (1 + stats.norm(0, 1).pdf(2) / stats.norm(0, 2**0.5).pdf(2))
    assert abs(table["mean"][0] - slab) < 3 * table["mean_error"][0] < 0.05
    assert np.isfinite([table[name][0] for name in ERRORS[:5]]).all()


def test_the_limits_of_a_finite_parameter_are_firm_though_its_mean_is_not():
    priors = {"a": pc.Finite([0, 1]), "b": pc.Normal(0, 1), "c": pc.Normal(0, 1)}
    table = pc.integrate(lambda a, b, c: -((a - b - c) ** 2), priors).summary(errors=True)
    assert abs(table["mean"][0] - special.expit(-0.2)) < 3 * table["mean_error"][0] < 0.02
    assert all(table[name][0] == 0 for name in ERRORS[2:])


def test_a_models_own_column_called_errors_keeps_its_flag():
    class Slips(pc.Model):
        parameters = {"mu": pc.Parameter(pc.Normal(0, 1))}
        columns = {"outcome": pc.Input("number"), "errors": pc.Input("number")}

        def response(self, p, s):
            return pc.Normal(p["mu"], s["errors"])

    words = ["--sequence", "1,3", "--errors", "1,1", "--format", "csv"]
    output = CliRunner().invoke(command._make(Slips), words).output
    assert ",1.33333" in output
    assert "mean_error" not in output


def test_a_file_without_errors_says_so():
    table = pc.load(Path(__file__).parents[1] / "saved/v1/psychometric-conditions.fit").summary(
        errors=True
    )
    assert np.isnan(np.array(table["mean_error"], dtype=float)).all()
    assert "errors are not known" in table["note"][0]


def test_the_flag_shows_errors_beside_estimates():
    words = ["proportion", "--sequence", "HHT", "--errors"]
    assert "0.6000 (0)" in CliRunner().invoke(command, words).output
    assert "hdi_high_error" in CliRunner().invoke(command, [*words, "--format", "csv"]).output
