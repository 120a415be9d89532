"""A walk in even steps round each outline, once the page's slant, narrowness and roundness are taken out.

Those decide much of every other descriptor. Without them, what else sets a hand apart comes to the fore.
"""

from dataclasses import dataclass

import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.contour_gradient import LENGTH
from writer_features.descriptors.contours import Contours, normal_directions
from writer_features.descriptors.dense_contour import MOST_WINDOWS, describe_windows
from writer_features.descriptors.features import LocalFeatures

STEP, STRIDE = 1.5, 4  # Pixels a step, and steps from one stop to the next.
REACH = 2  # Stops that are repeated before and after each outline, which closes it for a convolution.
WINDOW = 20  # Pixels. A wider view, like a longer reach, sees whole letters, and pages of one text grow alike.
TURNING = 0.115  # Radians a pixel, on average, to which a page is resized.
PATH = 2 * STRIDE  # The first channels: x and y of each step's direction. The window's histogram follows.
CHANNELS = PATH + LENGTH
MOST_POINTS = 160_000  # Of the outlines of a page. Beyond, some outlines are passed over.


@dataclass(frozen=True)
class Walk:
    """All outlines end to end, each with its repeated stops."""

    channels: np.ndarray  # (length, CHANNELS) float32.
    stops: np.ndarray  # (n,) the rows that are no repeats
    positions: np.ndarray  # (n, 2) x and y of those on the page


def upright_frame(contours: Contours) -> np.ndarray:
    """The (2, 2) shear and stretch after which outlines run about evenly in all directions. Lines stay level."""
    angles = np.float32(2 * np.pi) * contours.directions
    normals = np.array([np.cos(angles), np.sin(angles)])
    # A little of every direction bounds the stretch of a page of parallel strokes.
    (xx, xy), (_, yy) = normals @ normals.T / len(angles) + 0.01 * np.eye(2)
    stretch = (xx / (yy - xy**2 / xx)) ** 0.25
    return np.array([[stretch, stretch * xy / xx], [0, 1 / stretch]])


def walk(contours: Contours) -> Walk:
    """At each stop: the directions of the next steps, and the contour gradients in a window around it.

    Parameters
    ----------
    contours : Contours
        From `trace`.

    Returns
    -------
    Walk

    Examples
    --------
    >>> from writer_features.descriptors.contours import trace
    >>> import cv2
    >>> walked = walk(trace(cv2.circle(np.zeros((30, 30), np.uint8), (15, 15), 10, 255, -1)))
    >>> len(walked.stops), walked.channels.shape
    (9, (13, 136))
    """
    frame, points, along, counts = _normalized_steps(contours)
    corner = _corner(points)
    firsts = np.cumsum(counts) - counts
    kept = slice(None, None, len(contours.points) // MOST_POINTS + 1)
    counts, firsts, lengths = counts[kept], firsts[kept], counts[kept] + 2 * REACH
    outlines = np.repeat(np.arange(len(counts)), lengths)
    offsets = np.arange(len(outlines)) - (np.cumsum(lengths) - lengths)[outlines] - REACH
    visited, stops = (
        firsts[outlines] + offsets % counts[outlines],
        np.flatnonzero((offsets >= 0) & (offsets < counts[outlines])),
    )
    centres = points[STRIDE // 2 :: STRIDE][visited]
    windows = describe_windows(points - corner, normal_directions(along.T), centres - corner, WINDOW)
    # The histograms are roughly centred, and vary about as much as the path does.
    channels = np.hstack([along.reshape(-1, PATH)[visited], 6 * windows - 0.3])
    return Walk(channels, stops, centres[stops] @ np.linalg.inv(frame).T)


def deslanted_gradients(contours: Contours, *, window: float, step: int) -> LocalFeatures:
    """Contour gradients in squares along the outlines, once slant, stretch and size are taken out.

    Parameters
    ----------
    contours : Contours
        From `trace`.
    window : float
        The side of a square, in pixels.
    step : int
        Steps of 1.5 pixels from one square to the next.

    Returns
    -------
    LocalFeatures
        With (n, 128) unit descriptors, and their positions on the page as it was.

    Examples
    --------
    >>> from writer_features.descriptors.contours import trace
    >>> square = np.pad(np.full((21, 21), 255, np.uint8), 5)
    >>> deslanted_gradients(trace(square), window=20, step=4).descriptors.shape[1]
    128
    """
    if not len(contours.points):
        return LocalFeatures(np.empty((0, 2)), np.empty((0, LENGTH), np.float32), np.empty(0))
    frame, points, along, _ = _normalized_steps(contours)
    centres, corner = points[:: max(step, -(-len(points) // MOST_WINDOWS))], _corner(points)
    histograms = describe_windows(points - corner, normal_directions(along.T), centres - corner, window)
    sizes = np.full(len(centres), window / np.linalg.det(frame) ** 0.5)
    return LocalFeatures(centres @ np.linalg.inv(frame).T, histograms, sizes)


def _normalized_steps(contours: Contours) -> tuple[np.ndarray, ...]:
    """The (2, 2) map that takes out slant, stretch and size, and then what `_even_steps` gives under it."""
    frame = upright_frame(contours)
    _, along, _ = _even_steps(contours.points @ frame.T, contours.starts)
    frame *= np.clip(_turning(along) / TURNING, 0.5, 2)
    return frame, *_even_steps(contours.points @ frame.T, contours.starts)


def _corner(points: np.ndarray) -> np.ndarray:
    """Column by column, which NumPy does ten times as fast as along the first axis."""
    return np.array([points[:, 0].min(), points[:, 1].min()])


def _turning(along: np.ndarray) -> float:
    """The mean bend in radians a pixel, over three steps, which passes over the pixel staircase."""
    directions = along.view(np.complex64)[:, 0]
    return float(np.abs(np.angle(directions[3:] * directions[:-3].conj())).mean()) / (3 * STEP)


@kernel(fastmath=True)
def _even_steps(points: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points at equal distances on the smoothed outlines, unit tangents there, and each outline's number of stops."""
    counts = np.empty(len(starts) - 1, np.int64)
    smooth, travelled = np.zeros(len(points) + len(counts), np.complex128), np.zeros(len(points) + len(counts))
    for outline in range(len(counts)):
        first, size, at = starts[outline], starts[outline + 1] - starts[outline], starts[outline] + outline
        for index in range(size + 1):  # One more, which closes the outline.
            x = y = 0.0
            for offset in range(-2, 3):
                near = index + offset
                near = first + (near + size if near < 0 else near - size if near >= size else near)
                x += points[near, 0] * ((3 - abs(offset)) / 9)
                y += points[near, 1] * ((3 - abs(offset)) / 9)
            smooth[at + index] = complex(x, y)
            if index:
                step = smooth[at + index] - smooth[at + index - 1]
                travelled[at + index] = travelled[at + index - 1] + np.sqrt(step.real**2 + step.imag**2) + 1e-9
        counts[outline] = max(1, round(travelled[at + size] / (STEP * STRIDE)))
    total = STRIDE * counts.sum()
    even, along, first = np.empty((total, 2), np.float32), np.empty((total, 2), np.float32), 0
    for outline in range(len(counts)):
        size, index = STRIDE * counts[outline], starts[outline] + outline
        length = travelled[starts[outline + 1] + outline]
        for number in range(size):
            distance = number * length / size
            while travelled[index + 1] < distance:
                index += 1
            share = (distance - travelled[index]) / (travelled[index + 1] - travelled[index])
            even[first + number, 0] = smooth[index].real + share * (smooth[index + 1].real - smooth[index].real)
            even[first + number, 1] = smooth[index].imag + share * (smooth[index + 1].imag - smooth[index].imag)
        for number in range(size):
            ahead, behind = first + (number + 1 if number + 1 < size else 0), first + (number or size) - 1
            x, y = even[ahead, 0] - even[behind, 0], even[ahead, 1] - even[behind, 1]
            along[first + number, 0] = x / (np.sqrt(x * x + y * y) + 1e-6)
            along[first + number, 1] = y / (np.sqrt(x * x + y * y) + 1e-6)
        first += size
    return even, along, counts
