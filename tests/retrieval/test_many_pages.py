"""What stands in for the matrix of all pairs, against that matrix."""

import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from writer_features.retrieval import metrics, pools
from writer_features.retrieval.adaptation import adapt
from writer_features.retrieval.cohort import Cohort, Query
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.fusion import Gallery
from writer_features.retrieval.metrics import rank_matches
from writer_features.retrieval.rerank import rerank
from writer_features.scoring.clustering import find_hands
from writer_features.scoring.evidence import EvidenceModel


def gallery(writers, each, *, hand, length=1500):
    """In shuffled order: a writer's part, noise, and a part that one of three scanners adds."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(writers), each))
    hands, scanners, noise = (rng.normal(size=(n, length)) for n in (writers, 3, len(labels)))
    vectors = normalize(hand * hands[labels] + 0.15 * scanners[rng.integers(3, size=len(labels))] + noise)
    traits = Traits.usual(np.float32(0.3 * rng.random(len(labels))))
    return Gallery({"only": np.float32(vectors)}, {"only": 1}, traits), labels


def score(pages, query, cohort, outsiders=()):
    vectors = pages.vectors["only"]
    asked = Query(vectors[query], Cohort(vectors[cohort], 0.5), cohort == query)
    return asked.score(vectors[list(outsiders)], pages.traits.take([query]), pages.traits.take([*cohort, *outsiders]))[
        1
    ]


@pytest.mark.parametrize("writers", [8, 60])
def test_a_query_scores_as_if_it_had_joined(writers):
    pages, _ = gallery(writers, 3, hand=0.5)
    everyone = np.arange(3 * writers)
    expected = adapt(pages.cosines(slice(None)), pages.traits)[0, 1:]
    np.testing.assert_allclose(score(pages, 0, everyone)[1:], expected, atol=1e-3)
    np.testing.assert_allclose(score(pages, 0, everyone[1:]), expected, atol=0.3, rtol=0.08)


def test_outsiders_score_about_as_members_do():
    pages, labels = gallery(100, 4, hand=0.5)
    expected = adapt(pages.cosines(slice(None)), pages.traits)[0, 1:]
    found, matches = score(pages, 0, np.arange(1, 100), range(100, 400)), labels[1:] == labels[0]
    assert matches[99:].any() and np.corrcoef(found, expected)[0, 1] > 0.9
    np.testing.assert_allclose(found[matches], expected[matches], rtol=0.2)


def test_reranking_in_pools_keeps_most_of_its_gain(monkeypatch):
    pages, labels = gallery(150, 6, hand=0.33)
    (whole,) = pools.rescore(pages, [rerank])
    monkeypatch.setattr(pools, "POOL", 400)
    (pooled,) = pools.rescore(pages, [rerank])
    strict, whole, pooled = (rank_matches(s, labels).average_precision().mean() for s in (pages.strict, whole, pooled))
    assert whole > strict + 0.05 and pooled - strict > 0.7 * (whole - strict)


def test_hands_are_found_across_pools(monkeypatch):
    pages, labels = gallery(100, 5, hand=0.7)
    monkeypatch.setattr(pools, "POOL", 80)  # Too small for any core to be sure of a whole hand.
    assert adjusted_rand_score(labels, find_hands(pages, EvidenceModel())) > 0.95


def test_no_matrix_of_all_pairs_is_held(monkeypatch):
    pages, labels = gallery(750, 4, hand=1, length=100)
    monkeypatch.setattr(pools, "POOL", 200)
    monkeypatch.setattr(metrics, "BLOCK", 2**17)
    rank_matches(pages.strict, labels)  # Compiling takes memory too.
    tracemalloc.start()
    rank_matches(pools.rescore(pages, [rerank])[0], labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 3000**2 / 2
