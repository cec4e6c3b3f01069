"""Quick forms of the normal distribution function, for likelihoods that need it often."""

from functools import cache

import numpy as np
from scipy import special

from pseudocount.special.logs import Array

#: Entries to a standard deviation. The error falls as its cube.
_DENSITY = 2048
#: The last entry, at 8.5 standard deviations. The tail beyond it is below the rounding of 1.
_LAST = 17 * _DENSITY // 2
#: The coefficients of z^9, z^7, ..., z in atanh(2 Phi(z) - 1), from a weighted minimax fit.
_ODD = 1.0497609e-6, -2.9014087e-5, -1.3476191e-4, 0.036486382, 0.79782488


@cache
def _table() -> tuple[Array, Array]:
    """Phi and its slope for each entry."""
    z = np.arange(-_LAST, _LAST + 1) / _DENSITY
    return special.ndtr(z), np.exp(-z * z / 2) / (np.sqrt(2 * np.pi) * _DENSITY)


def quick_ndtr(z: Array) -> Array:
    """Phi(z) to within 1e-12, by two terms of Taylor's series about the nearest entry.

    It is several times quicker than SciPy's, whose branches the processor cannot predict. Above
    Phi = 1e-6 the relative error is below 3e-10. Far tails have no digits. It overwrites z.
    """
    values, slopes = _table()
    z *= _DENSITY
    nearest = np.rint(z.clip(-_LAST, _LAST, out=z))
    z -= nearest
    entry = nearest.astype(np.intp)
    entry += _LAST
    nearest *= z
    nearest *= -0.5 / _DENSITY**2
    nearest += 1
    z *= nearest
    z *= slopes.take(entry, out=nearest, mode="clip")
    z += values.take(entry, out=nearest, mode="clip")
    return z


def rough_sigmoid(z: Array) -> Array:
    """2 Phi(z) - 1 to within 2e-5. It is meant for single precision, and overwrites z."""
    squared = z * z
    series = squared * _ODD[0]
    for coefficient in _ODD[1:-1]:
        series += coefficient
        series *= squared
    series += _ODD[-1]
    z *= series
    return np.tanh(z, out=z)
