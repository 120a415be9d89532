"""The source `window`: the histogram of `cgd`, without cutting words into pieces."""

from pydantic import Field

from writer_features.settings import Count
from writer_features.sources.protocol import LocalSource
lazy from writer_features.descriptors.dense_contour import dense_contour_gradients
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.pages.ink import Ink


class Window(LocalSource):
    """Contour gradients in windows the size of a letter."""

    name = "window"
    letter = "W"
    revision = 1

    window: float = Field(default=32, ge=8, le=400)
    """Side of the square that is described, in pixels."""
    step: Count = 8
    """Contour points from one square to the next."""

    def describe(self, ink: Ink) -> LocalFeatures:
        return dense_contour_gradients(ink.contours, **dict(self))
