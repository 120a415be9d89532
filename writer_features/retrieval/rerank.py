"""Adapt similarities to the collection that is searched, and re-rank by the hands that it seems to hold.

Neither step knows a label or how many pages a writer has. Scores are counted in deviations of the
collection's own unrelated pairs, so one rule serves every collection.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from writer_features.retrieval.fusion import bridge

FEWEST_GROUPS = 5  # Fewer say nothing about what unrelated pages look like.
ROUNDS = 6
DECAY = 0.7  # Each round counts less than the one before, since its joins are less sure.
WITHIN = 10  # How strongly the differences within groups are damped.
RIVALRY = 0.2  # The share of each side's best score that a pair gives up: one with a sure match needs no other.
# Deviations that a cosine of 1 adds. Whitening takes a hand that fills much of the collection for
# background, and this keeps its pages together.
ANCHOR = 20
CONVINCING = 6.5
ONE_HAND = 4  # Lower, because pages that are joined must also be each other's nearest.

Judge = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # Of the groups' cosines, places and sizes.


def adapt(cosines: np.ndarray, places: np.ndarray, *, strength: float = 0.5) -> np.ndarray:
    """(n, n) scores after centring and whitening on the n pages themselves."""
    enough = len(cosines) >= FEWEST_GROUPS
    return (_standing_out(cosines, places, strength=strength) if enough else 0) + _anchor(cosines, places)


def rerank(cosines: np.ndarray, places: np.ndarray, *, strength: float = 0.5) -> np.ndarray:
    """(n, n) scores: a mean over rounds, in each of which sure matches are joined.

    A joined group is a better sample of its hand than any one page, and so finds matches that they miss.
    `places` are the pages' places for `bridge`.

    >>> pages = np.repeat(np.eye(6, 30), 2, axis=0) + np.eye(12, 30, 6)
    >>> scores = rerank(pages @ pages.T / 2, np.zeros(12))
    >>> np.argsort(-scores[4])[:2].tolist()
    [4, 5]
    """

    def judge(between: np.ndarray, middles: np.ndarray, _sizes: np.ndarray) -> np.ndarray:
        return _standing_out(between, middles, strength=strength)

    total, count = np.zeros_like(cosines), 0.0
    rounds = _rounds(cosines, places, judge, _chance_level)
    for number, (deviations, groups, _) in enumerate(islice(rounds, ROUNDS)):
        total += DECAY**number * deviations[np.ix_(groups, groups)]
        count += DECAY**number
    return total / max(count, 1) + _anchor(cosines, places)


def conviction(cosines: np.ndarray, places: np.ndarray, *, strength: float = 0.5) -> np.ndarray:
    """(n, n) scores that say "one hand" above `CONVINCING`, in a collection of any size.

    Ranking can afford a wrong join, and a verdict cannot. Deviations alone overrate look-alikes in a large
    collection, and the whitened cosine alone does in a small one, so this is the mean of the two.
    """
    whitened = _whitened(cosines, strength)
    pairs = whitened[np.triu_indices(len(whitened), 1)]
    middle = np.median(pairs)  # In a small collection, too many pairs are matches for a clipped mean.
    deviations = _in_deviations(whitened, middle, max(1.48 * float(np.median(np.abs(pairs - middle))), 1e-6))
    return (deviations + 30 * whitened) / 2 * bridge(places, places)


def find_hands(cosines: np.ndarray, places: np.ndarray, *, strength: float = 0.5) -> np.ndarray:
    """The number of each page's group, once no two groups are alike enough to join."""

    def judge(between: np.ndarray, middles: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        # The means of large groups are free of noise, so mere look-alikes score high, and must score higher.
        return conviction(between, middles, strength=strength) / np.minimum(sizes, sizes[:, None]) ** 0.6

    rounds = _rounds(cosines, places, judge, lambda _: ONE_HAND)
    groups = np.arange(len(cosines))
    for _, _, joined in rounds:
        groups = joined
    return groups


def _standing_out(cosines: np.ndarray, places: np.ndarray, *, strength: float) -> np.ndarray:
    """How far each pair's score lies above those of unrelated pairs, in their deviations."""
    whitened = _whitened(cosines, strength)
    pairs = whitened[np.triu_indices(len(whitened), 1)]
    middle, spread = pairs.mean(), 1.0
    for _ in range(4):
        spread = max(float(np.sqrt(np.minimum((pairs - middle) ** 2, 9 * spread**2).mean())), 1e-6)
        middle = pairs.clip(middle - 3 * spread, middle + 3 * spread).mean()
    return _in_deviations(whitened, middle, spread) * bridge(places, places)


def _chance_level(count: int) -> float:
    """A little more than the best of `count` unrelated pages would score, in deviations."""
    return max(3.5, float(np.sqrt(2 * np.log(count))) + 0.6)


def _anchor(cosines: np.ndarray, places: np.ndarray) -> np.ndarray:
    return ANCHOR * cosines * bridge(places, places)


def _rounds(
    cosines: np.ndarray, places: np.ndarray, judge: Judge, level: Callable[[int], float]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each round: the scores between groups, and the group of each page before and after its joins.

    Pages start alone. Two groups join if each is the other's nearest, and `judge` puts them above `level`.
    """
    groups = np.arange(len(cosines))
    while (count := groups.max() + 1) >= FEWEST_GROUPS:
        members = csr_array((np.ones(len(groups), cosines.dtype), (groups, np.arange(len(groups)))))
        sizes = members.sum(axis=1)
        scores = judge(_group_cosines(cosines, members, groups), members @ places / sizes, sizes)
        own = np.arange(count)
        others = np.where(own[:, None] == own, -np.inf, scores)
        nearest, best = others.argmax(axis=1), others.max(axis=1)
        joins = (nearest[nearest] == own) & (best > level(count))
        joined = np.unique(np.where(joins, np.minimum(nearest, own), own), return_inverse=True)[1][groups]
        yield scores - RIVALRY * (best + best[:, None]) * (own[:, None] != own), groups, joined
        if not joins.any():
            return
        groups = joined


def _group_cosines(cosines: np.ndarray, members: csr_array, groups: np.ndarray) -> np.ndarray:
    """Between the groups' means, with the directions damped in which the pages of a group differ.

    That is what fitting learns from labelled writers, learned here from the collection's own.
    """
    sizes = members.sum(axis=1)[:, None]
    to_means = members @ cosines / sizes  # (groups, pages)
    gram = members @ to_means.T / sizes
    joined = np.flatnonzero(sizes[groups, 0] > 1)
    own = groups[joined]
    to_deviations = to_means[:, joined] - gram[:, own]
    scatter = cosines[np.ix_(joined, joined)] - to_means[np.ix_(own, joined)].T - to_deviations[own]
    ridge = np.eye(len(joined), dtype=cosines.dtype) / WITHIN
    return _normalized(gram - to_deviations @ np.linalg.solve(scatter + ridge, to_deviations.T))


def _normalized(gram: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-12))
    return gram / lengths / lengths[:, None]


def _whitened(cosines: np.ndarray, strength: float) -> np.ndarray:
    """`encoding.whitening` fitted on the vectors themselves, which turns their Gram matrix G into I − (I + sG)⁻¹."""
    count = len(cosines)
    to_mean = cosines.sum(axis=1) / (count + 1)  # The origin counts as one more, which steadies a small set.
    centred = _normalized(cosines - to_mean - to_mean[:, None] + to_mean.sum() / (count + 1))
    identity = np.eye(count, dtype=cosines.dtype)
    return _normalized(identity - np.linalg.inv(identity + strength * centred))


def _in_deviations(scores: np.ndarray, middle: float, spread: float) -> np.ndarray:
    """Each score in the spread of its two pages' other scores. Matches are clipped, so they do not widen it."""
    squares = np.minimum((scores - middle) ** 2, 9 * spread**2)
    # Five pairs of the overall spread steady the estimate in a small set.
    own = ((squares.sum(axis=1) - squares.diagonal() + 5 * spread**2) / (len(scores) + 4)) ** 0.25
    return (scores - middle) / own / own[:, None]
