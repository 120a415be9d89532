import numpy as np
import pytest

from writer_features.datasets.generated import write_page
from writer_features.descriptors.contours import trace
from writer_features.descriptors.kas import describe_runs, kas

# Right 8, down 6, left 8: the midpoints are (4, 0), (8, 3) and (4, 6), at most 6 apart.
HOOK = np.float32([[0, 0], [8, 0], [8, 6], [0, 6]])[..., None]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("slides", [4 / 6, 3 / 6, 0, 1, 0, 1, 0, 8 / 6, 1, 8 / 6]),
        ("ferrari", [-4 / 6, -3 / 6, -4 / 6, 3 / 6, 1, 0, 0, 1, 8 / 6, 8 / 6]),
        ("directed", [1, 0, -1, 0, 1, 0, np.log(8), np.log(6), np.log(8)]),
    ],
)
def test_a_run_worked_by_hand(form, expected):
    np.testing.assert_allclose(describe_runs(HOOK, form=form).descriptors[0], expected, atol=1e-6)


def test_the_slides_form_ignores_size_and_place():
    runs = np.random.default_rng(0).uniform(0, 50, (4, 2, 100)).astype(np.float32)
    small, large = (describe_runs(corners, form="slides").descriptors for corners in (runs, 3 * runs + 7))
    np.testing.assert_allclose(small, large, atol=1e-3)


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_any_k(k):
    descriptors = kas(
        trace(np.uint8(write_page(0, 0, lines=1) < 128)), k=k, tolerances=[1, 2, 4], form="slides"
    ).descriptors
    assert len(descriptors) > 100 and descriptors.shape[1] == 4 * k - 2
    assert np.isfinite(descriptors).all()


def test_runs_wrap_around_their_own_polygon_only():
    ink = np.zeros((60, 200), np.uint8)
    ink[10:21, 10:21] = ink[10:51, 100:141] = 1
    assert sorted(kas(trace(ink), k=3, tolerances=[1], form="directed").sizes.round()) == [30] * 4 + [120] * 4
