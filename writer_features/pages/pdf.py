"""Render the pages of a PDF, at a resolution that loses none of their strokes."""

import atexit
import math
import threading
from contextlib import AbstractContextManager, closing, nullcontext
from functools import lru_cache
from pathlib import Path

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from writer_features.pages.limits import check_size

POINTS_PER_INCH = 72
DPI = 300
MOST_RENDERED = 50_000_000  # Pixels at that resolution. Some writers make a page one point large for each pixel.
LARGE_IMAGE = 0.02  # Of the page's area. A logo does not set the resolution, and one strip of a scan does.
STRETCH = 100  # Pages. An open document keeps what it has read of each.
_PDFIUM = threading.Lock()  # It is not thread-safe, and a Dask worker may have threads.


def count_pages(path: Path) -> int:
    with _PDFIUM, pypdfium2.PdfDocument(path) as document:
        return len(document)


def render_page(path: Path, number: int) -> tuple[Image.Image, float]:
    """The page, and its dots per inch.

    A page that is nothing but one scan gives that scan's own pixels. Any other is rendered at 300 dpi, or at the
    resolution of its finest large image if that is higher.
    """
    with _PDFIUM, _opened(path, number) as document, closing(document[number]) as page:
        scale = _choose_scale(page)
        check_size(*(side * scale for side in page.get_size()))
        # The renderer rounds sizes up, and one pixel too many would resample the scan.
        return page.render(scale=scale * (1 - 1e-6)).to_pil().copy(), scale * POINTS_PER_INCH


def _opened(path: Path, number: int) -> AbstractContextManager[pypdfium2.PdfDocument]:
    """Finding a page takes a walk past all before it, once a document. So a long one stays open for a stretch."""
    if number < STRETCH:
        return pypdfium2.PdfDocument(path)
    return nullcontext(_kept_open(path, path.stat().st_mtime_ns, number // STRETCH))


@lru_cache(1)
def _kept_open(path: Path, *_version_and_stretch: int) -> pypdfium2.PdfDocument:
    return pypdfium2.PdfDocument(path)


atexit.register(_kept_open.cache_clear)  # Or pdfium would complain of an open document.


def _choose_scale(page: pypdfium2.PdfPage) -> float:
    """In pixels a point."""
    area, visible, scales = math.prod(page.get_size()), [], []
    forms = [pypdfium2.PdfMatrix()]  # From each level of nested forms to the page.
    for part in page.get_objects():
        if part.type == raw.FPDF_PAGEOBJ_FORM:
            forms[part.level + 1 :] = [part.get_matrix().multiply(forms[part.level])]
        elif not _is_hidden_text(part):
            visible.append(part)
        if part.type == raw.FPDF_PAGEOBJ_IMAGE:
            (columns, rows), (a, b, c, d, _, _) = (
                part.get_px_size(),
                part.get_matrix().multiply(forms[part.level]).get(),
            )
            check_size(columns, rows)
            if abs(a * d - b * c) > LARGE_IMAGE * area:
                scales.append(max(columns / math.hypot(a, b), rows / math.hypot(c, d)))
    usual = min(DPI / POINTS_PER_INCH, math.sqrt(MOST_RENDERED / area))
    finest = max(scales, default=0)
    if finest >= usual:
        return finest
    alone = len(visible) == len(scales) == 1 and not raw.FPDFPage_GetAnnotCount(page)
    return finest if alone and not _is_masked(visible[0]) else usual


def _is_hidden_text(part: pypdfium2.PdfObject) -> bool:
    """As OCR lays it over a scan."""
    is_text = part.type == raw.FPDF_PAGEOBJ_TEXT
    return is_text and raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE


def _is_masked(image: pypdfium2.PdfImage) -> bool:
    """A mask may be finer than its image, and hold the strokes."""
    drawn = image.get_bitmap(render=True, scale_to_original=False).to_numpy()
    return drawn.shape[-1] == 4 and bool((drawn[1:-1, 1:-1, 3] < 255).any())
