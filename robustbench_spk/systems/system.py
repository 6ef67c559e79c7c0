"""A system: a model, a back end, and optionally a score normalisation and a denoiser."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from robustbench_spk.backends import BACKENDS, NORMS
from robustbench_spk.backends.base import Backend, Training
from robustbench_spk.backends.norms import Norm
from robustbench_spk.compensation import DENOISERS
from robustbench_spk.compensation.base import Denoiser
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.parts import build_part, split_settings
from robustbench_spk.core.registry import Registry
from robustbench_spk.systems.model import Model

NONE = "none"


@dataclass(frozen=True)
class System:
    model_name: str
    model: Model
    backend_name: str
    backend: Backend
    norm_name: str = NONE
    norm: Norm | None = None
    denoiser_name: str = NONE
    denoiser: Denoiser | None = None

    @property
    def name(self) -> str:
        """Plain cosine scoring, or a model's own back end, adds nothing to the model's name."""
        parts = [self.model_name]
        if self.model.backend is None and self.backend_name != "cosine":
            parts.append(self.backend_name)
        if self.norm:
            parts.append(f"{self.norm_name}-norm")
        if self.denoiser:
            parts.append(self.denoiser_label)
        return "+".join(parts)

    @property
    def denoiser_label(self) -> str:
        """Always with the regime."""
        kind, comma, settings = self.denoiser_name.partition(",")
        return f"{kind}:{self.denoiser.regime}{comma}{settings}" if self.denoiser else NONE

    @property
    def fingerprint(self) -> str:
        parts = (self.model.frontend, self.backend, self.norm, self.denoiser)
        return fingerprint([part and part.fingerprint for part in parts])

    @property
    def training(self) -> set[Training]:
        kinds = {self.backend.trains_on, self.norm.trains_on if self.norm else "none"}
        return kinds - {"none"}

    def columns(self) -> dict[str, str]:
        return {
            "system": self.name,
            "model": self.model_name,
            "backend": self.backend_name,
            "norm": self.norm_name,
            "denoiser": self.denoiser_name,
            "regime": self.denoiser.regime if self.denoiser else NONE,
        }


def _built(registry: Registry, specs: Sequence[str]) -> dict:
    tidy = (spec.strip().lower() for spec in specs)
    return {spec: build_part(registry, spec) for spec in tidy if spec != NONE}


def _without_regime(spec: str) -> str:
    head, settings = split_settings(spec)
    others = [f"{key}={value}" for key, value in settings.items() if key != "regime"]
    return ",".join([head.partition(":")[0], *others])


def build_systems(
    models: Mapping[str, Model],
    backends: Sequence[str],
    norms: Sequence[str],
    denoisers: Sequence[str],
    has_training_data: bool,
) -> list[System]:
    """Every combination. A normalised or denoised system always has its plain twin."""
    default = "centered-cosine" if has_training_data else "cosine"
    scorers = _built(BACKENDS, backends) or _built(BACKENDS, [default])
    normalisers = {NONE: None} | _built(NORMS, [n.lower().replace("-norm", "") for n in norms])
    cleaners = [
        (_without_regime(spec), part) for spec, part in _built(DENOISERS, denoisers).items()
    ]
    if (backends or cleaners) and all(model.backend for model in models.values()):
        raise UserError("--backend and --denoise work on embeddings, which no model here gives.")
    systems = {}
    for name, model in models.items():
        own = {model.backend_name: model.backend} if model.backend else scorers
        for scorer, norm, cleaner in itertools.product(
            own.items(), normalisers.items(), [(NONE, None), *([] if model.backend else cleaners)]
        ):
            system = System(name, model, *scorer, *norm, *cleaner)
            _check(system, has_training_data)
            systems[system.name] = system
    return list(systems.values())


def _check(system: System, has_training_data: bool) -> None:
    if (system.training or system.denoiser) and not has_training_data:
        raise UserError(
            f"'{system.name}' must be fitted on other speakers than the test's. Add --train PATH."
        )
    if system.norm and system.norm.enrols_cohort and system.backend.closed_set:
        raise UserError(
            f"'{system.model_name}' trains on the enrolled speakers together, so no cohort can be "
            f"enrolled for {system.norm_name}-norm. Choose z, h or cdf."
        )
