"""From a sample to its ink, as the settings ask."""

import math

import numpy as np

from writer_features.descriptors.contours import Contours, trace
from writer_features.errors import PageError
from writer_features.pages.augmentation import augment
from writer_features.pages.binarize import adaptive, has_two_levels, otsu, sauvola
from writer_features.pages.clutter import remove_solids, remove_strays
from writer_features.pages.geometry import skew, writing_size
from writer_features.pages.handwriting import NoHandwritingError, find_handwriting
from writer_features.pages.ink import Ink, resample, resize, scaling
from writer_features.pages.rules import remove_rules
from writer_features.pages.sample import Sample
from writer_features.pages.scan import DecodedPage, Scan
from writer_features.settings import Settings

REVISION = 2  # Of all that lies between a file and its ink.
MOST_PIXELS = 12_000_000  # That are binarized when the size is normalized.
ENLARGE_BEYOND = 1.5
SMALL_SCAN = MOST_PIXELS / 4
FEWEST_CONTOUR_POINTS = 150
OUTLINE_PER_LETTER = 6.5  # In writing sizes.
SIZE_ERROR, SKEW_ERROR = 0.08, 1.0  # How far off an augmented copy is measured, as a share and in degrees.


def prepare(
    sample: Sample, settings: Settings, page: DecodedPage | None = None, steps: dict[str, np.ndarray] | None = None
) -> Ink:
    """`page` is the sample's, if that is decoded already. `steps` collects the ink as each step leaves it."""
    options, steps = settings.prepare, {} if steps is None else steps
    scan = (page or DecodedPage(sample.page, options.layout)).scan(sample.region)
    largest = math.sqrt(MOST_PIXELS / scan.grey.size) if options.size else math.inf
    first = min(options.scale, largest)
    try:
        scan, ink, contours, size = _find_ink(scan, settings, first, steps)
    except NoHandwritingError:  # Very small writing is known only when it is enlarged.
        if scan.grey.size * first**2 > SMALL_SCAN:
            raise
        scan, ink, contours, size = _find_ink(scan, settings, first := 2 * first, steps)
    # In a coarse scan the grey levels know more about an edge than a threshold of its own pixels keeps.
    finer = min(first * (options.size or size) / size, largest)
    if finer > ENLARGE_BEYOND * first and not has_two_levels(scan.grey):
        scan, ink, contours, size = _find_ink(scan, settings, finer, steps, is_there=True)
    steps["cleaned"], to_image = ink, scan.to_image @ scaling(ink, scan.grey)

    size_error, skew_error = 1.0, 0.0
    if sample.augmentation is not None:
        rng = np.random.default_rng(sample.augmentation)
        ink, contours, size = _measure(*_clean(augment(ink, size, rng), options.clean), options.clean)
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


def _find_ink(
    scan: Scan, settings: Settings, scale: float, steps: dict[str, np.ndarray], *, is_there: bool = False
) -> tuple[Scan, np.ndarray, Contours, float]:
    """The scan, turned upright, and at that scale its writing with its outlines and its size."""
    options = settings.prepare
    steps["binarized"] = binarized = binarize_scan(scan, settings, scale)
    ink, contours = _clean(scan.within_text(binarized), options.clean)
    if options.handwriting:
        kept, quarters = find_handwriting(ink, contours, is_there=is_there)
        if quarters:
            scan, kept = scan.turn(90 * quarters), np.rot90(kept, -quarters).copy()
            steps["binarized"] = np.rot90(binarized, -quarters)
        ink, contours = kept, contours if kept is ink else trace(kept)
    return scan, *_measure(ink, contours, options.clean)


def _clean(ink: np.ndarray, clean: bool) -> tuple[np.ndarray, Contours]:
    ink = remove_rules(remove_solids(ink)) if clean else ink
    _check_not_blank(contours := trace(ink))
    return ink, contours


def _measure(ink: np.ndarray, contours: Contours, clean: bool) -> tuple[np.ndarray, Contours, float]:
    ink, contours = remove_strays(ink, contours) if clean else (ink, contours)
    _check_not_blank(contours)
    return ink, contours, writing_size(ink, contours)


def _check_not_blank(contours: Contours) -> None:
    if len(contours.points) < FEWEST_CONTOUR_POINTS:
        raise PageError("no writing found: the page is blank")
