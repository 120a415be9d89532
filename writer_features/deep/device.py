"""Where and in which precision a network runs."""

import logging
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from writer_features.errors import DeviceError, SettingsError

log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """`auto`, `cpu` or `cuda`. `auto` takes a GPU only if PyTorch can compute on it."""
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available() and _gpu_works():
        return torch.device("cuda")
    if name == "cuda":
        raise SettingsError("The device 'cuda' was asked for, but PyTorch finds no GPU it can use. Use --device cpu.")
    return torch.device("cpu")


@cache
def _gpu_works() -> bool:
    """A card counts as available even if this build of PyTorch has no kernels for it."""
    try:
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        log.warning("PyTorch %s cannot use the GPU: %s", torch.__version__, str(error).partition("\n")[0])
        return False
    return True


def place(network: nn.Module, device: torch.device) -> None:
    """Channels-last is the faster layout for convolutions, on CPUs as on GPUs."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=device.type == "cuda")


def as_batch(images: Sequence[np.ndarray]) -> Tensor:
    """(height, width, channels) images as one (batch, channels, height, width) tensor, laid out channels-last."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)


def send(images: Tensor, device: torch.device) -> Tensor:
    return images.to(device, non_blocking=True, memory_format=torch.channels_last)


def forward(network: nn.Module, images: Tensor) -> Tensor:
    """The network's float32 output for a batch. It stays on the network's device, which may still be at work."""
    device = device_of(network)
    with torch.inference_mode(), mixed_precision(device):
        return network(send(images, device)).float()


def infer(network: nn.Module, images: Tensor) -> np.ndarray:
    """What `forward` gives, as an array."""
    return forward(network, images).cpu().numpy()


def within_memory[Input, Output](
    work: Callable[[Sequence[Input]], Sequence[Output]], inputs: Sequence[Input]
) -> Sequence[Output]:
    """`work` on all inputs at once, or on as many at a time as the GPU's memory holds."""
    try:
        return work(inputs)
    except torch.OutOfMemoryError:
        pass  # Going on outside this block frees the tensors that the traceback holds.
    if len(inputs) == 1:
        raise DeviceError("The GPU has too little free memory, even for the smallest batch. Use --device cpu.")
    middle = len(inputs) // 2
    return [*within_memory(work, inputs[:middle]), *within_memory(work, inputs[middle:])]
