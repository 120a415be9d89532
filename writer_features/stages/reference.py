"""The labelled pairs that a model keeps for calibration, and verification figures for a benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from writer_features.retrieval.calibration import Calibration, cllr, equal_error_rate, fit_calibration

FEWEST_WRITERS = 20  # With two pages each, for a calibration.
MOST_PAIRS = 20_000  # Of each kind, in a model.
MOST_STRANGER_PAIRS = 2_000_000  # In a benchmark.


@dataclass(frozen=True)
class Reference:
    """Pairs of training pages, scored by a whitening that saw neither writer."""

    cosines: np.ndarray  # (pairs, sources)
    apart: np.ndarray  # (pairs,) across the divide
    same: np.ndarray  # (pairs,) whether one writer wrote both
    writers: np.ndarray  # () how many have a pair of their own
    letters: np.ndarray  # (pages,)
    likelihoods: np.ndarray  # (some of the pages, local sources)

    def calibrate(self, weights: Mapping[str, float], bridges: np.ndarray) -> Calibration:
        return fit_calibration(self.cosines @ list(weights.values()), bridges, self.same, writers=int(self.writers))


@dataclass(frozen=True)
class Verification:
    """Over all pairs of pages. Without a calibration there are no ratios, and so no Cllr."""

    eer: float  # In percent.
    cllr: float | None


def choose_pairs(writers: np.ndarray, groups: np.ndarray, comparable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of an evenly thinned set of pairs, each once."""
    usable, same = np.triu(comparable & (groups[:, None] != groups), 1), writers[:, None] == writers
    kinds = [np.argwhere(usable & kind) for kind in (same, ~same)]
    rows, columns = np.vstack([pairs[:: len(pairs) // MOST_PAIRS + 1] for pairs in kinds]).T
    return rows, columns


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
