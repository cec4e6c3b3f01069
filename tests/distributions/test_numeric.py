import math

import numpy as np
import pytest

from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.families.poisson import Poisson
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.errors import LimitError


class Laplace(Numeric):
    """A density with a corner at its peak, and landmarks that miss it."""

    def __init__(self, centre):
        self._store(centre=np.asarray(centre, dtype=float))

    def _logpdf(self, x):
        return -np.abs(x - self.centre) - math.log(2)

    def _logcdf(self, x):
        return np.where(x < self.centre, self._logpdf(x), np.log1p(-np.exp(self._logpdf(x))))

    def _logsf(self, x):
        return self._logcdf(2 * self.centre - x)

    def _landmarks(self):
        return np.add.outer([-2.3, -0.4, 0.9, 3.1], self.centre)


@pytest.mark.parametrize("wrap", [lambda d: d, lambda d: Mixture([d, d])])
def test_a_density_and_its_tails_are_enough(wrap):
    centre = np.array([0.7, -40.0])
    d = wrap(Laplace(centre))
    limits = [centre - math.log(20), centre + math.log(20)]
    np.testing.assert_allclose(d.mode(), centre, rtol=1e-11)
    np.testing.assert_allclose(d.interval(), limits, rtol=1e-11)
    np.testing.assert_allclose(d.hdi(), limits, rtol=1e-10)
    np.testing.assert_allclose(d.ppf(1e-200), centre + math.log(2e-200), rtol=1e-11)


def test_kinds():
    assert kind_of(Laplace(0))[:2] == (False, True)
    assert kind_of(Mixture([0, Poisson(1)])).lattice
    kind = kind_of(Mixture([0.5, Poisson(1), Laplace(0)]))
    assert (kind.whole, kind.density, kind.points.tolist()) == (True, True, [0.5])


def test_too_many_whole_numbers_beside_a_density_are_refused():
    with pytest.raises(LimitError, match="equal-tailed"):
        Mixture([Poisson(1e9), Laplace(0)]).hdi()
