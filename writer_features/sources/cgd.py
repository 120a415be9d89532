"""The source `cgd` (Jain & Doermann 2014)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from writer_features.settings import Positive
from writer_features.sources.protocol import LocalSource

if TYPE_CHECKING:
    from writer_features.descriptors.features import LocalFeatures
    from writer_features.pages.ink import Ink


class Cgd(LocalSource):
    """Contour gradients of character-like pieces."""

    name = "cgd"
    letter = "C"
    revision = 1

    longest_run: int = Field(default=2, ge=1, le=8)
    """Adjacent pieces that may form one character."""
    narrowest: tuple[Positive, ...] = Field(default=(1, 3), min_length=1)
    """The least distance between cuts, in stroke widths. Each value cuts the page anew."""

    def describe(self, ink: Ink) -> LocalFeatures:
        from writer_features.descriptors.contour_gradient import contour_gradients

        return contour_gradients(ink.contours, **dict(self))
