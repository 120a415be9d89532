"""The U-Net binarizer (Ronneberger et al. 2015), with the 16 first-layer channels of Wang et al."""

from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from writer_features.deep.device import as_batch, choose_device, infer, place, within_memory
from writer_features.deep.storage import read_tensors
from writer_features.settings import SHIPPED_UNET

CHANNELS = (16, 32, 64, 128, 256)
STRIDE = 16
LEVELS = np.arange(256, dtype=np.uint8)[:, None, None]  # Each grey level, in the shape of OpenCV's look-up tables.
REACH = 112  # No output depends on a pixel further away than this.


class UNet(nn.Module):
    """(batch, 3, height, width) from `standardize` to (batch, 1, height, width) logits of ink.

    >>> UNet()(torch.zeros(2, 3, 30, 50)).shape
    torch.Size([2, 1, 30, 50])
    """

    def __init__(self) -> None:
        super().__init__()
        narrowing = list(pairwise(reversed(CHANNELS)))
        self.down = nn.ModuleList(_two_convolutions(*step) for step in pairwise((3, *CHANNELS)))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*step, 2, stride=2) for step in narrowing)
        self.up = nn.ModuleList(_two_convolutions(*step) for step in narrowing)
        self.logit = nn.Conv2d(CHANNELS[0], 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        features = functional.pad(images, (0, -width % STRIDE, 0, -height % STRIDE), mode="replicate")
        skips: list[Tensor] = []
        for block in self.down:
            features = block(functional.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for enlarge, block, skip in zip(self.enlarge, self.up, skips[-2::-1], strict=True):
            features = block(torch.cat([enlarge(features), skip], dim=1))
        return self.logit(features)[..., :height, :width]


def _two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]
    return nn.Sequential(*layers)


def measure_levels(page: np.ndarray) -> tuple[np.ndarray, float]:
    """The paper's colour and the strokes' contrast on an RGB page."""
    sample = np.ascontiguousarray(page[::2, ::2])
    strokes = cv2.morphologyEx(cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY), cv2.MORPH_BLACKHAT, np.ones((15, 15)))
    return np.median(sample, axis=(0, 1)).astype(np.float32), max(float(np.percentile(strokes, 99)), 24)


def standardize(pixels: np.ndarray, levels: tuple[np.ndarray, float]) -> np.ndarray:
    """Part of an RGB page as float32, with paper near 0 and ink near −1.

    The levels are the whole page's: by its own, a blank patch would be all noise.
    """
    paper, contrast = levels
    return ((pixels - paper) / np.float32(contrast)).clip(-3, 3)


def ink_logits(network: UNet, page: np.ndarray, *, tile: int = 768) -> np.ndarray:
    """Logits of ink for an RGB page of any size. Tiles overlap by the network's reach, so no seam shows."""
    levels = measure_levels(page)
    logits = np.empty(page.shape[:2], np.float32)
    for top, left in product(range(0, page.shape[0], tile), range(0, page.shape[1], tile)):
        above, before = min(top, REACH), min(left, REACH)
        context = page[top - above : top + tile + REACH, left - before : left + tile + REACH]
        output = infer(network, as_batch([standardize(context, levels)]))[0, 0]
        logits[top : top + tile, left : left + tile] = output[above : above + tile, before : before + tile]
    return logits


def load_unet(weights: str | None) -> UNet:
    """From a file of `train unet`, or with the weights that ship."""
    network = UNet()
    network.load_state_dict(read_tensors(Path(weights or SHIPPED_UNET), "unet")[0])
    return network


def binarize(page: np.ndarray, weights: str | None, device: str) -> np.ndarray:
    """The ink of an RGB page: uint8, 255 for ink."""
    version = Path(weights or SHIPPED_UNET).stat().st_mtime_ns
    (logits,) = within_memory(lambda pages: [ink_logits(_ready(weights, device, version), *pages)], [page])
    return (logits > 0).view(np.uint8) * np.uint8(255)


@lru_cache(1)
def _ready(weights: str | None, device: str, _version: int) -> UNet:
    network = load_unet(weights).eval()
    place(network, choose_device(device))
    return network
