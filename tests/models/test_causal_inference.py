import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import pseudocount as pc
from pseudocount.core.declare.declarations import checked_design
from pseudocount.core.problem.prediction import as_rows
from pseudocount.core.record import record
from pseudocount.models import CausalInference, CueCombination

KNOWN = {
    "first_noise": 6,
    "second_noise": 3,
    "bias": 1,
    "lapse": 0.04,
    "p_common": 0.4,
    "prior_sd": 15,
}


def observer(x, y, first_noise, second_noise, bias, p_common, prior_sd, **_):
    """The log odds of one cause and the estimate of the first source, as the paper has them."""
    x, y, one, two, prior = x - bias, y - bias, first_noise**2, second_noise**2, prior_sd**2
    size = one * two + one * prior + two * prior
    common = -((x - y) ** 2 * prior + x**2 * two + y**2 * one) / size - np.log(size)
    apart = -(x**2) / (one + prior) - y**2 / (two + prior) - np.log((one + prior) * (two + prior))
    log_odds = (common - apart) / 2 + special.logit(p_common)
    fused = (x / one + y / two) / (1 / one + 1 / two + 1 / prior)
    alone = x / one / (1 / one + 1 / prior)
    return log_odds, special.expit(log_odds) * fused + special.expit(-log_odds) * alone


@pytest.mark.parametrize(
    "changes",
    [{}, {"second_noise": 14, "p_common": 0.8}, {"p_common": 0.15, "prior_sd": 6, "bias": -3}],
)
def test_against_a_simulated_observer(changes):
    values, rng, size = KNOWN | changes, np.random.default_rng(0), (200_000, 5)
    first, second = np.array([0, -4, 5, -10, 20]), np.array([0, 6, -20, -2, 25])
    x = rng.normal(first, values["first_noise"], size)
    y = rng.normal(second, values["second_noise"], size)
    log_odds, estimate = observer(x, y, **values)
    lapsed, guess = rng.random(size) < values["lapse"], rng.random(size) < 0.5
    for design, answer in [
        ({"unity": 1}, log_odds > 0),
        ({}, estimate > 0),
        ({"second": np.nan}, x > values["bias"]),
        ({"first": np.nan}, y > values["bias"]),
    ]:
        found = CausalInference(**values).predict(**{"first": first, "second": second, **design})
        assert_allclose(found.mean(), np.where(lapsed, guess, answer).mean(axis=0), atol=0.004)


def dense(first, second, values):
    """P(same) and P(right), on a fine grid of the second measurement, with edges by bisection."""
    z = np.linspace(-6, 6, 3001)
    y, weights = second + values["second_noise"] * z, special.softmax(-(z**2) / 2)

    def below(holds, low, high):
        for _ in range(36):
            middle = (low + high) / 2
            above = holds(*observer(middle, y, **values))
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return special.ndtr((low - first) / values["first_noise"]) @ weights

    peak = y * (1 + (values["first_noise"] / values["prior_sd"]) ** 2)
    same = below(lambda odds, _: odds < 0, peak, 1e5) - below(lambda odds, _: odds > 0, -1e5, peak)
    return same, 1 - below(lambda _, estimate: estimate > 0, -1e5, 1e5)


def test_accuracy_of_the_quadrature():
    rng, errors = np.random.default_rng(0), []
    for ratio in np.geomspace(1 / 20, 20, 120):
        values = {
            "first_noise": ratio**0.5,
            "second_noise": ratio**-0.5,
            "bias": 0,
            "lapse": 0,
            "p_common": rng.uniform(0.02, 0.98),
            "prior_sd": np.exp(rng.uniform(-1, 4)),
        }
        first, second = rng.normal(0, np.exp(rng.uniform(-1, 2)), 2)
        found = CausalInference(**values).predict(first=first, second=second, unity=[1, 0])
        errors.append(np.abs(found.mean() - dense(first, second, values)))
    assert np.max(errors) < 1e-3
    assert np.quantile(errors, 0.9) < 1e-4


@pytest.mark.parametrize(("p_common", "rule"), [(1, "optimal"), (0, "first")])
def test_certainty_about_the_cause_gives_the_simple_rules(p_common, rule):
    design = {"first": [-5, 0, 3, 9], "second": [8, -1, -30, 2]}
    sure = CausalInference(**KNOWN | {"p_common": p_common})
    simple = CueCombination(rule=rule, **{k: KNOWN[k] for k in list(KNOWN)[:4]})
    assert_allclose(sure.predict(**design).mean(), simple.predict(**design).mean(), atol=1e-4)
    assert_allclose(sure.predict(**design, unity=1).mean(), 0.02 + 0.96 * p_common)


def test_extreme_parameters_give_probabilities():
    model, sizes = CausalInference(), [1e-100, 1e-6, 1, 1e6, 1e100]
    grid = itertools.product(sizes, sizes, [-1e100, 0, 3], [0], [0, 1e-100, 0.5, 1], sizes)
    values = dict(zip(KNOWN, np.array(list(grid)).T[..., None], strict=True))
    rows = as_rows(model.columns, checked_design(model.columns, model.example()))[1]
    with np.errstate(all="ignore"):
        response = model.response(values, model.prepare(rows, rows))
    assert np.isfinite(response.log_p + response.log_q).all()


def likelihood_of(truth):
    """The likelihood of about 1,000 simulated answers. Values given to it replace the truth."""
    model = CausalInference(**truth)
    data = model.simulate(seed=0)
    problem = record(model.fit(data, trials="trials", unity="unity")).problem
    return problem.likelihood(next(problem.each_group()))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"second_noise": 14, "p_common": 0.8},
        {"first_noise": 15, "second_noise": 1.5, "prior_sd": 150},
        {"p_common": 0.49, "prior_sd": 2.5, "lapse": 0.004},
    ],
)
def test_the_quick_likelihood_is_close_near_the_truth(changes):
    truth, rng = KNOWN | changes, np.random.default_rng(0)
    likelihood = likelihood_of(truth)
    values = {name: x * np.exp(rng.normal(0, 0.04, 200)) for name, x in truth.items()}
    gaps = likelihood.quick(values) - likelihood.function(values)
    assert 0 < gaps.std() < 0.001
    assert np.abs(gaps).max() < 0.005


def test_the_quick_likelihood_ranks_points_all_over_the_prior():
    likelihood, rng, size = likelihood_of(KNOWN), np.random.default_rng(0), 2000
    values = {name: rng.lognormal(np.log(x), 1.5, size) for name, x in KNOWN.items()}
    values |= {"bias": rng.normal(0, 10, size), "lapse": rng.beta(1, 10, size)}
    values["p_common"] = rng.random(size)
    assert_allclose(likelihood.quick(values), likelihood.function(values), rtol=0.003)


def test_the_quick_likelihood_is_finite_at_extremes():
    sizes = [1e-300, 1e-30, 1e-6, 1, 1e6, 1e30, 1e300]
    grid = itertools.product(sizes, sizes, [-1e100, 0, 3], [0, 0.1], [0, 1e-100, 0.5, 1], sizes)
    found = likelihood_of(KNOWN).quick(dict(zip(KNOWN, np.array(list(grid)).T, strict=True)))
    assert np.isfinite(found).all()
    assert found.max() < -100


TRIALS = """a,b,blur,right,one,n
-3,,,0,,2
,4,high,1,,2
2,-6,low,1,,3
5,-6,high,0,,1
2,-6,low,,1,2
1,1,high,,1,1
1,1,high,,,1
"""
PRIORS = " ".join(f"--prior {k}={v}" for k, v in KNOWN.items() if k != "second_noise")
COMMAND = f"fit causal-inference t.csv --first a --second b --second-reliability blur {PRIORS}"


@pytest.mark.parametrize("counts", [False, True])
def test_two_columns_of_answers_from_the_command_line(rows, tmp_path, counts):
    (tmp_path / "t.csv").write_text(TRIALS)
    n = np.array([2, 2, 3, 1, 2, 1]) if counts else np.ones(6)
    k, each = np.array([0, 1, 1, 0, 1, 1]), []
    for low, high in itertools.product([2, 9], repeat=2):
        p = np.array(
            [
                CausalInference(**KNOWN | {"second_noise": noise})
                .predict(first=first, second=second, unity=unity)
                .mean()
                for first, second, noise, unity in [
                    (-3, np.nan, 1, 0),
                    (np.nan, 4, high, 0),
                    (2, -6, low, 0),
                    (5, -6, high, 0),
                    (2, -6, low, 1),
                    (1, 1, high, 1),
                ]
            ]
        )
        each.append(np.prod(p**k * (1 - p) ** (n - k)))
    flags = (
        "--outcome right --same one --prior 'second_noise=finite(2, 9)'" + " --trials n" * counts
    )
    found = rows(f"{COMMAND} {flags}")[0]
    assert found["n"] == n.sum()
    assert found["log_evidence"] == pytest.approx(np.log(np.mean(each)), abs=1e-10)


def test_unity_alone_says_what_was_left_out(run, tmp_path):
    (tmp_path / "t.csv").write_text(TRIALS)
    result = run(f"{COMMAND} --outcome one --same one --prior 'second_noise=finite(2, 9)'")
    assert result.exit_code == 0
    assert "5 rows have no answer" in result.stderr


def test_unity_alone_takes_labels():
    design = {"first": [1, 2], "second": [1, 30]}
    fit = CausalInference(**KNOWN).fit(
        design | {"said": ["one", "two"]}, outcome="said", same="said", success="one"
    )
    expected = CausalInference(**KNOWN).predict(**design, unity=1).logpmf([1, 0]).sum()
    assert fit.log_evidence == pytest.approx(expected)


def test_bad_rows_are_refused():
    model, data = CausalInference(), {"first": [1, 2], "second": [1, None], "outcome": [None, 1]}
    with pytest.raises(pc.DataError, match="1 rows have both"):
        model.fit(data | {"s": [1, 1]}, same="s")
    with pytest.raises(pc.DataError, match="only one cue"):
        model.fit(data | {"u": [1, 1]}, unity="u")
    with pytest.raises(pc.DataError, match="not both"):
        model.fit(data | {"s": [1, None], "u": [1, 0]}, same="s", unity="u")
    with pytest.raises(pc.DataError, match="unity=1"):
        CausalInference(**KNOWN).predict(first=1, second=2, same=1)
    with pytest.warns(pc.PseudocountWarning, match="lapse held below"):
        CausalInference(**KNOWN | {"lapse": 0, "bias": pc.Finite([0, 1])}).fit(data)


def test_the_heading_file_is_read_unedited(public_data):
    fit = CausalInference(**KNOWN | {"lapse": pc.Finite([0.02, 0.1])}).fit(
        public_data / "multisensory" / "acerbi2018_heading.csv",
        outcome="right",
        same="same",
        first="vestibular_deg",
        second="visual_deg",
        second_reliability="coherence",
        by="participant",
    )
    assert (len(fit.summary()), fit.summary()["n"].sum()) == (11, 44_610)
