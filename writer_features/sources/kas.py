"""The source `kas` (Ferrari et al. 2008; Jain & Doermann 2014)."""

from typing import Literal

from pydantic import Field

from writer_features.settings import Positive
from writer_features.sources.protocol import LocalSource
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.descriptors.kas import kas
lazy from writer_features.pages.ink import Ink


class Kas(LocalSource):
    """K adjacent segments."""

    name = "kas"
    letter = "K"
    revision = 1

    k: int = Field(default=3, ge=1, le=12)
    """Adjacent segments in a run."""
    tolerances: tuple[Positive, ...] = Field(default=(1.2, 2.2), min_length=1)
    """How far, in pixels, a polygon may stray from the outline. Each value adds a polygon."""
    form: Literal["directed", "slides", "ferrari"] = "directed"
    """slides: Jain & Doermann's numbers. ferrari: those in Ferrari's order. directed: directions, log lengths."""

    def describe(self, ink: Ink) -> LocalFeatures:
        return kas(ink.contours, **dict(self))
