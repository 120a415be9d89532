"""Keep a page's handwriting, drop its print, stamps and pictures, and tell which way up it is."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.descriptors.ink_kinds import (
    HANDWRITING,
    OTHER,
    PRINT,
    Kinds,
    Stops,
    Weights,
    classify_ink,
    judge_turn,
)
from writer_features.errors import PageError
from writer_features.pages.ink import ink_nearer_to
from writer_features.pages.sideways import TurnVotes, sure_turn

WEIGHTS = Path(__file__).parent / "weights" / "handwriting.npz"
LIKELY, CERTAIN = -0.5, 2.5  # Log odds of handwriting.
FEWEST_SURE, LEAST_SHARE = 40, 0.3  # A page has handwriting if so many stops are sure, or this share is likely.
STRAY_SHARE = 0.01  # So small a share of other ink is mostly the network's own error.
CLEAR, SPREAD, UNLIKELY = 4.5, 2.5, -2  # Log odds: of a familiar hand; within one hand; of what is dropped beside it.
NEIGHBOURS, NEIGHBOURHOOD = 0.2, 36  # The share of handwriting that an unsure stop needs in the 3 × 3 cells around it.
LEAST_OF_PIECE = 0.4
TURN_STOPS = 1200  # That judge the turn, at most.
GLANCE_FROM, GLANCE_THINNING = 10_000, 4  # Contour points; and of how many stops one is looked at.
NO_HANDWRITING = "no handwriting found: it seems to be {}"


class NoHandwritingError(PageError):
    """The page has ink, and none of it seems to be handwriting."""


class Handwriting(NamedTuple):
    ink: np.ndarray  # The very array that was given, if nothing was dropped.
    quarter_turns: int  # Clockwise, that make it upright.
    votes: TurnVotes  # On the upright page.


@cache
def shipped_weights() -> Weights:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


def find_handwriting(ink: np.ndarray, contours: Contours, *, is_there: bool = False) -> Handwriting:
    """Of uint8 ink and its outlines. With `is_there`, a first look found some, and it is not called print now."""
    if len(contours.points) > GLANCE_FROM:  # A glance at a few stops settles a clean, upright page.
        kinds = classify_ink(contours, shipped_weights(), GLANCE_THINNING)
        if np.mean(_log_odds(kinds) > LIKELY) > 1 - STRAY_SHARE:
            votes = _vote_on_turn(kinds.stops, np.arange(len(kinds.logits)))
            if sure_turn(votes.logits) == 0:
                return Handwriting(ink, 0, votes)
    kinds = classify_ink(contours, shipped_weights())
    odds = _log_odds(kinds)
    likely = odds > LIKELY
    if np.count_nonzero(odds > CERTAIN) < FEWEST_SURE and likely.mean() < LEAST_SHARE:
        counts = np.bincount(kinds.logits.argmax(axis=1), minlength=3)
        is_print = counts[PRINT] > counts[OTHER]
        if not (is_print and is_there):
            raise NoHandwritingError(NO_HANDWRITING.format("print" if is_print else "blank, or a picture"))
    kept = _choose_stops(kinds, odds)
    if kept.mean() < 1 - STRAY_SHARE:
        ink = ink_nearer_to(ink, kinds.stops.positions[kept], kinds.stops.positions[~kept])
    votes = _vote_on_turn(kinds.stops, np.flatnonzero(kept))
    quarters = sure_turn(votes.logits) or 0
    return Handwriting(ink, quarters, votes.turned(quarters, ink.shape))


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
    cells = tuple((kinds.stops.positions // NEIGHBOURHOOD).T)
    counts = np.zeros((*(cell.max() + 1 for cell in cells), 2), np.float32)
    np.add.at(counts, cells, np.column_stack([good, np.ones_like(good)]).astype(np.float32))
    good_nearby, nearby = cv2.boxFilter(counts, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)[cells].T
    kept = good | (by_hand & (written > UNLIKELY) & (good_nearby >= NEIGHBOURS * nearby))
    # The mere tip of a large piece, such as a stripe that ends beside a word, is no letter.
    return kept & (_mean_of_piece(kept, kinds.stops.pieces) > LEAST_OF_PIECE)


def _log_odds(
    kinds: Kinds, these: Sequence[int] = (HANDWRITING,), against: Sequence[int] = (PRINT, OTHER)
) -> np.ndarray:
    """A piece of ink is mostly of one kind, so its mean counts as much as the stop itself."""
    ours, theirs = (np.logaddexp.reduce(kinds.logits.T[list(side)]) for side in (these, against))
    return (ours - theirs + _mean_of_piece(ours - theirs, kinds.stops.pieces)) / 2


def _mean_of_piece(values: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    return (np.bincount(pieces, values) / np.bincount(pieces))[pieces]


def _vote_on_turn(stops: Stops, rows: np.ndarray) -> TurnVotes:
    rows = rows[:: len(rows) // TURN_STOPS + 1]
    return TurnVotes(stops.positions[rows], judge_turn(stops.features[rows], shipped_weights()))
