"""The texture front end: one row per patch, with its descriptors joined (early fusion)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from robustbench_spk.core.errors import explained
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.core.libraries import require
from robustbench_spk.core.records import Floats, Samples
from robustbench_spk.frontends import textures
from robustbench_spk.frontends.base import Batch, Extract, FrontEnd, Runtime, run_torch
from robustbench_spk.frontends.hub import checkpoint_file

NETWORKS = {"vgg16": "vgg16.tv_in1k", "mobilenet": "mobilenetv2_100.ra_in1k"}
DESCRIPTORS = (*textures.CODERS, *NETWORKS)
_WEIGHTS = "model.safetensors"
_LEAST_WIDTH = 32  # Five halvings must leave a column.


@cache
def _network(name: str, weights: Path, device: str) -> Callable[[Tensor], Tensor]:
    """Load a function from grey images in 0..1 to the mean of a network's last feature map."""
    model = require("timm", "textures").create_model(NETWORKS[name], pretrained=False)
    model.pre_logits = model.head = None  # VGG's dense layers are nine tenths of its memory.
    problem = f"'{weights}' does not hold the weights of {name}"
    with explained(problem), safe_open(weights, "pt") as file:
        model.load_state_dict({key: file.get_tensor(key) for key in model.state_dict()})
    model = model.eval().to(device, memory_format=torch.channels_last)
    mean, deviation = (
        torch.tensor(model.pretrained_cfg[k], device=device)[:, None, None] for k in ("mean", "std")
    )
    return lambda images: model.forward_features((images[:, None] - mean) / deviation).mean((2, 3))


@dataclass(frozen=True)
class _Learnt:
    """A network's descriptor of each patch, fed at its own size."""

    name: str
    weights: Path
    patches: int
    runtime: Runtime

    def __call__(self, waveforms: Samples) -> Floats:
        network, rows = _network(self.name, self.weights, self.runtime.device), []
        for samples in waveforms:
            image = textures.spectrogram_image(samples)
            patches = np.stack(textures.patches_of(image, self.patches))
            grey = np.tile(patches, -(-_LEAST_WIDTH // patches.shape[2])) / 255
            rows.append(run_torch(network, grey.astype(np.float32), self.runtime))
        return np.stack(rows)


class PatchFeatures(FrontEnd):
    embeds = False

    def __init__(self, descriptors: tuple[str, ...], patches: int) -> None:
        self.descriptors, self.patches = descriptors, patches
        self.weights = {}
        for name in (name for name in descriptors if name in NETWORKS):
            require("timm", "textures")
            self.weights[name] = checkpoint_file(f"timm/{NETWORKS[name]}", _WEIGHTS)
        self.libraries = ("scikit-image", "torch", *["timm"] * bool(self.weights))
        self.has_bf16 = bool(self.weights)
        self.files = file_fingerprints(self.weights.values())
        digests = list(self.files.values())
        filters = textures.bsif_filters().tolist() if "bsif" in descriptors else None
        self.fingerprint = fingerprint("textures", 1, descriptors, patches, digests, filters)

    def load(self, runtime: Runtime) -> Extract:
        for name, weights in self.weights.items():
            _network(name, weights, runtime.device)

        def described(batch: Batch, name: str) -> Floats:
            if name in self.weights:
                learnt = _Learnt(name, self.weights[name], self.patches, runtime)
                return batch.shared(learnt)
            size, codes = textures.CODERS[name][1], batch.shared(textures.Codes(name))
            return np.stack([textures.histograms(image, self.patches, size) for image in codes])

        return lambda batch: np.concatenate(
            [described(batch, name) for name in self.descriptors], axis=2
        )
