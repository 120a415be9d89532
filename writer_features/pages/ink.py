"""The prepared page that every source starts from."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from writer_features.descriptors.contours import Contours, trace
from writer_features.pages.scan import Scan
from writer_features.retrieval.duplicates import SIDE, make_fingerprint

MARGIN = 24
MOST_AREA = 8_000_000  # Pixels after resampling: some 2,000 letters, past which more add nothing.
GRID = 64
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
    """

    coverage: np.ndarray
    to_image: np.ndarray
    scan: Scan
    letters: float

    @cached_property
    def contours(self) -> Contours:
        """The outlines of the ink."""
        return trace((self.coverage > 127).view(np.uint8))

    def locate(self, positions: np.ndarray) -> np.ndarray:
        """(n, 2) positions on the ink, as x and y in the image file."""
        return positions @ self.to_image[:2, :2].T + self.to_image[:2, 2]

    def fingerprint(self) -> np.ndarray:
        """What copies of the sample share, even resized or recompressed, and other samples do not."""
        left, top, width, height = cv2.boundingRect(self.contours.points)
        writing = self.coverage[top : top + height, left : left + width]
        writing = writing[:: max(1, height // 256), :: max(1, width // 512)]
        small = cv2.resize(writing, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return make_fingerprint(small, self.scan.thumbnail)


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
