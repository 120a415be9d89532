"""Keep a page's handwriting, drop its print, stamps and pictures, and tell which way up it is."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.descriptors.ink_kinds import HANDWRITING, OTHER, PRINT, Kinds, Weights, classify_ink, judge_turn
from writer_features.errors import PageError

WEIGHTS = Path(__file__).parent / "weights" / "handwriting.npz"
LIKELY, SURE = -0.5, 2.5  # Log odds of handwriting.
FEWEST_SURE, LEAST_SHARE = 40, 0.3  # A page has handwriting if so many stops are sure, or this share is likely.
NEGLIGIBLE = 0.01  # So small a share of other ink is mostly the network's own error.
CLEAR, SPREAD, UNLIKELY = 4.5, 2.5, -2  # Log odds: of a familiar hand; within one hand; of what is dropped beside it.
NEIGHBOURS, CELL = 0.2, 36  # The share of handwriting that an unsure stop needs in the 3 × 3 cells around it.
LEAST_OF_PIECE = 0.4
TURN_LEAD, TURN_DOUBT = 0.1, 5  # By how much a turn must beat upright: the lead + the doubt / √stops.
TURN_STOPS, GLANCE_STOPS = 1200, 200  # That judge the turn, at most.
GLANCE_FROM, GLANCE_THINNING = 10_000, 4  # Contour points; and of how many stops one is looked at.
GRID = 4  # Pixels to a cell, where the page is divided between the kept stops and the dropped.
NO_HANDWRITING = "no handwriting found: it seems to be {}"


class NoHandwritingError(PageError):
    """The page has ink, and none of it seems to be handwriting."""


class Handwriting(NamedTuple):
    ink: np.ndarray  # The very array that was given, if nothing was dropped.
    quarter_turns: int  # Clockwise, that make it upright.


@cache
def shipped_weights() -> Weights:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


def find_handwriting(ink: np.ndarray, contours: Contours, *, is_there: bool = False) -> Handwriting:
    """Of uint8 ink and its outlines. With `is_there`, a first look found some, and it is not called print now."""
    if len(contours.points) > GLANCE_FROM:  # A glance at a few stops settles a clean, upright page.
        kinds = classify_ink(contours, shipped_weights(), GLANCE_THINNING)
        if np.mean(_log_odds(kinds) > LIKELY) > 1 - NEGLIGIBLE and _sure_turn(kinds.stops.features, GLANCE_STOPS) == 0:
            return Handwriting(ink, 0)
    kinds = classify_ink(contours, shipped_weights())
    odds = _log_odds(kinds)
    likely = odds > LIKELY
    if np.count_nonzero(odds > SURE) < FEWEST_SURE and likely.mean() < LEAST_SHARE:
        votes = np.bincount(kinds.logits.argmax(axis=1), minlength=3)
        is_print = votes[PRINT] > votes[OTHER]
        if not (is_print and is_there):
            raise NoHandwritingError(NO_HANDWRITING.format("print" if is_print else "blank, or a picture"))
    kept = _choose_stops(kinds, odds)
    if kept.mean() < 1 - NEGLIGIBLE:
        ink = ink & _nearer_to(kinds.stops.positions[kept], kinds.stops.positions[~kept], ink.shape)
    return Handwriting(ink, _sure_turn(kinds.stops.features[kept], TURN_STOPS) or 0)


def _choose_stops(kinds: Kinds, odds: np.ndarray) -> np.ndarray:
    """Those about as likely as the page's best writing, and unsure ones among them.

    The less familiar that writing is, the more is kept: a formal book hand is close to print throughout.
    """
    best = float(np.percentile(odds[odds >= min(LIKELY, odds.max())], 75))
    written = _log_odds(kinds, [HANDWRITING, PRINT], [OTHER])
    by_hand = _log_odds(kinds, [HANDWRITING], [PRINT]) > UNLIKELY - 2 * max(CLEAR - best, 0)
    good = (
        by_hand & (written > np.median(written[odds >= best]) - SPREAD) & ((odds > best - SPREAD) | (best < CLEAR - 1))
    )
    cells = tuple((kinds.stops.positions // CELL).T)
    counts = np.zeros((*(own.max() + 1 for own in cells), 2), np.float32)
    np.add.at(counts, cells, np.column_stack([good, np.ones_like(good)]).astype(np.float32))
    good_nearby, nearby = cv2.boxFilter(counts, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)[cells].T
    kept, pieces = good | (by_hand & (written > UNLIKELY) & (good_nearby >= NEIGHBOURS * nearby)), kinds.stops.pieces
    # The mere tip of a large piece, such as a stripe that ends beside a word, is no letter.
    return kept & ((np.bincount(pieces, kept) / np.bincount(pieces))[pieces] > LEAST_OF_PIECE)


def _log_odds(
    kinds: Kinds, these: Sequence[int] = (HANDWRITING,), against: Sequence[int] = (PRINT, OTHER)
) -> np.ndarray:
    """A piece of ink is mostly of one kind, so its mean counts as much as the stop itself."""
    ours, theirs = (np.logaddexp.reduce(kinds.logits.T[list(side)]) for side in (these, against))
    own, pieces = ours - theirs, kinds.stops.pieces
    return (own + (np.bincount(pieces, own) / np.bincount(pieces))[pieces]) / 2


def _sure_turn(features: np.ndarray, most: int) -> int | None:
    """The quarter turns that make these stops upright, judged by `most` of them. None if that is unsure."""
    logits = judge_turn(features[:: len(features) // most + 1], shipped_weights())
    means = logits.mean(axis=0)
    lead = means.max() - (means[0] if means.argmax() else means[1:].max())
    return int(means.argmax()) if lead > TURN_LEAD + TURN_DOUBT / len(logits) ** 0.5 else None


def _nearer_to(points: np.ndarray, others: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """uint8, 255 where one of the (n, 2) points is nearer than any of the others."""

    def distances(seeds: np.ndarray) -> np.ndarray:
        away = np.ones((shape[0] // GRID + 1, shape[1] // GRID + 1), np.uint8)
        away[*(seeds // GRID).T[::-1]] = 0
        return cv2.distanceTransform(away, cv2.DIST_L2, 3)

    nearer = cv2.compare(distances(points), distances(others), cv2.CMP_LE)
    return cv2.resize(nearer, None, fx=GRID, fy=GRID, interpolation=cv2.INTER_NEAREST)[: shape[0], : shape[1]]
