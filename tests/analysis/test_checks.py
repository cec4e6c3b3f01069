import tracemalloc

import numpy as np
import pytest
from scipy import stats

import pseudocount as pc
from pseudocount.analysis.checking import cells, checks
from pseudocount.models import Categories, Duration, Mean, Proportion, Rate

MANY = {"draws": 40_000}


def rows(fit, **more):
    return pc.check(fit, **MANY | more).summary().to_dicts()


def tail(peer, x, step=0):
    return pytest.approx(min(1, 2 * min(peer.cdf(x), peer.sf(x - step))), abs=0.015)


class Flat(pc.Model):
    parameters = {"p": pc.Parameter(pc.Beta(1, 1), low=0, high=1)}
    columns = {"outcome": pc.Input("binary"), "x": pc.Input("number", many=True)}

    def response(self, parameters, stimulus):
        return pc.Bernoulli(parameters["p"] + 0 * stimulus["x"][:, 0])


class Line(pc.Model):
    parameters = {"slope": pc.Parameter(2)}
    columns = {"outcome": pc.Input("number"), "x": pc.Input("number")}

    def response(self, parameters, stimulus):
        return pc.Normal(parameters["slope"] * stimulus["x"], 1)


def test_choices_follow_the_beta_binomial_under_the_users_names():
    data = {
        "who": list("aab"),
        "size": [2, 1, 1],
        "n": [5, 6, 7],
        "k": [9, 3, 4],
        "of": [10, 20, 8],
    }
    found = rows(Flat().fit(data, outcome="k", trials="of", x=["size", "n"], by="who"))
    cells = [("a", 1, 6, 3, 20, 13, 19), ("a", 2, 5, 9, 10, 13, 19), ("b", 1, 7, 4, 8, 5, 5)]
    for row, (who, size, second, k, n, a, b) in zip(found, cells, strict=True):
        peer = stats.betabinom(n, a, b)
        assert (row["who"], row["size"], row["stimulus_n"], row["n"]) == (who, size, second, n)
        assert row["observed"] == k / n
        assert row["predicted"] == pytest.approx(a / (a + b), abs=1e-3)
        assert (row["eti_low"], row["eti_high"]) == tuple(peer.ppf([0.025, 0.975]) / n)
        assert row["tail_probability"] == tail(peer, k, 1)


def test_measurements_have_a_mean_and_an_sd_for_each_stimulus():
    mean, sd, alone = rows(Line().fit([1, 7, 1, 4, 4], x=[1, 3, 1, 1, 1]))
    assert (mean["observed"], mean["n"], sd["observed"]) == (2.5, 4, pytest.approx(3**0.5))
    assert mean["tail_probability"] == tail(stats.norm(2, 0.5), 2.5)
    assert sd["tail_probability"] == tail(stats.chi2(3), 9)
    assert (alone["x"], alone["eti_high"]) == (3, pytest.approx(7.96, abs=0.05))


def test_an_ordered_model_is_checked_on_each_answered_trial():
    class Running(Line):
        ordered = True

        def prepare(self, stimulus, seen):
            return {"x": np.cumsum(stimulus["x"])}

    found = rows(Running().fit([2, None, 6], x=1))
    assert [row["trial"] for row in found] == [1, 3]
    assert [row["predicted"] for row in found] == pytest.approx([2, 6], abs=0.03)


def test_angles_are_averaged_round_the_circle():
    class Pointing(Line):
        def response(self, parameters, stimulus):
            return pc.VonMises(stimulus["x"], 50)

    mean, sd = rows(Pointing().fit([3.0, 3.2 - 2 * np.pi], x=3.1))
    assert (mean["observed"], sd["observed"]) == pytest.approx((3.1, 0.02**0.5))
    assert mean["tail_probability"] > 0.95


def test_labels_have_a_share_each():
    class Pick(Line):
        columns = {"outcome": pc.Input("label"), "x": pc.Input("number")}

        def response(self, parameters, stimulus):
            return pc.Categorical(np.stack([stimulus["x"], 1 - stimulus["x"]], axis=-1))

    found = rows(Pick().fit(list("aabb"), x=[0.2, 0.2, 0.2, 0.9]))
    assert [row["statistic"] for row in found] == ["share[a]", "share[b]"] * 2
    assert [row["observed"] for row in found] == pytest.approx([2 / 3, 1 / 3, 0, 1])
    assert [row["predicted"] for row in found] == pytest.approx([0.2, 0.8, 0.9, 0.1])


def test_the_basic_models():
    (row,) = rows(Proportion(theta=pc.Beta(20, 20)).fit(18, trials=20))
    assert row["tail_probability"] == tail(stats.betabinom(20, 38, 22), 18, 1)
    assert rows(Categories().fit(list("aaab")))[0]["predicted"] == pytest.approx(2 / 3, abs=0.01)
    mean, sd = rows(Mean().fit([1, 2, 3, 4, 5]))
    assert mean["eti_high"] == pytest.approx(3 + stats.t(4).ppf(0.975), abs=0.1)
    assert sd["eti_high"] == pytest.approx((2.5 * stats.f(4, 4).ppf(0.975)) ** 0.5, rel=0.04)
    (row,) = rows(Rate(rate=2).fit([3, 9], exposure=[1, 3]))
    assert row["tail_probability"] == tail(stats.poisson(8), 12, 1)
    assert "exposure" not in row
    assert rows(Rate().fit({"outcome": [0, 0, 0, 0, 40]}))[1]["tail_probability"] < 1e-3
    (row,) = rows(Duration(theta=1).fit([1, 2, 3]))
    assert row["tail_probability"] == tail(stats.gamma(3), 6)
    (row,) = rows(Duration().fit([1, 2, 3], censored=[0, 0, 1]))
    assert row["tail_probability"] is None
    assert "cut short" in row["note"]


def test_the_sd_of_counts_keeps_its_ties():
    counts = np.stack(np.meshgrid(*[np.arange(20)] * 3)).reshape(3, -1)
    spread, chance = 3 * (counts**2).sum(0) - counts.sum(0) ** 2, stats.poisson(3).pmf(counts)
    sd = rows(Rate(rate=3).fit({"outcome": [1, 1, 2]}))[1]
    exact = 2 * chance.prod(0)[spread <= 2].sum()
    assert sd["tail_probability"] == pytest.approx(exact, abs=0.015)


def test_pooled_groups_are_checked_against_their_shrunken_posteriors():
    fit = Proportion().fit([1, 5, 9], trials=10, by=list("abc"), pool=True)
    predicted = [row["predicted"] for row in rows(fit, draws=4000)]
    assert predicted == pytest.approx(fit.posterior["theta"].mean(), abs=0.01)


def test_a_group_with_no_posterior_keeps_its_row():
    with pytest.warns(pc.PseudocountWarning):
        fit = Mean().fit([1, 2, 4, 9], by=list("aaab"))
    last = rows(fit)[-1]
    assert (last["group"], last["observed"], last["predicted"]) == ("b", 9, None)
    assert "improper" in last["note"]


def test_refusals():
    with pytest.raises(pc.ParameterError, match="200 draws"):
        pc.check(Proportion().fit([1]), draws=50)
    with pytest.raises(pc.LimitError, match="draws at most"):
        pc.check(Proportion().fit([1]), draws=10**9)
    with pytest.raises(pc.ParameterError, match="bare likelihood"):
        pc.check(pc.integrate(lambda a: -a, {"a": pc.Uniform(0, 1)}))


def test_the_two_shares_of_a_choice_count_once():
    fit = pc.models.Categories(theta=pc.Dirichlet([1000, 1000])).fit(["a"] * 30 + ["b"])
    assert repr(pc.check(fit)).startswith("<Check. 1 of 1 observed")


class Slope(pc.Model):
    parameters = {"slope": pc.Parameter(pc.Normal(0, 1))}
    columns = {"outcome": pc.Input("number"), "x": pc.Input("number")}
    regressor = staticmethod(lambda x: x)

    def response(self, parameters, stimulus):
        return pc.Normal(parameters["slope"] * self.regressor(stimulus["x"]), 1)


class Centred(Slope):
    regressor = staticmethod(lambda x: x - x.mean())


class Running(Slope):
    ordered = True
    regressor = staticmethod(np.cumsum)


@pytest.mark.parametrize("model", [Slope, Centred, Running])
def test_many_cells_are_checked_in_blocks(model, monkeypatch):
    monkeypatch.setattr(cells, "AT_ONCE", 70_000)
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 5, 1000)
    z = model.regressor(x)
    y = rng.normal(z)
    fit = model().fit(y, x=x)
    tracemalloc.start()
    found = pc.check(fit).summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000 * len(x)  # One array of all the draws of all the cells.
    # The conjugate regression. The limits are five standard errors of a quantile of 2,000 draws.
    precision = 1 + z @ z
    peer = stats.norm(z * (z @ y) / precision, np.sqrt(1 + z**2 / precision))
    order = np.argsort(x)
    found = found.sort("x")
    assert found["observed"].to_numpy() == pytest.approx(y[order])
    assert found["predicted"].to_numpy() == pytest.approx(peer.median()[order], abs=0.14)
    assert found["eti_high"].to_numpy() == pytest.approx(peer.ppf(0.975)[order], abs=0.3)


def test_pooled_groups_are_checked_in_blocks(monkeypatch):
    monkeypatch.setattr(checks, "AT_ONCE", 6000)
    monkeypatch.setattr(checks, "_JOINED", 4)
    k = np.arange(100, 900, 80)
    data = {"id": np.arange(10), "k": k, "n": np.full(10, 1000)}
    fit = Proportion().fit(data, outcome="k", trials="n", by="id", pool=True)
    # A thousand trials leave next to no shrinkage.
    assert pc.check(fit).summary()["predicted"].to_numpy() == pytest.approx(k / 1000, abs=0.004)
