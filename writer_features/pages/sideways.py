"""Find the notes that run up or down an upright page."""

from typing import NamedTuple

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.pages.geometry import count_letters

LEAD, DOUBT = 0.1, 5  # By how much a turn must beat the others: the lead + the doubt / √stops.
CELL, BLUR = 1.0, 1.3  # In writing sizes.
SIDEWAYS = 1, 3
FEWEST_TURNED = 8  # Letters. One or two often look turned.


class TurnVotes(NamedTuple):
    positions: np.ndarray  # (n, 2) of stops on the handwriting
    logits: np.ndarray  # (n, 4) for the quarter turns clockwise that make each upright

    def turned(self, quarters: int, shape: tuple[int, ...]) -> "TurnVotes":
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
    columns, rows = (votes.positions / (CELL * size)).astype(int).T
    shape = rows.max() + 1, columns.max() + 1
    cells, leads = rows * shape[1] + columns, votes.logits[:, SIDEWAYS].max(axis=1) - votes.logits[:, 0]
    upright = np.zeros(len(contours.outer), int)
    if np.count_nonzero(leads > 0) < 10:
        return upright
    sums = np.dstack([np.bincount(cells, own, shape[0] * shape[1]).reshape(shape) for own in votes.logits.T])
    nearby = cv2.GaussianBlur(sums.astype(np.float32), (0, 0), BLUR / CELL, borderType=cv2.BORDER_CONSTANT)
    _, patches = cv2.connectedComponents((nearby[..., SIDEWAYS].max(axis=2) > nearby[..., 0]).view(np.uint8))
    owners, turns = patches.take(cells), np.zeros(patches.max() + 1, int)
    for patch in np.flatnonzero(np.bincount(owners)[1:] >= 10) + 1:
        turns[patch] = turn if (turn := sure_turn(votes.logits[owners == patch])) in SIDEWAYS else 0
    left, top, width, height = contours.boxes[contours.outer].T / (CELL * size)
    centres = np.ravel_multi_index(((top + height / 2).astype(int), (left + width / 2).astype(int)), shape, "clip")
    of_outlines = patches.take(centres)[np.cumsum(contours.outer) - 1]
    letters = count_letters(np.bincount(of_outlines, np.diff(contours.starts), len(turns)), size)
    turns[letters < FEWEST_TURNED] = 0
    # Which way most of the page runs was judged on the whole of it.
    return turns[of_outlines] if letters[turns > 0].sum() < letters.sum() / 2 else upright
