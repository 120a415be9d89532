"""Adapt similarities to the collection that is searched, knowing no label.

Scores are counted in deviations of the collection's own unrelated pairs, so one rule serves every collection.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from writer_features.retrieval.correction import Traits, bridge, strict_scores

FEWEST_PAGES = 5  # Fewer say nothing about what unrelated pages look like.
# Deviations that a strict score of 1 adds. Whitening takes a hand that fills much of the collection for
# background, and this keeps its pages together.
ANCHOR = 8


@dataclass(frozen=True)
class ImpostorDistribution:
    """How unrelated pages score. Counting a score in its deviations is symmetric score normalization (s-norm)."""

    middle: float
    spread: float

    @classmethod
    def by_clipping(cls, pairs: np.ndarray) -> Self:
        middle, spread = pairs.mean(), 1.0
        for _ in range(4):
            spread = max(float(np.sqrt(np.minimum((pairs - middle) ** 2, 9 * spread**2).mean())), 1e-6)
            middle = pairs.clip(middle - 3 * spread, middle + 3 * spread).mean()
        return cls(float(middle), spread)

    def scales(self, rows: np.ndarray) -> np.ndarray:
        """The root of the spread in each row of scores, but for the page's own 1. Matches do not widen it."""
        widest = 9 * self.spread**2
        squares = np.minimum((rows - self.middle) ** 2, widest).sum(axis=-1) - min((1 - self.middle) ** 2, widest)
        # Five pairs of the overall spread steady the estimate in a small set.
        return ((squares + 5 * self.spread**2) / (rows.shape[-1] + 4)) ** 0.25

    def normalize(self, scores: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray) -> np.ndarray:
        """Scores in the spread of their two pages' other scores."""
        return (scores - self.middle) / column_scales / row_scales

    def deviations(self, scores: np.ndarray) -> np.ndarray:
        """`normalize` for the (n, n) scores of all pairs."""
        scales = self.scales(scores)
        return self.normalize(scores, scales[:, None], scales)


class Adaptation:
    """`encoding.whitening` fitted on n pages themselves, from their cosines alone.

    It turns the Gram matrix G of their centred vectors into I − (I + sG)⁻¹.
    """

    def __init__(self, cosines: np.ndarray, strength: float) -> None:
        count = len(cosines)
        to_mean = cosines.sum(axis=1) / (count + 1)  # The origin counts as one more, which steadies a small set.
        centred = cosines - to_mean - to_mean[:, None] + to_mean.sum() / (count + 1)
        identity = np.eye(count, dtype=cosines.dtype)
        self.lengths = _lengths(centred)
        self.inverse = np.linalg.inv(identity + strength * normalized(centred))
        self.whitened = normalized(identity - self.inverse)

    @cached_property
    def pairs(self) -> np.ndarray:
        return self.whitened[~np.tri(len(self.whitened), dtype=bool)]


def adapt(cosines: np.ndarray, traits: Traits, *, strength: float = 0.5) -> np.ndarray:
    """Scores after centring and whitening on the pages themselves.

    Parameters
    ----------
    cosines : (n, n) ndarray
    traits : Traits
        Of the n pages.
    strength : float
        Of the whitening.

    Returns
    -------
    (n, n) ndarray

    References
    ----------
    Jégou & Chum (2012). Negative evidences and co-occurences in image retrieval. ECCV.
    """
    deviations = normalized_scores(cosines, traits.places, strength=strength) if len(cosines) >= FEWEST_PAGES else 0
    return adapted_scores(deviations, cosines, traits.as_rows(), traits)


def normalized_scores(cosines: np.ndarray, places: np.ndarray, *, strength: float) -> np.ndarray:
    """How far each pair's score lies above those of unrelated pairs, in their deviations, and bridged."""
    adapted = Adaptation(cosines, strength)
    return ImpostorDistribution.by_clipping(adapted.pairs).deviations(adapted.whitened) * bridge(
        places[:, None], places
    )


def adapted_scores(deviations: np.ndarray | float, cosines: np.ndarray, first: Traits, second: Traits) -> np.ndarray:
    """From the bridged deviations of the whitened scores, and the plain cosines."""
    return deviations + ANCHOR * strict_scores(cosines, first, second)


def normalized(gram: np.ndarray) -> np.ndarray:
    lengths = _lengths(gram)
    return gram / lengths / lengths[:, None]


def _lengths(gram: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(gram.diagonal(), 1e-12))
