"""Fit likelihood ratios to labelled pairs, and measure how good they are."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
lazy from scipy.optimize import minimize

from writer_features.scoring.evidence import EvidenceModel

AMOUNT_WIDTH = 0.45  # Of the natural log of the letters: how far a pair may differ from a case, and still count.
LIKE_AMOUNT, FEWEST_PAIRS = np.log(2), 15  # A case needs this many pairs of each kind within twice its amounts.
PRIOR_WRITERS = 2  # The defaults count as much as this many writers.


@dataclass(frozen=True)
class Pairs:
    """Labelled pairs of samples."""

    scores: np.ndarray
    letters: np.ndarray  # (pairs, 2)
    same: np.ndarray  # Whether one writer wrote both.
    writers: int  # How many have a pair of their own.

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest log₁₀ ratio that they can support.

        A writer's pairs are not independent. So data with n writers cannot show that a mismatch within one
        is rarer than 1 in n, or a match between two rarer than 1 in their number of pairs.
        """
        strangers = min(self.writers * (self.writers - 1) / 2, int((~self.same).sum()))
        return -float(np.log10(self.writers)), float(np.log10(strangers))


@dataclass(frozen=True)
class ErrorRates:
    """How the ratios fare on the reference pairs with about a case's amounts of writing.

    Attributes
    ----------
    missed, false_support : float
        In percent: pairs by one writer with a ratio below 1, and pairs by two with a ratio above 1.
    missed_tenfold, false_support_tenfold : float
        Likewise, where the ratio misleads by more than tenfold.
    cllr : float
        The cost of the ratios: 0 is perfect, and 1 says nothing.
    same_pairs, different_pairs : int
        How many pairs of each kind lie within twice the case's amounts.
    """

    missed: float
    false_support: float
    missed_tenfold: float
    false_support_tenfold: float
    cllr: float
    same_pairs: int
    different_pairs: int


@dataclass(frozen=True)
class Calibration:
    """log₁₀ ratios as a linear function of the score, for one case's amounts of writing."""

    slope: float
    intercept: float
    bounds: tuple[float, float]
    errors: ErrorRates

    def unbounded(self, score: float) -> float:
        return self.slope * score + self.intercept


def calibrate_case(pairs: Pairs, letters: tuple[float, float]) -> Calibration | None:
    """Logistic regression (Brümmer & du Preez 2006), with the pairs weighted by how like the case's their amounts are.

    None if too few are like it.
    """
    apart = np.log(np.sort(pairs.letters) / sorted(letters))
    alike = np.abs(apart).max(axis=1) <= LIKE_AMOUNT
    if min(counts := [int((alike & kind).sum()) for kind in (pairs.same, ~pairs.same)]) < FEWEST_PAIRS:
        return None
    weights = _balanced(np.exp(-(apart**2).sum(axis=1) / (2 * AMOUNT_WIDTH**2)), pairs.same)
    centre, unit = weights @ pairs.scores, max(float(pairs.scores[alike & ~pairs.same].std()), 1e-4)
    standard, felt = (pairs.scores - centre) / unit, weights > 1e-3 / len(weights)
    # Platt's targets (1999): n writers cannot show that more than n + 1 in n + 2 behave like them.
    targets = np.abs(pairs.same - 1 / (pairs.writers + 2))
    slope, intercept = _fit_line(standard[felt], targets[felt], weights[felt])
    ratios = (slope * standard + intercept).clip(*pairs.bounds)
    same, different = ratios[alike & pairs.same], ratios[alike & ~pairs.same]
    rates = [round(100 * float(np.mean(wrong > level)), 2) for level in (0, 1) for wrong in (-same, different)]
    errors = ErrorRates(*rates, round(cllr(same, different), 3), *counts)  # type: ignore[call-arg, arg-type]
    return Calibration(slope / unit, intercept - slope * centre / unit, pairs.bounds, errors)


def fit_evidence(pairs: Pairs, prior: EvidenceModel, weights: np.ndarray | None = None) -> EvidenceModel:
    """The threshold, the slope and the trust in short samples that give these pairs the lowest Cllr."""
    weights = _balanced(np.ones(len(pairs.same)) if weights is None else weights, pairs.same)

    def model(change: np.ndarray) -> EvidenceModel:
        slope, half_letters = prior.slope * np.exp(change[1]), prior.half_letters * np.exp(change[2])
        return replace(
            prior, threshold=prior.threshold + change[0] / prior.slope, slope=slope, half_letters=half_letters
        )

    def cost(change: np.ndarray) -> float:
        ratios = model(change).weigh(pairs.scores, *pairs.letters.T)
        return weights @ _costs(ratios, pairs.same) + change @ change * PRIOR_WRITERS / pairs.writers / 2

    fitted = model(minimize(cost, [0, 0, 0], method="L-BFGS-B").x)
    return EvidenceModel(*(round(float(value), 4) for value in vars(fitted).values()))


def _fit_line(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> list[float]:
    """The slope and intercept of the log₁₀ ratios whose odds come nearest to these probabilities."""

    def cost_and_gradient(line: np.ndarray) -> tuple[float, list[float]]:
        odds = np.log(10) * (line[0] * scores + line[1])
        pulls = np.log(10) * weights * (expit(odds) - targets)
        return (weights * (np.logaddexp(0, odds) - targets * odds)).sum(), [(pulls * scores).sum(), pulls.sum()]

    return minimize(cost_and_gradient, [0.5, 0], jac=True, method="L-BFGS-B").x.tolist()


def _balanced(weights: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Both kinds of pair weigh alike, so that the fitted odds are a likelihood ratio."""
    return weights / np.where(same, weights[same].sum(), weights[~same].sum()) / 2


def _costs(log_ratios: np.ndarray, same: np.ndarray | bool) -> np.ndarray:
    return np.logaddexp2(0, np.log2(10) * np.where(same, -log_ratios, log_ratios).astype(float))


def equal_error_rate(same: np.ndarray, different: np.ndarray) -> float:
    """The error rate at the threshold where as large a share of each kind of pair is on the wrong side.

    >>> equal_error_rate(np.array([1, 3, 4, 5]), np.array([-1, 0, 0.5, 2]))
    0.25
    """
    thresholds = np.sort(same)
    missed = np.searchsorted(thresholds, thresholds) / len(same)
    accepted = 1 - np.searchsorted(np.sort(different), thresholds) / len(different)
    return float(np.maximum(missed, accepted).min())


def cllr(same: np.ndarray, different: np.ndarray) -> float:
    """The log-likelihood-ratio cost of log₁₀ ratios (Brümmer & du Preez 2006): 0 is perfect, and 1 says nothing.

    >>> cllr(np.zeros(3), np.zeros(5))
    1.0
    """
    return float(_costs(same, True).mean() + _costs(different, False).mean()) / 2
