"""Correct a cosine for what the two samples are like: how much of each is noise, and how far apart their kinds lie."""

from typing import NamedTuple

import numpy as np

WIDEST_BRIDGE = 0.7
LEAST_AGREEMENT = 0.05  # Of two halves. Below it, the estimate is mostly noise.
LEAST_RANKED = 2 / 11  # The reliability at twice that. Ranked by less, a short sample would match all others.
USUAL_RELIABILITY = 0.4  # That of a paragraph. It stands in where none can be measured.


class Traits(NamedTuple):
    """What scoring needs to know of each sample besides its vector."""

    places: np.ndarray  # On the nuisance axis.
    reliability: np.ndarray  # The share of the vector that is no sampling noise.
    commonness: np.ndarray  # The share of the rest that is not the writer's own.
    letters: np.ndarray

    @classmethod
    def usual(cls, places: np.ndarray) -> Traits:
        """Of pages of which only the places are known."""
        return cls(places, *(np.full(len(places), value, np.float32) for value in (USUAL_RELIABILITY, 0, 200)))

    def take(self, rows: slice | np.ndarray | list[int] | tuple) -> Traits:
        return Traits(*(column[rows] for column in self))

    def as_rows(self) -> Traits:
        """Against other samples' traits, these then give a matrix."""
        return self.take((slice(None), None))


def spearman_brown(agreement: np.ndarray, least: float = LEAST_AGREEMENT) -> np.ndarray:
    """The reliability of a whole sample, from the cosine of its two halves.

    >>> spearman_brown(np.array([1 / 3, 1])).tolist()
    [0.5, 1.0]
    """
    agreement = np.maximum(agreement, least)
    return 2 * agreement / (1 + agreement)


def bridge(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Factors for the scores of pages at `places` with pages at `others`: the further apart, the larger.

    Two pages in different scripts score low whoever wrote them, and would rank behind strangers in the
    same script.

    >>> bridge(np.array([0]), np.array([0, 0.5, 9])).tolist()
    [1.0, 1.25, 1.7]
    """
    return 1 + np.minimum((places - others) ** 2, WIDEST_BRIDGE)


def corrected_cosines(cosines: np.ndarray, first: Traits, second: Traits) -> np.ndarray:
    """What the cosines would be without sampling noise: about 1 for one hand at one sitting, on any length."""
    return cosines * first.reliability**-0.5 * second.reliability**-0.5


def strict_scores(cosines: np.ndarray, first: Traits, second: Traits) -> np.ndarray:
    """Corrected and bridged. Pages are ranked by these."""
    return corrected_cosines(cosines, first, second) * bridge(first.places, second.places)
