"""Sums of very many terms that vary smoothly, by Gaussian quadrature for sums.

The nodes are the zeros of the discrete Chebyshev polynomials, found by the method of Golub and
Welsch (1969). Twelve of them sum any polynomial of degree 23 exactly over a run of any length.
"""

from collections.abc import Callable

import numpy as np

from pseudocount.special.logs import Array, log_sum_exp

_ORDER = 12
_BLOCK = 256  # sums that are held in memory at once


def ragged_range(counts: Array) -> tuple[Array, Array]:
    """All pairs (i, j) with 0 <= j < counts[i], in order, as two arrays."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def _rule(lengths: Array) -> tuple[Array, Array]:
    """Nodes and weights that stand for a sum over 0, ..., length - 1; a row for each length."""
    distinct, index = np.unique(lengths, return_inverse=True)
    n, j = distinct[:, None], np.arange(1, _ORDER)
    jacobi = np.zeros((len(n), _ORDER, _ORDER))
    jacobi[:, j, j - 1] = j * np.sqrt(np.maximum(n * n - j * j, 0) / (16 * j * j - 4))
    roots, vectors = np.linalg.eigh(jacobi)
    plain = np.arange(_ORDER)
    nodes = np.where(n <= _ORDER, plain, roots + (n - 1) / 2)
    weights = np.where(n <= _ORDER, plain < n, n * vectors[:, 0] ** 2)
    return nodes[index], weights[index]


def _panels(length: Array) -> tuple[Array, Array, Array]:
    """The row, offset and size of panels that double in size until they cover each length."""
    counts = 1 + np.ceil(np.log2(np.maximum(length / _ORDER, 1))).astype(int)
    # The logarithm can round down at a power of two.
    row, level = ragged_range(counts + (_ORDER * 2.0 ** (counts - 1) < length))
    start = np.where(level == 0, 0.0, _ORDER * 2.0 ** (level - 1))
    return row, start, np.minimum(_ORDER * 2.0**level, length[row]) - start


def log_smooth_sum(log_term: Callable[[Array, Array, Array], Array], last: Array) -> Array:
    """log(sum(exp(log_term(row, j, last[row] - j)) for j = 0, ..., last[row])), for each row.

    The terms must be analytic in j, and may change quickly only near an end: over a distance
    comparable to the distance from that end. The cost grows as the logarithm of `last`.
    """
    result = np.empty(len(last))
    for first in range(0, len(last), _BLOCK):
        ends = last[first : first + _BLOCK]
        half = np.floor((ends + 1) / 2)
        side, start, size = _panels(np.stack([half, ends + 1 - half], axis=1).ravel())
        nodes, weights = _rule(size)
        used = weights > 0
        side, near = side[np.nonzero(used)[0]], (start[:, None] + nodes)[used]
        row, from_top = side // 2, side % 2 == 1
        far = ends[row] - near
        terms = np.full(used.shape, -np.inf)
        terms[used] = np.log(weights[used]) + log_term(
            first + row, np.where(from_top, far, near), np.where(from_top, near, far)
        )
        owner = np.zeros(used.shape, dtype=int)
        owner[used] = row
        filled = used[:, 0]
        result[first : first + _BLOCK] = np.logaddexp.reduceat(
            log_sum_exp(terms[filled]), np.searchsorted(owner[filled, 0], np.arange(len(ends)))
        )
    return result
