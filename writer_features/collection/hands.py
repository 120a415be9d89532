"""Group a collection's pages into hands."""

from dataclasses import dataclass

import numpy as np

from writer_features.collection.store import Store
from writer_features.errors import CollectionError, SettingsError
from writer_features.model.model import Model
from writer_features.pages.sample import Sample
from writer_features.retrieval import clustering
from writer_features.retrieval.decision import SURE
from writer_features.retrieval.metrics import number_labels

MOST_PAGES = 50_000  # Every pair is scored, and all vectors are in memory.
DOUBTFUL = 1 / (1 + SURE)  # The confidence below which a labelled page speaks against its label.


@dataclass(frozen=True)
class NearHands:
    """Two hands that are nearly one.

    Attributes
    ----------
    hands : (int, int)
        Their numbers, from 1.
    probability : float
        That one person wrote both, at even odds beforehand.
    """

    hands: tuple[int, int]
    probability: float


class Hands(list[list[str]]):
    """The outcome of `cluster`: a list with the names of the pages of each hand, the largest hand first.

    Attributes
    ----------
    confidence : dict of float
        For each page, from 0 to 1: how sure its place is, against the best other hand and a hand of its own.
    near : list of NearHands
    disagreements : list of str
        Where the handwriting speaks against the labels, which were followed all the same.
    skipped : dict of str
        Pages of the collection that have no vector and so no hand, each with the reason.
    samples : list of dict of Sample
        The pages of each hand, by their id in the collection.
    """

    confidence: dict[str, float]
    near: list[NearHands]
    disagreements: list[str]
    skipped: dict[str, str]
    samples: list[dict[int, Sample]]


def group_hands(store: Store, model: Model, *, strictness: float = 0, use_labels: bool = True) -> Hands:
    if not np.isfinite(strictness):
        raise SettingsError(f"strictness must be a number, not {strictness}.")
    with store.reading() as held:
        if not 0 < len(ids := held.searchable_ids()) <= MOST_PAGES:
            raise CollectionError(f"Clustering takes 1 to {MOST_PAGES:,} pages, and {store.folder} has {len(ids):,}.")
        rows, skipped = held.rows(ids), held.skipped()
    gallery, evidence, samples = rows.gallery(), model.evidence, [record.sample for record in rows.records]
    writers = [sample.writer if use_labels else None for sample in samples]
    found = clustering.follow_labels(gallery, evidence, clustering.find_hands(gallery, evidence, strictness), writers)
    found = _largest_first(found, [sample.name for sample in samples])
    placement = clustering.place_pages(gallery, evidence, found, strictness)

    hands = Hands()
    hands.samples, hands.skipped = [{} for _ in range(found.max() + 1)], skipped
    for hand, record in zip(found.tolist(), rows.records, strict=True):
        hands.samples[hand][record.id] = record.sample
    hands.extend([sample.name for sample in own.values()] for own in hands.samples)
    hands.confidence = dict(
        zip((sample.name for sample in samples), placement.confidence.round(3).tolist(), strict=True)
    )
    near = clustering.near_hands(gallery, evidence, found, placement, strictness)
    hands.near = [NearHands((first + 1, second + 1), round(1 / (1 + 10**-ratio), 3)) for first, second, ratio in near]

    named = {hand: f"'{writer}'" for hand, writer in zip(found.tolist(), writers, strict=True) if writer is not None}
    one = [(a, b) for a, b, ratio in near if a in named and b in named and ratio > strictness + np.log10(SURE)]
    hands.disagreements = [f"{named[first]} and {named[second]} seem to be one hand." for first, second in one]
    for row in np.flatnonzero(placement.confidence < DOUBTFUL).tolist():
        hand, rival = int(found[row]), int(placement.rivals[row])
        if writers[row] is not None and (min(hand, rival), max(hand, rival)) not in one:
            better = f"is more like {named.get(rival, f'hand {rival + 1}')}"
            doubt = better if placement.rival_ratios[row] > strictness else "is unlike that writer's other pages"
            hands.disagreements.append(f"{samples[row].name} is labelled {named[hand]}, but {doubt}.")
    return hands


def _largest_first(hands: np.ndarray, names: list[str]) -> np.ndarray:
    """Other numbers for the hands. Among equals, the name of the first page decides."""
    hands = number_labels(hands.tolist())
    sizes, firsts = np.bincount(hands), np.unique(hands, return_index=True)[1]
    return np.argsort(sorted(range(len(sizes)), key=lambda hand: (-sizes[hand], names[firsts[hand]])))[hands]
