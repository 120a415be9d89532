import numpy as np
import pytest
from scipy.stats import norm

from writer_features.retrieval.calibration import cllr, equal_error_rate, fit_calibration


@pytest.fixture
def gaussians():
    """Scores of N(0.2, 0.1) and N(0, 0.1), with ten times as many of the second."""
    rng = np.random.default_rng(0)
    return rng.normal(0.2, 0.1, 5000), rng.normal(0, 0.1, 50_000)


def test_the_calibration_recovers_the_true_ratio_within_its_bounds(gaussians):
    scores = np.concatenate(gaussians)
    calibration = fit_calibration(scores, np.ones_like(scores), np.arange(len(scores)) < 5000, writers=100)
    at = np.array([0, 0.1, 0.3])
    true = np.log10(norm.pdf(at, 0.2, 0.1) / norm.pdf(at, 0, 0.1))
    np.testing.assert_allclose(calibration.log_ratio(at, np.ones(3)), true, atol=0.07)
    np.testing.assert_allclose(10 ** calibration.log_ratio(np.array([-1, 1]), np.ones(2)), [1 / 100, 4950])


def test_the_equal_error_rate_of_two_gaussians(gaussians):
    assert equal_error_rate(*gaussians) == pytest.approx(norm.cdf(-1), abs=0.007)
    assert equal_error_rate(np.ones(3), np.zeros(3)) == 0


def test_cllr_worked_by_hand():
    assert cllr(np.log10([3]), np.log10([1, 1 / 7])) == pytest.approx((np.log2(4 / 3) + (1 + np.log2(8 / 7)) / 2) / 2)
