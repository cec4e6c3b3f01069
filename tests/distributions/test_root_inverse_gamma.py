import numpy as np
from gamma_reference import close

from pseudocount.distributions.families.root_inverse_gamma import RootInverseGamma


def test_divergent_moments_are_infinite():
    d = RootInverseGamma([0.2, 0.5, 1, 1.5], 4)
    np.testing.assert_allclose(d.mean(), [np.inf, np.inf, 2 * np.pi**0.5, 4 / np.pi**0.5])
    np.testing.assert_allclose(d.var(), [np.inf, np.inf, np.inf, 8 - 16 / np.pi])


def test_the_hdi_is_on_the_scale_of_sigma():
    low, high = RootInverseGamma(1, 1).hdi(0.9)
    assert np.exp(-(high**-2)) - np.exp(-(low**-2)) == close(0.9)
    assert np.exp(-(low**-2)) / low**3 == close(np.exp(-(high**-2)) / high**3)
