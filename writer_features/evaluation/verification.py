"""How well a threshold on the scores tells pairs by one writer from pairs by two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from writer_features.scoring.calibration import cllr, equal_error_rate

MOST_STRANGER_PAIRS = 2_000_000


@dataclass(frozen=True)
class Verification:
    """Over all pairs of pages.

    Attributes
    ----------
    eer : float
        The equal error rate, in percent.
    cllr : float or None
        The cost of the likelihood ratios. None for a model that gives none.
    """

    eer: float
    cllr: float | None


class PairScores:
    """Collects the scores of the same-writer pairs and of the others, which are thinned in a large set."""

    def __init__(self, writers: np.ndarray, groups: np.ndarray) -> None:
        self.writers, self.groups = writers, groups
        self.same, self.different = list[np.ndarray](), list[np.ndarray]()

    def add(self, block: slice, scores: np.ndarray) -> None:
        apart, alike = self.groups[block, None] != self.groups, self.writers[block, None] == self.writers
        self.same.append(scores[apart & alike])
        self.different.append(scores[apart & ~alike][:: len(self.writers) ** 2 // MOST_STRANGER_PAIRS + 1].copy())

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        return np.concatenate(self.same), np.concatenate(self.different)


def verify(pairs: Sequence[np.ndarray], ratios: Sequence[np.ndarray] | None) -> Verification:
    return Verification(round(100 * equal_error_rate(*pairs), 4), round(cllr(*ratios), 4) if ratios else None)
