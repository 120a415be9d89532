"""Improved Fisher vectors (Perronnin et al. 2010), and the codebook that makes them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
lazy from scipy.special import softmax

from writer_features.compilation import kernel
from writer_features.encoding.gmm import Mixture, fit_mixture
from writer_features.errors import MissingDependencyError

Backend = Literal["numpy", "cyvlfeat"]
Normalization = Literal["root", "intra"]

STRIP, GAP = 144, 24  # Pixels. Alternate upright strips are the halves of a sample. The gap keeps them independent.
RELIABLE_SHARE = 0.1  # Of the mean count of a Gaussian. One with this many descriptors is half reliable.


def fisher_vector(descriptors: np.ndarray, mixture: Mixture, *, backend: Backend = "numpy") -> np.ndarray:
    """The improved Fisher vector: with the signed square root taken, and of unit length.

    Parameters
    ----------
    descriptors : (n, d) ndarray
    mixture : Mixture
        Of k Gaussians.
    backend : {"numpy", "cyvlfeat"}

    Returns
    -------
    (2·k·d,) ndarray of float32
        The gradients for the means, and then for the deviations.

    References
    ----------
    Perronnin, Sánchez & Mensink (2010). Improving the Fisher kernel for large-scale image classification. ECCV.

    Examples
    --------
    >>> standard = Mixture(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    >>> fisher_vector(np.float32([[1], [1]]), standard).tolist()  # Shifted, but as widely spread.
    [1.0, 0.0]
    """
    if backend == "cyvlfeat":
        return normalize_root(_vlfeat_gradients(descriptors, mixture))
    return normalize_root(_gradients(mixture.moments(descriptors)[0], mixture))


def normalize_root(gradients: np.ndarray) -> np.ndarray:
    return unit_length(np.sign(gradients) * np.sqrt(np.abs(gradients)))


def normalize_intra(gradients: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Scale each Gaussian's part to unit length, and then weight it by its reliability.

    So a frequent shape counts no more than a rare one, and a Gaussian with hardly a descriptor adds no noise.

    Parameters
    ----------
    gradients : (…, 2·k·d) ndarray
    counts : (…, k) ndarray
        The sum of each Gaussian's posteriors.

    Returns
    -------
    (…, 2·k·d) ndarray of float32
        Unit vectors.

    References
    ----------
    Arandjelović & Zisserman (2013). All about VLAD. CVPR.

    Examples
    --------
    >>> normalize_intra(np.array([30, 0, 5, 40, 1, 0.0]), np.array([9, 9, 0])).astype(float).round(2).tolist()
    [0.42, 0.0, 0.0, 0.57, 0.71, 0.0]
    """
    parts = gradients.reshape(*counts.shape[:-1], 2, counts.shape[-1], -1)
    return (parts * _intra_factors(parts, counts)).reshape(gradients.shape).astype(np.float32, copy=False)


def _intra_factors(parts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """That also give the whole vector unit length, for (…, 2, k, d) gradients."""
    squares = np.vecdot(parts, parts).sum(axis=-2)
    reliability = counts / np.maximum(counts + RELIABLE_SHARE * counts.mean(axis=-1, keepdims=True), 1e-20)
    shares = reliability * (squares > 1e-20)
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-20)
    return np.sqrt(shares / np.maximum(squares, 1e-20))[..., None, :, None]


def alternate_strips(positions: np.ndarray) -> np.ndarray:
    """The half of each descriptor: 0 or 1, or 2 in a gap. Both halves get a share of every line."""
    strips = (positions[:, 0] * (1 / STRIP)).astype(np.int64)
    return np.where(np.abs(positions[:, 0] - (strips + 0.5) * STRIP) < (STRIP - GAP) / 2, strips & 1, 2)


def quantize(vectors: np.ndarray) -> np.ndarray:
    """A byte an entry keeps a unit vector's cosines to four decimals. Its length is known, and need not be kept."""
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-20))).astype(np.int8)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """float32, scaled along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return (vectors / np.maximum(lengths, 1e-20)).astype(np.float32, copy=False)


def _gradients(moments: np.ndarray, mixture: Mixture) -> np.ndarray:
    """(…, 2·k·d) from (…, k, 1 + 2d)."""
    flat = np.ascontiguousarray(moments).reshape(-1, *moments.shape[-2:])
    return _fill_gradients(flat, *mixture.standardizers).reshape(*moments.shape[:-2], -1)


@kernel(fastmath=True, nogil=True)
def _fill_gradients(moments: np.ndarray, means: np.ndarray, precisions: np.ndarray, scales: np.ndarray) -> np.ndarray:
    gaussians, length = means.shape
    gradients = np.empty((len(moments), 2, gaussians, length), np.float32)
    for row in range(len(moments)):
        total = max(moments[row, :, 0].sum(), np.float32(1))
        for gaussian in range(gaussians):
            count, scale = moments[row, gaussian, 0], scales[gaussian] / total
            sums, squares = moments[row, gaussian, 1 : 1 + length], moments[row, gaussian, 1 + length :]
            shifts, spreads = gradients[row, 0, gaussian], gradients[row, 1, gaussian]
            for axis in range(length):
                mean, precision = means[gaussian, axis], precisions[gaussian, axis]
                shift = sums[axis] - count * mean
                spread = (squares[axis] - mean * (sums[axis] + shift)) * precision * precision - count
                shifts[axis], spreads[axis] = shift * precision * scale, spread * scale * np.float32(0.5**0.5)
    return gradients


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
        return self.vectors(self.mixture.moments(_project(descriptors, self.centre, self.axes))[0], normalization)

    def moments_by_part(self, descriptors: np.ndarray, parts: np.ndarray, count: int) -> np.ndarray:
        return self.mixture.moments_by_part(_project(descriptors, self.centre, self.axes), parts, count)[0]

    def encode_with_halves(
        self, descriptors: np.ndarray, positions: np.ndarray, normalization: Normalization, backend: Backend = "numpy"
    ) -> np.ndarray:
        """(3, length): the vectors of all descriptors, and of their two halves, which cost no second pass."""
        moments = self.moments_by_part(descriptors, alternate_strips(positions), 3)
        moments = np.stack([moments.sum(axis=0), *moments[:2]])
        gradients = _gradients(moments, self.mixture)
        if backend == "cyvlfeat":
            gradients[0] = _vlfeat_gradients(_project(descriptors, self.centre, self.axes), self.mixture)
        return _normalize(gradients, moments, normalization)

    def vectors(self, moments: np.ndarray, normalization: Normalization) -> np.ndarray:
        """The Fisher vectors of any array of `Mixture.moments`."""
        return _normalize(_gradients(moments, self.mixture), moments, normalization)

    def contributions(
        self, descriptors: np.ndarray, target: np.ndarray, normalization: Normalization = "root"
    ) -> np.ndarray:
        """To first order, how much each descriptor adds to the dot product of `encode`'s result with `target`."""
        mixture, projected = self.mixture, _project(descriptors, self.centre, self.axes)
        gradients = _gradients(moments := mixture.moments(projected)[0], mixture)
        if normalization == "root":
            sizes = np.abs(gradients)
            # The square root's slope is infinite at 0, and is held down there.
            slope = target / (2 * np.sqrt((sizes + sizes.mean() / 10) * sizes.sum()))
        else:
            shape = 2, *mixture.means.shape
            slope = target.reshape(shape) * _intra_factors(gradients.reshape(shape), moments[:, 0])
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
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Codebook:
        mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
        return cls(arrays["centre"], arrays.get("axes"), mixture)


def fit_codebook(sample: np.ndarray, *, gaussians: int = 64, pca: int | None = None, seed: int = 0) -> Codebook:
    """Fit a projection and a Gaussian mixture.

    Parameters
    ----------
    sample : (n, d) ndarray
        Descriptors.
    gaussians : int
    pca : int, optional
        Reduce them to so many principal axes at most.
    seed : int

    Returns
    -------
    Codebook
    """
    centre, axes = sample.mean(axis=0, dtype=np.float64).astype(np.float32), None
    if pca is not None:
        centred = sample - centre
        axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1][:pca])
    return Codebook(centre, axes, fit_mixture(_project(sample, centre, axes), gaussians=gaussians, seed=seed))


def _normalize(gradients: np.ndarray, moments: np.ndarray, normalization: Normalization) -> np.ndarray:
    return normalize_root(gradients) if normalization == "root" else normalize_intra(gradients, moments[..., 0])


def _project(descriptors: np.ndarray, centre: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    if axes is None:
        return descriptors - centre
    projected = descriptors @ axes.T
    projected -= axes @ centre
    return projected
