"""The letter forms behind a score: those that two samples share, those that differ, and those typical of a hand.

A form is a patch of about a letter and a half. Heat says where the similarity lies, and contour gradients say which
patch of one sample is most like which of the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from writer_features.comparison.heat import local_scores
from writer_features.descriptors.dense_contour import describe_windows
from writer_features.encoding.fisher import unit_length
from writer_features.extraction.encode import encode_ink
from writer_features.extraction.preparation import prepare
from writer_features.model.model import Model
from writer_features.pages.ink import Ink
from writer_features.pages.sample import Geometry, Sample
from writer_features.retrieval.fusion import Gallery

WINDOWS, APART = (1.6, 2.8), 2.0  # In writing sizes: what describes a form; the least distance between two.
MOST_PATCHES, BAREST = 5000, 40  # The second is the percentage of the outlines that gets none.
SAME_FORM = 0.62  # The cosine from which two patches show one form.
SHARED, DIFFERING, TYPICAL = 12, 3, 12  # How many are shown. The second is for each side.


class Form(NamedTuple):
    sample: int
    x: float  # In its image.
    y: float


@dataclass(frozen=True)
class Writing:
    """A sample, ready to be looked at."""

    ink: Ink
    gallery: Gallery  # Of it alone.

    @classmethod
    def of(cls, sample: Sample, model: Model) -> Writing:
        ink = prepare(sample, model.settings)
        return cls(ink, model.whiten(encode_ink(sample, ink, model.codebooks, model.settings)))

    @cached_property
    def geometry(self) -> Geometry:
        return self.ink.geometry()

    @cached_property
    def positions(self) -> np.ndarray:
        """Of the patches. A bare stroke is alike in all hands, so they lie where there is more."""
        points = self.ink.contours.points
        cells = (points * (4 / self.ink.size)).astype(int).T
        counts = np.zeros(cells.max(axis=1) + 1, np.float32)
        np.add.at(counts, tuple(cells), 1)
        nearby = cv2.blur(counts, (7, 7))[*cells]
        points = points[nearby >= np.percentile(nearby, BAREST)]
        return points[:: max(round(self.ink.size / 9), len(points) // MOST_PATCHES + 1)]

    @cached_property
    def patches(self) -> np.ndarray:
        contours = self.ink.contours
        parts = [
            describe_windows(contours.points, contours.directions, self.positions, window * self.ink.size)
            for window in WINDOWS
        ]
        patches = np.hstack(parts)
        return unit_length(patches - patches.mean(axis=1, keepdims=True))

    @cached_property
    def recurrence(self) -> np.ndarray:
        """How like each patch its best copy elsewhere in the sample is. A blot or a slip has none."""
        x, y = (self.positions / (APART * self.ink.size)).astype(np.float32).T
        is_near = (np.abs(x[:, None] - x) < 1) & (np.abs(y[:, None] - y) < 1)
        return np.where(is_near, 0, self.patches @ self.patches.T).max(axis=1)

    def at_patches(self, heat: np.ndarray) -> np.ndarray:
        """In standard deviations."""
        values = heat[*self.positions.T[::-1]]
        return (values - values.mean()) / max(float(values.std()), 1e-9)

    def form(self, sample: int, patch: int) -> Form:
        return Form(sample, *self.ink.locate(self.positions[[patch]])[0].tolist())


@dataclass(frozen=True)
class Explanation:
    """Why two samples score as they do."""

    heat: list[np.ndarray]  # `local_scores` of each.
    shared: list[tuple[Form, Form]]  # From the most telling down.
    differing: list[tuple[Form, Form]]  # A form that recurs in one sample, and the nearest that the other has.


def explain_pair(first: Writing, second: Writing, model: Model) -> Explanation:
    sides = first, second
    heat = [local_scores(one.ink, one.gallery, other.gallery, model) for one, other in (sides, sides[::-1])]
    warmth = [side.at_patches(local) for side, local in zip(sides, heat, strict=True)]
    cosines = first.patches @ second.patches.T
    nearest, likeness = [cosines.argmax(axis=1), cosines.argmax(axis=0)], [cosines.max(axis=1), cosines.max(axis=0)]

    merit = likeness[0] + 0.04 * np.minimum(warmth[0], warmth[1][nearest[0]]).clip(max=2)
    chosen = _choose(merit, SHARED, (first, np.arange(len(merit))), (second, nearest[0]))
    shared = [(first.form(0, patch), second.form(1, nearest[0][patch])) for patch in chosen]
    differing = []
    for side, writing in enumerate(sides):
        merit = writing.recurrence - likeness[side] - 0.02 * warmth[side]
        for patch in _choose(merit, DIFFERING, (writing, np.arange(len(merit)))):
            differing.append((writing.form(side, patch), sides[1 - side].form(1 - side, nearest[side][patch])))
    return Explanation(heat, shared, differing)


def typical_forms(samples: Sequence[Writing], model: Model) -> list[Form]:
    """Forms that recur in a hand's samples, and that set it apart from other hands."""
    forms = []
    for number, writing in enumerate(samples):
        other = samples[number - 1]
        warmth = writing.at_patches(local_scores(writing.ink, writing.gallery, other.gallery, model))
        elsewhere = writing.recurrence if other is writing else (writing.patches @ other.patches.T).max(axis=1)
        merit = np.minimum(writing.recurrence, elsewhere) + 0.04 * warmth.clip(max=2)
        forms += [
            writing.form(number, at) for at in _choose(merit, TYPICAL // len(samples), (writing, np.arange(len(merit))))
        ]
    return forms


def _choose(merit: np.ndarray, count: int, *sides: tuple[Writing, np.ndarray]) -> list[int]:
    """The best candidates, no two of one place or of one form. Each side has the patch of every candidate."""
    chosen, is_free = list[int](), np.ones(len(merit), bool)
    is_new = is_free.copy()
    while len(chosen) < count and is_free.any():
        chosen.append(best := int(np.where(is_free, merit + is_new, -np.inf).argmax()))
        for writing, patches in sides:
            positions = writing.positions[patches]
            is_free &= np.abs(positions - positions[best]).max(axis=1) > APART * writing.ink.size
            is_new &= (writing.patches @ writing.patches[patches[best]])[patches] < SAME_FORM
    return chosen
