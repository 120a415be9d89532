"""Rank a collection's pages and writers for a query, and group its pages into hands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from writer_features.collection.store import Store
from writer_features.errors import CollectionError, DataError, PageError
from writer_features.pages.page import Page
from writer_features.pages.scan import read_image
from writer_features.retrieval.fusion import bridge
from writer_features.retrieval.rerank import CONVINCING, FEWEST_GROUPS, adapt, conviction, find_hands
from writer_features.stages.encode import content_keys, encode_pages
from writer_features.stages.hygiene import FEWEST_LETTERS, SAME_IMAGE
from writer_features.stages.regimes import MOST_ADAPTED
from writer_features.stages.run import Run
from writer_features.stages.setup import Options, start_with_model

POOL = 1500  # Pages that a query is adapted with. In a larger collection: its nearest, and a fixed sample.
FEWEST_TO_JUDGE = 15  # Pages, below which nothing is known of how unrelated ones score.

Region = tuple[int, int, int, int]  # x, y, width and height, in the image's pixels


@dataclass(frozen=True)
class Hit:
    page: str
    writer: str | None
    score: float  # As in `benchmark`'s adapted regime. Comparable within one search.
    similarity: float  # The fused cosine, from −1 to 1.
    shares: dict[str, float]  # Each source's part of `similarity`.
    convincing: bool | None  # Whether it stands out from chance. None in a collection too small to tell.


@dataclass(frozen=True)
class WriterHit:
    writer: str
    score: float  # Of the writer's best page.
    page: str


@dataclass(frozen=True)
class Answer:
    query: str
    hits: list[Hit]
    writers: list[WriterHit]
    verdict: str
    letters: int
    warning: str | None


def cut_region(page: Page, region: Region | None) -> Page:
    if region is None:
        return page
    (x, y, width, height), image = region, read_image(page, colour=True)
    if min(x, y) < 0 or min(width, height) < 1 or x >= image.shape[1] or y >= image.shape[0]:
        raise PageError(f"the region lies outside the image, which is {image.shape[1]} × {image.shape[0]} pixels")
    return replace(page, image=image[y : y + height, x : x + width].copy(), layout=None, form=False)


class Searcher:
    """The collection as it was when this was made. Pages that are added later do not disturb it."""

    def __init__(self, store: Store, options: Options) -> None:
        with store.transaction() as database:
            _, _, model = store.read_model(database)
            self.records, index = store.read_records(database), store.read_index(database)
        if index is None or not self.records.pages:
            raise CollectionError(f"{store.folder} has no pages.")
        self.index = index
        self.model, self.run = start_with_model(model, options)
        self.strength = self.model.settings.collection.strength

    def search(
        self, queries: Sequence[Page], *, top: int = 10, region: Region | None = None, run: Run | None = None
    ) -> list[Answer]:
        run = run or self.run
        sources = content_keys(queries, run)
        asked = {}
        for page, content in sources.items():
            try:
                asked[cut_region(page, region)] = content
            except PageError as error:
                run.skip(page, error)
        encoded = encode_pages(list(asked), self.model.codebooks, self.model.settings, run)
        vectors, places = self.model.fuse(self.model.whiten(encoded.vectors)), self.model.places(encoded.vectors)
        ends = np.cumsum([encoded.vectors[name].shape[1] for name in self.model.weights])[:-1]
        answers = []
        for row, page in enumerate(encoded.pages):
            itself = self.records.fingerprints @ encoded.fingerprints[row] > SAME_IMAGE
            itself |= np.array(self.records.contents) == asked[page]
            rows, scores, convincing = self._rank(vectors[row], places[row], itself, encoded.keys[row])
            products = np.split(self._vectors(rows[:top]) * vectors[row], ends, axis=1)
            hits = []
            for place, found in enumerate(self.records.pages[i] for i in rows[:top]):
                shares = {
                    name: round(float(part[place].sum()), 4)
                    for name, part in zip(self.model.weights, products, strict=True)
                }
                sure = None if len(rows) < FEWEST_TO_JUDGE else bool(convincing[place])
                hits.append(
                    Hit(
                        found.name,
                        found.writer,
                        round(float(scores[place]), 4),
                        round(sum(shares.values()), 4),
                        shares,
                        sure,
                    )
                )
            letters = round(float(encoded.letters[row]))
            warning = "Too little writing to trust." if letters < FEWEST_LETTERS else None
            answers.append(Answer(page.name, hits, self._writers(rows, scores)[:top], _verdict(hits), letters, warning))
        return answers

    def hands(self) -> list[list[int]]:
        """The rows of each group, the largest group first."""
        if len(self.records.pages) > MOST_ADAPTED:
            raise DataError(f"Clustering takes {MOST_ADAPTED:,} pages at most, and this collection has more.")
        groups = find_hands(self._cosines, self.records.places, strength=self.strength)
        members = [np.flatnonzero(groups == group).tolist() for group in range(groups.max() + 1)]
        return sorted(members, key=lambda rows: (-len(rows), self.records.pages[rows[0]].name))

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.index.reconstruct_batch(self.records.ids[rows])

    @cached_property
    def _all_vectors(self) -> np.ndarray:
        return self._vectors(np.arange(len(self.records.ids)))

    @cached_property
    def _cosines(self) -> np.ndarray:
        return self._all_vectors @ self._all_vectors.T

    @cached_property
    def _among_members(self) -> tuple[np.ndarray, np.ndarray]:
        return self._adapted(self._cosines, self.records.places)

    def _adapted(self, cosines: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(places) < FEWEST_GROUPS:
            return adapt(cosines, places), np.zeros(cosines.shape, bool)
        convincing = conviction(cosines, places, strength=self.strength) > CONVINCING
        if self.model.settings.collection.adapt:
            return adapt(cosines, places, strength=self.strength), convincing
        return cosines * bridge(places, places), convincing

    def _rank(self, vector: np.ndarray, place: float, itself: np.ndarray, content: str) -> tuple[np.ndarray, ...]:
        """The rows of the other pages from best to worst, their scores, and which are convincing."""
        records, count = self.records, len(self.records.ids)
        rows = np.flatnonzero(~itself)
        if count <= POOL and content in records.contents:
            scores, convincing = (matrix[records.contents.index(content), rows] for matrix in self._among_members)
        else:
            if count > POOL:
                nearest = np.searchsorted(records.ids, self.index.search(vector[None], POOL // 3)[1][0])
                rows = np.intersect1d(rows, np.r_[nearest, np.linspace(0, count - 1, POOL - len(nearest), dtype=int)])
                pool = self._vectors(rows)
                among, to_query = pool @ pool.T, pool @ vector
            else:
                among, to_query = self._cosines[np.ix_(rows, rows)], (self._all_vectors @ vector)[rows]
            cosines = np.block([[among, to_query[:, None]], [to_query, np.float32(1)]])
            scores, convincing = (
                matrix[-1, :-1] for matrix in self._adapted(cosines, np.append(records.places[rows], place))
            )
        order = np.lexsort([rows, -scores])
        own_groups = {records.pages[row].group for row in np.flatnonzero(itself)} - {None}
        order = order[np.array([records.pages[row].group not in own_groups for row in rows[order]], bool)]
        return rows[order], scores[order], convincing[order]

    def _writers(self, rows: np.ndarray, scores: np.ndarray) -> list[WriterHit]:
        best: dict[str, WriterHit] = {}
        for row, score in zip(rows.tolist(), scores.tolist(), strict=True):
            page = self.records.pages[row]
            if page.writer is not None and page.writer not in best:
                best[page.writer] = WriterHit(page.writer, round(score, 4), page.name)
        return list(best.values())


def _verdict(hits: Sequence[Hit]) -> str:
    if not hits or hits[0].convincing is None:
        return "too few pages to tell"
    if not hits[0].convincing:
        return "probably none of these writers"
    return f"probably by {hits[0].writer}" if hits[0].writer else f"probably the same hand as {hits[0].page}"
