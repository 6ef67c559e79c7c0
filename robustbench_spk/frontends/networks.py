"""The x-vector TDNN (Snyder et al. 2018) and the ResNet-34 extractor (Zeinali et al. 2019)."""

from collections import OrderedDict

import numpy as np
import torch
from torch import Tensor, nn

from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.network_layout import (
    LEAST_VARIANCE,
    POWER_ABOVE_MEAN,
    TDNN_CONTEXTS,
    TDNN_WIDENING,
    cosines,
    pooled_size,
    resnet_strides,
)

_NEPERS_PER_DB = float(np.log(10) / 10)


def _normalised(conv: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(OrderedDict(conv=conv, norm=nn.BatchNorm2d(conv.out_channels)))


def _square(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return _normalised(nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False))


class _StridedProjection(nn.Conv2d):
    """A 1x1 convolution that takes its stride by slicing.

    With a stride of its own and under 16 channels, oneDNN writes out of bounds: the weights get
    wrong gradients, or the process dies.
    """

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = self.stride
        return nn.functional.conv2d(x[:, :, ::rows, ::columns], self.weight, self.bias)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _square(inputs, outputs, stride)
        self.second = _square(outputs, outputs, 1)
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            self.shortcut = _normalised(_StridedProjection(inputs, outputs, stride))
        nn.init.constant_(self.second.get_parameter("norm.weight"), 0.2)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


def _tdnn(features: int, width: int) -> nn.Sequential:
    """Frame layers as (1, k) convolutions, which have fast channels-last kernels."""
    sizes = [features, *[width] * 4, TDNN_WIDENING * width]
    layers: list[nn.Module] = []
    for index, (taps, spacing) in enumerate(TDNN_CONTEXTS):
        conv = nn.Conv2d(
            sizes[index], sizes[index + 1], (1, taps), dilation=(1, spacing), bias=False
        )
        layers += [_normalised(conv), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _resnet(width: int, stem_stride: int) -> nn.Sequential:
    layers: list[nn.Module] = [_square(1, width, stem_stride), nn.ReLU(inplace=True)]
    channels = width
    for stride in resnet_strides():
        layers.append(Residual(channels, stride * channels, stride))
        channels *= stride
    return nn.Sequential(*layers)


class Extractor(nn.Module):
    """The network from log mel energies (clips, frames, bands) to embeddings (clips, dimension)."""

    cosines: Tensor | None

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        basis = torch.tensor(cosines(architecture)) if architecture.cepstra else None
        self.register_buffer("cosines", basis, persistent=False)
        if architecture.kind == "tdnn":
            self.frames = _tdnn(architecture.features, architecture.width)
        else:
            self.frames = _resnet(architecture.width, architecture.stem_stride)
        self.pooled_norm = nn.BatchNorm1d(pooled_size(architecture), affine=False)
        self.embedding = nn.Linear(pooled_size(architecture), architecture.dimension, bias=False)
        self.embedding_norm = nn.BatchNorm1d(architecture.dimension, affine=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, energies: Tensor) -> Tensor:
        if self.architecture.range_db:
            floor = (
                energies.amax((1, 2), keepdim=True) - self.architecture.range_db * _NEPERS_PER_DB
            )
            energies = torch.logaddexp(energies, floor)
        if self.architecture.remove == "power":
            # Noise and filters move the mean of the logs, but hardly the loud bins that set this.
            x = energies - energies.exp().mean((1, 2), keepdim=True).log() + POWER_ABOVE_MEAN
        else:
            over = (1, 2) if self.architecture.remove == "level" else (1,)
            x = energies - energies.mean(over, keepdim=True)
        if self.cosines is not None:
            x = x @ self.cosines
        # Time is the width of the TDNN's image, and the height of the ResNet's.
        if self.architecture.kind == "tdnn":
            x = self.frames(x[:, None].permute(0, 3, 1, 2))
        else:
            x = self.frames(x[..., None].permute(0, 3, 1, 2))
        x = x.permute(0, 2, 3, 1)
        x = (x[:, 0] if self.architecture.kind == "tdnn" else x.flatten(2)).float()
        mean = x.mean(1)
        deviation = (x.square().mean(1) - mean.square()).clamp_min(LEAST_VARIANCE).sqrt()
        pooled = self.pooled_norm(torch.cat([mean, deviation], dim=1))
        return self.embedding_norm(self.embedding(pooled).float())

    def folded(self) -> "Extractor":
        """Fold each batch norm into the convolution before it, in place, for inference."""
        for pair in list(self.eval().modules()):
            if isinstance(norm := getattr(pair, "norm", None), nn.BatchNorm2d):
                pair.conv = nn.utils.fuse_conv_bn_eval(pair.conv, norm)  # type: ignore[type-var]
                pair.norm = nn.Identity()
        return self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
