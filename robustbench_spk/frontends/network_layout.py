"""What a trained extractor's two forms share: the torch network, and its ONNX graph."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from scipy.fft import dct

from robustbench_spk.core.records import Floats
from robustbench_spk.dsp.fbank import FilterBank
from robustbench_spk.frontends.architecture import Architecture

TDNN_CONTEXTS = ((5, 1), (3, 2), (3, 3), (1, 1), (1, 1))
"""The taps of each frame layer, and their spacing."""
TDNN_WIDENING = 3
"""How many times as wide the last frame layer is."""
_RESNET_BLOCKS = (3, 4, 6, 3)
POWER_ABOVE_MEAN = 4.0  # About so in speech, in nepers. Adding it centres the inputs on zero.
LEAST_VARIANCE = 1e-5


def filter_bank(architecture: Architecture) -> FilterBank:
    """The filter bank whose energies the network takes."""
    return FilterBank(architecture.bands, top_hz=architecture.top_hz)


def cosines(architecture: Architecture) -> Floats:
    """The matrix (bands, cepstra) from log energies to MFCCs."""
    basis = dct(np.eye(architecture.bands, dtype=np.float32), norm="ortho")
    return basis[:, : architecture.cepstra]


def resnet_strides() -> Iterator[int]:
    """Each residual block's stride. A block that halves the image doubles the channels."""
    for stage, blocks in enumerate(_RESNET_BLOCKS):
        yield from (2 if stage and not block else 1 for block in range(blocks))


def pooled_size(architecture: Architecture) -> int:
    """How many means and deviations the frame layers give."""
    if architecture.kind == "tdnn":
        return 2 * TDNN_WIDENING * architecture.width
    stride = math.prod(resnet_strides())
    rows = math.ceil(architecture.features / (stride * architecture.stem_stride))
    return 2 * stride * architecture.width * rows


def check_shapes(architecture: Architecture, weights: Mapping[str, Floats]) -> None:
    """Raise an error unless the outer layers fit. ONNX Runtime would fill up missing bands."""
    first = (1, 3, 3)
    if architecture.kind == "tdnn":
        first = (architecture.features, 1, TDNN_CONTEXTS[0][0])
    shapes = {
        "frames.0.conv.weight": (architecture.width, *first),
        "embedding.weight": (architecture.dimension, pooled_size(architecture)),
    }
    for name, shape in shapes.items():
        if weights[name].shape != shape:
            raise ValueError(f"{name} has the shape {weights[name].shape}, not {shape}")
