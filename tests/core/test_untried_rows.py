"""A row with no trials is no data."""

import numpy as np
import pytest
from scipy import stats

import pseudocount as pc
from pseudocount.models import GCM, Categories, Proportion, Psychometric

K, X = [21, 23, 27, 34, 38, 40], [1, 2, 3, 4, 5, 6]
CURVE = Psychometric(alternatives=2, lapse=0.02)
POINTS = [[0, 0], [0, 1], [1, 0], [1, 2], [2, 1], [2, 3], [3, 2], [3, 3]]
CHOSEN, TRAINED = [18, 17, 15, 13, 7, 5, 3, 2], list("AAAABBBB")


class Choice(pc.Model):
    parameters = {"lead": pc.Parameter(lambda data: pc.Normal(0, 1 / np.ptp(data["x"])))}
    columns = {"outcome": pc.Input("label"), "x": pc.Input("number")}

    def response(self, parameters, stimulus):
        first = np.arange(len(self.labels["outcome"])) == 0
        x = stimulus["x"] - stimulus["x"].min()
        return pc.Categorical.from_logits((parameters["lead"] * x)[..., None] * first)


def same(one, other):
    return repr(one.model) == repr(other.model) and one.summary().equals(other.summary())


def test_priors_conditions_and_seeds_are_untouched():
    plain = CURVE.fit(K, level=X, trials=40, condition=["a"] * 6)
    padded = CURVE.fit([*K, 0], level=[*X, 100], trials=[40] * 6 + [0], condition=[*"aaaaaab"])
    assert same(plain, padded)
    assert same(plain, plain.update([0], level=[-50], trials=[0], condition=["c"]))
    design = CURVE.fit([0, 0], level=[0, 70], trials=0, condition=["a", "z"])
    assert design.model.priors["threshold[z]"] == pc.Uniform(-35, 105)
    assert same(plain, design.update(K, level=X, trials=40, condition=["a"] * 6))


def test_a_history_is_untouched():
    model = CURVE.replace(width=3)
    plain = pc.sequential(model, K[:3], level=X[:3], trials=40)
    padded = pc.sequential(model, [0, *K[:3]], level=[90, *X[:3]], trials=[0, 40, 40, 40])
    assert plain.summary().equals(padded.summary())


def test_a_group_with_no_trials_keeps_its_row():
    data = {"outcome": [*"abab", "a"], "x": [1, 2, 3, 3, 90], "n": [3, 2, 4, 1, 0]}
    fit = Choice().fit(data | {"who": [*"ppppq"]}, trials="n", by="who")
    assert fit.n.tolist() == [10, 0]
    assert same(fit["p"], Choice().fit([*"abab"], x=[1, 2, 3, 3], trials=[3, 2, 4, 1]))
    assert fit["q"].posterior["lead"].std() == pytest.approx(0.5, rel=1e-4)
    assert fit["q"].log_evidence == pytest.approx(0, abs=1e-6)


def test_a_category_with_no_count_is_declared_and_its_stimulus_is_not_seen():
    fit = Choice().fit([*"abc"], x=[1, 3, -90], trials=[3, 2, 0])
    assert fit.model.labels["outcome"] == ("a", "b", "c")
    assert fit.model.priors["lead"] == pc.Normal(0, 0.5)
    assert fit.log_likelihood(lead=1) == pytest.approx(-3 * np.log(3) - 2 * np.log(2 + np.e**2))
    assert Categories().fit({"a": 3, "b": 0}).posterior["theta"] == pc.Dirichlet([4, 1])


@pytest.mark.filterwarnings("ignore:threshold is pressed")
def test_a_users_prepare_sees_the_row_though_it_sets_no_prior():
    class Scaled(Psychometric):
        def prepare(self, stimulus, seen):
            return {**stimulus, "level": stimulus["level"] / seen["level"].max()}

    curve = Scaled(width=1, guess=0, lapse=0).fit([1, 0, 0], level=[2, 4, 8], trials=[1, 1, 0])
    assert curve.model.priors["threshold"] == pc.Uniform(1, 5)
    z = 2 * stats.norm.ppf(0.95) * (np.array([2, 4]) / 8 - 1)
    expected = stats.norm.logcdf(z[0]) + stats.norm.logsf(z[1])
    assert curve.log_likelihood(threshold=1) == pytest.approx(expected)


def test_only_a_new_exemplar_counts():
    def fit(*more):
        points, trained = POINTS + [p for p, _ in more], TRAINED + [k for _, k in more]
        return GCM(bias=0.5).fit(
            CHOSEN + [0] * len(more),
            trials=[20] * 8 + [0] * len(more),
            stimulus=np.array(points),
            category=trained,
        )

    plain = fit()
    assert same(plain, fit(([9, 9], ""), ([3, 3], "B")))
    values = {"c": 1, "attention": [0.5, 0.5]}
    stored = np.array([*POINTS, [2, 2]])
    alike = np.exp(-np.abs(stored[:8, None] - stored).sum(axis=-1) / 2)
    p = alike[:, :4].sum(axis=1) / alike.sum(axis=1)
    expected = CHOSEN @ np.log(p) + (20 - np.array(CHOSEN)) @ np.log1p(-p)
    assert fit(([2, 2], "B")).log_likelihood(**values) == pytest.approx(expected)


def test_a_pooled_fit_is_untouched():
    def fit(k, n):
        data = {"outcome": k, "n": n, "who": range(len(k))}
        return Proportion().fit(data, trials="n", by="who", pool=True)

    plain, padded = fit([1, 5, 9], [4, 10, 10]), fit([1, 5, 9, 0], [4, 10, 10, 0])
    assert plain.log_evidence == padded.log_evidence
    assert padded.posterior["theta"].mean()[:3] == pytest.approx(plain.posterior["theta"].mean())
