"""The prepared page that every source starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from writer_features.descriptors.contours import Contours, trace
from writer_features.pages.division import Division
from writer_features.pages.sample import Geometry
from writer_features.pages.scan import Scan
from writer_features.retrieval.duplicates import SIDE, make_fingerprint

MARGIN = 24
MOST_AREA = 8_000_000  # Pixels after resampling: some 2,000 letters, past which more add nothing.
GRID = 64
NEAR = 4  # Pixels to a cell, where ink is divided between two sets of points.
SOFTNESS = 0.5  # Pixels of blur after resampling.


@dataclass(frozen=True)
class Ink:
    """A sample's handwriting, after preparation.

    Attributes
    ----------
    coverage : (height, width) ndarray of uint8
        255 where a pixel is all ink, and 0 on paper. The default settings level the lines, and make the letters
        about 28 pixels high.
    to_image : (3, 3) ndarray
        The affine map from these pixels to those of the image.
    scan : Scan
        The grey pixels that the ink was found in.
    letters : float
        Roughly how many there are.
    size : float
        Of the writing in `coverage`, in pixels: about the height of an x.
    division : Division or None
        The sample's lines and their hands. The ink is that of the main hand.
    staged : mapping
        What `Source.stage` made of it, by the source's name, if that was called.
    """

    coverage: np.ndarray
    to_image: np.ndarray
    scan: Scan
    letters: float
    size: float
    division: Division | None = None
    staged: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def contours(self) -> Contours:
        """The outlines of the ink."""
        return trace((self.coverage > 127).view(np.uint8))

    def locate(self, positions: np.ndarray) -> np.ndarray:
        """(n, 2) positions on the ink, as x and y in the image file."""
        return transform(positions, self.to_image)

    def geometry(self) -> Geometry:
        x, y = self.contours.points[::8].T // (cell := max(round(self.size), 1))
        counts = np.bincount(y * (x.max() + 1) + x, minlength=(x.max() + 1) * (y.max() + 1)).astype(np.float32)
        density = cv2.GaussianBlur(counts.reshape(y.max() + 1, -1), (0, 0), 8, sigmaY=2, borderType=cv2.BORDER_CONSTANT)
        ((x, y),) = self.locate((np.array([cv2.minMaxLoc(density)[3]]) + 0.5) * cell).tolist()
        across, down = self.to_image[:2, 0]
        size = self.size * np.hypot(across, down)
        return Geometry(*self.scan.image_size, size, x, y, np.degrees(np.arctan2(down, across)))

    def fingerprint(self) -> np.ndarray:
        """What copies of the sample share, even resized or recompressed, and other samples do not."""
        left, top, width, height = cv2.boundingRect(self.contours.points)
        writing = self.coverage[top : top + height, left : left + width]
        writing = writing[:: max(1, height // 256), :: max(1, width // 512)]
        small = cv2.resize(writing, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return make_fingerprint(small, self.scan.thumbnail)


def transform(points: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """(n, 2) points under a (3, 3) map."""
    return points @ affine[:2, :2].T + affine[:2, 2]


def ink_nearer_to(ink: np.ndarray, points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The uint8 ink to which one of the (n, 2) points is nearer than any of the others."""

    def distances(seeds: np.ndarray) -> np.ndarray:
        away = np.ones((ink.shape[0] // NEAR + 1, ink.shape[1] // NEAR + 1), np.uint8)
        away[*(seeds // NEAR).T[::-1]] = 0
        return cv2.distanceTransform(away, cv2.DIST_L2, 3)

    nearer = cv2.compare(distances(points), distances(others), cv2.CMP_LE)
    return ink & cv2.resize(nearer, None, fx=NEAR, fy=NEAR, interpolation=cv2.INTER_NEAREST)[: len(ink), : ink.shape[1]]


def resize(image: np.ndarray, scale: float) -> np.ndarray:
    if scale == 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def resample(ink: np.ndarray, contours: Contours, scale: float, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """The ink turned back by `degrees`, resized and cropped to the writing, and the (3, 3) map back from it.

    Every page leaves equally sharp, whatever its resolution was.
    """
    forward = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, scale), [0, 0, 1]])
    placed = forward[:2, :2] @ contours.points.T
    placed = placed.compress(_fullest_part(placed), axis=1)
    forward[:2, 2] = MARGIN - placed.min(axis=1)
    shrunk = resize(ink, min(1, 2 * scale))
    shrink = scaling(ink, shrunk)
    step = scale / shrink[0, 0]
    soft = cv2.GaussianBlur(shrunk, (0, 0), max(SOFTNESS / step, 0.5))
    size = np.ceil(np.ptp(placed, axis=1) + 2 * MARGIN).astype(int).tolist()
    return cv2.warpAffine(soft, (forward @ np.linalg.inv(shrink))[:2], size), np.linalg.inv(forward)


def _fullest_part(points: np.ndarray) -> np.ndarray:
    """Which of the (2, n) points lie in the rectangle of `MOST_AREA` that holds the most."""
    extent = np.ptp(points, axis=1) + 1
    if extent.prod() <= MOST_AREA:
        return np.ones(points.shape[1], bool)
    cells = ((points - points.min(axis=1, keepdims=True)) * (GRID / extent[:, None])).astype(int)
    counts = np.bincount(cells[1] * GRID + cells[0], minlength=GRID**2).reshape(GRID, GRID)
    span = max(1, int(GRID * (MOST_AREA / extent.prod()) ** 0.5))
    held = sliding_window_view(counts, (span, span)).sum(axis=(2, 3))
    corner = np.array(np.unravel_index(held.argmax(), held.shape))[::-1, None]
    return ((corner <= cells) & (cells < corner + span)).all(axis=0)


def scaling(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The (3, 3) map of pixel centres that `resize` made."""
    y, x = np.divide(after.shape[:2], before.shape[:2])
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
