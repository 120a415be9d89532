from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.filters import threshold_sauvola

import writer_features as wf
from writer_features.datasets.dibco import f_measure, find_pairs
from writer_features.datasets.generated import write_page
from writer_features.descriptors.contours import trace
from writer_features.errors import PageError
from writer_features.execution.cache import Cache
from writer_features.execution.run import Run
from writer_features.extraction.preparation import prepare
from writer_features.pages import scan
from writer_features.pages.binarize import _steepness, adaptive, has_light_writing, sauvola
from writer_features.pages.geometry import skew, writing_size
from writer_features.pages.ink import MOST_AREA, resize
from writer_features.pages.reading import read_pixels
from writer_features.pages.rules import remove_rules
from writer_features.pages.sample import Box, Page, Sample
from writer_features.recipes import load_settings

GREY = np.pad(write_page(3, 0, lines=5, width=1300), 80, constant_values=255)
INK = np.uint8(GREY < 128) * 255


def turned(image, degrees):
    """Clockwise."""
    centre = image.shape[1] / 2, image.shape[0] / 2
    return cv2.warpAffine(
        image, cv2.getRotationMatrix2D(centre, -degrees, 1), image.shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )


def lines(spacing, slope=0.0, thickness=2, grid=False):
    drawn = np.zeros_like(INK)
    for at in range(30, 1500, spacing):
        cv2.line(drawn, (0, at), (1460, round(at + slope * 1460)), 255, thickness)
        if grid:
            cv2.line(drawn, (at, 0), (round(at - slope * 740), 740), 255, thickness)
    return drawn


def stained(page):
    y, x = np.indices(page.shape)
    light = (0.45 + 0.5 * x / x.max()) * (1 - 0.35 * np.exp(-((x - 700) ** 2 + (y - 300) ** 2) / 150**2))
    verso = cv2.GaussianBlur(~page[:, ::-1], (0, 0), 3) * 0.2
    noise = np.random.default_rng(0).normal(0, 3, page.shape)
    return ((page * 0.7 + 70 - verso) * light + noise).clip(0, 255).astype(np.uint8)


def size_of(ink):
    return writing_size(ink, trace(ink))


def test_ink_is_found_under_stains_shadow_and_bleed_through():
    assert f_measure(adaptive(stained(GREY)) > 0, INK > 0) > 90


def test_sauvola_is_scikit_images():
    page = stained(GREY)
    assert f_measure(sauvola(page) > 0, page <= threshold_sauvola(page, 51, 0.2, 128)) > 99.9


def test_the_binarizer_on_dibco_2013(real_data):
    pairs = find_pairs(real_data / "dibco" / "2013")
    assert (
        np.mean([f_measure(adaptive(read_pixels(image)) > 0, read_pixels(truth) < 128) for image, truth in pairs]) > 88
    )


@pytest.mark.parametrize(
    "rules", [lines(77), lines(100, 0.05, 3), lines(60, -0.01, 1, grid=True)], ids=["level", "steep", "grid"]
)
def test_rules_go_and_strokes_stay(rules):
    cleaned = remove_rules(INK | rules) > 0
    assert cleaned[INK > 0].mean() > 0.95
    assert cleaned[(rules > 0) & (cv2.dilate(INK, np.ones((9, 9))) == 0)].mean() < 0.1


def test_a_page_without_rules_is_left_alone():
    np.testing.assert_array_equal(remove_rules(INK), INK)


@pytest.mark.parametrize("degrees", [-11, -3, 0, 6])
def test_skew(degrees):
    assert skew(trace(np.uint8(turned(GREY, degrees) < 128)).points, 30) == pytest.approx(degrees, abs=0.5)


def square_characters():
    """Crossing bars in square cells, with no baseline, ascenders or words: the build of Chinese writing."""
    rng, page = np.random.default_rng(0), np.full((300, 1400), 255, np.uint8)
    for corner in np.ndindex(16, 3):
        for stroke in range(7):
            start, length = rng.uniform(0, 25, 2), rng.uniform(20, 35)
            start[stroke % 2] = rng.uniform(0, 60)
            ends = (
                np.array([start, start + rng.normal(0, 3, 2) + np.roll([0, length], stroke % 2)])
                + np.multiply(corner, 85)
                + 20
            )
            cv2.line(page, *ends.astype(int).tolist(), 0, 3)
    return page


@pytest.mark.parametrize(
    "page", [GREY, GREY[130:230], square_characters()], ids=["page", "one line", "square characters"]
)
@pytest.mark.parametrize("scale", [0.7, 2.5])
def test_the_size_follows_the_resolution(page, scale):
    assert size_of(np.uint8(resize(page, scale) < 128)) == pytest.approx(
        scale * size_of(np.uint8(page < 128)), rel=0.06
    )


def test_the_size_hardly_follows_the_pen():
    assert size_of(cv2.dilate(INK, np.ones((3, 3)))) == pytest.approx(size_of(INK), rel=0.08)


CHANGES = {
    "negative": lambda: ~GREY,
    "enlarged": lambda: resize(GREY, 1.8),
    "turned": lambda: turned(GREY, 5),
    "grid": lambda: GREY & ~lines(70, 0.01, grid=True),
    "on a table": lambda: np.pad(stained(GREY), 150, constant_values=25),
    "scanner border": lambda: np.pad(~INK, ((0, 40), (90, 0))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_another_scan_is_prepared_alike(change):
    clean, changed = (prepare(Sample("p", Page(pixels)), load_settings()) for pixels in (GREY, CHANGES[change]()))
    assert changed.coverage.shape == pytest.approx(clean.coverage.shape, rel=0.08)
    assert changed.letters == pytest.approx(clean.letters, rel=0.1)


@pytest.mark.parametrize("scale", [1, 4])
def test_positions_map_back_to_the_file(scale):
    page = resize(turned(GREY, 7), scale)
    ink = prepare(Sample("p", Page(page)).halves()[1], load_settings())
    x, y = ink.locate(np.argwhere(ink.coverage > 230)[:, ::-1]).round().astype(int).T
    assert (page[y, x] < 128).mean() > 0.98


def test_work_on_a_vast_page_is_bounded():
    assert prepare(Sample("p", Page(np.tile(~INK, (6, 3)))), load_settings()).coverage.size < 1.1 * MOST_AREA


@pytest.mark.parametrize(
    "page",
    [np.full((400, 600), 255, np.uint8), np.zeros((400, 600), np.uint8), stained(np.full_like(GREY, 255)), ~lines(80)],
    ids=["white", "black", "grainy", "ruled"],
)
def test_a_blank_page_is_called_blank(page):
    with pytest.raises(PageError, match="blank"):
        prepare(Sample("p", Page(page)), load_settings())


def test_steepness_is_exact_so_that_no_run_differs_from_another():
    depth = np.random.default_rng(0).integers(60, size=(200, 301), dtype=np.uint8)
    dx, dy = (slope.astype(int) for slope in cv2.spatialGradient(depth))
    np.testing.assert_array_equal(_steepness(*cv2.spatialGradient(depth)), np.rint(np.sqrt(dx**2 + dy**2) / 4))


@pytest.mark.parametrize("border", [0, 30, 90, 300])
def test_faded_ink_in_a_black_border_is_dark_writing(border):
    page = np.pad(GREY // 5 + 170, border, constant_values=10)
    assert not has_light_writing(page) and has_light_writing(~page)


def test_the_regions_of_a_page_decode_it_once(model, monkeypatch, tmp_path):
    decoded, decode = [], scan.decode
    monkeypatch.setattr(scan, "decode", lambda *arguments: decoded.append(1) or decode(*arguments))
    whole = Sample("p", Page(GREY))
    regions = [*whole.halves(), replace(whole, region=Box(0, 0, 700, 400))]
    usable, _ = wf.Model.load(model).encode([regions[0], whole, *regions[1:]], Run(Cache(tmp_path), jobs=1))
    assert len(decoded) == 1 and len({sample.identity() for sample in usable.samples}) == 4
    assert usable.letters[0] + usable.letters[2] == pytest.approx(usable.letters[1], rel=0.1)
