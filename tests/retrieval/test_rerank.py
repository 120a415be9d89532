import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from writer_features.encoding.whitening import fit_whitening
from writer_features.retrieval.adaptation import Adaptation, adapt
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.metrics import rank_matches
from writer_features.retrieval.rerank import WITHIN, _group_cosines, rerank


def collection(sizes, seed, *, hand=0.3, scanner=0.0):
    """Unit vectors: a writer's part, noise, and a part that one of three scanners adds."""
    rng, writers = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    hands, scanners, noise = (rng.normal(size=(n, 2000)) for n in (len(sizes), 3, len(writers)))
    vectors = normalize(hand * hands[writers] + scanner * scanners[rng.integers(3, size=len(writers))] + noise)
    return np.float32(vectors @ vectors.T), writers


def mean_ap(scores, writers):
    return rank_matches(scores, writers).average_precision().mean()


def test_whitening_a_gram_matrix_equals_whitening_the_vectors():
    vectors = np.float32(normalize(np.random.default_rng(0).normal(0.3, 1, (12, 40))))
    centred = normalize(vectors - vectors.sum(axis=0) / 13)
    whitened = fit_whitening(np.zeros(40, np.float32), 2**0.5 * centred).apply(centred)
    np.testing.assert_allclose(Adaptation(vectors @ vectors.T, 2).whitened, whitened @ whitened.T, atol=1e-4)


def test_group_cosines_equal_those_of_whitened_means():
    vectors, groups = (
        np.float32(normalize(np.random.default_rng(0).normal(size=(7, 9)))),
        np.array([0, 1, 0, 2, 1, 1, 3]),
    )
    means = np.array([vectors[groups == group].mean(axis=0) for group in range(4)])
    whitened = fit_whitening(np.zeros(9, np.float32), WITHIN**0.5 * (vectors - means[groups])).apply(means)
    members = csr_array(np.eye(4, dtype=np.float32)[groups].T)
    np.testing.assert_allclose(_group_cosines(vectors @ vectors.T, members, groups), whitened @ whitened.T, atol=1e-4)


def test_adapting_discounts_the_scanner():
    cosines, writers = collection([2] * 60, 0, hand=0.5, scanner=0.5)
    assert mean_ap(adapt(cosines, Traits.usual(0 * cosines[0])), writers) > mean_ap(cosines, writers) + 0.1


def test_reranking_finds_weak_matches_through_strong_ones():
    cosines, writers = collection([6] * 40, 0)
    assert mean_ap(rerank(cosines, Traits.usual(0 * cosines[0])), writers) > mean_ap(cosines, writers) + 0.02


@pytest.mark.parametrize("sizes", [[2] * 80, [4] * 5 + [1] * 100, [4] * 5, [40] + [2] * 10, [2, 1], [2] * 3])
def test_reranking_does_not_hurt(sizes):
    changes = [
        mean_ap(rerank(cosines, Traits.usual(0 * cosines[0])), writers) - mean_ap(cosines, writers)
        for cosines, writers in (collection(sizes, seed, hand=0.4) for seed in range(5))
    ]
    assert np.mean(changes) > -0.003


def test_identical_pages_give_finite_scores():
    assert np.isfinite(rerank(np.ones((8, 8), np.float32), Traits.usual(np.zeros(8)))).all()


def test_the_bridge_lifts_a_match_in_another_script_over_a_stranger_in_the_same():
    cosines, places = np.array([[1, 0.3, 0.4], [0.3, 1, 0], [0.4, 0, 1]]), np.array([0, 0.8, 0])
    assert np.argsort(-rerank(cosines, Traits.usual(places))[0]).tolist() == [0, 1, 2]
