"""Give each line of a page its hand. The built-in model does that, so it comes before any fitting."""

from functools import cache
from typing import Any

import numpy as np

from writer_features.descriptors.dense_contour import describe_windows
from writer_features.encoding.fisher import alternate_strips
from writer_features.model.signal import fuse_measures, whiten_vectors
from writer_features.model.storage import BUILT_IN, read_fields
from writer_features.pages.geometry import count_letters
from writer_features.pages.lines import THINNING, Lines, level
from writer_features.retrieval.diarization import SHORTEST_HAND, LineSimilarities, divide_lines
from writer_features.retrieval.evidence import Traits

SOURCE = "window"  # It needs only the outlines, so no line is resampled.
STEP = 0.33  # From one window to the next, in writing sizes.
MOST_WINDOWS, MOST_LINES = 8000, 400  # Beyond, the step grows, and neighbouring lines count as one.


def assign_hands(lines: Lines) -> tuple[np.ndarray, np.ndarray]:
    """Each line's hand, and the probability of that."""
    letters = count_letters(lines.lengths, lines.size)
    if len(lines) < 2 or letters.sum() < 2 * SHORTEST_HAND:
        return np.zeros(len(lines), int), np.ones(len(lines))
    model, groups = _built_in(), np.arange(len(lines)) // -(-len(lines) // MOST_LINES)
    codebook, evidence, letters = model["codebooks"][SOURCE], model["evidence"], np.bincount(groups, letters)
    descriptors, owners, halves = _describe(lines)
    moments = codebook.moments_by_part(descriptors, 3 * groups[owners] + halves, 3 * len(letters))
    totals = moments.reshape(len(letters), 3, *moments.shape[1:])

    def log_ratio(*hands: np.ndarray) -> float:
        pooled = np.array([totals[hand].sum(axis=0) for hand in hands])
        whole, parts = (codebook.vectors(summed, "intra") for summed in (pooled.sum(axis=1), pooled[:, :2]))
        vectors, measures = whiten_vectors(whole, parts, model["whitening"][SOURCE])
        reliability, power = fuse_measures(measures[None], {SOURCE: 1})
        traits = Traits(0 * power, reliability, evidence.commonness(power), np.array(hands) @ letters)
        return float(evidence.log_ratios(vectors[0] @ vectors[1], traits.take([0]), traits.take([1]))[0])

    counts = totals[:, :2, :, 0].sum(axis=2)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-6)
    hands, confidence = divide_lines(
        LineSimilarities(codebook.vectors(totals[:, :2], "intra"), shares * letters[:, None]), log_ratio
    )
    return hands[groups], confidence[groups]


@cache
def _built_in() -> dict[str, Any]:
    with BUILT_IN.open("rb") as file:
        return read_fields(file, "The built-in model", ())


def _describe(lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Descriptors of the levelled lines, and the line and the half of each."""
    settings, parts = _built_in()["settings"], []
    scale = settings.prepare.size / lines.size
    step = max(round(STEP * lines.size / THINNING), len(lines.points) // MOST_WINDOWS + 1)
    for quarter in np.unique(lines.quarters):
        angle = float(np.median(lines.angles[lines.quarters == quarter]))
        turned = np.flatnonzero((lines.quarters == quarter)[lines.owners])
        points = level(lines.points[turned], angle)
        points -= [points[:, 0].min(), points[:, 1].min()]
        points *= np.float32(scale)
        directions = (lines.directions[turned] - np.float32(angle / 360)) % 1
        descriptors = describe_windows(points, directions, points[::step], getattr(settings, SOURCE).window)
        parts.append((descriptors, lines.owners[turned[::step]], alternate_strips(points[::step])))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[return-value]
