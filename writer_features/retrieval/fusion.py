"""Weighted cosine fusion of any number of sources, and the search for its weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations

import numpy as np

from writer_features.retrieval.correction import LEAST_RANKED, Traits, corrected_cosines, strict_scores
from writer_features.retrieval.metrics import rank_matches


def fuse(vectors: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """Join the sources' vectors, so that a dot product is Σ weight × cosine.

    Parameters
    ----------
    vectors : sequence of (pages, dᵢ) ndarray
        Each source's unit vectors.
    weights : sequence of float
        They add up to 1.

    Returns
    -------
    (pages, Σ dᵢ) ndarray

    References
    ----------
    Jain & Doermann (2014). Combining local features for offline writer identification. ICFHR.

    Examples
    --------
    >>> fuse([np.float32([[1, 0]]), np.float32([[1]])], [0.75, 0.25]).round(2).tolist()[0][1:]
    [0.0, 0.5]
    """
    fused = np.hstack(vectors)
    fused *= np.repeat(np.sqrt(weights, dtype=np.float32), [part.shape[1] for part in vectors])
    return fused


def ranking_traits(traits: Traits, corrects: bool) -> Traits:
    """Without the correction, every page counts as equally reliable."""
    return (
        traits._replace(reliability=traits.reliability.clip(LEAST_RANKED)) if corrects else Traits.usual(traits.places)
    )


@dataclass(frozen=True)
class Gallery:
    """Pages that are scored against each other, a block at a time.

    The last block's cosines are kept, also for any copy that `dataclasses.replace` gives other weights.
    """

    vectors: Mapping[str, np.ndarray]  # (pages, d) for each source
    weights: Mapping[str, float]
    traits: Traits
    corrects: bool = True  # Whether ranking allows for each page's reliability. The evidence always does.
    _kept: dict[str, tuple[slice, np.ndarray]] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.traits.places)

    @property
    def ranked_traits(self) -> Traits:
        return ranking_traits(self.traits, self.corrects)

    def cosines(self, block: slice) -> np.ndarray:
        return reduce(np.add, (np.float32(weight) * self._of(name, block) for name, weight in self.weights.items()))

    def corrected(self, block: slice) -> np.ndarray:
        traits = ranking_traits(self.traits, corrects=True)
        return corrected_cosines(self.cosines(block), traits.take(block).as_rows(), traits)

    def strict(self, block: slice) -> np.ndarray:
        traits = self.ranked_traits
        return strict_scores(self.cosines(block), traits.take(block).as_rows(), traits)

    def fused(self) -> np.ndarray:
        """Unit vectors whose dot products are the cosines."""
        return fuse([self.vectors[name] for name in self.weights], list(self.weights.values()))

    def take(self, pages: np.ndarray) -> Gallery:
        if np.array_equal(pages, np.arange(len(self))):
            return self
        return Gallery(
            {name: part[pages] for name, part in self.vectors.items()},
            self.weights,
            self.traits.take(pages),
            self.corrects,
        )

    def _of(self, source: str, block: slice) -> np.ndarray:
        if source not in self._kept or self._kept[source][0] != block:
            self._kept[source] = block, self.vectors[source][block] @ self.vectors[source].T
        return self._kept[source][1]


def simplex_grid(sources: int, steps: int) -> np.ndarray:
    """Equal weights, then every other way to share out 1 in multiples of 1 / steps.

    >>> simplex_grid(2, 2).tolist()
    [[0.5, 0.5], [0.0, 1.0], [1.0, 0.0]]
    """
    dividers = combinations(range(steps + sources - 1), sources - 1)
    grid = (np.diff([(-1, *places, steps + sources - 1) for places in dividers]) - 1) / steps
    return np.vstack([np.full(sources, 1 / sources), grid[np.ptp(grid, axis=1) > 0]])


@dataclass(frozen=True)
class WeightGrid:
    weights: np.ndarray  # (points, sources)
    mean_ap: np.ndarray  # (points,) in percent

    @property
    def best(self) -> np.ndarray:
        """The weights of the highest mAP; of several, those nearest to equal weights."""
        tied = self.weights[self.mean_ap >= self.mean_ap.max() - 1e-9]
        return tied[tied.var(axis=1).argmin()]


def search_weights(
    similarities: np.ndarray, writers: np.ndarray, groups: np.ndarray | None = None, *, steps: int = 20
) -> WeightGrid:
    """The leave-one-out mAP at every point of a grid of weights.

    Parameters
    ----------
    similarities : (sources, pages, pages) ndarray
    writers : (pages,) ndarray of int
    groups : (pages,) ndarray of int, optional
        A query's own group is left out of its ranking.
    steps : int
        Weights are multiples of 1 / steps.

    Returns
    -------
    WeightGrid
    """
    grid = simplex_grid(len(similarities), steps)
    rankings = (
        rank_matches(np.tensordot(weights.astype(similarities.dtype), similarities, 1), writers, groups)
        for weights in grid
    )
    return WeightGrid(grid, np.array([100 * ranking.average_precision().mean() for ranking in rankings]))
