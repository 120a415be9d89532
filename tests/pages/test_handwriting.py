"""The fonts and the picture here were not among those that trained the network."""

import cv2
import numpy as np
import pytest
import skimage.data
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

import writer_features as wf
from writer_features.datasets.generated import TEXT, write_page
from writer_features.descriptors.contours import trace
from writer_features.descriptors.ink_kinds import CELL, REACHES, describe_stops, gather_context
from writer_features.errors import PageError
from writer_features.extraction.preparation import prepare
from writer_features.pages.sample import Page, Sample

WRITTEN = write_page(3, 0, lines=6, width=1400)


def printed(family, size=40):
    sheet = Image.new("L", (1400, 300), 255)
    ImageDraw.Draw(sheet).multiline_text((30, 30), TEXT, 0, ImageFont.truetype(font_manager.findfont(family), size))
    return np.array(sheet)


def photograph():
    return cv2.resize(skimage.data.camera(), (1400, 900))


def prepared(page, **settings):
    return prepare(Sample("p", page if isinstance(page, Page) else Page(page)), wf.load_settings(overrides=settings))


CLUTTER = {
    "serif": lambda: printed("DejaVu Serif"),
    "typescript": lambda: printed("cmtt10", 50),
    "photograph": photograph,
    "noise": lambda: np.random.default_rng(0).integers(256, size=(500, 1400), dtype=np.uint8),
}


@pytest.mark.parametrize("kind", CLUTTER)
def test_only_the_handwriting_is_kept(kind):
    ink = prepared(np.vstack([WRITTEN, CLUTTER[kind]()]))
    rows = ink.locate(ink.contours.points)[:, 1]
    assert np.mean(rows < len(WRITTEN)) > 0.97 and ink.letters == pytest.approx(prepared(WRITTEN).letters, rel=0.1)


@pytest.mark.parametrize(("kind", "seems"), [("serif", "print"), ("typescript", "print"), ("photograph", "picture")])
def test_a_page_without_handwriting_says_what_it_seems_to_be(kind, seems):
    with pytest.raises(PageError, match=seems):
        prepared(CLUTTER[kind]())
    assert prepared(CLUTTER[kind](), prepare={"handwriting": False}).letters > 0


@pytest.mark.parametrize("quarters", range(4))
def test_a_turned_page_is_described_upright_and_maps_back_to_its_file(quarters):
    page = np.rot90(WRITTEN, quarters).copy()
    ink, upright = prepared(page), prepared(WRITTEN)
    assert ink.fingerprint()[:1024] @ upright.fingerprint()[:1024] > 0.95
    x, y = ink.locate(np.argwhere(ink.coverage > 230)[:, ::-1]).round().astype(int).T
    assert (page[y, x] < 128).mean() > 0.95


def test_index_counts_the_pages_without_handwriting(cli, tmp_path):
    for name, page in {"a": WRITTEN, "b": printed("DejaVu Serif"), "c": printed("DejaVu Sans")}.items():
        Image.fromarray(page).save(tmp_path / f"{name}.png")
    out = cli("index", tmp_path, "--collection", tmp_path / "archive", "--jobs=1").out
    assert "2 times: no handwriting found: it seems to be print" in out and "Added: 1." in out


@pytest.mark.parametrize(("layout", "lines"), [("lines", 1), ("regions", 3), ("ignore", 6)])
def test_the_lines_of_the_xml_count_with_their_ascenders(layout, lines, tmp_path):
    line = '<TextLine HPOS="0" VPOS="170" WIDTH="1400" HEIGHT="45"/>'  # No higher than the second line's small letters.
    block = f'<TextBlock HPOS="0" VPOS="0" WIDTH="1400" HEIGHT="345">{line}</TextBlock>'
    (tmp_path / "p.xml").write_text(f'<alto><Page WIDTH="1400" HEIGHT="680">{block}</Page></alto>')
    ink = prepared(Page(WRITTEN, layout=tmp_path / "p.xml"), prepare={"layout": layout, "handwriting": False})
    rows = ink.locate(ink.contours.points)[:, 1]
    top, bottom = (143, 243) if lines == 1 else (0, 45 + 100 * lines)
    expected = top + np.flatnonzero((WRITTEN[top:bottom] < 128).any(axis=1))[[0, -1]]
    assert expected[0] < 165 and [rows.min(), rows.max()] == pytest.approx(expected, abs=3)


def test_the_context_is_the_mean_over_each_neighbourhood():
    stops = describe_stops(trace(np.uint8(WRITTEN[:300, :700] < 128)))
    hidden = np.random.default_rng(0).random((len(stops.rows), 2), np.float32)
    apart = np.abs(stops.positions[:, None] // CELL - stops.positions // CELL)
    groups = [stops.pieces[:, None] == stops.pieces, *((apart <= reach).all(axis=2) for reach in REACHES)]
    means = [np.column_stack([own @ hidden / own.sum(axis=1)[:, None], np.log(own.sum(axis=1)) / 4]) for own in groups]
    np.testing.assert_allclose(gather_context(hidden, stops), np.hstack([hidden, *means]), atol=1e-3)


def test_old_print_is_skipped_and_book_hands_are_not(real_data):
    with pytest.raises(PageError, match="print"):
        prepared(Page(real_data / "dibco/2013/DIBCO2013_P08.jpg"))
    assert prepared(Page(real_data / "voynich/f025r.jpg")).letters > 100
