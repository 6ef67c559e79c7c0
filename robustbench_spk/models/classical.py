"""Registered systems that bring their own back end: GMMs, classifiers and textures."""

from abc import abstractmethod
from typing import ClassVar, Literal

from pydantic import ConfigDict, Field

from robustbench_spk.backends import OWN_BACKENDS
from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.text import validated
from robustbench_spk.frontends.base import FrontEnd
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.cepstra import Cepstra, compensations
from robustbench_spk.models.model import Model, ModelSpec


class WithBackend(ModelSpec):
    """Settings that the front end does not know go to the back end."""

    model_config = ConfigDict(extra="allow")
    architecture: ClassVar[str]
    learns_from: ClassVar[str] = "the enrolled speakers, in each run"

    @abstractmethod
    def frontend(self) -> FrontEnd: ...

    @abstractmethod
    def backend(self) -> tuple[str, str, dict[str, object]]:
        """Its name in results, its name in `OWN_BACKENDS`, and the settings that this sets."""

    def card(self) -> Card:
        return Card(
            architecture=self.architecture,
            training_data=self.learns_from,
            licence="Apache-2.0",
            source="robustbench-spk",
        )

    def build(self) -> Model:
        name, target, settings = self.backend()
        kind, given = OWN_BACKENDS.load(target), self.model_extra or {}
        for key in given.keys() - kind.model_fields.keys():
            known = [*type(self).model_fields, *kind.model_fields]
            raise UserError(f"'{key}' is not a setting of {name}.{suggest(key, known)}")
        backend = validated(kind, settings | given, f"In the settings of {name}")
        return Model(self.card(), self.frontend(), backend, name)


class _Gmm(WithBackend):
    learns_from = "--train, in each run"

    deltas: int = Field(1, ge=0, le=2)
    vad: bool = True
    compensation: str = "none"

    def frontend(self) -> FrontEnd:
        steps = compensations(self.compensation)
        bands = 21 if "dlfba" in steps else 32
        return Cepstra(bands, 20, orders=1 + self.deltas, vad=self.vad, compensation=steps)


class GmmUbm(_Gmm):
    architecture = "GMM-UBM over MFCCs, with MAP-adapted means"
    method: Literal["none", "mapping", "synthesis", "union", "union-speakers", "fuzzy"] = "none"

    def frontend(self) -> FrontEnd:
        if self.method.startswith("union"):  # Sub-bands need features that are local in frequency.
            return _Gmm.frontend(
                self.model_copy(update={"compensation": f"{self.compensation}+dlfba"})
            )
        return super().frontend()

    def backend(self) -> tuple[str, str, dict[str, object]]:
        if self.method.startswith("union"):
            against = "ubm" if self.method == "union" else "speakers"
            return "gmm-ubm", "gmm-union", {"against": against, "orders": 1 + self.deltas}
        return "gmm-ubm", "gmm-ubm" if self.method == "none" else f"gmm-{self.method}", {}


class GmmSvm(_Gmm):
    architecture = "linear SVM over GMM mean supervectors of MFCCs"
    method: Literal["none", "nap"] = "none"

    def backend(self) -> tuple[str, str, dict[str, object]]:
        return "gmm-svm", "gmm-svm-nap" if self.method == "nap" else "gmm-svm", {}


class Cnn(WithBackend):
    architecture = "1-D CNN over 8 steps of 26 MFCCs (150 ms window, 120 ms hop)"

    def frontend(self) -> FrontEnd:
        return Cepstra(40, 25, energy=True, length=2400, hop=1920)

    def backend(self) -> tuple[str, str, dict[str, object]]:
        return "classifier", "cnn", {}


class Hybrid(WithBackend):
    architecture = (
        "recurrent classifier over 12 MFCCs and log energy, with deltas and double deltas"
    )
    stack: ClassVar[str] = "bgru160-blstm160"

    def frontend(self) -> FrontEnd:
        return Cepstra(26, 12, energy=True, orders=3, vad=True)

    def backend(self) -> tuple[str, str, dict[str, object]]:
        return "classifier", "recurrent", {"layers": self.stack}


class Gru(Hybrid):
    stack = "gru160"


class Bgru(Hybrid):
    stack = "bgru160"


class Lstm(Hybrid):
    stack = "lstm160"


class Blstm(Hybrid):
    stack = "blstm160"


class Texture(WithBackend):
    architecture = "RBF SVM over texture descriptors of spectrogram patches"

    descriptors: str = "lbp+lpq+bsif"
    patches: int = Field(5, ge=1, le=50)

    def frontend(self) -> FrontEnd:
        # Only this model waits for the image libraries.
        from robustbench_spk.frontends.patch_features import DESCRIPTORS, PatchFeatures

        names = {name.strip() for name in self.descriptors.lower().split("+")}
        for name in names - set(DESCRIPTORS):
            raise UserError(f"Unknown descriptor '{name}'.{suggest(name, DESCRIPTORS)}")
        return PatchFeatures(tuple(sorted(names)), self.patches)

    def backend(self) -> tuple[str, str, dict[str, object]]:
        return "svm", "patch-svm", {"patches": self.patches}
