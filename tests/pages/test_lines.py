import cv2
import numpy as np
import pytest

import writer_features as wf
from writer_features.datasets.generated import write_page
from writer_features.descriptors.contours import normal_directions, trace
from writer_features.extraction.preparation import prepare
from writer_features.pages.lines import find_lines
from writer_features.pages.placement import fill_polygons
from writer_features.pages.sample import Page, Sample
from writer_features.pages.sideways import TurnVotes


def lines_of(grey, **options):
    return find_lines(trace(np.uint8(grey < 128)), 30, **options)


def centres(polygons):
    return np.array([(polygon.min(axis=0) + polygon.max(axis=0)) / 2 for polygon in polygons])


@pytest.mark.parametrize("degrees", [0, -6])
@pytest.mark.parametrize("writer", range(3))
def test_each_written_line_is_found_with_its_ink(writer, degrees):
    grey = np.pad(write_page(writer, 0, lines=5), 100, constant_values=255)
    grey = cv2.warpAffine(grey, cv2.getRotationMatrix2D((700, 390), degrees, 1), (1400, 780), borderValue=255)
    lines = lines_of(grey)
    assert len(lines) == 5 and lines.angles == pytest.approx([-degrees] * 5, abs=1)
    # The generator's baselines lie 100 pixels apart.
    assert np.diff(centres(lines.polygons())[:, 1]) == pytest.approx([100] * 4, abs=30)
    assert (fill_polygons(lines.polygons(), grey.shape)[grey < 128] > 0).mean() > 0.99


def test_columns_are_read_one_after_the_other():
    lines = lines_of(np.hstack([write_page(0, n, lines=6, width=900) for n in (0, 1)]))
    x, y = centres(lines.polygons()).T
    assert (x > 900).tolist() == [False] * 6 + [True] * 6 and (np.diff(y.reshape(2, 6)) > 0).all()


def test_lines_of_the_xml_stay_as_they_are_and_the_rest_is_divided():
    given = np.array([[0, 172], [1199, 172], [1199, 222], [0, 222]])
    polygons = lines_of(write_page(0, 0, lines=5), given=[given]).polygons()
    assert len(polygons) == 5 and polygons[1] is given


def test_a_far_speck_does_not_stretch_a_line():
    grey = np.pad(write_page(0, 0, lines=2), ((0, 600), (0, 900)), constant_values=255)
    cv2.circle(grey, (2000, 200), 6, 0, -1)
    cv2.circle(grey, (500, 800), 6, 0, -1)
    assert (np.vstack(lines_of(grey).polygons()).max(axis=0) < (1220, 290)).all()


@pytest.mark.parametrize("quarters", range(4))
def test_votes_turn_with_the_page(quarters):
    page = np.zeros((5, 8))
    page[1, 6] = 1
    votes = TurnVotes(np.array([[6, 1]]), np.eye(4)[[quarters]]).turned(quarters, page.shape)
    assert np.rot90(page, -quarters)[*votes.positions[0, ::-1]] == 1 and votes.logits.argmax() == 0


@pytest.mark.parametrize("quarters", [1, 3])
def test_a_note_in_the_margin_is_read_sideways(quarters):
    note = np.rot90(write_page(1, 1, lines=2, width=980), quarters)
    ink = prepare(Sample("", Page(np.hstack([write_page(1, 0, lines=9), note]))), wf.load_settings())
    in_margin = centres(ink.division.polygons)[:, 0] > 1200
    assert in_margin.sum() == 2 and ink.division.count == 1
    assert (ink.division.angles[in_margin] + 90 * quarters + 180) % 360 == pytest.approx([180, 180], abs=4)
    long = np.array([np.ptp(polygon[:, 0]) > 500 for polygon in ink.division.polygons])
    assert long.sum() == 9 and np.abs(ink.division.angles[long]).max() < 4


def test_directions_equal_the_arctangent():
    along = np.random.default_rng(0).integers(-12, 13, (2, 5000)).astype(np.float32)
    along = along[:, along.any(axis=0)].copy()
    error = normal_directions(along) - np.arctan2(along[0], -along[1]) / (2 * np.pi)
    assert np.abs((error + 0.5) % 1 - 0.5).max() < 1e-5


@pytest.mark.parametrize("seed", range(25))
def test_any_scribbles_get_lines_that_lie_on_the_page(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(40, 900, 2)
    grey = np.full((height, width), 255, np.uint8)
    for _ in range(rng.integers(2, 300)):
        stroke = rng.integers((width, height)) + rng.normal(0, rng.choice([4, 12]), (8, 2)).cumsum(axis=0)
        cv2.polylines(grey, [stroke.astype(np.int32)], False, 0, 2)
    settings = wf.load_settings(overrides={"prepare": {"handwriting": False, "clean": False}})
    division = prepare(Sample("", Page(grey)), settings).division
    assert division.sides.min() >= 3 and ((division.corners >= 0) & (division.corners < (width, height))).all()
    assert ((division.confidence >= 0) & (division.confidence <= 1)).all() and 0 in division.hands

    contours, given = trace(~grey), list(rng.integers(-100, 900, (3, 4, 2)))
    lines = find_lines(contours, rng.uniform(5, 60), rng.choice([0, 1, 3], len(contours.outer)), given)
    assert lines.lengths.min() > 0 and len(lines.polygons()) == len(lines)
