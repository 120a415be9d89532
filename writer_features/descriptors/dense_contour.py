"""The contour gradient histogram in a fixed window at regular steps along the outlines: no cuts needed."""

import cv2
import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.contour_gradient import BINS, GRID, LENGTH, root_normalize
from writer_features.descriptors.contours import Contours
from writer_features.descriptors.features import LocalFeatures

FINE = 3  # Votes are collected on a lattice this many times finer than a window's cells.
MOST_WINDOWS = 20_000  # On a page. The step grows to keep to this.


def dense_contour_gradients(contours: Contours, *, window: float, step: int) -> LocalFeatures:
    """Describe a square of `window` pixels around every `step`th contour point by 4 × 4 × 8 numbers.

    >>> from writer_features.descriptors.contours import trace
    >>> square = np.pad(np.full((21, 21), 255, np.uint8), 5)
    >>> dense_contour_gradients(trace(square), window=32, step=10).descriptors.shape
    (8, 128)
    """
    centres = contours.points[:: max(step, -(-len(contours.points) // MOST_WINDOWS))]
    histograms = describe_windows(contours.points, contours.directions, centres, window)
    return LocalFeatures(centres, histograms, np.full(len(centres), window))


def describe_windows(points: np.ndarray, directions: np.ndarray, centres: np.ndarray, window: float) -> np.ndarray:
    """The votes are counted once for the whole page and smoothed, so a descriptor is just 16 look-ups.

    `centres` are some of the `points`, of which none is negative.
    """
    reach, scale = FINE * GRID // 2 + 1, np.float32(FINE * GRID / window)
    on_lattice = points * scale + np.float32(reach)
    width, height = (int(on_lattice[:, axis].max(initial=0)) + reach + 1 for axis in (0, 1))
    votes = _vote(on_lattice, directions, np.zeros((height, width, BINS), np.float32))
    tent = FINE - np.abs(np.arange(1 - FINE, FINE, dtype=np.float32))
    return root_normalize(_look_up(cv2.sepFilter2D(votes, -1, tent, tent), centres * scale + np.float32(reach)))


@kernel(fastmath=True)
def _vote(points: np.ndarray, directions: np.ndarray, votes: np.ndarray) -> np.ndarray:
    for point in range(len(points)):
        column, row, turn = int(points[point, 0] + 0.5), int(points[point, 1] + 0.5), directions[point] * BINS
        bin_ = int(turn)
        votes[row, column, bin_ % BINS] += bin_ + 1 - turn
        votes[row, column, (bin_ + 1) % BINS] += turn - bin_
    return votes


@kernel(fastmath=True)
def _look_up(cells: np.ndarray, centres: np.ndarray) -> np.ndarray:
    histograms = np.empty((len(centres), GRID, GRID, BINS), np.float32)
    to_first_cell = 0.5 - FINE * (GRID - 1) / 2
    for index in range(len(centres)):
        left, top = int(centres[index, 0] + to_first_cell), int(centres[index, 1] + to_first_cell)
        for i in range(GRID):
            for j in range(GRID):
                for bin_ in range(BINS):
                    histograms[index, i, j, bin_] = cells[np.uint64(top + FINE * i), np.uint64(left + FINE * j), bin_]
    return histograms.reshape(len(centres), LENGTH)
