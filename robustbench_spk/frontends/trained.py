"""Extractors written by `train`, the two bundled ones among them."""

from pathlib import Path

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.frontends.base import Extract, FrontEnd, Runtime, run_torch
from robustbench_spk.frontends.model_folder import WEIGHTS, read_description

_VERSION = 1


class TrainedExtractor(FrontEnd):
    has_bf16 = True

    def __init__(self, folder: Path) -> None:
        self.description = read_description(folder)
        self.weights = folder.resolve() / WEIGHTS
        shape = self.description.architecture.model_dump()
        self.files = file_fingerprints([self.weights])
        self.fingerprint = fingerprint("trained", _VERSION, shape, self.files[self.weights])

    def load(self, runtime: Runtime) -> Extract:
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        from robustbench_spk.frontends.networks import Extractor

        network = Extractor(self.description.architecture)
        try:
            network.load_state_dict(load_file(self.weights))
        except (SafetensorError, RuntimeError) as error:
            raise UserError(f"'{self.weights}' is damaged ({reason(error)}).") from error
        network = network.folded().to(runtime.device)
        return lambda batch: run_torch(network, batch.shared(network.bank), runtime)
