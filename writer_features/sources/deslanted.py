"""The source `deslanted`. Slant and size decide much of the other sources, so this one adds what they miss."""

from pydantic import Field

from writer_features.settings import Count
from writer_features.sources.protocol import LocalSource
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.descriptors.walk import deslanted_gradients
lazy from writer_features.pages.ink import Ink


class Deslanted(LocalSource):
    """Contour gradients in windows, with slant, stretch and size taken out."""

    name = "deslanted"
    letter = "D"
    revision = 1

    window: float = Field(default=20, ge=8, le=400)
    """Side of the square that is described, in pixels."""
    step: Count = 6
    """Steps of 1.5 pixels along the outline, from one square to the next."""

    def describe(self, ink: Ink) -> LocalFeatures:
        return deslanted_gradients(ink.contours, **dict(self))
