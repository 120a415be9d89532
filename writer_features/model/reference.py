"""The labelled pairs that a model keeps for calibration."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from writer_features.retrieval.calibration import Calibration, fit_calibration

FEWEST_REFERENCE_WRITERS = 20  # With two pages each, for a calibration.
MOST_PAIRS = 20_000  # Of each kind, in a model.


@dataclass(frozen=True)
class Reference:
    """Pairs of training pages, scored by a whitening that saw neither writer."""

    cosines: np.ndarray  # (pairs, sources)
    apart: np.ndarray  # (pairs,) along the nuisance axis
    same: np.ndarray  # (pairs,) whether one writer wrote both
    writers: np.ndarray  # () how many have a pair of their own
    letters: np.ndarray  # (pages,)
    likelihoods: np.ndarray  # (some of the pages, local sources)

    def calibrate(self, weights: Mapping[str, float], bridges: np.ndarray) -> Calibration:
        return fit_calibration(self.cosines @ list(weights.values()), bridges, self.same, writers=int(self.writers))


def choose_pairs(writers: np.ndarray, groups: np.ndarray, comparable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of an evenly thinned set of pairs, each once."""
    usable, same = np.triu(comparable & (groups[:, None] != groups), 1), writers[:, None] == writers
    kinds = [np.argwhere(usable & kind) for kind in (same, ~same)]
    rows, columns = np.vstack([pairs[:: len(pairs) // MOST_PAIRS + 1] for pairs in kinds]).T
    return rows, columns
