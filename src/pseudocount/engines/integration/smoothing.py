"""A smooth density from the quantiles of a weighted sample.

The log density in the bins between quantiles is fitted by penalised Poisson likelihood (Eilers and
Marx, 1996). The penalty starts stiff, and is relaxed wherever some run of bins misses the sample by
more than its error, as in the local squeezing of Davies and Kovac (2001). Every array has a row for
each sample, and no row affects another.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from pseudocount.special.logs import Array

#: Enough bins for a dozen separate modes. The penalty, and not their number, sets the smoothness.
BINS = 96
#: The lengths of the runs of bins in which the fit is compared with the sample.
_LENGTHS = np.array([1, 3, 6, 12, 24, 48])
_RUNS = [np.arange(0, BINS - length + 1, max(1, length // 3)) for length in _LENGTHS]
_COUNTS = np.array([len(starts) for starts in _RUNS])
_STARTS = np.concatenate(_RUNS)
_ENDS = _STARTS + np.repeat(_LENGTHS, _COUNTS)
#: The first penalty, which smooths over about half an sd at 3,000 draws, and the factor by which it
#: is relaxed in each of at most so many rounds.
_STIFFEST, _RELAXATION, _ROUNDS = 1e9, 10.0, 12
#: A run is missed at this many standard errors, which noise seldom reaches at its length.
_MISFITS = np.repeat([5, 5, 4.5, 4, 3, 3], _COUNTS)
#: Relaxation spreads over so many bins round a missed run, and ends when the bandwidth is this
#: share of the run's length. Both were set by trial.
_TAPER, _LEAST_BANDWIDTH = 6, 0.2
#: A lattice gains less in a run that has less mass: as this power of it, as in three dimensions.
_GAIN_POWER = 1 / 3
#: The replicates of a lattice can agree by chance, so a misfit is judged by at least this share of
#: the variance of independent draws.
_LEAST_GAIN = 0.2
#: A lattice gains nothing on so few effective draws. The number was set by trial.
_HANDFUL = 5


class Bins(NamedTuple):
    """What a sample says of each bin."""

    masses: Array
    #: The sum of the squared weights, which is the variance of the mass if draws are independent.
    squares: Array
    #: Errors that the masses might have, of shape (rows, R, bins). Their squares sum to a variance.
    deviations: Array


def run_sums(values: Array) -> Array:
    """The sum over each run of bins."""
    total = np.zeros((*values.shape[:-1], BINS + 1))
    np.cumsum(values, axis=-1, out=total[..., 1:])
    return total.take(_ENDS, axis=-1) - total.take(_STARTS, axis=-1)


def nearby(values: Array, reach: int) -> Array:
    """The mean of the entries within some reach of each, on the last axis."""
    size = values.shape[-1]
    total, at = np.zeros((*values.shape[:-1], size + 1)), np.arange(size)
    np.cumsum(values, axis=-1, out=total[..., 1:])
    first, last = np.maximum(at - reach, 0), np.minimum(at + reach + 1, size)
    return (total.take(last, axis=-1) - total.take(first, axis=-1)) / (last - first)


def lattice_gains(bins: Bins) -> Array:
    """For each run, the variance of its mass as a share of what independent draws would give."""
    share, first = run_sums(bins.masses), np.cumsum(_COUNTS) - _COUNTS
    ratios = (run_sums(bins.deviations) ** 2).sum(axis=1) / (run_sums(bins.squares) + 1e-300)
    sums = np.add.reduceat([ratios * share, share**2, share], first, axis=2)
    gains, usual = np.repeat(sums[:2] / sums[2], _COUNTS, axis=2)
    thin = np.minimum(gains * (usual / share) ** _GAIN_POWER, 1)
    # A heavy draw is in one replicate alone, and so shows in the run's own ratio.
    return np.maximum(np.maximum(gains, thin), np.maximum(ratios, _LEAST_GAIN))


def _third_differences(t: Array) -> Array:
    """The coefficients of third divided differences, scaled to length one, with shape (4, ...)."""
    a, b, c, d = (t[:, i : BINS - 3 + i] for i in range(4))
    ab, ac, bc, bd, cd = np.maximum(np.stack([b - a, c - a, c - b, d - b, d - c]) / (d - a), 1e-30)
    terms = np.stack([-1 / (ab * ac), 1 / (ab * bc * bd), -1 / (ac * bc * cd), 1 / (bd * cd)])
    return terms / np.sqrt((terms**2).sum(axis=0))


def _penalised(values: Array, weights: Array, terms: Array, penalties: Array) -> Array:
    """Weighted least squares for values of shape (sets, rows, bins), as one banded system."""
    # Idle unknowns round each row give it the same arithmetic wherever it stands.
    bands, right = np.zeros((4, len(weights), BINS + 6)), np.zeros((*values.shape[:2], BINS + 6))
    bands[0] = 1
    bands[0, :, 3:-3], right[..., 3:-3] = weights, weights * values
    for i, term in enumerate(terms * penalties):
        bands[: 4 - i, :, 3 + i : BINS + i] += term * terms[i:]
    solution = scipy.linalg.lapack.dpbsv(
        bands.reshape(4, -1), right.reshape(len(right), -1).T, lower=1
    )[1]
    return np.asarray(solution).T.reshape(right.shape)[..., 3:-3]


def _relaxed(penalties: Array, misfits: Array, counts: Array) -> Array:
    """The next penalties, from each run's squared misfit over its limit."""
    # A long run may be missed only because of a short one, so the shortest are mended first.
    missed, lengths = misfits > 1, _ENDS - _STARTS
    shortest = lengths[missed.argmax(axis=1), None]
    row, run = np.nonzero(missed & (lengths <= 2 * shortest))
    starts, ends = (
        np.bincount(row * (BINS + 4) + at[run], minlength=len(missed) * (BINS + 4))
        for at in (_STARTS, _ENDS + 3)
    )
    touched = np.cumsum(starts - ends).reshape(len(missed), -1)[:, 3:BINS] > 0
    steps = np.clip(np.log10(misfits.max(axis=1, keepdims=True)) + 1, 1, 3)
    steps = steps * np.maximum(touched, np.minimum(2 * nearby(touched, _TAPER), 1))
    # On even bins, the bandwidth is the sixth root of the penalty over 20 times the counts.
    least = 20 * counts[:, 1:-2] * (shortest * _LEAST_BANDWIDTH) ** 6
    return np.minimum(penalties, np.maximum(penalties / _RELAXATION**steps, least))


def smoothed(bins: Bins, gains: Array, middles: Array, log_widths: Array) -> tuple[Array, Array]:
    """The smoothed masses, and the changes in their logs that the bins' deviations would make.

    The log density is smooth as a function of the `middles`.
    """
    raw, terms = np.log(bins.masses) - log_widths, _third_differences(middles)
    raw -= raw[:, BINS // 2, None]
    # A draw's typical weight is taken from many bins, so that a heavy draw is not discounted.
    typical = nearby(bins.squares / bins.masses, 8)
    counts = np.clip(bins.masses / typical, 1e-2, 1e6)
    observed, variances = run_sums(
        np.array([bins.masses, np.fmax(bins.squares, typical * bins.masses)])
    )
    gains = np.maximum(gains, np.minimum(_HANDFUL * variances / observed**2, 1) ** (1 / 2))
    allowed = _MISFITS**2 * gains * variances
    penalties, excess = np.full(terms.shape[1:], _STIFFEST), np.zeros(raw.shape)

    def fitted(values: Array, at: Array | slice) -> Array:
        # With these weights, least squares has the Poisson likelihood's fixed point.
        weights = counts[at] * special.exprel(excess[at])
        found = _penalised(values[:, at], weights, terms[:, at], penalties[at])
        excess[at] = np.clip(found[0] - raw[at], -20, 8)
        return found

    at = np.arange(len(raw))
    fitted(raw[None], slice(None))
    for _ in range(_ROUNDS):
        fitted(raw[None], at)
        ratio = run_sums(bins.masses[at] * np.exp(excess[at])) / observed[at]
        misfits = (observed[at] * (ratio - 1)) ** 2 / (allowed[at] * np.fmax(ratio, 1))
        some = misfits.max(axis=1) > 1
        if not (at := at[some]).size:
            break
        penalties[at] = _relaxed(penalties[at], misfits[some], counts[at])
    # A fit that only just passes is biased by about its error, so it is relaxed once more.
    penalties /= _RELAXATION
    changes = bins.deviations.swapaxes(0, 1) / (bins.masses * special.exprel(excess))
    changes = fitted(np.concatenate([raw[None], changes]), slice(None))[1:]
    return bins.masses * np.exp(excess), np.ascontiguousarray(changes.swapaxes(0, 1))
