"""Moving angles, and distributions of them, by whole turns, so that they can share an axis."""

import numpy as np
from scipy import special

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture import Mixture, StackedMixture
from pseudocount.distributions.families.finite import Finite
from pseudocount.distributions.families.von_mises import VonMises
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.logs import Array, log_sum_exp

#: The quantiles that stand for a density. They need only tell which turn it lies on.
_QUANTILES = (np.arange(32) + 0.5) / 32
#: Angles are cut anew only at a gap that is this share of a turn wider than the one at their ends.
#: It is chosen by eye, so that angles which go right round keep the axis that they came on.
_CLEAR_GAP = 1 / 12


def near(angles: Array, centre: Array | float, turn: float) -> Array:
    """Angles moved by whole turns to within half a turn of a centre."""
    return angles - turn * np.round((angles - centre) / turn)


def unit_vectors(angles: Array, turn: float) -> Array:
    """Angles as complex numbers, whose mean points in their mean direction."""
    return np.exp(2j * np.pi / turn * angles)


def direction(vectors: Array, turn: float) -> Array:
    """The angles of complex numbers, within half a turn of 0."""
    return turn / (2 * np.pi) * np.angle(vectors)


def unbroken(angles: Array, turn: float) -> Array:
    """A list of angles on one turn, whose ends are in the widest gap between them.

    >>> import numpy as np
    >>> from pseudocount.distributions.combined.turns import unbroken
    >>> unbroken(np.array([170.0, -175, 530]), 360).tolist()
    [170.0, 185.0, 170.0]
    """
    if np.ptp(angles) > turn:
        angles = near(angles, 0, turn)
    rising = np.sort(angles)
    gaps = np.diff(rising, append=rising[0] + turn)
    if gaps.max() < gaps[-1] + _CLEAR_GAP * turn:
        return angles
    return np.where(angles <= rising[gaps.argmax()], angles + turn, angles)


def resultant(belief: Univariate, turn: float) -> Array:
    """Roughly the mean of a distribution's `unit_vectors`."""
    if isinstance(belief, StackedMixture):
        return (belief.weights * resultant(belief.stacked, turn)).sum(axis=-1)
    if isinstance(belief, Mixture):
        parts = np.stack([resultant(part, turn) for part in belief.components], axis=-1)
        return (belief.weights * parts).sum(axis=-1)
    if isinstance(belief, Finite):
        return np.exp(belief.log_weights) @ unit_vectors(belief._values, turn)
    if isinstance(belief, VonMises):
        return (
            unit_vectors(belief.loc, turn) * special.i1e(belief.kappa) / special.i0e(belief.kappa)
        )
    shares = _QUANTILES.reshape(-1, *[1] * len(belief.batch_shape))
    return unit_vectors(belief.ppf(shares), turn).mean(axis=0)


def moved(belief: Univariate, centre: Array, turn: float) -> Univariate:
    """The same angles, with each point and each density on the turn that is nearest a centre."""
    centre = np.broadcast_to(centre, belief.batch_shape)
    if isinstance(belief, StackedMixture):
        return Mixture.over(moved(belief.stacked, centre[..., None], turn), belief.log_weights)
    if isinstance(belief, Mixture):
        parts = [moved(part, centre, turn) for part in belief.components]
        return Mixture(parts, log_weights=belief.log_weights)
    if isinstance(belief, Finite):
        each = near(belief._values, centre[..., None], turn)
        values = np.unique(each)
        logs = np.where(
            each[..., None, :] == values[:, None], belief.log_weights[..., None, :], -np.inf
        )
        return Finite(values.tolist(), log_weights=log_sum_exp(logs))
    if isinstance(belief, VonMises):
        return VonMises(near(belief.loc, centre, turn), belief.kappa)
    if isinstance(belief, Tabulated):
        shift, own = turn * np.round((centre - belief.median()) / turn), belief.parameters
        return Tabulated(**own | {k: own[k] + shift for k in ("low", "high", "centre", "average")})
    return belief


def together(beliefs: list[Univariate], turn: float) -> list[Univariate]:
    """Single distributions of an angle, moved so that no seam lies between them."""
    centres = unbroken(np.array([mean_direction(one, turn) for one in beliefs]), turn)
    return [moved(one, centre, turn) for one, centre in zip(beliefs, centres, strict=True)]


def mean_direction(belief: Univariate, turn: float) -> Array:
    """The circular mean, on the distribution's own turn."""
    return near(direction(resultant(belief, turn), turn), belief.median(), turn)
