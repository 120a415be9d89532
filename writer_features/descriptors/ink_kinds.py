"""A small network that tells handwriting from print and from all other ink, and says which way up it is.

It looks at stops along the outlines, in two stages. The first sees one stop's surroundings. The second sees what the
first made of the stop, of its piece of ink, and of its neighbours near and far.
"""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import NamedTuple

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.descriptors.dense_contour import describe_windows

HANDWRITING, PRINT, OTHER = range(3)
STEP, MOST_STOPS = 16, 10_000  # Contour points between stops. The step grows to keep to that number.
WINDOWS = 26, 78  # Pixels.
WALK = np.arange(-22, 23, 4)  # The contour points around a stop whose directions it sees.
CELL = 24  # Pixels.
REACHES = (1, 1), (6, 1), (1, 6), (12, 12)  # Of the neighbourhoods, in cells across and down.

type Weights = Mapping[str, np.ndarray]


class Stops(NamedTuple):
    rows: np.ndarray  # Among the contour points.
    positions: np.ndarray  # (n, 2) x and y
    pieces: np.ndarray  # The piece of ink that each lies on, numbered from 0.
    features: np.ndarray


class Kinds(NamedTuple):
    stops: Stops
    logits: np.ndarray  # (n, 3) for `HANDWRITING`, `PRINT` and `OTHER`.


def classify_ink(contours: Contours, weights: Weights, thinning: int = 1) -> Kinds:
    """Tell handwriting from print and other ink, at stops along the outlines.

    Parameters
    ----------
    contours : Contours
        From `trace`.
    weights : mapping of ndarray
        The network's, by layer.
    thinning : int
        Only one in so many stops is looked at.

    Returns
    -------
    Kinds
    """
    stops = describe_stops(contours, thinning)
    hidden = run_layers(stops.features, weights, "stop")
    return Kinds(stops, run_layers(gather_context(hidden, stops, thinning), weights, "context", last_is_linear=True))


def judge_turn(features: np.ndarray, weights: Weights) -> np.ndarray:
    """(n, 4) logits for stops on handwriting that lies 0 to 3 quarter turns anticlockwise."""
    return run_layers(features, weights, "turn", last_is_linear=True)


def describe_stops(contours: Contours, thinning: int = 1) -> Stops:
    step = thinning * max(STEP, -(-len(contours.points) // MOST_STOPS))
    rows = np.arange(step // 2, len(contours.points), step)
    outlines = np.searchsorted(contours.starts, rows, "right") - 1
    first, length = contours.starts[outlines, None], np.diff(contours.starts)[outlines, None]
    walked = contours.directions[first + (rows[:, None] - first + WALK) % length] * np.float32(2 * np.pi)
    positions = contours.points[rows]
    windows = [describe_windows(contours.points, contours.directions, positions, size) for size in WINDOWS]
    sizes = np.log(np.hstack([length, contours.boxes[outlines, 2:]]), dtype=np.float32) / 8 - 0.5
    shape = [np.cos(walked) / 4, np.sin(walked) / 4, sizes, contours.outer[outlines, None] / np.float32(4)]
    pieces = np.unique(contours.components[outlines], return_inverse=True)[1]
    return Stops(rows, positions, pieces, np.hstack([*windows, *shape]))


def gather_context(hidden: np.ndarray, stops: Stops, thinning: int = 1) -> np.ndarray:
    """Each stop's activations, their means over its piece and its neighbourhoods, and how dense those are."""
    counted = np.column_stack([hidden, np.ones(len(hidden), np.float32)])
    starts = np.flatnonzero(np.diff(stops.pieces, prepend=-1))
    cells, owners = np.unique(
        stops.positions[:, 1] // CELL * 2**16 + stops.positions[:, 0] // CELL, return_inverse=True
    )
    y, x = np.divmod(cells, 2**16)
    grid = np.zeros((y.max() + 1, x.max() + 1, counted.shape[1]), np.float32)
    order = np.argsort(owners, kind="stable")
    grid[y, x] = np.add.reduceat(counted[order], np.searchsorted(owners[order], np.arange(len(cells))))
    totals, parts = cv2.integral(grid), [hidden, _means(np.add.reduceat(counted, starts), thinning)[stops.pieces]]
    # A crowded page has fewer stops than its ink would give.
    spacing = (stops.rows[1] - stops.rows[0]) / STEP if len(hidden) > 1 else 1
    for across, down in REACHES:
        left, right = np.maximum(x - across, 0), np.minimum(x + across + 1, grid.shape[1])
        top, bottom = np.maximum(y - down, 0), np.minimum(y + down + 1, grid.shape[0])
        sums = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
        parts.append(_means(sums, spacing)[owners])
    return np.hstack(parts)


def run_layers(values: np.ndarray, weights: Weights, stage: str, *, last_is_linear: bool = False) -> np.ndarray:
    layers = list(takewhile(lambda name: f"{name}.weight" in weights, (f"{stage}.{n}" for n in count(0, 2))))
    for layer in layers:
        values = values @ weights[f"{layer}.weight"].T
        values += weights[f"{layer}.bias"]
        if not (last_is_linear and layer == layers[-1]):
            np.maximum(values, 0, out=values)
    return values


def _means(sums: np.ndarray, spacing: float) -> np.ndarray:
    """Of rows whose last column counts the stops. That column then holds the count's logarithm."""
    means = (sums / sums[:, -1:]).astype(np.float32)
    means[:, -1] = np.log(sums[:, -1] * spacing) / 4
    return means
