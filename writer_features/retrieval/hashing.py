"""Sign-projection hashing of page vectors (Charikar 2002), and a shortlist from millions by Hamming distance.

Page vectors are all but orthogonal, so trees and graphs find no short cut. This reads less of each hash instead.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np

from writer_features.compilation import kernel
from writer_features.retrieval.correction import bridge

BITS = 7680  # The index holds each hash twice, in under 2 KB.
TERMS = 4  # Entries of a vector that make one bit, at the least.
SCREENED = 360  # Bits that are read of every hash. A multiple of 8, below 2 ** LEVELS.
CHECKED = 8000  # Hashes that are then read whole.
MOST_THREADS = 4  # More would only wait for the memory.
LEVELS = 9
TILE = 4096  # Pages, which take 64 words of each plane.
BAND = TILE // 16  # Pages that are read out together, and share a bridge while they are screened.
WORDS = 17 * 64  # Of each plane at a time. No power of two, at which all would compete for one place in the cache.


def project(vectors: np.ndarray) -> np.ndarray:
    """A fixed and sparse random projection, which roughly keeps angles.

    Parameters
    ----------
    vectors : (…, d) ndarray

    Returns
    -------
    (…, BITS) ndarray

    References
    ----------
    Charikar (2002). Similarity estimation techniques from rounding algorithms. STOC.
    """
    entries, signs = _projection(vectors.shape[-1])
    return (vectors.take(entries, axis=-1) * signs).sum(axis=-2)


def sign_hashes(projected: np.ndarray) -> np.ndarray:
    """The signs, as uint8.

    >>> sign_hashes(np.array([1, -1, 2, 0, 0, 0, 0, 0])).tolist()
    [5]
    """
    return np.packbits(projected > 0, axis=-1, bitorder="little")


class HashIndex:
    """(n, BITS / 8) hashes by page, and once more by bit, so that a query can read only some bits of them all."""

    def __init__(self, hashes: np.ndarray, places: np.ndarray, *, threads: int = 1) -> None:
        self.hashes, self.places, self.threads = hashes, places, min(threads, MOST_THREADS)
        self.helpers = ThreadPoolExecutor(MOST_THREADS - 1)
        self.order = np.argsort(places, kind="stable").astype(np.int32)  # Of the pages in the planes.
        self.planes = np.empty((BITS, -(-len(hashes) // TILE) * 64), np.uint64)
        self._in_parts(_transpose, self.planes.shape[1], hashes.view(np.uint64), self.order, self.planes)

    def shortlist(self, projected: np.ndarray, place: float, count: int) -> np.ndarray:
        """The rows of about the `count` hashes that agree most with a projected vector, the bridge included."""
        rows = self._screen(projected, place, max(CHECKED, 10 * count))
        differing, asked = np.empty(len(rows), np.float32), sign_hashes(projected).view(np.uint64)
        self._in_parts(_hamming_distances, len(rows), self.hashes.view(np.uint64), rows, asked, differing)
        scores = (BITS // 2 - differing) * bridge(self.places[rows], np.array(place))
        return rows[np.argpartition(-scores, count)[:count]] if len(rows) > count else rows

    def _screen(self, projected: np.ndarray, place: float, count: int) -> np.ndarray:
        """About `count` rows, or more."""
        if len(self.hashes) <= 2 * count:
            return np.arange(len(self.hashes))
        strongest = np.argpartition(-np.abs(projected), SCREENED)[:SCREENED]
        bridges = bridge(self.places[self.order[::BAND], None], np.array(place))
        leads = self._leads(strongest, projected[strongest] > 0)[: len(bridges)]
        sample = (leads[:, :: max(1, count // 250)] * bridges).ravel()
        above = -(-count * len(sample) // leads.size)
        cut = np.partition(sample, -above)[-above]
        passed = np.flatnonzero(leads >= np.round(cut / bridges).astype(np.int16))
        return np.sort(self.order[passed[passed < len(self.order)]])

    def _leads(self, bits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """(bands, BAND) for each page in `order`: how many more than half of these bits are as wanted."""
        leads, flips = np.empty((self.planes.shape[1] // 4, BAND), np.int16), np.where(wanted, 0, -1).astype(np.uint64)
        self._in_parts(_count_agreements, self.planes.shape[1] // 64, self.planes, bits, flips, leads)
        return leads

    def _in_parts(self, kernel: Callable[..., None], count: int, *arrays: np.ndarray) -> None:
        ends = np.linspace(0, count, self.threads + 1, dtype=int)
        others = self.helpers.map(partial(kernel, *arrays), ends[1:-1], ends[2:])
        kernel(*arrays, ends[0], ends[1])
        list(others)


@cache
def _projection(length: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.RandomState(0)  # Stored hashes depend on it, and only this generator's stream never changes.
    shape = max(TERMS, -(-length // BITS)), BITS
    return rng.permutation(shape[0] * BITS).reshape(shape) % length, rng.choice(np.array([-1, 1], np.float32), shape)


@kernel(nogil=True)
def _transpose(hashes: np.ndarray, order: np.ndarray, planes: np.ndarray, begin: int, end: int) -> None:
    """Fill some words of the planes by mirroring squares of 64 × 64 bits, with the pages as they are read out."""
    squares = np.empty((64, hashes.shape[1]), np.uint64)
    for word in range(begin, end):
        for bit in range(64):
            page = order[min(word // 64 * TILE + bit % 16 * BAND + word % 64 * 4 + bit // 16, len(order) - 1)]
            for column in range(hashes.shape[1]):
                squares[bit, column] = hashes[page, column]
        mask = np.uint64(2**32 - 1)
        for span in (32, 16, 8, 4, 2, 1):
            for bit in range(64):
                if not bit & span:
                    upper, lower = squares[bit], squares[bit + span]
                    for column in range(len(upper)):
                        swapped = (upper[column] >> np.uint64(span) ^ lower[column]) & mask
                        upper[column] ^= swapped << np.uint64(span)
                        lower[column] ^= swapped
            mask ^= mask << np.uint64(span // 2)
        for column, bit in np.ndindex(hashes.shape[1], 64):
            planes[64 * column + bit, word] = squares[bit, column]


@kernel(inline="always")
def _add(a: np.uint64, b: np.uint64, c: np.uint64) -> tuple[np.uint64, np.uint64]:
    """64 full adders side by side: the sums and the carries."""
    return a ^ b ^ c, a & b | (a ^ b) & c


@kernel(nogil=True)
def _count_agreements(
    planes: np.ndarray, chosen: np.ndarray, flips: np.ndarray, leads: np.ndarray, begin: int, end: int
) -> None:
    """Fill the `leads` of some tiles, adding eight planes at a time as Harley and Seal do."""
    # Every page's count, a binary digit after another. In one row, so that the compiler vectorizes the loops.
    digits = np.empty(LEVELS * WORDS, np.uint64)
    quarters, flat = digits.view(np.uint16), planes.ravel()
    for start in range(64 * begin, 64 * end, WORDS):
        words, digits[:] = min(WORDS, 64 * end - start), 0
        for first in range(0, len(chosen), 8):
            a, b, c, d, e, f, g, h = chosen[first : first + 8] * planes.shape[1] + start
            i, j, k, m, n, o, p, q = flips[first : first + 8]
            for word in range(words):
                ones, two = _add(digits[word], flat[np.uint64(a + word)] ^ i, flat[np.uint64(b + word)] ^ j)
                ones, other_two = _add(ones, flat[np.uint64(c + word)] ^ k, flat[np.uint64(d + word)] ^ m)
                twos, four = _add(digits[WORDS + word], two, other_two)
                ones, two = _add(ones, flat[np.uint64(e + word)] ^ n, flat[np.uint64(f + word)] ^ o)
                digits[word], other_two = _add(ones, flat[np.uint64(g + word)] ^ p, flat[np.uint64(h + word)] ^ q)
                digits[WORDS + word], other_four = _add(twos, two, other_two)
                digits[2 * WORDS + word], carry = _add(digits[2 * WORDS + word], four, other_four)
                for level in range(3, LEVELS):
                    digits[level * WORDS + word], carry = _add(digits[level * WORDS + word], carry, np.uint64(0))
        for band in range(words // 4):
            tile, bit, out = quarters[band // 16 * BAND :], band % 16, leads[start // 4 + band]
            for page in range(BAND):
                count = np.uint16(0)
                for level in range(LEVELS):
                    count = np.uint16(count | (tile[level * 4 * WORDS + page] >> bit & 1) << level)
                out[page] = count - len(chosen) // 2


@kernel(nogil=True)
def _hamming_distances(
    hashes: np.ndarray, rows: np.ndarray, query: np.ndarray, distances: np.ndarray, begin: int, end: int
) -> None:
    for first in range(begin, end, 16):
        batch = range(first, min(first + 16, end))
        for column in range(0, len(query), 8):  # Touching many hashes at once has them fetched side by side.
            for place in batch:
                distances[place] = np.uint8(hashes[rows[place], column])
        for place in batch:
            total = np.uint64(0)
            for column in range(len(query)):
                total += _bit_count(hashes[rows[place], column] ^ query[column])
            distances[place] = total


@kernel(inline="always")
def _bit_count(word: np.uint64) -> np.uint64:
    """The compiler knows these steps, and puts the processor's own instruction in their place."""
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return word * np.uint64(0x0101010101010101) >> np.uint64(56)
