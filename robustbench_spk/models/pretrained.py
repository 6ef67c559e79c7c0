"""Registered extractors: the two bundled ones, and checkpoints on the Hugging Face hub."""

from typing import ClassVar

from robustbench_spk.core.files import bundled
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.hub import checkpoint_file
from robustbench_spk.frontends.onnx_models import onnx_model
from robustbench_spk.frontends.toolkits import SpeechBrain
from robustbench_spk.frontends.trained import TrainedExtractor
from robustbench_spk.models.model import Model, ModelSpec, from_extractor
from robustbench_spk.models.sources import with_commit


class TdnnSmall(ModelSpec):
    folder: ClassVar[str] = "tdnn-small"

    def build(self) -> Model:
        return from_extractor(TrainedExtractor(bundled("assets") / "models" / self.folder))


class ResnetSmall(TdnnSmall):
    folder = "resnet-small"


class _OnHub(ModelSpec):
    repository: ClassVar[str]
    architecture: ClassVar[str]
    data: ClassVar[str] = "VoxCeleb1 and VoxCeleb2"
    licence: ClassVar[str] = "Apache-2.0"
    revision: str | None = None

    def card(self) -> Card:
        return Card(
            architecture=self.architecture,
            training_data=self.data,
            licence=self.licence,
            trained_with=("noise", "reverb"),
            source=f"huggingface.co/{self.repository}",
        )

    def build(self) -> Model:
        frontend = SpeechBrain(self.repository, self.revision)
        return Model(with_commit(self.card(), frontend.folder), frontend)


class SpeechBrainXvector(_OnHub):
    repository = "speechbrain/spkrec-xvect-voxceleb"
    architecture = "x-vector TDNN over 24 mel bands, 512 dimensions"


class SpeechBrainEcapa(_OnHub):
    repository = "speechbrain/spkrec-ecapa-voxceleb"
    architecture = "ECAPA-TDNN over 80 mel bands, 192 dimensions"


class SpeechBrainResnet(_OnHub):
    repository = "speechbrain/spkrec-resnet-voxceleb"
    architecture = "ResNet over 80 mel bands, 256 dimensions"


class WeSpeakerResnet(_OnHub):
    repository = "Wespeaker/wespeaker-voxceleb-resnet34-LM"
    architecture = "ResNet-34 over 80 mel bands, 256 dimensions"
    data = "VoxCeleb2 development set"
    licence = "CC BY 4.0"

    def build(self) -> Model:
        file = checkpoint_file(self.repository, "voxceleb_resnet34_LM.onnx", self.revision)
        return Model(with_commit(self.card(), file.parent), onnx_model(file, "wespeaker"))
