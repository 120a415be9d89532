"""Images with pixel ground truth, as DIBCO gives them: `name.png` and `name_gt.png`, ink in black."""

from pathlib import Path

import numpy as np

from writer_features.errors import DataError, PageError
from writer_features.pages.reading import SUFFIXES, read_pixels


def find_pairs(folder: Path) -> list[tuple[Path, Path]]:
    """Each image below `folder` with its ground truth."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    by_stem = {(path.parent, path.stem.lower()): path for path in files}
    truths = [by_stem.get((path.parent, f"{path.stem.lower()}_gt")) for path in files]
    pairs = [(path, truth) for path, truth in zip(files, truths, strict=True) if truth]
    if not pairs:
        raise DataError(f"{folder} holds no image with a ground truth such as `name_gt.png` beside it.")
    return pairs


def read_pair(image: Path, truth: Path) -> tuple[np.ndarray, np.ndarray]:
    """RGB pixels, and a boolean mask of the true ink."""
    try:
        pixels, ink = read_pixels(image, colour=True), read_pixels(truth) < 128
    except PageError as error:
        raise DataError(f"{image} or its ground truth: {error}") from error
    if pixels.shape[:2] != ink.shape:
        raise DataError(f"{truth} differs in size from its image.")
    return pixels, ink


def f_measure(found: np.ndarray, truth: np.ndarray) -> float:
    """DIBCO's F-measure of two boolean masks, in percent.

    >>> f_measure(np.array([True, True, True, False]), np.array([True, False, False, False]))
    50.0
    """
    marked = int(found.sum() + truth.sum())
    return 200 * int((found & truth).sum()) / marked if marked else 100.0
