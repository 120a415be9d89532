"""Hands along a volume, where a page is most often by the hand of the one before it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit

from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import number_labels
from writer_features.scoring.clustering import find_hands, mean_log_ratio, place_pages
from writer_features.scoring.evidence import EvidenceModel

MOST_PERSISTENCE = 0.5  # log₁₀ odds. More would hide a single leaf by another hand.


@dataclass(frozen=True)
class Succession:
    hands: np.ndarray  # Of each sample, numbered as they first appear.
    confidence: np.ndarray  # Of each sample's hand.
    changes: np.ndarray  # For each page: the probability that its main hand is not that of the page before.


def follow_hands(gallery: Gallery, model: EvidenceModel, pages: np.ndarray, strictness: float = 0) -> Succession:
    """`pages` has each sample's page. They ascend, and a page's first sample is its main hand."""
    main = np.flatnonzero(np.diff(pages, prepend=-1))
    hands = _part_hands_of_a_page(gallery, model, find_hands(gallery, model, strictness), pages)
    allowance = _persistence(hands[main]) - strictness
    hands = number_labels(_join_neighbours(gallery, model, hands, pages, allowance).tolist())
    ratios = _Ratios(gallery, model, hands)
    changes = [ratios.across(before, row) + allowance for before, row in pairwise(main.tolist())]
    confidence = place_pages(gallery, model, hands, -allowance).confidence
    return Succession(hands, confidence, np.r_[0, expit(-np.log(10) * np.array(changes))])


class _Ratios:
    """Mean log₁₀ ratios between hands."""

    def __init__(self, gallery: Gallery, model: EvidenceModel, hands: np.ndarray) -> None:
        self.gallery, self.model, self.hands = gallery, model, hands.copy()
        self._known: dict[tuple[int, int], float] = {}

    def between(self, first: int, second: int) -> float:
        if (first, second) not in self._known:
            rows = (np.flatnonzero(self.hands == hand).tolist() for hand in (first, second))
            self._known[first, second] = mean_log_ratio(self.gallery, self.model, *rows)
        return self._known[first, second]

    def across(self, row: int, other: int) -> float:
        """That of two samples' hands, or their own if they have one hand."""
        first, second = sorted(self.hands[[row, other]].tolist())
        return (
            self.between(first, second) if first != second else mean_log_ratio(self.gallery, self.model, [row], [other])
        )

    def join(self, first: int, second: int) -> None:
        self.hands[self.hands == second] = first
        self._known = {pair: ratio for pair, ratio in self._known.items() if not {first, second} & set(pair)}


def _persistence(hands: np.ndarray) -> float:
    """log₁₀ of the odds that a hand goes on to the next page. Among loose sheets, order says nothing."""
    changes = np.count_nonzero(np.diff(hands))
    return float(np.clip(np.log10((len(hands) - changes) / (changes + 1)), 0, MOST_PERSISTENCE))


def _part_hands_of_a_page(gallery: Gallery, model: EvidenceModel, hands: np.ndarray, pages: np.ndarray) -> np.ndarray:
    """Two hands of a page become one only by their own evidence, as for a gloss that is merely smaller."""
    _, firsts, owners = np.unique(np.column_stack([pages, hands]), axis=0, return_index=True, return_inverse=True)
    hands = hands.copy()
    for row, first in enumerate(firsts[owners.ravel()].tolist()):
        if row != first and mean_log_ratio(gallery, model, [row], [first]) < 0:
            hands[row] = hands.max() + 1
    return hands


def _join_neighbours(
    gallery: Gallery, model: EvidenceModel, hands: np.ndarray, pages: np.ndarray, allowance: float
) -> np.ndarray:
    """Hands that follow each other need less evidence to be one, unless they share a page."""
    main, ratios = np.flatnonzero(np.diff(pages, prepend=-1)), _Ratios(gallery, model, hands)
    while allowance > 0:
        steps = np.sort(np.column_stack([ratios.hands[main[:-1]], ratios.hands[main[1:]]])).tolist()
        near = {(a, b) for a, b in steps if a != b and ratios.between(a, b) > -allowance}
        near = {(a, b) for a, b in near if not np.isin(pages[ratios.hands == a], pages[ratios.hands == b]).any()}
        if not near:
            break
        ratios.join(*max(sorted(near), key=lambda pair: ratios.between(*pair)))
    return ratios.hands
