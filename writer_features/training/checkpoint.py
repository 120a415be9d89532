"""The file from which a training run goes on: the network, the optimizer and the curves so far."""

import logging
import re
from pathlib import Path
from typing import Any

import torch

from writer_features.deep.storage import read_tensors, write_tensors
from writer_features.errors import ModelError
from writer_features.training.stepper import Stepper

log = logging.getLogger(__name__)

HEADS = {"namer": "classifier", "drawer": "decoder"}  # Their names in the checkpoints of release 0.1.0.
RENAMED = re.compile(rf"^({'|'.join(HEADS)})\b")

type Curves = list[dict[str, float]]


def save_checkpoint(path: Path, step: Stepper, run: dict[str, Any], curves: Curves) -> None:
    tensors = dict(step.network.state_dict())
    for index, moments in step.optimizer.state_dict()["state"].items():
        tensors |= {f"adam/{index}/{name}": value for name, value in moments.items()}
    write_tensors(
        path, tensors, {"kind": run["kind"], "run": run, "curves": curves, "scaler": step.scaler.state_dict()}
    )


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
    step.network.load_state_dict({RENAMED.sub(lambda old: HEADS[old[0]], key): own for key, own in tensors.items()})
    step.optimizer.load_state_dict(optimizer)
    if scaler := stored.get("scaler"):  # A run on the CPU has none.
        step.scaler.load_state_dict(scaler)
    log.info("Resuming after epoch %d", len(stored["curves"]))
    return stored["curves"]
