"""The prepared page that every source starts from."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours, trace
from writer_features.errors import PageError
from writer_features.pages.scan import Scan

FINGERPRINT_SIDE = 32
FEWEST_CONTOUR_POINTS = 150


@dataclass(frozen=True)
class Ink:
    coverage: np.ndarray  # uint8, 255 where a pixel is all ink
    to_image: np.ndarray  # (2, 3) affine map from these pixels to those of the image file
    scan: Scan

    @cached_property
    def contours(self) -> Contours:
        return trace((self.coverage > 127).view(np.uint8))

    def locate(self, positions: np.ndarray) -> np.ndarray:
        """(n, 2) positions on the ink, as x and y in the image file."""
        return positions @ self.to_image[:, :2].T + self.to_image[:, 2]

    def fingerprint(self) -> np.ndarray:
        """A unit vector that copies of an image share, even resized or recompressed, and other pages do not."""
        left, top, width, height = cv2.boundingRect(self.contours.points)
        writing = self.coverage[top : top + height, left : left + width]
        small = cv2.resize(writing, (FINGERPRINT_SIDE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
        # Lines and columns are common to many pages. What is left is where the words fall.
        small -= small.mean(axis=0)
        small -= small.mean(axis=1, keepdims=True)
        return small.ravel() / max(float(np.linalg.norm(small)), 1e-6)


def resize(image: np.ndarray, scale: float) -> np.ndarray:
    if scale == 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def make_ink(scan: Scan, binary: np.ndarray, *, scale: float = 1) -> Ink:
    """The ink of a binarized scan, resized by `scale`."""
    x, y = scan.origin
    ink = Ink(resize(scan.within_text(binary), scale), np.array([[1 / scale, 0, x], [0, 1 / scale, y]]), scan)
    if len(ink.contours.points) < FEWEST_CONTOUR_POINTS:
        raise PageError("no writing found: the page is blank")
    return ink
