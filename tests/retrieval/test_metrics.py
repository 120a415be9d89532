import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from writer_features.errors import DataError
from writer_features.retrieval import metrics
from writer_features.retrieval.fusion import fuse, search_weights, simplex_grid
from writer_features.retrieval.metrics import number_labels, rank_matches
from writer_features.retrieval.uncertainty import bootstrap_intervals, paired_p_values


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_scikit_learns(seed, monkeypatch):
    monkeypatch.setattr(metrics, "BLOCK", 500)
    rng = np.random.default_rng(seed)
    scores, writers, groups = rng.random((60, 60)), rng.integers(20, size=60), rng.integers(45, size=60)
    expected = {}
    for query in range(60):
        others = groups != groups[query]
        if (relevant := writers[others] == writers[query]).any():
            expected[query] = average_precision_score(relevant, scores[query, others])
    ranking = rank_matches(scores, writers, groups)
    assert dict(zip(ranking.queries, ranking.average_precision(), strict=True)) == pytest.approx(expected)


def test_top_n_worked_by_hand():
    places = np.array([0, 1, 5, 3, 20.0])  # The last is a distractor.
    ranking = rank_matches(-np.abs(places[:, None] - places), number_labels(["a", "a", "a", "b", None]))
    assert ranking.queries.tolist() == [0, 1, 2]
    assert ranking.ranks.tolist() == [1, 3, 1, 3, 2, 3]
    assert ranking.soft_top(1).tolist() == ranking.hard_top(1).tolist() == [1, 1, 0]
    assert ranking.soft_top(2).tolist() == [1, 1, 1]
    assert ranking.hard_top(2).tolist() == [0, 0, 0]
    assert np.isnan(ranking.hard_top(3)).all()
    assert (ranking.best_wrong.tolist(), ranking.worst_match.tolist()) == ([3, 3, 3], [2, 2, 0])


def test_ties_never_flatter():
    assert rank_matches(np.ones((6, 6)), np.repeat([0, 1, 2], 2)).ranks.tolist() == [5] * 6


def test_the_order_of_pages_changes_nothing_even_with_ties():
    rng = np.random.default_rng(0)
    scores, writers, order = rng.integers(3, size=(40, 40)), np.arange(40) // 4, rng.permutation(40)
    shuffled = rank_matches(scores[np.ix_(order, order)], writers[order]).average_precision()
    np.testing.assert_array_equal(shuffled, rank_matches(scores, writers).average_precision()[order])


def test_fused_dot_products_are_weighted_cosines():
    fused = fuse([np.float32([[1, 0], [0.6, 0.8]]), np.float32([[1], [-1]])], [0.75, 0.25])
    assert fused[0] @ fused[1] == pytest.approx(0.75 * 0.6 - 0.25)


def test_the_grid_covers_the_simplex_once():
    assert len(np.unique(simplex_grid(3, 20), axis=0)) == len(simplex_grid(3, 20)) == 231 + 1
    assert len(simplex_grid(4, 20)) == 1771
    np.testing.assert_allclose(simplex_grid(4, 20).sum(axis=1), 1)


def test_the_search_drops_a_misleading_source_and_breaks_ties_toward_equal_weights():
    writers = np.arange(12) // 2
    good = np.float32(writers[:, None] == writers)
    assert search_weights(np.array([good] * 3), writers).best.tolist() == [1 / 3] * 3
    assert search_weights(np.array([good, -2 * good]), writers).best.tolist() == [0.7, 0.3]


def test_intervals_count_writers_and_not_queries():
    hits = (np.arange(400) < 200).astype(float)[None]
    low, high = bootstrap_intervals(np.repeat(hits, 5, axis=1), np.arange(2000) // 5)[0]
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 400**0.5, rel=0.1)


def test_the_paired_test_matches_the_exact_sign_test():
    p_values = paired_p_values(np.array([[1.0] * 5, [0.0] * 5]), np.arange(5))
    assert p_values.tolist() == pytest.approx([2 / 2**5, 1], abs=0.01)


def test_nan_is_no_score():
    with pytest.raises(DataError, match="NaN"):
        rank_matches(np.full((4, 4), np.nan), np.array([0, 0, 1, 1]))
