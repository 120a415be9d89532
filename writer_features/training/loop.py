"""The training loop that all networks share: resumable, and distributed under `torchrun`."""

import json
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed, nn

from writer_features.deep.device import choose_device
from writer_features.deep.storage import write_weights
from writer_features.errors import DeviceError, SettingsError
from writer_features.outputs import OutputFolder
from writer_features.settings import Schedule
from writer_features.training.batches import Draw, draw_batches
from writer_features.training.checkpoint import (
    CHECKPOINT,
    CURVES,
    WEIGHTS,
    Curves,
    Snapshot,
    curves_csv,
    resume,
    save_checkpoint,
    take_snapshot,
)
from writer_features.training.stepper import Loss, Stepper

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """What to train. `about` is stored with the weights, and a resumed run must have the same."""

    network: nn.Module
    draw_batch: Draw
    loss: Loss
    validate: Callable[[], float]  # In percent; higher is better.
    about: dict[str, Any]
    size_settings: tuple[str, ...]  # Those that decide how much memory a batch takes.
    seen: np.ndarray | None = None  # The fingerprints of its pages, by which a benchmark on them is told.


@dataclass(frozen=True)
class Trained:
    """The outcome of `train`.

    Attributes
    ----------
    weights : Path
        The file of the best epoch.
    curves : list of dict
        For each epoch: `epoch`, `loss`, `validation`, `rate` and `seconds`.
    test_score : float or None
        Top-1 on the test images, for a texture classifier.
    """

    weights: Path
    curves: Curves
    test_score: float | None = None


def train(task: Task, schedule: Schedule, out: OutputFolder, *, seed: int, device: str) -> Trained:
    """Train into the folder `out`, going on from its checkpoint if there is one."""
    with _process_group(choose_device(device)) as (rank, where):
        try:
            return _train(task, schedule, out, seed, rank, where)
        except torch.OutOfMemoryError as error:
            raise DeviceError(
                f"The GPU has too little free memory for a batch. Lower {' or '.join(task.size_settings)}."
            ) from error


def _train(task: Task, schedule: Schedule, out: OutputFolder, seed: int, rank: int, device: torch.device) -> Trained:
    about = json.loads(json.dumps({**task.about, "seed": seed, "schedule": schedule.model_dump()}))
    step = Stepper(task.network, task.loss, schedule, device)
    curves = resume(out.path / CHECKPOINT, step, about) if out.holds(CHECKPOINT) else []
    steps, saving = range(len(curves) * schedule.steps, schedule.epochs * schedule.steps), None
    with closing(draw_batches(task.draw_batch, steps, (seed, rank), device)) as batches, ThreadPoolExecutor(1) as saver:
        for epoch in range(len(curves), schedule.epochs):
            started = time.perf_counter()
            task.network.train()
            scores = [row["validation"] for row in curves]
            rates = [learning_rate(schedule, epoch + n / schedule.steps, scores) for n in range(schedule.steps)]
            loss = torch.stack([step(next(batches), rate) for rate in rates]).mean().item()
            task.network.eval()
            if not math.isfinite(loss):
                raise SettingsError(f"Training diverged in epoch {epoch + 1}. Lower the setting `rate`.")
            score = _from_first_process(task.validate() if rank == 0 else 0.0, device)
            seconds = time.perf_counter() - started
            curves.append(
                {"epoch": epoch + 1, "loss": loss, "validation": score, "rate": rates[-1], "seconds": seconds}
            )
            if rank == 0:
                log.info("Epoch %d of %d: loss %.4f, validation %.1f", epoch + 1, schedule.epochs, loss, score)
                if saving:
                    saving.result()
                # A GPU gets through an epoch in little more time than the disk takes for a checkpoint.
                saving = saver.submit(_save, out, take_snapshot(step, curves), about, task.seen)
    if saving:
        saving.result()
    return Trained(out.path / WEIGHTS, curves)


def _save(out: OutputFolder, snapshot: Snapshot, about: dict[str, Any], seen: np.ndarray | None) -> None:
    curves, last = snapshot.curves, snapshot.curves[-1]
    if last["validation"] == max(row["validation"] for row in curves):
        best = {**about, "epoch": last["epoch"], "validation": last["validation"]}
        with out.replacing(WEIGHTS) as scratch:
            write_weights(scratch, snapshot.network, best, seen)
    out.write_text(CURVES, curves_csv(curves))
    with out.replacing(CHECKPOINT) as scratch:
        save_checkpoint(scratch, snapshot, about)


def learning_rate(schedule: Schedule, epoch: float, scores: list[float]) -> float:
    """The rate at a fractional epoch, given the validation scores so far.

    >>> learning_rate(Schedule(rate=1, patience=1), 3, [50, 40, 45])
    0.1
    """
    if schedule.decay == "cosine":
        progress = epoch / schedule.epochs
        warm_up = min(1, 0.1 + progress / 0.03)
        return schedule.rate * warm_up * (1 + math.cos(math.pi * progress)) / 2
    rate, best, stalled = schedule.rate, -math.inf, 0
    for score in scores:
        best, stalled = max(best, score), 0 if score > best else stalled + 1
        if stalled > schedule.patience:
            rate, stalled = rate / 10, 0
    return rate


def is_first_process() -> bool:
    """Under `torchrun`, one process writes and speaks for all."""
    return os.environ.get("RANK", "0") == "0"


def hold_out(count: int, share: float, seed: int, *, least: int = 1) -> np.ndarray:
    """Which of `count` items validate."""
    return np.random.default_rng(seed).permutation(count) < max(least, round(share * count))


@contextmanager
def _process_group(device: torch.device) -> Iterator[tuple[int, torch.device]]:
    if "LOCAL_RANK" not in os.environ:
        yield 0, device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), device
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def _from_first_process(value: float, device: torch.device) -> float:
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    if distributed.is_initialized():
        distributed.broadcast(shared, 0)
    return shared.item()
