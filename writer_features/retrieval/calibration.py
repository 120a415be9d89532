"""From scores to likelihood ratios, and how good those are."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Calibration:
    """log₁₀ LR as a linear function of the cosine, the bridge, and their product."""

    coefficients: np.ndarray  # (4,) the constant first
    bounds: tuple[float, float]  # The least and the greatest log₁₀ LR that the data can support.

    def unbounded(self, cosines: np.ndarray, bridges: np.ndarray) -> np.ndarray:
        constant, slope, shift, tilt = self.coefficients.tolist()
        return constant + slope * cosines + (bridges - 1) * (shift + tilt * cosines)

    def log_ratio(self, cosines: np.ndarray, bridges: np.ndarray) -> np.ndarray:
        return self.unbounded(cosines, bridges).clip(*self.bounds)


def fit_calibration(cosines: np.ndarray, bridges: np.ndarray, same: np.ndarray, *, writers: int) -> Calibration:
    """Logistic regression on pairs of pages, with both kinds of pair weighted alike, so its odds are a ratio.

    A writer's pairs are not independent. So the bounds count writers: data with n of them cannot show that
    a mismatch within one is rarer than 1 in n, or a match between two rarer than 1 in their number of pairs.
    """
    from sklearn.linear_model import LogisticRegression

    unit = max(float(cosines[~same].std()), 1e-4)
    features = np.column_stack([cosines / unit, bridges - 1, (bridges - 1) * cosines / unit])
    fitted = LogisticRegression(class_weight="balanced").fit(features, same)
    coefficients = np.r_[fitted.intercept_, fitted.coef_[0] / [unit, 1, unit]] / np.log(10)
    strangers = min(writers * (writers - 1) / 2, int((~same).sum()))
    return Calibration(coefficients, (-float(np.log10(writers)), float(np.log10(strangers))))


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
    costs = [np.logaddexp2(0, np.log2(10) * wrong.astype(float)).mean() for wrong in (-same, different)]
    return float(np.mean(costs))
