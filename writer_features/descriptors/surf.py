"""SURF (Bay et al. 2008): 64 sums of Haar wavelet responses around each fast-Hessian keypoint."""

import cv2
import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.features import LocalFeatures
from writer_features.descriptors.hessian import fast_hessian

SAMPLES = 20  # Wavelets along each side of the window, five to a cell.
SCALE_PER_SIZE = 1.2 / 9
_BELL = np.exp(-0.5 * ((np.arange(SAMPLES) - (SAMPLES - 1) / 2) / 3.3) ** 2)
WEIGHTS = np.outer(_BELL, _BELL).astype(np.float32)


def surf(image: np.ndarray, *, threshold: float, octaves: int, upright: bool) -> LocalFeatures:
    """Detect and describe the keypoints of an image.

    Parameters
    ----------
    image : (height, width) ndarray of uint8
    threshold : float
        The least Hessian response, on OpenCV's scale.
    octaves : int
        Doublings of the filter size.
    upright : bool
        If not, each window is turned to its dominant gradient, which discards the writing's slant.

    Returns
    -------
    LocalFeatures
        With (n, 64) unit descriptors.

    References
    ----------
    Bay, Ess, Tuytelaars & Van Gool (2008). Speeded-up robust features (SURF). CVIU 110(3).

    Examples
    --------
    >>> dot = cv2.circle(np.zeros((80, 80), np.uint8), (40, 30), 5, 255, -1)
    >>> surf(dot, threshold=100, octaves=4, upright=True).descriptors.shape[1]
    64
    """
    integral = cv2.integral(image)
    keypoints = fast_hessian(integral, threshold=threshold, octaves=octaves)
    descriptors = describe(integral, keypoints, None if upright else orientations(integral, keypoints))
    return LocalFeatures(keypoints[:, :2], descriptors, keypoints[:, 2] * (SAMPLES * SCALE_PER_SIZE))


def describe(integral: np.ndarray, keypoints: np.ndarray, angles: np.ndarray | None = None) -> np.ndarray:
    """(n, 64) unit descriptors: Σdx, Σdy, Σ|dx|, Σ|dy| for each of 4 × 4 cells, row by row.

    `angles`, in radians clockwise on the screen, turn each window's x axis.
    """
    if angles is None:
        return _describe_upright(integral, keypoints)
    return _describe_turned(integral, keypoints, angles)


@kernel(fastmath=True)
def _describe_upright(integral: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Neighbouring boxes share their corners, so each costs one look-up and not four."""
    descriptors = np.empty((len(keypoints), 64), np.float32)
    edges = np.empty((2, SAMPLES + 2), np.uint64)
    shares = np.empty((2, SAMPLES + 1), np.float32)
    corners = np.empty((SAMPLES + 2, SAMPLES + 2), np.int32)
    patch = np.empty((SAMPLES + 1, SAMPLES + 1), np.float32)
    sums = np.empty((4, SAMPLES), np.float32)
    for index in range(len(keypoints)):
        side = int((SAMPLES + 1) * SCALE_PER_SIZE * keypoints[index, 2])
        for axis in range(2):
            start = round(keypoints[index, axis] - (side - 1) / 2)
            _box_edges(start, side, integral.shape[1 - axis] - 1, edges[axis], shares[axis])
        for i in range(SAMPLES + 2):
            for j in range(SAMPLES + 2):
                corners[i, j] = integral[edges[1, i], edges[0, j]]
        for i in range(SAMPLES + 1):
            for j in range(SAMPLES + 1):
                total = np.int32(corners[i + 1, j + 1] - corners[i + 1, j] - corners[i, j + 1] + corners[i, j])
                patch[i, j] = np.float32(total) * shares[1, i] * shares[0, j]
        _extend_over_border(patch, shares)
        _sum_wavelets(patch, sums, descriptors[index])
    return descriptors


@kernel(fastmath=True, inline="always")
def _box_edges(start: int, side: int, limit: int, edges: np.ndarray, shares: np.ndarray) -> None:
    """Split a window's side into boxes, cut off at the image's border. A share is 1 / width, or 0 outside."""
    width = side / (SAMPLES + 1)
    for i in range(SAMPLES + 2):
        edges[i] = min(max(start + int(i * width + 0.5), 0), limit)
    for i in range(SAMPLES + 1):
        inside = np.float32(np.int32(edges[i + 1] - edges[i]))
        shares[i] = 1 / inside if inside > 0 else 0


@kernel(inline="always")
def _extend_over_border(patch: np.ndarray, shares: np.ndarray) -> None:
    """Boxes outside the image repeat the nearest one inside."""
    if min(shares[0, 0], shares[0, SAMPLES], shares[1, 0], shares[1, SAMPLES]) > 0:
        return
    for reach in range(1, SAMPLES // 2 + 1):
        for direction in (-1, 1):
            line = SAMPLES // 2 + direction * reach
            for other in range(SAMPLES + 1):
                if shares[0, line] == 0:
                    patch[other, line] = patch[other, line - direction]
            for other in range(SAMPLES + 1):
                if shares[1, line] == 0:
                    patch[line, other] = patch[line - direction, other]


@kernel(fastmath=True)
def _describe_turned(integral: np.ndarray, keypoints: np.ndarray, angles: np.ndarray) -> np.ndarray:
    descriptors = np.empty((len(keypoints), 64), np.float32)
    patch = np.empty((SAMPLES + 1, SAMPLES + 1), np.float32)
    sums = np.empty((4, SAMPLES), np.float32)
    for index in range(len(keypoints)):
        scale = SCALE_PER_SIZE * keypoints[index, 2]
        cos, sin, side = scale * np.cos(angles[index]), scale * np.sin(angles[index]), max(1, round(scale))
        x, y = keypoints[index, 0] - (side - 1) / 2, keypoints[index, 1] - (side - 1) / 2
        for i in range(SAMPLES + 1):
            for j in range(SAMPLES + 1):
                u, v = j - SAMPLES // 2, i - SAMPLES // 2
                left = max(min(int(x + u * cos - v * sin + 0.5), integral.shape[1] - 1 - side), 0)
                top = max(min(int(y + u * sin + v * cos + 0.5), integral.shape[0] - 1 - side), 0)
                patch[i, j] = _box_sum(integral, left, top, side, side)
        _sum_wavelets(patch, sums, descriptors[index])
    return descriptors


@kernel(fastmath=True, inline="always")
def _sum_wavelets(patch: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    energy = np.float32(1e-12)
    for row in range(4):
        sums[:] = 0
        for i in range(5 * row, 5 * row + 5):
            for j in range(SAMPLES):
                falling, rising = patch[i + 1, j + 1] - patch[i, j], patch[i, j + 1] - patch[i + 1, j]
                dx, dy = (falling + rising) * WEIGHTS[i, j], (falling - rising) * WEIGHTS[i, j]
                sums[0, j] += dx
                sums[1, j] += dy
                sums[2, j] += abs(dx)
                sums[3, j] += abs(dy)
        for column in range(4):
            for kind in range(4):
                total = np.float32(0)
                for j in range(5 * column, 5 * column + 5):
                    total += sums[kind, j]
                out[16 * row + 4 * column + kind] = total
                energy += total * total
    unit = np.float32(1) / np.sqrt(energy)
    for entry in range(64):
        out[entry] *= unit


@kernel(fastmath=True)
def orientations(integral: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Each keypoint's dominant gradient: the longest sum of wavelet responses within a 60° sector."""
    angles = np.zeros(len(keypoints), np.float32)
    sectors = np.empty(72, np.complex64)
    for index in range(len(keypoints)):
        scale = SCALE_PER_SIZE * keypoints[index, 2]
        half = round(2 * scale)
        sectors[:] = 0
        for v in range(-6, 7):
            for u in range(-6, 7):
                left = round(keypoints[index, 0] + u * scale - half + 0.5)
                top = round(keypoints[index, 1] + v * scale - half + 0.5)
                fits = 0 <= left < integral.shape[1] - 2 * half and 0 <= top < integral.shape[0] - 2 * half
                if fits and u * u + v * v <= 36:
                    whole = _box_sum(integral, left, top, 2 * half, 2 * half)
                    dx = whole - 2 * _box_sum(integral, left, top, half, 2 * half)
                    dy = whole - 2 * _box_sum(integral, left, top, 2 * half, half)
                    sector = int(np.arctan2(dy, dx) / np.pi * 36 + 72) % 72
                    sectors[sector] += complex(dx, dy) * np.exp(-(u * u + v * v) / (2 * 2.5**2))
        best, window = 0j, complex(sectors[:12].sum())
        for first in range(72):
            if window.real**2 + window.imag**2 > best.real**2 + best.imag**2:
                best = window
            window += sectors[(first + 12) % 72] - sectors[first]
        angles[index] = np.arctan2(best.imag, best.real)
    return angles


@kernel(inline="always")
def _box_sum(integral: np.ndarray, left: int, top: int, width: int, height: int) -> float:
    right, bottom = left + width, top + height
    return float(
        np.int32(integral[bottom, right] - integral[bottom, left] - integral[top, right] + integral[top, left])
    )
