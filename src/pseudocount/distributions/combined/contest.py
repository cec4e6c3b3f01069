"""Which of several independent values is best, and what each falls short by, in one pass.

With G_j(x) the probability that arm j is worse than x, and R_i the product of all but G_i:

    P(i is best) = integral of R_i dG_i,        E[best - X_i] = integral of G_i (1 - R_i) dx.

Every term is positive, so small results keep their digits. Callers silence NumPy's warnings.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined import panels as line
from pseudocount.distributions.combined.panels import Panels
from pseudocount.distributions.numerics.ends import log_below, log_values
from pseudocount.distributions.numerics.probe import kind_of, landmarks
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array

#: The most whole numbers times arms that are summed over.
MAX_TERMS = 2e7

_BLOCK = 200_000  # evaluations that are held in memory at once
_MAX_HALVINGS = 70  # rounds of refinement
_MAX_NEW_PANELS = 1500  # for each problem
_MAX_ROUGH = 2_000_000  # further panels times arms, for densities in pieces
_NEGLIGIBLE = np.array(1e-300)  # a tail that is left out, near the least normal float
_MANY_ARMS = 50  # past this many, cuts where no arm can win are dropped
_FEW_ARMS = 4  # past this many, like arms share their cuts
_ACCURACY = 1e-9  # how far from 1 the probabilities of being best may sum


@dataclass(frozen=True)
class Contest:
    """Independent problems, each over the same number of arms."""

    #: Distributions of batch shape (problems, k), whose arms are laid side by side.
    blocks: list[Univariate]
    #: How many identical arms each one stands for.
    copies: Array
    highest: bool = True

    @property
    def _problems(self) -> int:
        return int(self.blocks[0].batch_shape[0])

    def each(self, method: Callable[..., ArrayLike], problem: Array | None = None) -> Array:
        """`method(block)` for all the arms, which lie along the last axis."""
        single = problem is None or self._problems == 1
        return np.concatenate([method(b if single else b[problem]) for b in self.blocks], axis=-1)

    def _parts(self, count: int, points: int) -> Iterator[slice]:
        cost = sum(b.batch_shape[1] * b._cost for b in self.blocks)
        step = max(1, _BLOCK // (cost * points))
        return (slice(i, i + step) for i in range(0, count, step))

    def _logs(self, problem: Array, point: tuple[Array, ...], density: bool) -> tuple[Array, ...]:
        """The logs of P(worse than the point), P(better) and the density."""
        x, gap, depth = (v[..., None] for v in point)
        low, high, height = self.each(lambda b: log_values(b, x, gap, depth, density), problem)
        return (low, high, height) if self.highest else (high, low, height)

    def _sum_over_others(self, logs: Array) -> Array:
        """For each arm, the sum over the others. Taking its own from the total would cancel."""
        logs = np.maximum(logs, -1e200)
        total, result = logs * self.copies, logs * (self.copies - 1)
        result[..., 1:] += np.cumsum(total[..., :-1], axis=-1)
        result[..., :-1] += np.cumsum(total[..., :0:-1], axis=-1)[..., ::-1]
        return result

    def _atoms(self) -> tuple[Array, Array]:
        """Each value that can have mass, and its problem."""
        # Each pair is kept as problem + 1j value, which sorts by problem and then by value.
        found = [np.empty(0, dtype=complex)]
        for block in self.blocks:
            kind = kind_of(block)
            found.append((np.arange(self._problems)[:, None] + 1j * kind.points).ravel())
            if kind.whole:
                low = np.floor(block._ppf(_NEGLIGIBLE).min(axis=1))
                count = np.ceil(block._isf(_NEGLIGIBLE).max(axis=1)) - low + 1
                if not count.sum() * len(self.copies) <= MAX_TERMS:
                    raise LimitError(
                        f"the comparison needs a sum over {count.sum():.3g} whole numbers for each "
                        f"arm, past the limit of {MAX_TERMS:g} terms; compare the rates instead"
                    )
                problem = np.repeat(np.arange(self._problems), count.astype(int))
                starts = low - (np.cumsum(count) - count)
                found.append(problem + 1j * (starts[problem] + np.arange(len(problem))))
        pairs = np.unique(np.concatenate(found))
        return pairs.real.astype(int), pairs.imag

    def _wins_on_atoms(self, problem: Array, values: Array, share: bool) -> Array:
        """A tie is shared by giving each arm a uniform u to break it, and integrating over u."""
        wins = np.zeros((self._problems, len(self.copies)))
        if not values.size:
            return wins
        u, weights = _tie_rule(self.copies.sum()) if share else (np.zeros(1), np.ones(1))
        for part in self._parts(len(values), len(u)):
            at, x = problem[part], values[part, None]
            mass = self.each(lambda b, x=x: _log_mass(b, x), at)
            worse = self.each(lambda b, x=x: log_below(b, x) if self.highest else b._logsf(x), at)
            rivals = self._sum_over_others(np.logaddexp(worse, np.log(u)[:, None, None] + mass))
            np.add.at(wins, at, np.tensordot(weights, np.exp(mass + rivals), 1))
        return wins

    def _first_panels(self, atoms: tuple[Array, Array], losers: Array) -> Panels:
        arms = len(self.copies)
        cuts = np.full((1, self._problems, arms), np.nan)
        start = 0
        for block in self.blocks:
            found = line.marks(block, arms > _FEW_ARMS)
            cuts = np.pad(cuts, ((0, max(0, len(found) - len(cuts))), (0, 0), (0, 0)), "edge")
            cuts[: len(found), :, start : start + found.shape[2]] = found
            start += found.shape[2]
        if arms > _MANY_ARMS:
            # No arm can win at a value that another is sure to beat, so cuts there are dropped,
            # except for the arms whose expected loss is wanted.
            sign, name = (1, "_ppf") if self.highest else (-1, "_isf")
            sure = (sign * self.each(lambda b: getattr(b, name)(_NEGLIGIBLE))).max(axis=1)[:, None]
            beaten = sign * cuts < sure
            beaten[..., losers] = False
            cuts = np.where(beaten, sign * sure, cuts)
        problem, values = atoms
        place = np.arange(len(problem)) - np.searchsorted(problem, problem)
        points = np.full((place.max(initial=0) + 1, self._problems), np.nan)
        points[place, problem] = values
        low, high = self.each(lambda b: [np.broadcast_to(v, b.batch_shape) for v in b._support()])
        cuts = np.concatenate([cuts.transpose(0, 2, 1).reshape(-1, self._problems), points])
        return line.first_panels(cuts, low.min(axis=1), high.max(axis=1))

    def _without_negligible(self, panels: Panels, losers: Array) -> Panels:
        """Leave out the panels whose share of every result is provably under 1e-12."""
        least = np.zeros((self._problems, len(self.copies) + len(losers)))
        most = np.empty((len(panels.low), least.shape[1]), dtype=np.float32)
        first, last = (0, 1) if self.highest else (1, 0)
        for part in self._parts(len(most), 2):
            some = panels.take(part)
            point, width = some.ends()
            worse, better, _ = self._logs(some.problem, point, False)
            rivals = self._sum_over_others(worse)
            room = np.log(-np.expm1(rivals[..., losers]) * width[:, None])
            under = [(better + rivals).max(axis=0), worse[first][:, losers] + room[last]]
            over = [
                np.minimum(worse[last], better[first]) + rivals[last],
                worse[last][:, losers] + room[first],
            ]
            np.maximum.at(least, some.problem, np.exp(np.hstack(under)))
            most[part] = np.hstack(over)
        floor = np.log(np.maximum(1e-12 * least, 1e-305)).astype(np.float32)
        return panels.take(np.asarray(~(most < floor[panels.problem]).all(axis=1)))

    def _integrals(self, panels: Panels, losers: Array) -> Array:
        """Values and errors, of shape (2, panels, wins and then losses)."""
        result = np.empty((2, len(panels.low), len(self.copies) + len(losers)))
        for part in self._parts(len(panels.low), line.NODES):
            some = panels.take(part)
            point, log_dx, node_error = some.nodes()
            worse, _, height = self._logs(some.problem, point, True)
            rivals = self._sum_over_others(worse)
            wins = np.exp(height + rivals + log_dx[..., None])
            losses = np.exp(worse[..., losers] + (log_dx - point[2])[..., None])
            y = np.concatenate([wins, losses * -np.expm1(rivals[..., losers])], axis=-1)
            result[:, part] = line.summed(y, node_error)
        # Mass in an outermost panel implies more past the range of floats, so it counts as error.
        outer = np.maximum(-panels.low, panels.high) >= line.FAR
        result[1, outer] += 1e3 * np.abs(result[0, outer])
        return result

    def _breakpoints(self) -> Array:
        """The places where a density may jump or bend, as `Panels.halves` takes them."""
        found = [np.empty(0, dtype=complex)]
        for block in self.blocks:
            if isinstance(block, Numeric) and kind_of(block).density:
                found.append((np.arange(self._problems)[:, None] + 1j * landmarks(block)).ravel())
        breakpoints = np.concatenate(found)
        return np.unique(breakpoints[np.isfinite(breakpoints)])

    def _refined(self, panels: Panels, losers: Array, known: Array) -> Array:
        found = self._integrals(panels, losers)
        breakpoints, arms = self._breakpoints(), len(self.copies)
        # A jump that no landmark shows takes some thirty halvings.
        rough = min(40 * len(breakpoints) + 400 * arms * bool(breakpoints.size), _MAX_ROUGH // arms)
        limit = len(panels.low) + _MAX_NEW_PANELS * self._problems + rough
        for _ in range(_MAX_HALVINGS):
            value, error = (self._by_problem(panels.problem, v) for v in found)
            value += known
            allowed = np.minimum(1e-8 * value, np.maximum(1e-10, 1e-12 * value)) + 1e-295
            count = np.bincount(panels.problem, minlength=self._problems)[:, None]
            panel_tolerance = np.where(error > allowed, allowed / count, np.inf)
            bad = (found[1] > panel_tolerance[panels.problem]).any(axis=1)
            bad &= panels.high - panels.low > 8 * np.spacing(np.abs(panels.high))
            if not bad.any() or len(bad) > limit:
                break
            halves = panels.take(bad).halves(breakpoints)
            panels = panels.take(~bad).join(halves)
            found = np.concatenate([found[:, ~bad], self._integrals(halves, losers)], axis=1)
        return np.where(error <= 5 * allowed, value, np.nan)

    def _by_problem(self, problem: Array, values: Array) -> Array:
        if self._problems == 1:
            return values.sum(axis=0, keepdims=True)
        total = np.zeros((self._problems, values.shape[1]))
        np.add.at(total, problem, values)
        return total

    def solve(self, losers: Array, share_ties: bool = True) -> tuple[Array, Array]:
        """Each arm's probability of being best, and the expected losses of the arms `losers`."""
        arms, atoms = len(self.copies), self._atoms()
        shared = self._wins_on_atoms(*atoms, share=True)
        own = shared if share_ties else self._wins_on_atoms(*atoms, share=False)
        result = np.hstack([own, np.zeros((self._problems, len(losers)))])
        if len(losers) or any(kind_of(b).density for b in self.blocks):
            panels = self._without_negligible(self._first_panels(atoms, losers), losers)
            result = self._refined(line.spread_depths(panels), losers, result)
        total = (result[:, :arms] + (shared - own)) @ self.copies
        if not (np.isfinite(result).all() and (np.abs(total - 1) < _ACCURACY).all()):
            raise LimitError(
                "the comparison cannot be had to 1e-9: a distribution is too narrow, too steep at "
                "an end or too heavy in the tail for floating point; centre or rescale the data"
            )
        return np.minimum(result[:, :arms], 1.0), result[:, arms:]


def _log_mass(block: Univariate, x: Array) -> Array:
    if kind_of(block).atoms:
        return block._logpmf(x)
    return np.full(np.broadcast_shapes(x.shape, block.batch_shape), -np.inf)


def _tie_rule(arms: int) -> tuple[Array, Array]:
    """A rule for polynomials of this degree on 0 to 1, which rise ever more steeply towards 1."""
    nodes, weights = np.polynomial.legendre.leggauss(min(16, (arms + 1) // 2))
    levels = 0 if arms <= 32 else int(np.log2(arms)) - 2
    edges = np.append(1 - 0.5 ** np.arange(levels + 1), 1.0)[:, None]
    half = np.diff(edges, axis=0) / 2
    return (edges[:-1] + half * (1 + nodes)).ravel(), (half * weights).ravel()
