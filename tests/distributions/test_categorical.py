import numpy as np
import pytest

from pseudocount.distributions.families.categorical import Categorical
from pseudocount.errors import ParameterError, PseudocountWarning


def test_logits_keep_both_tails():
    choice = Categorical.from_logits([[0, 0, 0], [1000, 950, 0]])[1]
    tiny = np.exp(-50)
    assert choice.logpmf([0, 1, 2]) == pytest.approx([-tiny, -50, -1000], rel=1e-13, abs=0)
    assert choice.logsf([0, 1]) == pytest.approx([-50, -1000], rel=1e-13)
    assert [-choice.logcdf(0), choice.var()] == pytest.approx([tiny, tiny], rel=1e-13, abs=0)


def test_tied_and_impossible_logits():
    assert Categorical.from_logits([3, -np.inf, 3]).p == pytest.approx([0.5, 0, 0.5])


def test_outcomes_broadcast_against_the_batch():
    p = np.array([[0.2, 0.5, 0.3], [0.6, 0.4, 0]])
    assert Categorical(p).pmf([[0], [1], [2]]) == pytest.approx(p.T)
    assert Categorical(p).ppf([[0.5], [1]]).tolist() == [[1, 0], [2, 1]]


def test_region_in_pieces():
    p = [0.3, 0.02, 0.3, 0.08, 0.3]
    assert Categorical(p).hdi_region(0.95) == [(0, 0), (2, 4)]
    with pytest.warns(PseudocountWarning, match="pieces"):
        low, _ = Categorical([p, sorted(p)]).hdi(0.95)
    np.testing.assert_array_equal(low, [np.nan, 1])


def test_ties_are_settled_to_give_one_run():
    assert Categorical([0.2, 0.1, 0.2, 0.5]).hdi(0.7) == (2, 3)


@pytest.mark.parametrize("p", [1.0, [], [0.5, 0.6], [-0.1, 1.1], [np.nan, 1]])
def test_bad_probabilities(p):
    with pytest.raises(ParameterError):
        Categorical(p)


@pytest.mark.parametrize("x", [1.0, [-np.inf, -np.inf], [0, np.inf], [0, np.nan], ["a"]])
def test_bad_logits(x):
    with pytest.raises(ParameterError):
        Categorical.from_logits(x)
