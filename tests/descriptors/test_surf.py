from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from writer_features.descriptors.hessian import fast_hessian
from writer_features.descriptors.surf import describe, surf

usual_surf = partial(surf, threshold=100, octaves=4, upright=True)

# From fixtures/make_opencv_surf.py, on write_page(writer, 0, lines=2, width=800) for writers 0 and 1.
REFERENCE = np.load(Path(__file__).parent / "fixtures" / "opencv_surf.npz")


def from_opencv_upright(descriptors):
    """OpenCV's upright window has its x axis pointing up the page, and its y axis to the right."""
    cells = descriptors.reshape(-1, 4, 4, 4).transpose(0, 2, 1, 3)[:, ::-1]
    return (cells[..., [1, 0, 3, 2]] * [1, -1, 1, 1]).reshape(-1, 64)


@pytest.mark.parametrize("number", [0, 1])
@pytest.mark.parametrize("kind", ["upright", "oriented"])
def test_agrees_with_opencv(number, kind):
    ours = usual_surf(REFERENCE[f"page{number}"], upright=kind == "upright")
    points, expected = (REFERENCE[f"{kind}{number}_{part}"] for part in ("points", "descriptors"))
    apart = np.linalg.norm(points[:, None, :2] - ours.positions, axis=2)
    found = apart.min(axis=1) <= 2
    expected = from_opencv_upright(expected) if kind == "upright" else expected
    cosines = np.vecdot(ours.descriptors[apart.argmin(axis=1)], expected)[found]
    print(f"found {found.mean():.1%}, median cosine {np.median(cosines):.4f}")
    assert found.mean() >= 0.99
    assert np.median(cosines) >= 0.98


def test_oriented_descriptors_survive_a_quarter_turn():
    page = REFERENCE["page0"]
    before, after = (
        usual_surf(page, upright=False, octaves=1),
        usual_surf(np.rot90(page).copy(), upright=False, octaves=1),
    )
    moved = np.column_stack([before.positions[:, 1], page.shape[1] - 1 - before.positions[:, 0]])
    nearest = np.linalg.norm(moved[:, None] - after.positions, axis=2).argmin(axis=1)
    assert np.median(np.vecdot(before.descriptors, after.descriptors[nearest])) > 0.95


def test_sums_that_overflow_int32_change_nothing():
    integral = cv2.integral(REFERENCE["page0"])
    rows, columns = np.indices(integral.shape)
    overflown = (integral + (rows + columns) * 2**24).astype(np.int32)
    keypoints = fast_hessian(integral, threshold=100, octaves=4)
    np.testing.assert_array_equal(fast_hessian(overflown, threshold=100, octaves=4), keypoints)
    np.testing.assert_array_equal(describe(overflown, keypoints), describe(integral, keypoints))


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (300, 5), (40, 40), (61, 230)])
@pytest.mark.parametrize("upright", [True, False])
def test_any_shape_gives_unit_descriptors_inside_the_image(shape, upright):
    found = usual_surf(np.random.default_rng(0).integers(0, 256, shape, np.uint8), upright=upright)
    np.testing.assert_allclose(np.linalg.norm(found.descriptors, axis=1), 1, rtol=1e-4)
    assert ((found.positions >= 0) & (found.positions < shape[::-1])).all()
