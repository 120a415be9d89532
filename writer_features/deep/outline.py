"""A small network that convolves along the outlines of the ink. Its activations are local descriptors."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from torch import Tensor, from_numpy, nn

from writer_features.deep.device import choose_device, infer, place
from writer_features.deep.storage import read_tensors
from writer_features.descriptors.features import LocalFeatures
from writer_features.descriptors.walk import CHANNELS, PATH, REACH, WINDOW, Walk

HIDDEN, LENGTH = 192, 64


class OutlineNetwork(nn.Module):
    """(batch, CHANNELS, 1, n) from `walk` to (batch, LENGTH, 1, n − 2 × REACH), for any n.

    >>> import torch
    >>> OutlineNetwork()(torch.zeros(2, CHANNELS, 1, 30)).shape
    torch.Size([2, 64, 1, 26])
    """

    def __init__(self) -> None:
        super().__init__()
        self.path = nn.Conv2d(PATH, HIDDEN, (1, 2 * REACH + 1), bias=False)
        self.window = nn.Conv2d(CHANNELS - PATH, HIDDEN, 1, bias=False)
        self.mix = nn.Sequential(
            nn.BatchNorm2d(HIDDEN),
            nn.ReLU(inplace=True),
            nn.Conv2d(HIDDEN, LENGTH, 1, bias=False),
            nn.BatchNorm2d(LENGTH, affine=False),
        )

    def forward(self, channels: Tensor) -> Tensor:
        path, windows = split_channels(channels)
        return self.mix(self.path(path) + self.window(windows))


def split_channels(channels: Tensor) -> tuple[Tensor, Tensor]:
    """The path at every stop, and the windows at those that get an output."""
    return channels[:, :PATH], channels[:, PATH:, :, REACH:-REACH]


def activations(walks: Sequence[Walk], weights: Path, device: str) -> list[LocalFeatures]:
    """A unit descriptor for each stop. The walks go through the network end to end, as the outlines of each do."""
    network, starts = (
        _ready(weights, device, weights.stat().st_mtime_ns),
        np.cumsum([0, *(len(walk.channels) for walk in walks)]),
    )
    stops = np.concatenate([walk.stops + start for walk, start in zip(walks, starts, strict=False)])
    descriptors = describe_stops(network, np.vstack([walk.channels for walk in walks]), stops)
    parts = np.split(descriptors, np.cumsum([len(walk.stops) for walk in walks])[:-1])
    return [
        LocalFeatures(walk.positions, part, np.full(len(part), WINDOW)) for walk, part in zip(walks, parts, strict=True)
    ]


def describe_stops(network: nn.Module, channels: np.ndarray, stops: np.ndarray) -> np.ndarray:
    descriptors = infer(network, from_numpy(channels).T[None, :, None])[0, :, 0].T[stops - REACH]
    return descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)


@lru_cache(1)
def _ready(weights: Path, device: str, _version: int) -> nn.Module:
    network, (tensors, _) = OutlineNetwork(), read_tensors(weights, "outline")
    network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
    place(network.eval(), choose_device(device))
    return network
