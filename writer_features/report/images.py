"""Pixels of pages for reports and for the web page."""

import base64
import io

import cv2
import numpy as np
from PIL import Image

from writer_features.pages.ink import resize
from writer_features.pages.reading import decode
from writer_features.pages.sample import Geometry, Page

STRIP_SIZE = 15  # Pixels of a letter's height, in a strip.


def overview(page: Page, longest: int) -> np.ndarray:
    """The whole image in colour, no larger than this."""
    pixels = decode(page.image, page.frame, colour=True, least=longest)[0]
    return resize(pixels, min(1, longest / max(pixels.shape)))


def strip(page: Page, geometry: Geometry, shape: tuple[int, int] = (480, 160)) -> np.ndarray:
    """The densest of a sample's writing, level and at one size for all samples."""
    scale = STRIP_SIZE / geometry.size
    pixels = decode(page.image, page.frame, colour=True, least=round(max(geometry[:2]) * scale))[0]
    shrunk = pixels.shape[1] / geometry.width
    return cut_out(pixels, (geometry.x * shrunk, geometry.y * shrunk), geometry.angle, scale / shrunk, shape)


def cut_out(
    pixels: np.ndarray, centre: tuple[float, float], angle: float, scale: float, shape: tuple[int, int]
) -> np.ndarray:
    """(width, height) pixels around a point, resized and turned back by `angle`."""
    finer = max(1, int(np.ceil(1 / scale)))  # Warping does not average, so it must not shrink.
    size = shape[0] * finer, shape[1] * finer
    forward = cv2.getRotationMatrix2D(centre, angle, scale * finer)
    forward[:, 2] += np.divide(size, 2) - centre
    warped = cv2.warpAffine(pixels, forward, size, flags=cv2.INTER_CUBIC, borderValue=(255, 255, 255))
    return cv2.resize(warped, shape, interpolation=cv2.INTER_AREA)


def encode_jpeg(pixels: np.ndarray, quality: int = 85) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def encode_png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def data_url(image: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
