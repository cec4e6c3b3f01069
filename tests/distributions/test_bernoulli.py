import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.bernoulli import Bernoulli
from pseudocount.errors import ParameterError


@pytest.mark.parametrize("x", [-900, -30, -1, 0, 1e-9, 5, 30, 900])
@pytest.mark.parametrize(
    ("make", "cdf"),
    [(Bernoulli.from_logit, ref.mp.sigmoid), (Bernoulli.from_probit, ref.mp.ncdf)],
)
def test_links_keep_both_tails(make, cdf, x):
    rare = ref.mp.log(cdf(-abs(x)))
    exact = [float(rare), float(ref.log_complement(rare))][:: 1 if x > 0 else -1]
    trial = make([0, x])[1]
    assert trial.logpmf([0, 1]) == pytest.approx(exact, rel=1e-12, abs=0)
    assert [trial.logcdf(0), trial.logsf(0)] == pytest.approx(exact, rel=1e-12, abs=0)
    assert trial.p == pytest.approx(float(cdf(x)), rel=1e-12, abs=0)


def test_from_logs():
    trial = Bernoulli.from_logs([0, -2000], [-1000, 0])
    assert trial.logpmf([0, 1]).tolist() == [-1000, -2000]
    with pytest.raises(ParameterError, match="must be 1"):
        Bernoulli.from_logs(-1, -1)


def test_infinite_scores_are_certain():
    for make in (Bernoulli.from_logit, Bernoulli.from_probit):
        assert make([-np.inf, np.inf]).pmf(1).tolist() == [0, 1]
        with pytest.raises(ParameterError, match="nan"):
            make(np.nan)


def test_equality_sees_digits_that_p_does_not():
    assert Bernoulli.from_logit(50) != Bernoulli.from_logit(60)
    assert Bernoulli.from_logit(0) == Bernoulli(0.5)


def test_an_infinite_loss_counts_only_where_it_is_possible():
    trial = Bernoulli.from_logit([800, np.inf])
    assert trial.expect(lambda x: np.where(x == 0, -np.inf, 1)).tolist() == [-np.inf, 1]
