import numpy as np
from gamma_reference import close, mp

from pseudocount.distributions.families.inverse_gamma import InverseGamma


def test_divergent_moments_are_infinite():
    d = InverseGamma([0.5, 1, 2, 3], 4)
    np.testing.assert_array_equal(d.mean(), [np.inf, np.inf, 4, 2])
    np.testing.assert_array_equal(d.var(), [np.inf, np.inf, np.inf, 4])


def test_shape_one_has_a_closed_form():
    assert InverseGamma(1, 3).logcdf(1e-4) == close(-3e4)
    assert InverseGamma(1, 3).median() == close(3 / mp.log(2))
    assert InverseGamma(1, 3).pdf(0) == 0
