"""The source `network` (Wang, Maier & Christlein): a sample is the mean of its patches' vectors."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
lazy import numpy as np

from writer_features.settings import Architecture, File, Settings
from writer_features.sources.protocol import GlobalSource
lazy from writer_features.deep.device import choose_device
lazy from writer_features.deep.encoder import PooledResNet, for_inference, load_network, start_network
lazy from writer_features.deep.patches import Patches, embed_patches, find_patches
lazy from writer_features.deep.storage import read_tensors, training_pages
lazy from writer_features.pages.ink import Ink


class Network(GlobalSource, Architecture):
    """The end-to-end network of Wang, Maier & Christlein."""

    name = "network"
    letter = "N"
    revision = 1
    uses_torch = True
    file_settings = ("weights",)

    weights: File | None = None
    """A file from `train writer`; it brings this section's other values with it. null: untrained."""
    unet: Literal["none", "frozen", "tuned"] = "none"
    """none: the network sees the ink. frozen or tuned: it sees colour, through the U-Net."""
    scale: Annotated[float, Field(ge=0.05, le=4)] = 1
    """Resize the page by this factor before patches are cut."""
    patch: int = Field(default=400, ge=32)
    """Side of a patch, in pixels."""
    stride: int = Field(default=256, ge=8)
    """Distance between patches."""
    edges: int = Field(default=2000, ge=0)
    """The fewest Canny edge pixels in a patch of text."""
    edge_blur: float = Field(default=0, ge=0, le=20)
    """The sigma of Canny's blur, in pixels. The authors have 3. 0: sharp edges, which keep more patches."""

    def weights_file(self) -> Path | None:
        return Path(self.weights) if self.weights else None

    def training_fingerprints(self) -> np.ndarray | None:
        return training_pages(Path(self.weights)) if self.weights else None

    def embed_batch(self, inks: Sequence[Ink], settings: Settings) -> list[np.ndarray]:
        network = _ready(self, settings.seed, settings.prepare.unet_weights, settings.device, self._version())
        return list(embed_patches(network, [ink.staged.get(self.name) or self.stage(ink) for ink in inks]))

    def stage(self, ink: Ink) -> Patches:
        return _as_trained(self, self._version()).find_patches(ink)

    def _version(self) -> int | None:
        return Path(self.weights).stat().st_mtime_ns if self.weights else None

    def find_patches(self, ink: Ink) -> Patches:
        colour = self.unet != "none"
        return find_patches(
            ink,
            colour=colour,
            scale=self.scale,
            side=self.patch,
            stride=self.stride,
            edges=self.edges,
            edge_blur=self.edge_blur,
        )

    def build(self, seed: int, unet_weights: str | None) -> tuple[PooledResNet, Network]:
        """The network, and the settings that it was built with: those in its weights file, if it has one."""
        if self.weights is None:
            return start_network(self, self.unet, unet_weights, seed), self
        stored, (tensors, _) = _as_trained(self, self._version()), read_tensors(Path(self.weights), "writer")
        return load_network(stored, stored.unet, tensors), stored


@lru_cache(1)
def _as_trained(source: Network, _version: object) -> Network:
    if source.weights is None:
        return source
    _, about = read_tensors(Path(source.weights), "writer")
    return Network.model_validate({**about["network"], "imagenet": "random", "weights": source.weights})


@lru_cache(1)
def _ready(source: Network, seed: int, unet_weights: str | None, device: str, _version: object) -> PooledResNet:
    return for_inference(source.build(seed, unet_weights)[0], choose_device(device))
