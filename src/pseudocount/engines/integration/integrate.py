"""Bayes' rule by numerical integration, for one group and any priors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pseudocount.distributions import Dirichlet, Distribution, Finite, Mixture, Truncated
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.engines.integration.axes import Axis, Sticks
from pseudocount.engines.integration.line import integrate_line
from pseudocount.engines.integration.sampler import ADVICE, integrate_space
from pseudocount.engines.integration.target import Integral, Likelihood, Space, Target
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.lattice import MAX_DIMENSIONS
from pseudocount.special.logs import Array, log_sum_exp

#: Combinations of finite values and mixture components; each is an integral of its own.
MAX_SPACES = 2000


@dataclass(frozen=True)
class Effort:
    """How hard the engine works. Each field is a keyword of `fit`."""

    #: The standard error of the log evidence that counts as good enough.
    tolerance: float = 0.01
    #: About the most evaluations of the likelihood for one integral.
    budget: int = 1_000_000
    seed: int = 0
    #: "integrate" to integrate numerically even where there is a closed form.
    engine: str = "auto"

    def __post_init__(self) -> None:
        if not (isinstance(self.tolerance, int | float) and 1e-5 <= self.tolerance <= 1):
            raise ParameterError(f"tolerance must be between 1e-5 and 1, not {self.tolerance!r}")
        for name, least in (("budget", 1000), ("seed", 0)):
            value = getattr(self, name)
            if not (
                isinstance(value, int | float | np.integer) and value >= least and value % 1 == 0
            ):
                raise ParameterError(
                    f"{name} must be a whole number, {least} or more, not {value!r}"
                )
            object.__setattr__(self, name, int(value))
        if self.engine not in ("auto", "integrate"):
            raise ParameterError(f"engine must be 'auto' or 'integrate', not {self.engine!r}")


def _choices(
    prior: Distribution, log_weight: float = 0.0
) -> Iterator[tuple[float, Distribution | Array]]:
    """The densities of a prior, and its points as arrays of one value, with their log weights."""
    if isinstance(prior, Truncated) and isinstance(cut := prior._cut, Mixture | Finite):
        prior = cut
    if isinstance(prior, Mixture):
        for own, component in zip(prior.log_weights, prior.components, strict=True):
            yield from _choices(component, log_weight + own)
    elif isinstance(prior, Finite):
        yield from zip(log_weight + prior.log_weights, prior._label_array()[:, None], strict=True)
    elif isinstance(prior, Univariate) and kind_of(prior).whole:
        low, high = prior.support()
        low, high = (low, high) if high - low < MAX_SPACES else (prior.ppf(1e-15), prior.isf(1e-15))
        values = np.arange(low, min(high, low + MAX_SPACES) + 1.0)
        yield from zip(log_weight + prior.logpmf(values), values[:, None], strict=True)
    else:
        if (points := kind_of(prior).points).size:  # as at the two ends of a rating's scale
            yield from zip(log_weight + prior.logpmf(points), points[:, None], strict=True)
        yield log_weight, prior


@dataclass(frozen=True)
class PriorSpace:
    """The priors, and what else is the same for every group."""

    priors: Mapping[str, Distribution]
    #: For each circular parameter, the range of one turn in which it is reported.
    windows: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def spaces(self) -> list[Space]:
        """One for each combination of finite values and mixture components."""
        each = {k: [c for c in _choices(p) if c[0] > -np.inf] for k, p in self.priors.items()}
        if (count := math.prod(map(len, each.values()))) > MAX_SPACES:
            raise LimitError(
                f"beside continuous parameters there can be {MAX_SPACES:,} combinations of finite "
                f"values, not {count:,} or more; use fewer values, or a continuous prior"
            )
        with np.errstate(all="ignore"):
            parts = [
                [(name, w, self._block(name, c)) for w, c in own] for name, own in each.items()
            ]
        spaces = []
        for choice in itertools.product(*parts):
            held = {name: part for name, _, part in choice if isinstance(part, np.ndarray)}
            blocks = {name: part for name, _, part in choice if isinstance(part, Axis | Sticks)}
            spaces.append(Space(blocks, held, sum(w for _, w, _ in choice)))
        if (most := max(len(space.axes) for space in spaces)) >= MAX_DIMENSIONS:
            raise LimitError(
                f"{most} free parameters pass the limit of {MAX_DIMENSIONS - 1}; hold some fixed"
            )
        return spaces

    def _block(self, name: str, choice: Distribution | Array) -> Axis | Sticks | Array:
        if isinstance(choice, np.ndarray):
            return choice
        if isinstance(choice, Dirichlet):
            return Sticks(choice)
        return Axis(choice, self.windows.get(name))


class Part(NamedTuple):
    """The integral over one space."""

    target: Target
    integral: Integral
    #: The parameters at the integral's points.
    values: dict[str, Array]
    #: The log of its prior weight times its integral.
    log_mass: float


def _parts(
    prior_space: PriorSpace, likelihood: Likelihood, effort: Effort, rng: np.random.Generator
) -> list[Part]:
    parts = []
    for space in prior_space.spaces:
        target, integral = Target(likelihood, space), None
        if target.dimensions > 1:
            integral = integrate_space(target, effort.tolerance, effort.budget, rng)
        elif target.dimensions:
            integral = integrate_line(target, effort.budget)
        elif (value := target(nowhere := np.empty((0, 1)))[0]) > -np.inf:
            integral = Integral(value, 0.0, nowhere, np.ones(1), nowhere)
        if integral is not None:
            trouble = integral.trouble or _trouble(target, integral, effort)
            integral = replace(integral, trouble=trouble)
            values = space.evaluate(integral.points)[0]
            parts.append(Part(target, integral, values, space.log_weight + integral.log_value))
    return parts


def _trouble(target: Target, integral: Integral, effort: Effort) -> str:
    """What is wrong with an integral that met its own checks."""
    points, weights = integral.points, integral.weights
    if target.failure and weights @ target.space.remote(points * 1.2) > 1e-4:
        return f"the data lead to where the likelihood fails, as at {target.failure}; mend it"
    if not integral.error <= effort.tolerance:
        return f"the log evidence's error, {integral.error:.2g}, is above the tolerance; {ADVICE}"
    # Past the last float the likelihood was taken as constant, which holds only if it is level.
    for row, axis in enumerate(target.space.axes):
        low, high = axis.limits
        beyond = np.flatnonzero(((points[row] < low) | (points[row] > high)) & (weights > 1e-12))
        if weights[beyond].sum() > 1e-9:
            moved = points[:, beyond]
            here = target.terms(moved)[2]
            moved[row] = axis.inward(moved[row], 2)
            change = np.minimum(np.abs(here - target.terms(moved)[2]), 1e3)
            if not weights[beyond] @ change < max(integral.error / 10, 1e-9):
                return f"the posterior passes the limits of floating point; replace {axis.prior}"
    return ""


def _centred(prior_space: PriorSpace, parts: list[Part]) -> PriorSpace:
    """The same priors, with each circle cut opposite the posterior's circular mean."""
    shares, windows = shares_of(parts), {}
    for name, (low, high) in prior_space.windows.items():
        turn = 2 * np.pi / (high - low)
        each = [p.integral.weights @ np.exp(1j * turn * p.values[name]) for p in parts]
        resultant = shares @ each
        centre = low + (np.angle(resultant) / turn - low) % (high - low)
        directed = abs(resultant) > 0.05  # a nearly uniform posterior has no useful mean
        windows[name] = (centre - np.pi / turn, centre + np.pi / turn) if directed else (low, high)
    return PriorSpace(prior_space.priors, windows)


def shares_of(parts: list[Part]) -> Array:
    """The posterior probability of each part."""
    logs = np.array([part.log_mass for part in parts])
    return np.exp(logs - log_sum_exp(logs))


def integrate(
    prior_space: PriorSpace, likelihood: Likelihood, effort: Effort, rng: np.random.Generator
) -> list[Part]:
    """The integral over each space in which the data are possible."""
    if prior_space.windows:
        rough = _parts(prior_space, likelihood, replace(effort, tolerance=0.1), rng)
        prior_space = _centred(prior_space, rough) if rough else prior_space
    return _parts(prior_space, likelihood, effort, rng)
