"""The part of an image that holds a sample's handwriting."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from writer_features.errors import PageError
from writer_features.pages.binarize import has_light_writing, otsu
from writer_features.pages.forms import handwriting_box
from writer_features.pages.layout import Layout, read_layout
from writer_features.pages.placement import NEAR_LINE, drawn_lines, fill_lines, fill_polygons, place_layout
from writer_features.pages.reading import decode
from writer_features.pages.sample import Box, Half, Outline, Page, Region, Sample, Without
from writer_features.retrieval.duplicates import SIDE

type Window = tuple[slice, slice]  # Rows and columns.
type Step = Callable[[np.ndarray], np.ndarray]
SMALLEST_SIDE = 16
IN_LINE = 0.3  # The share of a piece of ink that must lie inside the lines.
SKEW = 10  # Degrees off a quarter turn that are left to the measurement of the writing's skew.


@dataclass(frozen=True)
class Scan:
    """Dark writing on a light ground, whatever the file's polarity."""

    page: Page
    grey: np.ndarray
    text: np.ndarray | None = None  # uint8, 255 inside the text regions or lines, if there are any.
    thumbnail: np.ndarray | None = None  # Of the whole image, for its fingerprint.
    to_image: np.ndarray = field(default_factory=lambda: np.eye(3))  # From these pixels to the whole image's.
    steps: tuple[Step, ...] = ()  # That made `grey` of the whole image.
    lines: Sequence[np.ndarray] = ()  # The XML's polygons, in the whole image.
    image_size: tuple[int, int] = (0, 0)

    @property
    def origin(self) -> tuple[int, int]:
        """x and y of the first pixel in the whole image."""
        return round(self.to_image[0, 2]), round(self.to_image[1, 2])

    def crop(self, window: Window) -> Scan:
        return self._moved(lambda image: image[window], np.array([[1, 0, window[1].start], [0, 1, window[0].start]]))

    def turn(self, degrees: float) -> Scan:
        """Clockwise."""
        if abs(degrees - (quarters := round(degrees / 90)) * 90) <= SKEW:
            degrees = 90 * quarters
        if degrees % 360 == 0:
            return self
        (height, width), forward = self.grey.shape, cv2.getRotationMatrix2D((0, 0), -degrees, 1).round(12)
        corners = np.array([[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]]) @ forward[:, :2].T
        forward[:, 2], size = -corners.min(axis=0), (np.ptp(corners, axis=0).round().astype(int) + 1).tolist()
        turned = self._moved(
            lambda image: cv2.warpAffine(image, forward, size, borderMode=cv2.BORDER_REPLICATE),
            cv2.invertAffineTransform(forward),
        )
        return turned if self.text is None else replace(turned, text=cv2.warpAffine(self.text, forward, size, flags=0))

    def without(self, boxes: Sequence[Box]) -> Scan:
        back = np.linalg.inv(self.to_image)
        corners = (np.array([[x, y, 1], [x + w, y, 1], [x + w, y + h, 1], [x, y + h, 1]]) for x, y, w, h in boxes)
        outside = ~fill_polygons((polygon @ back[:2].T for polygon in corners), self.grey.shape)
        return replace(self, text=outside if self.text is None else self.text & outside)

    def dark_on_light(self) -> Scan:
        if min(self.grey.shape) < SMALLEST_SIDE:
            raise PageError(f"too small to hold handwriting ({self.grey.shape[1]} × {self.grey.shape[0]} pixels)")
        return replace(self, grey=~self.grey, steps=(*self.steps, np.invert)) if has_light_writing(self.grey) else self

    def within_text(self, ink: np.ndarray) -> np.ndarray:
        """The ink, of any resolution, inside the regions. A stroke that belongs to a line may reach out of it."""
        if self.text is None:
            return ink
        text = cv2.resize(self.text, ink.shape[::-1], interpolation=cv2.INTER_NEAREST)
        if not (near := text == NEAR_LINE).any():
            return ink & text
        count, pieces = cv2.connectedComponents(ink & text)
        inked = np.flatnonzero(pieces > 0)
        owners, kept = pieces.take(inked), np.zeros_like(ink)
        outside = np.bincount(owners, near.take(inked), count) / np.bincount(owners, minlength=count).clip(1)
        kept.put(inked[outside[owners] <= 1 - IN_LINE], 255)
        return kept

    def colour(self) -> np.ndarray:
        """The same pixels in RGB. Few steps ask for them, so they are decoded on demand."""
        rgb = read_image(self.page, colour=True)
        for step in self.steps:
            rgb = step(rgb)
        return rgb

    def _moved(self, step: Step, back: np.ndarray) -> Scan:
        text, to_image = None if self.text is None else step(self.text), self.to_image @ np.vstack([back, [0, 0, 1]])
        return replace(self, grey=step(self.grey), text=text, to_image=to_image, steps=(*self.steps, step))


class DecodedPage:
    """A page's pixels, from which any number of its regions can be cut. `layout` is the setting `prepare.layout`."""

    def __init__(self, page: Page, layout: str = "regions") -> None:
        self._layout_use = layout
        grey, self._storage = decode(page.image, page.frame)
        self.whole = Scan(page, grey, thumbnail=_thumbnail(grey), image_size=grey.shape[::-1])
        self._halves: dict[Region | None, tuple[Window, Window]] = {}

    def scan(self, region: Region | None = None) -> Scan:
        if region is None:
            return self._handwriting
        if isinstance(region, Half):
            # The two halves of a page are no copies of each other.
            scan = replace(self.scan(region.of), thumbnail=None)
            if region.of not in self._halves:
                self._halves[region.of] = halves(scan.within_text(otsu(scan.grey)))
            return scan.crop(self._halves[region.of][region.number])
        if isinstance(region, Without):
            return self._handwriting.without(region.boxes)
        if isinstance(region, Outline):
            text = fill_polygons(map(np.array, region.polygons), self.whole.grey.shape)
            return self._within(text).turn(90 * region.quarter_turns)
        scan = self.whole.crop(window_of(region, self.whole.grey)).dark_on_light()
        with suppress(PageError):  # A box takes the place of the XML's regions, so their faults do not matter.
            scan = scan.turn(self.layout.turn if self.layout else 0)
        return scan

    @cached_property
    def layout(self) -> Layout | None:
        page = self.whole.page
        if (layout := read_layout(page.layout) if page.layout and self._layout_use != "ignore" else None) is None:
            return None
        if (placed := place_layout(layout, self.whole.grey, self._storage)) is None and not page.form:
            raise PageError("its XML describes a page of other proportions: was the image cropped or turned since?")
        return placed

    @cached_property
    def _handwriting(self) -> Scan:
        """The page's text regions, or the handwritten part of its form, or all of it."""
        if self.layout is None:
            scan = self.whole.dark_on_light()
            return scan.crop(handwriting_box(scan.grey)) if scan.page.form else scan
        zones, shape = self.layout.zones, self.whole.grey.shape
        text = (
            fill_lines(zones, shape)
            if self._layout_use == "lines"
            else fill_polygons([z.polygon for z in zones], shape)
        )
        lines = [line for zone in zones for line in drawn_lines(zone)]
        return replace(self._within(text).turn(self.layout.turn), lines=lines)

    def _within(self, text: np.ndarray) -> Scan:
        box = Box(*cv2.boundingRect(text))
        if min(box.width, box.height) < SMALLEST_SIDE:
            raise PageError("its text regions lie outside the image")
        return replace(self.whole, text=text).crop(window_of(box, text)).dark_on_light()


def read_image(page: Page, *, colour: bool = False) -> np.ndarray:
    """The whole image, upright."""
    return decode(page.image, page.frame, colour=colour)[0]


def load_scan(sample: Sample) -> Scan:
    return DecodedPage(sample.page).scan(sample.region)


def window_of(box: Box, image: np.ndarray) -> Window:
    (height, width), (x, y) = image.shape[:2], box[:2]
    if min(x, y) < 0 or min(box.width, box.height) < 1 or x >= width or y >= height:
        raise PageError(f"the region lies outside the image, which is {width} × {height} pixels")
    return slice(y, y + box.height), slice(x, x + box.width)


def _thumbnail(grey: np.ndarray) -> np.ndarray | None:
    """Mean grey levels. Summing bands of rows first is several times as fast as resizing at once."""
    if min(grey.shape) < SIDE:
        return None
    edges = np.linspace(0, len(grey), SIDE + 1)
    rows = edges.astype(int)
    sums = np.vstack([cv2.reduce(band, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F) for band in np.split(grey, rows[1:-1])])
    sums += np.diff((edges - rows)[:, None] * grey.take(rows, axis=0, mode="clip"), axis=0)  # The rows that are cut.
    return cv2.resize(sums / edges[1], (SIDE, SIDE), interpolation=cv2.INTER_AREA).round()


def halves(ink: np.ndarray) -> tuple[Window, Window]:
    """Two windows with about half the ink each, cut between lines or, for a single line, between words."""
    rows, columns = slice(0, ink.shape[0]), slice(0, ink.shape[1])
    cut, clean = _thinnest_near_middle(np.count_nonzero(ink, axis=1))
    if clean:
        return (slice(0, cut), columns), (slice(cut, rows.stop), columns)
    cut, _ = _thinnest_near_middle(np.count_nonzero(ink, axis=0))
    return (rows, slice(0, cut)), (rows, slice(cut, columns.stop))


def _thinnest_near_middle(profile: np.ndarray) -> tuple[int, bool]:
    """Where to cut a profile of ink, and whether that is in a real gap."""
    if not profile.any():
        raise PageError("no writing found: the page is blank")
    before = np.cumsum(profile) / profile.sum()
    smooth = np.convolve(profile, np.ones(9) / 9, "same") / np.average(profile, weights=profile)
    off_centre = np.abs(before - 0.5)
    cut = int((smooth + off_centre + (off_centre > 0.25)).argmin())
    return min(max(cut, 1), len(profile) - 1), bool(smooth[cut] < 0.3 and off_centre[cut] <= 0.25)
