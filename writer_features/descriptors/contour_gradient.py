"""The contour gradient descriptor of Jain & Doermann (2014): character-like pieces on a 4 × 4 × 8 grid."""

from collections.abc import Sequence

import numpy as np

from writer_features.compilation import kernel
from writer_features.descriptors.contours import Contours
from writer_features.descriptors.features import LocalFeatures

GRID = 4
BINS = 8
LENGTH = GRID * GRID * BINS
FEWEST_POINTS = 16


def contour_gradients(contours: Contours, *, longest_run: int, narrowest: Sequence[float]) -> LocalFeatures:
    """Cut each connected piece of ink at its thinnest columns, and describe runs of adjacent pieces.

    Parameters
    ----------
    contours : Contours
        From `trace`.
    longest_run : int
        Every run of up to so many pieces counts as a character, since no cut is sure to fall between two
        letters.
    narrowest : sequence of float
        The least distance between cuts, in stroke widths. Each value cuts the page anew.

    Returns
    -------
    LocalFeatures
        With (n, 128) unit descriptors: the square roots of the shares of contour points by cell and direction.

    References
    ----------
    Jain & Doermann (2014). Combining local features for offline writer identification. ICFHR.

    Examples
    --------
    >>> from writer_features.descriptors.contours import trace
    >>> dumbbell = np.zeros((40, 80), np.uint8)
    >>> dumbbell[5:35, 5:11] = dumbbell[5:35, 69:75] = dumbbell[19:22, 5:75] = 255
    >>> contour_gradients(trace(dumbbell), longest_run=3, narrowest=[1.5]).descriptors.shape  # Either end, and both.
    (3, 128)
    """
    outlines = contours.points, contours.directions, contours.starts, contours.components
    width = stroke_width(contours)
    cuttings = [_describe_components(*outlines, max(2, round(gap * width)), longest_run) for gap in narrowest]
    boxes, histograms = (np.vstack(parts) for parts in zip(*cuttings, strict=True))
    sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return LocalFeatures((boxes[:, :2] + boxes[:, 2:]) / 2, root_normalize(histograms), sizes)


def stroke_width(contours: Contours) -> float:
    """Twice the ink's area over its perimeter, in pixels."""
    thickness = _column_ink(contours.points, contours.starts, 0, contours.points[:, 0].max(initial=0) + 1)
    return 2 * float(thickness.sum()) / max(len(contours.points), 1) + 1


@kernel(fastmath=True)
def root_normalize(histograms: np.ndarray) -> np.ndarray:
    """In place, so that dot products of rows are Hellinger kernels."""
    for row in range(len(histograms)):
        total = np.float32(0)
        for entry in range(histograms.shape[1]):
            total += histograms[row, entry]
        unit = np.float32(1) / max(total, np.float32(1e-12))
        for entry in range(histograms.shape[1]):
            histograms[row, entry] = np.sqrt(histograms[row, entry] * unit)
    return histograms


@kernel()
def _column_ink(points: np.ndarray, starts: np.ndarray, left: int, width: int) -> np.ndarray:
    """Ink in each column, from the outlines alone: lower edges add their height, upper ones subtract it."""
    ink = np.zeros(width)
    for outline in range(len(starts) - 1):
        previous = starts[outline + 1] - 1
        for point in range(starts[outline], starts[outline + 1]):
            x, before = points[point, 0], points[previous, 0]
            ink[min(x, before) - left] += (x - before) * (points[point, 1] + points[previous, 1]) / 2
            previous = point
    return ink


@kernel()
def find_cuts(ink: np.ndarray, gap: int) -> np.ndarray:
    """The edges of a word's pieces: its two ends, and the middle of each valley in its column profile."""
    cuts = [0]
    peak, floor, floor_start, floor_end = 0.0, np.inf, 0, 0
    for x in range(1, len(ink) - 1):
        level = (ink[x - 1] + ink[x] + ink[x + 1]) / 3
        depth = max(1.5, 0.3 * floor)
        if level > floor + depth and peak > floor + depth:
            cut = (floor_start + floor_end) // 2
            if cut - cuts[-1] >= gap and len(ink) - cut >= gap:
                cuts.append(cut)
            peak = 0.0
        if level > peak:
            peak, floor = level, np.inf
        elif level < floor - 0.5:
            floor, floor_start, floor_end = level, x, x
        elif level <= floor + 0.5:
            floor_end = x
    cuts.append(len(ink))
    return np.array(cuts)


@kernel()
def _describe_components(
    points: np.ndarray, directions: np.ndarray, starts: np.ndarray, components: np.ndarray, gap: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    boxes, histograms = [], []
    first = 0
    while first < len(components):
        end = np.searchsorted(components, components[first], side="right")
        xs = points[starts[first] : starts[end], 0]
        left = xs.min()
        cuts = left + find_cuts(_column_ink(points, starts[first : end + 1], left, xs.max() - left + 1), gap)
        by_column, column_starts = _sort_by_column(xs, left, cuts[-1] - left)
        by_column += starts[first]
        for piece in range(len(cuts) - 1):
            for last in range(piece + 1, min(piece + longest + 1, len(cuts))):
                members = by_column[column_starts[cuts[piece] - left] : column_starts[cuts[last] - left]]
                if len(members) >= FEWEST_POINTS:
                    box, histogram = _describe_piece(points, directions, members)
                    boxes.append(box)
                    histograms.append(histogram)
        first = end
    all_boxes, all_histograms = (np.empty((len(boxes), 4), np.float32), np.empty((len(boxes), LENGTH), np.float32))
    for row in range(len(boxes)):
        for column in range(4):
            all_boxes[row, column] = boxes[row][column]
        for column in range(LENGTH):
            all_histograms[row, column] = histograms[row][column]
    return all_boxes, all_histograms


@kernel()
def _sort_by_column(xs: np.ndarray, left: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the order, and where each column starts in it."""
    column_starts = np.zeros(width + 2, np.int64)
    for x in xs:
        column_starts[x - left + 2] += 1
    for column in range(2, width + 2):
        column_starts[column] += column_starts[column - 1]
    order = np.empty(len(xs), np.int64)
    for index, x in enumerate(xs):
        order[column_starts[x - left + 1]] = index
        column_starts[x - left + 1] += 1
    return order, column_starts


@kernel(fastmath=True)
def _describe_piece(
    points: np.ndarray, directions: np.ndarray, members: np.ndarray
) -> tuple[tuple[float, float, float, float], np.ndarray]:
    """Each point votes for the two nearest rows, columns and directions. The grid spans the piece's box."""
    left, right = points[members[0], 0], points[members[-1], 0]
    top = bottom = points[members[0], 1]
    for point in members:
        top, bottom = min(top, points[point, 1]), max(bottom, points[point, 1])
    across, down = GRID / (right - left + 1), GRID / (bottom - top + 1)
    votes = np.zeros(LENGTH, np.float32)
    for point in members:
        u = min(max((points[point, 0] - left + 0.5) * across - 0.5, 0), GRID - 1.001)
        v = min(max((points[point, 1] - top + 0.5) * down - 0.5, 0), GRID - 1.001)
        turn = directions[point] * BINS
        column, row, bin_ = int(u), int(v), int(turn)
        for i, row_share in ((row, row + 1 - v), (row + 1, v - row)):
            for j, share in ((column, row_share * (column + 1 - u)), (column + 1, row_share * (u - column))):
                votes[(i * GRID + j) * BINS + bin_ % BINS] += share * (bin_ + 1 - turn)
                votes[(i * GRID + j) * BINS + (bin_ + 1) % BINS] += share * (turn - bin_)
    return (float(left), float(top), float(right), float(bottom)), votes
