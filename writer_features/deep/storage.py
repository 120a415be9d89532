"""Tensors with a JSON description, in safetensors files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from writer_features.atomic import replacing
from writer_features.errors import ModelError

FORMAT = 1
HALF_MAX = 65504


def write_tensors(path: Path, tensors: Mapping[str, Tensor], about: Mapping[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(plain, {"writer_features": json.dumps({"format": FORMAT, **about})}))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the description of a file that `train <kind>` wrote."""
    try:
        with safe_open(path, "pt") as stored:
            about = json.loads((stored.metadata() or {})["writer_features"])
            tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path} is not a weights file from `writer-features train {kind}`.") from error
    if about["format"] > FORMAT:
        raise ModelError(f"{path} was written by a newer writer-features. Upgrade to open it.")
    if about["kind"] != kind:
        raise ModelError(f"{path} comes from `train {about['kind']}`, but `train {kind}` weights are needed.")
    return tensors, about


def write_weights(path: Path, network: nn.Module, about: Mapping[str, Any]) -> None:
    """Store as float16 every tensor that fits it."""
    halved = {
        name: tensor.half() if tensor.is_floating_point() and tensor.abs().max() < HALF_MAX else tensor
        for name, tensor in network.state_dict().items()
    }
    write_tensors(path, halved, about)
