"""The size and the skew of writing, measured on the writing itself."""

from typing import Any

import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.contour_gradient import stroke_width
from writer_features.descriptors.contours import Contours

STEEPEST_SKEW = 15  # Degrees.
SKEW_POINTS = 3000
OUTLINE_PER_LETTER = 6.5  # In writing sizes.


def typical(values: np.ndarray, weights: np.ndarray, low: float = 0.25, high: float = 0.75) -> float:
    """The geometric mean of the positive values between two weighted quantiles: a median that moves smoothly."""
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    return float(np.exp(np.interp(np.linspace(low, high, 21), shares, np.log(values[order])).mean()))


def runs(inked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and end of each run of True. With several rows they count on, as if each had one more column.

    >>> [edges.tolist() for edges in runs(np.array([False, True, True, False, True]))]
    [[1, 4], [3, 5]]
    """
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False))
    return edges[::2], edges[1::2]


def writing_size(ink: np.ndarray, contours: Contours) -> float:
    """A length in pixels that grows with the letters and hardly with the pen: about the height of an x.

    It is the geometric mean of the height of the pieces of ink and the pitch of the strokes along a line.
    Neither needs several lines, a baseline or an alphabet, and their errors partly cancel.
    """
    heights = contours.boxes[contours.outer, 3]
    height = typical(heights, heights)
    # A thicker pen adds to the height, and closes the narrowest gaps.
    height = max(height - 1.5 * (stroke_width(contours) - 1), height / 2)
    starts, ends = runs(ink[:: max(1, round(height / 12))] > 0)
    pitches = np.diff((starts + ends) / 2)[np.diff(starts // (ink.shape[1] + 1)) == 0]
    pitch = typical(pitches, np.ones(len(pitches)), 0.2, 0.6) if len(pitches) else height
    return float(np.sqrt(height * np.clip(pitch, height / 4, height * 4)))


def count_letters(contour_points: Any, size: float) -> Any:
    return contour_points / size / OUTLINE_PER_LETTER


def skew(points: np.ndarray, size: float) -> float:
    """The angle of the lines of writing, in degrees clockwise: that at which the (n, 2) points gather most in rows."""
    x, y = np.ascontiguousarray(points[:: max(1, len(points) // SKEW_POINTS)].T, np.float32) * np.float32(4 / size)
    if np.ptp(x) < 4 * 12:  # A word or two has no line to speak of.
        return 0.0
    coarse = np.arange(-STEEPEST_SKEW, STEEPEST_SKEW + 0.5, 0.75)
    fine = np.r_[0, coarse[_sharpness(x, y, coarse).argmax()] + np.arange(-0.6, 0.7, 0.15)]
    sharpness = _sharpness(x, y, fine)
    # Writing in columns, or scattered over the sheet, has no clear peak.
    return float(fine[sharpness.argmax()]) if sharpness.max() > 1.02 * sharpness[0] else 0.0


@kernel(fastmath=True)
def _sharpness(x: np.ndarray, y: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """At each angle, the sum of the squares of the smoothed profile of the rows."""
    sums = np.zeros(len(degrees))
    for turn in range(len(degrees)):
        rows = y * np.float32(np.cos(np.radians(degrees[turn]))) - x * np.float32(np.sin(np.radians(degrees[turn])))
        top = rows.min()
        counts = np.zeros(int(rows.max() - top) + 9, np.int64)
        for row in rows:
            counts[np.uint32(row - top) + 4] += 1
        for at in range(2, len(counts) - 2):
            sums[turn] += (
                counts[at - 2] + counts[at + 2] + 3 * (counts[at - 1] + counts[at + 1]) + 4 * counts[at]
            ) ** 2
    return sums
