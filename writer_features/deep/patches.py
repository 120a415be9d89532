"""Cut a page into patches of text, and average a network's vectors of them."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor

from writer_features.deep.device import infer
from writer_features.deep.encoder import PooledResNet
from writer_features.deep.unet import measure_levels, standardize
from writer_features.encoding.fisher import unit_length
from writer_features.pages.ink import Ink, resize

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


def find_patches(ink: Ink, *, colour: bool, scale: float, side: int, stride: int, edges: int) -> Patches:
    """Patches on a grid in which Canny finds enough edges. A page with none gives its fullest."""
    if not colour:
        pixels, levels, paper = resize(~ink.coverage, scale), None, np.array(255, np.uint8)
    else:
        pixels = resize(ink.scan.colour(), scale)
        levels = measure_levels(pixels)
        paper = levels[0].astype(np.uint8)
        if ink.scan.text is not None:
            pixels = np.where(resize(ink.scan.text, scale)[..., None] > 0, pixels, paper)
    rows, columns = (max(0, side - length) for length in pixels.shape[:2])
    margins = rows // 2, rows - rows // 2, columns // 2, columns - columns // 2
    pixels = cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_CONSTANT, value=paper.tolist())
    outlines = cv2.Canny(pixels, 50, 150)
    # The grid is centred, so that no side of the page is favoured.
    starts = (range((n - side) % stride // 2, n - side + 1, stride) for n in outlines.shape)
    corners = np.array(list(product(*starts)))
    counts = np.array([np.count_nonzero(outlines[top : top + side, left : left + side]) for top, left in corners])
    return Patches(pixels, levels, corners[counts >= min(edges, counts.max())], side)


def embed_patches(network: PooledResNet, patches: Patches) -> np.ndarray:
    at_once = max(1, BATCH_PIXELS // patches.side**2)
    total = np.zeros(network.length, np.float32)
    for start in range(0, len(patches.corners), at_once):
        batch = [patches.cut(top, left, patches.side) for top, left in patches.corners[start : start + at_once]]
        total += infer(network, torch.stack(batch)).sum(axis=0)
    return unit_length(total)
