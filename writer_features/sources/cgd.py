"""The source `cgd` (Jain & Doermann 2014)."""

from pydantic import Field

from writer_features.settings import Positive
from writer_features.sources.protocol import LocalSource
lazy from writer_features.descriptors.contour_gradient import contour_gradients
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.pages.ink import Ink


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
        return contour_gradients(ink.contours, **dict(self))
