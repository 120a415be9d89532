"""Another pen, paper and scanner for the same hand. Fitting learns from these copies what to ignore."""

import cv2
import numpy as np

from writer_features.pages.ink import resize


def augment(ink: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """A random variant of uint8 ink whose letters are `size` pixels. It keeps the image's shape."""
    height, width = ink.shape
    soft = ink
    if rng.random() < 0.3:  # A coarser scan.
        soft = cv2.resize(resize(ink, min(1, rng.uniform(10, 20) / size)), (width, height))
    soft = cv2.GaussianBlur(soft, (0, 0), size * rng.uniform(0.03, 0.07))
    if rng.random() < 0.4:  # Ragged edges, and a pen that skips.
        grain = rng.integers(
            0, int(rng.uniform(20, 70)), (int(height * 12 / size) + 1, int(width * 12 / size) + 1), np.uint8
        )
        soft = cv2.multiply(soft, ~cv2.resize(grain, (width, height)), scale=1 / 235)
    strongest = float(np.percentile(soft[ink > 0][::7], 85))
    # A low level draws with a broader pen, and a high one with a finer.
    augmented = cv2.threshold(soft, strongest * rng.uniform(0.08, 0.72), 255, cv2.THRESH_BINARY)[1]
    if rng.random() < 0.25:
        _rule(augmented, size, rng)
    return augmented


def _rule(ink: np.ndarray, size: float, rng: np.random.Generator) -> None:
    height, width = ink.shape
    spacing, slope, thickness = (
        size * rng.uniform(2.5, 5),
        rng.normal(0, 0.01),
        max(1, round(size * rng.uniform(0.04, 0.13))),
    )
    for y in np.arange(rng.uniform(0, spacing), height, spacing):
        cv2.line(ink, (0, int(y)), (width, int(y + slope * width)), 255, thickness)
    if rng.random() < 0.25:
        for x in np.arange(rng.uniform(0, spacing), width, spacing):
            cv2.line(ink, (int(x), 0), (int(x - slope * height), height), 255, thickness)
