"""Read a study from a YAML file, from a finished run, or from settings."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from robustbench_spk.backends import BACKENDS
from robustbench_spk.compensation import DENOISERS
from robustbench_spk.conditions.attack import Attack
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.files import as_on_disk
from robustbench_spk.core.options import flag, options_of
from robustbench_spk.core.parts import split_settings
from robustbench_spk.core.progress import notice
from robustbench_spk.core.specs import Spec
from robustbench_spk.core.text import read_yaml
from robustbench_spk.data.corpora import NAMED
from robustbench_spk.enhancers import ENHANCERS
from robustbench_spk.models import MODELS
from robustbench_spk.perturb.spec import rebased, terms
from robustbench_spk.results.folder import MANIFEST, STUDY_FILE, RunFolder
from robustbench_spk.results.migration import current_metric
from robustbench_spk.study.spellings import tidied
from robustbench_spk.study.study import OF_MACHINE, REPEATING, Study

STUDY_FORMAT = 3

StudySource = Study | str | os.PathLike[str] | None

_REGISTRIES = {"model": MODELS, "enhance": ENHANCERS, "backend": BACKENDS, "denoise": DENOISERS}
"""The options whose specs may name a file, or code."""
_WITH_SPECS = (*_REGISTRIES, "stress", "fit_stress")
_PATHS = tuple(name for name, option in options_of(Study).items() if option.path)


def _rebased(option: str, spec: str, folder: Path) -> str:
    """One of an option's specs, with its paths taken as relative to `folder`."""
    if option in _REGISTRIES:
        return Spec.of(spec, _REGISTRIES[option]).rebased(folder)
    spec = rebased(spec, folder)
    first = terms(spec)[0] if ":" in spec and not os.path.isfile(spec) else None
    if (
        first
        and first.family == Attack.family
        and (model := split_settings(first.kind)[1].get("source"))
    ):
        return spec.replace(f"={model}", f"={_rebased('model', model, folder)}", 1)
    return spec


def make_study(
    source: StudySource, settings: Mapping[str, Any], moved: Sequence[str] = ()
) -> Study:
    """A study from a `Study`, a YAML file or a run folder. The settings replace its values.

    Each of `moved` reads OLD=NEW, and replaces that beginning of the source's paths.
    """
    given = tidied(settings, REPEATING)
    if source is None or isinstance(source, Study):
        base, where = source.given() if source else {}, "In the options"
    else:
        base, where = _stored(Path(source).expanduser(), given), f"In '{source}' or its options"
    base = _with_moves(base, moved)
    if "model" in given:
        base.pop("model_names", None)
    if given.keys() & {"max_clips", "minutes"}:  # Two ways to say the size of the sample.
        base = {name: v for name, v in base.items() if name not in ("max_clips", "minutes")}
    merged = base | given
    if "data" not in merged and merged.keys() <= Study.model_fields.keys():
        raise UserError("No test data is named. Add --data PATH, or try `robustbench-spk demo`.")
    try:
        return Study(**merged)
    except UserError as error:
        raise UserError(f"{where}: {error.message}") from error


def run_folder_of(source: StudySource) -> Path | None:
    """The run folder that the source is, or whose own study file it is."""
    if source is None or isinstance(source, Study):
        return None
    path = Path(source).expanduser()
    if path.name in (STUDY_FILE, MANIFEST) and (path.parent / MANIFEST).is_file():
        return path.parent
    return path if path.is_dir() else None


def _stored(path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    if (folder := run_folder_of(path)) is None:
        return _from_file(path)
    run = RunFolder.open(folder)
    saved = folder / STUDY_FILE
    settings = _from_file(saved) if saved.is_file() else tidied(run.info["study"], REPEATING)
    # A folder may come from anyone. It says nothing about this machine, and runs no code unasked.
    settings = {name: value for name, value in settings.items() if name not in OF_MACHINE}
    for name, registry in _REGISTRIES.items():
        code = [spec for spec in settings.get(name, []) if Spec.of(str(spec), registry).runs_code]
        if code and name not in given:
            raise UserError(
                f"The run in '{folder}' names code: {some(code)}. That is run only if you name it "
                f"yourself. Read it, then give {flag(name)} for each of "
                f"{some(settings[name], most=20)}."
            )
    return settings


def _from_file(path: Path) -> dict[str, Any]:
    settings = tidied(read_yaml(path, "study file"), REPEATING)
    if (written := settings.pop("format", "1")) not in map(str, range(1, STUDY_FORMAT + 1)):
        raise UserError(f"'{path}' is in a later study format. Upgrade robustbench-spk.")
    if int(written) < 3 and isinstance(settings.get("rank_by"), str):
        settings["rank_by"] = current_metric(settings["rank_by"])
    return with_absolute_paths(settings, path.parent)


def with_absolute_paths(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings, with every path taken as relative to `folder`.

    Data that is not there, but is in the working directory, is taken from that.
    """

    def located(text: str) -> str:
        if text.startswith(NAMED):
            return text
        written = Path(text.replace("\\", "/")).expanduser()
        if not os.path.exists(path := as_on_disk(folder / written)) and os.path.exists(written):
            notice(f"'{text}' is not in '{folder}', so it is taken from the working directory.")
            path = written
        return os.path.abspath(path)

    changes: dict[str, Callable[[str], str]] = dict.fromkeys(_PATHS, located)
    changes |= {name: partial(_rebased, name, folder=folder) for name in _WITH_SPECS}
    return {n: _on_texts(v, changes[n]) if n in changes else v for n, v in settings.items()}


def _with_moves(settings: dict[str, Any], moved: Sequence[str]) -> dict[str, Any]:
    names = settings.keys() & {*_WITH_SPECS, *_PATHS}
    for move in moved:
        old, equals, new = move.partition("=")
        if not (old and equals and new):
            raise UserError(f"--moved '{move}' must read OLD=NEW, with two folders.")
        old, new = old.rstrip("/\\"), os.path.abspath(Path(new).expanduser())
        changed = {n: _on_texts(settings[n], methodcaller("replace", old, new)) for n in names}
        if changed == {name: settings[name] for name in names}:
            raise UserError(
                f"No path of the study holds '{old}'. Its data is '{settings['data']}'."
            )
        settings = settings | changed
    return settings


def _on_texts(value: Any, change: Callable[..., str]) -> Any:
    if isinstance(value, list | tuple):
        return [_on_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
