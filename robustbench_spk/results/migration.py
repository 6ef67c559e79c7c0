"""Present a run of an earlier format as one of today's. Its files and figures stay as they are."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.data.pair_files import PairList
from robustbench_spk.data.speaker_inference import find_speakers
from robustbench_spk.perturb.suites import pinned
from robustbench_spk.results.sweeps import main_sweeps

Info = dict[str, Any]
Stored = Callable[[str], pd.DataFrame]

_DERIVED = ("systems", "conditions", "sweeps", "cells")
_WITH_ENHANCER = ("systems", "metrics", "leaderboard", "failures", "listen")
_CAVEAT = (
    "Release 0.1.0 wrote this run. Its intervals cover speakers only, and where a model failed, "
    "its own EER counts failed non-target trials as correct rejections."
)
_CAVEAT_KINDS = {
    "methods_caveats": "within one|flatters|trained on kinds|too few to resample|clips were left "
    "out|failed on|is a sample|take part in",
    "caption_caveats": "within one (recording )?session",
}
"""Where a run does not list these, they are told by the words that it was written with."""
_ERROR_AT_EER = re.compile(
    r"^((?:clean_|mean_|worst_)?(?:miss|false_accept))(?=(_low|_high)?_pct$|_condition$)"
)


def pairing_key(sources_resampled: bool, failed_nontargets: list[int]) -> str:
    """Equal for two cells of one condition whose stored resamples may be subtracted."""
    return fingerprint(sources_resampled, failed_nontargets)


def current_metric(name: str) -> str:
    """Before format 3, the errors at the threshold of the clean EER did not say so.

    >>> current_metric("miss_low_pct"), current_metric("eer_pct")
    ('miss_at_eer_low_pct', 'eer_pct')
    """
    return _ERROR_AT_EER.sub(r"\1_at_eer", name)


def current_info(info: Info) -> Info:
    if info["format"] == 2:  # Only release 0.2.0 wrote this format, and it called itself 0.1.0.
        info = info | {"versions": info["versions"] | {"robustbench-spk": "0.2.0"}}
    if info["format"] < 2:
        info = _info_of_format_2(info)
    if info["format"] < 3:
        rank_by = current_metric(info["study"].get("rank_by", "eer_pct"))
        sizes = [info["study"].get("enrol_clips", 1)]
        info = info | {"study": info["study"] | {"rank_by": rank_by, "enrol_clips": sizes}}
    for key in _CAVEAT_KINDS.keys() - info.keys():
        info = info | {key: [c for c in info["caveats"] if re.search(_CAVEAT_KINDS[key], c)]}
    return info


def current_table(name: str, info: Info, stored: Stored) -> pd.DataFrame:
    if info["format"] < 2:
        table = _MIGRATIONS[name](info, stored) if name in _MIGRATIONS else stored(name)
        table = table.assign(enhancer="none") if name in _WITH_ENHANCER else table
    else:
        table = stored(name)
    return _table_of_format_3(name, table, info) if info["format"] < 3 else table


def _table_of_format_3(name: str, table: pd.DataFrame, info: Info) -> pd.DataFrame:
    if name == "resamples":
        return table.assign(metric=table.metric.map(current_metric))
    if name == "search":
        return table.assign(side=info["study"]["side"])
    if name in ("projections", "separability"):  # Enhancers stood among the denoisers.
        enhanced = table.denoiser.isin(list(info["enhancers"]))
        return table.assign(
            enhancer=table.denoiser.where(enhanced, "none"),
            denoiser=table.denoiser.mask(enhanced, "none"),
        )
    return table if name == "operating_points" else table.rename(columns=current_metric)


def _info_of_format_2(info: Info) -> Info:
    stress = [pinned(spec, info["suites"]) for spec in info["study"].get("stress", [])]
    return info | {
        "study": info["study"] | {"stress": stress},
        "tables": sorted([*info["tables"], *_DERIVED]),
        "systems": [
            entry | {"enhancer": "none", "key": _system_key(entry, info)}
            for entry in info["systems"]
        ],
        "enhancers": {},
        "conditions": [
            entry | {"key": entry["fingerprint"], "parts": {"drawn_by": "0.1.0"}}
            for entry in info["conditions"]
        ],
        "dev_conditions": [],
        "models": {name: model | {"label": name} for name, model in info["models"].items()},
        "caveats": [*info["caveats"], _CAVEAT],
    }


def _system_key(entry: Info, info: Info) -> str:
    study, fitted_on = info["study"], []
    if entry["fitted"]:
        stress = entry["fitted"] == "on all conditions" and info["conditions"]
        settings = [study[name] for name in ("draws", "pair_clips", "seed")]
        fitted_on = [info["hashes"]["training"], settings, stress]
    return fingerprint("format 1", entry["fingerprint"], study["precision"], fitted_on)


def _trials(info: Info, stored: Stored) -> pd.DataFrame:
    """The speakers were not stored, so they are told from the names and the target trials."""
    trials = stored("trials")
    enrol, test = trials.enrol.cat, trials.test.cat
    sides = (list(enrol.categories), list(test.categories), enrol.codes.values, test.codes.values)
    enrol_speaker, test_speaker = find_speakers(PairList(*sides, trials.target.to_numpy()))[:2]
    return trials.assign(enrol_speaker=enrol_speaker, test_speaker=test_speaker)


def _systems(info: Info, stored: Stored) -> pd.DataFrame:
    parts = ["model", "backend", "norm", "denoiser", "regime"]
    systems = stored("metrics").drop_duplicates("system")[["system", *parts]]
    named = systems.set_index(parts).system

    def baseline(row: Any) -> str:
        if row.denoiser != "none":
            return named[row.model, row.backend, row.norm, "none", "none"]
        return named[row.model, row.backend, "none", "none", "none"] if row.norm != "none" else ""

    return systems.assign(
        label=systems.system,
        baseline=[baseline(row) for row in systems.itertuples()],
        told_condition=(systems.denoiser != "none") | systems.norm.str.match(r"h(,|$)"),
    ).reset_index(drop=True)


def _conditions(info: Info, stored: Stored) -> pd.DataFrame:
    rows = stored("metrics").drop_duplicates("condition").reset_index(drop=True)
    audio = [
        name.removeprefix(selection).removeprefix("+") or "clean"
        for name, selection in zip(rows.condition, rows.selection, strict=True)
    ]
    return rows[["condition", "family", "selection", "note"]].assign(
        label=rows.condition,
        audio=audio,
        repeats=1,
        in_score=(rows.condition != "clean") & (rows.selection == ""),
    )


def _cells(info: Info, stored: Stored) -> pd.DataFrame:
    keys = {entry["system"]: entry["key"] for entry in info["systems"]}
    audio = {entry["condition"]: entry["key"] for entry in info["conditions"]}
    cells = stored("resamples")[["system", "condition", "basis"]].copy()
    rows = stored("metrics")  # In the same order.
    nearest = rows.selection.str.startswith("impostors:nearest")
    cells.loc[nearest, "basis"] = cells.system.map(keys)
    key = [
        fingerprint(keys[row.system], audio[row.condition], row.basis) for row in cells.itertuples()
    ]
    # Which trials failed was not recorded here, so such a cell is paired anew from its scores.
    pairing = np.where(rows.n_failed == 0, pairing_key(False, []), "")
    return cells.assign(key=key, digest=key, pairing=pairing)


def _resamples(info: Info, stored: Stored) -> pd.DataFrame:
    rows = stored("resamples")
    values = [100 * fractions for fractions in rows.eer]
    return rows[["system", "condition"]].assign(metric="eer_pct", values=values)


_MIGRATIONS: dict[str, Callable[[Info, Stored], pd.DataFrame]] = {
    "trials": _trials,
    "systems": _systems,
    "conditions": _conditions,
    "sweeps": lambda info, stored: main_sweeps(stored("metrics")),
    "cells": _cells,
    "resamples": _resamples,
}
