"""From likelihood ratios to one of three answers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import logsumexp

from writer_features.scoring.evidence import EvidenceModel

Decision = Literal["match", "none", "unsure"]

FEWEST_LETTERS = 30
SURE = 5  # The odds that a match needs.
AGAINST = 2  # The odds that "none" needs. To name the wrong writer is the worse mistake.
NO_SUPPORT = 3  # "none" also needs every ratio below this, however many candidates there are.


class Candidate(NamedTuple):
    """A named writer, or a page without one."""

    writer: str | None
    row: int  # Of its likeliest page.
    log_ratio: float
    letters: float  # On all its pages.


def gather_candidates(
    model: EvidenceModel, scores: np.ndarray, letters: np.ndarray, writers: Sequence[str | None], query_letters: float
) -> list[Candidate]:
    """From the likeliest down, for a query's evidence scores with some pages.

    A writer's pages count together. The query may be like all of them, or like those of one period only, so
    the ratio is the mean of that of their pooled score and of their own mean ratio.
    """
    asked, rows_of = np.float64(query_letters), dict[str | int, list[int]]()
    ratios = model.weigh(scores, letters, asked)  # type: ignore[arg-type]
    for row, writer in enumerate(writers):
        rows_of.setdefault(row if writer is None else writer, []).append(row)
    candidates = []
    for rows in rows_of.values():
        best, amount, ratio = rows[0], letters[rows[0]], ratios[rows[0]]
        if len(rows) > 1:
            best, amount = rows[ratios[rows].argmax()], letters[rows].sum()
            pooled = model.weigh(scores[rows] @ letters[rows] / amount, amount, asked)  # type: ignore[arg-type]
            ratio = np.log10((10.0**pooled + np.mean(10.0 ** ratios[rows].astype(float))) / 2)
        candidates.append(Candidate(writers[best], best, float(ratio), float(amount)))
    return sorted(candidates, key=lambda candidate: -candidate.log_ratio)


def convincing_level(count: int, caution: np.ndarray | float = 0) -> np.ndarray:
    """The log₁₀ ratio that one of `count` candidates needs.

    The best of many strangers scores higher than one does, but less so than if they were independent. `caution`
    guards against the same chance likeness, so the two overlap and do not simply add up.
    """
    return np.log10(SURE) + np.hypot(np.log10(max(count, 1)) / 2, caution)


def decide(candidates: Sequence[Candidate], count: int, query_letters: float, caution: float = 0) -> Decision:
    """About the first of `candidates`, which are the likeliest of `count`. `caution` bears only on a match."""
    if not candidates or query_letters < FEWEST_LETTERS:
        return "unsure"
    best, level = candidates[0], convincing_level(count)
    # Pages without a writer may be by the same hand as the best. Other named writers are its rivals.
    rivals = [other.log_ratio + np.log10(SURE) for other in candidates[1:] if other.writer and best.writer]
    if best.log_ratio >= logsumexp(np.log(10) * np.array([convincing_level(count, caution), *rivals])) / np.log(10):
        return "match" if best.letters >= FEWEST_LETTERS else "unsure"
    against = best.log_ratio <= min(level - np.log10(SURE * AGAINST), np.log10(NO_SUPPORT))
    return "none" if against and max(other.letters for other in candidates) >= FEWEST_LETTERS else "unsure"


def decide_pair(log_ratio: float, letters: float, other_letters: float, caution: float = 0) -> Decision:
    """
    >>> [decide_pair(ratio, 100, 100) for ratio in (1, 0, -1)], decide_pair(-3, 100, 10)
    (['match', 'unsure', 'none'], 'unsure')
    """
    return decide([Candidate(None, 0, log_ratio, other_letters)], 1, letters, caution)
