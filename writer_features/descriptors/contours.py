"""The outlines of the ink, which KAS and the contour gradient descriptors start from."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from writer_features.compilation import kernel

SHORTEST = 12  # Points. A shorter outline is a speck.
TANGENT_SPAN = 3
# Abramowitz & Stegun 4.4.47, in turns.
ARCTANGENT = tuple(np.array([0.0208351, -0.085133, 0.180141, -0.3302995, 0.999866], np.float32) / np.float32(2 * np.pi))


@dataclass(frozen=True)
class Contours:
    """Closed outlines, end to end, all with the ink on the same side."""

    points: np.ndarray  # (n, 2) int32 x and y
    starts: np.ndarray  # (outlines + 1,) outline i is points[starts[i]:starts[i + 1]]
    components: np.ndarray  # (outlines,) ascending; a hole has the number of the ink around it

    @cached_property
    def outer(self) -> np.ndarray:
        """Which outlines are no holes."""
        return np.diff(self.components, prepend=-1) > 0

    @cached_property
    def boxes(self) -> np.ndarray:
        """(outlines, 4) left, top, width and height."""
        low, high = (extreme.reduceat(self.points, self.starts[:-1]) for extreme in (np.minimum, np.maximum))
        return np.hstack([low, high - low + 1])

    @cached_property
    def directions(self) -> np.ndarray:
        """The direction away from the ink at each point, in turns from 0 to 1: 0 is right, 0.25 down."""
        return normal_directions(_tangents(self.points, self.starts))


@kernel(fastmath=True, error_model="numpy")
def normal_directions(along: np.ndarray) -> np.ndarray:
    """`Contours.directions` for (2, n) tangents."""
    turns = np.empty(along.shape[1], np.float32)
    for point in range(len(turns)):
        y, x = np.float32(along[0, point]), np.float32(-along[1, point])
        # The arctangent as a polynomial in an eighth of a turn, right to 2e-6 turns. It vectorizes on any processor.
        ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), np.float32(1e-20))
        square, turn = ratio * ratio, np.float32(0)
        for coefficient in ARCTANGENT:
            turn = turn * square + coefficient
        turn = np.float32(0.25) - turn * ratio if abs(y) > abs(x) else turn * ratio
        turn = np.float32(0.5) - turn if x < 0 else turn
        turns[point] = np.float32(1) - turn if y < 0 else turn
    return turns


def trace(ink: np.ndarray) -> Contours:
    """The outlines of the ink, and of its holes.

    Parameters
    ----------
    ink : (height, width) ndarray of uint8
        Not zero where there is ink.

    Returns
    -------
    Contours
        Without those of specks.

    References
    ----------
    Suzuki & Abe (1985). Topological structural analysis of digitized binary images by border following. CVGIP
    30(1).

    Examples
    --------
    >>> ring = np.pad(np.pad(np.zeros((5, 5), np.uint8), 3, constant_values=255), 2)
    >>> trace(ring).components.tolist()
    [0, 0]
    """
    outlines, hierarchy = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    lengths = np.array([len(outline) for outline in outlines], int)
    kept = np.flatnonzero(lengths >= SHORTEST)
    if not len(kept):
        return Contours(np.empty((0, 2), np.int32), np.zeros(1, int), np.empty(0, int))
    parents = hierarchy.reshape(-1, 4)[kept, 3]
    components = np.where(parents < 0, kept, parents)
    order = np.lexsort([parents, components])
    points = np.concatenate([outlines[index] for index in kept[order]]).reshape(-1, 2)
    return Contours(points, np.r_[0, np.cumsum(lengths[kept[order]])], components[order])


@kernel()
def _tangents(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(2, n) sums of chords across each point, which average the pixel staircase out."""
    along = np.zeros((2, len(points)), np.float32)
    for outline in range(len(starts) - 1):
        first, end = starts[outline], starts[outline + 1]
        for point in range(first, end):
            for span in range(1, TANGENT_SPAN + 1):
                ahead = point + span if point + span < end else point + span - (end - first)
                behind = point - span if point - span >= first else point - span + (end - first)
                along[0, point] += points[ahead, 0] - points[behind, 0]
                along[1, point] += points[ahead, 1] - points[behind, 1]
    return along
