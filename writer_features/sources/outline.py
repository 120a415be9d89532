"""The source `outline`, whose weights ship with the package."""

from collections.abc import Sequence
from pathlib import Path

lazy import numpy as np

from writer_features.settings import SHIPPED_WEIGHTS, File, Settings
from writer_features.sources.protocol import LocalSource
lazy from writer_features.deep.outline import activations
lazy from writer_features.deep.storage import training_pages
lazy from writer_features.descriptors.features import LocalFeatures
lazy from writer_features.descriptors.walk import Walk, walk
lazy from writer_features.pages.ink import Ink

SHIPPED_OUTLINE = SHIPPED_WEIGHTS / "outline.safetensors"


class Outline(LocalSource):
    """A small network that convolves along the outlines."""

    name = "outline"
    letter = "O"
    revision = 1
    uses_torch = True
    file_settings = ("weights",)

    weights: File | None = None
    """A file from `train writer`. null: the weights that ship with the package."""

    def weights_file(self) -> Path:
        return Path(self.weights or SHIPPED_OUTLINE)

    def training_fingerprints(self) -> np.ndarray:
        return training_pages(self.weights_file())

    def stage(self, ink: Ink) -> Walk:
        return walk(ink.contours)

    def describe_batch(self, inks: Sequence[Ink], settings: Settings) -> list[LocalFeatures]:
        walks = [ink.staged.get(self.name) or self.stage(ink) for ink in inks]
        return activations(walks, self.weights_file(), settings.device)
