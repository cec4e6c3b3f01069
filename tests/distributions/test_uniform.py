import numpy as np
import pytest
from gamma_reference import close

from pseudocount.distributions.families.uniform import Uniform
from pseudocount.errors import ParameterError


def test_a_flat_density_has_no_mode_and_a_central_hdi():
    assert np.isnan(Uniform(-1, 3).mode())
    assert Uniform(-1, 3).hdi(0.5) == (0, 2)
    assert Uniform(-1, 3).pdf([-1.1, -1, 3, 3.1]).tolist() == [0, 0.25, 0.25, 0]


def test_both_tails_keep_their_digits():
    assert Uniform(0, 2).logsf(1e-30) == close(-5e-31)
    assert Uniform(-2, 0).sf(-1e-30) == close(5e-31)
    assert Uniform(-2, 0).isf(1e-300) == close(-2e-300)


@pytest.mark.parametrize("ends", [(1, 1), (2, 1), ([0, 5], 3), (-1e308, 1e308)])
def test_bad_ends(ends):
    with pytest.raises(ParameterError, match="high"):
        Uniform(*ends)
