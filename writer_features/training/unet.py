"""Train the U-Net binarizer on images with pixel ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from writer_features.datasets.dibco import f_measure, find_pairs, read_pair
from writer_features.deep.device import as_batch, infer
from writer_features.deep.unet import UNet, measure_levels, standardize
from writer_features.errors import DataError
from writer_features.outputs import OutputFolder
from writer_features.settings import Settings, UnetTraining
from writer_features.training.batches import Batch
from writer_features.training.loop import Task, Trained, hold_out, train

VALIDATION_SIDE = 448


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray
    ink: np.ndarray
    levels: tuple[np.ndarray, float]


def train_unet(folders: Sequence[Path], out: OutputFolder, settings: Settings) -> Trained:
    return train(unet_task(folders, settings), settings.train.unet, out, seed=settings.seed, device=settings.device)


def unet_task(folders: Sequence[Path], settings: Settings) -> Task:
    options = settings.train.unet
    pairs = [pair for folder in folders for pair in find_pairs(folder)]
    if len(pairs) < 2:
        raise DataError("Training needs two images at least: one is held out for validation.")
    examples = []
    for pair in pairs:
        pixels, ink = read_pair(*pair)
        examples.append(Example(pixels, ink.astype(np.uint8) * 255, measure_levels(pixels)))
    held = hold_out(len(examples), options.validation, settings.seed)
    torch.manual_seed(settings.seed)
    network = UNet()
    return Task(
        network,
        partial(_draw_batch, [examples[i] for i in np.flatnonzero(~held)], options),
        _loss,
        partial(_validate, network, [examples[i] for i in np.flatnonzero(held)]),
        {"kind": "unet", "images": [image.name for image, _ in pairs]},
        ("train.unet.batch", "train.unet.crop"),
    )


def _loss(logits: Tensor, ink: Tensor) -> Tensor:
    """Cross-entropy plus a soft F-measure, since ink is rare."""
    found = logits.sigmoid()
    overlap = (2 * (found * ink).sum() + 1) / (found.sum() + ink.sum() + 1)
    return functional.binary_cross_entropy_with_logits(logits, ink) + 1 - overlap


def _validate(network: UNet, examples: list[Example]) -> float:
    scores = []
    for example in examples:
        starts = [max(0, side - VALIDATION_SIDE) // 2 for side in example.ink.shape]
        middle = tuple(slice(start, start + VALIDATION_SIDE) for start in starts)
        logits = infer(network, as_batch([standardize(example.pixels[middle], example.levels)]))
        scores.append(f_measure(logits[0, 0] > 0, example.ink[middle] > 0))
    return float(np.mean(scores))


def _draw_batch(examples: list[Example], options: UnetTraining, rng: np.random.Generator) -> Batch:
    images, truths = [], []
    for index in rng.integers(len(examples), size=options.batch):
        example = examples[index]
        pixels, ink = _random_crop(example, options.crop, rng)
        paper, contrast = example.levels
        if rng.random() < 0.35:
            _, verso = _random_crop(examples[rng.integers(len(examples))], options.crop, rng)
            shadow = cv2.GaussianBlur(verso[:, ::-1], (0, 0), rng.uniform(1, 3))[..., None]
            pixels -= shadow * (1 - ink[..., None]) * contrast * rng.uniform(0.15, 0.6)
        if rng.random() < 0.3:
            pixels *= 1 - _random_stain(options.crop, rng)[..., None]
        if rng.random() < 0.15:
            _cover_with_border(pixels, ink, rng)
        if rng.random() < 0.3:
            pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.2))
        pixels += rng.normal(0, contrast * rng.uniform(0, 0.05), ink.shape)[..., None].astype(np.float32)
        tinted = (paper + rng.normal(0, 0.06 * contrast) + rng.normal(0, 0.03 * contrast, 3)).astype(np.float32)
        images.append(standardize(pixels, (tinted, contrast * np.exp(rng.uniform(-0.35, 0.45)))))
        truths.append(ink[..., None])
    return as_batch(images), as_batch(truths)


def _random_crop(example: Example, side: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Never mirrored: mirrored writing is how bleed-through looks."""
    centre = rng.random(2) * example.ink.shape[::-1]
    warp = cv2.getRotationMatrix2D(tuple(centre), rng.normal(0, 6), np.exp(rng.uniform(-0.55, 0.4)))
    warp[:, 2] += side / 2 - centre
    pixels, ink = (
        cv2.warpAffine(image, warp, (side, side), borderMode=cv2.BORDER_REFLECT).astype(np.float32)
        for image in (example.pixels, example.ink)
    )
    return pixels, ink / 255


def _random_stain(side: int, rng: np.random.Generator) -> np.ndarray:
    field = cv2.resize(rng.normal(size=(4, 4)).astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    return (field * rng.uniform(0.5, 6)).clip(0, 1) * rng.uniform(0.05, 0.4)


def _cover_with_border(pixels: np.ndarray, ink: np.ndarray, rng: np.random.Generator) -> None:
    """Paint the sheet's edge over one side: streaks of other leaves, then the scanner's bed."""
    side = len(ink)
    bands = rng.integers(1, 6)
    starts = np.sort(rng.integers(side // 5, side, bands))
    shades = rng.uniform(0.05, 0.95, bands) * np.median(pixels)
    quarter_turns, tilt = int(rng.integers(4)), rng.normal(0, 0.02)
    rows, columns = np.indices(ink.shape)
    band = np.rot90(np.searchsorted(starts, columns + tilt * rows), quarter_turns)
    outside = band > 0
    pixels[outside] = (shades[band - 1] + rng.normal(0, 3, ink.shape))[outside, None]
    ink[outside] = 0
