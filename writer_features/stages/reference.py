"""The labelled pairs that a model keeps for calibration, and verification figures for a benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from writer_features.retrieval.calibration import Calibration, cllr, equal_error_rate, fit_calibration
from writer_features.retrieval.metrics import ScoreRows, blocks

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


def split_pairs(scores: ScoreRows, writers: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores of the same-writer pairs and of the others, which are thinned in a large set."""
    same, different, step = [], [], len(writers) ** 2 // MOST_STRANGER_PAIRS + 1
    for block in blocks(len(writers)):
        rows, apart, alike = scores(block), groups[block, None] != groups, writers[block, None] == writers
        same.append(rows[apart & alike])
        different.append(rows[apart & ~alike][::step])
    return np.concatenate(same), np.concatenate(different)


def verify(pairs: Sequence[np.ndarray], ratios: Sequence[np.ndarray] | None) -> Verification:
    return Verification(round(100 * equal_error_rate(*pairs), 4), round(cllr(*ratios), 4) if ratios else None)
