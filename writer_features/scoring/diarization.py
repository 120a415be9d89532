"""Who wrote which line of a page, by the methods that tell who speaks when in a recording.

A run of lines that differs most from the rest is proposed as another hand, its edges are settled by a hidden Markov
model, and the evidence decides whether it stays.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import expit, softmax

SHORTEST_HAND = 20  # Letters.
LEAST_CONTRAST, CONTRAST_SLOPE = 0.08, 100  # That a second hand needs; log odds for each unit beyond.
HALF_LETTERS = 30  # At which noise doubles a contrast.
LINE_SLOPE, LINE_HALF_LETTERS = 60, 10  # Log odds for each unit of a line's distance; the amount that halves them.
LEAST_TYPICAL, TYPICAL_SLOPE = 0.5, 10  # Below, a line is as likely by no hand of the page; log odds for each unit.
SWITCH = 0.05  # How often the next line is by another hand.
MOST_HANDS = 8

# log₁₀ of the ratio for one writer, given two masks of lines.
type Evidence = Callable[[np.ndarray, np.ndarray], float]


class LineSimilarities:
    """Sums of the cosines between halves of lines. No half meets itself, so their means are free of sampling noise.

    Parameters
    ----------
    halves : (lines, 2, d) ndarray
        Unit vectors.
    letters : (lines, 2) ndarray
    """

    def __init__(self, halves: np.ndarray, letters: np.ndarray) -> None:
        count, weights = len(halves), letters.ravel() ** 0.75
        vectors, pairs = halves.reshape(2 * count, -1), np.outer(weights, weights)
        np.fill_diagonal(pairs, 0)
        self.letters = letters.sum(axis=1)
        self.sums = np.array([vectors @ vectors.T * pairs, pairs]).reshape(2, count, 2, count, 2).sum(axis=(2, 4))

    def contrast(self, first: np.ndarray, second: np.ndarray) -> float:
        masks = np.array([first, second], float)
        blocks = masks @ self.sums @ masks.T
        return float(_contrast(blocks[:, 0, 0], blocks[:, 1, 1], blocks[:, 0, 1], *masks @ self.letters))

    def strangest_run(self, lines: np.ndarray) -> tuple[np.ndarray, float]:
        """Of the lines of this mask: the run that differs most from the others, and its contrast."""
        rows = np.flatnonzero(lines)
        totals = np.pad(self.sums[:, rows][:, :, rows].cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))
        starts, ends = np.add(np.triu_indices(len(rows), 1), 1)
        inside = totals[:, ends, ends] - 2 * totals[:, starts, ends] + totals[:, starts, starts]
        across = totals[:, ends, -1] - totals[:, starts, -1] - inside
        letters = np.r_[0, self.letters[rows].cumsum()]
        amounts = letters[ends] - letters[starts]
        contrasts = _contrast(inside, totals[:, -1, -1:] - inside - 2 * across, across, amounts, letters[-1] - amounts)
        best = contrasts.argmax()
        return np.isin(np.arange(len(lines)), rows[starts[best] : ends[best]]), float(contrasts[best])

    def posteriors(self, hands: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """(chosen lines, hands): how probable each hand is, for (hands, lines) masks and a mask of chosen lines."""
        within = _mean((self.sums @ hands.T.astype(float) * hands.T).sum(axis=1))
        likeness = self._likeness(hands) - within / 2
        trust = self.letters / (self.letters + LINE_HALF_LETTERS)
        return forward_backward((LINE_SLOPE * trust[:, None] * likeness)[lines], SWITCH)

    def typicality(self, hands: np.ndarray) -> np.ndarray:
        """How like its hand each line is, for its length. The hand's usual line has 1, and a flourish far less."""
        owners = hands.argmax(axis=0)
        likeness = self._likeness(hands)[np.arange(len(owners)), owners] * np.sqrt(
            1 + SHORTEST_HAND / self.letters.clip(0.1)
        )
        return likeness / np.maximum(hands @ (likeness * self.letters) / (hands @ self.letters), 1e-9)[owners]

    def _likeness(self, hands: np.ndarray) -> np.ndarray:
        """(lines, hands): the mean cosine with each hand's other lines, or with the line itself if it is alone."""
        to_hands = self.sums @ hands.T.astype(float)
        others = to_hands - self.sums.diagonal(axis1=1, axis2=2)[..., None] * hands.T
        return np.where(others[1] > 1e-6, _mean(others), _mean(to_hands))


def divide_lines(similarities: LineSimilarities, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Each line's hand, and the probability of that. Hands are numbered from the one with the most writing."""

    def apart(first: np.ndarray, second: np.ndarray) -> float:
        """The probability of two hands. It takes both a contrast and the evidence."""
        odds = CONTRAST_SLOPE * (similarities.contrast(first, second) - LEAST_CONTRAST)
        return float(expit(min(odds, -np.log(10) * evidence(first, second))))

    everything = np.ones(len(similarities.letters), bool)
    hands, pending, sureness = list[np.ndarray](), [everything], np.ones(len(everything))
    while pending:
        lines = pending.pop()
        for parts in _propose(similarities, lines) if len(hands) + len(pending) + 1 < MOST_HANDS else ():
            if (probability := apart(*parts)) > 0.5:
                pending += parts
                break
            lesser = min(parts, key=lambda part: similarities.letters[part].sum())
            sureness[lesser] = sureness[lesser].clip(max=1 - probability)
        else:
            hands.append(lines)
    while pairs := {(a, b): apart(hands[a], hands[b]) for a, b in combinations(range(len(hands)), 2)}:
        if pairs[closest := min(pairs, key=pairs.__getitem__)] > 0.5:
            break
        hands[closest[0]] = hands[closest[0]] | hands.pop(closest[1])
    for pair, probability in pairs.items():
        lesser = min((hands[own] for own in pair), key=lambda hand: similarities.letters[hand].sum())
        sureness[lesser] = sureness[lesser].clip(max=probability)
    masks = np.array(sorted(hands, key=lambda hand: -similarities.letters[hand].sum()))
    owners = masks.argmax(axis=0)
    sureness *= expit(TYPICAL_SLOPE * (similarities.typicality(masks) - LEAST_TYPICAL))
    return owners, sureness * similarities.posteriors(masks, everything)[np.arange(len(owners)), owners]


def forward_backward(log_likelihoods: np.ndarray, switch: float) -> np.ndarray:
    """The (steps, states) posteriors of a Markov chain that leaves its state with the probability `switch`.

    >>> forward_backward(np.log([[9, 1], [1, 1]]), 0.25).round(2).tolist()
    [[0.9, 0.1], [0.7, 0.3]]
    """
    count = log_likelihoods.shape[1]
    if count == 1:
        return np.ones(log_likelihoods.shape)
    likelihoods = softmax(log_likelihoods, axis=1)
    moves = np.where(np.eye(count, dtype=bool), 1 - switch, switch / (count - 1))

    def predictions(steps: np.ndarray) -> np.ndarray:
        beliefs = np.ones(steps.shape)
        for step in range(1, len(steps)):
            seen = beliefs[step - 1] * steps[step - 1]
            beliefs[step] = seen / seen.sum() @ moves
        return beliefs

    joint = predictions(likelihoods) * likelihoods * predictions(likelihoods[::-1])[::-1]
    return joint / joint.sum(axis=1, keepdims=True)


def _propose(similarities: LineSimilarities, lines: np.ndarray) -> list[list[np.ndarray]]:
    """Ways to part these lines in two, from the best down."""
    if np.count_nonzero(lines) < 2:
        return []
    run, contrast = similarities.strangest_run(lines)
    if contrast < LEAST_CONTRAST / 2:
        return []
    settled = run.copy()
    for _ in range(3):
        if (lines & ~settled).any() and settled.any():
            settled[lines] = similarities.posteriors(np.array([settled, lines & ~settled]), lines)[:, 0] > 0.5
    ways = [settled, run] if (settled != run).any() else [run]
    return [[own, lines & ~own] for own in ways if own.any() and (lines & ~own).any()]


def _contrast(
    first: np.ndarray, second: np.ndarray, across: np.ndarray, letters: np.ndarray, other_letters: np.ndarray
) -> np.ndarray:
    """The squared distance of two sets' means, less where they are short, and 0 where one is too short to judge.

    What all the writing shares, such as its script, cancels.
    """
    amount = letters * other_letters / (letters + other_letters)
    distance = _mean(first) + _mean(second) - 2 * _mean(across)
    return distance * amount / (amount + HALF_LETTERS) * (np.minimum(letters, other_letters) >= SHORTEST_HAND)


def _mean(sums: np.ndarray) -> np.ndarray:
    return sums[0] / np.maximum(sums[1], 1e-9)
