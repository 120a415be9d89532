"""K adjacent segments (Ferrari et al. 2008), as Jain & Doermann (2014) use them for handwriting."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.descriptors.features import LocalFeatures

Form = Literal["directed", "slides", "ferrari"]


def kas(
    contours: Contours, *, k: int = 3, tolerances: Sequence[float] = (1, 2, 4), form: Form = "directed"
) -> LocalFeatures:
    """Fit a polygon to each outline at each tolerance (pixels), and describe every run of `k` segments.

    See `describe_runs` for the forms.

    >>> from writer_features.descriptors.contours import trace
    >>> square = np.pad(np.full((20, 20), 255, np.uint8), 5)
    >>> kas(trace(square), tolerances=[2], form="slides").descriptors.shape
    (4, 10)
    """
    fitted = (
        cv2.approxPolyDP(contours[outline], tolerance, closed=True)
        for tolerance in tolerances
        for outline in range(len(contours))
    )
    polygons = [polygon.reshape(-1, 2) for polygon in fitted if len(polygon) >= max(k, 3)]
    counts = np.array([len(polygon) for polygon in polygons], int)
    corners = np.concatenate([np.empty((0, 2), np.int32), *polygons]).astype(np.float32)
    first = np.repeat(np.cumsum(counts) - counts, counts)[:, None]
    within = np.arange(len(corners))[:, None] - first + np.arange(k + 1)
    return describe_runs(corners[first + within % np.repeat(counts, counts)[:, None]], form=form)


def describe_runs(corners: np.ndarray, *, form: Form) -> LocalFeatures:
    """Describe runs of k segments, given as (runs, k + 1, 2) corners.

    - `slides`: 4k − 2 numbers. The midpoints relative to the first segment's, the undirected orientations
      in quarter turns, and the lengths. Distances are divided by the largest one between two midpoints.
    - `ferrari`: the same, with the segment nearest the centroid first and the others from left to right.
    - `directed`: 3k numbers. The cosine and sine of each segment's direction, and its log length.
    """
    steps = np.diff(corners, axis=1)
    middles = corners[:, :-1] + steps / 2
    lengths = np.maximum(np.hypot(steps[..., 0], steps[..., 1]), 1)
    positions, sizes = middles.mean(axis=1), lengths.sum(axis=1)
    if form == "directed":
        return LocalFeatures(
            positions, np.hstack([steps[..., 0] / lengths, steps[..., 1] / lengths, np.log(lengths)]), sizes
        )

    angles = np.arctan2(steps[..., 1], steps[..., 0]) % np.float32(np.pi) / np.float32(np.pi / 2)
    if form == "ferrari":
        runs = np.arange(len(corners))
        rank = middles[..., 0].copy()
        rank[runs, np.linalg.norm(middles - positions[:, None], axis=2).argmin(axis=1)] = -np.inf
        order = runs[:, None], rank.argsort(axis=1, kind="stable")
        middles, angles, lengths = middles[order], angles[order], lengths[order]
    between = np.linalg.norm(middles[:, :, None] - middles[:, None], axis=3)
    scale = np.maximum(between.max(axis=(1, 2)), 1)[:, None]
    offsets = (middles[:, 1:] - middles[:, :1]).reshape(len(corners), 2 * lengths.shape[1] - 2)
    return LocalFeatures(positions, np.hstack([offsets / scale, angles, lengths / scale]), sizes)
