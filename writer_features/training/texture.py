"""Train the same encoders as texture classifiers, as Wang et al. do to test Deep-TEN with DGMP."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from writer_features.datasets.textures import Textures, load_textures
from writer_features.deep.device import as_batch, infer
from writer_features.deep.encoder import PooledResNet
from writer_features.deep.storage import read_tensors
from writer_features.deep.unet import LEVELS
from writer_features.digests import digest
from writer_features.errors import DataError, PageError
from writer_features.outputs import OutputFolder
from writer_features.pages.reading import read_pixels
from writer_features.settings import Settings, TextureTraining
from writer_features.training.batches import Batch
from writer_features.training.loop import Task, Trained, hold_out, train

# ImageNet's principal colours, each times its deviation, for the lighting noise of Krizhevsky et al.
COLOUR_AXES = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]])
LIGHTING = (COLOUR_AXES * [0.2175, 0.0188, 0.0045]).astype(np.float32)
DAYLIGHT = np.zeros(3, np.float32)

type Examples = list[tuple[Path, int]]


class Classifier(nn.Module):
    def __init__(self, encoder: PooledResNet, classes: int) -> None:
        super().__init__()
        self.encoder, self.logits = encoder, nn.Linear(encoder.length, classes)

    def forward(self, images: Tensor) -> Tensor:
        # The entries of a unit vector are tiny, and a linear layer's start expects them near 1.
        return self.logits(self.encoder(images) * math.sqrt(self.encoder.length))


def train_texture(folder: Path, out: OutputFolder, settings: Settings) -> Trained:
    """The test images are scored once, with the epoch that was best on a part of the training images."""
    options, textures = settings.train.texture, load_textures(folder, seed=settings.seed)
    task = texture_task(textures, settings)
    trained = train(task, options, out, seed=settings.seed, device=settings.device)
    task.network.load_state_dict(read_tensors(trained.weights, "texture")[0])
    return replace(trained, test_score=_accuracy(task.network.eval(), _labelled(textures.test, textures), options))


def texture_task(textures: Textures, settings: Settings) -> Task:
    options, examples = settings.train.texture, _labelled(textures.train, textures)
    held = hold_out(len(examples), options.validation, settings.seed)
    torch.manual_seed(settings.seed)
    network = Classifier(PooledResNet(options), len(textures.classes))
    return Task(
        network,
        partial(_draw_batch, [examples[i] for i in np.flatnonzero(~held)], options),
        functional.cross_entropy,
        partial(_accuracy, network, [examples[i] for i in np.flatnonzero(held)], options),
        {"kind": "texture", "classes": textures.classes, "images": digest(*(path.name for path in textures.train))},
        ("train.texture.batch", "train.texture.size"),
    )


def _labelled(images: list[Path], textures: Textures) -> Examples:
    classes = textures.classes
    return [(path, classes.index(path.parent.name)) for path in images]


def _read(path: Path, size: int) -> np.ndarray:
    try:
        return cv2.resize(read_pixels(path, colour=True), (size, size), interpolation=cv2.INTER_AREA)
    except PageError as error:
        raise DataError(f"{path}: {error}") from error


def _lit(pixels: np.ndarray, lighting: np.ndarray = DAYLIGHT) -> np.ndarray:
    """uint8 RGB as float32 from 0 to 1, plus an offset for each colour."""
    return cv2.LUT(pixels, LEVELS / np.float32(255) + lighting)


def _draw_batch(examples: Examples, options: TextureTraining, rng: np.random.Generator) -> Batch:
    chosen = [examples[index] for index in rng.integers(len(examples), size=options.batch)]
    images, size = [], options.size
    for path, _ in chosen:
        area, aspect = rng.uniform(0.09, 1), np.exp(rng.uniform(-1, 1) * np.log(4 / 3))
        height, width = (min(size, round(size * math.sqrt(area * a))) for a in (aspect, 1 / aspect))
        top, left = rng.integers(size - height + 1), rng.integers(size - width + 1)
        crop = cv2.resize(_read(path, size)[top : top + height, left : left + width], (size, size))
        crop = cv2.flip(crop, 1) if rng.integers(2) else crop
        images.append(_lit(crop, LIGHTING @ rng.normal(0, 0.1, 3).astype(np.float32)))
    return as_batch(images), torch.tensor([label for _, label in chosen])


def _accuracy(network: nn.Module, examples: Examples, options: TextureTraining) -> float:
    right = 0
    for start in range(0, len(examples), options.batch):
        paths, labels = zip(*examples[start : start + options.batch], strict=True)
        logits = infer(network, as_batch([_lit(_read(path, options.size)) for path in paths]))
        right += int((logits.argmax(axis=1) == labels).sum())
    return 100 * right / len(examples)
