"""Pictures of the evidence: enlarged letter forms, and heat over the strokes."""

import cv2
import numpy as np

from writer_features.comparison.forms import Form
from writer_features.pages.ink import Ink, resize, scaling
from writer_features.pages.sample import Geometry
from writer_features.report.images import cut_out, data_url, encode_jpeg

DETAIL, DETAIL_SPAN = 144, 3.4  # Its side in pixels, and in writing sizes.
COLD, HOT = 0.4, 2.2  # The local scores at which strokes begin to show colour, and are fully red.
MOST_HEAT_PIXELS = 3_000_000


def detail(pixels: np.ndarray, geometry: Geometry, form: Form) -> str:
    """A data URL. Every sample's details are level, and at one size of writing."""
    scale = DETAIL / (DETAIL_SPAN * geometry.size)
    return data_url(encode_jpeg(cut_out(pixels, (form.x, form.y), geometry.angle, scale, (DETAIL, DETAIL))), "jpeg")


def heat_overlay(ink: Ink, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """RGBA from yellow to red, on one scale for all pairs, and the (3, 3) map from its pixels to the image's."""
    scale = min(1, (MOST_HEAT_PIXELS / scores.size) ** 0.5)
    strokes = resize(cv2.dilate(ink.coverage, np.ones((3, 3), np.uint8)), scale)
    level = ((resize(scores, scale) - COLD) / (HOT - COLD)).clip(0, 1)
    channels = 235 - 25 * level, 210 * (1 - level), 0 * level, strokes * (2.5 * level).clip(0, 1)
    overlay = np.dstack([channel.astype(np.uint8) for channel in channels]) * (strokes > 0)[..., None]
    return overlay, ink.to_image @ scaling(strokes, scores)
