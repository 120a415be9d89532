"""`adaptation` for one query at a time: the costly part is done once, on a bounded sample of the collection."""

from functools import cached_property

import numpy as np

from writer_features.retrieval.adaptation import FEWEST_PAGES, Adaptation, ImpostorDistribution, adapted_scores
from writer_features.retrieval.correction import Traits, bridge


class Cohort:
    """(n, d) unit vectors, and what is known of how they score with each other."""

    def __init__(self, vectors: np.ndarray, strength: float) -> None:
        self.vectors, self.strength = vectors, strength
        self.total = vectors.sum(axis=0)
        self.cosines = vectors @ vectors.T
        self.to_total = self.cosines.sum(axis=1)
        self.adapted = Adaptation(self.cosines, strength)
        self.impostors = ImpostorDistribution.by_clipping(self.adapted.pairs) if len(vectors) >= FEWEST_PAGES else None
        self.scales = self.impostors.scales(self.adapted.whitened) if self.impostors else np.ones(len(vectors))


class Query:
    """A unit vector as if it had joined the cohort, in place of the pages that `left_out` marks.

    Adding a row to a matrix, or taking some out, changes its inverse by a term of low rank.
    """

    def __init__(self, vector: np.ndarray, cohort: Cohort, left_out: np.ndarray) -> None:
        self.vector, self.cohort, self.others = vector, cohort, ~left_out
        self.cosines, count = cohort.vectors @ vector, len(left_out) - int(left_out.sum()) + 2
        self.mean = (cohort.total - cohort.vectors[left_out].sum(axis=0) + vector) / count
        to_mean = (cohort.to_total - cohort.cosines[:, left_out].sum(axis=1) + self.cosines) / count
        length = max(float(np.linalg.norm(vector - self.mean)), 1e-6)
        self.centred = (vector - self.mean) / length
        alike = ((self.cosines - to_mean) / length - self.centred @ self.mean) / cohort.adapted.lengths

        inverse = cohort.adapted.inverse
        edge = inverse[left_out]
        correction = np.linalg.solve(edge[:, left_out], edge)
        self.products = inverse @ alike - edge @ alike @ correction  # With each page, both whitened.
        self.squares = 1 - inverse.diagonal() + (edge * correction).sum(axis=0)  # Of their lengths, × strength.
        self.own_square = cohort.strength * (1 - cohort.strength * float(alike @ self.products))

    @cached_property
    def direction(self) -> np.ndarray:
        """The vector whose dot product with a centred page is their product after whitening."""
        shares = self.cohort.strength * self.products / self.cohort.adapted.lengths
        return self.centred - shares @ self.cohort.vectors + shares.sum() * self.mean

    def score(self, outsiders: np.ndarray, asked: Traits, traits: Traits) -> tuple[np.ndarray, np.ndarray]:
        """For the cohort's pages and then for (m, d) `outsiders`, whose `traits` these are: cosines and adapted scores.

        What an outsider has in common with the cohort would take too long to find, so it is taken to be typical.
        """
        cosines, impostors = np.r_[self.cosines, outsiders @ self.vector], self.cohort.impostors
        if impostors is None or not self.others.any():
            return cosines, adapted_scores(0, cosines, asked, traits)
        whitened = self._whitened(outsiders)
        own_scale = impostors.scales(np.r_[whitened[: len(self.others)][self.others], 1])
        deviations = impostors.normalize(whitened, own_scale, _with_typical(self.cohort.scales, len(outsiders)))
        return cosines, adapted_scores(deviations * bridge(asked.places, traits.places), cosines, asked, traits)

    def _whitened(self, outsiders: np.ndarray) -> np.ndarray:
        squares = _with_typical(self.squares, len(outsiders))
        products, joined = self.products, 1 + self.own_square
        if len(outsiders):
            lengths = np.sqrt(np.maximum(1 - 2 * (outsiders @ self.mean) + self.mean @ self.mean, 1e-12))
            # Whitening damps the pages that it was fitted on, so outsiders are damped as much.
            damping = 1 - squares[-1]
            products = np.r_[products, (outsiders @ self.direction - self.mean @ self.direction) / lengths * damping]
        products = self.cohort.strength * products
        return products / np.sqrt(np.maximum(self.own_square * (squares * joined - products**2), 1e-12))


def _with_typical(values: np.ndarray, count: int) -> np.ndarray:
    return np.r_[values, np.full(count, np.median(values))]
