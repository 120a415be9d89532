import numpy as np
import pytest
from sklearn.preprocessing import normalize

from writer_features.retrieval import hashing
from writer_features.retrieval.hashing import BITS, HashIndex, project, sign_hashes


@pytest.fixture(scope="module")
def random_hashes():
    """More than are counted at a time, and the last tile not full."""
    return np.random.default_rng(0).integers(256, size=(64 * hashing.WORDS + 3001, BITS // 8), dtype=np.uint8)


@pytest.mark.parametrize("length", [2048, 25_728, 40_000])
def test_differing_bits_tell_the_angle(length):
    first, noise = normalize(np.random.default_rng(0).normal(size=(2, length)))
    pair = sign_hashes(project(np.float32([first, 0.5 * first + 0.75**0.5 * noise])))
    assert np.bitwise_count(pair[0] ^ pair[1]).sum() / BITS == pytest.approx(60 / 180, abs=0.025)


def test_stored_hashes_keep_their_meaning():
    assert sign_hashes(project(np.float32(np.arange(9000) % 7 - 3)))[:6].tolist() == [148, 201, 162, 210, 248, 176]


@pytest.mark.parametrize("threads", [1, 3])
def test_counting_by_planes_equals_counting_by_pages(random_hashes, threads):
    rng = np.random.default_rng(1)
    index = HashIndex(random_hashes, rng.random(len(random_hashes), np.float32), threads=threads)
    chosen, flipped = rng.permutation(BITS)[:504], rng.random(504) < 0.5
    leads = index._leads(chosen, ~flipped)
    bits = random_hashes[:, chosen // 8][index.order] >> np.uint8(chosen % 8) & 1
    np.testing.assert_array_equal(leads.ravel()[: len(bits)], (bits != flipped).sum(axis=1) - 252)


def test_a_small_index_is_searched_exactly(random_hashes):
    few, query = random_hashes[:500], np.random.default_rng(1).normal(size=BITS)
    distances = np.bitwise_count(few ^ sign_hashes(query)).sum(axis=1)
    found = HashIndex(few, np.zeros(500, np.float32)).shortlist(query, 0, 20)
    assert sorted(distances[found]) == sorted(distances)[:20]


def test_screening_keeps_weak_matches_also_across_the_bridge(random_hashes, monkeypatch):
    monkeypatch.setattr(hashing, "CHECKED", 1000)
    rng, planted, stored = np.random.default_rng(1), [0, 7000, len(random_hashes) - 1], random_hashes.copy()
    query, places = rng.normal(size=BITS), np.zeros(len(stored), np.float32)
    stored[planted] = sign_hashes(np.array([[0.15], [0.09], [0.15]]) * query + rng.normal(size=(3, BITS)))
    places[5000:9000] = 1
    assert set(planted) <= set(HashIndex(stored, places).shortlist(query, 0, 10))
