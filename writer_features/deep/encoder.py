"""A ResNet with one of the three poolings, optionally behind the U-Net."""

from itertools import pairwise
from pathlib import Path

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from writer_features.deep.device import place
from writer_features.deep.fused import fuse_resnet
from writer_features.deep.pooling import DeepTen, Dgmp
from writer_features.deep.unet import UNet, load_unet
from writer_features.errors import ModelError
from writer_features.settings import Architecture

TEN_CHANNELS, CODEWORDS = 128, 32
FILTER_LENGTH = 0.7
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class PooledResNet(nn.Module):
    """Images to (batch, `length`) unit vectors.

    Without a U-Net, images are (batch, 1 or 3, height, width), from 0 for black to 1 for white. With one,
    they are its standardized input, and the ResNet sees its soft binarization.
    """

    def __init__(self, options: Architecture, *, unet: UNet | None = None, tune_unet: bool = False) -> None:
        super().__init__()
        self.unet, self.tune_unet = unet and unet.requires_grad_(tune_unet), tune_unet
        self.backbone = _backbone(options)
        self.length: int = self.backbone.num_features  # type: ignore[assignment]
        self.pooling: nn.Module = Dgmp()
        if options.pooling != "dgmp":
            project = (nn.Conv2d(self.length, TEN_CHANNELS, 1, bias=False), nn.BatchNorm2d(TEN_CHANNELS), nn.ReLU())
            dgmp = Dgmp() if options.pooling == "ten-dgmp" else None
            self.pooling = nn.Sequential(*project, DeepTen(TEN_CHANNELS, CODEWORDS, dgmp=dgmp))
            self.length = TEN_CHANNELS * CODEWORDS
        self.mean: Tensor
        self.deviation: Tensor
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        if self.unet is not None:
            images = torch.sigmoid(-self.unet(images))
        return self.pooling(self.backbone((images - self.mean) / self.deviation))

    def train(self, mode: bool = True) -> PooledResNet:
        """A frozen U-Net also keeps its batch statistics."""
        super().train(mode)
        if self.unet is not None:
            self.unet.train(mode and self.tune_unet)
        return self


def start_network(options: Architecture, unet: str, unet_weights: str | None, seed: int) -> PooledResNet:
    """As training begins. `unet` is none, frozen or tuned."""
    torch.manual_seed(seed)
    return PooledResNet(options, unet=None if unet == "none" else load_unet(unet_weights), tune_unet=unet == "tuned")


def load_network(options: Architecture, unet: str, tensors: dict[str, Tensor]) -> PooledResNet:
    network = PooledResNet(options, unet=None if unet == "none" else UNet(), tune_unet=unet == "tuned")
    network.load_state_dict(tensors)
    return network


def for_inference(network: PooledResNet, device: torch.device) -> PooledResNet:
    """The network on the device, in its fastest form. It can no longer be trained."""
    network.eval()
    if device.type == "cuda" and torch.version.cuda:  # AMD's cards have no cuDNN.
        network.backbone = fuse_resnet(network.backbone)
    place(network, device)
    return network


def _backbone(options: Architecture) -> nn.Module:
    try:
        backbone = timm.create_model(options.backbone, options.imagenet == "download", num_classes=0, global_pool="")
    except Exception as error:  # The hub's client raises many types.
        raise ModelError(
            f"Could not download the ImageNet weights timm/{options.backbone} ({type(error).__name__}). "
            "Fetch its model.safetensors, and name that file in the setting `imagenet`."
        ) from error
    if options.imagenet not in ("download", "random"):
        try:
            tensors = load_file(Path(options.imagenet))
            backbone.load_state_dict({name: tensor for name, tensor in tensors.items() if not name.startswith("fc.")})
        except (OSError, SafetensorError, RuntimeError) as error:
            raise ModelError(f"{options.imagenet} is no safetensors file of {options.backbone}'s weights.") from error
    return _rescale_filters(backbone)


@torch.no_grad()
def _rescale_filters(backbone: nn.Module) -> nn.Module:
    """The same function from filters of the usual size, for which the paper's learning rates were chosen.

    timm's `a1` filters are about ten times larger, and Adam would move them ten times more slowly.
    """
    for convolution, norm in pairwise(backbone.modules()):
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            assert norm.running_mean is not None and norm.running_var is not None
            factor = (FILTER_LENGTH / convolution.weight.flatten(1).norm(dim=1).mean()).clamp(max=1)
            before = norm.running_var + norm.eps
            convolution.weight.mul_(factor)
            norm.running_mean *= factor
            norm.running_var *= factor**2
            norm.weight.mul_(((norm.running_var + norm.eps) / before).sqrt() / factor)
    return backbone
