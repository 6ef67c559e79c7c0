"""Merge runs that share trials and audio into one set of tables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from robustbench_spk.analysis.verdicts import Tables, judge
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.files import short_name
from robustbench_spk.report.comparing import shared_conditions
from robustbench_spk.results.run import Run

# The tables that a page shows, and the columns that identify a group of their rows.
_KEYS = {
    **dict.fromkeys(
        ["metrics", "resamples", "details", "speakers", "groups", "languages"],
        ("system", "condition"),
    ),
    **dict.fromkeys(["identification", "confusion", "decisions"], ("system", "condition")),
    "scenarios": ("system", "condition", "scenario"),
    "projections": ("model",),
    "separability": ("model", "condition", "denoiser"),
    "failures": ("model", "data", "condition"),
    "listen": ("condition",),
}


def _signature(run: Run, model: str) -> dict[str, Any]:
    """By system, all that decides its scores besides the test audio."""
    hashes, study = run.info["hashes"], run.info["study"]
    signatures = {}
    for entry in (entry for entry in run.info["systems"] if entry["model"] == model):
        signatures[entry["system"]] = [
            entry["fingerprint"],
            entry["operating_point"],
            study["precision"],
        ]
        if entry["fitted"]:
            stress = entry["fitted"] == "on all conditions" and run.info["conditions"]
            settings = [study[name] for name in ("draws", "pair_clips", "seed")]
            signatures[entry["system"]] += [hashes["training"], settings, stress]
    return signatures


def merged(runs: Sequence[Run]) -> tuple[Tables, dict[str, Any]]:
    """The tables, and each model's record. A name that stands for two things gets its run's."""
    first = runs[0]
    parts = defaultdict(list)
    signatures: dict[str, Any] = {}
    models: dict[str, Any] = {}
    for position, run in enumerate(runs):
        conditions = {
            k: v
            for earlier in runs[:position][::-1]
            for k, v in shared_conditions(earlier, run).items()
        }
        _check_settings(first, run, runs[:position])
        renamed = {"condition": conditions, "system": {}, "model": {}}
        for model, record in run.info["models"].items():
            own = _signature(run, model)
            clash = models.get(model, record)["fingerprint"] != record["fingerprint"]
            if clash or any(signatures.get(name, value) != value for name, value in own.items()):
                label = f"{model} ({short_name(run.path, [other.path for other in runs])})"
                renamed["model"][model] = label
                renamed["system"] |= {name: label + name.removeprefix(model) for name in own}
            signatures |= {renamed["system"].get(name, name): value for name, value in own.items()}
            models[renamed["model"].get(model, model)] = record
        for name in _KEYS.keys() & set(run.info["tables"]):
            table = run.table(name)
            changes = {
                column: names for column, names in renamed.items() if names and column in table
            }
            parts[name].append(table.replace(changes).assign(run=position))
    tables = {}
    for name, frames in parts.items():
        table = pd.concat(frames, ignore_index=True)
        earliest = table.groupby(list(_KEYS[name])).run.transform("min")
        tables[name] = table[table.run == earliest].drop(columns="run").reset_index(drop=True)
    return tables | judge(tables, first.info["study"]["breaking_eer"]), models


def _check_settings(first: Run, run: Run, earlier: Sequence[Run]) -> None:
    """Figures in one column of the page must mean the same."""
    rivals = {name: [first] for name in ("p_target", "side", "snr_reference")}
    if "identification" in run.info["tables"]:
        split = [other for other in earlier if "identification" in other.info["tables"]]
        rivals |= dict.fromkeys(("identify", "impostors", "seed"), split)
    for name, others in rivals.items():
        for other in others:
            if other.info["study"][name] != run.info["study"][name]:
                raise UserError(
                    f"'{other.path}' and '{run.path}' differ in {name}, so they cannot "
                    "share a page."
                )
