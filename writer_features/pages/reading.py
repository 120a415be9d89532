"""Decode image and PDF files into upright, square, 8-bit pixels."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from writer_features.errors import PageError
from writer_features.pages.limits import OUT_OF_MEMORY, TOO_LARGE, check_size
lazy from writer_features.pages.pdf import count_pages, render_page

MULTI_PAGE_SUFFIXES = {".tif", ".tiff", ".pdf"}
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".webp", ".jp2", ".j2k", ".heic", ".heif", *MULTI_PAGE_SUFFIXES}
NEW_SUBFILE_TYPE, SUBFILE_TYPE = 254, 255  # TIFF tags.
REDUCED_OR_MASK = 0b101  # Bits of the first.
MOST_STRETCH = 4.2  # A fax has 2.1. Resolutions that lie further apart are no real ones.
_PILLOW_LIMIT = threading.Lock()


@dataclass(frozen=True)
class Storage:
    """How a file stores an image, which is how some XML files count its pixels."""

    size: tuple[int, int]  # Width and height, before the image is turned or stretched.
    orientation: int = 1  # EXIF's. From 5 on, rows and columns change places.
    dpi: tuple[float, float] | None = None

    @property
    def transposed(self) -> bool:
        return self.orientation >= 5

    def to_upright(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) points, as shares of the stored width and height, in shares of the upright ones.

        >>> Storage((30, 20), orientation=6).to_upright(np.array([[0.25, 0]])).tolist()
        [[1.0, 0.25]]
        """
        mirrored = [self.orientation in (2, 3, 6, 7), self.orientation in (3, 4, 7, 8)]
        points = points[:, ::-1] if self.transposed else points
        return np.where(mirrored, 1 - points, points)


def list_frames(path: Path) -> list[int]:
    """The frames of a file that are pages. A broken file has one, which reports the fault when it is read."""
    if path.suffix.lower() not in MULTI_PAGE_SUFFIXES:
        return [0]
    try:
        with _decoding():
            if _is_pdf(path):
                return list(range(count_pages(path))) or [0]
            return _with_image(path, _full_frames) or [0]
    except PageError:
        return [0]


def read_pixels(path: Path, frame: int = 0, *, colour: bool = False) -> np.ndarray:
    """One frame of a file as uint8: (height, width), or (height, width, 3) RGB with `colour`.

    EXIF rotation is applied, oblong pixels are made square, and what is transparent becomes white.
    """
    return decode(path, frame, colour=colour)[0]


def decode(
    source: Path | np.ndarray, frame: int = 0, *, colour: bool = False, least: int | None = None
) -> tuple[np.ndarray, Storage]:
    """What `read_pixels` gives, for a file or an array, and how it was stored.

    With `least`, a JPEG may come smaller, and sooner, as long as its longer side has that many pixels.
    """

    def upright(image: Image.Image) -> tuple[np.ndarray, Storage]:
        if frame:  # A HEIC file opens at its primary image, which need not be its first.
            image.seek(frame)
        check_size(*image.size)
        storage = _storage(image)
        if least:
            image.draft(None, tuple(max(1, side * least // max(image.size)) for side in image.size))  # type: ignore[arg-type]
        ImageOps.exif_transpose(image, in_place=True)
        return _with_square_pixels(_to_array(image, colour), storage), storage

    with _decoding():
        if isinstance(source, np.ndarray):
            return upright(Image.fromarray(source))
        if not _is_pdf(source):
            return _with_image(source, upright)
        image, dpi = render_page(source, frame)
        return _to_array(image, colour), Storage(image.size, dpi=(dpi, dpi))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PageError:
        raise
    except MemoryError as error:
        raise PageError(OUT_OF_MEMORY) from error
    except Image.DecompressionBombError as error:
        raise PageError(TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise PageError("not a readable image: the file is damaged or of an unknown format") from error
    except Exception as error:  # Decoders raise almost any type on damaged input.
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise PageError(f"cannot be read: {reason}") from error


def _is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    return start.startswith(b"%PDF-") or (path.suffix.lower() == ".pdf" and b"%PDF-" in start)


def _with_image[Result](path: Path, use: Callable[[Image.Image], Result]) -> Result:
    def attempt() -> Result:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is to be turned.
        with path.open("rb") as file, _open(file) as image:
            return use(image)

    try:
        return attempt()
    except Image.DecompressionBombError:
        # Pillow's limit is below ours, and belongs to the host program. So it is lifted for this one image.
        with _PILLOW_LIMIT:
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                return attempt()
            finally:
                Image.MAX_IMAGE_PIXELS = limit


def _open(file: BinaryIO) -> Image.Image:
    """By content, since phones also give HEIC files the suffix `.jpg`."""
    try:
        return Image.open(file)
    except UnidentifiedImageError:
        import pillow_heif

        file.seek(0)
        if not pillow_heif.is_supported(file):
            raise
        return pillow_heif.HeifImageFile(file)


def _full_frames(image: Image.Image) -> list[int]:
    """Without the thumbnails, the reduced levels of a pyramid, and the masks."""
    frames = []
    for frame in range(image.n_frames if image.format == "TIFF" else 0):  # type: ignore[attr-defined]
        image.seek(frame)
        tags = image.tag_v2  # type: ignore[attr-defined]
        if not tags.get(NEW_SUBFILE_TYPE, 0) & REDUCED_OR_MASK and tags.get(SUBFILE_TYPE) != 2:
            frames.append(frame)
    return frames


def _storage(image: Image.Image) -> Storage:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    tags = getattr(image, "tag_v2", {})  # Pillow gives a TIFF's size as it will be once turned.
    size = tags.get(ExifTags.Base.ImageWidth, image.width), tags.get(ExifTags.Base.ImageLength, image.height)
    x, y = map(float, image.info.get("dpi") or (0, 0))
    real = min(x, y) > 1 and 1 / MOST_STRETCH < x / y < MOST_STRETCH
    return Storage(size, orientation if orientation in range(1, 9) else 1, (x, y) if real else None)


def _with_square_pixels(pixels: np.ndarray, storage: Storage) -> np.ndarray:
    x, y = (storage.dpi or (1, 1))[:: -1 if storage.transposed else 1]
    if abs(x / y - 1) < 0.02:
        return pixels
    size = round(pixels.shape[1] * max(x, y) / x), round(pixels.shape[0] * max(x, y) / y)
    check_size(*size)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))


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
