"""The order of a labelled outcome is declared, or else stated."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import pseudocount as pc
from pseudocount.models import GCM, BeliefUpdating, Categories

SCALE, SAID = ["never", "sometimes", "always"], ["never", "sometimes", *["always"] * 3]


class Often(pc.Model):
    parameters = {"p": pc.Parameter(pc.Beta(1, 1), low=0, high=1)}
    columns = {"outcome": pc.Input("label")}

    def response(self, parameters, stimulus):
        p = parameters["p"]
        return pc.Categorical(np.stack([(1 - p) ** 2, 2 * p * (1 - p), p**2], axis=-1))


class Steps(Often):
    def response(self, parameters, stimulus):
        return pc.Binomial(2, parameters["p"])


def test_a_declared_order_survives_saving_updating_and_simulating(tmp_path):
    Often(categories=SCALE).fit(SAID[2:]).save(tmp_path / "a.fit")
    fit = pc.load(tmp_path / "a.fit", Often).update(SAID[:2])
    assert (fit.posterior["p"].mean(), fit.notices) == (pytest.approx(8 / 12), ())
    assert pc.sensitivity(fit, p=[pc.Beta(2, 2)])["mean"][0] == pytest.approx(9 / 14)
    assert set(fit.model.replace(p=1).simulate()["outcome"]) == {"always"}
    with pytest.raises(pc.DataError, match="'rarely', which is not a declared one"):
        fit.update(["rarely"])
    with pytest.raises(pc.ParameterError, match="declared twice"):
        Often(categories=[*SCALE, "never"]).fit(SAID)


@pytest.mark.parametrize("kind", [Often, Steps])
@pytest.mark.parametrize("said", [SAID[1:], [*SAID, "rarely"]])
def test_a_response_needs_one_entry_for_each_label(kind, said):
    with pytest.raises(pc.ParameterError, match=r"chances of 3 outcomes.*--categories"):
        kind().fit(said)


def test_predictions_and_simulations_need_the_labels_too():
    with pytest.raises(pc.ParameterError, match="chances of 3 outcomes"):
        Often(p=0.5, categories=SCALE[:2]).predict()
    with pytest.raises(pc.ParameterError, match="need labels"):
        Often().simulate()


def test_a_guessed_order_is_stated_where_it_matters():
    mixed = pc.Mixture([pc.Dirichlet([1, 1, 1]), pc.Dirichlet([1, 1, 4])])
    unequal = [Categories(theta=v) for v in (pc.Dirichlet([1, 2, 5]), [0.2, 0.3, 0.5], mixed)]
    for model in (Often(), *unequal):
        (notice,) = model.fit(SAID).notices
        assert "always, never, sometimes" in notice and "--categories" in notice
    even = Categories(concentration=2).fit(SAID)
    assert even.notices == ()
    assert "'always', 'never', 'sometimes'" in pc.bayes_factor(even, theta=[0.2, 0.3, 0.5]).h0
    fit = Categories(theta=pc.Dirichlet([1, 2, 5]), categories=SCALE).fit(SAID)
    assert (fit.posterior["theta"], fit.notices) == (pc.Dirichlet([2, 3, 8]), ())


def test_exemplar_models_take_the_order_too():
    def fit(**arguments):
        model = GCM(c=1, attention=[0.5, 0.5], **arguments)
        return model.fit([*"BA"], stimulus=np.array([[0, 0], [1, 1]]), category=[*"BA"])

    declared = fit(bias=[0.8, 0.2], categories=["B", "A"])
    assert declared.log_evidence == pytest.approx(-np.log((1 + 0.25 / np.e) * (1 + 4 / np.e)))
    expected = 1 / (1 + 0.25 / np.e)
    assert declared.predictive(stimulus=[0, 0]).mean() == pytest.approx([expected, 1 - expected])
    assert not declared.notices and "sorted order: A, B" in fit(bias=[0.8, 0.2]).notices[-1]
    with pytest.raises(pc.DataError, match="no stimulus is trained as 'C'"):
        fit(bias=[0.6, 0.2, 0.2], categories=[*"BAC"])


def test_a_models_own_use_of_the_name_wins(tmp_path):
    class WithOption(Often):
        options = {"categories": pc.Option(3, type=int)}

    class WithColumn(Often):
        columns = {**Often.columns, "categories": pc.Input("count", default=3)}

    class WithArgument(Often):
        def __init__(self, categories=3, p=None):
            super().__init__(p=p)

    fits = WithOption(categories=7).fit(SAID), WithColumn().fit(SAID, categories=7)
    for fit in (*fits, WithArgument(7).replace().fit(SAID)):
        fit.save(tmp_path / "a.fit")
        assert pc.load(tmp_path / "a.fit", type(fit.model)).ml["p"] == pytest.approx(0.3)
    assert all("outcome_labels" in fit.notices[0] for fit in fits)


@pytest.mark.parametrize(("unit", "top"), [("probability", 1), ("percent", 100)])
def test_choices_in_place_of_ratings_get_a_warning(unit, top):
    model = BeliefUpdating(prior_weight=1, evidence_weight=1, unit=unit, rate_unit="probability")
    rates = {"base_rate": 0.4, "hit_rate": 0.8, "false_alarm_rate": 0.1}
    with pytest.warns(pc.PseudocountWarning, match=f"all 4 answers are 0 or {top} and look like"):
        model.fit([0, top, top, 0], draw=[0, 1, 0, 1], **rates)


def test_the_command_line_states_the_order_and_takes_it(run, rows, refused):
    imports = "import numpy as np\nimport pseudocount as pc\n"
    Path("own.py").write_text(imports + inspect.getsource(Often))
    Path("d.csv").write_text("\n".join(["outcome", *SAID]))
    order = f"--categories {','.join(SCALE)}"
    for line in ("fit own.py d.csv", "fit categories d.csv --prior 'theta=dirichlet(1, 2, 5)'"):
        assert "sorted order: always, never, sometimes" in run(line).stderr
        assert "sorted" not in run(f"{line} {order}").stderr
    assert rows(f"fit own.py d.csv {order}")[0]["ml"] == pytest.approx(0.7)
    assert "--categories" in refused("fit own.py d.csv --where outcome!=never")
    assert order in run(f"simulate own.py {order}").stderr
