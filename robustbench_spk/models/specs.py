"""From what the user wrote for a model to the model and the name that results show."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustbench_spk.core.errors import UserError, existing, suggest
from robustbench_spk.core.files import short_name
from robustbench_spk.core.parts import split_settings
from robustbench_spk.core.text import validated
from robustbench_spk.frontends.trained import TrainedExtractor
from robustbench_spk.frontends.user_code import instantiated
from robustbench_spk.models import MODEL_KINDS, MODELS
from robustbench_spk.models.model import ModelSpec, Subject, from_extractor
from robustbench_spk.models.own_code import code_model

ModelSource = str | Callable[..., Any]
_HUB_KINDS = ("speechbrain", "transformers")
_KINDS_WITHOUT_CODE = ("", "wespeaker", "3dspeaker", "onnx", "transformers", "embeddings", "scores")


def _parsed(spec: str) -> tuple[str, str, dict[str, str]]:
    """Kind (empty for a registered name or a folder), source and settings."""
    head, settings = split_settings(spec)
    kind, colon, source = head.partition(":")
    if colon and len(kind) > 1 and Path(kind).name == kind and not os.path.exists(head):
        return kind.lower(), source, settings
    return "", head, settings


def _path(spec: str, folder: Path = Path()) -> str | None:
    """The part of a spec that is a path, if any."""
    kind, source, _ = _parsed(spec)
    if kind == "python":
        file = source.rpartition(":")[0]
        return file if file.endswith(".py") else None
    if not kind and source.lower() in MODELS.entries():
        return None
    could_be_a_name = not kind or kind in _HUB_KINDS
    return None if could_be_a_name and not os.path.exists(folder / source) else source


def rebased(spec: str, folder: Path) -> str:
    """The spec with its path taken as relative to `folder`."""
    return _with_path(spec, _path(spec, folder), lambda p: os.path.abspath(folder / p.expanduser()))


def _with_path(spec: str, path: str | None, change: Callable[[Path], str]) -> str:
    if not path:
        return spec
    start = spec.index(path, len(_parsed(spec)[0]))
    return spec[:start] + change(Path(path)) + spec[start + len(path) :]


def runs_code(spec: str) -> bool:
    """Whether loading the spec may run code that it names. `<NAME>` stands for a Python object."""
    return spec.startswith("<") or _parsed(spec)[0] not in _KINDS_WITHOUT_CODE


def display_name(source: ModelSource, all_sources: Sequence[ModelSource]) -> str:
    """What results call a model: its `name=`, or its spec with the path cut short."""
    if not isinstance(source, str):
        return getattr(source, "__name__", type(source).__name__)
    if name := _parsed(source)[2].get("name"):
        return name
    others = [Path(p) for other in all_sources if isinstance(other, str) and (p := _path(other))]
    return _with_path(source, _path(source), lambda path: short_name(path, others))


def model_spec(spec: str) -> ModelSpec | Subject:
    """What a spec names. It stays unbuilt where it can, so that its card needs no download."""
    kind, source, settings = _parsed(spec)
    settings.pop("name", None)
    where = f"In the model '{spec}'"
    if kind:
        return validated(MODEL_KINDS.load(kind), {**settings, "source": source}, where)
    if source.lower() in MODELS.entries() or source in MODELS.entries():
        found = MODELS.load(source if source in MODELS.entries() else source.lower())
        if inspect.isclass(found) and issubclass(found, ModelSpec):
            return validated(found, settings, where)
        model = code_model(instantiated(found), source)
    elif os.path.isfile(source):
        raise UserError(
            f"'{source}' needs its kind, since the front end is never guessed: write one of "
            f"wespeaker:, 3dspeaker:, onnx: or torch: before the path."
        )
    elif os.path.isdir(source) or Path(source).name != source:
        model = from_extractor(TrainedExtractor(existing(source, "model folder")))
    else:
        hint = suggest(source, MODELS.entries())
        raise UserError(f"Unknown model '{source}'.{hint} See `robustbench-spk list`.")
    if settings:
        raise UserError(f"{where}: this model has no settings.")
    return model


def build_model(source: ModelSource, name: str | None = None) -> Subject:
    """The model that a spec or a callable stands for."""
    name = name or display_name(source, [])
    found = model_spec(source) if isinstance(source, str) else code_model(source, name)
    model = found if isinstance(found, Subject) else found.build()
    registered, comma, settings = name.partition(",")
    label = MODELS.label(registered) if name == source else registered
    return replace(model, name=name, label=label + comma + settings)
