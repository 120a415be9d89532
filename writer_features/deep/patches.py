"""Cut a page into patches of text, and average a network's vectors of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, product

import cv2
import numpy as np
import torch
from torch import Tensor

from writer_features.deep.device import device_of, forward, within_memory
from writer_features.deep.encoder import PooledResNet
from writer_features.deep.unet import LEVELS, measure_levels, standardize
from writer_features.encoding.fisher import unit_length
from writer_features.pages.ink import Ink, resize

BATCH_PIXELS = {"cpu": 2**21, "cuda": 64 * 400**2}
FINER = 16  # OpenCV takes gradients as whole numbers, and blurred ones are small.


@dataclass(frozen=True)
class Patches:
    """A page as the network sees it, and the top left corners of its patches of text."""

    pixels: np.ndarray  # uint8: grey ink on white, or RGB for the U-Net
    levels: tuple[np.ndarray, float] | None  # For the U-Net.
    corners: np.ndarray  # (patches, 2) row and column
    side: int

    @cached_property
    def table(self) -> np.ndarray:
        """(256, 1, channels) float32: the network's input for each level of `pixels`."""
        return LEVELS / np.float32(255) if self.levels is None else standardize(LEVELS, self.levels)

    def cut(self, top: int, left: int, side: int) -> np.ndarray:
        """(side, side, channels) of the network's input."""
        return np.atleast_3d(cv2.LUT(self.pixels[top : top + side, left : left + side], self.table))

    def on(self, device: torch.device) -> list[Tensor]:
        """Each patch as `cut` gives it. The page goes to the device once and as bytes, which is a tenth as much."""
        pixels, table = (torch.from_numpy(array).to(device) for array in (np.atleast_3d(self.pixels), self.table[:, 0]))
        page = table.gather(0, pixels.flatten(0, 1).long()).view(pixels.shape)
        return [page[top : top + self.side, left : left + self.side] for top, left in self.corners.tolist()]


def find_patches(
    ink: Ink, *, colour: bool, scale: float, side: int, stride: int, edges: int, edge_blur: float = 0
) -> Patches:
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
    outlines = find_edges(pixels, edge_blur)
    # The grid is centred, so that no side of the page is favoured.
    starts = (range((n - side) % stride // 2, n - side + 1, stride) for n in outlines.shape)
    corners = np.array(list(product(*starts)))
    counts = np.array([np.count_nonzero(outlines[top : top + side, left : left + side]) for top, left in corners])
    return Patches(pixels, levels, corners[counts >= min(edges, counts.max())], side)


def find_edges(pixels: np.ndarray, blur: float) -> np.ndarray:
    """With a blur, as scikit-image's `canny` finds them at that sigma, which is how the authors count."""
    if not blur:
        return cv2.Canny(pixels, 50, 150)
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    smooth = cv2.GaussianBlur(grey.astype(np.float32) * FINER, (0, 0), blur)
    across, down = (cv2.Sobel(smooth, -1, *axis).round().astype(np.int16) for axis in ((1, 0), (0, 1)))
    return cv2.Canny(across, down, 0.1 * 255 * FINER, 0.2 * 255 * FINER, L2gradient=True)


def embed_patches(network: PooledResNet, pages: Sequence[Patches]) -> np.ndarray:
    """A vector for each page. Their patches share batches."""
    device = device_of(network)
    patches = (patch for page in pages for patch in page.on(device))
    at_once = max(1, BATCH_PIXELS[device.type] // pages[0].side ** 2)

    def embed(batch: Sequence[Tensor]) -> Sequence[Tensor]:
        return forward(network, torch.stack(tuple(batch)).permute(0, 3, 1, 2)).unbind()

    vectors = [vector for batch in batched(patches, at_once) for vector in within_memory(embed, batch)]
    starts = np.cumsum([0, *(len(page.corners) for page in pages[:-1])])
    return unit_length(np.add.reduceat(torch.stack(vectors).cpu().numpy(), starts))
