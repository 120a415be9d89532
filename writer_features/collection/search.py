"""Rank a collection's pages and writers for a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from writer_features.collection.records import Rows
from writer_features.collection.store import Store
from writer_features.errors import CollectionError
from writer_features.evidence.amount import FEWEST_LETTERS
from writer_features.execution.run import Run
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.retrieval.cohort import Cohort, Query
from writer_features.retrieval.duplicates import copies_of
from writer_features.retrieval.fusion import bridge
from writer_features.retrieval.hashing import HashIndex, project

COHORT = 1000  # Pages whose vectors are in memory. Of all others, only the hashes are.
SHORTLIST = 100  # Of those others, whose vectors are read for a query.
FEWEST_TO_JUDGE = 15  # Pages, below which nothing is known of how unrelated ones score.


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


class Candidate(NamedTuple):
    page: Sample
    vector: np.ndarray
    score: float
    convincing: bool


class Searcher:
    """The collection as it was when this was made. Pages that are added later do not disturb it."""

    def __init__(self, store: Store, model: Model, model_number: int, run: Run) -> None:
        self.store, self.model, self.model_number, self.run = store, model, model_number, run
        with store.reading() as held:
            held.check_model(model_number)
            self.ids, self.change_count = held.searchable_ids(), held.change_count()
            if not len(self.ids):
                raise CollectionError(f"{store.folder} has no pages.")
            self.members = held.rows(self.ids[np.linspace(0, len(self.ids) - 1, COHORT, dtype=int)])
            self.index = HashIndex(*held.hashes(), threads=run.jobs) if len(self.ids) > COHORT else None
        self.cohort = Cohort(self.members.vectors, model.settings.collection.strength)

    def search(self, queries: Sequence[Sample], *, top: int = 10, run: Run | None = None) -> list[Answer]:
        encoded, gallery = self.model.encode(queries, run or self.run)
        ends = np.cumsum([gallery.vectors[name].shape[1] for name in self.model.weights])[:-1]
        answers = []
        for row, (page, vector) in enumerate(zip(encoded.samples, gallery.fused(), strict=True)):
            ranked = self._rank(vector, gallery.places[row], encoded.fingerprints[row], page.identity(), top)
            hits = [self._hit(found, np.split(found.vector * vector, ends), len(ranked)) for found in ranked[:top]]
            letters = round(float(encoded.letters[row]))
            warning = "Too little writing to trust." if letters < FEWEST_LETTERS else None
            answers.append(Answer(page.name, hits, _writers(ranked, top), _verdict(hits), letters, warning))
        return answers

    def _rank(
        self, vector: np.ndarray, place: float, fingerprint: np.ndarray, identity: str, top: int
    ) -> list[Candidate]:
        """From best to worst, without the query's own image and its group."""
        query = Query(vector, self.cohort, copies_of(fingerprint, self.members.fingerprints))
        outside, groups = self._shortlist(query, place, identity, top)
        places = np.r_[self.members.places, outside.places] - place
        cosines, scores, convincing = query.score(outside.vectors, places)
        if not self.model.settings.collection.adapt:
            scores = cosines * bridge(np.zeros(1), places)[0]
        samples = [record.sample for record in self.members.records + outside.records]
        vectors, own = (
            [*self.members.vectors, *outside.vectors],
            np.r_[~query.others, copies_of(fingerprint, outside.fingerprints)],
        )
        groups = {*groups, *(samples[row].group for row in np.flatnonzero(own))} - {None}
        order = np.argsort(-scores, kind="stable")
        return [
            Candidate(samples[row], vectors[row], scores[row], convincing[row])
            for row in order[~own[order]].tolist()
            if samples[row].group not in groups
        ]

    def _shortlist(self, query: Query, place: float, identity: str, top: int) -> tuple[Rows, set]:
        """The likeliest pages outside the cohort, and the groups of the query's page, if the collection has it."""
        if self.index is None:
            return self.members.none(), set()
        rows = self.index.shortlist(project(query.direction), place, max(SHORTLIST, 2 * top))
        with self.store.reading() as held:
            held.check_model(self.model_number)
            members = [record.id for record in self.members.records]
            return held.rows(np.setdiff1d(self.ids[rows], members)), held.groups_of(identity)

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
