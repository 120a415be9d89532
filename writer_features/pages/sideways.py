"""Find the notes that run up or down an upright page."""

from typing import NamedTuple

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.pages.geometry import count_letters

LEAD, DOUBT = 0.1, 5  # By how much a turn must beat the others: the lead + the doubt / √stops.
VOTE_BLUR, PIECE_BLUR = 1.3, 2.2  # In writing sizes, which are also the cells of the grid.
SIDEWAYS = 1, 3
FEWEST_STOPS, FEWEST_TURNED = 10, 8  # Of a note; the second in letters. One or two often look turned.


class TurnVotes(NamedTuple):
    positions: np.ndarray  # (n, 2) of stops on the handwriting
    logits: np.ndarray  # (n, 4) for the quarter turns clockwise that make each upright

    def turned(self, quarters: int, shape: tuple[int, ...]) -> TurnVotes:
        """On the page of this shape, once it is turned clockwise."""
        positions, (height, width) = self.positions, shape
        for _ in range(quarters):
            positions, height, width = np.column_stack([height - 1 - positions[:, 1], positions[:, 0]]), width, height
        return TurnVotes(positions, np.roll(self.logits, -quarters, axis=1))


def sure_turn(logits: np.ndarray) -> int | None:
    """The quarter turns that make these stops upright. None if that is unsure."""
    means = logits.mean(axis=0)
    lead = means.max() - (means[0] if means.argmax() else means[1:].max())
    return int(means.argmax()) if lead > LEAD + DOUBT / len(logits) ** 0.5 else None


def find_turns(contours: Contours, votes: TurnVotes, size: float) -> np.ndarray:
    """For each outline, the quarter turns clockwise that make it upright: 0, 1 or 3."""
    shape, upright = (
        ((contours.boxes[:, :2] + contours.boxes[:, 2:]).max(axis=0)[::-1] / size + 1).astype(int),
        np.zeros(len(contours.outer), int),
    )

    def cells_of(points: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple((points / size).astype(int).T[::-1]), shape, "clip")

    def blurred(cells: np.ndarray, amounts: np.ndarray, blur: float) -> np.ndarray:
        sums = np.dstack([np.bincount(cells, amount, shape.prod()).reshape(shape) for amount in amounts.T])
        return cv2.GaussianBlur(sums.astype(np.float32), (0, 0), blur, borderType=cv2.BORDER_CONSTANT)

    nearby = blurred(cells := cells_of(votes.positions), votes.logits, VOTE_BLUR)
    _, patches = cv2.connectedComponents((nearby[..., SIDEWAYS].max(axis=2) > nearby[..., 0]).view(np.uint8))
    owners, turns = patches.take(cells), np.zeros(patches.max() + 1, int)
    for patch in np.flatnonzero(np.bincount(owners)[1:] >= FEWEST_STOPS) + 1:
        turns[patch] = turn if (turn := sure_turn(votes.logits[owners == patch])) in SIDEWAYS else 0
    if not turns.any():
        return upright
    boxes, pieces = contours.boxes[contours.outer], np.cumsum(contours.outer) - 1
    cells, letters = (
        cells_of(boxes[:, :2] + boxes[:, 2:] / 2),
        count_letters(np.bincount(pieces, np.diff(contours.starts)), size),
    )
    turns[np.bincount(patches.take(cells), letters, len(turns)) < FEWEST_TURNED] = 0
    # A piece at the edge of a note goes with most of the ink around it.
    turns = (
        blurred(cells, np.eye(4)[turns[patches.take(cells)]] * letters[:, None], PIECE_BLUR).argmax(axis=2).take(cells)
    )
    # Which way most of the page runs was judged on the whole of it.
    return turns[pieces] if letters[turns > 0].sum() < letters.sum() / 2 else upright
