"""From a sample to its ink, as the settings ask."""

import math
from typing import NamedTuple

import numpy as np

from writer_features.descriptors.contours import Contours, trace
from writer_features.errors import PageError
from writer_features.extraction.line_hands import assign_hands
from writer_features.pages.augmentation import augment
from writer_features.pages.binarize import adaptive, has_two_levels, otsu, sauvola
from writer_features.pages.clutter import remove_solids, remove_strays
from writer_features.pages.division import Division
from writer_features.pages.geometry import count_letters, skew, writing_size
from writer_features.pages.handwriting import NoHandwritingError, find_handwriting
from writer_features.pages.ink import Ink, ink_nearer_to, resample, resize, scaling, transform
from writer_features.pages.lines import find_lines
from writer_features.pages.rules import remove_rules
from writer_features.pages.sample import Outline, Sample
from writer_features.pages.scan import DecodedPage, Scan
from writer_features.pages.sideways import TurnVotes, find_turns
from writer_features.settings import Settings
lazy from writer_features.deep.unet import binarize

REVISION = 2  # Of all that lies between a file and its ink.
MOST_PIXELS = 12_000_000  # That are binarized when the size is normalized.
ENLARGE_BEYOND = 1.5
SMALL_SCAN = MOST_PIXELS / 4
FEWEST_CONTOUR_POINTS = 150
LEAST_LEFT_OUT = 0.03  # A share of the ink that is not worth leaving out.
SIZE_ERROR, SKEW_ERROR = 0.08, 1.0  # How far off an augmented copy is measured, as a share and in degrees.


class _Writing(NamedTuple):
    scan: Scan  # Upright.
    ink: np.ndarray  # At any scale of it.
    contours: Contours
    size: float
    votes: TurnVotes | None

    @property
    def to_image(self) -> np.ndarray:
        return self.scan.to_image @ scaling(self.ink, self.scan.grey)


def prepare(
    sample: Sample, settings: Settings, page: DecodedPage | None = None, steps: dict[str, np.ndarray] | None = None
) -> Ink:
    """`page` is the sample's, if that is decoded already. `steps` collects the ink as each step leaves it."""
    options, steps = settings.prepare, {} if steps is None else steps
    scan = (page or DecodedPage(sample.page, options.layout)).scan(sample.region)
    is_one_hand, division = isinstance(sample.region, Outline), None
    writing = _find_writing(scan, settings, steps, is_there=is_one_hand)
    steps["cleaned"] = writing.ink
    if options.hands and not is_one_hand:
        writing, division = _main_hand(writing, options.clean)
        steps |= {"main hand": writing.ink} if writing.ink is not steps["cleaned"] else {}
    (scan, ink, contours, size, _), to_image = writing, writing.to_image

    size_error, skew_error = 1.0, 0.0
    if sample.augmentation is not None:
        rng = np.random.default_rng(sample.augmentation)
        ink, contours, size = _measure(*_clean(augment(ink, size, rng), options.clean), options.clean)
        size_error, skew_error = np.exp(rng.normal(0, SIZE_ERROR)), rng.normal(0, SKEW_ERROR)
    letters = count_letters(len(contours.points), size)
    if options.size or options.straighten:
        scale = (options.size or size) / size * size_error
        ink, back = resample(
            ink, contours, scale, (skew(contours.points, size) if options.straighten else 0) + skew_error
        )
        steps["normalized"], to_image = ink, to_image @ back
    prepared = Ink(ink, to_image, scan, letters, options.size or size, division)
    _check_not_blank(prepared.contours)
    return prepared


def binarize_scan(scan: Scan, settings: Settings, scale: float = 1) -> np.ndarray:
    """uint8, with the ink at 255."""
    if settings.prepare.binarizer == "unet":
        return binarize(resize(scan.colour(), scale), settings.prepare.unet_weights, settings.device)
    method = {"adaptive": adaptive, "otsu": otsu, "sauvola": sauvola}[settings.prepare.binarizer]
    return method(resize(scan.grey, scale))  # type: ignore[operator]


def _find_writing(scan: Scan, settings: Settings, steps: dict[str, np.ndarray], *, is_there: bool) -> _Writing:
    options = settings.prepare
    largest = math.sqrt(MOST_PIXELS / scan.grey.size) if options.size else math.inf
    first = min(options.scale, largest)
    try:
        writing = _find_at_scale(scan, settings, first, steps, is_there)
    except NoHandwritingError:  # Very small writing is known only when it is enlarged.
        if scan.grey.size * first**2 > SMALL_SCAN:
            raise
        writing = _find_at_scale(scan, settings, first := 2 * first, steps, is_there)
    # In a coarse scan the grey levels know more about an edge than a threshold of its own pixels keeps.
    finer = min(first * (options.size or writing.size) / writing.size, largest)
    if finer > ENLARGE_BEYOND * first and not has_two_levels(scan.grey):
        return _find_at_scale(writing.scan, settings, finer, steps, is_there=True)
    return writing


def _find_at_scale(
    scan: Scan, settings: Settings, scale: float, steps: dict[str, np.ndarray], is_there: bool
) -> _Writing:
    options, votes = settings.prepare, None
    steps["binarized"] = binarized = binarize_scan(scan, settings, scale)
    ink, contours = _clean(scan.within_text(binarized), options.clean)
    if options.handwriting:
        kept, quarters, votes = find_handwriting(ink, contours, is_there=is_there)
        if quarters:
            scan, kept = scan.turn(90 * quarters), np.rot90(kept, -quarters).copy()
            steps["binarized"] = np.rot90(binarized, -quarters)
        ink, contours = kept, contours if kept is ink else trace(kept)
    return _Writing(scan, *_measure(ink, contours, options.clean), votes)


def _main_hand(writing: _Writing, clean: bool) -> tuple[_Writing, Division]:
    """The upright lines that are likely the main hand's, measured at their own size, and who wrote which line."""
    scan, ink, contours, size, votes = writing
    to_image = writing.to_image
    given = [transform(polygon, np.linalg.inv(to_image)) for polygon in scan.lines]
    lines = find_lines(contours, size, votes and find_turns(contours, votes, size), given)
    hands, confidence = assign_hands(lines)
    last = np.subtract(scan.image_size, 1)
    polygons = [transform(polygon, to_image).round().clip(0, last).astype(np.int32) for polygon in lines.polygons()]
    angles = (lines.angles + np.degrees(np.arctan2(to_image[1, 0], to_image[0, 0])) + 180) % 360 - 180
    division = Division(hands, confidence, angles, np.array(list(map(len, polygons))), np.vstack(polygons))
    is_doubted = (confidence < 0.5) & np.array([polygon is None for polygon in lines.given])
    described = (hands == 0) & (lines.quarters == 0) & ~is_doubted
    if lines.lengths[described].sum() < lines.lengths[hands == 0].sum() / 2:
        described = hands == 0
    if lines.lengths[~described].sum() < LEAST_LEFT_OUT * lines.lengths.sum():
        return writing, division
    main = ink_nearer_to(ink, lines.points[described[lines.owners]], lines.points[~described[lines.owners]])
    return _Writing(scan, *_measure(main, trace(main), clean), votes), division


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
