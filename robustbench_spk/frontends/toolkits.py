"""Checkpoints run through SpeechBrain and through transformers."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robustbench_spk.core.devices import forbid_tf32
from robustbench_spk.core.errors import UserError, explained
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.core.libraries import require
from robustbench_spk.core.records import SAMPLE_RATE, Floats
from robustbench_spk.core.scratch import scratch_folder
from robustbench_spk.core.text import read_text
from robustbench_spk.frontends.base import (
    Batch,
    Differentiable,
    Extract,
    FrontEnd,
    Runtime,
    run_torch,
)
from robustbench_spk.frontends.hub import checkpoint_folder
from robustbench_spk.frontends.interface import Interface


@contextmanager
def _loads_recorded() -> Iterator[set[int]]:
    """Collects the ids of the tensors that SpeechBrain fills from checkpoints.

    It loads leniently, and only logs the keys that it did not find.
    """
    import torch
    from speechbrain.utils.checkpoints import DEFAULT_TRANSFER_HOOKS

    transfer = DEFAULT_TRANSFER_HOOKS[torch.nn.Module]
    loaded: set[int] = set()

    def record(module: torch.nn.Module, keys: Any) -> None:
        tensors = module.state_dict(keep_vars=True)
        loaded.update(id(tensors[key]) for key in tensors.keys() - set(keys.missing_keys))

    def recorded_transfer(module: torch.nn.Module, path: str) -> None:
        with module.register_load_state_dict_post_hook(record):
            transfer(module, path)

    DEFAULT_TRANSFER_HOOKS[torch.nn.Module] = recorded_transfer
    try:
        yield loaded
    finally:
        DEFAULT_TRANSFER_HOOKS[torch.nn.Module] = transfer


class Checkpoint(FrontEnd):
    """A checkpoint in a folder, which a toolkit runs."""

    thread_safe = False
    folder: Path

    def _key_on(self, patterns: Sequence[str], toolkit: str, own_version: int) -> None:
        """Take the fingerprint from the files that match, and from the toolkit's version."""
        files = {file for pattern in patterns for file in self.folder.glob(pattern)}
        self.files = file_fingerprints(sorted(files))
        content = fingerprint([(file.name, digest) for file, digest in self.files.items()])
        self.fingerprint = fingerprint(toolkit, own_version, version(toolkit), content)


class SpeechBrain(Checkpoint):
    """A SpeechBrain `EncoderClassifier`. Loading it runs whatever `hyperparams.yaml` names."""

    has_gradient = True
    libraries = ("speechbrain", "torch", "torchaudio")
    _FILES = ("*.yaml", "*.ckpt", "*.txt", "*.py")
    _LOCAL_WEIGHTS = ("**/*.ckpt", "**/*.pt", "**/*.pth")

    def __init__(self, source: str, revision: str | None = None) -> None:
        require("speechbrain", "speechbrain")
        forbid_tf32()
        needed = [["hyperparams.yaml"], ["embedding_model*.ckpt"]]
        self.folder = checkpoint_folder(source, self._FILES, needed, revision)
        if not (self.folder / "hyperparams.yaml").is_file():
            raise UserError(f"'{source}' has no hyperparams.yaml, so it is no SpeechBrain model.")
        # The YAML may name checkpoints in subfolders, and under other endings.
        self._key_on((*self._FILES, *self._LOCAL_WEIGHTS), "speechbrain", 2)

    def load(self, runtime: Runtime) -> Extract:
        model, rate = self._classifier(runtime.device)
        return Interface(rate).extractor(model.encode_batch, runtime)

    def differentiable(self, device: str) -> Differentiable:
        model, rate = self._classifier(device)
        return Interface(rate).differentiable(model.encode_batch, device)

    def _classifier(self, device: str) -> tuple[Any, int]:
        """The loaded model, and the sample rate that it takes."""
        import torch
        from speechbrain.inference.classifiers import EncoderClassifier
        from speechbrain.nnet.pooling import StatisticsPooling
        from speechbrain.utils.fetching import LocalStrategy

        # The YAML names its own hub id, which would send even a local folder to the network.
        hyperparameters = "\n" + read_text(self.folder / "hyperparams.yaml", "")
        names_itself = "\npretrained_path:" in hyperparameters
        problem = f"SpeechBrain cannot load '{self.folder}'"
        with explained(problem), scratch_folder() as scratch, _loads_recorded() as loaded:
            model = EncoderClassifier.from_hparams(
                source=str(self.folder),
                savedir=str(scratch),
                overrides={"pretrained_path": str(self.folder)} if names_itself else {},
                run_opts={"device": device},
                local_strategy=LocalStrategy.COPY,
            )
        tensors = model.mods.embedding_model.state_dict(keep_vars=True)
        if absent := [key for key, tensor in tensors.items() if id(tensor) not in loaded]:
            raise UserError(
                f"The checkpoints in '{self.folder}' lack {len(absent)} of the weights that its "
                f"hyperparams.yaml describes, such as '{absent[0]}'. SpeechBrain would leave those "
                "random. Use the YAML that belongs to these checkpoints, or rename their keys."
            )
        for pooling in model.modules():
            if isinstance(pooling, StatisticsPooling):
                # It adds noise of 1 to 9 times `eps` even in eval mode; we add the middle of that.
                pooling._get_gauss_noise = lambda shape, device="cpu", eps=pooling.eps: torch.full(
                    shape, 5 * eps, device=device
                )
        return model, int(getattr(model.hparams, "sample_rate", SAMPLE_RATE))


class Transformers(Checkpoint):
    """A transformers model: its x-vector head, or else the mean and deviation of its last layer."""

    has_bf16 = True
    libraries = ("transformers", "torch", "torchaudio")
    _FILES = ("*.json", "*.safetensors", "pytorch_model.bin")

    def __init__(self, source: str, revision: str | None = None) -> None:
        require("transformers", "transformers")
        needed = [["config.json"], ["preprocessor_config.json"], self._FILES[1:]]
        self.folder = checkpoint_folder(source, self._FILES, needed, revision)
        with explained(f"The config.json of '{source}' is damaged"):
            config = json.loads(read_text(self.folder / "config.json", "transformers config"))
        self.architecture = (config.get("architectures") or [config.get("model_type", "")])[0]
        self._key_on(self._FILES, "transformers", 1)

    def load(self, runtime: Runtime) -> Extract:
        import torch
        import transformers

        head = self.architecture.endswith("ForXVector")
        kind: Any = transformers.AutoModelForAudioXVector if head else transformers.AutoModel
        with explained(f"transformers cannot load '{self.folder}'"):
            prepare = transformers.AutoFeatureExtractor.from_pretrained(self.folder)
            model, loading = kind.from_pretrained(self.folder, output_loading_info=True)
        # The mask embedding serves training only, and many checkpoints leave it out.
        if absent := [key for key in loading["missing_keys"] if "masked_spec_embed" not in key]:
            raise UserError(f"'{self.folder}' lacks weights, such as '{min(absent)}'.")
        if model.config.is_encoder_decoder:
            raise UserError(
                f"'{self.architecture}' pads every clip to a fixed length. Choose an encoder such "
                "as WavLM, HuBERT or wav2vec 2.0, or wrap it with python:MODULE:CALLABLE."
            )
        model = model.float().eval().to(runtime.device)

        def embed(values: torch.Tensor) -> torch.Tensor:
            output = model(values)
            if head:
                return output.embeddings
            return torch.cat([output.last_hidden_state.mean(1), output.last_hidden_state.std(1)], 1)

        def extract(batch: Batch) -> Floats:
            rate = prepare.sampling_rate
            inputs = prepare(list(batch.at_rate(rate)), sampling_rate=rate, return_tensors="pt")
            return run_torch(embed, inputs[model.main_input_name], runtime)

        return extract
