"""Shrinkage whitening: damp the directions in which unwanted variation lies, and keep the rest of the space."""

from dataclasses import dataclass, replace

import numpy as np

from writer_features.encoding.fisher import unit_length


@dataclass(frozen=True)
class Whitening:
    centre: np.ndarray  # (d,)
    directions: np.ndarray  # (r, d) orthonormal
    kept: np.ndarray  # (r,) the factor that each direction is scaled by

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) vectors, centred, shrunk, and scaled to unit length."""
        return unit_length(self.shrink(vectors - self.centre))

    def cosines(self, vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of each row with the same row of `others`, after `apply`. Their shrunk vectors are not needed for that."""
        first, second = vectors - self.centre, others - self.centre
        first_lost, second_lost = (part @ self.directions.T * np.sqrt(1 - self.kept**2) for part in (first, second))
        products = np.vecdot(first, second) - np.vecdot(first_lost, second_lost)
        squares = [
            np.vecdot(whole, whole) - np.vecdot(lost, lost)
            for whole, lost in ((first, first_lost), (second, second_lost))
        ]
        return products / np.sqrt(np.maximum(squares[0] * squares[1], 1e-20))

    def gradient(self, vector: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Of `apply(vector) @ target`, with the length that `apply` divides by held fixed."""
        return self.shrink(target) / np.linalg.norm(self.shrink(vector - self.centre))

    def recentred(self, vectors: np.ndarray) -> Whitening:
        """Centred nearer to the mean of independent (n, d) vectors, as far as that is no noise (James & Stein 1961).

        The noise counts twice, because the very vectors that made the centre will be scored against each other.

        >>> plain = Whitening(np.zeros(1), np.zeros((0, 1)), np.zeros(0))
        >>> [plain.recentred(np.array(own)).centre.tolist() for own in ([[3.0], [5]], [[-1.0], [3]])]
        [[3.5], [0.0]]
        """
        offsets = self.shrink(vectors - self.centre)
        noise, power = offsets.var(axis=0, ddof=1).sum() / len(vectors), np.square(offsets.mean(axis=0)).sum()
        share = max(1 - 2 * float(noise) / max(float(power), 1e-20), 0)
        return replace(self, centre=self.centre + share * (vectors.mean(axis=0) - self.centre))

    def shrink(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - (vectors @ self.directions.T * (1 - self.kept)) @ self.directions


def fit_whitening(centre: np.ndarray, nuisance: np.ndarray) -> Whitening:
    """The map (I + NᵀN)^−½, found from the m × m Gram matrix of N.

    Parameters
    ----------
    centre : (d,) ndarray
    nuisance : (m, d) ndarray
        The rows N, such as those of `scatter_rows`.

    Returns
    -------
    Whitening

    References
    ----------
    Hatch, Kajarekar & Stolcke (2006). Within-class covariance normalization for SVM-based speaker recognition.
    Interspeech.

    Examples
    --------
    >>> whitening = fit_whitening(np.zeros(2, np.float32), np.float32([[3**0.5, 0]]))
    >>> whitening.kept.round(3).tolist()
    [0.5]
    """
    variances, mixtures = np.linalg.eigh((nuisance @ nuisance.T).astype(np.float64))
    real = variances > max(1e-3, 1e-6 * variances.max(initial=0))  # The others are rounding noise, or change nothing.
    directions = (mixtures[:, real] / np.sqrt(variances[real])).T.astype(np.float32) @ nuisance
    return Whitening(centre, directions, (1 / np.sqrt(1 + variances[real])).astype(np.float32))


def scatter_rows(vectors: np.ndarray, classes: np.ndarray, *, between: float, within: float) -> np.ndarray:
    """Rows R with RᵀR = `between` × between-class scatter + `within` × within-class scatter.

    Parameters
    ----------
    vectors : (n, d) ndarray
        Centred.
    classes : (n,) ndarray
    between, within : float

    Returns
    -------
    (n, d) ndarray
    """
    same = classes[:, None] == classes
    to_means = same / same.sum(axis=1)
    mixing = between**0.5 * to_means + within**0.5 * (np.eye(len(classes)) - to_means)
    return mixing.astype(np.float32) @ vectors
