"""The training loop that all networks share: resumable, and distributed under `torchrun`."""

import json
import logging
import math
import os
import pickle
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from writer_features.atomic import write_text
from writer_features.deep.device import choose_device, mixed_precision, place, send
from writer_features.deep.storage import read_tensors, write_tensors, write_weights
from writer_features.errors import ModelError, SettingsError
from writer_features.settings import Schedule

log = logging.getLogger(__name__)

HEADS = {"namer": "classifier", "drawer": "decoder"}  # Their names in the checkpoints of release 0.1.0.
RENAMED = re.compile(rf"^({'|'.join(HEADS)})\b")

Batch = tuple[Tensor, Tensor]
Curves = list[dict[str, float]]


@dataclass(frozen=True)
class Task:
    """What to train. `about` is stored with the weights, and a resumed run must have the same."""

    network: nn.Module
    draw_batch: Callable[[np.random.Generator], Batch]
    loss: Callable[[Tensor, Tensor], Tensor]
    validate: Callable[[], float]  # In percent; higher is better.
    about: dict[str, Any]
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


class Batches(Dataset[Batch]):
    """A batch depends only on its number, so a resumed run sees what an unbroken one would."""

    def __init__(self, draw: Callable[[np.random.Generator], Batch], seed: int, rank: int) -> None:
        self.draw, self.seed, self.rank = draw, seed, rank

    def __getitem__(self, step: int) -> Batch:
        return self.draw(np.random.default_rng([self.seed, self.rank, step]))

    def __reduce__(self) -> tuple[Any, ...]:
        """For loaders that are spawned and not forked: they all see one copy of the pages, in shared memory."""
        return _from_shared, (*self._shared, self.seed, self.rank)

    @cached_property
    def _shared(self) -> tuple[bytes, Tensor, list[slice]]:
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(self.draw, 5, buffer_callback=buffers.append)
        starts = np.cumsum([0, *(-(-len(own.raw()) // 64) * 64 for own in buffers)]).tolist()
        memory = torch.empty(starts[-1], dtype=torch.uint8).share_memory_()
        places = [slice(start, start + len(own.raw())) for start, own in zip(starts, buffers, strict=False)]
        for part, own in zip(places, buffers, strict=True):
            memory.numpy()[part] = own.raw()
        return pickled, memory, places


def _from_shared(pickled: bytes, memory: Tensor, places: list[slice], seed: int, rank: int) -> Batches:
    return Batches(pickle.loads(pickled, buffers=[memory.numpy()[part] for part in places]), seed, rank)


class Stepper:
    """One optimization step after another, in mixed precision on a GPU."""

    def __init__(self, task: Task, schedule: Schedule, device: torch.device) -> None:
        place(task.network, device)
        self.task, self.device, self.model = task, device, task.network
        if distributed.is_initialized():
            self.model = nn.parallel.DistributedDataParallel(task.network)
        learned = [parameter for parameter in task.network.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.Adam(learned, schedule.rate, weight_decay=schedule.weight_decay, fused=True)
        self.scaler = torch.amp.GradScaler(enabled=device.type == "cuda")

    def __call__(self, batch: Batch, rate: float) -> Tensor:
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad()
        with mixed_precision(self.device):
            outputs = self.model(send(batch[0], self.device))
        loss = self.task.loss(outputs.float(), batch[1].to(self.device, non_blocking=True))
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()


def train(task: Task, schedule: Schedule, out: Path, *, seed: int, device: str) -> Trained:
    """Train into the folder `out`, going on from its checkpoint if there is one."""
    weights, checkpoint = out / "weights.safetensors", out / "checkpoint.safetensors"
    about = json.loads(json.dumps({**task.about, "seed": seed, "schedule": schedule.model_dump()}))
    with _process_group(choose_device(device)) as (rank, where):
        step = Stepper(task, schedule, where)
        curves = _resume(checkpoint, step, about) if checkpoint.exists() else []
        steps = range(len(curves) * schedule.steps, schedule.epochs * schedule.steps)
        batches = iter(load_batches(Batches(task.draw_batch, seed, rank), steps, where))
        for epoch in range(len(curves), schedule.epochs):
            started = time.perf_counter()
            task.network.train()
            scores = [row["validation"] for row in curves]
            rates = [learning_rate(schedule, epoch + n / schedule.steps, scores) for n in range(schedule.steps)]
            loss = torch.stack([step(next(batches), rate) for rate in rates]).mean().item()
            task.network.eval()
            if not math.isfinite(loss):
                raise SettingsError(f"Training diverged in epoch {epoch + 1}. Lower the setting `rate`.")
            score = _from_first_process(task.validate() if rank == 0 else 0.0, where)
            seconds = time.perf_counter() - started
            curves.append(
                {"epoch": epoch + 1, "loss": loss, "validation": score, "rate": rates[-1], "seconds": seconds}
            )
            if rank == 0:
                log.info("Epoch %d of %d: loss %.4f, validation %.1f", epoch + 1, schedule.epochs, loss, score)
                if score >= max(scores, default=-math.inf):
                    write_weights(weights, task.network, {**about, "epoch": epoch + 1, "validation": score}, task.seen)
                _write_curves(out / "curves.csv", curves)
                _save(checkpoint, step, {"kind": about["kind"], "run": about, "curves": curves})
    return Trained(weights, curves)


def load_batches(batches: Batches, steps: range, device: torch.device) -> DataLoader[Batch]:
    """On a GPU, other processes draw the batches ahead of time. On a CPU they would only compete."""
    on_gpu = device.type == "cuda"
    cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    workers = min(cores, 12) if on_gpu else 0
    return DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers, pin_memory=on_gpu)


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


def _write_curves(path: Path, curves: Curves) -> None:
    rows = [",".join(curves[0]), *(",".join(f"{value:.6g}" for value in row.values()) for row in curves)]
    write_text(path, "\n".join(rows) + "\n")


def _save(path: Path, step: Stepper, about: dict[str, Any]) -> None:
    tensors = dict(step.task.network.state_dict())
    for index, moments in step.optimizer.state_dict()["state"].items():
        tensors |= {f"adam/{index}/{name}": value for name, value in moments.items()}
    write_tensors(path, tensors, {**about, "scaler": step.scaler.state_dict()})


def _resume(path: Path, step: Stepper, about: dict[str, Any]) -> Curves:
    tensors, stored = read_tensors(path, about["kind"])
    stored["run"]["schedule"]["epochs"] = about["schedule"]["epochs"]  # A finished run may be extended.
    if changed := [key for key in about if stored["run"].get(key) != about[key]]:
        raise ModelError(f"{path} belongs to another run (it differs in: {', '.join(changed)}). Choose another --out.")
    optimizer = step.optimizer.state_dict()
    for key in [key for key in tensors if key.startswith("adam/")]:
        _, index, name = key.split("/")
        value, parameter = tensors.pop(key), step.optimizer.param_groups[0]["params"][int(index)]
        # Fused Adam walks through memory, so its moments must be laid out as their parameter is.
        optimizer["state"].setdefault(int(index), {})[name] = (
            value if name == "step" else torch.empty_like(parameter).copy_(value)
        )
    step.task.network.load_state_dict(
        {RENAMED.sub(lambda old: HEADS[old[0]], key): own for key, own in tensors.items()}
    )
    step.optimizer.load_state_dict(optimizer)
    if scaler := stored.get("scaler"):  # A run on the CPU has none.
        step.scaler.load_state_dict(scaler)
    log.info("Resuming after epoch %d", len(stored["curves"]))
    return stored["curves"]
