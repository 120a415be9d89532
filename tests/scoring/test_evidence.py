"""The score, the three answers and the hands, on vectors whose true make-up is known."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from writer_features.retrieval.correction import Traits, spearman_brown
from writer_features.retrieval.fusion import Gallery
from writer_features.scoring import clustering
from writer_features.scoring.decision import decide, decide_pair, gather_candidates
from writer_features.scoring.evidence import EvidenceModel, evidence_scores

MODEL = EvidenceModel(threshold=0.4, slope=8, half_letters=10)


def pages(writers, *, noise=1.0, common=0.0, hands=None):
    """Each page is a part that all share, its writer's part, and the noise of its two halves."""
    rng, count = np.random.default_rng(0), len(writers)
    own = rng.normal(size=(max(writers) + 1, 20_000))
    own = own if hands is None else normalize(hands) @ own[: len(hands[0])]
    signal = common**0.5 * rng.normal(size=20_000) + (1 - common) ** 0.5 * own[writers]
    first, second = signal + np.reshape(noise, (-1, 1)) * rng.normal(size=(2, count, 20_000))
    reliability = spearman_brown(np.vecdot(normalize(first), normalize(second)))
    traits = Traits(np.zeros(count), reliability, np.full(count, common), np.full(count, 200))
    return Gallery({"only": np.float32(normalize(first + second))}, {"only": 1}, traits)


@pytest.mark.parametrize("common", [0, 0.5])
def test_the_score_depends_on_neither_noise_nor_what_all_share(common):
    gallery = pages([0, 0, 0, 1, 1], noise=[0.5, 0.5, 2, 0.5, 2], common=common)
    scores = evidence_scores(gallery.cosines(slice(0, 1))[0], gallery.traits.take([0]), gallery.traits)
    np.testing.assert_allclose(scores[1:], [1 - common, 1 - common, 0, 0], atol=0.07)


def test_a_ratio_worked_by_hand():
    first, second = (Traits(*np.array([[0], [r], [k], [n]])) for r, k, n in [(0.25, 0.04, 40), (0.64, 0.25, 90)])
    # 0.4 / (0.5 × 0.8) − 0.2 × 0.5 = 0.9, t = 0.8 × 0.9, and 8 × t × (0.9 − 0.4 t) = 3.52512.
    assert MODEL.log_ratios(np.array([0.4]), first, second) == pytest.approx(3.52512)


def decision(scores, writers=None, *, letters=200, query_letters=200):
    writers = writers or [None] * len(scores)
    candidates = gather_candidates(MODEL, np.array(scores), np.full(len(scores), letters), writers, query_letters)
    return decide(candidates, len(candidates), query_letters)


def test_one_page_is_enough_for_each_of_the_three_answers():
    assert [decision([score]) for score in (0.8, 0.4, 0)] == ["match", "unsure", "none"]


@pytest.mark.parametrize("score", [0, 1])
def test_too_little_writing_on_either_side_is_unsure(score):
    assert decision([score], query_letters=20) == decision([score], letters=20) == "unsure"


def test_short_pages_of_one_writer_count_together():
    assert decision([0.7] * 4, letters=20) == "unsure"
    assert decision([0.7] * 4, ["Ann"] * 4, letters=20) == "match"


def test_many_candidates_need_more_evidence():
    assert (decision([0.55, 0]), decision([0.55] + [0] * 999)) == ("match", "unsure")


def test_two_named_writers_that_fit_alike_are_unsure_and_two_unnamed_pages_are_not():
    assert (decision([0.8, 0.8], ["Ann", "Bob"]), decision([0.8, 0.8])) == ("unsure", "match")


@pytest.mark.parametrize("writers", [[0], [0] * 20, [0] * 14 + [1] * 8, [0, 1], [*range(10), 9]])
def test_hands_are_found_whatever_else_the_collection_holds(writers):
    assert clustering.find_hands(pages(writers), MODEL).tolist() == writers


def test_hands_that_are_nearly_one_are_named_and_strictness_joins_or_parts_them():
    gallery = pages([0, 0, 1, 1, 2, 2], hands=[[1, 0, 0], [0.36, 0.93, 0], [0, 0, 1]])
    hands = clustering.find_hands(gallery, MODEL)
    placement = clustering.place_pages(gallery, MODEL, hands)
    assert [pair[:2] for pair in clustering.near_hands(gallery, MODEL, hands, placement)] == [(0, 1)]
    assert [clustering.find_hands(gallery, MODEL, strictness).max() + 1 for strictness in (-1, 0, 6)] == [2, 3, 6]


def test_a_page_between_two_hands_has_the_least_sure_place():
    gallery = pages([0, 0, 1, 1, 2], hands=[[1, 0], [0, 1], [1, 1]])
    confidence = clustering.place_pages(gallery, MODEL, clustering.find_hands(gallery, MODEL)).confidence
    assert confidence[:4].min() > 0.95 and 0.3 < confidence[4] < 0.7


def test_labels_join_and_part_hands_and_take_unlabelled_pages_along():
    gallery, writers = pages([0, 0, 0, 1, 1, 2]), ["Ann", "Bob", None, "Ann", None, None]
    first, second, third, *rest = clustering.follow_labels(gallery, MODEL, np.array([0, 0, 0, 1, 1, 2]), writers)
    assert first != second and third in (first, second) and rest == [first, first, 2]


def test_in_unfamiliar_writing_a_match_needs_more_and_none_does_not_come_sooner():
    familiar = Traits.usual(np.zeros(1))
    caution = MODEL.caution(familiar._replace(commonness=np.array([0.1])), familiar)[0]
    assert MODEL.caution(familiar, familiar)[0] == 0 and caution == pytest.approx(8 * 0.22)
    assert [decide_pair(ratio, 200, 200, caution) for ratio in (3, 1, 0, -1)] == ["match", "unsure", "unsure", "none"]
