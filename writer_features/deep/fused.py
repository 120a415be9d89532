"""A trained ResNet rewritten for inference on an NVIDIA GPU, where moving activations takes most of the time."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


def fuse_resnet(resnet: nn.Module) -> nn.Module:
    """The same function in float16, with each convolution, batch norm, shortcut and ReLU in one kernel of cuDNN."""
    parts = dict(resnet.named_children())
    blocks = [_Block(block) for name, layer in parts.items() if name.startswith("layer") for block in layer.children()]
    return nn.Sequential(_Stem(*fold_batch_norms(resnet)), parts["maxpool"], *blocks).half()


def fold_batch_norms(module: nn.Module) -> list[nn.Conv2d]:
    """The convolutions among the module's children, each with the batch norm after it folded into its weights."""
    return [
        fuse_conv_bn_eval(convolution, norm)
        for convolution, norm in pairwise(module.children())
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    ]


class _Stem(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, images: Tensor) -> Tensor:
        return _convolve(self.convolution, images.to(torch.half, memory_format=torch.channels_last))


class _Block(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        *first, self.last = fold_batch_norms(block)
        self.first = nn.ModuleList(first)
        downsample = dict(block.named_children()).get("downsample")
        self.shortcut = fold_batch_norms(downsample)[0] if downsample else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        shortcut = self.shortcut(maps)
        for convolution in self.first:
            maps = _convolve(convolution, maps)  # type: ignore[arg-type]
        return _convolve(self.last, maps, shortcut)


def _convolve(layer: nn.Conv2d, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
    """ReLU of the convolution, plus the shortcut."""
    rest = layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups
    if shortcut is None:
        return torch.cudnn_convolution_relu(maps, layer.weight, *rest)  # type: ignore[arg-type]
    return torch.cudnn_convolution_add_relu(maps, layer.weight, shortcut, 1, *rest)  # type: ignore[arg-type]
