"""Where and in which precision a network runs."""

import numpy as np
import torch
from torch import Tensor, nn

from writer_features.errors import SettingsError


def choose_device(name: str) -> torch.device:
    """`auto`, `cpu` or `cuda`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise SettingsError("The device 'cuda' was asked for, but PyTorch finds no GPU. Use --device cpu.")
    return torch.device(name)


def place(network: nn.Module, device: torch.device) -> None:
    """Channels-last is the faster layout for convolutions, on CPUs as on GPUs."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=device.type == "cuda")


def send(images: Tensor, device: torch.device) -> Tensor:
    return images.to(device, non_blocking=True, memory_format=torch.channels_last)


def infer(network: nn.Module, images: Tensor) -> np.ndarray:
    """The network's float32 output for a batch, computed on the device that holds the network."""
    device = next(network.parameters()).device
    with torch.inference_mode(), mixed_precision(device):
        return network(send(images, device)).float().cpu().numpy()
