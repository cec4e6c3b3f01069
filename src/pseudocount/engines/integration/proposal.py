"""Mixtures of multivariate t densities, to draw from and to fit to weighted points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.special.lattice import student
from pseudocount.special.logs import Array

#: About how many numbers are worked on at once, so that they stay in the cache.
_CACHED = 32_768


class Density(NamedTuple):
    """The density of a `TMixture`, at points of shape (d, n)."""

    origin: Array
    #: It takes a point's offset from the origin, and a one, to every component's own coordinates.
    affine: Array
    powers: Array
    log_heights: Array

    def terms(self, points: Array) -> tuple[Array, Array, Array]:
        """For each component: its own coordinates, 1 + their squared length, and its log term."""
        offsets = np.ones((len(points) + 1, points.shape[1]))
        np.subtract(points, self.origin, out=offsets[:-1])
        whitened = (self.affine @ offsets).reshape(len(self.powers), *points.shape)
        distance = np.einsum("kdn,kdn->kn", whitened, whitened)
        distance += 1
        terms = np.log(distance)
        terms *= -self.powers
        terms += self.log_heights[:, None]
        return whitened, distance, terms

    def logs(self, points: Array) -> Array:
        """The log density."""
        found, step = np.empty(points.shape[1]), max(256, _CACHED // len(self.affine))
        # The tails fall as powers, so that one offset keeps every term within floating point.
        offset = (self.log_heights.max() + self.log_heights.min()) / 2
        level = self._replace(log_heights=self.log_heights - offset)
        for start in range(0, len(found), step):
            terms = level.terms(points[:, start : start + step])[2]
            np.exp(terms, out=terms).sum(axis=0, out=found[start : start + step])
        return np.log(found) + offset


class TMixture(NamedTuple):
    """Components with `shares`, `centres` (k, d), `axes` (k, d, d) and degrees of freedom `df`."""

    shares: Array
    centres: Array
    axes: Array
    df: Array

    @classmethod
    def of(cls, shares: Array, centres: Array, axes: Array, df: int) -> TMixture:
        """Components that all have the same degrees of freedom."""
        return cls(shares, centres, axes, np.full(len(shares), df))

    def take(self, index: Array) -> TMixture:
        """Some of the components."""
        return TMixture(*(field[index] for field in self))

    def with_total(self, total: float) -> TMixture:
        """The same components, with shares that have this sum."""
        return self._replace(shares=self.shares * (total / self.shares.sum()))

    def joined(self, other: TMixture) -> TMixture:
        """All the components of two mixtures."""
        return TMixture(*map(np.concatenate, zip(self, other, strict=True)))

    def density(self) -> Density:
        """The mixture in the form that is quickest to evaluate."""
        size, origin = self.centres.shape[1], self.centres[self.shares.argmax()]
        whitening = np.linalg.inv(self.axes) / np.sqrt(self.df)[:, None, None]
        offsets = whitening @ (origin - self.centres)[..., None]
        powers = (self.df + size) / 2
        log_heights = np.log(self.shares) + np.linalg.slogdet(whitening)[1]
        log_heights += special.gammaln(powers) - special.gammaln(self.df / 2)
        log_heights -= size / 2 * np.log(np.pi)
        affine = np.concatenate([whitening, offsets], axis=2).reshape(-1, size + 1)
        return Density(origin[:, None], affine, powers[:, None], log_heights)

    def counts(self, size: int) -> Array:
        """How many of about `size` points each component gets: one to three whole lattices."""
        wanted = np.maximum(self.shares * size, 1)
        unit = 2 ** np.maximum(np.floor(np.log2(wanted)) - 1, 0)
        return (unit * np.round(wanted / unit)).astype(int)

    def draw(self, counts: Array, skipped: int, shifts: Array) -> Array:
        """Points of shape (d, copies, n).

        Each component gives exactly its count, from its own lattice, after `skipped` times as many.
        `shifts` holds 32 random bits for each of (d, copies, components).
        """
        starts = np.cumsum(counts) - counts
        position = np.arange(counts.sum()) + np.repeat(skipped * counts - starts, counts)
        standard = student(position, np.repeat(shifts, counts, axis=2), np.repeat(self.df, counts))
        points = np.empty_like(standard)
        source, result = standard.swapaxes(0, 1), points.swapaxes(0, 1)
        for start, stop, axes in zip(starts, starts + counts, self.axes, strict=True):
            np.matmul(axes, source[..., start:stop], out=result[..., start:stop])
        points += np.repeat(self.centres.T, counts, axis=1)[:, None]
        return points

    def fitted(self, points: Array, weights: Array, rounds: int) -> TMixture:
        """The mixture after some rounds of weighted EM (Cappé and others, 2008)."""
        mixture, size = self, len(points)
        for _ in range(rounds):
            whitened, distance, terms = mixture.density().terms(points)
            responsibility = np.exp(terms - terms.max(axis=0))
            responsibility *= weights / responsibility.sum(axis=0)
            shares = responsibility.sum(axis=1)
            ess = np.nan_to_num(shares**2 / np.einsum("kn,kn->k", responsibility, responsibility))
            # A component is dropped if its points are too few to give it a covariance.
            keep = ((ess > size + 1) & (shares > 1e-4)) | (shares == shares.max())
            pull = responsibility * (1 + size / mixture.df[:, None]) / distance
            if not keep.all():
                mixture, shares, ess = mixture.take(keep), shares[keep], ess[keep]
                pull, whitened = pull[keep], whitened[keep]
            # In the old axes the scatter is well conditioned, however thin the posterior is.
            move = whitened @ pull[..., None] / pull.sum(axis=1)[:, None, None]
            whitened -= move
            scatter = (
                (whitened * pull[:, None]) @ whitened.mT * (mixture.df / shares)[:, None, None]
            )
            centres = mixture.centres + (mixture.axes @ move)[..., 0] * mixture.df[:, None] ** 0.5
            # The covariance is shrunk towards the old one, so few points cannot collapse it.
            own_share = (ess / (ess + 2 * size))[:, None, None]
            root = np.linalg.cholesky(own_share * scatter + (1 - own_share + 1e-9) * np.eye(size))
            mixture = TMixture(shares / shares.sum(), centres, mixture.axes @ root, mixture.df)
        return mixture
