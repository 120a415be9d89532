"""Rank a collection's pages and writers for a query, and say whether one of them wrote it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from writer_features.collection.fitting import encode_batch
from writer_features.collection.store import Store
from writer_features.collection.vectors import Batch, Rows, read_hashes, read_rows
from writer_features.errors import CollectionError
from writer_features.execution.run import Run
from writer_features.model.model import Model
from writer_features.pages.sample import Box, Sample, bounding_box
from writer_features.retrieval.cohort import Cohort, Query
from writer_features.retrieval.correction import Traits, strict_scores
from writer_features.retrieval.duplicates import copies_of
from writer_features.retrieval.fusion import ranking_traits
from writer_features.retrieval.hashing import HashIndex, project
from writer_features.scoring.decision import (
    FEWEST_LETTERS,
    Candidate,
    Decision,
    convincing_level,
    decide,
    gather_candidates,
)
from writer_features.scoring.evidence import evidence_scores

COHORT = 1000  # Pages whose vectors are in memory. Of all others, only the hashes are.
SHORTLIST = 100  # Of those others, whose vectors are read for a query.


@dataclass(frozen=True)
class Hit:
    """A page of the collection.

    Attributes
    ----------
    page : str
    writer : str or None
    score : float
        By which hits are ranked, as in `benchmark`'s adapted regime. It is comparable within one search.
    similarity : float
        The fused cosine, from −1 to 1.
    shares : dict of float
        Each source's part of `similarity`.
    convincing : bool
        Whether the evidence of this page alone would make a match.
    evidence : float
        log₁₀ of how much likelier the similarity is for one writer than for two. It depends on no other page.
    box : (x, y, width, height) or None
        Where it lies, if it is not the main hand of its page. `page` then ends in `#hand2` or a higher number.
    """

    page: str
    writer: str | None
    score: float
    similarity: float
    shares: dict[str, float]
    convincing: bool
    evidence: float
    box: Box | None


@dataclass(frozen=True)
class WriterHit:
    """A named writer of the collection.

    Attributes
    ----------
    writer : str
    score : float
        Of the writer's best page.
    page : str
        That page.
    evidence : float
        As in `Hit`, for the writer's pages together.
    """

    writer: str
    score: float
    page: str
    evidence: float


@dataclass(frozen=True)
class Answer:
    """The result for one query's main hand.

    Attributes
    ----------
    query : str
    hits : list of Hit
    writers : list of WriterHit
        From the strongest evidence down.
    verdict : str
        `decision` in words, with the writer or page that it is about.
    letters : int
        Roughly how much writing the query has.
    warning : str or None
    decision : {"match", "none", "unsure"}
        Whether the collection holds the query's hand.
    box : (x, y, width, height) or None
        The part of the page that was searched with, if not its main hand.
    other_hands : list of Answer
        For each other hand on the page.
    """

    query: str
    hits: list[Hit]
    writers: list[WriterHit]
    verdict: str
    letters: int
    warning: str | None
    decision: Decision
    box: Box | None
    other_hands: list[Answer]


class Searcher:
    """The collection as it was when this was made. Pages that are added later do not disturb it."""

    def __init__(self, store: Store, model: Model, model_number: int, run: Run) -> None:
        self.store, self.model, self.model_number, self.run = store, model, model_number, run
        with store.reading() as held:
            held.check_model(model_number)
            self.ids, self.change_count, self.count = held.searchable_ids(), held.change_count(), held.candidate_count()
            if not len(self.ids):
                raise CollectionError(f"{store.folder} has no pages.")
            self.members = read_rows(held, self.ids[np.linspace(0, len(self.ids) - 1, COHORT, dtype=int)])
            self.index = HashIndex(*read_hashes(held), threads=run.jobs) if len(self.ids) > COHORT else None
        self.cohort = Cohort(self.members.vectors, model.settings.collection.strength)

    def search(self, queries: Sequence[Sample], *, top: int = 10, run: Run | None = None) -> list[Answer]:
        return self.answer(encode_batch(queries, self.model, run or self.run), top)

    def answer(self, batch: Batch, top: int) -> list[Answer]:
        usable, gallery, mains = batch
        ends = np.cumsum([gallery.vectors[name].shape[1] for name in self.model.weights])[:-1]
        answers = [
            self._answer(sample, vector, gallery.traits.take([row]), usable.fingerprints[mains[row]], ends, top)
            for row, (sample, vector) in enumerate(zip(usable.samples, gallery.fused(), strict=True))
        ]
        for row in range(len(batch.asked), len(answers)):
            answers[mains[row]].other_hands.append(answers[row])
        return answers[: len(batch.asked)]

    def _answer(
        self, sample: Sample, vector: np.ndarray, asked: Traits, fingerprint: np.ndarray, ends: np.ndarray, top: int
    ) -> Answer:
        query = Query(vector, self.cohort, copies_of(fingerprint, self.members.fingerprints))
        outside, own_groups = self._shortlist(
            query, float(asked.places[0]), replace(sample, region=None).identity(), top
        )
        pages = [record.sample for record in self.members.records + outside.records]
        traits = Traits(*map(np.concatenate, zip(self.members.traits, outside.traits, strict=True)))
        ranked = [ranking_traits(side, self.model.corrects) for side in (asked, traits)]
        cosines, scores = query.score(outside.vectors, *ranked)
        if not self.model.settings.collection.adapt:
            scores = strict_scores(cosines, *ranked)
        rows = _others(pages, np.r_[~query.others, copies_of(fingerprint, outside.fingerprints)], own_groups, scores)

        evidence, letters = self.model.evidence, float(asked.letters[0])
        pages, scores, traits = [pages[row] for row in rows], scores[rows].astype(float).round(4), traits.take(rows)
        pair_scores = evidence_scores(cosines[rows], asked, traits)
        ratios = evidence.weigh(pair_scores, asked.letters, traits.letters)
        cautions = evidence.caution(asked, traits)
        convincing = ratios >= convincing_level(self.count, cautions)
        convincing &= np.minimum(traits.letters, letters) >= FEWEST_LETTERS
        vectors, hits = [*self.members.vectors, *outside.vectors], []
        for place, page in enumerate(pages[:top]):
            products = np.split(vectors[rows[place]] * vector, ends)
            shares = {
                name: round(float(part.sum()), 4) for name, part in zip(self.model.weights, products, strict=True)
            }
            figures = float(scores[place]), round(sum(shares.values()), 4), shares
            weighed = bool(convincing[place]), round(float(ratios[place]), 2)
            hits.append(Hit(page.name, page.writer, *figures, *weighed, bounding_box(page.region)))

        candidates = gather_candidates(evidence, pair_scores, traits.letters, [page.writer for page in pages], letters)
        best = {page.writer: place for place, page in reversed(list(enumerate(pages)))}
        named = [
            (candidate.writer, best[candidate.writer], candidate.log_ratio)
            for candidate in candidates
            if candidate.writer is not None
        ][:top]
        writers = [WriterHit(name, float(scores[at]), pages[at].name, round(ratio, 2)) for name, at, ratio in named]
        decision = decide(candidates, self.count, letters, cautions[candidates[0].row] if candidates else 0)
        warning = "Too little writing to trust." if letters < FEWEST_LETTERS else None
        verdict = _verdict(decision, candidates, pages, letters)
        return Answer(
            sample.name, hits, writers, verdict, round(letters), warning, decision, bounding_box(sample.region), []
        )

    def _shortlist(self, query: Query, place: float, identity: str, top: int) -> tuple[Rows, set[str]]:
        """The likeliest pages outside the cohort, and the groups of the query's page, if the collection has it."""
        if self.index is None:
            return self.members.none(), set()
        rows = self.index.shortlist(project(query.direction), place, max(SHORTLIST, 2 * top))
        with self.store.reading() as held:
            held.check_model(self.model_number)
            members = [record.id for record in self.members.records]
            return read_rows(held, np.setdiff1d(self.ids[rows], members)), held.groups_of(identity)


def _others(pages: Sequence[Sample], copies: np.ndarray, own_groups: set[str], scores: np.ndarray) -> list[int]:
    """The rows from best to worst, without the query's own image and its group."""
    groups = {*own_groups, *(pages[row].group for row in np.flatnonzero(copies).tolist())} - {None}
    order = np.argsort(-scores, kind="stable")
    return [row for row in order[~copies[order]].tolist() if pages[row].group not in groups]


def _verdict(decision: Decision, candidates: Sequence[Candidate], pages: Sequence[Sample], letters: float) -> str:
    if decision == "none":
        return "probably none of these writers"
    if not candidates:
        return "unsure: there is no other page to compare it with"
    best = candidates[0]
    whose = f"by {best.writer}" if best.writer else f"the same hand as {pages[best.row].name}"
    if decision == "match":
        return f"probably {whose}"
    if letters < FEWEST_LETTERS:
        return "unsure: there is too little writing"
    return f"unsure: perhaps {whose}" if best.log_ratio > 0 else "unsure: no hand here is clearly like it"
