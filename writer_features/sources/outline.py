"""The source `outline`, whose weights ship with the package."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from writer_features.settings import SHIPPED_WEIGHTS, File, Settings
from writer_features.sources.protocol import LocalSource

if TYPE_CHECKING:
    import numpy as np

    from writer_features.descriptors.features import LocalFeatures
    from writer_features.descriptors.walk import Walk
    from writer_features.pages.ink import Ink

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
        from writer_features.deep.storage import training_pages

        return training_pages(self.weights_file())

    def stage(self, ink: Ink) -> Walk:
        from writer_features.descriptors.walk import walk

        return walk(ink.contours)

    def describe_batch(self, inks: Sequence[Ink], settings: Settings) -> list[LocalFeatures]:
        from writer_features.deep.outline import activations

        walks = [ink.staged.get(self.name) or self.stage(ink) for ink in inks]
        return activations(walks, self.weights_file(), settings.device)
