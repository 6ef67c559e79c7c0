"""Models named as `KIND:SOURCE`."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from robustbench_spk.core.errors import existing
from robustbench_spk.core.fingerprints import file_fingerprint
from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.onnx_models import FilterBankOnnx, WaveformOnnx
from robustbench_spk.frontends.toolkits import SpeechBrain, Transformers
from robustbench_spk.frontends.user_code import ExportedTorch, import_code
from robustbench_spk.models.model import Model, ModelSpec, from_code


class Sourced(ModelSpec):
    architecture: ClassVar[str]
    source: str = Field(min_length=1)

    @property
    def path(self) -> Path:
        return existing(self.source, "model")

    def card(self) -> Card:
        rate = getattr(self, "rate", SAMPLE_RATE)
        return Card(architecture=self.architecture, source=self.source, sample_rate=rate)


class WeSpeaker(Sourced):
    architecture = "ONNX over Kaldi filter banks with a Hamming window"

    def build(self) -> Model:
        return Model(self.card(), FilterBankOnnx(self.path, "wespeaker"))


class ThreeDSpeaker(Sourced):
    architecture = "ONNX over Kaldi filter banks with a Povey window"

    def build(self) -> Model:
        return Model(self.card(), FilterBankOnnx(self.path, "3dspeaker"))


class SpeechBrainSource(Sourced):
    architecture = "SpeechBrain encoder"

    def build(self) -> Model:
        return Model(self.card(), SpeechBrain(self.source))


class TransformersSource(Sourced):
    architecture = "transformers audio model"

    def build(self) -> Model:
        return Model(self.card(), Transformers(self.source))


class Onnx(Sourced):
    architecture = "ONNX over the waveform"
    rate: int = Field(SAMPLE_RATE, ge=4000, le=192_000)

    def build(self) -> Model:
        return Model(self.card(), WaveformOnnx(self.path, self.rate))


class Torch(Onnx):
    architecture = "exported torch model over the waveform"

    def build(self) -> Model:
        return Model(self.card(), ExportedTorch(self.path, self.rate))


class Python(ModelSpec):
    source: str
    rate: int | None = Field(None, ge=4000, le=192_000)

    def build(self) -> Model:
        code, file = import_code(self.source), Path(self.source.rpartition(":")[0]).expanduser()
        identity = file_fingerprint(file) if file.is_file() else str(file)
        return from_code(code, identity, self.rate)

    def card(self) -> Card:
        return self.build().card
