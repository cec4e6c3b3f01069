"""Quantiles and level sets of the beta distribution, solved on the logit scale.

There the density is log-concave for all shapes, and both x and 1 - x keep their digits. SciPy's
`betaincinv` is not used: it is wrong at a shape of 1000, at huge shapes and in far tails. Every
root is found from the tails themselves. Arrays are flat, and callers silence NumPy's warnings.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from pseudocount.errors import LimitError
from pseudocount.special.beta_kernel import log_peak
from pseudocount.special.beta_tails import at_logit
from pseudocount.special.logs import Array, log1mexp

_BLOCK = 16384  # roots that are sought together
_NEWTON_STEPS = 40  # after these, only bisection is used
_MAX_STEPS = 300  # of both kinds together


def logit_quantile(p: Array, a: Array, b: Array) -> Array:
    """logit(x) where P(X <= x) = p, for 0 < p <= 1/2."""
    log_p, peak = np.log(p), log_peak(a, b)
    log_beta = -a * np.log1p(b / a) - b * np.log1p(a / b) - peak
    # Each tail lies under its limiting power law, and -log X under a Gamma(ceil(b), a) variable.
    power = (log_p + np.log(a) + log_beta) / a
    high = -(np.log1p(-p) + np.log(b) + log_beta) / b
    log_x = (log_p - np.ceil(b) - np.sqrt(-2 * np.ceil(b) * log_p)) / a
    low = np.maximum(power, log_x - log1mexp(log_x))

    odds = np.log((a + 1) / (b + 1))
    start = np.where((high > odds) & (low > odds - 3), high, low)
    bell = (np.minimum(a, b) >= 1) & (low > odds - 3)
    start = np.where(bell, np.minimum(np.maximum(_normal_start(p, a, b), low), high), start)

    def advance(t: Array, log_p: Array, a: Array, b: Array, peak: Array) -> tuple[Array, ...]:
        lower, _, density, slope = at_logit(t, a, b, peak)
        miss, rate = lower - log_p, np.exp(density - lower)
        # Fit an exponential to the log tail: a third-order step, and exact in a gamma-like tail.
        newton = -miss / rate
        bend = np.maximum((slope - rate) * newton, -0.9)
        step = newton * np.where(bend == 0, 1.0, np.log1p(bend) / bend)
        size = np.maximum(np.abs(miss), np.abs(step))
        return miss, step, (size < 2e-5) | (np.abs(miss) < 1e-15)

    margin = 1e-6 * (1 + np.abs(low)), 1e-6 * (1 + np.abs(high))
    root = _solve(advance, start, low - margin[0], high + margin[1], log_p, a, b, peak)
    return np.where((a == b) & (p == 0.5), 0.0, root)


def logit_level_set(log_odds: float, a: Array, b: Array) -> tuple[Array, Array]:
    """The logits of two points of equal density, given the log odds of lying between them.

    Both shapes are above 1, or both below. With m = (a - 1) / (a + b - 2), points whose logits
    are w apart have equal density when the lower has odds (e^(mw) - 1) / (e^w - e^(mw)).
    That leaves one increasing equation, in log w.
    """
    total = (a - 1) + (b - 1)
    m, k = (a - 1) / total, (b - 1) / total

    def limits(w: Array, m: Array, k: Array) -> tuple[Array, Array]:
        centre = np.log(np.expm1(-m * w) / np.expm1(-k * w))
        return centre - k * w, centre + m * w

    def advance(log_w: Array, m: Array, k: Array, *shapes: Array) -> tuple[Array, ...]:
        w = np.exp(log_w)
        both = at_logit(np.concatenate(limits(w, m, k)), *(np.tile(v, 2) for v in shapes))
        lower, upper, density = (np.exp(v).reshape(2, -1) for v in both[:3])
        outside = lower[0] + upper[1]
        inside = np.where(lower[1] < upper[0], lower[1] - lower[0], upper[0] - upper[1])
        miss = np.log(np.maximum(inside, 0) / outside) - log_odds
        drift = m / np.expm1(m * w) - k / np.expm1(k * w)
        rate = w * (density[1] * (drift + m) - density[0] * (drift - k)) / (inside * outside)
        step = np.minimum(np.maximum(-miss / rate, -3.0), 3.0)
        return miss, step, np.maximum(np.abs(step), np.abs(miss)) < 1e-7

    z = np.sqrt(2) * special.erfcinv(special.expit(-log_odds))
    variance = sum(1 / np.where(v > 1, v - 0.75, v * v) for v in (a, b))
    start = np.log(2 * np.maximum(z, 1e-15) * np.sqrt(variance))
    edge = np.full(a.shape, 100.0)
    root = _solve(advance, start, start - edge, start + edge, m, k, a, b, log_peak(a, b))
    return limits(np.exp(root), m, k)


def _normal_start(p: Array, a: Array, b: Array) -> Array:
    """The logit of the quantile for a, b >= 1, roughly (Abramowitz and Stegun, 26.5.22)."""
    z, r, s = special.ndtri(p), 1 / (2 * a - 1), 1 / (2 * b - 1)
    h, shift = 2 / (r + s), (z * z - 3) / 6
    w = -z * np.sqrt(h + shift) / h - (s - r) * (shift + 5 / 6 - 2 / (3 * h))
    return np.log(a / b) - 2 * w


def _solve(
    advance: Callable[..., tuple[Array, ...]], start: Array, low: Array, high: Array, *rest: Array
) -> Array:
    """Roots of increasing functions, each inside its bracket.

    `advance(t, *rest)` gives the function's value, a step towards the root, and whether that step
    is the last one needed. A step that leaves the bracket gives way to bisection.
    """
    root = np.empty(start.shape)
    for first in range(0, start.size, _BLOCK):
        rows = np.arange(first, min(first + _BLOCK, start.size))
        t, left, right, *given = (v[rows] for v in (start, low, high, *rest))
        for count in range(_MAX_STEPS):
            miss, step, done = advance(t, *given)
            left, right = np.where(miss < 0, t, left), np.where(miss > 0, t, right)
            new = t + step
            inside = (new >= left) & (new <= right)
            done = done | (new == t) | (right - left <= 4e-15 * np.maximum(np.abs(t), 1))
            root[rows] = np.where(inside, new, t)
            if done.all():
                break
            # Rounding in the function can keep the steps from shrinking; bisection always ends.
            t = np.where(inside & (count < _NEWTON_STEPS), new, (left + right) / 2)
            if done.any():
                rows, t, left, right, *given = (v[~done] for v in (rows, t, left, right, *given))
        else:
            raise LimitError("a beta quantile does not converge: its shapes are too extreme")
    return root
