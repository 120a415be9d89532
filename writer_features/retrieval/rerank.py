"""Adapt similarities to the collection that is searched, and re-rank by the hands that it seems to hold.

Neither step knows a label or how many pages a writer has. Scores are counted in deviations of the
collection's own unrelated pairs, so one rule serves every collection.
"""

from collections.abc import Iterator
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


def adapt(cosines: np.ndarray, places: np.ndarray, *, strength: float = 0.5) -> np.ndarray:
    """(n, n) scores of at most 1, after centring and whitening on the n pages themselves."""
    return rerank(cosines, places, strength=strength, rounds=1)


def rerank(cosines: np.ndarray, places: np.ndarray, *, strength: float = 0.5, rounds: int = ROUNDS) -> np.ndarray:
    """(n, n) scores of at most 1: a mean over rounds, in each of which sure matches are joined.

    A joined group is a better sample of its hand than any one page, and so finds matches that they miss.
    `places` are the pages' places for `bridge`.

    >>> pages = np.repeat(np.eye(6, 30), 2, axis=0) + np.eye(12, 30, 6)
    >>> scores = rerank(pages @ pages.T / 2, np.zeros(12))
    >>> np.argsort(-scores[4])[:2].tolist()
    [4, 5]
    """
    total, count = np.zeros_like(cosines), 0.0
    for number, (deviations, groups) in enumerate(islice(_rounds(cosines, places, strength), rounds)):
        total += DECAY**number * deviations[np.ix_(groups, groups)]
        count += DECAY**number
    scores = total / max(count, 1) + ANCHOR * cosines * bridge(places, places)
    return scores / scores.max()


def _rounds(cosines: np.ndarray, places: np.ndarray, strength: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each round, the scores between groups and the group of each page. Pages start alone."""
    groups = np.arange(len(cosines))
    while (count := groups.max() + 1) >= FEWEST_GROUPS:
        members = csr_array((np.ones(len(groups), cosines.dtype), (groups, np.arange(len(groups)))))
        deviations = _in_deviations(_whitened(_group_cosines(cosines, members, groups), strength))
        middles = members @ places / members.sum(axis=1)
        deviations *= bridge(middles, middles)
        own = np.arange(count)
        others = np.where(own[:, None] == own, -np.inf, deviations)
        nearest, best = others.argmax(axis=1), others.max(axis=1)
        yield deviations - RIVALRY * (best + best[:, None]) * (own[:, None] != own), groups
        # A little more than the best of as many unrelated pages would score.
        joins = (nearest[nearest] == own) & (best > max(3.5, np.sqrt(2 * np.log(count)) + 0.6))
        if not joins.any():
            return
        groups = np.unique(np.where(joins, np.minimum(nearest, own), own), return_inverse=True)[1][groups]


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


def _in_deviations(scores: np.ndarray) -> np.ndarray:
    """Each score in the spread of its two pages' other scores. Matches are clipped, so they do not widen it."""
    count = len(scores)
    pairs = scores[np.triu_indices(count, 1)]
    middle, spread = pairs.mean(), 1.0
    for _ in range(4):
        spread = max(float(np.sqrt(np.minimum((pairs - middle) ** 2, 9 * spread**2).mean())), 1e-6)
        middle = pairs.clip(middle - 3 * spread, middle + 3 * spread).mean()
    squares = np.minimum((scores - middle) ** 2, 9 * spread**2)
    # Five pairs of the overall spread steady the estimate in a small set.
    own = ((squares.sum(axis=1) - squares.diagonal() + 5 * spread**2) / (count + 4)) ** 0.25
    return (scores - middle) / own / own[:, None]
