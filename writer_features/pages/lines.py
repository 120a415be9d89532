"""Divide handwriting into lines. They are the ridges of the ink's density, blurred along the writing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours
from writer_features.pages.geometry import skew

# All lengths are in writing sizes.
ROWS = 4  # Of the grid in one size. Its columns are one size wide.
ALONG, ACROSS = 2.5, 0.45  # The blur.
FAINTEST = 0.2  # Of the usual density: a ridge that is weaker is no line.
GUTTER_HEIGHT, GUTTER_DENSITY = 25, 0.1  # A strip this high and two sizes wide, with so little ink, parts two columns.
SHORTEST = 16  # The outline of a line: between two and three letters.
WHOLE_PIECE = 0.7  # A piece of ink stays whole if this share of it is nearest to one line.
NEAR_GIVEN = 0.5  # Ink this near to a line of the XML belongs to it.
FAR = 6  # From a line, for a speck.
STRAY_SHARE = 0.03  # If no more ink than this lies further off, that is dots and accents, and no line.
PADDING = 0.15  # Around a line's ink, in its polygon.
THINNING = 3  # Of how many contour points one counts.


@dataclass(frozen=True)
class Lines:
    """In reading order: column by column, from the top."""

    points: np.ndarray  # (n, 2) on the outlines of the ink
    directions: np.ndarray  # (n,) as in `Contours`
    owners: np.ndarray  # (n,) the line of each point
    angles: np.ndarray  # (lines,) degrees clockwise by which each runs
    given: Sequence[np.ndarray | None]  # The XML's polygon of each.
    size: float  # Of the writing.

    def __len__(self) -> int:
        return len(self.angles)

    @cached_property
    def quarters(self) -> np.ndarray:
        """The angles, rounded to quarter turns from 0 to 3."""
        return quarter_turns(self.angles)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each line's outlines, in contour points."""
        return THINNING * np.bincount(self.owners, minlength=len(self))

    def polygons(self) -> list[np.ndarray]:
        """(corners, 2) around each line's ink."""
        points = np.split(self.points[np.argsort(self.owners, kind="stable")], np.cumsum(self.lengths // THINNING)[:-1])
        return [
            _envelope(line, angle, self.size) if given is None else given
            for line, angle, given in zip(points, self.angles, self.given, strict=True)
        ]


def find_lines(
    contours: Contours, size: float, turns: np.ndarray | None = None, given: Sequence[np.ndarray] = ()
) -> Lines:
    """Each point of the outlines gets a line.

    Parameters
    ----------
    contours : Contours
    size : float
        Of the writing, in pixels.
    turns : ndarray, optional
        For each outline, the quarter turns clockwise that make it upright.
    given : sequence of ndarray
        The polygons of lines that are known. Only the other ink is divided.
    """
    rows = np.arange(0, len(contours.points), THINNING)
    points, outlines = contours.points[rows], np.repeat(np.arange(len(contours.outer)), np.diff(contours.starts))[rows]
    pieces = (np.cumsum(contours.outer) - 1)[outlines]
    quarters = np.zeros(len(rows), int) if turns is None else turns[outlines]
    owners = _given_owners(points, pieces, given, size) if given else np.full(len(rows), -1)
    angles = [_angle_of(polygon, quarters[owners == line]) for line, polygon in enumerate(given)]
    for quarter in np.flatnonzero(np.bincount(quarters[owners < 0])).tolist():
        free = np.flatnonzero((owners < 0) & (quarters == quarter))
        angle = skew(level(points[free], -90 * quarter), size) - 90 * quarter
        found = _ridge_owners(level(points[free], angle) / np.float32(size), pieces[free], size)
        owners[free] = len(angles) + found
        angles += [angle] * (found.max() + 1)
    order = _reading_order(points, owners, np.array(angles))
    numbers = np.zeros(len(angles), int)
    numbers[order] = np.arange(len(order))
    polygons = [given[line] if line < len(given) else None for line in order]
    return Lines(points, contours.directions[rows], numbers[owners], np.array(angles)[order], polygons, size)


def quarter_turns(degrees: np.ndarray) -> np.ndarray:
    return np.round(degrees / 90).astype(int) % 4


def level(points: np.ndarray, degrees: float) -> np.ndarray:
    """The (n, 2) points, turned so that a line at this angle runs to the right.

    >>> level(np.array([[0, 2]]), 90).round().tolist()
    [[2.0, 0.0]]
    """
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points.astype(np.float32) @ np.array([[cosine, -sine], [sine, cosine]], np.float32)


def _ridge_owners(points: np.ndarray, pieces: np.ndarray, size: float) -> np.ndarray:
    """The number of each point's line, for level points that count in sizes."""
    x, y = ((axis - axis.min()) * scale for axis, scale in zip(points.T, (1, ROWS), strict=True))
    columns, rows = x.astype(int) + 1, y.astype(int) + ROWS
    shape = rows.max() + ROWS + 1, columns.max() + 2
    cells = rows * shape[1] + columns
    ink = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(np.float32)
    density = cv2.GaussianBlur(ink, (0, 0), ALONG, sigmaY=ACROSS * ROWS, borderType=cv2.BORDER_CONSTANT)
    peaks = density >= cv2.dilate(density, np.ones((2 * ROWS + 1, 1), np.uint8))
    ridges = peaks & (density > FAINTEST * np.median(density.take(cells[::7]))) & ~_gutters(ink)
    count, numbers = cv2.connectedComponents(cv2.dilate(ridges.view(np.uint8), np.ones((3, 1), np.uint8)))
    if count < 3:
        return np.zeros(len(points), int)
    numbers *= ridges
    owners = _keep_pieces_whole(_spread(numbers).take(cells), pieces)
    is_line = np.bincount(owners, minlength=count) * THINNING > SHORTEST * size
    if is_line[owners].all() or not is_line.any():
        return owners * is_line.any()
    return _keep_pieces_whole(_spread(numbers * is_line[numbers]).take(cells), pieces)


def _gutters(ink: np.ndarray) -> np.ndarray:
    strips = cv2.blur(ink, (2, GUTTER_HEIGHT * ROWS), borderType=cv2.BORDER_CONSTANT)
    return strips < GUTTER_DENSITY * cv2.dilate(strips, np.ones((1, 13), np.uint8))


def _spread(numbers: np.ndarray) -> np.ndarray:
    """Each cell takes the nearest number that is not 0."""
    away = (numbers == 0).view(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(away, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return numbers[numbers > 0].take(nearest - 1)


def _given_owners(points: np.ndarray, pieces: np.ndarray, polygons: Sequence[np.ndarray], size: float) -> np.ndarray:
    """The nearest polygon of each point, or −1 where two thirds of its piece of ink are near none."""
    scale = ROWS / size
    columns, rows = (points * scale).astype(int).T
    numbers = np.zeros((rows.max() + 1, columns.max() + 1), np.int32)
    for number, polygon in enumerate(polygons, 1):
        cv2.fillPoly(numbers, [(polygon * scale).clip(-(10**6), 10**6).astype(np.int32)], number)
    if not numbers.any():
        return np.full(len(points), -1)
    near = cv2.dilate((numbers > 0).view(np.uint8), np.ones((int(2 * NEAR_GIVEN * ROWS) + 1,) * 2, np.uint8))
    is_near = np.bincount(pieces, near[rows, columns]) >= np.bincount(pieces) / 3
    is_near |= np.mean(is_near[pieces]) > 1 - STRAY_SHARE
    return np.where(is_near[pieces], _keep_pieces_whole(_spread(numbers)[rows, columns], pieces) - 1, -1)


def _angle_of(polygon: np.ndarray, quarters: np.ndarray) -> float:
    """That of a long polygon's axis. The turns of its ink say which way along it the writing runs."""
    _, (width, height), angle = cv2.minAreaRect(polygon.astype(np.float32))
    axis = (angle + 90 * (height > width) + 45) % 180 - 45 if max(width, height) > 3 * min(width, height) else 0
    votes = np.bincount(quarters, minlength=4)
    return axis - 180 * (votes[1] > votes[3] if axis > 45 else votes[2] > votes[0])


def _keep_pieces_whole(owners: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Only a piece that joins two lines is cut between them. `pieces` ascend."""
    starts = np.flatnonzero(np.diff(pieces, prepend=-1) | np.diff(owners, prepend=-1))
    count = owners.max() + 1
    pairs, pair_of_run = np.unique(pieces[starts] * count + owners[starts], return_inverse=True)
    lengths = np.bincount(pair_of_run, np.diff(starts, append=len(owners)))
    piece, owner = np.divmod(pairs, count)
    most = lengths >= WHOLE_PIECE * np.bincount(piece, lengths)[piece]
    chosen = np.full(pieces[-1] + 1, -1)
    chosen[piece[most]] = owner[most]
    return np.where(chosen[pieces] < 0, owners, chosen[pieces])


def _reading_order(points: np.ndarray, owners: np.ndarray, angles: np.ndarray) -> list[int]:
    """Of the lines that have ink, by recursive cuts (Nagy & Seth 1984). Those that are turned come last."""
    counts, order = np.bincount(owners, minlength=len(angles)), list[int]()
    quarters = quarter_turns(angles)
    for quarter in np.unique(quarters[counts > 0]).tolist():
        lines = np.flatnonzero((quarters == quarter) & (counts > 0))
        x, y = level(points, float(np.median(angles[lines]))).T
        middles, heights, squares = (np.bincount(owners, term, len(angles)) / counts.clip(1) for term in (x, y, x * x))
        reaches = 1.5 * np.sqrt((squares - middles**2).clip(0))  # A little short of the ends, which may overlap.
        parts = [lines]
        while parts:
            if len(part := parts.pop()) == 1:
                order.append(int(part[0]))
                continue
            part = part[np.argsort((middles - reaches)[part])]
            gaps = (middles - reaches)[part[1:]] - np.maximum.accumulate((middles + reaches)[part])[:-1]
            if gaps.max() <= 0:
                part = part[np.argsort(heights[part])]
                gaps = np.diff(heights[part])
            parts += np.split(part, [gaps.argmax() + 1])[::-1]
    return order


def _envelope(points: np.ndarray, angle: float, size: float) -> np.ndarray:
    """Along the top of the ink, and back along its bottom."""
    x, y = _without_specks(level(points, angle), size).T
    padding = PADDING * size + THINNING / 2
    strips = ((x - x.min()) / size).astype(int)
    tops, bottoms = np.full(strips.max() + 3, np.inf, np.float32), np.full(strips.max() + 3, -np.inf, np.float32)
    np.minimum.at(tops, strips + 1, y)
    np.maximum.at(bottoms, strips + 1, y)
    tops, bottoms = np.minimum(tops[1:], tops[:-1]), np.maximum(bottoms[1:], bottoms[:-1])  # At the strips' edges.
    edges = np.r_[x.min() - padding, x.min() + size * np.arange(1, len(tops) - 1), x.max() + padding]
    inked = np.isfinite(tops)
    sides = np.column_stack([edges, tops - padding])[inked], np.column_stack([edges, bottoms + padding])[inked][::-1]
    return level(cv2.approxPolyDP(np.vstack(sides).astype(np.float32), padding / 2, closed=True)[:, 0], -angle)


def _without_specks(points: np.ndarray, size: float) -> np.ndarray:
    """A speck far from a line would stretch its polygon across the page."""
    points = points[np.abs(points[:, 1] - np.sort(points[:, 1])[len(points) // 2]) < FAR * size]
    strips = ((points[:, 0] - points[:, 0].min()) / size).astype(int)
    counts = np.bincount(strips)
    groups = np.cumsum(np.convolve(counts, np.ones(FAR, int))[: len(counts)] == 0)
    amounts = np.bincount(groups, counts)
    return points[(amounts >= min(amounts.max(), SHORTEST * size / THINNING))[groups][strips]]
