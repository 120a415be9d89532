"""Methods that need the scores of all pairs, on any number of pages: a pool of neighbours at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.cluster.hierarchy import DisjointSet

from writer_features.retrieval.correction import Traits
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import ScoreRows, blocks, components

POOL = 2000  # Pages. A quarter are its core, whose results count, and the others are the core's neighbours.
LISTED = 100  # Neighbours of each page.

type Method = Callable[[np.ndarray, Traits], np.ndarray]  # Of a pool's (n, n) cosines and its traits.


@dataclass(frozen=True)
class Lists:
    """For each page, the numbers of some others and its scores with them."""

    pages: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls, count: int) -> Lists:
        shape = count, min(LISTED, POOL)
        return cls(np.empty(shape, np.int32), np.empty(shape, np.float32))

    def put(self, rows: slice | np.ndarray, pages: np.ndarray, scores: np.ndarray, merit: np.ndarray) -> None:
        """Of these rows' scores with `pages`, keep those of the highest merit."""
        kept = np.argpartition(merit, -self.pages.shape[1], axis=1)[:, -self.pages.shape[1] :]
        self.pages[rows], self.scores[rows] = pages[kept], np.take_along_axis(scores, kept, axis=1)

    def over(self, rows: ScoreRows) -> ScoreRows:
        """`rows`, with the listed scores in place of their own."""

        def patched(block: slice) -> np.ndarray:
            scores = rows(block).copy()
            np.put_along_axis(scores, self.pages[block], self.scores[block], axis=1)
            return scores

        return patched


def rescore(gallery: Gallery, methods: Sequence[Method]) -> list[ScoreRows]:
    """The ranking of each method, which scores every pair of a pool.

    Pages that fit into one pool get those scores. With more, the pages of a query's pool trade their
    strict scores so as to stand in the method's order, and all other pages keep theirs.
    """
    count = len(gallery)
    if count <= POOL:
        cosines = gallery.cosines(slice(0, count))
        return [method(cosines, gallery.ranked_traits).__getitem__ for method in methods]
    lists = [Lists.empty(count) for _ in methods]
    for core, pool in _pools(gallery):
        pooled, every = gallery.take(pool), slice(0, len(pool))
        cosines, before = pooled.cosines(every), pooled.strict(every)[: len(core)]
        for method, listed in zip(methods, lists, strict=True):
            after, order = np.empty_like(before), method(cosines, pooled.ranked_traits)[: len(core)].argsort(axis=1)
            np.put_along_axis(after, order, np.sort(before, axis=1), axis=1)
            listed.put(core, pool, after, np.maximum(before, after))
    return [listed.over(gallery.strict) for listed in lists]


def regroup(gallery: Gallery, method: Callable[[Gallery], np.ndarray]) -> np.ndarray:
    """The number of each page's group, by a method that numbers the groups of a pool.

    Two pages are linked if the pool of each puts them together.
    """
    count = len(gallery)
    if count <= POOL:
        return method(gallery)
    claims = []
    for core, pool in _pools(gallery):
        groups = method(gallery.take(pool))
        rows, columns = np.nonzero(groups[: len(core), None] == groups)
        claims.append(np.minimum(core[rows], pool[columns]) * count + np.maximum(core[rows], pool[columns]))
    pairs, claimed = np.unique(np.concatenate(claims), return_counts=True)
    return components(np.column_stack(np.divmod(pairs[claimed == 2], count)), count)


def _pools(gallery: Gallery) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each core, and its pool, which starts with it. Every page is in one core."""
    count = len(gallery)
    nearest = Lists.empty(count)
    for block in blocks(count):
        scores = gallery.strict(block)
        nearest.put(block, np.arange(count), scores, scores)
    ranked = np.take_along_axis(nearest.pages, np.argsort(-nearest.scores, axis=1), axis=1)
    for core in _cores(nearest, POOL // 4):
        # The core's first neighbours, then its second ones, and so on. Any page may fill up a pool.
        offered = np.r_[core, ranked[core].T.ravel(), np.arange(POOL)]
        yield core, offered[np.sort(np.unique(offered, return_index=True)[1])[:POOL]]


def _cores(nearest: Lists, size: int) -> Iterator[np.ndarray]:
    """Sets of up to `size` pages that cut only weak links: pages are joined from the strongest link down."""
    count, listed = nearest.pages.shape
    joined = DisjointSet(range(count))
    links = np.argsort(-nearest.scores, axis=None, kind="stable")[: 10 * count]
    for page, other in zip((links // listed).tolist(), nearest.pages.take(links).tolist(), strict=True):
        if joined.subset_size(page) + joined.subset_size(other) <= size // 4:
            joined.merge(page, other)
    core: list[int] = []
    for part in joined.subsets():
        if len(core) + len(part) > size:
            yield np.array(core)
            core = []
        core += sorted(part)
    yield np.array(core)
