"""What a subclass may define, what each hook is given, and what depends on a seed."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import pseudocount as pc
from pseudocount.core.conjugate import ConjugateModel

DOORS, GAINS, BIAS, SIDES = ("right", "middle", "left"), [0.5, 1, 2], [0.5, 0.2, 0.3], [1, 0, -1]
CALLS = []


def calls(hook):
    """What each call of a hook was given. There must have been one."""
    found = [given for name, *given in CALLS if name == hook]
    assert found
    return found


@pytest.fixture(autouse=True)
def forget_calls():
    CALLS.clear()


class ThreeDoors(pc.Model):
    """A choice that is pulled to one side by how far a pointer is from its average place."""

    parameters = {
        "gain": pc.Parameter(pc.Finite(GAINS), low=0, each="cue"),
        "bias": pc.Parameter(BIAS, simplex=True, parts="outcome"),
        "reach": pc.Parameter(lambda data: data["unit"] * np.ptp(data["pointer"])),
        "lapse": pc.Parameter(0.1, low=0, high=1),
    }
    columns = {
        "outcome": pc.Input("label"),
        "pointer": pc.Input("number"),
        "cue": pc.Input("label", default=""),
    }
    options = {
        "rule": pc.Option("exact", choices=("exact", "lapsing")),
        "unit": pc.Option(0.25, type=float),
    }
    block_size = 24

    def unused(self):
        return ["lapse"] * (self.settings["rule"] == "exact")

    def outcome_labels(self, data):
        CALLS.append(("outcome_labels", data))
        return DOORS

    def example(self):
        return {"pointer": [0, 4, 0, 4], "cue": list("aabb"), "trials": 10}

    def prepare(self, stimulus, seen):
        CALLS.append(("prepare", stimulus, seen))
        return {"offset": stimulus["pointer"] - np.unique(seen["pointer"]).mean()}

    def response(self, parameters, stimulus):
        CALLS.append(("response", parameters, stimulus, self.labels, self.priors, self.settings))
        pull = parameters["gain"] * stimulus["offset"] / parameters["reach"]
        p = special.softmax(pull[..., None] * SIDES + np.log(parameters["bias"]), axis=-1)
        if self.settings["rule"] == "lapsing":
            p = p + parameters["lapse"][..., None] * (1 / 3 - p)
        return pc.Categorical(p)

    def log_likelihood(self, parameters, trials):
        CALLS.append(("log_likelihood", parameters, trials))
        return super().log_likelihood(parameters, trials) / 2

    def derived(self, parameters):
        CALLS.append(("derived", parameters))
        return {"total": sum(v for name, v in parameters.items() if name.startswith("gain"))}


CHOICES = {
    "outcome": ["left", "right", "right", "left", "right", "right"],
    "pointer": [0, 2, 4, 0, 0, 4],
    "cue": list("aaabbb"),
    "trials": [3, 2, 4, 1, 2, 1],
}


def doors(**arguments):
    return ThreeDoors(**arguments).fit(CHOICES, **{role: role for role in CHOICES})


def chances(gain, pointer, lapse=0):
    """The pointer's average is 2, and the reach is a quarter of its range, which makes 1."""
    weights = np.multiply(BIAS, np.exp(gain * (pointer - 2) * np.array(SIDES)))
    return (1 - lapse) * weights / weights.sum() + lapse / 3


def by_hand(lapse=0):
    """Every pair of gains, and its likelihood, of which the hook takes the square root."""
    pairs, likelihoods = np.array(list(itertools.product(GAINS, GAINS))), np.ones(9)
    for i, (a, b) in enumerate(pairs):
        for door, pointer, cue, count in zip(*CHOICES.values(), strict=True):
            p = chances(a if cue == "a" else b, pointer, lapse)[DOORS.index(door)]
            likelihoods[i] *= p ** (count / 2)
    return pairs, likelihoods


@pytest.mark.parametrize(("rule", "lapse"), [("exact", 0), ("lapsing", 0.1)])
def test_a_model_with_every_hook_gives_the_sums_done_by_hand(rule, lapse):
    fit, (pairs, likelihoods) = doors(rule=rule), by_hand(lapse)
    weights = likelihoods / likelihoods.sum()
    assert (fit.n, fit.log_evidence) == pytest.approx((13, np.log(likelihoods.mean())))
    means = [fit.posterior[name].mean() for name in ("gain[a]", "gain[b]", "total")]
    assert_allclose(means, [*weights @ pairs, weights @ pairs.sum(axis=1)])
    at_last = fit.log_likelihood(**{"gain[a]": 2, "gain[b]": 2})
    assert at_last == pytest.approx(np.log(likelihoods[-1]))
    future = weights @ [chances(b, 3, lapse) for b in pairs[:, 1]]
    assert_allclose(fit.predictive(pointer=3, cue="b", trials=10).mean(), 10 * future)


def test_response_gets_values_by_rows_in_blocks():
    doors()
    for parameters, stimulus, *_ in calls("response"):
        m = len(parameters["gain"])
        shapes = {name: value.shape for name, value in parameters.items()}
        assert shapes == {"gain": (m, 6), "bias": (1, 1, 3), "reach": (1, 1)}
        assert {name: value.shape for name, value in stimulus.items()} == {"offset": (6,)}
    assert max(len(parameters["gain"]) for parameters, *_ in calls("response")) == 24 // 6


def test_a_free_parameter_is_a_column_and_shares_have_one_more_axis():
    model = ThreeDoors(gain=pc.Uniform(0, 2), bias=pc.Dirichlet([2, 2, 2]))
    model.simulate(pointer=[0, 1, 4], participants=5)
    ((parameters, *_),) = calls("response")
    assert (parameters["gain"].shape, parameters["bias"].shape) == ((5, 1), (5, 1, 3))


def test_hooks_see_the_labels_priors_and_settings_of_the_fit():
    model = doors(unit=0.5).model
    gain = pc.Finite(GAINS)
    seen = [given[2:] for given in calls("response")]
    for labels, priors, settings in [*seen, (model.labels, model.priors, model.settings)]:
        assert labels == {"outcome": DOORS, "bias": DOORS}
        assert list(priors) == ["gain[a]", "gain[b]", "bias", "reach"]
        assert (priors["gain[a]"], priors["gain[b]"], priors["reach"]) == (gain, gain, 2)
        assert settings == {"rule": "exact", "unit": 0.5}


def test_fitting_leaves_the_declared_model_as_it_was():
    model = ThreeDoors()
    model.fit(CHOICES, **{role: role for role in CHOICES})
    assert (model.labels, list(model.parameters)) == ({}, ["gain", "bias", "reach"])
    assert callable(model.priors["reach"])


def test_prepare_sees_no_outcomes_and_in_a_prediction_also_the_fitted_rows():
    fit = doors()
    for stimulus, seen in calls("prepare"):
        assert stimulus.keys() == seen.keys() == {"pointer", "cue"}
        assert sorted(stimulus["pointer"]) == sorted(seen["pointer"]) == [0, 0, 0, 2, 4, 4]
    CALLS.clear()
    fit.predictive(pointer=[7, 9], cue="a")
    ((stimulus, seen),) = calls("prepare")
    assert (stimulus["pointer"].tolist(), len(seen["pointer"])) == ([7, 9], 6)


def test_prepare_sees_one_group_at_a_time():
    ThreeDoors().fit(CHOICES, outcome="outcome", pointer="pointer", by="cue")
    seen = {tuple(sorted(seen["pointer"])) for _, seen in calls("prepare")}
    assert seen == {(0, 2, 4), (0, 0, 4)}


def test_log_likelihood_gets_prepared_rows_with_numbered_outcomes():
    doors()
    for _, trials in calls("log_likelihood"):
        assert trials.keys() == {"offset", "outcome", "trials"}
        rows = zip(trials["offset"], trials["outcome"], trials["trials"], strict=True)
        assert set(rows) == {(-2, 2, 3), (0, 0, 2), (2, 0, 4), (-2, 2, 1), (-2, 0, 2), (2, 0, 1)}


def test_derived_gets_a_name_for_each_label_and_outcome_labels_gets_the_data():
    assert doors().summary()["parameter"].to_list()[-1] == "total"
    for (parameters,) in calls("derived"):
        assert parameters.keys() == {"gain[a]", "gain[b]", "bias", "reach"}
        assert parameters["gain[a]"].shape == parameters["gain[b]"].shape
        assert parameters["gain[a]"].ndim == 1
    assert set(calls("outcome_labels")[0][0]["outcome"]) == {"left", "right"}


def test_names_options_and_unused_parameters():
    assert (ThreeDoors.name, Follower.name) == ("three-doors", "follower")
    assert "lapse" in ThreeDoors(rule="lapsing").priors
    with pytest.raises(pc.ParameterError, match="has no lapse"):
        ThreeDoors(lapse=0.2)
    with pytest.raises(pc.ParameterError, match="Did you mean 'lapsing'"):
        ThreeDoors(rule="lapsin")


def test_the_example_is_the_default_design():
    made = ThreeDoors(gain=1).simulate(repeat=500)
    assert made["trials"].sum() == 20_000
    for pointer in (0, 4):
        rows = made.filter(pointer=pointer)
        shares = [rows.filter(outcome=door)["trials"].sum() / 10_000 for door in DOORS]
        assert_allclose(shares, chances(1, pointer), atol=0.015)


class Follower(pc.Model):
    """An estimate that follows the running sum of what was seen."""

    parameters = {"weight": pc.Parameter(pc.Flat())}
    columns = {"outcome": pc.Input("number"), "step": pc.Input("number")}
    ordered = True
    example_arguments = {"weight": 3}

    def response(self, parameters, stimulus):
        return pc.Normal(parameters["weight"] * np.cumsum(stimulus["step"]), 0.5)


def test_ordered_rows_keep_their_order_and_a_missing_outcome_keeps_its_stimulus():
    fit = Follower(weight=pc.Normal(0, 2)).fit([2.5, None, 1.5, 1.5], step=[2, 1, -1, -1])
    sums, y = np.array([2, 2, 1]), [2.5, 1.5, 1.5]
    evidence = stats.multivariate_normal(cov=4 * np.outer(sums, sums) + np.eye(3) / 4).logpdf(y)
    weight = 4 * sums @ y / (4 * sums @ sums + 1 / 4)
    assert (fit.n, fit.log_evidence) == pytest.approx((3, evidence))
    assert fit.posterior["weight"].mean() == pytest.approx(weight)
    assert_allclose(fit.predictive(step=[4, 1]).mean(), weight * np.array([5, 6]), rtol=1e-3)


def test_example_arguments_serve_only_where_no_prior_was_given():
    for model, weight in ((Follower(), 3), (Follower(weight=-1), -1)):
        assert_allclose(
            model.simulate(step=[100, 100])["outcome"], [100 * weight, 200 * weight], 0.02
        )


class Precision(ConjugateModel):
    """The precision of measurements about zero, which also keeps the largest of them."""

    parameters = {"precision": pc.Parameter(pc.Gamma(2, 3), low=0)}
    columns = {"outcome": pc.Input("number")}
    conjugates = {"precision": pc.Gamma}

    def response(self, parameters, stimulus):
        return pc.Normal(0, parameters["precision"] ** -0.5)

    def aggregation(self, roles):
        return {"keys": list(roles)}

    def statistics(self, totals):
        n, y = totals["rows"], totals["outcome"]
        return {"n": n, "sum": n * y, "squares": n * y**2, "largest": np.abs(y)}

    def merge(self, s, index, size):
        largest = np.zeros(size)
        np.maximum.at(largest, index, s["largest"])
        return super().merge(s, index, size) | {"largest": largest}

    def log_kernel(self, parameters, s):
        precision = parameters["precision"]
        return (s["n"] * np.log(precision) - precision * s["squares"]) / 2

    def log_offset(self, s):
        return -s["n"] * np.log(2 * np.pi) / 2

    def maximum_likelihood(self, s):
        return {"precision": s["n"] / np.where(s["n"] > 0, s["squares"], np.nan)}

    def posterior(self, prior, s):
        CALLS.append(("posterior", s))
        return pc.Gamma(prior.shape + s["n"] / 2, prior.rate + s["squares"] / 2)

    def predictive(self, belief, future):
        return pc.StudentT(2 * belief.shape, 0, np.sqrt(belief.rate / belief.shape))

    def observed(self, s):
        return {"sum": s["sum"], "squares": s["squares"]}


Y = np.array([1, -2, 1, 0.5, 3])


def test_a_conjugate_model_gives_the_closed_forms_for_each_group():
    fit = Precision().fit(Y, by=list("aaabb"))
    assert (fit.engine, fit.posterior["precision"]) == ("conjugate", pc.Gamma([3.5, 3], [6, 7.625]))
    evidences = [
        stats.multivariate_t(shape=1.5 * np.eye(len(y)), df=4).logpdf(y) for y in (Y[:3], Y[3:])
    ]
    assert_allclose(fit.log_evidence, evidences)
    assert_allclose(fit.ml["precision"], [3 / 6, 2 / 9.25])
    assert fit["a"].log_likelihood(precision=4) == pytest.approx(
        stats.norm.logpdf(Y[:3], 0, 0.5).sum()
    )
    assert fit["a"].predictive().cdf(1) == pytest.approx(stats.t.cdf(1, 7, 0, (6 / 3.5) ** 0.5))
    assert Precision().prior_predictive().cdf(1) == pytest.approx(stats.t.cdf(1, 4, 0, 1.5**0.5))


def test_a_conjugate_model_merges_its_statistics_when_saved_and_updated(tmp_path):
    Precision().fit(Y[:3]).save(tmp_path / "part.fit")
    fit = pc.load(tmp_path / "part.fit", Precision).update(Y[3:])
    assert fit.posterior["precision"] == pc.Gamma(4.5, 10.625)
    statistics = {name: value.tolist() for name, value in calls("posterior")[-1][0].items()}
    assert statistics == {"n": [5], "sum": [3.5], "squares": [15.25], "largest": [3]}


@pytest.mark.parametrize(
    ("prior", "density", "low", "engine"),
    [
        (
            pc.Gamma(2, 3).truncated(0.5),
            lambda x: 9 * x * np.exp(1.5 - 3 * x) / 2.5,
            0.5,
            "conjugate",
        ),
        (pc.LogNormal(0, 1), stats.lognorm(1).pdf, 0, "integrate"),
    ],
)
def test_a_conjugate_model_takes_other_priors(prior, density, low, engine):
    def joint(x, power):
        return x**power * density(x) * stats.norm.pdf(Y, 0, x**-0.5).prod()

    total, first = (integrate.quad(joint, low, 20, args=k, epsabs=0)[0] for k in (0, 1))
    fit = Precision(precision=prior).fit(Y)
    assert (fit.engine, fit.log_evidence) == (engine, pytest.approx(np.log(total)))
    assert fit.posterior["precision"].mean() == pytest.approx(first / total)


def test_observed_tells_whether_two_fits_are_of_the_same_data():
    fit = Precision().fit(Y)
    found = pc.compare({"free": fit, "unit": Precision(precision=1).fit(Y[::-1])})
    expected = (
        stats.multivariate_t(shape=1.5 * np.eye(5), df=4).logpdf(Y) - stats.norm.logpdf(Y).sum()
    )
    assert found.bayes_factor("free", "unit").log_bf10 == pytest.approx(expected)
    with pytest.raises(pc.PseudocountError, match="different data"):
        pc.compare({"these": fit, "others": Precision().fit(-Y)})


def curve(seed):
    model = pc.models.Psychometric(lapse=0.02, guess=0.02)
    return model.fit([2, 5, 10, 15, 18], trials=20, level=[-2, -1, 0, 1, 2], seed=seed)


def coins():
    return pc.models.Proportion().fit([1, 5, 9], trials=10, by=[1, 2, 3], pool=True)


#: What the first release gave with a seed of 0. A paper that names its seed must get it again.
SEEDED = {
    "simulate": (lambda seed: ThreeDoors().simulate(seed=seed)["trials"][:4], [10, 9, 1, 10]),
    "pooled-draws": (
        lambda seed: coins().draws(2, seed=seed)["theta"][0],
        [0.3350493, 0.7161751, 0.9825869],
    ),
    "check": (
        lambda seed: pc.check(pc.models.Mean().fit(Y), seed=seed).summary()["predicted"],
        [0.7782915, 1.8073833],
    ),
    "recover": (
        lambda seed: pc.recover(Precision(), participants=3, seed=seed).estimates()["estimate"],
        [0.7393828, 0.8334866, 0.1892182],
    ),
}


def test_a_sampled_integral_is_within_its_error_of_the_first_release():
    assert_allclose(curve(0).posterior["width"].mean(), 5.3634894, rtol=0.005)
    fit = pc.models.Mean(mu=pc.Cauchy(0, 1), sigma=pc.HalfNormal(3)).fit([1, 3, 4, 8])
    assert_allclose(fit.log_evidence, -12.4581951, atol=0.01)


@pytest.mark.parametrize("name", SEEDED)
def test_a_seed_gives_what_it_gave_in_the_first_release(name):
    result, expected = SEEDED[name]
    assert_allclose(result(0), expected, rtol=0, atol=1e-5)
    assert not np.allclose(result(1), expected, rtol=0, atol=1e-4)
