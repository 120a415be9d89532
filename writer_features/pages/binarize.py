"""Classical thresholds. Each takes uint8 grey with dark writing, and gives uint8 with the ink at 255."""

from collections.abc import Callable

import cv2
import numpy as np

from writer_features.compilation import kernel

LEAST_CONTRAST = 16  # Grey levels. What is fainter is the grain of the paper.
PLAINLY_PAPER = 0.88  # With this share of pure white, no room is left for a dark ground.
BAND = 512  # Rows.


def otsu(grey: np.ndarray) -> np.ndarray:
    """One threshold for the whole page (Otsu 1979).

    >>> otsu(np.uint8([[200, 210, 40, 205]])).tolist()
    [[0, 0, 255, 0]]
    """
    if has_two_levels(grey):
        darkest, lightest = int(grey.min()), int(grey.max())
        return cv2.threshold(grey, min(darkest, lightest - LEAST_CONTRAST), 255, cv2.THRESH_BINARY_INV)[1]
    _, ink = cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    contrast = cv2.mean(grey, ~ink)[0] - cv2.mean(grey, ink)[0]
    return ink if contrast >= LEAST_CONTRAST else np.zeros_like(grey)


def has_two_levels(grey: np.ndarray) -> bool:
    darkest, lightest, *_ = cv2.minMaxLoc(grey)
    return lightest - darkest < 2 or not cv2.hasNonZero(cv2.inRange(grey, darkest + 1, lightest - 1))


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


def adaptive(grey: np.ndarray) -> np.ndarray:
    """The default: thresholds from the stroke edges nearby, on a page with its background divided out.

    It builds on Lu, Su & Tan (2010). Windows follow the stroke width, so there is nothing to set. Stains
    and bleed-through have soft edges, and so yield no threshold. A page of two grey levels is kept as it is.
    """
    if has_two_levels(grey):
        return otsu(grey)
    smooth = cv2.GaussianBlur(grey, (5, 5), 0.6)
    width = _rough_stroke_width(smooth)
    depth = _depth(smooth, max(3.5 * width, 11))
    level = _otsu_level(depth)
    if not _stands_out(depth, level):
        return np.zeros_like(grey)

    slopes = cv2.spatialGradient(depth)
    steepness = _steepness(*slopes)
    sharp = 4 * _otsu_level(steepness)
    weights = steepness & cv2.Canny(*slopes, 0.7 * sharp, 1.7 * sharp, L2gradient=True)
    del slopes
    window = (max(3, int(1.3 * width) | 1),) * 2

    def deeper_than_edges(depth: np.ndarray, weights: np.ndarray) -> np.ndarray:
        edges = cv2.boxFilter(weights, cv2.CV_32F, window)
        at_edges = cv2.boxFilter(cv2.multiply(weights, depth, dtype=cv2.CV_16U), cv2.CV_32F, window)
        threshold = cv2.divide(at_edges, cv2.max(edges, 1e-3), scale=0.82, dtype=cv2.CV_8U)
        return ((edges > sharp / 200) & (depth > cv2.max(threshold, 0.45 * level))) | (depth > min(1.5 * level, 250))

    return _keep_crisp(_in_bands(deeper_than_edges, [depth, weights], reach=window[0]), steepness)


def _in_bands(work: Callable[..., np.ndarray], images: list[np.ndarray], *, reach: int) -> np.ndarray:
    """A uint8 result, a band of rows at a time, which keeps the floats of a vast page out of memory."""
    result = np.empty(images[0].shape, np.uint8)
    for top in range(0, len(result), BAND):
        above = min(top, reach)
        result[top : top + BAND] = work(*(image[top - above : top + BAND + reach] for image in images))[above:][:BAND]
    return result


@kernel(error_model="numpy")
def _steepness(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Not by cv2.magnitude, whose last bit depends on where the array lies in memory."""
    steepness = np.empty(across.shape, np.uint8)
    for row in range(across.shape[0]):
        for column in range(across.shape[1]):
            x, y = np.float32(across[row, column]), np.float32(down[row, column])
            steepness[row, column] = np.int32(min(np.rint(np.sqrt(x * x + y * y) * np.float32(0.25)), np.float32(255)))
    return steepness


def _depth(grey: np.ndarray, window: float) -> np.ndarray:
    """How much darker each pixel is than the paper around it, in 255ths. What is wider than `window` is paper."""
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((int(window) | 1,) * 2, np.uint8))
    # In a dark border, noise would be a large share of the little light there is.
    dimmest = max(0.35 * float(np.percentile(paper[::8, ::8], 75)), 1)
    return cv2.divide(cv2.subtract(paper, grey), cv2.max(paper, dimmest), scale=255)


def _otsu_level(values: np.ndarray) -> float:
    return max(cv2.threshold(values[::2, ::2], 0, 255, cv2.THRESH_OTSU)[0], 1)


def _rough_stroke_width(grey: np.ndarray) -> float:
    depth = _depth(grey, max(41, grey.size**0.5 / 60))
    ink = (depth > _otsu_level(depth)).view(np.uint8)
    return 2 * cv2.countNonZero(ink) / max(cv2.countNonZero(_rim(ink)), 1)


def _stands_out(depth: np.ndarray, level: float) -> bool:
    """On a blank page, Otsu's level merely splits the grain in two."""
    sample = np.ascontiguousarray(depth[::2, ::2])
    is_ink = cv2.compare(sample, level, cv2.CMP_GT)  # type: ignore[call-overload]
    (ink, _), (paper, grain) = (cv2.meanStdDev(sample, mask=mask) for mask in (is_ink, ~is_ink))
    return 0 < cv2.countNonZero(is_ink) < sample.size and (ink - paper).item() > max(LEAST_CONTRAST, 3.3 * grain.item())


def _rim(ink: np.ndarray) -> np.ndarray:
    return ink - cv2.erode(ink, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))


def _keep_crisp(ink: np.ndarray, steepness: np.ndarray) -> np.ndarray:
    """Drop the components whose rims are far softer than the writing's."""
    count, labels = cv2.connectedComponents(ink)
    rim = np.flatnonzero(_rim(ink).view(bool))
    owners = labels.take(rim)
    crispness = np.bincount(owners, steepness.take(rim), count) / np.maximum(np.bincount(owners, minlength=count), 1)
    kept = crispness > (0.44 * np.median(crispness[owners]) if len(rim) else 0)
    return _look_up(kept * np.uint8(255), labels)


@kernel()
def _look_up(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`take`, which would first copy the labels to 64 bits."""
    values = np.empty(labels.shape, table.dtype)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            values[row, column] = table[np.uint32(labels[row, column])]
    return values


def has_light_writing(grey: np.ndarray) -> bool:
    """Whether the strokes are lighter than their ground, as on a negative.

    A median filter erases strokes, and keeps the edges of borders and shadows. So only strokes differ from
    it, and each votes for its side. The votes are capped, so that faded ink outweighs a few black corners.
    """
    step = max(1, round((grey.size / 80_000) ** 0.5))
    thinned = np.ascontiguousarray(grey[::step, ::step])
    if np.count_nonzero(thinned == 255) > PLAINLY_PAPER * thinned.size:
        return False
    strokes = cv2.subtract(thinned, cv2.medianBlur(thinned, 15), dtype=cv2.CV_32F).clip(-25, 25)
    return float(np.vdot(strokes, np.abs(strokes))) > 0
