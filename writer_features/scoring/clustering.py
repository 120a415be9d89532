"""Group pages into hands by their likelihood ratios, and say how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit
lazy from scipy.cluster.hierarchy import fcluster, linkage

from writer_features.retrieval import pools
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import blocks, number_labels
from writer_features.scoring.evidence import EvidenceModel

NEAR = -0.6  # log₁₀ of the ratio from which two hands are nearly one.
FEW_HANDS = 9  # Beyond, the ratio that a join needs grows with the root of their number, up to 3.
MOST_COMPARED = 200  # Pages of a hand that its ratio with another hand is taken from.


class Placement(NamedTuple):
    """For each page: how well it fits its hand, and the best other hand."""

    confidence: np.ndarray  # From 0 to 1: its place against the best other, which may be a hand of its own.
    rivals: np.ndarray  # That hand's number, or −1 if there is no other hand.
    rival_ratios: np.ndarray  # log₁₀


def find_hands(gallery: Gallery, model: EvidenceModel, strictness: float = 0) -> np.ndarray:
    """The number of each page's hand, by average linkage, until no mean log₁₀ ratio is above `strictness`.

    Among many hands some are alike by chance, so there a join needs more, as a match does.
    So it does in unfamiliar writing.
    """

    def cluster(pool: Gallery) -> np.ndarray:
        ratios = cautious_ratios(pool, model, slice(None))
        ratios = ratios[np.triu_indices(len(pool), 1)].astype(float)
        if not len(ratios):
            return np.zeros(1, int)
        highest = ratios.max(initial=strictness)
        tree = linkage(highest - ratios, "average")
        count = fcluster(tree, highest - strictness, "distance").max()
        return fcluster(tree, highest - strictness - np.log10(np.clip(count / FEW_HANDS, 1, FEW_HANDS)) / 2, "distance")

    return number_labels(pools.regroup(gallery, cluster).tolist())


def follow_labels(
    gallery: Gallery, model: EvidenceModel, hands: np.ndarray, writers: Sequence[str | None]
) -> np.ndarray:
    """Each named writer becomes one hand. A page without a writer joins the likeliest writer of the hand it was in."""
    named: dict[int, dict[str, list[int]]] = {}
    for row, (hand, writer) in enumerate(zip(hands.tolist(), writers, strict=True)):
        if writer is not None:
            named.setdefault(hand, {}).setdefault(writer, []).append(row)

    def choose(row: int, offered: dict[str, list[int]]) -> str:
        if len(offered) == 1:
            return next(iter(offered))
        return max(offered, key=lambda writer: mean_log_ratio(gallery, model, [row], offered[writer]))

    return number_labels(
        [
            writer if writer is not None else choose(row, named[hand]) if hand in named else (hand,)  # type: ignore[misc]
            for row, (hand, writer) in enumerate(zip(hands.tolist(), writers, strict=True))
        ]
    )


def place_pages(gallery: Gallery, model: EvidenceModel, hands: np.ndarray, strictness: float = 0) -> Placement:
    count, sizes = len(hands), np.bincount(hands)
    members = csr_array((np.ones(count, np.float32), (hands, np.arange(count))))
    own, rivals, rival_ratios = np.empty(count), np.empty(count, int), np.empty(count)
    for block in blocks(count):
        ratios, rows = cautious_ratios(gallery, model, block), np.arange(block.stop - block.start)
        ratios[rows, rows + block.start] = 0
        sums = (members @ ratios.T).T
        own[block] = sums[rows, hands[block]] / np.maximum(sizes[hands[block]] - 1, 1)
        sums[rows, hands[block]] = -np.inf
        rivals[block], rival_ratios[block] = (sums / sizes).argmax(axis=1), (sums / sizes).max(axis=1)
    alone = sizes[hands] == 1
    lead = np.where(alone, strictness - rival_ratios, own - np.maximum(rival_ratios, strictness))
    return Placement(expit(np.log(10) * lead), np.where(len(sizes) > 1, rivals, -1), rival_ratios)


def near_hands(
    gallery: Gallery, model: EvidenceModel, hands: np.ndarray, placement: Placement, strictness: float = 0
) -> list[tuple[int, int, float]]:
    """Pairs of hands that are nearly one, with their mean log₁₀ ratio, from the highest down."""
    close = placement.rival_ratios > strictness + NEAR
    pairs = np.unique(np.sort(np.column_stack([hands, placement.rivals])[close]), axis=0).tolist()
    pages = np.split(np.argsort(hands, kind="stable"), np.cumsum(np.bincount(hands))[:-1])
    found = [(first, second, mean_log_ratio(gallery, model, pages[first], pages[second])) for first, second in pairs]
    return sorted((pair for pair in found if pair[2] > strictness + NEAR), key=lambda pair: -pair[2])


def mean_log_ratio(gallery: Gallery, model: EvidenceModel, pages: Sequence[int], others: Sequence[int]) -> float:
    first, second = (np.asarray(rows)[:: len(rows) // MOST_COMPARED + 1] for rows in (pages, others))
    ratios = cautious_ratios(gallery.take(np.r_[first, second]), model, slice(0, len(first)))
    return float(ratios[:, len(first) :].mean())


def cautious_ratios(gallery: Gallery, model: EvidenceModel, block: slice) -> np.ndarray:
    """The log₁₀ ratios of some pages with all, less what a match needs more in unfamiliar writing."""
    return model.log_ratio_rows(gallery, block) - model.caution(gallery.traits.take(block).as_rows(), gallery.traits)
