"""What a trained extractor's two forms share: the torch network, and its ONNX graph."""

from collections.abc import Iterator

import numpy as np
from scipy.fft import dct

from robustbench_spk.core.records import Floats
from robustbench_spk.dsp.fbank import FilterBank
from robustbench_spk.frontends.architecture import Architecture

TDNN_CONTEXTS = ((5, 1), (3, 2), (3, 3), (1, 1), (1, 1))
"""The taps of each frame layer, and their spacing."""
_RESNET_BLOCKS = (3, 4, 6, 3)
POWER_ABOVE_MEAN = 4.0  # About so in speech, in nepers. Adding it centres the inputs on zero.
LEAST_VARIANCE = 1e-5


def filter_bank(architecture: Architecture) -> FilterBank:
    """The filter bank whose energies the network takes."""
    return FilterBank(architecture.bands, top_hz=architecture.top_hz)


def cosines(architecture: Architecture) -> Floats:
    """The matrix (bands, cepstra) from log energies to MFCCs."""
    return dct(np.eye(architecture.bands, dtype=np.float32), norm="ortho")[
        :, : architecture.cepstra
    ]


def resnet_strides() -> Iterator[int]:
    """Each residual block's stride. A block that halves the image doubles the channels."""
    for stage, blocks in enumerate(_RESNET_BLOCKS):
        yield from (2 if stage and not block else 1 for block in range(blocks))
