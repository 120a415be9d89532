"""Whiten raw vectors, and measure how much of each is signal."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from writer_features.encoding.fisher import unit_length
from writer_features.encoding.whitening import Whitening
from writer_features.retrieval.correction import USUAL_RELIABILITY, spearman_brown
from writer_features.retrieval.metrics import blocks

AGREEMENT, RAW_AGREEMENT, POWER = range(3)


class Signal(NamedTuple):
    reliability: np.ndarray
    power: np.ndarray  # The squared length that the whitened vector would have without sampling noise.


def whiten_vectors(
    raw: np.ndarray, halves: np.ndarray | None, whitening: Whitening | None, out: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Whiten one source's vectors, and measure how much of each is signal.

    Parameters
    ----------
    raw : (samples, d) ndarray
    halves : (samples, 2, d) ndarray, or None if the source has none
    whitening : Whitening or None
    out : (samples, d) ndarray, optional

    Returns
    -------
    vectors : (samples, d) ndarray
        Of unit length.
    measures : (samples, 3) ndarray
        The cosine of a sample's halves after whitening and before, and the vector's squared length. NaN without
        halves.
    """
    out = np.empty_like(raw) if out is None else out
    measures = np.full((len(raw), 3), np.nan, np.float32)
    for block in blocks(*raw.shape):
        shrunk = whitening.shrink(raw[block] - whitening.centre) if whitening else raw[block]
        if halves is not None:
            first, second = unit_length(halves[block].astype(np.float32)).swapaxes(0, 1)
            agreement = np.vecdot(first, second)
            # A half without descriptors agrees with nothing.
            whitened = whitening.cosines(first, second) * (agreement != 0) if whitening else agreement
            measures[block] = np.column_stack([whitened, agreement, np.vecdot(shrunk, shrunk)])
        out[block] = unit_length(shrunk) if whitening else shrunk
    return out, measures


def fuse_measures(measures: np.ndarray, weights: Mapping[str, float]) -> Signal:
    """From the (sources, samples, 3) measures of `whiten_vectors`."""
    shares = np.array(list(weights.values()), np.float32)[:, None, None] * ~np.isnan(measures)
    with np.errstate(invalid="ignore"):
        means = (shares * np.nan_to_num(measures)).sum(axis=0) / shares.sum(axis=0)
    reliability = spearman_brown(means[:, AGREEMENT])
    # Noise shortens a unit vector's signal by the root of its raw reliability. Where that is too low to measure,
    # the power comes out too small, which is the safe side.
    power = means[:, POWER] * spearman_brown(means[:, AGREEMENT], least=0) / spearman_brown(means[:, RAW_AGREEMENT])
    return Signal(np.nan_to_num(reliability, nan=USUAL_RELIABILITY), np.nan_to_num(power))
