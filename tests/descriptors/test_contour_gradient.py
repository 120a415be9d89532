from functools import partial

import cv2
import numpy as np
import pytest

from writer_features.descriptors.contour_gradient import contour_gradients, find_cuts, stroke_width
from writer_features.descriptors.contours import trace
from writer_features.descriptors.dense_contour import dense_contour_gradients
from writer_features.descriptors.kas import kas

SQUARE = np.pad(np.ones((41, 41), np.uint8), 20)


def test_gradients_of_a_disc_point_outward():
    contours = trace(cv2.circle(np.zeros((100, 100), np.uint8), (50, 50), 30, 1, -1))
    outward = (contours.points - 50) @ [1, 1j]
    error = np.angle(np.exp(2j * np.pi * contours.directions) / outward)
    assert np.abs(error).max() < 0.3


def test_stroke_width_of_a_bar_and_of_a_ring():
    assert stroke_width(trace(np.pad(np.ones((6, 600), np.uint8), 5))) == pytest.approx(6, abs=0.1)
    frame = np.pad(np.pad(np.zeros((200, 200), np.uint8), 8, constant_values=1), 5)
    assert stroke_width(trace(frame)) == pytest.approx(8, abs=0.1)


def test_cuts_fall_in_the_middle_of_valleys():
    profile = np.repeat([20.0, 3, 20, 3, 20], [6, 9, 6, 5, 6])
    assert find_cuts(profile, 3).tolist() == [0, 10, 23, 32]
    assert find_cuts(profile, 10).tolist() == [0, 10, 32]


def test_three_joined_letters_give_every_run():
    word = np.zeros((60, 170), np.uint8)
    for x in (30, 85, 140):
        cv2.circle(word, (x, 30), 18, 1, 3)
    word[29:32, 48:68] = word[29:32, 103:123] = 1
    runs = contour_gradients(trace(word), longest_run=3, narrowest=[5])
    assert {30, 85, 140} <= {round(x / 55 - 30 / 55) * 55 + 30 for x in runs.positions[:, 0]}
    assert len(contour_gradients(trace(word), longest_run=1, narrowest=[1.5]).descriptors) < len(
        contour_gradients(trace(word), longest_run=3, narrowest=[1.5]).descriptors
    )


def test_each_side_of_a_square_votes_in_its_own_cells_and_direction():
    (descriptor,) = contour_gradients(trace(SQUARE), longest_run=3, narrowest=[1.5]).descriptors
    shares = descriptor.reshape(4, 4, 8) ** 2
    sides = shares[:, 3, 0].sum(), shares[3, :, 2].sum(), shares[:, 0, 4].sum(), shares[0, :, 6].sum()
    np.testing.assert_allclose(sides, 0.24, atol=0.015)
    assert shares[1:3, 1:3].sum() < 1e-3


def test_dense_windows_match_a_direct_sum():
    ink = cv2.ellipse(np.zeros((90, 120), np.uint8), (60, 45), (35, 18), 25, 0, 300, 1, 4)
    contours = trace(ink)
    found = dense_contour_gradients(contours, window=48, step=7)
    turns = (contours.directions[:, None] * 8 - np.arange(8) + 4) % 8 - 4
    for centre, descriptor in zip(found.positions, found.descriptors, strict=True):
        x, y = np.maximum(0, 1 - np.abs((contours.points - centre).T[..., None] / 12 - (np.arange(4) - 1.5)))
        direct = np.einsum("pi,pj,pb->ijb", y, x, np.maximum(0, 1 - np.abs(turns))).ravel()
        assert descriptor @ np.sqrt(direct / direct.sum()) > 0.94


@pytest.mark.parametrize(
    "describe",
    [
        partial(kas, k=3, tolerances=[1], form="directed"),
        partial(contour_gradients, longest_run=2, narrowest=[1]),
        partial(dense_contour_gradients, window=32, step=4),
    ],
)
def test_no_ink_gives_no_descriptors(describe):
    assert len(describe(trace(np.zeros((30, 30), np.uint8))).descriptors) == 0
