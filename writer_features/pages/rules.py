"""Erase ruled lines and grids, and keep the strokes that cross them."""

import cv2
import numpy as np

from writer_features.compilation import kernel

STRIPS = 32  # A rule is sought as this many short dashes in a straight row.
STEEPEST = 0.14  # About 8°.


def remove_rules(ink: np.ndarray) -> np.ndarray:
    """uint8 ink without the thin, straight lines that span a quarter of the page's width or more.

    >>> page = np.zeros((100, 800), np.uint8)
    >>> page[50:52] = page[30:70, 400:405] = 255
    >>> cv2.boundingRect(remove_rules(page))
    (400, 30, 5, 40)
    """
    height, width = ink.shape
    length = max(width, height) / 4
    cleaned = _remove_horizontal(ink, min(length, width))
    # On a strip of paper, a line from top to bottom may be a letter, unless there are other rules.
    if height >= length / 2 or cleaned is not ink:
        upright = cv2.transpose(cleaned)
        if (without := _remove_horizontal(upright, min(length, 0.9 * height))) is not upright:
            cleaned = cv2.transpose(without)
    return ink if cleaned is ink else _drop_crumbs(cleaned, ink - cleaned)


def _drop_crumbs(ink: np.ndarray, erased: np.ndarray) -> np.ndarray:
    """Where two rules crossed, a dot is left. It lies wholly beside what was erased."""
    return _keep_reaching(ink, cv2.dilate(erased, np.ones((9, 9), np.uint8)))


@kernel()
def _keep_reaching(ink: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The pieces of ink that reach out of `near`. Only what lies in it is walked through."""
    height, width = ink.shape
    kept, pending = ink & ~near, [(0, 0)][:0]
    for y in range(height):
        for x in range(width):
            if near[y, x] & ink[y, x] and kept[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].any():
                pending.append((y, x))
            while pending:
                row, column = pending.pop()
                kept[row, column] = 255
                for down in range(max(row - 1, 0), min(row + 2, height)):
                    for across in range(max(column - 1, 0), min(column + 2, width)):
                        if ink[down, across] and not kept[down, across]:
                            kept[down, across] = 255
                            pending.append((down, across))
    return kept


def _remove_horizontal(ink: np.ndarray, length: float) -> np.ndarray:
    """`ink` itself if it has no rules. Each stretch is fitted alone, so a rule may bend with the paper."""
    strip = max(4, int(length / STRIPS))
    count = ink.shape[1] // strip
    if count < STRIPS:
        return ink
    thick = cv2.dilate(ink[:, : count * strip], np.ones((3, 1), np.uint8))
    dashes = cv2.resize(thick, (count, len(ink)), interpolation=cv2.INTER_AREA) > 225
    strips, rows = np.divmod(np.flatnonzero(dashes.T), len(ink))
    cleaned = ink
    for first in sorted({*range(0, count - STRIPS, STRIPS // 2), count - STRIPS}):
        in_strips = slice(*np.searchsorted(strips, [first, first + STRIPS]))
        votes = _vote(rows[in_strips], strips[in_strips] - first, len(ink), int(STEEPEST * strip * STRIPS / 4))
        best = votes.max(axis=0)
        for row in np.flatnonzero(best >= 0.7 * STRIPS):
            if best[row] == best[max(0, row - 3) : row + 4].max():
                rises = np.flatnonzero(votes[:, row] == best[row]).mean() - len(votes) // 2
                middle, slope = (first + STRIPS / 2) * strip, rises * 4 / (strip * STRIPS)
                runs = _runs_along(ink, middle, row, slope, int(strip * STRIPS * 0.75))
                if thickness := _thickness(runs, strip):
                    cleaned = ink.copy() if cleaned is ink else cleaned
                    _erase(cleaned, runs, thickness)
    return cleaned


@kernel()
def _vote(rows: np.ndarray, strips: np.ndarray, height: int, steepest: int) -> np.ndarray:
    """A Hough transform: dashes on the line through each middle row whose end rises by twice each amount."""
    votes = np.zeros((2 * steepest + 1, height), np.uint8)
    for rise in range(-steepest, steepest + 1):
        for dash in range(len(rows)):
            row = rows[dash] - (rise * 4 * (2 * strips[dash] + 1 - STRIPS) + STRIPS) // (2 * STRIPS)
            if 0 <= row < height:
                votes[rise + steepest, row] += 1
    return votes


@kernel()
def _runs_along(ink: np.ndarray, middle: float, row: int, slope: float, reach: int) -> np.ndarray:
    """For each column near `middle`: x, and the top and end of the vertical run of ink that the line meets."""
    left = max(0, int(middle) - reach)
    runs = np.zeros((min(ink.shape[1], int(middle) + reach) - left, 3), np.int64)
    for x in range(left, left + len(runs)):
        centre = int(row + slope * (x - middle) + 0.5)
        top = end = 0
        for y in (centre, centre - 1, centre + 1, centre - 2, centre + 2):
            if 0 <= y < len(ink) and ink[y, x]:
                top = end = y
                while top > 0 and ink[top - 1, x] and y - top < 64:
                    top -= 1
                while end < len(ink) and ink[end, x] and end - y < 64:
                    end += 1
                break
        runs[x - left, 0], runs[x - left, 1], runs[x - left, 2] = x, top, end
    return runs


def _thickness(runs: np.ndarray, strip: int) -> int:
    """The greatest height of the bare rule, or 0 if this is a line of dense writing: a rule's height is even."""
    counts = np.bincount(runs[:, 2] - runs[:, 1])
    counts[0] = 0
    usual = int(np.searchsorted(counts.cumsum(), 0.35 * counts.sum()))
    slack = max(1, usual // 4)
    even = counts[max(0, usual - slack) : usual + slack + 1].sum()
    return usual + slack if usual <= strip and even >= 0.35 * len(runs) else 0


@kernel()
def _erase(ink: np.ndarray, runs: np.ndarray, thickness: int) -> None:
    for run in range(len(runs)):
        if runs[run, 2] - runs[run, 1] <= thickness:
            ink[runs[run, 1] : runs[run, 2], runs[run, 0]] = 0
