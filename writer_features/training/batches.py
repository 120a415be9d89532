"""The batches of a training run."""

import os
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor

MOST_THREADS = 12

type Batch = tuple[Tensor, Tensor]
type Draw = Callable[[np.random.Generator], Batch]


def draw_batches(draw: Draw, steps: range, seed: tuple[int, ...], device: torch.device) -> Generator[Batch]:
    """A batch depends only on the seed and its step, so a resumed run sees what an unbroken one would.

    For a GPU, threads draw them ahead of time. On a CPU they would only compete with the network.
    """
    generators = (np.random.default_rng([*seed, step]) for step in steps)
    if device.type != "cuda":
        yield from map(draw, generators)
        return
    threads = min(max(cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1), MOST_THREADS)
    # Not processes: those would import the user's script again, and each would need the pages.
    with ThreadPoolExecutor(
        threads, initializer=torch.cuda.set_device, initargs=(torch.cuda.current_device(),)
    ) as pool:
        ahead: deque[Future[Batch]] = deque()
        for generator in generators:
            ahead.append(pool.submit(_pinned, draw, generator))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        yield from (batch.result() for batch in ahead)


def _pinned(draw: Draw, generator: np.random.Generator) -> Batch:
    images, targets = draw(generator)
    return images.pin_memory(), targets.pin_memory()
