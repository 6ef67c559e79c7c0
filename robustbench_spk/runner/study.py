"""A study: everything that the flags of `run`, a study file or `evaluate` can say."""

import itertools
import os
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.text import Settings, read_yaml, validated
from robustbench_spk.data.corpora import NAMED
from robustbench_spk.perturb import spec as stress_specs
from robustbench_spk.perturb.base import SnrReference
from robustbench_spk.perturb.suites import Side
from robustbench_spk.systems import naming

Texts = tuple[str, ...]


class Study(Settings):
    data: str
    trials: str | None = None
    enrol: str | None = None
    max_trials: int = Field(100_000, ge=10, le=50_000_000)
    skip_unusable: bool = False

    model: tuple[str | Callable[..., Any], ...] = ()
    model_names: Texts = ()
    backend: Texts = ()
    norm: Texts = ()
    denoise: Texts = ()

    stress: Texts = ()
    side: Side | None = None
    snr_reference: SnrReference | None = None
    babble: str | None = None
    seed: int = 0

    train: Texts = ()
    train_where: Texts = ()
    draws: int = Field(4, ge=1, le=100)
    pair_clips: int = Field(2000, ge=2)
    training_languages: Texts = ()
    dev: str | None = None
    dev_trials: str | None = None
    dev_enrol: str | None = None

    identify: str | None = None
    impostors: float = Field(0.2, ge=0, lt=1)
    scenario: Texts = ()
    group: Texts = ()
    p_target: float = Field(0.01, gt=0, lt=1)
    breaking_eer: float = Field(15, gt=0, lt=50)
    listen: bool = False

    precision: Literal["float32", "bf16"] = "float32"
    device: str = "auto"
    workers: int | None = Field(None, ge=1, le=1024)
    scheduler: Any = None
    cache: str | None = None
    out: str | None = None

    @field_validator("side", "snr_reference", "precision", "device", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    def described(self) -> dict[str, Any]:
        """As JSON, with a name in place of Python code."""
        models = [
            m if isinstance(m, str) else f"<{naming.display_name(m, [])}>" for m in self.model
        ]
        return self.model_dump(mode="json", exclude={"model", "scheduler"}) | {"model": models}

    def command(self) -> str:
        """The command line that gives these results."""
        words = ["robustbench-spk", "run"]
        settings = self.described()
        for name, field in type(self).model_fields.items():
            if name in HOW_IT_RUNS | {"model_names"} or getattr(self, name) == field.default:
                continue
            flag, value = "--" + name.replace("_", "-"), settings[name]
            for item in value if isinstance(value, list) else [value]:
                words += [flag] if item is True else [flag, str(item)]
        return f"{shlex.join(words)} --out DIR"


# Every setting is in exactly one of these three, and a test holds us to that.
RESULTS_BY_CONTENT = frozenset(
    {"data", "trials", "enrol", "max_trials", "skip_unusable", "model", "model_names", "backend"}
    | {"norm", "denoise", "stress", "side", "snr_reference", "babble", "train", "train_where"}
    | {"dev", "dev_trials", "dev_enrol"}
)
"""These change results, through what they resolve to."""
RESULTS_BY_VALUE = frozenset(
    {"seed", "draws", "pair_clips", "training_languages", "identify", "impostors", "scenario"}
    | {"group", "p_target", "breaking_eer", "precision"}
)
HOW_IT_RUNS = frozenset({"listen", "device", "workers", "scheduler", "cache", "out"})
"""These change no figure."""

_SYNONYMS = {
    **{f"{name}s": name for name in ("model", "backend", "norm", "scenario", "group")},
    **{"denoiser": "denoise", "denoisers": "denoise", "stresses": "stress", "enroll": "enrol"},
}
_LISTS = (
    *("model", "backend", "norm", "denoise", "stress", "train", "train_where", "scenario"),
    *("group", "training_languages"),
)
_PATHS = (
    "data",
    "trials",
    "enrol",
    "babble",
    "train",
    "dev",
    "dev_trials",
    "dev_enrol",
    "cache",
    "out",
)
_NEEDS = {"enrol": "trials", "dev_trials": "dev", "dev_enrol": "dev_trials", "train_where": "train"}


def _grid(entry: Any) -> list[Any]:
    """`{name: x, a: [1, 2]}` stands for `x,a=1` and `x,a=2`."""
    if not isinstance(entry, Mapping):
        return [os.fspath(entry) if isinstance(entry, os.PathLike) else entry]
    if "name" not in entry:
        raise UserError(f"{dict(entry)} needs a 'name', or no space after its colon.")
    axes = {key: value if isinstance(value, list) else [value] for key, value in entry.items()}
    names = axes.pop("name")
    return [
        ",".join([str(name), *(f"{key}={value}" for key, value in zip(axes, values, strict=True))])
        for name, *values in itertools.product(names, *axes.values())
    ]


def _tidied(settings: Mapping[str, Any]) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for key, value in settings.items():
        if (name := _SYNONYMS.get(key, key)) in tidy:
            raise UserError(f"'{name}' is given twice. Put its values in one list.")
        if value is None or (isinstance(value, list | tuple) and not value):
            continue
        if name == "model" and isinstance(value, Mapping) and "name" not in value:
            if any(len(_grid(entry)) > 1 or isinstance(entry, list) for entry in value.values()):
                raise UserError("One name stands for one model. Put a grid in a list of models.")
            tidy["model_names"], value = list(value), list(value.values())
        if name in _LISTS:
            entries = value if isinstance(value, list | tuple) else [value]
            value = [spec for entry in entries for spec in _grid(entry)]
        if name == "stress":
            # YAML cuts `[noise:white@20,10]` at the comma; a bare level belongs to the spec before.
            value = re.sub(r"\n(?=[-+.\d]+(\s|\+|$))", ",", "\n".join(map(str, value))).split("\n")
        tidy[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return tidy


def _from_file(path: Path) -> dict[str, Any]:
    def located(text: Any) -> Any:
        if not isinstance(text, str) or text.startswith(NAMED):
            return text
        return os.path.abspath(path.parent / Path(text.replace("\\", "/")).expanduser())

    settings = _tidied(read_yaml(path, "study file"))
    if settings.pop("format", "1") != "1":
        raise UserError(f"'{path}' is in a later study format. Upgrade robustbench-spk.")
    for name in settings.keys() & set(_PATHS):
        value = settings[name]
        settings[name] = list(map(located, value)) if isinstance(value, list) else located(value)
    for name, rebased in (("model", naming.rebased), ("stress", stress_specs.rebased)):
        if name in settings:
            settings[name] = [rebased(str(spec), path.parent) for spec in settings[name]]
    return settings


def make_study(file: str | os.PathLike[str] | None, settings: Mapping[str, Any]) -> Study:
    """The settings override the file's."""
    given = _tidied(settings)
    merged = _from_file(Path(file)) if file else {}
    if "model" in given:
        merged.pop("model_names", None)
    merged |= given
    if "data" not in merged and merged.keys() <= Study.model_fields.keys():
        raise UserError("No test data is named. Add --data PATH, or try `robustbench-spk demo`.")
    study = validated(Study, merged, f"In '{file}' or its options" if file else "In the options")
    for option, needed in _NEEDS.items():
        if getattr(study, option) and not getattr(study, needed):
            raise UserError(f"--{option.replace('_', '-')} has no effect without --{needed}.")
    return study
