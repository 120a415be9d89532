"""Re-rank by reciprocal-neighbour query expansion, knowing no label nor how many pages a writer has."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from writer_features.retrieval.adaptation import FEWEST_PAGES, adapted_scores, normalized, normalized_scores
from writer_features.retrieval.correction import Traits

ROUNDS = 6
DECAY = 0.7  # Each round counts less than the one before, since its joins are less sure.
WITHIN = 10  # How strongly the differences within groups are damped.
HUBNESS = 0.2  # Hubness correction: this share of each side's best score is taken off a pair's score.


def rerank(cosines: np.ndarray, traits: Traits, *, strength: float = 0.5, beyond: int = 0) -> np.ndarray:
    """Scores as a mean over rounds, in each of which reciprocal nearest neighbours are joined.

    A joined group is a better sample of its hand than any one page, and so finds matches that they miss.

    Parameters
    ----------
    cosines : (n, n) ndarray
    traits : Traits
        Of the n pages.
    strength : float
        Of the whitening.
    beyond : int
        How many pages these were picked from, and are not here.

    Returns
    -------
    (n, n) ndarray

    References
    ----------
    Rasoulzadeh & BabaAli (2022). Writer identification and writer retrieval based on NetVLAD with re-ranking. IET
    Biometrics 11(1).

    Examples
    --------
    >>> pages = np.repeat(np.eye(6, 30), 2, axis=0) + np.eye(12, 30, 6)
    >>> scores = rerank(pages @ pages.T / 2, Traits.usual(np.zeros(12)))
    >>> np.argsort(-scores[4])[:2].tolist()
    [4, 5]
    """
    total, count = np.zeros_like(cosines), 0.0
    for number, (deviations, groups) in enumerate(islice(_rounds(cosines, traits.places, strength, beyond), ROUNDS)):
        total += DECAY**number * deviations[np.ix_(groups, groups)]
        count += DECAY**number
    return adapted_scores(total / max(count, 1), cosines, traits.as_rows(), traits)


def _chance_level(count: int) -> float:
    """A little more than the best of `count` unrelated pages would score, in deviations."""
    return max(3.5, float(np.sqrt(2 * np.log(count))) + 0.6)


def _rounds(
    cosines: np.ndarray, places: np.ndarray, strength: float, beyond: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each round: the scores between groups, and the group of each page.

    Pages start alone. Two groups join if each is the other's nearest, by more than chance would give.
    """
    groups = np.arange(len(cosines))
    while (count := int(groups.max()) + 1) >= FEWEST_PAGES:
        members = csr_array((np.ones(len(groups), cosines.dtype), (groups, np.arange(len(groups)))))
        sizes = members.sum(axis=1)
        scores = normalized_scores(
            _group_cosines(cosines, members, groups), members @ places / sizes, strength=strength
        )
        numbers = np.arange(count)
        others = np.where(numbers[:, None] == numbers, -np.inf, scores)
        nearest, best = others.argmax(axis=1), others.max(axis=1)
        joins = (nearest[nearest] == numbers) & (best > _chance_level(count + beyond))
        joined = np.unique(np.where(joins, np.minimum(nearest, numbers), numbers), return_inverse=True)[1][groups]
        yield scores - HUBNESS * (best + best[:, None]) * (numbers[:, None] != numbers), groups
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
    their_groups = groups[joined]
    to_deviations = to_means[:, joined] - gram[:, their_groups]
    scatter = cosines[np.ix_(joined, joined)] - to_means[np.ix_(their_groups, joined)].T - to_deviations[their_groups]
    ridge = np.eye(len(joined), dtype=cosines.dtype) / WITHIN
    return normalized(gram - to_deviations @ np.linalg.solve(scatter + ridge, to_deviations.T))
