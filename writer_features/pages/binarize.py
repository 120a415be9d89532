"""Classical thresholds. Each takes uint8 grey with dark writing, and gives uint8 with the ink at 255."""

import cv2
import numpy as np

LEAST_CONTRAST = 16  # Grey levels. What is fainter is the grain of the paper.


def otsu(grey: np.ndarray) -> np.ndarray:
    """One threshold for the whole page (Otsu 1979).

    >>> otsu(np.uint8([[200, 210, 40, 205]])).tolist()
    [[0, 0, 255, 0]]
    """
    _, ink = cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    marked = cv2.countNonZero(ink)
    if not 0 < marked < ink.size:
        return np.zeros_like(grey)
    contrast = (cv2.mean(grey)[0] - cv2.mean(grey, ink)[0]) * ink.size / (ink.size - marked)
    return ink if contrast >= LEAST_CONTRAST else np.zeros_like(grey)


def sauvola(grey: np.ndarray, *, window: int = 51, k: float = 0.2) -> np.ndarray:
    """A threshold from the mean and deviation around each pixel (Sauvola & Pietikäinen 2000)."""
    mean = cv2.boxFilter(grey, cv2.CV_32F, (window, window))
    threshold = cv2.sqrBoxFilter(grey, cv2.CV_32F, (window, window))
    threshold -= mean * mean
    np.sqrt(threshold.clip(0, None, out=threshold), out=threshold)
    threshold *= k / 128
    threshold += 1 - k
    threshold *= mean
    return (grey <= threshold).view(np.uint8) * np.uint8(255)


def has_light_writing(grey: np.ndarray) -> bool:
    """Whether the strokes are lighter than their ground, as on a negative.

    Strokes are what a median filter removes, so borders and shadows have no say.
    """
    step = max(1, round((grey.size / 250_000) ** 0.5))
    sample = np.ascontiguousarray(grey[::step, ::step])
    window = max(15, min(sample.shape) // 16 | 1)
    detail = sample.astype(np.float32) - cv2.medianBlur(sample, window)
    return float(np.vdot(detail, np.abs(detail))) > 0
