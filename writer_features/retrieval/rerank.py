"""Adapt similarities to the collection that is searched, and re-rank by the hands that it seems to hold.

Neither step knows a label or how many pages a writer has. Scores are counted in deviations of the
collection's own unrelated pairs, so one threshold serves every collection.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

FEWEST_GROUPS = 5  # Fewer say nothing about what unrelated pages look like.
MOST_ROUNDS = 8
CERTAIN = 5  # Deviations. Two groups this close are taken for one hand if neither has a nearer one.
# Deviations that a cosine of 1 adds. Whitening takes a hand that fills much of the collection for
# background, and this keeps its pages together.
ANCHOR = 20


def adapt(cosines: np.ndarray, *, strength: float = 2) -> np.ndarray:
    """(n, n) scores of at most 1, after centring and whitening on the n pages themselves."""
    return _with_anchor(next(_rounds(cosines, strength), (0, None))[0], cosines)


def rerank(cosines: np.ndarray, *, strength: float = 2) -> np.ndarray:
    """(n, n) scores of at most 1: the mean over rounds, in each of which sure matches are joined.

    A joined group is a better sample of its hand than any one page, and so finds matches that they miss.

    >>> pages = np.repeat(np.eye(6, 30), 2, axis=0) + np.eye(12, 30, 6)
    >>> scores = rerank(pages @ pages.T / 2)
    >>> np.argsort(-scores[4])[:2].tolist()
    [4, 5]
    """
    total, count = np.zeros_like(cosines), 0
    for deviations, groups in _rounds(cosines, strength):
        total += deviations[np.ix_(groups, groups)]
        count += 1
    return _with_anchor(total / max(count, 1), cosines)


def _with_anchor(deviations: np.ndarray | int, cosines: np.ndarray) -> np.ndarray:
    scores = deviations + ANCHOR * cosines
    return scores / scores.max()


def _rounds(cosines: np.ndarray, strength: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each round, the scores between groups and the group of each page. Pages start alone."""
    groups = np.arange(len(cosines))
    for _ in range(MOST_ROUNDS):
        count = groups.max() + 1
        if count < FEWEST_GROUPS:
            return
        members = csr_array((np.ones(len(groups), cosines.dtype), (groups, np.arange(len(groups)))))
        deviations = _in_deviations(_whitened(_normalized(members @ (members @ cosines).T), strength))
        yield deviations, groups
        own = np.arange(count)
        others = np.where(own[:, None] == own, -np.inf, deviations)
        nearest = others.argmax(axis=1)
        joins = (nearest[nearest] == own) & (others[own, nearest] > CERTAIN)
        if not joins.any():
            return
        groups = np.unique(np.where(joins, np.minimum(nearest, own), own), return_inverse=True)[1][groups]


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
