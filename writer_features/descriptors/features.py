"""What every local descriptor returns."""

from typing import NamedTuple

import numpy as np


class LocalFeatures(NamedTuple):
    positions: np.ndarray  # (n, 2) x and y, in pixels
    descriptors: np.ndarray  # (n, d) float32
    sizes: np.ndarray  # (n,) side of the area that each describes, in pixels
