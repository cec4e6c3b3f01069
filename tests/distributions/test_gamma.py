import numpy as np
from gamma_reference import close, mp

from pseudocount.distributions.families.gamma import Gamma


def test_far_tails():
    assert Gamma(5, 1).logsf(1000) == close(-975.5430287171020511929)
    assert Gamma(1e8, 1).cdf(99950000) == close(2.8546421399586261430e-7)


def test_a_falling_density_peaks_at_zero():
    d = Gamma([0.5, 1, 2], 4)
    np.testing.assert_allclose(d.pdf(0), [np.inf, 4, 0])
    np.testing.assert_array_equal(d.mode(), [0, 0, 0.25])
    assert d[1].hdi(0.95) == (0, close(mp.log(20) / 4))
