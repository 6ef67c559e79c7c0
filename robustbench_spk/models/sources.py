"""Models named as `KIND:SOURCE`."""

from pathlib import Path
from typing import ClassVar

from pydantic import ConfigDict, Field

from robustbench_spk.core.errors import UserError, existing, suggest
from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.exported import ExportedTorch
from robustbench_spk.frontends.hub import hub_address
from robustbench_spk.frontends.interface import Interface
from robustbench_spk.frontends.model_features import ModelFeatures
from robustbench_spk.frontends.onnx_models import onnx_model
from robustbench_spk.frontends.toolkits import SpeechBrain, Transformers
from robustbench_spk.frontends.user_code import import_code
from robustbench_spk.models.model import Model, ModelSpec
from robustbench_spk.models.own_code import code_model


class Sourced(ModelSpec):
    architecture: ClassVar[str]
    source: str = Field(min_length=1)

    @property
    def path(self) -> Path:
        return existing(self.source, "model")

    def card(self) -> Card:
        return Card(architecture=self.architecture, source=self.source)


def with_commit(card: Card, folder: Path) -> Card:
    """The card with the hub's commit in its source, if the checkpoint was downloaded."""
    return card.model_copy(update={"source": hub_address(folder) or card.source})


class SpeechBrainSource(Sourced):
    architecture = "SpeechBrain encoder"
    revision: str | None = None

    def build(self) -> Model:
        frontend = SpeechBrain(self.source, self.revision)
        return Model(with_commit(self.card(), frontend.folder), frontend)


class TransformersSource(Sourced):
    architecture = "transformers audio model"
    revision: str | None = None

    def build(self) -> Model:
        frontend = Transformers(self.source, self.revision)
        return Model(with_commit(self.card(), frontend.folder), frontend)


class _OwnModel(ModelSpec):
    """A model that the user describes. Settings that are not listed here belong to `features`."""

    model_config = ConfigDict(extra="allow")
    features: str | None = None
    output: str | None = None

    def named_features(self) -> ModelFeatures | None:
        if self.features:
            return ModelFeatures.of({"kind": self.features.lower(), **(self.model_extra or {})})
        known = {field.alias or name for name, field in type(self).model_fields.items()}
        for name in self.model_extra or {}:
            raise UserError(
                f"'{name}' is not a setting of a model without features=fbank, mfcc, mel or nemo."
                + suggest(name, known - {"source"})
            )
        return None


class _OnnxSource(Sourced):
    """An ONNX file. Without `rate`, it takes the one that its metadata states, or else 16 kHz."""

    toolkit: ClassVar[str | None] = None
    rate: int | None = Field(None, ge=4000, le=192_000)
    output: str | None = None

    def card(self) -> Card:
        return self.build().card

    def build(self) -> Model:
        features = self.named_features() if isinstance(self, _OwnModel) else None
        model = onnx_model(self.path, self.toolkit, features, self.rate, self.output)
        card = Card(architecture=model.architecture, source=self.source, sample_rate=model.rate)
        return Model(card, model)


class WeSpeaker(_OnnxSource):
    toolkit = "wespeaker"


class ThreeDSpeaker(_OnnxSource):
    toolkit = "3dspeaker"


class Onnx(_OnnxSource, _OwnModel):
    model_config = ConfigDict(extra="allow")


class Torch(Sourced, _OwnModel):
    model_config = ConfigDict(extra="allow")
    rate: int = Field(SAMPLE_RATE, ge=4000, le=192_000)

    @property
    def interface(self) -> Interface:
        return Interface(self.rate, self.named_features(), self.output)

    def card(self) -> Card:
        architecture = f"exported torch model over {self.interface.takes}"
        return Card(architecture=architecture, source=self.source, sample_rate=self.rate)

    def build(self) -> Model:
        return Model(self.card(), ExportedTorch(self.path, self.interface))


class Python(_OwnModel):
    source: str
    rate: int | None = Field(None, ge=4000, le=192_000)
    pairs: bool | None = None
    code_version: str | None = Field(None, alias="version")  # A part has a `version` of its own.

    def build(self) -> Model:
        features = self.named_features()
        code, identity = import_code(self.source)
        return code_model(
            code, identity, self.rate, features, self.output, self.pairs, self.code_version
        )
