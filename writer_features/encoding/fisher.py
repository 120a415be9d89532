"""Improved Fisher vectors (Perronnin et al. 2010), and the codebook that makes them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax

from writer_features.encoding.gmm import Mixture, Moments, fit_mixture
from writer_features.errors import MissingDependencyError

Backend = Literal["numpy", "cyvlfeat"]
Normalization = Literal["root", "intra"]

RELIABLE_SHARE = 0.1  # Of the mean count of a Gaussian. One with this many descriptors is half reliable.


def fisher_vector(descriptors: np.ndarray, mixture: Mixture, *, backend: Backend = "numpy") -> np.ndarray:
    """Encode (n, d) descriptors as 2·k·d float32 numbers: gradients for the means, then for the deviations.

    The signed square root is taken, and the result has unit length.

    >>> standard = Mixture(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    >>> fisher_vector(np.float32([[1], [1]]), standard).tolist()  # Shifted, but as widely spread.
    [1.0, 0.0]
    """
    if backend == "cyvlfeat":
        return normalize_root(_vlfeat_gradients(descriptors, mixture))
    return normalize_root(_gradients(mixture.moments(descriptors), mixture))


def normalize_root(gradients: np.ndarray) -> np.ndarray:
    return unit_length(np.sign(gradients) * np.sqrt(np.abs(gradients)))


def normalize_intra(gradients: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each Gaussian's part is scaled to unit length (Arandjelović & Zisserman 2013), then weighted by its reliability.

    So a frequent shape counts no more than a rare one, and a Gaussian with hardly a descriptor adds no noise.

    >>> normalize_intra(np.array([30, 0, 5, 40, 1, 0.0]), np.array([9, 9, 0])).astype(float).round(2).tolist()
    [0.42, 0.0, 0.0, 0.57, 0.71, 0.0]
    """
    return unit_length(gradients * _intra_factors(gradients, counts))


def _intra_factors(gradients: np.ndarray, counts: np.ndarray) -> np.ndarray:
    parts = gradients.reshape(2, len(counts), -1)
    reliability = counts / np.maximum(counts + RELIABLE_SHARE * counts.mean(), 1e-20)
    factors = np.sqrt(reliability / np.maximum(np.vecdot(parts, parts).sum(axis=0), 1e-20))
    return np.broadcast_to(factors[:, None], parts.shape).ravel()


def quantize(vectors: np.ndarray) -> np.ndarray:
    """A byte an entry keeps a unit vector's cosines to four decimals. Its length is known, and need not be kept."""
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-20))).astype(np.int8)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """float32, scaled along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return (vectors / np.maximum(lengths, 1e-20)).astype(np.float32, copy=False)


def _gradients(moments: Moments, mixture: Mixture) -> np.ndarray:
    counts, means = moments.counts[:, None], mixture.means
    shift = (moments.sums - counts * means) / np.sqrt(mixture.variances)
    spread = (moments.squares - 2 * means * moments.sums + counts * means**2) / mixture.variances - counts
    scale = max(moments.counts.sum(), 1) * np.sqrt(mixture.weights)[:, None]
    return np.concatenate([shift / scale, spread / (scale * np.sqrt(2))], axis=None)


def _vlfeat_gradients(descriptors: np.ndarray, mixture: Mixture) -> np.ndarray:
    try:
        from cyvlfeat.fisher import fisher
    except ImportError as error:
        raise MissingDependencyError(
            "The back end 'cyvlfeat' is not installed. Install libvlfeat-dev, then run: "
            "pip install cython numpy setuptools wheel && pip install --no-build-isolation cyvlfeat"
        ) from error
    arrays = descriptors, mixture.means, mixture.variances, mixture.weights
    return fisher(*(np.ascontiguousarray(array, np.float32) for array in arrays))


@dataclass(frozen=True)
class Codebook:
    """A projection of the descriptors, and a mixture over the projected ones."""

    centre: np.ndarray  # (d,)
    axes: np.ndarray | None  # (dimensions, d), or None to keep the descriptor's own axes
    mixture: Mixture

    def encode(self, descriptors: np.ndarray, normalization: Normalization = "root") -> np.ndarray:
        """The Fisher vector of (n, d) descriptors."""
        return self._vector(self.mixture.moments(_project(descriptors, self.centre, self.axes)), normalization)

    def encode_with_halves(
        self, descriptors: np.ndarray, halves: np.ndarray, normalization: Normalization, backend: Backend = "numpy"
    ) -> np.ndarray:
        """(3, length): the vectors of all descriptors, of those whose `halves` is 0, and of those where it is 1.

        The statistics add up, so the halves cost no second pass.
        """
        projected = _project(descriptors, self.centre, self.axes)
        first, second, rest = self.mixture.moments_by_part(projected, halves.astype(np.int64) % 3, 3)
        gradients = _vlfeat_gradients(projected, self.mixture) if backend == "cyvlfeat" else None
        whole = self._vector(first + second + rest, normalization, gradients)
        return np.stack([whole, self._vector(first, normalization), self._vector(second, normalization)])

    def _vector(
        self, moments: Moments, normalization: Normalization, gradients: np.ndarray | None = None
    ) -> np.ndarray:
        gradients = _gradients(moments, self.mixture) if gradients is None else gradients
        return normalize_root(gradients) if normalization == "root" else normalize_intra(gradients, moments.counts)

    def contributions(
        self, descriptors: np.ndarray, target: np.ndarray, normalization: Normalization = "root"
    ) -> np.ndarray:
        """To first order, how much each descriptor adds to the dot product of `encode`'s result with `target`."""
        mixture, projected = self.mixture, _project(descriptors, self.centre, self.axes)
        gradients = _gradients(moments := mixture.moments(projected), mixture)
        if normalization == "root":
            sizes = np.abs(gradients)
            # The square root's slope is infinite at 0, and is held down there.
            slope = target / (2 * np.sqrt((sizes + sizes.mean() / 10) * sizes.sum()))
        else:
            factors = _intra_factors(gradients, moments.counts)
            slope = target * factors / np.linalg.norm(gradients * factors)
        shift, spread = slope.reshape(2, *mixture.means.shape) / (len(projected) * np.sqrt(mixture.weights)[:, None])
        linear, square = shift / np.sqrt(mixture.variances), spread / (np.sqrt(2) * mixture.variances)
        constant = (square * (mixture.means**2 - mixture.variances) - linear * mixture.means).sum(axis=1)
        by_power = np.column_stack([constant, linear - 2 * square * mixture.means, square]).astype(np.float32)
        blocks = mixture.log_densities(projected)
        return np.concatenate([np.vecdot(powers @ by_power.T, softmax(logs, axis=1)) for _, powers, logs in blocks])

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"centre": self.centre, "axes": self.axes, **asdict(self.mixture)}
        return {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Codebook":
        mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
        return cls(arrays["centre"], arrays.get("axes"), mixture)


def fit_codebook(sample: np.ndarray, *, gaussians: int = 64, pca: int | None = None, seed: int = 0) -> Codebook:
    """Fit to (n, d) descriptors. With `pca`, they are first reduced to that many principal axes at most."""
    centre, axes = sample.mean(axis=0, dtype=np.float64).astype(np.float32), None
    if pca is not None:
        centred = sample - centre
        axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1][:pca])
    return Codebook(centre, axes, fit_mixture(_project(sample, centre, axes), gaussians=gaussians, seed=seed))


def _project(descriptors: np.ndarray, centre: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    if axes is None:
        return descriptors - centre
    projected = descriptors @ axes.T
    projected -= axes @ centre
    return projected
