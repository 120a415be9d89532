"""Tensors with a JSON description, in safetensors files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, from_numpy

from writer_features.errors import ModelError

FORMAT = 1
SEEN = "training_pages"
CONTENTS = {
    "outline": "the source outline",
    "writer": "the source network",
    "unet": "a U-Net",
    "texture": "a classifier",
}
HALF_MAX = 65504


def write_tensors(path: Path, tensors: Mapping[str, Tensor], about: Mapping[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    path.write_bytes(save(plain, {"writer_features": json.dumps({"format": FORMAT, **about})}))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the description of a file of this kind, one of `CONTENTS`."""
    try:
        with safe_open(path, "pt") as stored:
            about = json.loads((stored.metadata() or {})["writer_features"])
            tensors = {name: stored.get_tensor(name) for name in stored.keys() if name != SEEN}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path} is not a weights file from `writer-features train`.") from error
    if about["format"] > FORMAT:
        raise ModelError(f"{path} was written by a newer writer-features. Upgrade to open it.")
    if about["kind"] != kind:
        raise ModelError(f"{path} holds the weights of {CONTENTS[about['kind']]}, and not of {CONTENTS[kind]}.")
    return tensors, about


def write_weights(
    path: Path, tensors: Mapping[str, Tensor], about: Mapping[str, Any], seen: np.ndarray | None = None
) -> None:
    """Store as float16 every tensor that fits it. `seen` are the fingerprints of the training pages."""
    halved = {
        name: tensor.half() if tensor.is_floating_point() and tensor.abs().max() < HALF_MAX else tensor
        for name, tensor in tensors.items()
    }
    write_tensors(path, halved | ({} if seen is None else {SEEN: from_numpy(seen).half()}), about)


def training_pages(path: Path) -> np.ndarray:
    """The fingerprints that `train writer` stored with these weights."""
    with safe_open(path, "np") as stored:
        return stored.get_tensor(SEEN).astype(np.float32)
