"""The file from which a training run goes on: the network, the optimizer and the curves so far."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from writer_features.deep.storage import read_tensors, write_tensors
from writer_features.errors import ModelError
from writer_features.migrations.weights_1 import current_name
from writer_features.training.stepper import Stepper

log = logging.getLogger(__name__)

WEIGHTS, CHECKPOINT, CURVES, PLOT = FILES = "weights.safetensors", "checkpoint.safetensors", "curves.csv", "curves.png"

type Curves = list[dict[str, float]]


@dataclass(frozen=True)
class Snapshot:
    """A copy of a run's state, which can be written while the run goes on."""

    network: dict[str, Tensor]
    moments: dict[str, Tensor]
    scaler: dict[str, Any]
    curves: Curves


def take_snapshot(step: Stepper, curves: Curves) -> Snapshot:
    adam = step.optimizer.state_dict()["state"]
    moments = {f"adam/{index}/{name}": value for index in adam for name, value in adam[index].items()}
    network, moments = (
        {name: tensor.contiguous().to("cpu", copy=True) for name, tensor in tensors.items()}
        for tensors in (step.network.state_dict(), moments)
    )
    return Snapshot(network, moments, step.scaler.state_dict(), list(curves))


def save_checkpoint(path: Path, snapshot: Snapshot, run: dict[str, Any]) -> None:
    about = {"kind": run["kind"], "run": run, "curves": snapshot.curves, "scaler": snapshot.scaler}
    write_tensors(path, snapshot.network | snapshot.moments, about)


def curves_csv(curves: Curves) -> str:
    rows = [",".join(curves[0]), *(",".join(f"{value:.6g}" for value in row.values()) for row in curves)]
    return "\n".join(rows) + "\n"


def resume(path: Path, step: Stepper, run: dict[str, Any]) -> Curves:
    """Load the checkpoint into `step`, if it is of this run."""
    tensors, stored = read_tensors(path, run["kind"])
    stored["run"]["schedule"]["epochs"] = run["schedule"]["epochs"]  # A finished run may be extended.
    if changed := [key for key in run if stored["run"].get(key) != run[key]]:
        raise ModelError(f"{path} belongs to another run (it differs in: {', '.join(changed)}). Choose another --out.")
    optimizer = step.optimizer.state_dict()
    for key in [key for key in tensors if key.startswith("adam/")]:
        _, index, name = key.split("/")
        value, parameter = tensors.pop(key), step.optimizer.param_groups[0]["params"][int(index)]
        # Fused Adam walks through memory, so its moments must be laid out as their parameter is.
        optimizer["state"].setdefault(int(index), {})[name] = (
            value if name == "step" else torch.empty_like(parameter).copy_(value)
        )
    step.network.load_state_dict({current_name(key): tensor for key, tensor in tensors.items()})
    step.optimizer.load_state_dict(optimizer)
    if scaler := stored.get("scaler"):  # A run on the CPU has none.
        step.scaler.load_state_dict(scaler)
    log.info("Resuming after epoch %d", len(stored["curves"]))
    return stored["curves"]
