"""Lay the polygons of an XML file over an image, which may since have been resized, stretched or turned."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from writer_features.errors import PageError
from writer_features.pages.layout import Layout, Size, Zone
from writer_features.pages.reading import Storage

type Mapping = Callable[[np.ndarray], np.ndarray]  # Of (n, 2) points.
QUARTER_TURNS = {6: -90, 8: 90}  # Degrees clockwise that undo an EXIF orientation.
NEAR_LINE, REACH, THINNEST_LINE = 128, 0.6, 6  # A grey level; in heights of a line; in pixels.


def place_layout(layout: Layout, grey: np.ndarray, storage: Storage) -> Layout | None:
    """The layout in the pixels of the upright image, or None if it describes a page of other proportions.

    Editors disagree on whether EXIF rotation counts. Where a file can be read in several ways, the ink decides.
    """
    size, upright = np.array(_page_size(layout, grey, storage)), np.array(grey.shape[::-1])
    readings = []
    if _same_proportions(size, upright):
        readings.append(_mapped(layout, lambda points: points * (upright / size)))
    if _same_proportions(size, storage.size) and (storage.orientation > 1 or not readings):
        stored = _mapped(layout, lambda points: storage.to_upright(points / size) * upright)
        if storage.orientation in QUARTER_TURNS and _run_across(layout.lines):
            # The lines were drawn on the stored pixels, so those are upright and the EXIF tag is wrong.
            turn = QUARTER_TURNS[storage.orientation]
            stored = replace(stored, zones=[zone._replace(turn=zone.turn + turn) for zone in stored.zones])
        readings.append(stored)
        if storage.transposed:
            # Editors in a browser show the upright image, but give the stored size. Some scale by the width.
            scales = upright[0] / size[0], upright[1] / size[0]
            readings += [_mapped(layout, lambda points, scale=scale: points * scale) for scale in scales]  # type: ignore[misc]
    if len(readings) < 2:
        return next(iter(readings), None)
    scale = 600 / max(grey.shape)
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    strokes = cv2.absdiff(small, cv2.medianBlur(small, 9)).astype(np.float32)
    return max(readings, key=lambda reading: _agreement(reading, strokes, scale))


def fill_polygons(polygons: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """uint8, 255 inside any of them."""
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:  # One by one: drawn together, overlaps would cancel.
        cv2.fillPoly(mask, [_corners(polygon)], 255)
    return mask


def fill_lines(zones: Sequence[Zone], shape: tuple[int, ...]) -> np.ndarray:
    """uint8: 255 inside the lines, and `NEAR_LINE` as far as their ascenders may reach. A zone without lines is one."""
    inside, near = [], np.zeros(shape[:2], np.uint8)
    for zone in zones:
        if lines := drawn_lines(zone):
            inside += lines
            reach = int(min(2 * REACH * _usual_height(lines), 1000))
            cv2.polylines(near, list(map(_corners, lines)), True, NEAR_LINE, reach)
        else:
            inside.append(zone.polygon)
    return near | fill_polygons(inside, shape)


def drawn_lines(zone: Zone) -> list[np.ndarray]:
    """The polygons of a zone's lines, unless they are mere baselines."""
    return list(zone.lines) if zone.lines and _usual_height(zone.lines) >= THINNEST_LINE else []


def _usual_height(lines: Sequence[np.ndarray]) -> float:
    return float(
        np.median(
            [2 * cv2.contourArea(corners) / max(cv2.arcLength(corners, True), 1) for corners in map(_corners, lines)]
        )
    )


def _corners(polygon: np.ndarray) -> np.ndarray:
    return polygon.clip(-(10**6), 10**6).round().astype(np.int32)


def _page_size(layout: Layout, grey: np.ndarray, storage: Storage) -> Size:
    """In the layout's unit."""
    upright = grey.shape[1], grey.shape[0]
    if layout.size or not layout.units_per_inch:
        return layout.size or upright
    if layout.extent and _same_proportions(layout.extent, upright):
        return layout.extent
    if storage.dpi:
        width, height = np.multiply(upright, layout.units_per_inch / max(storage.dpi))
        corners = np.vstack([zone.polygon for zone in layout.zones])
        if max(storage.dpi) > 96 and (corners <= (1.02 * width, 1.02 * height)).all():  # 72 and 96 are placeholders.
            return width, height
    raise PageError("its ALTO file does not count in pixels and gives no page size, and the image has no resolution")


def _same_proportions(size: Iterable[float], other: Iterable[float]) -> bool:
    (width, height), (other_width, other_height) = size, other
    return abs(width * other_height / (height * other_width) - 1) < 0.02


def _mapped(layout: Layout, mapping: Mapping) -> Layout:
    zones = [Zone(mapping(zone.polygon), zone.turn, list(map(mapping, zone.lines))) for zone in layout.zones]
    return Layout(zones, None, [mapping(line) for line in layout.lines])


def _run_across(lines: list[np.ndarray]) -> bool:
    width, height = np.sum([np.zeros(2), *(np.ptp(line, axis=0) for line in lines)], axis=0)
    return width > 2 * height


def _agreement(layout: Layout, strokes: np.ndarray, scale: float) -> float:
    """In proportion to the correlation of the layout's lines, or else its zones, with the strokes."""
    polygons = layout.lines or [zone.polygon for zone in layout.zones]
    inside = fill_polygons((polygon * scale for polygon in polygons), strokes.shape) > 0
    return float((strokes[inside] - strokes.mean()).sum() / np.sqrt(inside.sum() * (1 - inside.mean()) + 1))
