"""GCM and Prototype: a plain implementation, published values, and the codings of an outcome."""

import itertools
import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import pseudocount as pc
from pseudocount.core.problem.problem import from_response
from pseudocount.core.record import record
from pseudocount.models import GCM, Prototype

ITEMS = [(0, 0), (1, 0.5), (0.5, 2), (3, 1), (2, 3), (1.5, 1.5)]
TRAINED = ["A", "A", "A", "B", "B", ""]
HITS = [9, 8, 7, 2, 0, 6]
COUNTS = {"stimulus": np.array(ITEMS), "category": TRAINED, "outcome": HITS, "n": [10] * 6}
KNOWN = {"c": 1.3, "attention": [0.7, 0.3], "bias": [0.4, 0.6]}
KRUSCHKE = {
    "outcome": "chose_a",
    "trials": "n",
    "stimulus": ["dim1", "dim2"],
    "category": "trained_category",
}


def sums(model, item, trained, c, attention, r=1, p=1):
    found = []
    for label in sorted(set(trained) - {""}):
        points = [x for x, own in zip(ITEMS, trained, strict=True) if own == label]
        if model is Prototype:
            points = [[sum(axis) / len(points) for axis in zip(*points, strict=True)]]
        distances = [
            sum(w * abs(a - b) ** r for w, a, b in zip(attention, item, x, strict=True)) ** (1 / r)
            for x in points
        ]
        found.append(sum(math.exp(-c * d**p) for d in distances))
    return np.array(found)


def chance(item):
    weights = sums(GCM, item, TRAINED, 1.3, [0.7, 0.3]) * [0.4, 0.6]
    return weights / weights.sum()


EXPECTED = sum(np.log(chance(x)) @ [k, 10 - k] for x, k in zip(ITEMS, HITS, strict=True))


def trial_rows(first, second, categories=("A", "B")):
    names = dict(zip("AB", categories, strict=True))
    return {
        "stimulus": np.repeat(ITEMS, 10, axis=0),
        "category": [names.get(label) for label in TRAINED for _ in range(10)],
        "outcome": [first if i < k else second for k in HITS for i in range(10)],
    }


@pytest.mark.parametrize(
    ("model", "r", "p"), [*itertools.product([GCM, Prototype], [1, 2], [1, 2])]
)
def test_every_form_equals_a_plain_implementation(model, r, p):
    given = {"c": 1.3, "attention": [0.7, 0.3], "distance": ["city-block", "euclidean"][r - 1]}
    given["similarity"] = ["exponential", "gaussian"][p - 1]
    three, bias = ["A", "A", "C", "B", "B", ""], [0.2, 0.5, 0.3]
    scaling = {"scaling": 2.5} if model is GCM else {}
    weights = np.array([sums(model, x, three, 1.3, [0.7, 0.3], r, p) for x in ITEMS])
    weights = bias * weights ** scaling.get("scaling", 1)
    expected = weights / weights.sum(axis=1, keepdims=True)
    ratio = model(**given, **scaling, bias=bias)
    assert_allclose(ratio.predict(stimulus=ITEMS, category=three).mean(), expected)
    fit = ratio.fit(list("ABCBAC"), stimulus=ITEMS, category=three)
    assert fit.log_evidence == approx(np.log(expected[range(6), [0, 1, 2, 1, 0, 2]]).sum())

    leads = [sums(model, x, TRAINED, 1.3, [0.7, 0.3], r, p) @ [1, -1] for x in ITEMS]
    expected = [math.erfc((0.2 - lead) / 0.8 / 2**0.5) / 2 for lead in leads]
    probit = model(**given, rule="probit", criterion=0.2, noise=0.8)
    assert_allclose(probit.predict(stimulus=ITEMS, category=TRAINED).mean()[:, 0], expected)


def test_kruschke_1993(public_data):
    model = GCM(c=pc.Uniform(0, 5), attention=pc.Dirichlet([1, 1]), bias=0.5, distance="city-block")
    path = public_data / "gcm/kruschke1993_pooled.csv"
    fit = model.fit(path, **KRUSCHKE)
    c, w = fit.posterior["c"], fit.posterior["attention[dim1]"]
    assert [c.mean(), c.std(), w.mean(), w.std()] == approx([0.980, 0.040, 0.584, 0.029], abs=1e-3)
    assert [fit.ml["c"], fit.ml["attention[dim1]"]] == approx([0.9804, 0.5843], abs=1e-4)
    assert pc.bayes_factor(fit, attention=0.5).bf10 == approx(4.394, rel=0.004)
    even = model.replace(attention=[0.5, 0.5]).fit(path, **KRUSCHKE)
    orders = sum(math.log(math.comb(320, k)) for k in (245, 218, 255, 126, 182, 71, 102, 65))
    assert [fit.log_evidence + orders, even.log_evidence + orders] == approx(
        [-42.749, -44.229], abs=0.004
    )


def test_nosofsky_1991(public_data):
    priors = {"c": pc.Uniform(0, 10), "noise": pc.Uniform(0, 10), "criterion": pc.Uniform(-5, 5)}
    fit = GCM(**priors, rule="probit", distance="euclidean").fit(
        public_data / "gcm/nosofsky1991_faces.csv",
        outcome="learners_chose_a",
        trials="learners_n",
        stimulus=["eye_height", "eye_separation", "nose_length", "mouth_height"],
        category="trained_category",
    )
    assert fit.reliable
    assert fit.ml["attention"] == approx([0.3713, 0.0054, 0.6107, 0.0126], abs=1e-4)
    assert [fit.ml[name] for name in priors] == approx([2.5456, 1.1541, 0.0793], abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("data", "counted"),
    [
        (trial_rows("A", "B"), None),
        (trial_rows("a", "b "), "B"),
        (trial_rows(1, 0), None),
        (trial_rows(True, False), None),
        (trial_rows(0, 1), "B"),
        (trial_rows(1, 2, (1, 2)), None),
        (trial_rows(1, 0, (1, 2)), None),
        (trial_rows(0, 1, (0, 1)), None),
        (trial_rows(1, 0, (0, 1)), 0),
        (COUNTS, None),
        (COUNTS | {"outcome": [10 - k for k in HITS]}, "B"),
    ],
)
def test_every_coding_of_the_outcome_gives_the_same(data, counted):
    fit = GCM(**KNOWN, counted=counted).fit(data, trials="n" if "n" in data else None)
    assert fit.n == 60 and fit.log_evidence == approx(EXPECTED)
    assert fit.predictive(stimulus=[[2, 2], [0, 1]]).mean() == approx(
        np.array([chance((2, 2)), chance((0, 1))])
    )


def test_repeated_counts_add_up_and_exemplars_count_once():
    twice = {k: np.concatenate([v, v, v[:1]]) for k, v in COUNTS.items()}
    fit = GCM(**KNOWN).fit(twice, trials="n")
    assert fit.log_evidence == approx(2 * EXPECTED + np.log(chance(ITEMS[0])) @ [9, 1])


def test_a_coding_that_may_be_reversed_or_accuracy_is_never_silent():
    accuracy = COUNTS | {"outcome": [9, 8, 7, 8, 10, None]}
    for data, more in [(trial_rows(0, 1), {}), (accuracy, {"trials": "n"})]:
        with pytest.warns(pc.PseudocountWarning, match="count choices of 'A'"):
            GCM(**KNOWN).fit(data, **more)
    with pytest.warns(pc.PseudocountWarning, match="read as the category chosen"):
        GCM(**KNOWN).fit(trial_rows(1, 0, (0, 1)))
    numbered = COUNTS | {"category": [1, 1, 1, 2, 2, None], "outcome": [1, 1, 1, 2, 2, 1]}
    with pytest.warns(pc.PseudocountWarning, match="read as the category chosen"):
        GCM(**KNOWN).fit(numbered, trials="n")
    with pytest.warns(pc.PseudocountWarning, match="'test' is taken as a trained category"):
        GCM(c=1, attention=0.5, bias=[0.3, 0.3, 0.4]).fit(
            list("AAABBA"), stimulus=ITEMS, category=[*TRAINED[:5], "test"]
        )


def test_exemplars_need_no_answers_and_last_through_an_update(tmp_path):
    unanswered = COUNTS | {"outcome": [None] * 5 + [6], "n": [None] * 5 + [10]}
    model = GCM(**KNOWN, counted="A")
    model.fit(unanswered, trials="n").save(tmp_path / "a.fit")
    more = {"stimulus": np.array([[2, 2]]), "category": [""], "outcome": [1], "n": [3]}
    fit = pc.load(tmp_path / "a.fit").update(more)
    assert fit.n == 13
    assert fit.log_evidence == approx(
        np.log(chance(ITEMS[5])) @ [6, 4] + np.log(chance((2, 2))) @ [1, 2]
    )
    made = model.simulate(stimulus=ITEMS, category=TRAINED, trials=[0] * 5 + [10])
    assert set(made["category"]) == {"A", "B", ""} and made["trials"].sum() == 10


def test_each_group_has_its_own_exemplars():
    data = {"id": [1, 1, 2, 2], "x": [0, 1, 0, 2], "category": [*"ABBA"], "outcome": [*"ABAB"]}
    fit = GCM(c=1, bias=0.5).fit(data, stimulus="x", by="id")
    assert fit.log_evidence == approx(-2 * np.log1p(np.exp([-1, 2])))
    assert fit.predictive(stimulus=0).mean()[:, 0] == approx(1 / (1 + np.exp([-1, 2])))
    assert fit[1].predictive(stimulus=[0, 0.5]).mean()[:, 0] == approx([1 / (1 + 1 / np.e), 0.5])


def test_a_far_stimulus_does_not_underflow():
    fit = GCM(c=500, bias=0.5).fit(["A"] * 3, stimulus=[0, 2, 1000], category=["A", "B", ""])
    assert fit.log_evidence == approx(-2000)


@pytest.mark.parametrize("similarity", ["exponential", "gaussian"])
def test_default_priors_follow_the_unit(similarity):
    model = GCM(similarity=similarity)
    one, other = (
        model.fit(COUNTS | {"stimulus": unit * COUNTS["stimulus"]}, trials="n") for unit in (1, 300)
    )
    assert one.log_evidence == approx(other.log_evidence, abs=0.01)


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        ({}, {"outcome": [11, 8, 7, 2, 0, 6]}, "nor a count out of 10"),
        ({}, {"outcome": [0.9, 0.8, 0.7, 0.2, 0, 0.6]}, "not one of the trained categories"),
        ({}, {"outcome": [*"AAABBC"]}, "holds 'C'"),
        ({}, {"category": [*"AAABBC"]}, "need two categories"),
        ({}, {"category": [*"AAAAAA"]}, "two or more categories"),
        ({}, {"category": [*"AAaBBB"]}, "spelt in two ways"),
        ({}, {"category": [0, 0, 0, 1, 1, None]}, "unclear which one"),
        ({}, {"stimulus": [0, 1, 2, 2, 3, 4]}, "more than one category"),
        ({"counted": "C"}, {}, "counted is 'C'"),
        ({"rule": "probit"}, {"category": [*"AAABBC"], "outcome": [*"AAABBC"]}, "two categories"),
    ],
)
def test_senseless_data_are_refused(options, changes, message):
    with pytest.raises(pc.DataError, match=message):
        GCM(**options).fit(COUNTS | changes, trials="n")


def test_a_group_without_a_category_and_a_huge_design_are_refused():
    with pytest.raises(pc.DataError, match="trained as 'B' in the group 1"):
        GCM().fit(COUNTS | {"id": [1, 2, 2, 2, 2, 2]}, trials="n", by="id")
    labels = ["A", "B"] * 2500
    with pytest.raises(pc.LimitError, match="5,000 exemplars"):
        GCM().fit(labels, stimulus=range(5000), category=labels)


def test_the_command(run, public_data):
    result = run(
        f"fit gcm {public_data}/gcm/kruschke1993_pooled.csv --outcome chose_a --trials n "
        "--stimulus dim1,dim2 --category trained_category --prior 'c=uniform(0, 5)' "
        "--prior bias=0.5 --null attention=0.5 --format json"
    )
    assert json.loads(result.stdout)[0]["log_bf10"] == approx(math.log(4.394), abs=0.004)
    assert "as choices of 'A'" in result.stderr


@pytest.mark.parametrize("similarity", ["exponential", "gaussian"])
@pytest.mark.parametrize("distance", ["city-block", "euclidean"])
@pytest.mark.parametrize("kind", [GCM, Prototype])
def test_the_fast_likelihood_is_that_of_the_response_near_and_far(kind, distance, similarity):
    model = kind(**KNOWN, distance=distance, similarity=similarity)
    problem = record(model.fit(COUNTS, trials="n")).problem
    rng, free = np.random.default_rng(0), {}
    for name in ["c", "scaling"] if kind is GCM else ["c"]:
        free[name] = np.append(rng.lognormal(0, 3, 300), rng.choice([1e-100, 1, 1e100], 100))
    free |= {name: rng.dirichlet([0.3, 0.3], 400) for name in ("attention", "bias")}
    problem = problem.holding(
        {k: pc.Dirichlet([1, 1]) if v.ndim > 1 else pc.Exponential(1) for k, v in free.items()}
    )
    group = next(problem.each_group())
    expected = from_response(problem.model, group).function(free)
    assert np.isfinite(expected).all()
    assert_allclose(problem.likelihood(group).function(free), expected, rtol=1e-10)
