"""Which samples show the same image.

A fingerprint has two parts. The pattern of the ink survives cropping the margins. The thumbnail of the whole
image survives an XML file or a region that selects another part of the ink.
"""

import numpy as np

from writer_features.retrieval.metrics import blocks

SIDE = 32
LENGTH = 2 * SIDE**2
SAME_PATTERN = 0.93  # A correlation.
LIKELY_SAME_PATTERN = 0.7  # Enough for a warning. Different pages stay below 0.55, and only scraps come higher.
GREY_TOLERANCE = 6  # Of any pixel of a thumbnail. Pages that share a printed form differ by more where the writing is.


def make_fingerprint(ink: np.ndarray, thumbnail: np.ndarray | None) -> np.ndarray:
    """From two (SIDE, SIDE) images. Without a thumbnail, only the ink can match."""
    return np.r_[
        _patterns(ink.astype(np.float32))[0], np.zeros(SIDE**2, np.float32) if thumbnail is None else thumbnail.ravel()
    ]


def find_copies(fingerprints: np.ndarray, others: np.ndarray, least: float = SAME_PATTERN) -> np.ndarray:
    """Find the samples that show the same image.

    Parameters
    ----------
    fingerprints : (n, LENGTH) ndarray
    others : (m, LENGTH) ndarray
        Either may lack the thumbnails, as those in weights files do.
    least : float
        The correlation of the ink's patterns that makes a copy.

    Returns
    -------
    (pairs, 2) ndarray of int
        A row of each.
    """
    (inks, thumbnails), (other_inks, other_thumbnails) = (
        np.hsplit(part.astype(np.float32, copy=False), [SIDE**2]) for part in (fingerprints, others)
    )
    pairs = _correlated(inks, other_inks, least)
    if not (thumbnails.size and other_thumbnails.size):
        return pairs
    alike = _correlated(_patterns(thumbnails), _patterns(other_thumbnails), SAME_PATTERN)
    same = [np.abs(thumbnails[row] - other_thumbnails[other]).max() <= GREY_TOLERANCE for row, other in alike]
    return np.unique(np.vstack([pairs, alike[np.array(same, bool)]]), axis=0)


def copies_of(fingerprint: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which of `others` show the same image as one fingerprint."""
    return np.isin(np.arange(len(others)), find_copies(fingerprint[None], others)[:, 1])


def _patterns(images: np.ndarray) -> np.ndarray:
    """Unit rows. Lines and columns are common to many pages: what is left is where the words fall."""
    squares = images.reshape(-1, SIDE, SIDE)
    squares = squares - squares.mean(axis=1, keepdims=True)
    rows = (squares - squares.mean(axis=2, keepdims=True)).reshape(len(squares), -1)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3)


def _correlated(patterns: np.ndarray, others: np.ndarray, least: float) -> np.ndarray:
    found = [
        np.argwhere(patterns[rows] @ others.T > least) + np.array([rows.start, 0])
        for rows in blocks(len(patterns), len(others))
    ]
    return np.vstack([np.empty((0, 2), int), *found])
