"""A walk in even steps round each outline, once the page's slant, narrowness and roundness are taken out.

Those decide much of every other descriptor. Without them, what else sets a hand apart comes to the fore.
"""

from dataclasses import dataclass

import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.contour_gradient import LENGTH
from writer_features.descriptors.contours import Contours, normal_directions
from writer_features.descriptors.dense_contour import describe_windows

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
    angles = 2 * np.pi * contours.directions.astype(np.float64)
    normals = np.array([np.cos(angles), np.sin(angles)])
    # A little of every direction bounds the stretch of a page of parallel strokes.
    (xx, xy), (_, yy) = normals @ normals.T / len(angles) + 0.01 * np.eye(2)
    stretch = (xx / (yy - xy**2 / xx)) ** 0.25
    return np.array([[stretch, stretch * xy / xx], [0, 1 / stretch]])


def walk(contours: Contours) -> Walk:
    """At each stop: the directions of the next steps, and the contour gradients in a window around it.

    >>> from writer_features.descriptors.contours import trace
    >>> import cv2
    >>> walked = walk(trace(cv2.circle(np.zeros((30, 30), np.uint8), (15, 15), 10, 255, -1)))
    >>> len(walked.stops), walked.channels.shape
    (9, (13, 136))
    """
    frame = upright_frame(contours)
    _, along, _ = _even_steps(contours.points @ frame.T, contours.starts)
    frame *= np.clip(_turning(along) / TURNING, 0.5, 2)
    points, along, counts = _even_steps(contours.points @ frame.T, contours.starts)
    corner = points.min(axis=0)
    firsts = np.cumsum(counts) - counts
    kept = slice(None, None, len(contours.points) // MOST_POINTS + 1)
    counts, firsts, lengths = counts[kept], firsts[kept], counts[kept] + 2 * REACH
    own = np.repeat(np.arange(len(counts)), lengths)
    offsets = np.arange(len(own)) - (np.cumsum(lengths) - lengths)[own] - REACH
    visited, stops = firsts[own] + offsets % counts[own], np.flatnonzero((offsets >= 0) & (offsets < counts[own]))
    centres = points[STRIDE // 2 :: STRIDE][visited]
    windows = describe_windows(points - corner, normal_directions(along.T), centres - corner, WINDOW)
    # The histograms are roughly centred, and vary about as much as the path does.
    channels = np.hstack([along.reshape(-1, PATH)[visited], 6 * windows - 0.3])
    return Walk(channels, stops, centres[stops] @ np.linalg.inv(frame).T)


def _turning(along: np.ndarray) -> float:
    """The mean bend in radians a pixel, over three steps, which passes over the pixel staircase."""
    directions = along.view(np.complex64)[:, 0]
    return float(np.abs(np.angle(directions[3:] * directions[:-3].conj())).mean()) / (3 * STEP)


@kernel(fastmath=True)
def _even_steps(points: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points at equal distances on the smoothed outlines, unit tangents there, and each outline's number of stops."""
    counts, steps = np.empty(len(starts) - 1, np.int64), []
    for outline in range(len(counts)):
        first, size = starts[outline], starts[outline + 1] - starts[outline]
        smooth, travelled = np.zeros(size + 1, np.complex128), np.zeros(size + 1)
        for index in range(size + 1):
            for offset in range(-2, 3):
                near = first + (index + offset) % size
                smooth[index] += complex(points[near, 0], points[near, 1]) * ((3 - abs(offset)) / 9)
            if index:
                step = smooth[index] - smooth[index - 1]
                travelled[index] = travelled[index - 1] + np.sqrt(step.real**2 + step.imag**2) + 1e-9
        counts[outline], index = max(1, round(travelled[size] / (STEP * STRIDE))), 0
        for number in range(STRIDE * counts[outline]):
            distance = number * travelled[size] / (STRIDE * counts[outline])
            while travelled[index + 1] < distance:
                index += 1
            share = (distance - travelled[index]) / (travelled[index + 1] - travelled[index])
            steps.append(smooth[index] + share * (smooth[index + 1] - smooth[index]))
    even, along, first = np.empty((len(steps), 2), np.float32), np.empty((len(steps), 2), np.float32), 0
    for count in counts:
        size = STRIDE * count
        for index in range(size):
            chord = steps[first + (index + 1) % size] - steps[first + (index - 1) % size]
            chord /= np.sqrt(chord.real**2 + chord.imag**2) + 1e-6
            even[first + index] = steps[first + index].real, steps[first + index].imag
            along[first + index] = chord.real, chord.imag
        first += size
    return even, along, counts
