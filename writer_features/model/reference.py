"""The labelled pairs that a model keeps, from which `compare` calibrates each case."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from writer_features.retrieval.correction import Traits
from writer_features.retrieval.reliability import fuse_measures
from writer_features.scoring.calibration import Pairs
from writer_features.scoring.evidence import EvidenceModel, evidence_scores

FEWEST_REFERENCE_WRITERS = 20  # With two pages each.
MOST_PAIRS = 20_000  # Of each kind.


@dataclass(frozen=True)
class Reference:
    """Pairs of training pages and of parts of them, scored by a whitening that saw neither writer."""

    cosines: np.ndarray  # (pairs, sources)
    rows: np.ndarray  # (pairs, 2) their samples
    same: np.ndarray  # (pairs,) whether one writer wrote both
    writers: np.ndarray  # () how many have a pair of their own
    measures: np.ndarray  # (sources, samples, 3) of `whiten_vectors`
    letters: np.ndarray  # (samples,)
    places: np.ndarray  # (samples,) on the nuisance axis, before the strength of the bridge

    @property
    def is_measured(self) -> bool:
        """If not, its scores are those of samples of the usual reliability, and so must a case's be."""
        return not np.isnan(self.measures).all()

    def traits(self, weights: Mapping[str, float], bridge: float, evidence: EvidenceModel) -> Traits:
        reliability, power = fuse_measures(self.measures.astype(np.float32), weights)
        return Traits(self.places * bridge**0.5, reliability, evidence.commonness(power), self.letters)

    def pairs(self, weights: Mapping[str, float], traits: Traits) -> Pairs:
        scores = evidence_scores(self.cosines @ list(weights.values()), *map(traits.take, self.rows.T))
        return Pairs(scores, self.letters[self.rows], self.same, int(self.writers))


def choose_pairs(writers: np.ndarray, groups: np.ndarray, comparable: np.ndarray) -> np.ndarray:
    """The (pairs, 2) rows of a seeded draw of pairs, each once."""
    usable, same = np.triu(comparable & (groups[:, None] != groups), 1), writers[:, None] == writers
    rng = np.random.default_rng(0)
    return np.vstack([rng.permutation(np.argwhere(usable & kind))[:MOST_PAIRS] for kind in (same, ~same)])
