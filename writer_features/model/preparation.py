"""From a sample to its ink, as the settings ask."""

import math

import cv2
import numpy as np

from writer_features.descriptors.contours import Contours, trace
from writer_features.errors import PageError
from writer_features.pages.augmentation import augment
from writer_features.pages.binarize import adaptive, has_two_levels, otsu, sauvola
from writer_features.pages.clutter import remove_solids, remove_strays
from writer_features.pages.geometry import skew, writing_size
from writer_features.pages.ink import Ink, resample, resize, scaling
from writer_features.pages.rules import remove_rules
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage, Scan
from writer_features.settings import Settings

REVISION = 2  # Of all that lies between a file and its ink.
MOST_PIXELS = 12_000_000  # That are binarized when the size is normalized.
ENLARGE_BEYOND = 1.5
FEWEST_CONTOUR_POINTS = 150
OUTLINE_PER_LETTER = 6.5  # In writing sizes.
SIZE_ERROR, SKEW_ERROR = 0.08, 1.0  # How far off an augmented copy is measured, as a share and in degrees.


def prepare(
    sample: Sample, settings: Settings, page: DecodedPage | None = None, steps: dict[str, np.ndarray] | None = None
) -> Ink:
    """`page` is the sample's, if that is decoded already. `steps` collects the ink as each step leaves it."""
    options, scan = settings.prepare, (page or DecodedPage(sample.page)).scan(sample.region)
    steps = {} if steps is None else steps
    largest = math.sqrt(MOST_PIXELS / scan.grey.size) if options.size else math.inf
    first = min(options.scale, largest)
    binarized = _binarize_text(scan, settings, first)
    ink, contours, size = _clean_and_measure(binarized, options.clean)
    # In a coarse scan the grey levels know more about an edge than a threshold of its own pixels keeps.
    finer = min(first * (options.size or size) / size, largest)
    if finer > ENLARGE_BEYOND * first and not has_two_levels(scan.grey):
        binarized = _binarize_text(scan, settings, finer)
        ink, contours, size = _clean_and_measure(binarized, options.clean)
    steps |= {"binarized": binarized, "cleaned": ink}
    to_image = scan.to_image @ scaling(ink, scan.grey)

    size_error, skew_error = 1.0, 0.0
    if sample.augmentation is not None:
        rng = np.random.default_rng(sample.augmentation)
        ink, contours, size = _clean_and_measure(augment(ink, size, rng), options.clean)
        size_error, skew_error = np.exp(rng.normal(0, SIZE_ERROR)), rng.normal(0, SKEW_ERROR)
    letters = len(contours.points) / size / OUTLINE_PER_LETTER
    if options.size or options.straighten:
        scale = (options.size or size) / size * size_error
        ink, back = resample(ink, contours, scale, (skew(contours, size) if options.straighten else 0) + skew_error)
        steps["normalized"], to_image = ink, to_image @ back
    prepared = Ink(ink, to_image, scan, letters)
    _check_not_blank(prepared.contours)
    return prepared


def binarize_scan(scan: Scan, settings: Settings, scale: float = 1) -> np.ndarray:
    """uint8, with the ink at 255."""
    if settings.prepare.binarizer == "unet":
        from writer_features.deep.unet import binarize

        return binarize(resize(scan.colour(), scale), settings.prepare.unet_weights, settings.device)
    method = {"adaptive": adaptive, "otsu": otsu, "sauvola": sauvola}[settings.prepare.binarizer]
    return method(resize(scan.grey, scale))  # type: ignore[operator]


def _binarize_text(scan: Scan, settings: Settings, scale: float) -> np.ndarray:
    ink = binarize_scan(scan, settings, scale)
    return ink if scan.text is None else ink & cv2.resize(scan.text, ink.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _clean_and_measure(ink: np.ndarray, clean: bool) -> tuple[np.ndarray, Contours, float]:
    ink, contours = remove_strays(remove_rules(remove_solids(ink))) if clean else (ink, trace(ink))
    _check_not_blank(contours)
    return ink, contours, writing_size(ink, contours)


def _check_not_blank(contours: Contours) -> None:
    if len(contours.points) < FEWEST_CONTOUR_POINTS:
        raise PageError("no writing found: the page is blank")
