"""The network of Wang, Maier & Christlein as a source: a page is the mean of its patches' vectors."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from writer_features.deep.device import choose_device, infer, place
from writer_features.deep.encoder import Encoder
from writer_features.deep.storage import read_tensors
from writer_features.deep.unet import UNet, load_unet, measure_levels, standardize
from writer_features.encoding.fisher import unit_length
from writer_features.pages.ink import Ink, resize
from writer_features.settings import Network, Settings

BATCH_PIXELS = 2**21


@dataclass(frozen=True)
class Patches:
    """A page as the network sees it, and the top left corners of its patches of text."""

    pixels: np.ndarray  # uint8: grey ink on white, or RGB for the U-Net
    levels: tuple[np.ndarray, float] | None  # For the U-Net.
    corners: np.ndarray  # (patches, 2) row and column
    side: int

    def cut(self, top: int, left: int, side: int) -> Tensor:
        window = self.pixels[top : top + side, left : left + side]
        if self.levels is None:
            return torch.from_numpy(window / np.float32(255))[None]
        return standardize(window, self.levels)


def find_patches(ink: Ink, options: Network) -> Patches:
    """Patches on a grid in which Canny finds enough edges. A page with none gives its fullest."""
    if options.unet == "none":
        pixels, levels, paper = resize(~ink.coverage, options.scale), None, np.array(255, np.uint8)
    else:
        pixels = resize(ink.scan.colour(), options.scale)
        levels = measure_levels(pixels)
        paper = levels[0].astype(np.uint8)
        if ink.scan.text is not None:
            pixels = np.where(resize(ink.scan.text, options.scale)[..., None] > 0, pixels, paper)
    side = options.patch
    rows, columns = (max(0, side - length) for length in pixels.shape[:2])
    margins = rows // 2, rows - rows // 2, columns // 2, columns - columns // 2
    pixels = cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_CONSTANT, value=paper.tolist())
    edges = cv2.Canny(pixels, 50, 150)
    # The grid is centred, so that no side of the page is favoured.
    starts = (range((n - side) % options.stride // 2, n - side + 1, options.stride) for n in edges.shape)
    corners = np.array(list(product(*starts)))
    counts = np.array([np.count_nonzero(edges[top : top + side, left : left + side]) for top, left in corners])
    return Patches(pixels, levels, corners[counts >= min(options.edges, counts.max())], side)


def embed_patches(network: Encoder, patches: Patches) -> np.ndarray:
    at_once = max(1, BATCH_PIXELS // patches.side**2)
    total = np.zeros(network.length, np.float32)
    for start in range(0, len(patches.corners), at_once):
        batch = [patches.cut(top, left, patches.side) for top, left in patches.corners[start : start + at_once]]
        total += infer(network, torch.stack(batch)).sum(axis=0)
    return unit_length(total)


def embed_page(ink: Ink, settings: Settings) -> np.ndarray:
    weights = settings.network.weights
    network, options = _ready(settings.model_dump_json(), weights and Path(weights).stat().st_mtime_ns)
    return embed_patches(network, find_patches(ink, options))


def build_network(settings: Settings) -> tuple[Encoder, Network]:
    """The network, and the options that it was built with: those in its weights file, if it has one."""
    options = settings.network
    if options.weights is None:
        torch.manual_seed(settings.seed)
        unet = None if options.unet == "none" else load_unet(settings.prepare.unet_weights)
        return Encoder(options, unet=unet, tune_unet=options.unet == "tuned"), options
    tensors, about = read_tensors(Path(options.weights), "writer")
    options = Network.model_validate({**about["network"], "imagenet": "random", "weights": options.weights})
    network = Encoder(options, unet=None if options.unet == "none" else UNet(), tune_unet=options.unet == "tuned")
    network.load_state_dict(tensors)
    return network, options


@lru_cache(1)
def _ready(settings_json: str, _version: object) -> tuple[Encoder, Network]:
    settings = Settings.model_validate_json(settings_json)
    network, options = build_network(settings)
    place(network.eval(), choose_device(settings.device))
    return network, options
