"""The contour gradient histogram in a fixed window at regular steps along the outlines: no cuts needed."""

import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.contour_gradient import BINS, GRID, LENGTH, root_normalize
from writer_features.descriptors.contours import Contours
from writer_features.descriptors.features import LocalFeatures

FINE = 3  # Votes are collected on a lattice this many times finer than a window's cells.
RING = 16  # Rows of that lattice that are held at once. A power of two, and a window spans 14.
MOST_WINDOWS = 20_000  # On a page. The step grows to keep to this.


def dense_contour_gradients(contours: Contours, *, window: float, step: int) -> LocalFeatures:
    """Describe squares along the outlines by their contour gradients, on a 4 × 4 × 8 grid.

    Parameters
    ----------
    contours : Contours
        From `trace`.
    window : float
        The side of a square, in pixels.
    step : int
        Contour points from one square to the next.

    Returns
    -------
    LocalFeatures
        With (n, 128) unit descriptors.

    Examples
    --------
    >>> from writer_features.descriptors.contours import trace
    >>> square = np.pad(np.full((21, 21), 255, np.uint8), 5)
    >>> dense_contour_gradients(trace(square), window=32, step=10).descriptors.shape
    (8, 128)
    """
    centres = contours.points[:: max(step, -(-len(contours.points) // MOST_WINDOWS))]
    histograms = describe_windows(contours.points, contours.directions, centres, window)
    return LocalFeatures(centres, histograms, np.full(len(centres), window))


def describe_windows(points: np.ndarray, directions: np.ndarray, centres: np.ndarray, window: float) -> np.ndarray:
    """The contour gradient histogram of a square around each centre.

    The votes are counted once for the whole page on a fine lattice, from which each window gathers its cells.

    Parameters
    ----------
    points : (n, 2) ndarray
        x and y on the outlines. None is negative.
    directions : (n,) ndarray
        As `Contours.directions`.
    centres : (m, 2) ndarray
        Some of the points.
    window : float
        The side of a square, in pixels.

    Returns
    -------
    (m, 128) ndarray of float32
        Unit rows.
    """
    reach, scale = FINE * GRID // 2 + 1, np.float32(FINE * GRID / window)
    to_first_cell = np.float32(0.5 - FINE * (GRID - 1) / 2)
    voters = (points * scale + np.float32(reach) + np.float32(0.5)).astype(np.int32)
    corners = (centres * scale + np.float32(reach) + to_first_cell).astype(np.int32)
    width, height = (int(voters[:, axis].max(initial=0)) + reach + 1 for axis in (0, 1))
    return root_normalize(_sweep(voters, directions * np.float32(BINS), corners, width, height))


@kernel(fastmath=True)
def _sweep(voters: np.ndarray, bins: np.ndarray, corners: np.ndarray, width: int, height: int) -> np.ndarray:
    """Down the lattice, holding only the last few rows, which stay in the processor's cache.

    A tent, as wide as two cells of a window, spreads each vote along its row, and then sums the rows.
    """
    votes, histograms = np.empty((RING, width * BINS), np.float32), np.empty((len(corners), LENGTH), np.float32)
    first_voter, next_voter = _chain_by_row(voters[:, 1], height)
    first_window, next_window = _chain_by_row(corners[:, 1] + (FINE * GRID - 1), height)
    for row in range(height):
        line, voter, window = votes[row % RING], first_voter[row], first_window[row]
        line[:] = 0
        while voter >= 0:
            lower = int(bins[voter])
            upper = np.float32(bins[voter] - lower)
            for offset in range(1 - FINE, FINE):
                cell, weight = (voters[voter, 0] + offset) * BINS, np.float32(FINE - abs(offset))
                line[np.uint64(cell + lower % BINS)] += weight - weight * upper
                line[np.uint64(cell + (lower + 1) % BINS)] += weight * upper
            voter = next_voter[voter]
        while window >= 0:
            _gather(votes, corners[window, 0], corners[window, 1], histograms[window])
            window = next_window[window]
    return histograms


@kernel(fastmath=True, inline="always")
def _gather(votes: np.ndarray, left: int, top: int, histogram: np.ndarray) -> None:
    for i in range(GRID):
        for j in range(GRID):
            for bin_ in range(BINS):
                total, column = np.float32(0), np.uint64((left + FINE * j) * BINS + bin_)
                for offset in range(1 - FINE, FINE):
                    total += (
                        np.float32(FINE - abs(offset))
                        * votes[np.uint64((top + FINE * i + offset) & (RING - 1)), column]
                    )
                histogram[(i * GRID + j) * BINS + bin_] = total


@kernel()
def _chain_by_row(rows: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Linked lists: the first item of each row, and each item's next. −1 ends them."""
    firsts, following = np.full(height, -1, np.int32), np.empty(len(rows), np.int32)
    for item in range(len(rows)):
        following[item], firsts[rows[item]] = firsts[rows[item]], item
    return firsts, following
