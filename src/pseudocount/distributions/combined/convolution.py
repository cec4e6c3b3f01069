"""The tails and density of A - B and A / B, as integrals over B."""

from typing import NamedTuple

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.ends import CDF, DENSITY, SF, log_value, log_values
from pseudocount.distributions.numerics.probe import distinct, landmarks
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array
from pseudocount.special.quadrature import integrate

_Point = tuple[Array, Array, Array]

_REACH = 640.0  # the largest |u|; exp(-640) is 1e-278, which leaves room above underflow
# The slope of the path jumps just after 0, and the jump gets a panel of no width.
_FIXED_EDGES = np.array([-_REACH, -60, -12, -3, 0, 1e-300, 3, 12, 60, _REACH])[:, None]
_RTOL = 1e-10  # a tenth of the error that is promised
_FIRST_PANELS = 120  # the most panels for a smooth density
_ROUGH_PANELS = 3000  # the most for a second try, at a density in pieces


class Link(NamedTuple):
    """The line a = shift + slope b, on which the contrast has one value."""

    shift: Array
    slope: Array


class _Path:
    """The part of the line on which both values are possible, as a function of u.

    u is 0 at a centre, and the distance to a finite end is in proportion to exp(-|u|). Both
    values are measured from that end, so a density that is infinite there keeps its digits.
    """

    def __init__(
        self, a: Univariate, b: Univariate, link: Link, centre: Array, scale: Array
    ) -> None:
        shift, slope = self.link = link
        own, other = (np.stack([v + 0 * shift for v in d._support()]) for d in (b, a))
        other = np.where(slope < 0, other[::-1], other)
        cut = np.where(slope == 0, own, (other - shift) / slope)
        binds = np.stack([cut[0] > own[0], cut[1] < own[1]])
        self.b = np.where(binds, cut, own)
        self.a = np.where(binds, other, shift + np.where(slope == 0, 0.0, slope * own))
        # 1 - (shift + b) would round a small shift away.
        self.a_gap = np.where(~binds & (slope == 1), (1 - own) - shift, 1 - self.a)
        self.b_gap = np.where(binds, ((slope - other) + shift) / slope, 1 - self.b)
        low, high = self.b
        self.empty = ~(low < high)
        inward = np.minimum(scale, (high - low) / 2)
        self.centre = np.clip(centre, low + inward, high - inward)
        self.finite = np.isfinite(self.b)
        #: Whether the path is so short that only distances from its ends have digits.
        self.short = (high - low < 1e-6) & (np.abs(self.a - self.b).min(axis=0) > 0.5)
        size = np.fmax(np.abs(self.a / slope), np.abs(self.b)).max(axis=0)
        #: The share of the path's length that is lost when a value is rounded.
        self.rounding_share = np.where(
            self.empty | (slope == 0), 0.0, np.nan_to_num(2e-16 * size / (high - low))
        )
        top = (self.centre > 0.5) & (self.centre < 1)
        reach = np.where(top, self.b_gap - (1 - self.centre), self.b - self.centre)
        self.length = np.where(self.finite, np.abs(reach), scale)
        #: 1 - a at the centre.
        self.centre_gap = np.where(
            top & (np.abs(slope) < 2),
            (1 - slope) + slope * (1 - self.centre) - shift,
            (1 - shift) - slope * self.centre,
        )

    def at(self, u: Array) -> tuple[_Point, _Point, Array]:
        """The points of A and of B, as `log_values` takes them, and the log of db / du."""
        shift, slope = self.link
        right, far, none = u > 0, np.abs(u), np.zeros(u.shape)
        finite, length, a, b, a_gap, b_gap = (
            np.where(right, v[1], v[0])
            for v in (self.finite, self.length, self.a, self.b, self.a_gap, self.b_gap)
        )
        toward = np.where(right, length, -length)
        left = toward * np.exp(-far)
        step = toward * np.where(finite, -np.expm1(-far), np.expm1(far))
        plain, image_gap = self.centre + step, self.centre_gap - slope * step
        near, image = finite & ((far > 1) | self.short), shift + slope * plain
        of_a = np.where(near, [a - slope * left, a_gap + slope * left], [image, image_gap])
        of_b = np.where(near, [b - left, b_gap + left], [plain, (1 - self.centre) - step])
        log_db = np.log(length) + np.where(finite, -far, far)
        return (of_a[0], of_a[1], none), (of_b[0], of_b[1], none), log_db

    def place(self, b: Array) -> Array:
        """The u of values of B; zero for those that are off the path."""
        right = b > self.centre
        finite, length, end = (
            np.where(right, v[1], v[0]) for v in (self.finite, self.length, self.b)
        )
        far = np.where(
            finite,
            -np.log((end - b) / (end - self.centre)),
            np.log1p(np.abs(b - self.centre) / length),
        )
        return np.where(far < _REACH, np.where(right, far, -far), 0.0)


def log_convolution(
    a: Univariate, b: Univariate, link: Link, marks: tuple[Array, Array], what: int, by_b: bool
) -> Array:
    """The log of E[g(shift + slope B)] for flat batches, where g is A's tail or density.

    `marks` are sorted quantiles of A and of B. With `by_b`, the density is multiplied by B.
    """
    images = (marks[0] - link.shift) / link.slope
    widths = [np.abs(m[-1] - m[0]) for m in (images, marks[1])]
    narrower = np.where(widths[0] < widths[1], images, marks[1])
    scale = np.maximum(np.fmin(*widths) / 16, 1e-200)
    path = _Path(a, b, link, narrower[len(narrower) // 2], scale)

    def log_terms(u: Array) -> Array:
        at_a, at_b, log_db = path.at(u)
        logs = log_value(a, *at_a, only=what) + log_value(b, *at_b, only=DENSITY) + log_db
        logs = logs + np.log(at_b[0]) if by_b and what == DENSITY else logs
        return np.where(path.empty | np.isnan(logs), -np.inf, logs)

    fixed = np.broadcast_to(_FIXED_EDGES, (len(_FIXED_EDGES), len(scale)))
    edges = np.sort(np.concatenate([fixed, path.place(images), path.place(marks[1])]), axis=0)
    edges = edges[np.append(True, (np.diff(edges, axis=0) > 0).any(axis=1))]
    # Scaling by the largest term keeps a far tail from underflow.
    top = log_terms(np.concatenate([edges, (edges[1:] + edges[:-1]) / 2])).max(axis=0)
    top = np.clip(top, -600, 600)
    outside, error_bound = (0.0, 0.0) if what == DENSITY else _tail_off_path(a, b, path, what)
    floor = np.exp(-690 - top) + 1e-11 * outside * np.exp(-top)

    def terms(u: Array) -> Array:
        return np.exp(log_terms(u) - top)

    found = integrate(terms, edges, _RTOL, floor, max_panels=_FIRST_PANELS)
    # Beside an end of the support, the last digit of z moves the density by this much.
    rounding_error = 100 * path.rounding_share * found.value if what == DENSITY else 0.0
    rough = ~found.converged & (found.error > rounding_error)
    if rough.any() and (a._has_landmarks or b._has_landmarks):
        # A density in pieces: each place where it may jump gets a thin panel of its own.
        breakpoints = path.place(
            np.vstack([(landmarks(a) - link.shift) / link.slope, landmarks(b)])
        )
        cuts = distinct(np.vstack([edges, breakpoints - 1e-12, breakpoints + 1e-12]))
        found = integrate(
            terms, np.nan_to_num(cuts, nan=_REACH), _RTOL, floor, max_panels=_ROUGH_PANELS
        )
    value = found.value * np.exp(top) + outside
    if what == DENSITY:
        # Past the ends the integrand decays exponentially, and that remainder is added. If it
        # does not decay, a pole of A meets a pole of B and the density is infinite.
        last = log_terms(edges[[0, -1]])
        rate = (log_terms(edges[[0, -1]] * 0.9) - last) / (0.1 * _REACH)
        not_negligible = last > np.maximum(np.log(value) - 25, -700)
        rest = np.where(not_negligible, np.exp(last) / rate, 0.0).sum(axis=0)
        pole = (not_negligible & ~(rate > 1e-9)).any(axis=0)
        good = found.error <= 1e-6 * found.value + 100 * floor + rounding_error
        value, good = np.where(pole, np.inf, value + rest), good | pole
    else:
        good = found.error * np.exp(top) + error_bound <= np.minimum(1e-9, 1e-6 * value) + 1e-280
        value = np.minimum(value, 1.0)
    if not good.all():
        raise LimitError(
            f"the contrast of {a[np.argmin(good)]} and {b[np.argmin(good)]} cannot be had to 1e-9: "
            "they are too narrow, or too steep at an end; prob_greater may still compare them"
        )
    return np.log(value)


def _tail_off_path(a: Univariate, b: Univariate, path: _Path, what: int) -> tuple[Array, Array]:
    """What B adds to a tail from past the ends of the path, and a bound on the error in that."""
    at_a, at_b, _ = path.at(np.array([[-_REACH], [_REACH]]) + np.zeros(path.empty.shape))
    none = at_a[2]
    reached, whole = (np.exp(log_values(b, *v, False)) for v in (at_b, (path.b, path.b_gap, none)))
    mass, off = (np.stack([v[CDF, 0], v[SF, 1]]) for v in (reached, whole))
    last = np.exp(log_value(a, *at_a, only=what))
    sliver = np.where(path.empty, 0.0, np.maximum(mass - off, 0.0))
    end = np.exp(log_value(a, path.a, path.a_gap, none, only=what))
    image = path.link.shift + path.link.slope * np.clip(1.0, *b._support())
    apart = np.exp(log_value(a, image, 1 - image, none[0], only=what))
    outside = np.where(path.empty, apart, np.where(mass > 0, mass * end, 0.0).sum(axis=0))
    return outside, np.where(sliver > 0, sliver * np.abs(last - end), 0.0).sum(axis=0)
