"""Layers that pool a map of local activations, (batch, channels, height, width), into one unit vector."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Dgmp(nn.Module):
    """Deep generalized max pooling (Christlein et al. 2019): frequent activations are weighted down.

    ξ = Σᵢ βᵢ xᵢ with β = (G + λI)⁻¹ 1, where G is the Gram matrix of the activations. λ is learned.

    >>> Dgmp()(torch.rand(2, 16, 5, 5)).shape
    torch.Size([2, 16])
    """

    def __init__(self, ridge: float = 1000) -> None:
        super().__init__()
        self.ridge = nn.Parameter(torch.tensor(float(ridge)))

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast(maps.device.type, enabled=False):
            local = _as_rows(maps)
            return functional.normalize((self.balance(local @ local.mT).mT @ local).squeeze(1))

    def balance(self, gram: Tensor) -> Tensor:
        """β, (batch, n, 1), for (batch, n, n) Gram matrices."""
        identity = torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device)
        # The matrix is positive definite. `linalg.solve` would wait for the GPU, which a CUDA graph cannot do.
        lower = torch.linalg.cholesky_ex(gram + self.ridge * identity).L
        half_solved = torch.linalg.solve_triangular(lower, torch.ones_like(gram[..., :1]), upper=False)
        return torch.linalg.solve_triangular(lower.mT, half_solved, upper=True)


class DeepTen(nn.Module):
    """The encoding layer of Zhang et al. (2017): softly assigned residuals to learned codewords.

    With `dgmp`, each location's residuals are weighted as in Wang et al. Every term is expanded into
    products of (n, d), (n, k) and (k, d) matrices, so the (n, k, d) residuals never exist.

    >>> DeepTen(16, codewords=4, dgmp=Dgmp())(torch.rand(2, 16, 5, 5)).shape
    torch.Size([2, 64])
    """

    def __init__(self, channels: int, codewords: int = 32, *, dgmp: Dgmp | None = None) -> None:
        super().__init__()
        bound = 1 / math.sqrt(codewords)
        self.codewords = nn.Parameter(torch.empty(codewords, channels).uniform_(-bound, bound))
        self.smoothing = nn.Parameter(torch.empty(codewords).uniform_(-bound, bound))
        self.dgmp = dgmp

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast(maps.device.type, enabled=False):
            local = _as_rows(maps)
            products, norms = local @ self.codewords.T, self.codewords.square().sum(1)
            distances = local.square().sum(2, keepdim=True) - 2 * products + norms
            shares = (-self.smoothing * distances).softmax(2)
            if self.dgmp is not None:
                # Gᵢⱼ = Σₖ aᵢₖ aⱼₖ (xᵢ·xⱼ − xᵢ·cₖ − xⱼ·cₖ + cₖ·cₖ), whose last three terms are `cross` and its mirror.
                cross = (shares * (norms / 2 - products)) @ shares.mT
                shares = shares * self.dgmp.balance((local @ local.mT) * (shares @ shares.mT) + cross + cross.mT)
            pooled = shares.mT @ local - shares.sum(1)[..., None] * self.codewords
            return functional.normalize(pooled.flatten(1))


def _as_rows(maps: Tensor) -> Tensor:
    """(batch, n, channels), in float32 at least: half precision ruins the solve."""
    return maps.flatten(2).mT.to(torch.promote_types(maps.dtype, torch.float32))
