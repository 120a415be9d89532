"""The source `surf` (Bay et al. 2008)."""

from pydantic import Field

from writer_features.settings import Positive
from writer_features.sources.protocol import LocalSource
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.descriptors.surf import surf
lazy from writer_features.pages.ink import Ink


class Surf(LocalSource):
    """SURF."""

    name = "surf"
    letter = "S"
    revision = 1

    threshold: Positive = 100
    """The least Hessian response of a keypoint, on OpenCV's scale."""
    octaves: int = Field(default=1, ge=1, le=6)
    """Doublings of the filter size."""
    upright: bool = True
    """false turns each window to its dominant gradient, which discards slant."""

    def describe(self, ink: Ink) -> LocalFeatures:
        return surf(ink.coverage, **dict(self))
