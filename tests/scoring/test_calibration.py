import numpy as np
import pytest
from scipy.stats import norm

from writer_features.scoring.calibration import Pairs, calibrate_case, cllr, equal_error_rate, fit_evidence
from writer_features.scoring.evidence import EvidenceModel


@pytest.fixture
def gaussians():
    """Scores of N(0.2, 0.1) and N(0, 0.1), with ten times as many of the second."""
    rng = np.random.default_rng(0)
    return rng.normal(0.2, 0.1, 5000), rng.normal(0, 0.1, 50_000)


def pairs_of(*kinds, writers=1000):
    """Each kind is the scores of one writer, those of two, and the letters of both samples."""
    scores = np.concatenate([np.r_[same, different] for same, different, _ in kinds])
    same = np.concatenate([np.arange(len(one) + len(two)) < len(one) for one, two, _ in kinds])
    return Pairs(scores, np.vstack([[letters] * (len(one) + len(two)) for one, two, letters in kinds]), same, writers)


def test_each_case_gets_the_true_ratio_for_its_amounts(gaussians):
    noisy = [2 * (scores - scores.mean()) + scores.mean() for scores in gaussians]
    pairs = pairs_of((*gaussians, (300, 300)), (*noisy, (300, 30)))
    for letters, deviation in [((280, 320), 0.1), ((30, 300), 0.2)]:
        calibration, at = calibrate_case(pairs, letters), np.array([0, 0.1, 0.3])
        true = np.log10(norm.pdf(at, 0.2, deviation) / norm.pdf(at, 0, deviation))
        np.testing.assert_allclose(calibration.unbounded(at), true, atol=0.07)
        errors = calibration.errors
        assert (errors.missed, errors.false_support) == pytest.approx([100 * norm.cdf(-0.1 / deviation)] * 2, abs=1.5)
        assert (errors.same_pairs, errors.different_pairs) == (5000, 50_000)
    assert calibrate_case(pairs, (30, 30)) is None


def test_the_writers_bound_the_ratio(gaussians):
    assert 10 ** np.array(pairs_of((*gaussians, (9, 9)), writers=100).bounds) == pytest.approx([1 / 100, 4950])


def test_pairs_that_are_all_told_apart_give_a_finite_slope():
    scores = np.linspace(-0.1, 0.1, 40)
    assert 1 < calibrate_case(pairs_of((scores + 1, scores, (99, 99)), writers=20), (99, 99)).unbounded(1) < 8


def test_the_evidence_model_is_recovered_from_its_own_pairs():
    true, rng, kinds = EvidenceModel(threshold=0.3, slope=5, half_letters=20), np.random.default_rng(0), []
    for letters in (15, 60, 400):
        # For Gaussians that lie 0.6 t apart, the slope of the natural log of the ratio is that over their variance.
        trust, deviation = (letters / (letters + 20)) ** 2, (0.6 / np.log(10) / 5) ** 0.5
        kinds.append((*(rng.normal(mean, deviation, 20_000) for mean in (0.6 * trust, 0)), (letters, letters)))
    fitted = fit_evidence(pairs_of(*kinds, writers=10_000), EvidenceModel())
    assert vars(fitted) == pytest.approx(vars(true), rel=0.12)


def test_the_equal_error_rate_of_two_gaussians(gaussians):
    assert equal_error_rate(*gaussians) == pytest.approx(norm.cdf(-1), abs=0.007)
    assert equal_error_rate(np.ones(3), np.zeros(3)) == 0


def test_cllr_worked_by_hand():
    assert cllr(np.log10([3]), np.log10([1, 1 / 7])) == pytest.approx((np.log2(4 / 3) + (1 + np.log2(8 / 7)) / 2) / 2)
