"""Checkpoints run through SpeechBrain and through transformers."""

import json
import tempfile
from importlib.metadata import version
from typing import Any

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.libraries import require
from robustbench_spk.core.records import SAMPLE_RATE, Floats
from robustbench_spk.core.text import read_text
from robustbench_spk.frontends.base import Batch, Extract, FrontEnd, Runtime, run_torch
from robustbench_spk.frontends.hub import checkpoint_folder, folder_fingerprint


class SpeechBrain(FrontEnd):
    """`EncoderClassifier.encode_batch`. Loading runs whatever `hyperparams.yaml` names."""

    thread_safe = False
    _FILES = ("*.yaml", "*.ckpt", "*.txt", "*.py")

    def __init__(self, source: str) -> None:
        require("speechbrain", "speechbrain")
        self.folder = checkpoint_folder(source, self._FILES)
        if not (self.folder / "hyperparams.yaml").is_file():
            raise UserError(f"'{source}' has no hyperparams.yaml, so it is no SpeechBrain model.")
        content = folder_fingerprint(self.folder, self._FILES)
        self.fingerprint = fingerprint("speechbrain", 1, version("speechbrain"), content)

    def load(self, runtime: Runtime) -> Extract:
        import torch
        from speechbrain.inference.classifiers import EncoderClassifier
        from speechbrain.nnet.pooling import StatisticsPooling
        from speechbrain.utils.fetching import LocalStrategy

        # The YAML names its own hub id, which would send even a local folder to the network.
        names_itself = "\npretrained_path:" in "\n" + read_text(
            self.folder / "hyperparams.yaml", ""
        )
        try:
            with tempfile.TemporaryDirectory() as scratch:
                model = EncoderClassifier.from_hparams(
                    source=str(self.folder),
                    savedir=scratch,
                    overrides={"pretrained_path": str(self.folder)} if names_itself else {},
                    run_opts={"device": runtime.device},
                    local_strategy=LocalStrategy.COPY,
                )
        except Exception as error:
            raise UserError(
                f"SpeechBrain cannot load '{self.folder}' ({reason(error)})."
            ) from error
        for pooling in model.modules():
            if isinstance(pooling, StatisticsPooling):
                # It adds noise of 1 to 9 times `eps` even in eval mode; we add the middle of that.
                pooling._get_gauss_noise = lambda shape, device="cpu", eps=pooling.eps: torch.full(
                    shape, 5 * eps, device=device
                )
        rate = int(getattr(model.hparams, "sample_rate", SAMPLE_RATE))
        return lambda batch: run_torch(
            model.encode_batch, torch.from_numpy(batch.at_rate(rate)), runtime
        )


class Transformers(FrontEnd):
    """The checkpoint's x-vector head, or else the mean and deviation of its last layer."""

    thread_safe = False
    has_bf16 = True
    _FILES = ("*.json", "*.safetensors", "pytorch_model.bin")

    def __init__(self, source: str) -> None:
        require("transformers", "transformers")
        self.folder = checkpoint_folder(source, self._FILES)
        try:
            config = json.loads(read_text(self.folder / "config.json", "transformers config"))
        except ValueError as error:
            raise UserError(f"The config.json of '{source}' is damaged: {error}") from error
        self.architecture = (config.get("architectures") or [config.get("model_type", "")])[0]
        content = folder_fingerprint(self.folder, self._FILES)
        self.fingerprint = fingerprint("transformers", 1, version("transformers"), content)

    def load(self, runtime: Runtime) -> Extract:
        import torch
        import transformers

        head = self.architecture.endswith("ForXVector")
        kind: Any = transformers.AutoModelForAudioXVector if head else transformers.AutoModel
        try:
            prepare = transformers.AutoFeatureExtractor.from_pretrained(self.folder)
            model, loading = kind.from_pretrained(self.folder, output_loading_info=True)
        except Exception as error:
            raise UserError(
                f"transformers cannot load '{self.folder}' ({reason(error)})."
            ) from error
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
