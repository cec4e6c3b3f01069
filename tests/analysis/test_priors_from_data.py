"""An evidence that rests on a prior set from the data says so, and says how to state that prior."""

import html
import re
import shlex
import warnings

import numpy as np
import pytest

import pseudocount as pc
from pseudocount.cli.priors import assignments, parse
from pseudocount.core.declare.priors import written
from pseudocount.core.fit.from_data import priors_from_data
from pseudocount.core.problem.simulation import simulate
from pseudocount.core.record import record
from pseudocount.models import GCM, CausalLearning, Mean, Proportion, Psychometric, Rate

K, X = [21, 23, 27, 34, 38, 40], [0.1, 0.2, 0.3, 0.4, 0.5, 0.7]
MODEL = Psychometric(alternatives=2, lapse=0.02, width=0.3)
NULL, SAID = {"threshold": 0.45}, "rests on priors set from the data"
PEOPLE = {"outcome": [*K, 18, *K[1:]], "level": X + X, "who": [*"aaaaaabbbbbb"]}


def warned(function):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(), [str(one.message) for one in caught if SAID in str(one.message)]


def stated(note):
    """The priors that a note gives, by its flags and by its keywords."""
    flags, keywords = re.search(r"(--prior .*) \(in Python, (.*)\)", note).groups()
    return assignments(shlex.split(flags)[1::2], "", ""), eval(f"dict({keywords})", {"pc": pc})


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(K, level=X, trials=40)


def test_the_stated_prior_gives_the_same_factor_and_no_notice(fit, tmp_path):
    fit.save(tmp_path / "curve.fit")
    for own in (fit, pc.load(tmp_path / "curve.fit")):
        factor, said = warned(lambda own=own: pc.bayes_factor(own, **NULL))
        assert said == [factor.note] and factor.note in repr(factor)
    flags, keywords = stated(factor.note)
    assert flags == keywords == {"threshold": fit.model.priors["threshold"]}
    again = MODEL.replace(**flags).fit(K, level=X, trials=40)
    fixed, said = warned(lambda: pc.bayes_factor(again, **NULL))
    assert (fixed.log_bf10, fixed.note, said) == (factor.log_bf10, "", [])


def test_every_table_says_so_and_warns_once(fit):
    tables = [
        lambda: fit.summary(null=NULL),
        lambda: pc.sensitivity(fit, null=NULL),
        lambda: pc.sensitivity(fit, null=NULL, width=[0.2, 0.4]),
        lambda: pc.sequential(MODEL, K[:3], level=X[:3], trials=40, null=NULL).summary(),
    ]
    for make in tables:
        table, said = warned(make)
        assert len(said) == 1 and all(SAID in note for note in table["note"])
    assert not warned(lambda: pc.sensitivity(fit, null=NULL, threshold=[pc.Normal(0, 1)]))[1]
    assert not warned(lambda: pc.sensitivity(fit))[1]


def test_comparisons_and_reports_say_so_without_a_doubt(fit, tmp_path):
    models = {"free": MODEL, "held": MODEL.replace(**NULL)}
    fits = {k: model.fit(PEOPLE, trials=40, by="who") for k, model in models.items()}
    result, said = warned(lambda: pc.compare(fits))
    assert len(said) == 1 and "for free, --prior" in said[0] and said[0] in repr(result)
    assert [SAID in note for note in result.summary()["note"]] == [True, False] * 2
    assert SAID in result.total().bayes_factor("free", "held").note
    selection = result.random_effects()
    assert said[0] in selection.note and said[0] in repr(selection)
    for shown, more in ((result, {}), (selection, {}), (fit, {"null": NULL})):
        pc.report(shown, tmp_path / "page.html", **more)
        page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
        assert "--prior 'threshold=Uniform(" in page
        assert "unreliable" not in page and "no reliable" not in page.lower()


def test_the_command_line(run, tmp_path):
    lines = [f"{k},{x},40" for k, x in zip(K, X, strict=True)]
    (tmp_path / "curve.csv").write_text("\n".join(["outcome,level,n", *lines]))
    line = "fit psychometric curve.csv --trials n --alternatives 2 --prior lapse=0 "
    line += "--null threshold=0.45 --format csv "
    first = run(line)
    assert first.stderr.count(SAID) == 1
    second = run(line + re.search(r"--prior .*(?= \(in Python)", first.stderr)[0])
    assert SAID not in second.output
    assert first.stdout.split(",")[-1] == second.stdout.split(",")[-1]


def test_pooled_fits(tmp_path):
    data = {"outcome": [1, 3, 4, 9, 2, 7], "who": [*"aabbcc"]}
    for model, names in ((Rate, {"mean"}), (Mean, {"mean", "tau", "sigma"})):
        model().fit(data, by="who", pool=True).save(tmp_path / "pooled.fit")
        pooled = pc.load(tmp_path / "pooled.fit")
        flags, keywords = stated(pc.compare({"a": pooled, "b": pooled}).bayes_factor("a", "b").note)
        assert flags.keys() == names
        pool = keywords.pop("pool")
        again = model(**keywords).fit(data, by="who", pool=pool)
        assert again.log_evidence == pooled.log_evidence and not priors_from_data(record(again))
    assert not priors_from_data(record(Proportion().fit(data, trials=10, by="who", pool=True)))


def test_options_categories_and_dimensions_are_not_data():
    for model, names in (
        (GCM(), {"c"}),
        (GCM(rule="probit", c=1, attention=0.5), {"criterion", "noise"}),
        (CausalLearning(), set()),
        (Psychometric(threshold=4, width=3), set()),
        (pc.models.Categories(categories=["a", "b"]), set()),
    ):
        made = simulate(model)
        fit = model.fit(made.data, **made.arguments, tolerance=1)
        assert priors_from_data(record(fit)).keys() == names


@pytest.mark.parametrize(
    ("scale", "from_data"),
    [
        (lambda data: 2 if np.all(data["x"] == 0) else 1, True),
        (lambda data: len(data["x"]), True),
        (lambda data: len(data["block"]), True),
        (lambda data: data["trials"].sum(), True),
        (lambda data: data["x"].shape[1] + len(set(data["block"])), False),
    ],
)
def test_a_users_own_default(scale, from_data):
    class Own(pc.Model):
        parameters = {"a": pc.Parameter(lambda data: pc.Normal(0, scale(data)))}
        columns = {
            "outcome": pc.Input("binary"),
            "x": pc.Input("number", many=True),
            "block": pc.Input("label"),
        }

        def response(self, parameters, stimulus):
            return pc.Bernoulli.from_logit(parameters["a"] * stimulus["x"][:, 0])

    fit = Own().fit([1, 0, 1], x=np.array([[1, 2], [3, 4], [5, 6]]), block=[*"aab"])
    assert (SAID in pc.bayes_factor(fit, a=0).note) == from_data


@pytest.mark.parametrize(
    "prior",
    [
        pc.LogNormal(np.log(1 / 3), 1e-7),
        pc.Dirichlet(np.arange(1, 12) / 7),
        pc.Normal(0.1 + 0.2, 1e22).truncated(low=-1 / 3),
        pc.Mixture([1 / 3, pc.Beta(2, 2).truncated(high=0.7)]),
        pc.Finite([1 / 7, 2]),
    ],
)
def test_a_written_prior_is_read_back(prior):
    assert parse(written(prior)) == prior == eval(written(prior, python=True), {"pc": pc})
