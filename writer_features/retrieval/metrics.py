"""Leave-one-out retrieval: each page is a query against all the others."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from writer_features.compilation import kernel
from writer_features.errors import DataError

type ScoreRows = Callable[[slice], np.ndarray]
"""The similarities of some pages to all pages, so that no N × N matrix need exist."""

BLOCK = 2**23  # Scores at a time.


def blocks(count: int, columns: int | None = None) -> Iterator[slice]:
    """The rows of a matrix, square by default, as many at a time as make a block."""
    rows = max(1, BLOCK // max(columns or count, 1))
    return (slice(start, min(start + rows, count)) for start in range(0, count, rows))


def number_labels(labels: Sequence[Hashable]) -> np.ndarray:
    """Equal labels get equal numbers, in order of appearance. Each None gets a number of its own."""
    seen: dict[Hashable, int] = {}
    return np.array(
        [seen.setdefault((None, i) if label is None else label, len(seen)) for i, label in enumerate(labels)]
    )


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """A number for each of `count` pages, which is equal for those that (n, 2) pairs link, however indirectly."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)


@dataclass(frozen=True)
class Ranking:
    """Where the matches of each query stand. A page without a match is a distractor, not a query."""

    queries: np.ndarray  # (q,) page numbers
    starts: np.ndarray  # (q + 1,) query i has ranks[starts[i]:starts[i + 1]]
    ranks: np.ndarray  # From 1, ascending for each query.
    best_wrong: np.ndarray  # (q,) the nearest page by another writer, or −1
    worst_match: np.ndarray  # (q,) the farthest page by the same writer

    @cached_property
    def matches(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def first_ranks(self) -> np.ndarray:
        return self.ranks[self.starts[:-1]]

    @cached_property
    def precisions(self) -> np.ndarray:
        """The precision at each of `ranks`."""
        return (np.arange(len(self.ranks)) - np.repeat(self.starts[:-1], self.matches) + 1) / self.ranks

    def average_precision(self) -> np.ndarray:
        return np.add.reduceat(self.precisions, self.starts[:-1]) / self.matches

    def soft_top(self, n: int) -> np.ndarray:
        """1 for each query with a match among its first `n` hits, else 0."""
        return (self.first_ranks <= n).astype(float)

    def hard_top(self, n: int) -> np.ndarray:
        """1 for each query whose first `n` hits all match, else 0; NaN where it has fewer matches."""
        nth = self.ranks[np.minimum(self.starts[:-1] + n, len(self.ranks)) - 1]
        return np.where(self.matches >= n, nth == n, np.nan)

    def precision_by_recall(self, recalls: np.ndarray) -> np.ndarray:
        """The mean over queries of the precision at the first hit that reaches each recall."""
        needed = np.maximum(np.ceil(np.outer(recalls, self.matches) - 1e-9).astype(int), 1)
        return self.precisions[self.starts[:-1] + needed - 1].mean(axis=1)


def rank_matches(scores: ScoreRows | np.ndarray, writers: np.ndarray, groups: np.ndarray | None = None) -> Ranking:
    """Rank by descending similarity. In a tie, the pages by other writers come first.

    Parameters
    ----------
    scores : (pages, pages) ndarray, or a function from a slice of its rows to those
    writers : (pages,) ndarray of int
    groups : (pages,) ndarray of int, optional
        A query's own group is left out of its ranking.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> similar = np.array([[9, 1, 2], [1, 9, 0], [2, 0, 9]])
    >>> rank_matches(similar, np.array([0, 0, 1])).average_precision().tolist()
    [0.5, 1.0]
    """
    rows = scores.__getitem__ if isinstance(scores, np.ndarray) else scores
    ranker = Ranker(writers, np.arange(len(writers)) if groups is None else groups)
    for block in blocks(len(writers)):
        ranker.add(block, rows(block))
    return ranker.ranking()


class Ranker:
    """`rank_matches` for a caller who goes through the blocks itself."""

    def __init__(self, writers: np.ndarray, groups: np.ndarray) -> None:
        self.labels, self.starts = (writers, groups), np.r_[0, np.cumsum(count_matches(writers, groups))]
        self.ranks, self.extremes = np.empty(self.starts[-1], np.int64), np.full((2, len(writers)), -1)

    def add(self, block: slice, scores: np.ndarray) -> None:
        if np.isnan(scores).any():  # NaN is behind no score, and would rank first.
            raise DataError("Some scores are NaN, so there is no ranking.")
        _rank_rows(np.ascontiguousarray(scores), block.start, *self.labels, self.starts, self.ranks, self.extremes)

    def ranking(self) -> Ranking:
        queries = np.flatnonzero(np.diff(self.starts))
        return Ranking(queries, np.r_[self.starts[queries], len(self.ranks)], self.ranks, *self.extremes[:, queries])


def count_matches(writers: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each page, how many pages of its writer lie outside its group."""

    def alike(labels: np.ndarray) -> np.ndarray:
        _, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
        return counts[which]

    return alike(writers) - alike(writers * (groups.max() + 1) + groups)


@kernel()
def _rank_rows(
    scores: np.ndarray,
    first: int,
    writers: np.ndarray,
    groups: np.ndarray,
    starts: np.ndarray,
    ranks: np.ndarray,
    extremes: np.ndarray,
) -> None:
    """Only the matches are sorted: a match's rank is its place among them plus the wrong pages before it."""
    for query in range(first, first + len(scores)):
        row, match_ranks = scores[query - first], ranks[starts[query] : starts[query + 1]]
        if not len(match_ranks):
            continue
        matches, found = np.empty(len(match_ranks), row.dtype), 0
        for page in range(len(row)):
            if writers[page] == writers[query] and groups[page] != groups[query]:
                place = found
                while place > 0 and matches[place - 1] < row[page]:
                    matches[place] = matches[place - 1]
                    place -= 1
                matches[place] = row[page]
                if place == found:
                    extremes[1, query] = page
                found += 1
        match_ranks[:] = 1
        best = -np.inf
        for page in range(len(row)):
            if writers[page] != writers[query] and groups[page] != groups[query]:
                if row[page] > best:
                    best, extremes[0, query] = row[page], page
                place = len(match_ranks)
                while place > 0 and row[page] >= matches[place - 1]:
                    place -= 1
                if place < len(match_ranks):
                    match_ranks[place] += 1
        for place in range(1, len(match_ranks)):
            match_ranks[place] += match_ranks[place - 1]
