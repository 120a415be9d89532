"""Erase what is ink-coloured but no writing: borders, gutters, pictures, the ends of rules, and dust."""

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours, trace
from writer_features.pages.geometry import runs, typical


def remove_solids(ink: np.ndarray) -> np.ndarray:
    """uint8 ink without the areas that are many strokes thick. Letters that touch them stay.

    >>> page = np.zeros((200, 400), np.uint8)
    >>> page[:, :60] = page[50:90, 100:380:10] = 255
    >>> cv2.boundingRect(remove_solids(page))
    (100, 50, 271, 40)
    """
    starts, ends = runs(ink[::4] > 0)
    if not len(starts):
        return ink
    side = max(6 * int(np.median(ends - starts)), int(ink.size**0.5 / 60), 12) | 1
    # Outside the image counts as ink here, so a border need be only half as thick.
    cores = cv2.erode(ink, np.ones((side, side), np.uint8))
    return ink & ~cv2.dilate(cores, np.ones((side + 8, side + 8), np.uint8)) if cv2.countNonZero(cores) else ink


def remove_strays(ink: np.ndarray, contours: Contours) -> tuple[np.ndarray, Contours]:
    """The ink without pieces that are far too large, too thin or too alone to be writing, and its outlines."""
    outer = np.flatnonzero(contours.outer)
    if not len(outer):
        return ink, contours
    x, y, width, height = contours.boxes[outer].T
    # Each piece counts by its shorter side: dust little for being small, a frame little for being one.
    usual = typical(height, np.minimum(np.minimum(width, height), np.sort(height)[-min(10, len(outer) // 2 + 1)]))
    large = (height > 8 * usual) | (width > 60 * usual)
    line = ((width > 4 * usual) & (height < width / 14)) | ((height > 3 * usual) & (width < height / 14))
    centres = np.column_stack([y + height / 2, x + width / 2]) / (2 * usual)
    cells = tuple(centres.astype(int).T)
    nearby = np.zeros((centres.max(axis=0) + 1).astype(int), np.float32)
    np.add.at(nearby, cells, np.diff(contours.starts)[outer] * ~(large | line))
    alone = cv2.boxFilter(nearby, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)[cells] < 2.5 * usual
    if not (strays := outer[large | line | alone]).size:
        return ink, contours
    cleaned = ink.copy()
    for start in contours.points[contours.starts[strays]].tolist():
        cv2.floodFill(cleaned, None, start, 0, flags=8)
    return cleaned, trace(cleaned)
