"""Pick a system of a finished run, and refuse one that cannot be deployed."""

import math

from robustbench_spk.core.errors import UserError, among, some
from robustbench_spk.core.specs import Spec
from robustbench_spk.core.text import read_yaml
from robustbench_spk.deployment.description import Description, Named, Threshold
from robustbench_spk.enhancers.specs import enhancer_name
from robustbench_spk.models import MODELS
from robustbench_spk.models.system import NONE
from robustbench_spk.results import tables
from robustbench_spk.results.folder import STUDY_FILE, RunFolder

_IMPORTED = ("embeddings", "scores")


def described(run: RunFolder, name: str | None) -> Description:
    """The named system; or else the one that `ship` chose, or the run's only one."""
    if "threshold_enrol_clips" not in run.info:
        raise UserError(
            f"An earlier release wrote '{run.path}', and did not keep all that a system needs. "
            f"Repeat it with `robustbench-spk run {run.path} --out NEW`."
        )
    entries = {entry["system"]: entry for entry in run.info["systems"]}
    name = _chosen(run, name, list(entries))
    if run.table(tables.SYSTEMS).set_index("system").told_condition[name]:
        raise UserError(
            f"'{name}' is a best case: one of its stages is told how each clip was degraded, which "
            "no deployment knows. Take a system without that stage, or a denoiser in the regime "
            "`blind` or `deployed`."
        )
    study, entry, ship = run.info["study"], entries[name], run.info.get("ship", {})
    return Description(
        name=name,
        key=entry["key"],
        model=_model(run, entry["model"]),
        enhancer=None if entry["enhancer"] == NONE else _enhancer(run, entry["enhancer"]),
        channel=study["channel"],
        precision=study["precision"],
        threshold=_threshold(run, name),
        versions=run.info["versions"],
        verdict=ship.get("verdict") if ship.get("system") == name else None,
    )


def _chosen(run: RunFolder, name: str | None, names: list[str]) -> str:
    name = name or run.info.get("ship", {}).get("system")
    if not name and len(names) > 1:
        raise UserError(
            f"The run has {len(names)} systems. Name one with `--system NAME`, or as the second "
            f"argument of `load_system`: {some(names, most=len(names))}."
        )
    return among(name or names[0], names, "system")


def _saved_specs(run: RunFolder, option: str) -> list[str]:
    """As the study file has them: in the order of run.json's, but with absolute paths."""
    return read_yaml(run.path / STUDY_FILE, "study file")[option]


def _model(run: RunFolder, name: str) -> Named:
    study, records = run.info["study"], run.info["models"]
    # A model that was named twice has one record.
    given = study["model_names"] or study["model"]
    specs = dict(zip(given, _saved_specs(run, "model"), strict=True))
    spec, record = list(specs.values())[list(records).index(name)], records[name]
    if Spec.of(spec, MODELS).kind in _IMPORTED:
        raise UserError(
            f"The results of '{name}' were computed elsewhere and imported, so it cannot hear new "
            "audio. Run the model itself, such as with --model onnx:FILE."
        )
    return Named(spec=spec, name=name, fingerprint=record["fingerprint"], weights=record["weights"])


def _enhancer(run: RunFolder, name: str) -> Named:
    specs = [spec for spec in _saved_specs(run, "enhance") if spec.strip().lower() != NONE]
    names = [spec[1:-1] if spec[0] == "<" else enhancer_name(spec, specs) for spec in specs]
    fingerprint = run.info["enhancers"][name]["fingerprint"]
    return Named(spec=specs[names.index(name)], name=name, fingerprint=fingerprint)


def _threshold(run: RunFolder, name: str) -> Threshold:
    """That of the system's first operating point."""
    if not run.has(tables.OPERATING_POINTS):
        raise UserError(f"The run set no threshold for '{name}'. Repeat it with --far PCT.")
    point = run.table(tables.OPERATING_POINTS).query("system == @name").iloc[0]
    if not math.isfinite(point.get("threshold", math.nan)):
        raise UserError(
            f"The run set no threshold for '{name}' at {point.far_pct:g} % false accepts "
            f"({str(point.get('note', 'it is not finite')).rstrip('.')}). Repeat it with more "
            "speakers, or with a higher --far."
        )
    data = run.info["data"]
    return Threshold(
        value=point.threshold,
        far_pct=point.far_pct,
        condition=point.threshold_on,
        source=point.threshold_from,
        speakers=data["development_speakers"] or data["speakers"],
        enrol_clips=run.info["threshold_enrol_clips"],
    )
