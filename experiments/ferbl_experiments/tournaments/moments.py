"""Means and covariances of independent samples, which merge without loss."""

from typing import NamedTuple, Self

import numpy as np

from ferbl_env.arrays import Floats


class Moments(NamedTuple):
    samples: int
    mean: Floats  # [..., k]
    products: Floats  # [..., k, k]: of the deviations from the mean, summed

    @classmethod
    def of(cls, samples: Floats) -> Self:
        """From `samples` [n, ..., k], of which there may be none."""
        mean = samples.sum(axis=0) / max(len(samples), 1)
        deviations = np.moveaxis(samples - mean, 0, -1).copy()
        return cls(len(samples), mean, np.einsum("...in,...jn->...ij", deviations, deviations))

    def merged(self, other: "Moments") -> "Moments":
        samples, shift = self.samples + other.samples, other.mean - self.mean
        share = other.samples / max(samples, 1)
        between = shift[..., :, None] * shift[..., None, :] * self.samples * share
        return Moments(samples, self.mean + shift * share, self.products + other.products + between)

    def mapped(self, matrix: Floats) -> "Moments":
        """The moments of the samples times `matrix` [k, m]."""
        return Moments(self.samples, self.mean @ matrix, matrix.T @ self.products @ matrix)

    @property
    def errors(self) -> Floats:
        """[..., k, k]: the covariances of the means."""
        return self.products / (self.samples - 1) / self.samples
