"""Mixtures of multivariate t densities, to draw from and to fit to weighted points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.special.lattice import lattice, student
from pseudocount.special.logs import Array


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

    def terms(self, points: Array) -> tuple[Array, Array]:
        """Each component's log of share times density, and 1 + squared distance / df."""
        size, df = len(points), self.df[:, None]
        whitening = np.linalg.inv(self.axes * np.sqrt(df[..., None]))
        whitened = whitening @ (points - self.centres[..., None])
        distance = np.einsum("kdn,kdn->kn", whitened, whitened)
        distance += 1
        log_constant = np.log(self.shares) - np.linalg.slogdet(self.axes)[1]
        log_constant += special.gammaln((self.df + size) / 2) - special.gammaln(self.df / 2)
        log_constant -= size / 2 * np.log(np.pi * self.df)
        terms = np.log(distance)
        terms *= -(df + size) / 2
        terms += log_constant[:, None]
        return terms, distance

    def log_density(self, points: Array) -> Array:
        """The log density at points of shape (d, n)."""
        found, step = np.empty(points.shape[1]), max(256, 32_768 // self.centres.size)
        for start in range(0, len(found), step):
            terms = self.terms(points[:, start : start + step])[0]
            top = terms.max(axis=0)
            found[start : start + step] = top + np.log(np.exp(terms - top).sum(axis=0))
        return found

    def counts(self, size: int) -> Array:
        """How many of about `size` points each component gets: one to three whole lattices."""
        wanted = np.maximum(self.shares * size, 1)
        unit = 2 ** np.maximum(np.floor(np.log2(wanted)) - 1, 0)
        return (unit * np.round(wanted / unit)).astype(int)

    def draw(self, counts: Array, skipped: int, shifts: Array) -> tuple[Array, Array]:
        """Points of shape (d, copies, n), and their log densities.

        Each component gives exactly its count, from its own lattice, after `skipped` times as many.
        `shifts` has shape (d + 1, copies, components).
        """
        own = np.repeat(np.arange(len(counts)), counts)
        starts = np.cumsum(counts) - counts
        cube = lattice(np.arange(len(own)) + (skipped * counts - starts)[own], shifts[..., own])
        points = np.empty_like(cube[1:])
        for start, count, centre, axes, df in zip(starts, counts, *self[1:], strict=True):
            part = slice(start, start + count)
            standard = student(cube[..., part].reshape(len(cube), -1), int(df))
            points[..., part] = (centre[:, None] + axes @ standard).reshape(len(centre), -1, count)
        exact = self._replace(shares=counts / len(own))
        return points, exact.log_density(points.reshape(len(points), -1)).reshape(points.shape[1:])

    def fitted(self, points: Array, weights: Array, rounds: int) -> TMixture:
        """The mixture after some rounds of weighted EM (Cappé and others, 2008)."""
        mixture, size = self, len(points)
        for _ in range(rounds):
            terms, distance = mixture.terms(points)
            responsibility = np.exp(terms - terms.max(axis=0))
            responsibility *= weights / responsibility.sum(axis=0)
            shares = responsibility.sum(axis=1)
            ess = np.nan_to_num(shares**2 / np.einsum("kn,kn->k", responsibility, responsibility))
            # A component is dropped if its points are too few to give it a covariance.
            keep = ((ess > size + 1) & (shares > 1e-4)) | (shares == shares.max())
            mixture, shares, ess = mixture.take(keep), shares[keep], ess[keep]
            pull = responsibility[keep] * (1 + size / mixture.df[:, None]) / distance[keep]
            centres = pull @ points.T / pull.sum(axis=1, keepdims=True)
            # In the old axes the scatter is well conditioned, however thin the posterior is.
            whitened = np.linalg.inv(mixture.axes) @ (points - centres[..., None])
            scatter = (whitened * pull[:, None]) @ whitened.mT / shares[:, None, None]
            # The covariance is shrunk towards the old one, so few points cannot collapse it.
            own_share = (ess / (ess + 2 * size))[:, None, None]
            root = np.linalg.cholesky(own_share * scatter + (1 - own_share + 1e-9) * np.eye(size))
            mixture = TMixture(shares / shares.sum(), centres, mixture.axes @ root, mixture.df)
        return mixture
