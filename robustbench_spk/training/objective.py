"""The loss, and the optimiser that minimises it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class MarginSoftmax(nn.Module):
    """Additive-margin softmax on cosines (Wang et al. 2018)."""

    def __init__(self, dimension: int, classes: int, scale: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.05 * torch.randn(classes, dimension))
        self.scale = scale

    def forward(self, embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
        products = functional.normalize(embeddings) @ self.centres.T
        cosines = products.float() / self.centres.norm(dim=1)
        cosines = cosines.scatter_add(
            1, labels[:, None], cosines.new_full((len(labels), 1), -margin)
        )
        return functional.cross_entropy(self.scale * cosines, labels)


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al. 2024), for convolution kernels.

    torch's own Muon takes matrices only. Updates are scaled to the size of AdamW's.
    """

    def __init__(
        self, kernels: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if not (state := self.state[kernel]):
                    state["momentum"] = torch.zeros_like(kernel)
                state["momentum"].lerp_(kernel.grad, 0.1)
                direction = kernel.grad.lerp(state["momentum"], 0.9).flatten(1)
                update = _orthogonalised(direction.to(self._dtype)).reshape(kernel.shape)
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(update, alpha=-0.2 * group["lr"] * max(direction.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that push every singular value towards 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
