"""The networks as a PyTorch tutorial would run them: in float32, with a `DataLoader` on all cores.

The layers, batches and patches are the project's, so that only the loops differ.
"""

import time
from collections.abc import Sequence

import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from writer_features.deep.device import as_batch
from writer_features.deep.outline import OutlineNetwork
from writer_features.descriptors.walk import walk
from writer_features.extraction.preparation import prepare
from writer_features.pages.sample import Sample
from writer_features.settings import Settings
from writer_features.training.loop import Task


class _Batches(Dataset):
    def __init__(self, task: Task, count: int) -> None:
        self.draw, self.count = task.draw_batch, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, step: int) -> list[Tensor]:
        return [part.contiguous() for part in self.draw(np.random.default_rng(step))]


class _Pages(Dataset):
    def __init__(self, pages: Sequence[Sample], settings: Settings) -> None:
        self.pages, self.settings = pages, settings

    def __len__(self) -> int:
        return len(self.pages)

    def __getitem__(self, number: int) -> Tensor:
        ink = prepare(self.pages[number], self.settings)
        if "outline" in self.settings.sources:
            return torch.from_numpy(walk(ink.contours).channels).T[None, :, None].contiguous()
        patches = self.settings.network.find_patches(ink)
        return as_batch([patches.cut(*corner, patches.side) for corner in patches.corners]).contiguous()


def _loader(dataset: Dataset) -> DataLoader:
    return DataLoader(dataset, None, num_workers=cpu_count(), pin_memory=True, multiprocessing_context="fork")


def seconds_to_train(task: Task, steps: int, *, warm_up: int = 30) -> float:
    network = task.network.cuda().train()
    optimizer = torch.optim.Adam(network.parameters(), 1e-5)
    for step, (images, targets) in enumerate(_loader(_Batches(task, warm_up + steps))):
        if step == warm_up:
            torch.cuda.synchronize()
            started = time.perf_counter()
        optimizer.zero_grad()
        task.loss(network(images.cuda()), targets.cuda()).backward()
        optimizer.step()
        if step == warm_up + steps - 1:
            torch.cuda.synchronize()
            taken = time.perf_counter() - started
    return taken


def load(settings: Settings) -> nn.Module:
    network = OutlineNetwork() if "outline" in settings.sources else settings.network.build(settings.seed, None)[0]
    return network.cuda().eval()


@torch.no_grad()
def encode(network: nn.Module, pages: Sequence[Sample], settings: Settings) -> list[Tensor]:
    """The mean output for each page."""
    return [network(inputs.cuda()).mean(0).cpu() for inputs in _loader(_Pages(pages, settings))]
