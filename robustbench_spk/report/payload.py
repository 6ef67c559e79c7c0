"""The data that the page gets: compact, strict JSON, free of this machine's paths."""

import base64
import json
import math
import re
import shlex
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis.sentences import sentences
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.report.merging import Results
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames

# A path from the root, a drive or the home folder, up to its last name. Folders may hold spaces.
_ABSOLUTE = re.compile(
    r"""(?<![\w.<\\/])(?:[A-Za-z]:[\\/]|~?/(?!/)|\\\\)(?:(?:[^\\/"\n+]|\+(?!\w+:))+[\\/])+"""
)
_WORST_SPEAKERS, _MOST_FAILURES, _MOST_CONFUSED, _MOST_CELLS = 5, 200, 100, 40_000
_BULKY = (tables.CONFUSION, tables.LANGUAGES, tables.GROUPS, tables.MISMATCH, tables.SOURCES)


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


def _for_the_page(results: Results) -> Frames:
    """The tables that the page shows, cut to size and without paths."""
    frames = {table: frame.copy() for table, frame in results.frames.items() if table.on_page}
    speakers = frames[tables.SPEAKERS]
    mean = speakers[["miss_pct", "false_accept_pct"]].mean(axis=1).dropna()
    worst = speakers.loc[mean.sort_values(ascending=False, kind="stable").index]
    frames[tables.SPEAKERS] = worst.groupby(["system", "condition"]).head(_WORST_SPEAKERS)
    details = frames[tables.DETAILS]
    details["worst"] = [_without_paths(json.loads(trials)) for trials in details.worst]
    if tables.FAILURES in frames:
        frames[tables.FAILURES] = frames[tables.FAILURES].groupby("model").head(_MOST_FAILURES)
    if tables.CONFUSION in frames and frames[tables.CONFUSION].speaker.nunique() > _MOST_CONFUSED:
        del frames[tables.CONFUSION]
    for table in frames.keys() & set(_BULKY):
        frames[table] = _within_limit(frames[table])
    return {
        table: frame.assign(
            **{n: frame[n].map(_without_paths) for n in ("id", "reason") if n in frame}
        )
        for table, frame in frames.items()
        if len(frame)
    }


def payload(results: Results) -> dict[str, Any]:
    runs, frames = results.runs, _for_the_page(results)
    kept = ("study", "data", "hashes", "versions", "method", "suites", "written")
    described = [{key: _without_paths(run.info[key]) for key in kept} for run in runs]
    for description, run in zip(described, runs, strict=True):
        description["command"] = shlex.join(map(_without_paths, shlex.split(run.info["command"])))
    about = ("label", "unit", "lower_is_better", "definition")
    return {
        "runs": described,
        "models": _plain(_without_paths(results.models)),
        "metrics": {
            name: {key: getattr(metric, key) for key in about}
            for name, metric in declared_metrics().items()
            if name in frames[tables.METRICS]
        },
        "criteria": asdict(results.criteria),
        "caveats": list(dict.fromkeys(note for run in runs for note in run.info["caveats"])),
        "verdicts": sentences(results.frames, results.criteria),
        "tables": {t.name: _columns(frames[t]) for t in sorted(frames, key=lambda t: t.name)},
    }
