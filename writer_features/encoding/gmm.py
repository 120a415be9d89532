"""Gaussian mixtures with diagonal covariances.

Fitting and Fisher encoding need the same sums, and both get them from one matrix product and one pass over it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from writer_features.compilation import kernel

NEGLIGIBLE = -10  # The log of a posterior that is taken as 0. Most are, and then cost nothing.
BLOCK = 1024  # Descriptors at a time, so that their densities stay in the processor's cache.
VARIANCE_FLOOR = 1e-2  # Of the data's mean variance.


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

    @cached_property
    def standardizers(self) -> tuple[np.ndarray, ...]:
        """float32: the means, and the reciprocals of the deviations and of the weights' roots."""
        return tuple(array.astype(np.float32) for array in (self.means, self.variances**-0.5, self.weights**-0.5))

    def log_densities(self, descriptors: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For each block of (n, d) descriptors: its rows, their [1, x, x²], and their k weighted log densities."""
        for start in range(0, len(descriptors), BLOCK):
            powers = _powers(np.ascontiguousarray(descriptors[start : start + BLOCK], np.float32))
            yield slice(start, start + BLOCK), powers, powers @ self._coefficients.T

    def moments(self, descriptors: np.ndarray) -> tuple[np.ndarray, float]:
        """The (k, 1 + 2d) sums of [1, x, x²], weighted by each Gaussian's posterior, and the log likelihood."""
        totals, log_likelihood = self.moments_by_part(descriptors, np.zeros(len(descriptors), np.int64), 1)
        return totals[0], log_likelihood

    def moments_by_part(self, descriptors: np.ndarray, parts: np.ndarray, count: int) -> tuple[np.ndarray, float]:
        """`moments` for the descriptors whose `parts` is 0, 1, and so on up to `count` − 1. They add up."""
        totals, blocks = np.zeros((count, *self._coefficients.shape), np.float32), self.log_densities(descriptors)
        return totals, sum(_accumulate(powers, densities, parts[rows], totals) for rows, powers, densities in blocks)


@kernel(fastmath=True, nogil=True)
def _powers(descriptors: np.ndarray) -> np.ndarray:
    count, length = descriptors.shape
    powers = np.ones((count, 1 + 2 * length), np.float32)
    for row in range(count):
        plain, squared = powers[row, 1:], powers[row, 1 + length :]
        for axis in range(length):
            plain[axis], squared[axis] = descriptors[row, axis], descriptors[row, axis] ** 2
    return powers


@kernel(fastmath=True, nogil=True)
def _accumulate(powers: np.ndarray, densities: np.ndarray, parts: np.ndarray, totals: np.ndarray) -> float:
    log_likelihood = 0.0
    near, posteriors = np.empty(densities.shape[1] + 1, np.uint32), np.empty(densities.shape[1], np.float32)
    for row in range(len(powers)):
        peak = densities[row, 0]
        for gaussian in range(densities.shape[1]):
            peak = densities[row, gaussian] if densities[row, gaussian] > peak else peak
        count, evidence = np.uint32(0), np.float32(0)
        for gaussian in range(densities.shape[1]):  # Without a branch, which would be mispredicted.
            near[count] = gaussian
            count += np.uint32(densities[row, gaussian] - peak > np.float32(NEGLIGIBLE))
        for place in range(count):
            posteriors[place] = np.exp(densities[row, near[place]] - peak)
            evidence += posteriors[place]
        log_likelihood += peak + np.log(evidence)
        for place in range(count):
            total, posterior = totals[parts[row], near[place]], posteriors[place] / evidence
            for power in range(powers.shape[1]):
                total[power] += posterior * powers[row, power]
    return log_likelihood


def fit_mixture(
    sample: np.ndarray, *, gaussians: int = 64, seed: int = 0, rounds: int = 30, tolerance: float = 1e-3
) -> Mixture:
    """Fit by expectation-maximization, from a k-means++ start.

    Parameters
    ----------
    sample : (n, d) ndarray
    gaussians, seed : int
    rounds : int
        At most.
    tolerance : float
        The gain in mean log likelihood below which it stops.

    Returns
    -------
    Mixture

    References
    ----------
    Dempster, Laird & Rubin (1977). Maximum likelihood from incomplete data via the EM algorithm. JRSS B 39(1).

    Examples
    --------
    >>> two_heaps = np.float32([[0], [1], [10], [11]])
    >>> sorted(fit_mixture(two_heaps, gaussians=2).means.round(1).ravel().tolist())
    [0.5, 10.5]
    """
    variance = max(float(sample.var(axis=0).mean()), 1e-8)
    rng = np.random.default_rng(seed)
    means = _spread_out(sample[rng.permutation(len(sample))[: 100 * gaussians]], gaussians, rng).astype(np.float64)
    mixture = Mixture(np.full(gaussians, 1 / gaussians), means, np.full(means.shape, variance / 4))
    previous = -np.inf
    for _ in range(rounds):
        moments, log_likelihood = mixture.moments(sample)
        counts = moments[:, :1].astype(np.float64) + 1e-6
        means, squares = np.hsplit(moments[:, 1:] / counts, 2)
        variances = np.maximum(squares - means**2, VARIANCE_FLOOR * variance)
        mixture = Mixture(counts[:, 0] / counts.sum(), means, variances)
        if log_likelihood - previous < tolerance * len(sample):
            break
        previous = log_likelihood
    return mixture


def _spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ (Arthur & Vassilvitskii 2007). Importing scikit-learn's takes longer than the whole fit."""
    squares, chosen = np.vecdot(points, points), list[int]()
    distances = np.full(len(points), 4 * squares.max() + 1, np.float64)
    for _ in range(count):
        offered = rng.choice(len(points), 2 + int(np.log(count)), p=distances / distances.sum())
        after = (squares[offered, None] - 2 * points[offered] @ points.T + squares).clip(1e-12, distances)
        chosen.append(offered[best := after.sum(axis=1).argmin()])
        distances = after[best]
    return points[chosen]
