"""Save a study in its run folder so that it can be repeated, and say how a repetition differs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from robustbench_spk.core.errors import some
from robustbench_spk.core.files import write_text
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.data.manifest import manifest_text
from robustbench_spk.perturb import profiles
from robustbench_spk.perturb.scene_profile import as_written, read_scene
from robustbench_spk.perturb.spec import Term, terms, with_paths
from robustbench_spk.perturb.suites import expand
from robustbench_spk.results.folder import STUDY_FILE, RunFolder
from robustbench_spk.study.files import STUDY_FORMAT, with_absolute_paths
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.plan import Plan
from robustbench_spk.study.study import OF_MACHINE, Study

_DATA_SETS = {
    "audio": "the test clips",
    "labels": "their labels",
    "trials": "the trials",
    "training": "the training data",
    "development": "the development data",
    "field": "the field recordings",
}


def save_study(plan: Plan, folder: Path) -> None:
    """Write the study file, with copies of the profiles and of any data frames that it used.

    Suites are written out, so that a later version of one changes nothing.
    """
    study, stress = plan.study, plan.stress.expanded
    described = study.described()
    settings = {name: described[name] for name in study.given() if name not in OF_MACHINE}
    settings |= {"side": stress.side, "snr_reference": stress.snr_reference}
    settings |= {
        "stress": list(stress.specs),
        "fit_stress": list(expand(study.fit_stress, None, None).specs),
    }
    settings = with_absolute_paths(settings, Path())
    short_name = plan.stress.chain_builder.short_name
    for name in ("stress", "fit_stress"):
        settings[name] = [
            _with_profiles_saved(spec, short_name, folder / "profiles", folder)
            for spec in settings[name]
        ]
    for name, value in study.given().items():
        if name in settings:
            settings[name] = _with_frames_saved(value, settings[name], name, folder)
    content = {"format": STUDY_FORMAT} | {
        name: v for name, v in settings.items() if v not in ([], None)
    }
    write_text(folder / STUDY_FILE, yaml.safe_dump(content, sort_keys=False, allow_unicode=True))


def unsaved_settings(study: Study) -> dict[str, Any]:
    """What a run folder does not give back: this machine's settings, and any that may be code."""
    names = ("model", "model_names", "enhance", "backend", "denoise", "device", "workers", "cache")
    return {name: value for name, value in study.given().items() if name in names}


def _with_profiles_saved(spec: str, name_of: Callable[[Path], str], root: Path, start: Path) -> str:
    """The spec with the paths, from `start`, of copies of its profiles that are written in `root`.

    A repeat reads the user's profiles from these copies. Shipped ones are for the record.
    """

    def saved(term: Term) -> str:
        if (file := profiles.profile_file(term.family, term.kind)) is None:
            return term.kind
        family = "noise" if term.family == "distance" else term.family
        own = profiles.is_path(term.family, term.kind)
        copy = root / (name_of(file) if own else f"shipped/{family}/{file.name}")
        settings = profiles.find(family, term.kind)
        if family == "scene":
            settings["steps"] = as_written(
                read_scene(term.kind)[1],
                lambda step: _with_profiles_saved(step, _name_in_scene, root, copy.parent),
            )
        # The order of a scene's options decides which of them a clip draws.
        write_text(copy, yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))
        return Path(os.path.relpath(copy, start)).as_posix()

    for term in terms(spec):
        saved(term)
    return with_paths(spec, saved)


def _name_in_scene(file: Path) -> str:
    """Scenes may use different profiles of one name, so each copy gets its own folder."""
    return f"steps/{fingerprint(os.path.abspath(file))[:12]}/{file.name}"


def _with_frames_saved(value: Any, written: Any, name: str, folder: Path) -> Any:
    if isinstance(value, tuple) and any(isinstance(item, InlineManifest) for item in value):
        pairs = enumerate(zip(value, written, strict=True), 1)
        return [_with_frames_saved(*pair, f"{name}-{number}", folder) for number, pair in pairs]
    if not isinstance(value, InlineManifest):
        return written
    write_text(folder / "manifests" / f"{name}.csv", manifest_text(value))
    return f"manifests/{name}.csv"


def differences_from(earlier: RunFolder, plan: Plan, keys: Keys) -> list[str]:
    """What differs in content between a run and the plan that repeats it."""
    info, hashes = earlier.info, earlier.info["hashes"]
    found = [text for name, text in _DATA_SETS.items() if hashes.get(name) != keys.hashes.get(name)]
    then = {
        kind: {name: record["fingerprint"] for name, record in info[kind].items()}
        for kind in ("models", "enhancers")
    }
    then["conditions"] = {entry["condition"]: entry["key"] for entry in info["conditions"]}
    now = {
        "models": {model.name: model.fingerprint for model in plan.models},
        "enhancers": {name: own.enhancer.fingerprint for name, own in plan.enhancers.items()},
        "conditions": {c.name: keys.condition(c) for c in plan.all_conditions},
    }
    changed = {kind: _changed(then[kind], now[kind]) for kind in now}
    return found + [f"the {kind} {some(names)}" for kind, names in changed.items() if names]


def _changed(then: dict[str, str], now: dict[str, str]) -> list[str]:
    """The names, on either side, of content that the other side lacks."""
    added = [name for name, key in now.items() if key not in then.values()]
    return list(dict.fromkeys(added + [n for n, key in then.items() if key not in now.values()]))
