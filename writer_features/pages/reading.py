"""Decode image and PDF files into upright 8-bit pixels."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from writer_features.errors import PageError

MAX_PIXELS = 300_000_000
PDF_DPI = 300
HEIF_SUFFIXES = {".heic", ".heif"}
MULTI_PAGE_SUFFIXES = {".tif", ".tiff", ".pdf"}
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".webp", ".jp2", ".j2k", *HEIF_SUFFIXES, *MULTI_PAGE_SUFFIXES}
_PDFIUM = threading.Lock()  # It is not thread-safe, and a Dask worker may have threads.

# Pillow refuses twice its limit, which by default is below ours.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def count_frames(path: Path) -> int:
    """The number of pages in a file. A broken file has one, which reports the fault when it is read."""
    if path.suffix.lower() not in MULTI_PAGE_SUFFIXES:
        return 1
    try:
        with _decoding():
            if path.suffix.lower() == ".pdf":
                import pypdfium2

                with _PDFIUM, pypdfium2.PdfDocument(path) as document:
                    return max(len(document), 1)
            with Image.open(path) as image:
                return getattr(image, "n_frames", 1)
    except PageError:
        return 1


def read_pixels(path: Path, frame: int = 0, *, colour: bool = False) -> np.ndarray:
    """One page of a file as uint8: (height, width), or (height, width, 3) RGB with `colour`.

    EXIF rotation is applied, and what is transparent becomes white.
    """
    with _decoding():
        if path.suffix.lower() == ".pdf":
            return _to_array(_render_pdf(path, frame), colour)
        if path.suffix.lower() in HEIF_SUFFIXES:
            import pillow_heif

            pillow_heif.register_heif_opener()
        # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is to be turned.
        with path.open("rb") as file, Image.open(file) as image:
            image.seek(frame)
            _check_size(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            return _to_array(image, colour)


def convert_pixels(pixels: np.ndarray, *, colour: bool = False) -> np.ndarray:
    """What `read_pixels` gives, for an image that is already an array."""
    with _decoding():
        return _to_array(Image.fromarray(pixels), colour)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PageError:
        raise
    except Image.DecompressionBombError as error:
        raise PageError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise PageError("not a readable image: the file is damaged or of an unknown format") from error
    except Exception as error:  # Decoders raise almost any type on damaged input.
        raise PageError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _check_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _to_array(image: Image.Image, colour: bool) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    elif image.mode == "LAB":
        image = image.getchannel("L")
    mode = "RGB" if colour else "L"
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == mode else image.convert(mode))
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    paper = Image.new(mode, image.size, "white")
    paper.paste(layer.convert(mode), mask=layer.getchannel("A"))
    return np.asarray(paper)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255. Scanners also store 10 to 14 bits in a 16-bit file."""
    values = np.array(image, dtype=np.float32)
    np.nan_to_num(values, copy=False, posinf=0)
    white = 2 ** max(1, math.ceil(math.log2(max(float(values.max()), 0) + 1))) - 1
    values *= 255 / white
    values += 0.5
    grey = values.clip(0, 255, out=values).astype(np.uint8)
    # Pillow honours TIFF's "white is zero" only up to 8 bits.
    white_is_zero = getattr(image, "tag_v2", {}).get(262) == 0
    return Image.fromarray(255 - grey if white_is_zero else grey)


def _render_pdf(path: Path, frame: int) -> Image.Image:
    """A page that is nothing but one upright scan gives that scan's own pixels; any other is rendered."""
    import pypdfium2

    with _PDFIUM, pypdfium2.PdfDocument(path) as document:
        page = document[frame]
        width, height = page.get_size()
        scale = PDF_DPI / 72
        for scan in page.get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
            columns, rows = scan.get_px_size()
            _check_size(columns, rows)
            left, bottom, right, top = scan.get_bounds()
            if (right - left) * (top - bottom) > 0.9 * width * height:
                scale = math.sqrt(columns * rows / ((right - left) * (top - bottom)))
        _check_size(width * scale, height * scale)
        # The renderer rounds sizes up, and one pixel too many would resample the scan.
        return page.render(scale=scale * (1 - 1e-6)).to_pil().copy()
