"""Extractors written by `train`, the two bundled ones among them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustbench_spk.core.errors import explained
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.core.records import SAMPLE_RATE, Floats
from robustbench_spk.frontends.base import (
    Differentiable,
    Extract,
    FrontEnd,
    Runtime,
    each_version,
    run_torch,
)
from robustbench_spk.frontends.model_features import ModelFeatures
from robustbench_spk.frontends.model_folder import WEIGHTS, read_description

if TYPE_CHECKING:
    from robustbench_spk.frontends.networks import Extractor

_VERSION = 2


class TrainedExtractor(FrontEnd):
    has_bf16 = True
    has_gradient = True

    def __init__(self, folder: Path) -> None:
        self.description = read_description(folder)
        self.weights = folder.resolve() / WEIGHTS
        shape = self.description.architecture.model_dump()
        self.files = file_fingerprints([self.weights])
        self.fingerprint = fingerprint("trained", _VERSION, shape, self.files[self.weights])

    def load(self, runtime: Runtime) -> Extract:
        from robustbench_spk.frontends.network_layout import filter_bank

        bank = filter_bank(self.description.architecture)
        if runtime != Runtime("cpu", "float32"):
            network = self._network(runtime.device)
            return lambda batch: run_torch(network, batch.shared(bank), runtime)
        embed = self._graph()
        return lambda batch: each_version(embed, batch.shared(bank))

    def differentiable(self, device: str) -> Differentiable:
        from robustbench_spk.frontends.network_layout import filter_bank

        network = self._network(device)
        # Our own filter bank is faster, but autograd cannot follow it.
        bank = filter_bank(self.description.architecture)
        options: dict[str, Any] = {"num_mel_bins": bank.bands, "high_freq": bank.top_hz}
        energies = ModelFeatures(kind="fbank", options=options, scale=bank.scale).load(SAMPLE_RATE)
        return lambda waveforms: network(energies(waveforms).to(device))

    def _graph(self) -> Callable[[Floats], Floats]:
        from safetensors.numpy import load_file

        from robustbench_spk.frontends.network_graph import on_onnx_runtime

        with self._blaming_the_weights():
            return on_onnx_runtime(self.description.architecture, load_file(self.weights))

    def _network(self, device: str) -> "Extractor":
        from safetensors.torch import load_file

        from robustbench_spk.frontends.networks import Extractor

        network = Extractor(self.description.architecture)
        with self._blaming_the_weights():
            network.load_state_dict(load_file(self.weights))
        return network.folded().requires_grad_(False).to(device)

    def _blaming_the_weights(self) -> AbstractContextManager[None]:
        return explained(f"'{self.weights}' is damaged, or is not what model.json describes")
