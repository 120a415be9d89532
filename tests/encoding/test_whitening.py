import numpy as np
from scipy.linalg import fractional_matrix_power
from sklearn.preprocessing import normalize

from writer_features.encoding.whitening import fit_whitening, scatter_rows


def test_equals_the_inverse_square_root_of_the_full_matrix():
    nuisance, vectors, (centre,) = np.split(np.random.default_rng(0).normal(size=(12, 20)).astype(np.float32), [6, 11])
    expected = normalize((vectors - centre) @ fractional_matrix_power(np.eye(20) + nuisance.T @ nuisance, -0.5))
    np.testing.assert_allclose(fit_whitening(centre, nuisance).apply(vectors), expected, atol=1e-5)


def test_cosines_equal_those_of_the_whitened_vectors():
    nuisance, first, second, (centre,) = np.split(
        np.float32(np.random.default_rng(0).normal(size=(13, 20))), [6, 9, 12]
    )
    whitening = fit_whitening(centre, nuisance)
    expected = np.vecdot(whitening.apply(first), whitening.apply(second))
    np.testing.assert_allclose(whitening.cosines(first, second), expected, atol=1e-4)


def test_scatter_rows_worked_by_hand():
    # Class means −2 and 2 give a between-class scatter of 16, and the deviations of ±1 a within-class one of 4.
    rows = scatter_rows(np.float32([[-3], [-1], [1], [3]]), np.array([0, 0, 1, 1]), between=2, within=10)
    np.testing.assert_allclose(rows.T @ rows, 2 * 16 + 10 * 4, rtol=1e-6)
