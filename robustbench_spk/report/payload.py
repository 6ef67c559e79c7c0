"""The data that the page gets: compact, strict JSON, free of this machine's paths."""

import base64
import json
import math
import re
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis.sentences import sentences
from robustbench_spk.report.merging import merged
from robustbench_spk.results.run import Run

# A path from the root, a drive or the home folder, up to its last name. Folders may hold spaces.
_ABSOLUTE = re.compile(
    r"""(?<![\w.<\\/])(?:[A-Za-z]:[\\/]|~?/(?!/)|\\\\)(?:(?:[^\\/"\n+]|\+(?!\w+:))+[\\/])+"""
)
_WORST_SPEAKERS, _MOST_FAILURES, _MOST_CONFUSED, _MOST_CELLS = 5, 200, 100, 40_000


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    return _ABSOLUTE.sub("…/", value) if isinstance(value, str) else value


def _plain(value: Any) -> Any:
    """Six significant digits; null for what JSON has no number for."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    """Text columns are stored as their distinct values and an index."""
    columns: dict[str, Any] = {}
    for name, column in table.items():
        if pd.api.types.is_string_dtype(column) and isinstance(column.iloc[0], str):
            index, values = pd.factorize(column.fillna(""))
            columns[str(name)] = {"values": values.tolist(), "index": index.tolist()}
        else:
            columns[str(name)] = _plain(column.tolist())
    return columns


def _within_limit(table: pd.DataFrame) -> pd.DataFrame:
    """Whole conditions, in order, while they fit; the run folder has them all."""
    sizes = table.groupby("condition", sort=False).size().cumsum()
    return table[table.condition.isin(sizes.index[: max(1, int((sizes <= _MOST_CELLS).sum()))])]


def payload(runs: Sequence[Run]) -> dict[str, Any]:
    tables, models = merged(runs)
    verdicts = sentences(tables)
    del tables["resamples"]
    speakers = tables["speakers"].assign(
        mean=lambda t: t[["miss_pct", "false_accept_pct"]].mean(axis=1)
    )
    worst = speakers.dropna(subset="mean").sort_values("mean", ascending=False, kind="stable")
    tables["speakers"] = (
        worst.groupby(["system", "condition"]).head(_WORST_SPEAKERS).drop(columns="mean")
    )
    tables["details"]["worst"] = [_without_paths(json.loads(t)) for t in tables["details"].worst]
    for name in (name for name, table in tables.items() if "id" in table):
        tables[name]["id"] = tables[name].id.map(_without_paths)
    if "failures" in tables:
        failures = tables["failures"].groupby("model").head(_MOST_FAILURES)
        tables["failures"] = failures.assign(reason=failures.reason.map(_without_paths))
    if "confusion" in tables and tables["confusion"].speaker.nunique() > _MOST_CONFUSED:
        del tables["confusion"]
    for name in tables.keys() & {"confusion", "languages", "groups"}:
        tables[name] = _within_limit(tables[name])
    kept = ("study", "data", "hashes", "versions", "method", "suites", "written")
    described = [{key: _without_paths(run.info[key]) for key in kept} for run in runs]
    for description, run in zip(described, runs, strict=True):
        description["command"] = shlex.join(map(_without_paths, shlex.split(run.info["command"])))
    return {
        "runs": described,
        "models": _plain(_without_paths(models)),
        "caveats": list(dict.fromkeys(note for run in runs for note in run.info["caveats"])),
        "verdicts": verdicts,
        "tables": {name: _columns(table) for name, table in sorted(tables.items()) if len(table)},
    }
