import cv2
import numpy as np
import pytest

from writer_features.datasets.generated import write_page
from writer_features.descriptors import walk as walking
from writer_features.descriptors.contours import trace
from writer_features.descriptors.walk import (
    PATH,
    REACH,
    STEP,
    STRIDE,
    TURNING,
    deslanted_gradients,
    upright_frame,
    walk,
)


def ring(shear=0.0, radius=60):
    disc = cv2.circle(np.zeros((200, 400), np.uint8), (150, 100), radius, 255, -1)
    return trace(cv2.warpAffine(disc, np.float32([[1, shear, 0], [0, 1, 0]]), (400, 200), flags=cv2.INTER_NEAREST))


def test_the_walk_round_a_disc_turns_evenly():
    walked = walk(ring())
    assert len(walked.stops) == round(2 * np.pi * 30 / (STEP * STRIDE))  # No page is made less than half its size.
    radii = walked.positions - [150, 100]
    np.testing.assert_allclose(np.hypot(*radii.T), 60, atol=1)
    along = walked.channels[walked.stops, STRIDE : STRIDE + 2]  # The step at the stop itself.
    assert np.abs((along * radii).sum(axis=1) / 60).max() < 0.25


@pytest.mark.parametrize("radius", [6, 10, 15])
def test_discs_are_resized_until_they_bend_alike(radius):
    assert len(walk(ring(radius=radius)).stops) == round(2 * np.pi / TURNING / (STEP * STRIDE))


def test_repeats_close_each_outline():
    path = walk(ring()).channels[:, :PATH]
    np.testing.assert_array_equal(path[: 2 * REACH], path[-2 * REACH :])


def test_the_frame_undoes_most_of_a_slant_and_positions_stay_on_the_page():
    np.testing.assert_allclose(upright_frame(ring()), np.eye(2), atol=0.01)
    (across, lean), (tilt, _) = upright_frame(ring(0.5))
    assert tilt == 0 and -0.55 < lean / across < -0.3
    x, y = walk(ring(0.5)).positions.T
    np.testing.assert_allclose(np.hypot(x - 0.5 * y - 150, y - 100), 60, atol=1.5)


def test_deslanted_gradients_do_not_see_a_slant():
    def mean(ink):
        return deslanted_gradients(trace(ink), window=20, step=4).descriptors.mean(axis=0)

    def plain(ink):
        return np.histogram(trace(ink).directions, 8, (0, 1), density=True)[0]

    upright = np.uint8(write_page(0, 0, lines=3, width=900) < 128)
    slanted = cv2.warpAffine(upright, np.float32([[1, 0.4, 0], [0, 1, 0]]), (1200, 400), flags=cv2.INTER_NEAREST)
    ours, theirs = (np.linalg.norm(of(slanted) - of(upright)) / np.linalg.norm(of(upright)) for of in (mean, plain))
    assert ours < theirs / 3


def test_a_crowded_page_is_thinned(monkeypatch):
    contours = trace(np.uint8(write_page(0, 0, lines=4, width=900) < 128))
    whole = len(walk(contours).stops)
    monkeypatch.setattr(walking, "MOST_POINTS", len(contours.points) // 2 + 1)
    assert 0.3 * whole < len(walk(contours).stops) < 0.7 * whole
