"""The part of an image that holds a page's handwriting."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from writer_features.errors import PageError
from writer_features.pages.binarize import has_light_writing, otsu
from writer_features.pages.forms import handwriting_box
from writer_features.pages.page import Page
from writer_features.pages.reading import convert_pixels, read_pixels
from writer_features.pages.regions import read_regions

Box = tuple[slice, slice]
SMALLEST_SIDE = 16


@dataclass(frozen=True)
class Scan:
    """Dark writing on a light ground, whatever the file's polarity."""

    page: Page
    grey: np.ndarray
    inverted: bool = False
    text: np.ndarray | None = None  # uint8, 255 inside the text regions, if there are any.
    origin: tuple[int, int] = (0, 0)  # x and y of the first pixel in the whole image.

    def crop(self, box: Box) -> "Scan":
        origin = self.origin[0] + box[1].start, self.origin[1] + box[0].start
        return replace(self, grey=self.grey[box], text=None if self.text is None else self.text[box], origin=origin)

    def within_text(self, ink: np.ndarray) -> np.ndarray:
        return ink if self.text is None else ink & self.text

    def colour(self) -> np.ndarray:
        """The same pixels in RGB. Only networks ask for them, so they are decoded on demand."""
        (left, top), (height, width) = self.origin, self.grey.shape
        rgb = read_image(self.page, colour=True)[top : top + height, left : left + width]
        return ~rgb if self.inverted else rgb


def read_image(page: Page, *, colour: bool = False) -> np.ndarray:
    """The whole image as it is stored."""
    if isinstance(page.image, Path):
        return read_pixels(page.image, page.frame, colour=colour)
    return convert_pixels(page.image, colour=colour)


def whole_scan(page: Page) -> Scan:
    grey = read_image(page)
    if min(grey.shape) < SMALLEST_SIDE:
        raise PageError(f"too small to hold handwriting ({grey.shape[1]} × {grey.shape[0]} pixels)")
    return Scan(page, ~grey, inverted=True) if has_light_writing(grey) else Scan(page, grey)


def load_scan(page: Page) -> Scan:
    """Read a page, and cut it down to its text regions, the handwritten part of its form, or its half."""
    scan = whole_scan(page)
    regions = read_regions(page.layout) if page.layout else None
    if regions and regions.fit(scan.grey.shape):
        text = regions.mask(scan.grey.shape)
        left, top, width, height = cv2.boundingRect(text)
        scan = replace(scan, text=text).crop((slice(top, top + height), slice(left, left + width)))
    elif page.form:
        scan = scan.crop(handwriting_box(scan.grey))
    elif regions:
        raise PageError("its XML describes a page of other proportions: was the image cropped or turned since?")
    if min(scan.grey.shape) < SMALLEST_SIDE:
        raise PageError("its text regions lie outside the image")
    if page.half is not None:
        scan = scan.crop(halves(scan.within_text(otsu(scan.grey)))[page.half])
    return scan


def halves(ink: np.ndarray) -> tuple[Box, Box]:
    """Two boxes with about half the ink each, cut between lines or, for a single line, between words."""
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
