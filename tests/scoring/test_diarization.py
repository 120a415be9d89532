from itertools import product

import numpy as np
import pytest

from writer_features.encoding.fisher import unit_length
from writer_features.retrieval.correction import Traits
from writer_features.retrieval.fusion import Gallery
from writer_features.scoring.diarization import LineSimilarities, divide_lines, forward_backward
from writer_features.scoring.evidence import EvidenceModel
from writer_features.scoring.sequence import follow_hands


def page(writers, seed=0, letters=20):
    """Each half of a line is a common part, its writer's part and noise."""
    rng = np.random.default_rng(seed)
    parts = unit_length(rng.normal(size=(10, 2000)))
    halves = parts[-1] + parts[writers][:, None] + 1.5 * unit_length(rng.normal(size=(len(writers), 2, 2000)))
    return LineSimilarities(unit_length(halves), np.full((len(writers), 2), letters, float))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "writers", [[0] * 9, [0] * 6 + [1] * 3, [0, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1, 1, 0], [0, 0, 0, 0, 1, 1, 1, 2, 2]]
)
def test_the_hands_are_found_without_their_number(writers, seed):
    hands, confidence = divide_lines(page(writers, seed), lambda *_: -2)
    assert hands.tolist() == writers and confidence.min() > 0.8


def test_a_contrast_alone_makes_no_hand_but_leaves_a_doubt():
    hands, confidence = divide_lines(page([0] * 6 + [1] * 2), lambda *_: 0.2)
    assert not hands.any() and confidence[6:].max() < 0.62 < confidence[:6].min()


def test_a_few_letters_are_no_hand():
    assert not divide_lines(page([0] * 12 + [1], letters=6), lambda *_: -2)[0].any()


def test_the_strangest_run_is_the_best_of_all_runs():
    similarities, lines = page([0, 1, 1, 0, 2, 0, 0]), np.arange(7) != 3
    runs = [lines & (np.arange(7) >= a) & (np.arange(7) < b) for a in range(1, 7) for b in range(a + 1, 8)]
    expected = max(similarities.contrast(run, lines & ~run) for run in runs if run.any())
    assert similarities.strangest_run(lines)[1] == pytest.approx(expected)


def test_posteriors_equal_the_sum_over_all_paths():
    likelihoods, expected = np.random.default_rng(0).random((4, 3)), np.zeros((4, 3))
    for path in product(range(3), repeat=4):
        expected[range(4), path] += likelihoods[range(4), path].prod() * np.where(np.diff(path), 0.1, 0.8).prod()
    assert forward_backward(np.log(likelihoods), 0.2) == pytest.approx(expected / expected.sum(axis=1)[:, None])


def follow(writers, cosine, pages=None):
    """Samples of one writer are equal, and those of writers 0 and 1 have this cosine."""
    vectors = np.eye(20, dtype=np.float32)
    vectors[1, :2] = cosine, (1 - cosine**2) ** 0.5
    traits = Traits.usual(np.zeros(len(writers)))._replace(reliability=np.ones(len(writers)))
    gallery = Gallery({"all": vectors[writers]}, {"all": 1}, traits)
    return follow_hands(gallery, EvidenceModel(), np.arange(len(writers)) if pages is None else np.array(pages))


def test_a_hand_returns_and_a_strange_leaf_is_seen():
    found = follow([0, 0, 0, 2, 2, 2, 0, 0, 1, 0, 0], cosine=0.1)
    assert found.hands.tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 2, 0, 0]
    assert np.flatnonzero(found.changes > 0.5).tolist() == [3, 6, 8, 9]


def test_order_settles_a_doubt_in_a_volume_but_not_among_loose_sheets():
    # The threshold is 0.37, so the evidence is 2 to 1 against one hand.
    assert not follow([0] * 6 + [1] + [0] * 6, cosine=0.315).hands.any()
    assert follow([0, 1, 2, 3, 4, 5], cosine=0.315).hands.tolist() == [0, 1, 2, 3, 4, 5]


def test_order_never_joins_two_hands_of_one_page():
    found = follow([0] * 8 + [1, 1], cosine=0.315, pages=[*range(8), 7, 8])
    assert found.hands.tolist() == [0] * 8 + [1, 1]
