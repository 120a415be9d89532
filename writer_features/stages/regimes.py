"""The rankings that a model gives for a set of pages, from each source alone to the pipeline's last word."""

from collections.abc import Mapping

import numpy as np

from writer_features.retrieval.fusion import bridge
from writer_features.retrieval.metrics import ScoreRows, blocks
from writer_features.retrieval.rerank import adapt, rerank
from writer_features.stages.encode import Vectors
from writer_features.stages.model import Model
from writer_features.stages.sources import SOURCES

MOST_ADAPTED = 6000  # Pages. Adapting holds several matrices of all their pairs.

Scorers = dict[tuple[str, str], ScoreRows]  # By method and regime.


class Cosines:
    """Weighted sums of the sources' cosines. The last block's are kept, for the next weighting to use."""

    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self._block, self._cosines = slice(0), dict[str, np.ndarray]()

    def weighted(self, weights: Mapping[str, float]) -> ScoreRows:
        return lambda block: np.sum([np.float32(w) * self._of(name, block) for name, w in weights.items()], axis=0)

    def _of(self, source: str, block: slice) -> np.ndarray:
        if block != self._block:
            self._block, self._cosines = block, {}
        if source not in self._cosines:
            self._cosines[source] = self.vectors[source][block] @ self.vectors[source].T
        return self._cosines[source]


def scorers(raw: Vectors, model: Model, *, strict: bool) -> tuple[Scorers, ScoreRows | None]:
    """The rankings, of which the last is final, and the log₁₀ likelihood ratios if the model is calibrated.

    A star marks a fusion whose weights are not simply equal.
    """
    names = model.settings.sources
    cosines = Cosines(model.whiten(raw))
    found = {(SOURCES[name].letter, "strict"): cosines.weighted({name: 1}) for name in names}
    fusion = "&".join(SOURCES[name].letter for name in names)
    if len(names) > 1:
        found[fusion, "strict"] = cosines.weighted(dict.fromkeys(names, 1 / len(names)))
        if model.settings.fusion.weights != "equal":
            found[fusion + "*", "strict"] = cosines.weighted(model.weights)
    (method, _), fused = list(found.items())[-1]
    places, options = model.places(raw), model.settings.collection
    if model.settings.fusion.bridge:
        found["bridged", "strict"] = lambda block: fused(block) * bridge(places[block], places)
        method = "bridged"
    if options.adapt and not strict:
        similarities = np.vstack([fused(block) for block in blocks(len(places))])
        found[method, "adapted"] = adapt(similarities, places, strength=options.strength).__getitem__
        if options.rerank:
            found[method, "re-ranked"] = rerank(similarities, places, strength=options.strength).__getitem__
    if (calibration := model.calibration) is None:
        return found, None
    return found, lambda block: calibration.log_ratio(fused(block), bridge(places[block], places))
