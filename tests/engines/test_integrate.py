"""The numerical engine, through `pc.integrate` and through models."""

import math
from functools import cache

import numpy as np
import pytest
from battery import PROBLEMS, ROUNDING, Line, normal
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

import pseudocount as pc
from pseudocount.models import Categories, Mean, Proportion, Rate

pytestmark = pytest.mark.filterwarnings("ignore:.*pressed against")

STANDARD = dict.fromkeys("ab", pc.Normal(0, 1))
#: The problems that are run on more seeds than one. benchmarks/battery.py gives every one twenty.
SEEDS = {"funnel in 5": range(2), "thin curved ridge": [0, 4], "curved ridge": [0, 19]}
ON_A_LINE = ["proportion", "proportion with poles", "rate", "duration", "narrow", "a cliff"]
STATISTICS = ["mean", "sd", "median", "eti_low", "eti_high", "hdi_low", "hdi_high"]


@cache
def solved(name, seed):
    run, truth = PROBLEMS[name]()
    return run(seed), truth


@pytest.mark.parametrize("name", PROBLEMS)
def test_known_evidence(name):
    for seed in SEEDS.get(name, [0]):
        fit, truth = solved(name, seed)
        assert fit.reliable and fit.log_evidence_error < 0.01, seed
        assert abs(fit.log_evidence - truth) < 4 * fit.log_evidence_error + ROUNDING, seed


def test_the_far_end_of_a_ridge_is_in_the_interval():
    """The limits are from a four-dimensional grid, with `prior_mean` in closed form."""
    belief = solved("magnitude estimation", 0)[0].posterior["prior_sd"]
    assert belief.interval() == approx((1.902, 4.335), abs=0.06)


def test_both_ends_of_a_thin_ridge_are_reached():
    a = np.linspace(0, 40, 400_001)
    density = np.exp(normal(a, 0, 5) + normal(1, 0, np.hypot(0.01, 5 * a)))
    limit = solved("thin hyperbola", 0)[0].posterior["a"].ppf(0.975)
    assert density[a < limit].sum() / density.sum() == approx(0.95, abs=0.005)


def test_a_ridge_that_the_budget_cannot_follow_is_unreliable():
    with pytest.warns(pc.PseudocountWarning, match="unreliable"):
        wide = dict.fromkeys("ab", pc.Normal(0, 5))
        fit = pc.integrate(lambda a, b: normal(a * b, 1, 0.01), wide, budget=40_000)
    assert not fit.reliable


@pytest.mark.parametrize("seed", range(4))
def test_an_sd_that_rests_on_a_far_tail(seed):
    """A 1200 by 1200 grid in the logs gives 1.024."""
    priors = dict.fromkeys("rb", pc.LogNormal(0, 2))
    fit = pc.integrate(lambda r, b: normal(b, 1, 0.25) + normal(r * b, 2, 0.2), priors, seed=seed)
    assert fit.posterior["r"].std() == approx(1.024, abs=0.015)


@pytest.mark.parametrize(
    "prior, sd",
    [
        (pc.LogNormal(0, 2), math.sqrt(math.exp(8) - math.exp(4))),
        (pc.StudentT(3, 0, 1), math.sqrt(3)),
        (pc.StudentT(2, 0, 1), math.nan),
        (pc.Cauchy(0, 1), math.nan),
    ],
)
def test_a_heavy_tail_has_its_sd_or_none(prior, sd):
    for seed in range(3):
        priors = {"a": pc.Normal(0, 1), "b": prior}
        fit = pc.integrate(lambda a, b: -(a**2) + 0 * b, priors, seed=seed)
        assert fit.summary()["sd"].to_numpy()[1] == approx(sd, rel=0.015, nan_ok=True)


@pytest.mark.parametrize("name", [*ON_A_LINE, "far in the tail", "two modes"])
def test_one_dimension_has_eight_digits(name):
    fit, truth = solved(name, 0)
    assert fit.log_evidence == approx(truth, abs=1e-8, rel=0)


def test_psychometric_narrow():
    x, k = np.array([-1, 0, 1]), np.array([2400, 4650, 7020])

    def log_likelihood(threshold):
        z = x - threshold[:, None]
        return special.log_expit(z) @ k + special.log_expit(-z) @ (10_000 - k)

    fit = pc.integrate(log_likelihood, {"threshold": pc.Uniform(-5, 5)})
    belief = fit.posterior["threshold"]
    assert fit.map["threshold"] == approx(0.14473778003762315, abs=1e-8)
    assert belief.mean() == approx(0.14474121517737276, abs=1e-11)
    assert belief.interval() == approx((0.12026708699208523, 0.16922185074126613), abs=1e-8)


@pytest.mark.parametrize(
    "model, data, columns",
    [
        (Proportion(), 7, {"trials": 10}),
        (Proportion(), 0, {"trials": 25}),
        (Proportion(), 25, {"trials": 25}),
        (Proportion(theta=pc.Beta(0.5, 0.5)), 0, {"trials": 5}),
        (Proportion(), 400_000_000, {"trials": 10**9}),
        (Proportion(theta=pc.Beta(3, 2).truncated(0.5)), 3, {"trials": 10}),
        (Rate(), [3, 0, 8], {}),
        (Mean(sigma=2), [1e6 + 1, 1e6 + 4], {}),
        (Categories(), ["a", "b", "a"], {}),
    ],
)
def test_summaries_on_a_line_equal_closed_forms(model, data, columns):
    exact, found = (model.fit(data, engine=e, **columns).summary() for e in ("auto", "integrate"))
    for name in ["ml", "map", *STATISTICS]:
        assert_allclose(found[name], exact[name], rtol=0, atol=2e-4 * exact["sd"][0], err_msg=name)
    assert_allclose(found[["mean", "sd"]], exact[["mean", "sd"]], rtol=1e-8)


@pytest.mark.parametrize(
    "model, data",
    [
        (Mean(joint=pc.NormalInverseGamma(1, 2, 3, 4)), [3.1, 4.9, 2.2, 0.4, 3.3]),
        (Mean(), [3.1, 4.9, 2.2, 0.4, 3.3, 1.0, 2.8, 5.5, 2.0]),
        (Categories(categories=list("abcd")), {"a": 12, "b": 0, "c": 3, "d": 40}),
    ],
)
def test_summaries_in_several_dimensions_equal_closed_forms(model, data):
    exact, found = (model.fit(data, engine=e).summary() for e in ("auto", "integrate"))
    # With 4,000 independent draws, the limits of these skewed intervals have errors of 0.05 sd.
    allowed = {"ml": 1e-4, "map": 1e-4, "mean": 0.02, "sd": 0.03, "median": 0.03}
    for name in ["ml", "map", *STATISTICS]:
        gaps = np.abs(found[name].to_numpy() - exact[name].to_numpy()) / exact["sd"].to_numpy()
        assert gaps.max() < allowed.get(name, 0.15), name


def test_maxima_on_bounds_are_exactly_there():
    priors = {"a": pc.Uniform(0, 1), "b": pc.Beta(3, 3), "c": pc.Uniform(-2, 3)}
    fit = pc.integrate(lambda a, b, c: -9 * a + 6 * np.log(b) + normal(c, 5), priors, n=20)
    assert dict(fit.ml) == {"a": 0, "b": 1, "c": 3}
    assert dict(fit.map) == {"a": 0, "b": approx(0.8, abs=1e-6), "c": 3}
    assert fit.posterior["a"].mode() == fit.posterior["a"].hdi()[0] == 0
    assert fit.max_log_likelihood == approx(normal(3, 5))
    assert (fit.aic, fit.bic) == approx(np.array([6, 3 * math.log(20)]) - 2 * normal(3, 5))


def test_criteria_of_exact_fits():
    fit = Proportion().fit(7, trials=10)
    peak = 7 * math.log(0.7) + 3 * math.log(0.3)
    assert (fit.aic, fit.bic) == approx((2 - 2 * peak, math.log(10) - 2 * peak))
    assert Mean().fit([1, 2, 6]).aic == approx(
        4 - 2 * normal(np.array([1, 2, 6]), 3, (14 / 3) ** 0.5).sum()
    )


def test_maxima_on_a_kink_and_on_a_cliff():
    kink = pc.integrate(lambda a, b: -5 * abs(a - 0.3) - 9 * abs(a + b), STANDARD)
    assert list(kink.ml.values()) == approx([0.3, -0.3], abs=1e-5)
    assert PROBLEMS["a cliff"]()[0](0).ml["a"] == approx(0.7, abs=1e-6)


def test_a_maximum_that_is_not_unique_is_empty():
    ridge = PROBLEMS["unidentified"]()[0](0)
    assert np.isnan(list(ridge.ml.values())).all()
    assert [ridge.map[k] for k in ("a", "b", "unused")] == approx([0.499975, 0.499975, 0], abs=1e-6)
    assert np.isnan(ridge.posterior["unused"].mean())
    assert np.isnan(list(PROBLEMS["a product"]()[0](0).ml.values())).all()
    twins = pc.integrate(lambda a, b: normal(a**2, 1, 0.1) + normal(b, 2), STANDARD)
    assert np.isnan(twins.map["a"]) and twins.ml["b"] == approx(2, abs=1e-6)
    endless = pc.integrate(lambda a, b: special.log_expit(a) + normal(b), STANDARD)
    assert np.isnan(endless.ml["a"]) and endless.ml["b"] == approx(0, abs=1e-6)


def test_separate_modes_have_a_region_in_pieces():
    fit = pc.integrate(lambda a, b: normal(abs(a), 1, 0.1) + normal(b), STANDARD)
    assert "two or more pieces" in fit.summary()["note"][0]
    centre, half = 1 / 1.01, 1.96 * 0.1 / 1.01**0.5
    expected = [(-centre - half, -centre + half), (centre - half, centre + half)]
    assert_allclose(fit.posterior["a"].hdi_region(), expected, atol=0.03)


def test_a_flat_posterior_has_no_mode_and_a_central_interval():
    fit = pc.integrate(lambda a, b: normal(b), {"a": pc.Uniform(0, 1), "b": pc.Normal(0, 1)})
    assert np.isnan(fit.posterior["a"].mode())
    assert fit.posterior["a"].hdi(0.8) == approx((0.1, 0.9), abs=0.01)


def test_an_angle_is_summarised_across_the_cut():
    fit = PROBLEMS["across the cut"]()[0](0)
    pull = 0.5 + 30 * np.exp(3.1j)
    exact = stats.vonmises(abs(pull), np.angle(pull))
    assert fit.posterior["angle"].interval() == approx(exact.interval(0.95), abs=0.01)
    assert (fit.ml["angle"], fit.map["angle"]) == approx((3.1, np.angle(pull)), abs=1e-6)


def test_finite_and_text_values_beside_continuous_ones():
    def log_likelihood(kind, a):
        return normal(a, np.where(kind == "near", 0.5, 3), 0.2)

    fit = pc.integrate(log_likelihood, {"kind": pc.Finite(["near", "far"]), "a": pc.Normal(0, 2)})
    near, far = np.exp(normal(np.array([0.5, 3]), 0, 4.04**0.5))
    assert fit.posterior["kind"].odds("near", "far") == approx(near / far, rel=1e-9)
    assert fit.posterior["a"].mean() == approx((0.5 * near + 3 * far) / (near + far) / 1.01)
    assert fit.posterior["a"].cdf(1.75) == approx(near / (near + far), abs=1e-4)
    assert fit.map["kind"] == "near" and fit.summary()["parameter"].to_list() == ["kind", "a"]


def test_a_mixture_with_points_equals_its_closed_form():
    model = Proportion(theta=pc.Mixture([0.5, pc.Beta(2, 2), pc.Beta(20, 3)], [2, 1, 1]))
    exact, found = (model.fit(9, trials=12, engine=e) for e in ("auto", "integrate"))
    for question in ("pmf", "cdf"):
        at = [getattr(f.posterior["theta"], question)([0.5, 0.8]) for f in (found, exact)]
        assert_allclose(*at, atol=1e-6)
    assert found.map["theta"] == exact.map["theta"] == 0.5
    assert found.predictive(trials=5).pmf(4) == approx(exact.predictive(trials=5).pmf(4), abs=1e-9)


def test_scipy_and_discrete_priors():
    fit = pc.integrate(
        lambda n, p: stats.binom.logpmf(2, n, p), {"n": stats.poisson(4), "p": stats.triang(0.5)}
    )
    truth = stats.triang(0.5).expect(lambda p: stats.poisson.pmf(2, 4 * p), points=[0.5])
    assert fit.log_evidence == approx(np.log(truth), abs=1e-8)
    with pytest.warns(pc.PseudocountWarning, match="far into the tail of n"):
        assert not pc.integrate(lambda n: normal(n, 80), {"n": pc.Poisson(3)}).reliable


def test_functions_of_the_parameters_and_predictions():
    fit = pc.integrate(lambda a, b: normal(a, 2) + normal(b, -1, 2), STANDARD)
    exact = stats.norm(1 + 0.2, (0.5 + 0.8) ** 0.5)
    assert fit.posterior_of(lambda a, b: a - b).interval() == approx(exact.interval(0.95), abs=0.05)
    assert fit.posterior_of(lambda a: a > 0).pmf(1) == approx(stats.norm.cdf(2**0.5), abs=0.005)
    future = fit.predictive(lambda a: pc.Normal(a, 1))
    assert future.cdf(0) == approx(stats.norm.cdf(0, 1, 1.5**0.5), abs=0.003)
    with pytest.warns(pc.PseudocountWarning, match="given that it is finite"):
        fit.posterior_of(lambda a: np.log(a))
    with pytest.raises(pc.ParameterError, match="takes 'c'"):
        fit.posterior_of(lambda c: c)
    odds = Proportion().fit(7, trials=10).posterior_of(lambda theta: theta / (1 - theta))
    assert odds.interval() == approx(stats.betaprime(8, 4).interval(0.95), rel=0.005)


def test_a_far_one_sided_bayes_factor_is_integrated_afresh():
    fit = pc.integrate(lambda a, b: normal(a, 3, 0.1) + normal(b, a), STANDARD)
    variance = 1 / (100 + 1 + 0.5)
    before, after = stats.norm(0, (1 / 1.5) ** 0.5), stats.norm(300 * variance, variance**0.5)
    expected = stats.norm.logpdf(0) - after.logpdf(0) + after.logcdf(0) - before.logcdf(0)
    assert pc.bayes_factor(fit, a=0, alternative="less").log_bf10 == approx(expected, abs=0.02)


def test_the_same_seed_gives_the_same_numbers():
    run = PROBLEMS["curved ridge"]()[0]
    first = run(1)
    assert first.summary().equals(run(1).summary())
    assert first.log_evidence != run(2).log_evidence


def test_a_smaller_tolerance_is_met():
    fit = pc.integrate(lambda a, b: normal(a + b, 1), STANDARD, tolerance=5e-4)
    assert fit.log_evidence_error < 5e-4
    assert fit.log_evidence == approx(normal(1, 0, 3**0.5), abs=5e-4)


def test_it_says_when_the_budget_runs_out():
    with pytest.warns(pc.PseudocountWarning, match="unreliable.*budget") as caught:
        fit = pc.integrate(lambda a, b: normal(b, np.sin(5 * a), 1e-3), STANDARD, budget=20_000)
    assert not fit.reliable and "budget" in fit.summary()["note"][0]
    assert caught[0].filename == __file__


def test_an_improper_posterior_is_not_passed_off():
    for priors in ({"a": pc.Flat()}, {"a": pc.Flat(), "b": pc.Normal(0, 1)}):
        with pytest.warns(pc.PseudocountWarning, match="unreliable"):
            assert not pc.integrate(
                lambda a, **_: special.log_expit(a), priors, budget=50_000
            ).reliable


def test_a_pile_at_a_prior_s_bound_gets_a_warning(recwarn):
    with pytest.warns(pc.PseudocountWarning, match="a is pressed against its prior's bound at 1"):
        assert pc.integrate(lambda a: normal(a, 1.5, 0.2), {"a": pc.Uniform(0, 1)}).reliable
    assert pc.integrate(lambda a: normal(a, 0.97, 0.005), {"a": pc.Uniform(0, 1)}).note == ""
    assert Proportion(theta=pc.Uniform(0.2, 1)).fit(30, trials=30).note == ""


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda a, b: np.sqrt(a), r"is NaN at a=-\d.*, b="),
        (lambda a, b: np.sum(a), r"one number for each.*a=.*vectorized=False"),
        (lambda a, b: a[:, None], r"not shape \(\d+, 1\)"),
        (lambda a, b: None, "not None"),
        (lambda a, b: np.where(a > 1, np.inf, 0), "is inf at a="),
    ],
)
def test_a_broken_likelihood_is_named(function, message):
    with pytest.raises(pc.ParameterError, match=message):
        pc.integrate(function, STANDARD)


def test_refusals():
    with pytest.raises(pc.UndefinedError, match="impossible at every value"):
        pc.integrate(lambda a, b: np.full(len(a), -np.inf), STANDARD, budget=10_000)
    with pytest.raises(pc.LimitError, match="limit of 20"):
        pc.integrate(lambda **_: 0, {f"x{i}": pc.Normal(0, 1) for i in range(21)})
    with pytest.raises(pc.ParameterError, match="tolerance"):
        pc.integrate(lambda a, b: a, STANDARD, tolerence=0.1)


def test_one_point_at_a_time():
    def log_likelihood(a, w, fixed):
        return -math.inf if a < 0 else fixed * math.log(w[0])

    priors = {"a": pc.Normal(0, 1), "w": pc.Dirichlet([1, 1]), "fixed": 3}
    fit = pc.integrate(log_likelihood, priors, vectorized=False)
    assert fit.log_evidence == approx(np.log(1 / 8), abs=0.015)


def test_update_save_and_load(tmp_path):
    fit = pc.integrate(lambda a, b: normal(a, 1), STANDARD).update(lambda a, b: normal(b, 2))
    assert fit.log_evidence == approx(normal(np.array([1, 2]), 0, 2**0.5).sum(), abs=0.01)
    shares = Categories().fit({"a": 3, "b": 1, "c": 2}, engine="integrate", seed=4)
    for one in (fit, shares):
        one.save(tmp_path / "one.fit")
        assert pc.load(tmp_path / "one.fit").summary().equals(one.summary())
    assert (
        pc.load(tmp_path / "one.fit").update(["b"]).summary().equals(shares.update(["b"]).summary())
    )
    fit.save(tmp_path / "own.fit")
    with pytest.raises(pc.UndefinedError, match="holds no code"):
        pc.bayes_factor(pc.load(tmp_path / "own.fit"), a=0)


def test_draws_for_arviz():
    data = {"id": [1, 1, 2], "x": ["a", "b", "c"]}
    for engine in ("auto", "integrate"):
        fit = Categories().fit(data, outcome="x", by="id", engine=engine)
        draws = fit.to_datatree().posterior["theta"]
        assert draws.dims == ("chain", "draw", "group", "theta_part")
        assert_allclose(
            draws.mean(["chain", "draw"]), [[0.4, 0.4, 0.2], [0.25, 0.25, 0.5]], atol=0.015
        )


def lines(groups, rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, groups * rows)
    return {"id": np.repeat(np.arange(groups), rows), "x": x, "outcome": rng.normal(np.sqrt(x))}


def test_results_depend_on_neither_workers_nor_other_groups():
    data = lines(4, 10)
    serial = Line().fit(data, by="id")
    assert serial.summary().equals(Line().fit(data, by="id", n_jobs=2).summary())
    assert serial[2].summary().equals(Line().fit(data, where="id=2").summary())


def test_one_group_s_failure_loses_no_other():
    data = lines(3, 10)
    sound = Line().fit(data, by="id").summary()
    data["x"][12] = -1
    with pytest.warns(pc.PseudocountWarning, match="group 1: failed"):
        table = Line().fit(data, by="id").summary()
    assert table[[0, 1, 4, 5]].equals(sound[[0, 1, 4, 5]])
    assert np.isnan(table[["ml", "mean", "log_evidence"]][2:4].to_numpy()).all()


def test_long_tables_are_evaluated_in_blocks():
    Line.largest, data = 0, lines(1, 20_000)
    fit = Line(noise=1).fit(data)
    precision = data["x"].sum() + 1 / 4
    assert fit.posterior["slope"].mean() == approx(data["outcome"] @ np.sqrt(data["x"]) / precision)
    assert Line.largest <= Line.block_size


def test_command_line(rows):
    line = "fit proportion --sequence HHTHH --prior 'theta=uniform(0.5, 1)' --criteria --jobs 2"
    (row,) = rows(line)
    assert (row["engine"], row["log_evidence"]) == (
        "integrate",
        approx(np.log(57 / 960), abs=1e-10),
    )
    assert row["aic"] == approx(2 - 2 * np.log(0.8**4 * 0.2))


def test_label_switching_loses_no_mode():
    centres = np.array([-15, -5, 5, 15.0])

    def log_likelihood(**means):
        each = normal(centres, np.stack(list(means.values()))[..., None], 0.3)
        return special.logsumexp(each, axis=0).sum(axis=1)

    truth = np.log(24) + normal(centres, 0, np.hypot(30, 0.3)).sum()
    for seed in range(3):
        fit = pc.integrate(log_likelihood, dict.fromkeys("abcd", pc.Normal(0, 30)), seed=seed)
        assert fit.reliable and fit.log_evidence == approx(truth, abs=0.02)


def test_many_modes_are_all_found_or_it_says_so():
    def fit(size):
        priors = {f"x{i}": pc.Normal(0, 1) for i in range(size)}
        return pc.integrate(lambda **x: sum(normal(abs(v), 1, 0.05) for v in x.values()), priors)

    assert fit(6).log_evidence == approx(
        6 * (np.log(2) + normal(1, 0, np.hypot(1, 0.05))), abs=0.02
    )
    with pytest.warns(pc.PseudocountWarning, match="separate modes"):
        assert not fit(9).reliable


def test_a_clipped_function_has_mass_on_its_limits():
    fit = pc.integrate(lambda a, b: 0 * a, STANDARD)
    assert fit.posterior_of(lambda a: np.maximum(a, 0)).interval() == approx((0, 1.96), abs=0.05)
    clipped = fit.posterior_of(lambda a: np.clip(a, -1, 1))
    assert clipped.interval() == (-1, 1) and clipped.pmf(1) == approx(stats.norm.sf(1), abs=0.005)


@pytest.mark.parametrize("engine", ["auto", "integrate"])
def test_a_point_that_the_data_rule_out_is_not_the_map(engine):
    model = Mean(mu=pc.Mixture([0, pc.Normal(0, 10)]), sigma=1)
    row = model.fit([12, 14], engine=engine).summary().row(0, named=True)
    assert row["map"] == approx(26 / 2.01) and row["hdi_low"] == approx(11.553, abs=0.005)
    assert "improbable point" in model.fit([3, 3], engine=engine).summary()["note"][0]


def test_the_likelihood_may_peak_far_from_the_posterior():
    data = np.array([0, 0.1, 20, 20.1, 20.2])
    fit = pc.integrate(
        lambda a: stats.cauchy.logpdf(data, a[:, None]).sum(1), {"a": pc.Normal(0, 2)}
    )
    assert fit.ml["a"] == approx(20.066, abs=0.002)
    sparse = Categories(theta=pc.Dirichlet([0.05] * 4)).fit(list("aaabbcd"), engine="integrate")
    assert sparse.map["theta"] == approx(np.array([2.05, 1.05, 0.05, 0.05]) / 3.2, abs=1e-4)


def test_a_prediction_of_many_trials_is_smooth():
    found = Proportion().fit(7, trials=10, engine="integrate").predictive(trials=10**5)
    counts = np.arange(60_000, 70_000, 777)
    assert_allclose(found.pmf(counts), stats.betabinom.pmf(counts, 10**5, 8, 4), rtol=1e-3)
    with pytest.warns(pc.PseudocountWarning, match="finer than the integration"):
        Line().fit([1, 2, 2], x=[1, 2, 3]).predictive(lambda slope: pc.Normal(slope, 1e-4))


def test_the_density_on_a_bound():
    belief = pc.integrate(lambda a: 0 * a, {"a": pc.HalfNormal(1)}).posterior["a"]
    assert belief.pdf([-1e-9, 0, 1e-5]) == approx([0, 0.79788, 0.79788], abs=1e-4)


#: A prior, a log likelihood, and the posterior that they give on paper.
SHAPES = {
    "normal": (pc.Normal(0, 1), lambda p: normal(p, 2), stats.norm(1, 0.5**0.5)),
    "piled at 0": (pc.Beta(1, 30), np.zeros_like, stats.beta(1, 30)),
    "piled at 1": (pc.Beta(30, 1), np.zeros_like, stats.beta(30, 1)),
    "pole at 0": (pc.Beta(0.5, 10), np.zeros_like, stats.beta(0.5, 10)),
}


@cache
def sampled(shape):
    """The marginal on four seeds, beside a second parameter that makes the engine sample."""
    prior, log_likelihood, _ = SHAPES[shape]
    priors = {"p": prior, "m": pc.Normal(0, 1)}
    fits = (
        pc.integrate(lambda p, m: log_likelihood(p) - m * m / 2, priors, seed=seed)
        for seed in range(4)
    )
    return [fit.posterior["p"] for fit in fits]


def tails(found, true, mass):
    """What `found` gives to the lower and the upper tail that truly have this mass."""
    return np.array([found.cdf(true.ppf(mass)), found.sf(true.isf(mass))])


@pytest.mark.parametrize("shape", SHAPES)
def test_tail_probabilities_on_a_line(shape):
    prior, log_likelihood, true = SHAPES[shape]
    found = pc.integrate(lambda p: log_likelihood(p), {"p": prior}).posterior["p"]
    for mass in (0.1, 0.025, 1e-3, 1e-4, 1e-6):
        assert_allclose(tails(found, true, mass), mass, rtol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_sampled_tail_probabilities_are_as_good_as_4000_independent_draws(shape):
    for mass in (0.25, 0.1, 0.025, 0.01, 0.003):
        errors = [tails(found, SHAPES[shape][2], mass) - mass for found in sampled(shape)]
        scores = np.array(errors) / np.sqrt(mass * (1 - mass) / 4000)
        assert np.sqrt(np.mean(scores**2)) < 1 and np.abs(scores).max() < 2, mass


@pytest.mark.parametrize("mass", [0.25, 0.025, 1e-3, 1e-6])
def test_sampled_tail_probabilities_are_within_5_percent(mass):
    found = [tails(one, true, mass) for k, (*_, true) in SHAPES.items() for one in sampled(k)]
    assert_allclose(found, mass, rtol=0.05)


def density_ratios(shape):
    """The sampled density over the true one, beside the bound where the posterior is piled."""
    true, masses = SHAPES[shape][2], [1e-6, 1e-4, 3e-3] + [0] * (shape != "pole at 0")
    x = true.isf(masses) if shape == "piled at 1" else true.ppf(masses)
    return np.array([found.pdf(x) / true.pdf(x) for found in sampled(shape)])


@pytest.mark.parametrize("shape", ["piled at 0", "piled at 1", "pole at 0"])
def test_a_sampled_density_beside_a_bound(shape):
    assert_allclose(density_ratios(shape), 1, rtol=0.2)


def test_a_prior_keeps_the_mass_at_the_ends_of_its_scale():
    from scipy import integrate

    from pseudocount.distributions.families.rating import Rating

    fit = pc.models.Mean(mu=Rating(0.5, 0.2), sigma=1).fit([0.5])
    inside = integrate.quad(lambda mu: stats.norm.pdf(mu, 0.5, 0.2) * stats.norm.pdf(0.5, mu), 0, 1)
    ends = 2 * stats.norm.cdf(-2.5) * stats.norm.pdf(0.5)
    assert fit.log_evidence == pytest.approx(np.log(inside[0] + ends), abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_a_mean_is_given_only_where_it_exists(seed):
    priors = {"a": pc.InverseGamma(1.5, 1), "b": pc.HalfCauchy(2)}
    means = pc.integrate(lambda a, b: 0 * a, priors, seed=seed).summary()["mean"]
    assert means[0] == approx(2, rel=0.02) and means[1] is None


def test_a_larger_budget_finds_a_narrower_mode():
    def log_likelihood(a, b, c):
        broad = normal(a, 0, 0.7) + normal(b, 0, 0.7) + normal(c, 0, 0.7)
        return np.logaddexp(broad, normal(a, 1, 0.01) + normal(b, 0.5, 0.01) + normal(c, 0.5, 0.01))

    narrow = normal(np.array([1, 0.5, 0.5]), 0, 1.0001**0.5).sum()
    fit = pc.integrate(log_likelihood, dict.fromkeys("abc", pc.Normal(0, 1)), budget=16_000_000)
    assert fit.log_evidence == approx(np.logaddexp(3 * normal(0, 0, 1.49**0.5), narrow), abs=0.01)
