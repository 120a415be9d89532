"""Gaussian mixtures with diagonal covariances.

Fitting and Fisher encoding need the same sums, and both get them from two float32 matrix products.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

BLOCK = 1024  # Descriptors at a time, so that their posteriors stay in the processor's cache.
VARIANCE_FLOOR = 1e-2  # Of the data's mean variance.


@dataclass(frozen=True)
class Moments:
    """Posterior-weighted sums over descriptors x, one row a Gaussian."""

    counts: np.ndarray  # (k,) Σγ
    sums: np.ndarray  # (k, d) Σγx
    squares: np.ndarray  # (k, d) Σγx²
    log_likelihood: float

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray  # (k,)
    means: np.ndarray  # (k, d)
    variances: np.ndarray  # (k, d)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """(k, 1 + 2d): each Gaussian's weighted log density is linear in [1, x, x²]."""
        spread = self.means**2 / self.variances + np.log(2 * np.pi * self.variances)
        constant = np.log(self.weights) - spread.sum(axis=1) / 2
        return np.column_stack([constant, self.means / self.variances, -0.5 / self.variances]).astype(np.float32)

    def assign(self, descriptors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        """For each block of (n, d) descriptors: [1, x, x²] and the posteriors by column, and the log likelihood."""
        length = descriptors.shape[1]
        for start in range(0, len(descriptors), BLOCK):
            block = descriptors[start : start + BLOCK].T
            powers = np.empty((1 + 2 * length, block.shape[1]), np.float32)
            powers[0], powers[1 : 1 + length] = 1, block
            np.square(powers[1 : 1 + length], out=powers[1 + length :])
            posteriors = self._coefficients @ powers
            peak = posteriors.max(axis=0)
            posteriors -= peak
            # The bound keeps out denormal numbers, which would slow the products tenfold.
            np.exp(np.maximum(posteriors, -40, out=posteriors), out=posteriors)
            evidence = posteriors.sum(axis=0)
            posteriors /= evidence
            yield powers, posteriors, float((peak + np.log(evidence)).sum())

    def moments(self, descriptors: np.ndarray) -> Moments:
        totals, log_likelihood = np.zeros(self._coefficients.shape), 0.0
        for powers, posteriors, block_likelihood in self.assign(descriptors):
            totals += posteriors @ powers.T
            log_likelihood += block_likelihood
        sums, squares = np.hsplit(totals[:, 1:], 2)
        return Moments(totals[:, 0], sums, squares, log_likelihood)


def fit_mixture(
    sample: np.ndarray, *, gaussians: int = 64, seed: int = 0, rounds: int = 30, tolerance: float = 1e-3
) -> Mixture:
    """Fit by expectation-maximization from a k-means++ start, until the mean log likelihood settles.

    >>> two_heaps = np.float32([[0], [1], [10], [11]])
    >>> sorted(fit_mixture(two_heaps, gaussians=2).means.round(1).ravel().tolist())
    [0.5, 10.5]
    """
    from sklearn.cluster import kmeans_plusplus

    variance = max(float(sample.var(axis=0).mean()), 1e-8)
    few = sample[np.random.default_rng(seed).permutation(len(sample))[: 100 * gaussians]]
    means = kmeans_plusplus(few, gaussians, random_state=seed)[0].astype(np.float64)
    mixture = Mixture(np.full(gaussians, 1 / gaussians), means, np.full(means.shape, variance / 4))
    by_column, previous = np.asfortranarray(sample), -np.inf
    for _ in range(rounds):
        moments = mixture.moments(by_column)
        counts = moments.counts[:, None] + 1e-6
        means = moments.sums / counts
        variances = np.maximum(moments.squares / counts - means**2, VARIANCE_FLOOR * variance)
        mixture = Mixture(counts[:, 0] / counts.sum(), means, variances)
        if moments.log_likelihood - previous < tolerance * len(sample):
            break
        previous = moments.log_likelihood
    return mixture
