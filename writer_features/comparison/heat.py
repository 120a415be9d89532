"""Which strokes of a page carry its similarity to another."""

from collections.abc import Mapping

import cv2
import numpy as np

from writer_features.extraction.sources import describe
from writer_features.model.model import Model
from writer_features.pages.ink import Ink
from writer_features.retrieval.correction import corrected_cosines
from writer_features.retrieval.fusion import Gallery
from writer_features.scoring.evidence import evidence_scores
from writer_features.sources.protocol import local_sources

CELL, SPREAD = 4, 2.0  # Heat is gathered in cells of this many pixels, and blurred by this many cells.
LEAST_SPREAD = 0.2


def local_scores(ink: Ink, described: Gallery, other: Gallery, model: Model) -> np.ndarray:
    """For each pixel of `ink.coverage`: about what the pair's evidence score would be if all ink were like that there.

    Their mean along the outlines is that score, so one scale serves all pairs: about 1 for one hand, and 0 for two.
    """
    heat, cosine = heat_map(ink, other.vectors, model), described.fused()[0] @ other.fused()[0]
    along = heat[*ink.contours.points.T[::-1]]
    per_heat = corrected_cosines(np.float32(len(along)), described.traits, other.traits)[0]  # type: ignore[arg-type]
    # Any two samples have places that agree by chance. Those count as little as the pair's evidence lets them.
    score = float(evidence_scores(cosine, described.traits, other.traits)[0])
    return (heat - along.mean()) * float(per_heat * np.clip(score, LEAST_SPREAD, 1)) + score


def heat_map(ink: Ink, other: Mapping[str, np.ndarray], model: Model) -> np.ndarray:
    """For each pixel of `ink.coverage`: about how far the score falls for each bit of ink erased there.

    `other` holds the other page's whitened vectors. A global source has no places, and so adds no heat.
    """
    shape = ink.coverage.shape[0] // CELL + 1, ink.coverage.shape[1] // CELL + 1

    def gathered(positions: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
        x, y = (positions // CELL).astype(int).T
        sums = np.bincount(np.ravel_multi_index((y, x), shape, mode="clip"), amounts, shape[0] * shape[1])
        return cv2.GaussianBlur(sums.reshape(shape).astype(np.float32), (0, 0), SPREAD)

    heat, normalization = np.zeros(shape, np.float32), model.settings.codebook.normalization
    for name in local_sources(model.settings):
        (features,), codebook, target = describe(name, [ink], model.settings), model.codebooks[name], other[name][0]
        if name in model.whitening:
            target = model.whitening[name].gradient(codebook.encode(features.descriptors, normalization), target)
        heat += model.weights[name] * gathered(
            features.positions, codebook.contributions(features.descriptors, target, normalization)
        )
    outline = gathered(ink.contours.points)
    heat /= outline + 0.1 * outline.max()
    return cv2.resize(heat, None, fx=CELL, fy=CELL)[: ink.coverage.shape[0], : ink.coverage.shape[1]]
