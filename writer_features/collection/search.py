"""Rank a collection's pages and writers for a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from writer_features.collection.records import Records
from writer_features.collection.store import Store
from writer_features.errors import CollectionError, PageError
from writer_features.pages.page import Page
from writer_features.pages.scan import read_image
from writer_features.retrieval.background import Background, Query
from writer_features.retrieval.codes import CodeIndex, project
from writer_features.retrieval.fusion import bridge
from writer_features.stages.encode import content_keys
from writer_features.stages.hygiene import FEWEST_LETTERS, SAME_IMAGE
from writer_features.stages.run import Run
from writer_features.stages.setup import Options, start_with_model

BACKGROUND = 1000  # Pages whose vectors are in memory. Of all others, only the codes are.
SHORTLIST = 100  # Of those others, whose vectors are read for a query.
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


class Candidate(NamedTuple):
    page: Page
    vector: np.ndarray
    score: float
    convincing: bool


class Searcher:
    """The collection as it was when this was made. Pages that are added later do not disturb it."""

    def __init__(self, store: Store, options: Options) -> None:
        with store.reading() as held:
            self.store, self.revision, (self.model_number, model) = store, held.revision(), held.model()
            self.ids = held.ids()
            if not len(self.ids):
                raise CollectionError(f"{store.folder} has no pages.")
            self.sample = held.records(self.ids[np.linspace(0, len(self.ids) - 1, BACKGROUND, dtype=int)])
            self.model, self.run = start_with_model(model, options)
            self.index = CodeIndex(*held.codes(), threads=self.run.jobs) if len(self.ids) > BACKGROUND else None
        self.background = Background(self.sample.vectors, self.model.settings.collection.strength)

    def search(
        self, queries: Sequence[Page], *, top: int = 10, region: Region | None = None, run: Run | None = None
    ) -> list[Answer]:
        run = run or self.run
        asked = {}
        for page, content in content_keys(queries, run).items():
            try:
                asked[cut_region(page, region)] = content
            except PageError as error:
                run.skip(page, error)
        encoded, gallery = self.model.encode(list(asked), run)
        ends = np.cumsum([gallery.vectors[name].shape[1] for name in self.model.weights])[:-1]
        answers = []
        for row, (page, vector) in enumerate(zip(encoded.pages, gallery.fused(), strict=True)):
            ranked = self._rank(vector, gallery.places[row], encoded.fingerprints[row], asked[page], top)
            hits = [self._hit(found, np.split(found.vector * vector, ends), len(ranked)) for found in ranked[:top]]
            letters = round(float(encoded.letters[row]))
            warning = "Too little writing to trust." if letters < FEWEST_LETTERS else None
            answers.append(Answer(page.name, hits, _writers(ranked, top), _verdict(hits), letters, warning))
        return answers

    def _rank(
        self, vector: np.ndarray, place: float, fingerprint: np.ndarray, content: str, top: int
    ) -> list[Candidate]:
        """From best to worst, without the query's own image and its group."""

        def itself(records: Records) -> np.ndarray:
            return (records.fingerprints @ fingerprint > SAME_IMAGE) | (records.contents == content)

        query = Query(vector, self.background, itself(self.sample))
        outside, own_group = self._shortlist(query, place, content, top)
        places = np.r_[self.sample.places, outside.places] - place
        cosines, scores, convincing = query.score(outside.vectors, places)
        if not self.model.settings.collection.adapt:
            scores = cosines * bridge(np.zeros(1), places)[0]
        pages, vectors = self.sample.pages + outside.pages, [*self.sample.vectors, *outside.vectors]
        own = np.r_[~query.others, itself(outside)]
        groups = {own_group, *(pages[row].group for row in np.flatnonzero(own))} - {None}
        order = np.argsort(-scores, kind="stable")
        return [
            Candidate(pages[row], vectors[row], scores[row], convincing[row])
            for row in order[~own[order]].tolist()
            if pages[row].group not in groups
        ]

    def _shortlist(self, query: Query, place: float, content: str, top: int) -> tuple[Records, str | None]:
        """The likeliest pages outside the background, and the group of the query's page, if the collection has it."""
        if self.index is None:
            return self.sample.none(), None
        rows = self.index.shortlist(project(query.direction), place, max(SHORTLIST, 2 * top))
        with self.store.reading() as held:
            held.check_model(self.model_number)
            return held.records(np.setdiff1d(self.ids[rows], self.sample.ids)), held.group_of(content)

    def _hit(self, found: Candidate, products: Sequence[np.ndarray], rivals: int) -> Hit:
        shares = {name: round(float(part.sum()), 4) for name, part in zip(self.model.weights, products, strict=True)}
        sure = None if rivals < FEWEST_TO_JUDGE else bool(found.convincing)
        similarity = round(sum(shares.values()), 4)
        return Hit(found.page.name, found.page.writer, round(float(found.score), 4), similarity, shares, sure)


def _writers(ranked: Sequence[Candidate], top: int) -> list[WriterHit]:
    best: dict[str, WriterHit] = {}
    for found in ranked:
        if (writer := found.page.writer) is not None and writer not in best and len(best) < top:
            best[writer] = WriterHit(writer, round(float(found.score), 4), found.page.name)
    return list(best.values())


def _verdict(hits: Sequence[Hit]) -> str:
    if not hits or hits[0].convincing is None:
        return "too few pages to tell"
    if not hits[0].convincing:
        return "probably none of these writers"
    return f"probably by {hits[0].writer}" if hits[0].writer else f"probably the same hand as {hits[0].page}"
