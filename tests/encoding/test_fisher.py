from functools import partial

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from writer_features.datasets.generated import write_page
from writer_features.descriptors.surf import surf
from writer_features.encoding.fisher import fisher_vector, fit_codebook
from writer_features.encoding.gmm import fit_mixture

usual_surf = partial(surf, threshold=100, octaves=4, upright=True)


@pytest.fixture(scope="module")
def descriptors():
    return usual_surf(write_page(0, 0)).descriptors


def test_matches_the_formulas_in_float64(descriptors):
    mixture = fit_mixture(descriptors, gaussians=8)
    x, deviations = descriptors[:1500, None].astype(float), np.sqrt(mixture.variances)
    densities = np.log(mixture.weights) + norm.logpdf(x, mixture.means, deviations).sum(axis=2)
    posteriors = np.exp(densities - np.logaddexp.reduce(densities, axis=1, keepdims=True))[..., None]
    z, root = (x - mixture.means) / deviations, np.sqrt(mixture.weights)[:, None]
    both = np.r_[(posteriors * z).mean(0) / root, (posteriors * (z**2 - 1)).mean(0) / (root * 2**0.5)].ravel()
    expected = np.sign(both) * np.sqrt(np.abs(both) / np.abs(both).sum())
    assert fisher_vector(descriptors[:1500], mixture) @ expected > 0.999999


@pytest.mark.parametrize("pca", [None, 32])
def test_agrees_with_cyvlfeat(descriptors, pca):
    pytest.importorskip("cyvlfeat", reason="cyvlfeat is not installed; .ci/run shows how")
    from cyvlfeat.fisher import fisher

    codebook, other = fit_codebook(descriptors, gaussians=16, pca=pca), usual_surf(write_page(1, 0)).descriptors
    for normalization in ("root", "intra"):
        theirs = codebook.encode_with_halves(other, np.zeros((len(other), 2)), normalization, "cyvlfeat")[0]
        assert codebook.encode(other, normalization) @ theirs >= 0.9999
    mixture = fit_mixture(descriptors, gaussians=16)
    arrays = (np.float32(array) for array in (other, mixture.means, mixture.variances, mixture.weights))
    assert fisher(*arrays, improved=True) @ fisher_vector(other, mixture) >= 0.9999


@pytest.mark.parametrize("normalization", ["root", "intra"])
def test_halves_equal_encoding_each_part_alone(descriptors, normalization):
    # Fitted on another page, or the gradients would be rounding noise.
    codebook = fit_codebook(usual_surf(write_page(1, 0)).descriptors, gaussians=8, pca=16)
    halves = np.arange(len(descriptors)) % 3 - 1
    positions = np.array([[70, 9], [200, 9], [144, 9]])[halves]  # In two neighbouring strips, and between them.
    alone = [
        codebook.encode(part, normalization) for part in (descriptors, *(descriptors[halves == n] for n in (0, 1)))
    ]
    np.testing.assert_allclose(codebook.encode_with_halves(descriptors, positions, normalization), alone, atol=2e-3)


def test_the_mixture_fits_as_well_as_scikit_learn(descriptors):
    reference = GaussianMixture(8, covariance_type="diag", reg_covar=1e-4, random_state=0).fit(descriptors)
    ours = fit_mixture(descriptors, gaussians=8).moments(descriptors)[1] / len(descriptors)
    assert ours > reference.score(descriptors) - 1


def test_identical_descriptors_give_no_nan():
    same = np.ones((300, 5), np.float32)
    assert np.isfinite(fit_codebook(same, gaussians=4, pca=3).encode(same + 1)).all()
