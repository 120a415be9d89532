"""The size and the skew of writing, measured on the writing itself."""

import numpy as np

from writer_features.descriptors.contour_gradient import stroke_width
from writer_features.descriptors.contours import Contours

STEEPEST_SKEW = 15  # Degrees.
SKEW_POINTS = 3000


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


def skew(contours: Contours, size: float) -> float:
    """The angle of the lines of writing, in degrees clockwise: that at which the ink gathers most in rows."""
    points = contours.points[:: max(1, len(contours.points) // SKEW_POINTS)].astype(np.float32)
    points -= points.mean(axis=0)
    if np.ptp(points[:, 0]) < 12 * size:  # A word or two has no line to speak of.
        return 0.0

    def sharpness(degrees: float) -> float:
        angle = np.radians(degrees)
        rows = (points @ np.array([-np.sin(angle), np.cos(angle)], np.float32)) * (4 / size)
        profile = np.convolve(np.bincount((rows - rows.min()).astype(int)), [1, 3, 4, 3, 1])
        return float(profile @ profile)

    coarse = max(np.arange(-STEEPEST_SKEW, STEEPEST_SKEW + 0.5, 0.75), key=sharpness)
    best = max(coarse + np.arange(-0.6, 0.7, 0.15), key=sharpness)
    # Writing in columns, or scattered over the sheet, has no clear peak.
    return float(best) if sharpness(best) > 1.02 * sharpness(0) else 0.0
