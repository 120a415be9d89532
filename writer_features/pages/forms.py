"""Find the handwriting on a collection form (IAM, CVL): below the printed text, above the name field."""

import cv2
import numpy as np

from writer_features.pages.binarize import otsu
from writer_features.pages.geometry import runs

WORKING_WIDTH = 1240  # A4 at 150 dpi.
HEADER, FOOTER = 0.4, 0.7  # Shares of the height beyond which printed matter is not sought.


def handwriting_box(grey: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns to keep. An image that is no upright sheet was cropped already, and stays whole."""
    height, width = grey.shape
    if height < 1.25 * width:
        return slice(0, height), slice(0, width)
    scale = WORKING_WIDTH / width
    ink = otsu(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    edge = WORKING_WIDTH // 60  # The scanner's shadow.
    ink[:, :edge] = 0
    rules = _rules(ink)
    printed = [bottom for _, bottom in rules + _printed_lines(ink) if bottom < HEADER * len(ink)]
    fields = [top for top, _ in rules if top > FOOTER * len(ink)]
    top, bottom = max(printed, default=-3) + 3, min(fields, default=len(ink) + 3) - 3
    return slice(round(top / scale), round(bottom / scale)), slice(round(edge / scale), width)


def _rules(ink: np.ndarray) -> list[tuple[int, int]]:
    """The top and bottom of each horizontal line across half the sheet."""
    straight = cv2.morphologyEx(cv2.dilate(ink, np.ones((3, 3))), cv2.MORPH_OPEN, np.ones((1, 61)))
    boxes = cv2.connectedComponentsWithStats(straight)[2][1:]
    return [(y, y + height) for _, y, width, height, _ in boxes.tolist() if width > WORKING_WIDTH / 2]


def _printed_lines(ink: np.ndarray) -> list[tuple[int, int]]:
    """The top and bottom of each line of small letters that stand on one baseline, to the pixel."""
    lines = []
    for top, bottom in np.column_stack(runs(ink.max(axis=1) > 0)).tolist():
        x, y, _, height, area = cv2.connectedComponentsWithStats(ink[top:bottom])[2][1:].T
        x, feet = x[area >= 12], (y + height)[area >= 12]
        if len(feet) >= 5 and bottom - top < WORKING_WIDTH / 32:
            levelled = feet - np.outer(np.linspace(-0.01, 0.01, 21), x)
            standing = np.abs(levelled - np.median(levelled, axis=1, keepdims=True)) <= 0.6
            if standing.mean(axis=1).max() >= 0.7:
                lines.append((top, bottom))
    return lines
