"""What every local descriptor returns."""

from typing import NamedTuple

import numpy as np


class LocalFeatures(NamedTuple):
    """The features of one sample.

    Attributes
    ----------
    positions : (n, 2) ndarray
        x and y of each, in pixels.
    descriptors : (n, d) ndarray
    sizes : (n,) ndarray
        The side of the area that each describes, in pixels.
    """

    positions: np.ndarray
    descriptors: np.ndarray
    sizes: np.ndarray
