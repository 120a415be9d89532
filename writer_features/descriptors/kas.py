"""K adjacent segments (Ferrari et al. 2008), as Jain & Doermann (2014) use them for handwriting."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.descriptors.features import LocalFeatures

Form = Literal["directed", "slides", "ferrari"]


def kas(contours: Contours, *, k: int, tolerances: Sequence[float], form: Form) -> LocalFeatures:
    """Fit polygons to each outline, and describe every run of `k` segments.

    Parameters
    ----------
    contours : Contours
        From `trace`.
    k : int
    tolerances : sequence of float
        How far a polygon may stray from its outline, in pixels. Each value adds a polygon.
    form : {"directed", "slides", "ferrari"}
        See `describe_runs`.

    Returns
    -------
    LocalFeatures
        With (n, 3k) descriptors in the directed form, and else (n, 4k − 2).

    References
    ----------
    Ferrari, Fevrier, Jurie & Schmid (2008). Groups of adjacent contour segments for object detection. TPAMI
    30(1).
    Jain & Doermann (2014). Combining local features for offline writer identification. ICFHR.

    Examples
    --------
    >>> from writer_features.descriptors.contours import trace
    >>> square = np.pad(np.full((20, 20), 255, np.uint8), 5)
    >>> kas(trace(square), k=3, tolerances=[2], form="slides").descriptors.shape
    (4, 10)
    """
    outlines = np.split(contours.points, contours.starts[1:])[:-1]
    fitted = (cv2.approxPolyDP(outline, tolerance, True) for tolerance in tolerances for outline in outlines)
    polygons = [polygon for polygon in fitted if len(polygon) >= max(k, 3)]
    counts = np.array([len(polygon) for polygon in polygons], int)
    corners = np.concatenate([np.empty((0, 1, 2), np.int32), *polygons]).reshape(-1, 2).T.astype(np.float32)
    following = np.arange(1, corners.shape[1] + 1)
    following[np.cumsum(counts) - 1] -= counts
    runs = [corners]
    for _ in range(k):
        runs.append(runs[-1].take(following, axis=1))
    return describe_runs(np.stack(runs), form=form)


def describe_runs(corners: np.ndarray, *, form: Form) -> LocalFeatures:
    """Describe runs of k segments, given as (k + 1, 2, runs) corners.

    - `slides`: 4k − 2 numbers. The midpoints relative to the first segment's, the undirected orientations
      in quarter turns, and the lengths. Distances are divided by the largest one between two midpoints.
    - `ferrari`: the same, with the segment nearest the centroid first and the others from left to right.
    - `directed`: 3k numbers. The cosine and sine of each segment's direction, and its log length.
    """
    steps = np.diff(corners, axis=0)
    middles, lengths = corners[:-1] + steps / 2, _length(steps)
    positions, sizes = middles.mean(axis=0).T, lengths.sum(axis=0)
    if form == "directed":
        return LocalFeatures(
            positions, np.vstack([steps[:, 0] / lengths, steps[:, 1] / lengths, np.log(lengths)]).T, sizes
        )

    angles = np.arctan2(steps[:, 1], steps[:, 0]) / np.float32(np.pi / 2)
    angles += np.float32(2) * (angles < 0)
    angles[angles >= 2] = 0
    if form == "ferrari":
        rank = middles[:, 0].copy()
        rank[_length(middles - positions.T).argmin(axis=0), np.arange(len(positions))] = -np.inf
        order = rank.argsort(axis=0, kind="stable")
        middles = np.take_along_axis(middles, order[:, None], axis=0)
        angles, lengths = np.take_along_axis(angles, order, axis=0), np.take_along_axis(lengths, order, axis=0)
    first, second = np.triu_indices(len(middles), 1)
    scale = _length(middles[first] - middles[second]).max(axis=0, initial=1)
    offsets = (middles[1:] - middles[0]) / scale
    return LocalFeatures(positions, np.vstack([*offsets, angles, lengths / scale]).T, sizes)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[:, 0] ** 2 + vectors[:, 1] ** 2 + np.float32(1e-12))
