"""ONNX extractors: a file behind the front end that its spec and its own metadata call for."""

from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import notice_once
from robustbench_spk.core.records import SAMPLE_RATE, Floats
from robustbench_spk.frontends.base import Batch, Extract, FrontEnd, Runtime, each_version
from robustbench_spk.frontends.interface import Interface
from robustbench_spk.frontends.model_features import ModelFeatures
from robustbench_spk.frontends.onnx_file import PCM_SCALE, OnnxFile
from robustbench_spk.frontends.onnx_metadata import TOOLKITS

_VERSION = 3
# The window, and whether samples are left in -1..1.
_KALDI_RECIPES = {"wespeaker": ("hamming", False), "3dspeaker": ("povey", True)}


class OnnxModel(FrontEnd):
    """A front end that runs an ONNX file on audio at `rate`. `architecture` is for its card."""

    uses_torch_device = False
    architecture: str

    def __init__(
        self, file: OnnxFile, rate: int | None, output: str | None, setting: object
    ) -> None:
        self.file, self.files = file, file.files
        self.rate, self.output = file.rate(rate), file.output(output)
        digests = list(self.files.values())
        self.fingerprint = fingerprint("onnx", _VERSION, digests, self.rate, self.output, setting)


class FilterBankOnnx(OnnxModel):
    """An ONNX model over mean-subtracted Kaldi filter banks, as in WeSpeaker or 3D-Speaker.

    What the file's metadata states replaces the toolkit's usual setting.
    """

    def __init__(self, file: OnnxFile, toolkit: str, rate: int | None, output: str | None) -> None:
        super().__init__(file, rate, output, toolkit)
        stated, (window, normalised) = file.metadata, _KALDI_RECIPES[toolkit]
        if file.audio.shape and not file.takes_features:
            raise UserError(
                f"'{file.path}' takes {file.layout}, not (batch, frames, bands). If it takes a "
                "waveform, name it as onnx:FILE."
            )
        if (maker := _maker(file)) not in (None, toolkit):
            raise UserError(
                f"'{file.path}' takes {file.layout} and is {TOOLKITS[maker]}'s, whose front end is "
                f"not {TOOLKITS[toolkit]}'s. {_remedy(file)}"
            )
        _check_stated(file, "window_type", "hamming", "povey")
        _check_stated(file, "feature_normalize_type", "global-mean")
        self.window: Any = stated.window_type or window
        if stated.normalize_samples is not None:
            normalised = stated.normalize_samples
        self.scale = 1 if normalised else PCM_SCALE
        self.architecture = f"ONNX over Kaldi filter banks with a {self.window.title()} window"

    def load(self, runtime: Runtime) -> Extract:
        from robustbench_spk.dsp.fbank import FilterBank

        bands, rate = self.file.bands, self.rate
        length, hop = self.file.metadata.window_and_hop(rate)
        bank = FilterBank(bands, self.window, length, hop, self.scale, rate / 2, rate)
        run = self.file.load(runtime.device, self.output, rate, bands)

        def extract(batch: Batch) -> list[Floats]:
            energies = batch.shared(bank) if rate == SAMPLE_RATE else bank(batch.at_rate(rate))
            means = energies.mean(1, dtype=float, keepdims=True).astype(np.float32)
            return each_version(run, energies - means)

        return extract


class WaveformOnnx(OnnxModel):
    """An ONNX model that takes samples, or the features of them that its interface names."""

    def __init__(self, file: OnnxFile, interface: Interface) -> None:
        super().__init__(file, interface.rate, interface.output, interface.identity)
        features = interface.features
        if file.takes_features and not features:
            raise UserError(
                f"'{file.path}' takes {file.layout}, not (batch, samples). {_remedy(file)}"
            )
        if features and not file.takes_features and len(file.audio.shape) not in (0, 2):
            raise UserError(f"'{file.path}' takes {file.layout}. Leave out features=.")
        self.interface, self.hint = interface, interface.hint if features else ""
        self.architecture = f"ONNX over {interface.takes}"

    def load(self, runtime: Runtime) -> Extract:
        file = self.file
        if not self.interface.features:
            pcm = file.audio.type == "int16" or file.metadata.normalize_samples is False
            run, scale = file.load(runtime.device, self.output, self.rate), PCM_SCALE if pcm else 1
            return lambda batch: each_version(run, scale * batch.at_rate(self.rate))
        inputs_of, time_axis = self.interface.load(), self.interface.time_axis

        def frames_of(batch: Batch) -> Floats:
            return inputs_of(batch).movedim(time_axis, 1).numpy()

        bands = frames_of(Batch(np.zeros((1, SAMPLE_RATE), np.float32))).shape[2]
        run = file.load(runtime.device, self.output, self.rate, bands, time_axis == 2)
        return lambda batch: each_version(run, frames_of(batch))


def onnx_model(
    path: Path,
    toolkit: str | None = None,
    features: ModelFeatures | None = None,
    rate: int | None = None,
    output: str | None = None,
) -> OnnxModel:
    """The front end for an ONNX file, with the features of `toolkit`, or with `features`.

    With neither, it gets the front end of the toolkit that its metadata names, or else samples.
    A notice says what the metadata states, and what the file is given.
    """
    file = OnnxFile(path)
    stated = file.metadata
    if "segmentation" in stated.content:
        raise UserError(
            f"'{file.path}' is {stated.content}, which tells who speaks when and gives no "
            "embedding. Name the pipeline's embedding model."
        )
    if features and (maker := _maker(file)) and not features.kind == maker == "nemo":
        notice_once(
            f"'{path.name}' is {TOOLKITS[maker]}'s, but gets features={features.kind} in place of "
            f"that toolkit's front end. For the toolkit's own: {_remedy(file)}"
        )
    if file.takes_features and not (toolkit or features):
        toolkit = stated.toolkit
    if toolkit in _KALDI_RECIPES:
        model: OnnxModel = FilterBankOnnx(file, toolkit, rate, output)
    else:
        rate = file.rate(rate)
        if toolkit == "nemo" or (features and features.kind == "nemo"):
            features = _nemo_features(file, rate, features or ModelFeatures.of("nemo"))
        model = WaveformOnnx(file, Interface(rate, features, output))
    if str(stated):
        foreign = toolkit and stated.framework and not stated.toolkit
        notice_once(
            f"'{path.name}' states {stated}. It runs as {model.architecture}, at {model.rate} Hz."
            + (" Its framework is not the spec's, so check that front end." if foreign else "")
        )
    return model


def _nemo_features(file: OnnxFile, rate: int, named: ModelFeatures) -> ModelFeatures:
    """NeMo's front end with the file's settings, wherever the spec names none."""
    _check_stated(file, "window_type", "hann", "hamming", "blackman", "bartlett")
    _check_stated(file, "feature_normalize_type", "per_feature")
    length, hop = file.metadata.window_and_hop(rate)
    stated = {
        "n_mels": file.bands,
        "win_length": length,
        "hop_length": hop,
        "window_fn": file.metadata.window_type or "hann",
    }
    return named.model_copy(update={"options": stated | named.options})


def _maker(file: OnnxFile) -> str | None:
    """The toolkit that exported the file. NeMo writes no metadata, but has its own input name."""
    by_name = file.audio.name in ("audio_signal", "processed_signal") and file.takes_features
    return file.metadata.toolkit or ("nemo" if by_name else None)


def _remedy(file: OnnxFile) -> str:
    """How to name a file that takes features."""
    if file.metadata.toolkit:
        return "Name it as onnx:FILE, which follows its metadata."
    if _maker(file):
        return "Name it as onnx:FILE,features=nemo, and for SpeakerNet add win_length=320."
    return (
        "If it takes filter banks, name it as wespeaker:FILE or 3dspeaker:FILE, or add "
        "features=fbank, mfcc, mel or nemo."
    )


def _check_stated(file: OnnxFile, key: str, *known: str) -> None:
    """Refuse a setting in the metadata that the front end cannot follow."""
    if (value := getattr(file.metadata, key)) not in (None, *known):
        raise UserError(
            f"'{file.path}' states {key}={value}, and this toolkit's front end has only "
            f"{', '.join(known)}. Describe the front end with onnx:FILE,features=fbank or mel."
        )
