"""The data that the page gets: compact, strict JSON, free of this machine's paths."""

import base64
import json
import math
import re
import shlex
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis import wording
from robustbench_spk.analysis.deployments import IN_WORDS
from robustbench_spk.analysis.weak_spots import hidden_by_pooling
from robustbench_spk.attacks.results import attack_rows
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.report import captions, latex, methods, styles
from robustbench_spk.report.merging import Results
from robustbench_spk.report.table_words import stage_labels, with_words
from robustbench_spk.report.threshold_counts import score_counts, threshold_stops
from robustbench_spk.report.worst_speakers import confused_pairs, worst_speakers
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.results.tables.media import with_treatment

# A path from the root, a drive or the home folder, up to its last name. Folders may hold spaces.
_ABSOLUTE = re.compile(
    r"""(?<![\w.<\\/])(?:[A-Za-z]:[\\/]|~?/(?!/)|\\\\)(?:(?:[^\\/"\n+]|\+(?!\w+:))+[\\/])+"""
)
# Scores may lie so close together that a rounded one would fall on the wrong side of a threshold.
_SCORES = re.compile(r"threshold(_low|_high)?|lowest|highest|(mean_)?score")
_MOST_FAILURES, _MOST_CONFUSED, _MOST_CELLS = 20, 100, 40_000
_BULKY = (tables.CONFUSION, tables.LANGUAGES, tables.GROUPS, tables.MISMATCH, tables.SOURCES)


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    return _ABSOLUTE.sub("…/", value) if isinstance(value, str) else value


def _plain(value: Any, name: str = "") -> Any:
    """Six significant digits, but all of a score's; null for what JSON has no number for."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return value if _SCORES.fullmatch(name) else float(f"{value:.6g}")
    if isinstance(value, dict):
        return {key: _plain(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, name) for item in value]
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    """Text columns are stored as their distinct values and an index."""
    columns: dict[str, Any] = {}
    for name, stored in table.items():
        column = stored.map(_without_paths) if name in ("id", "reason") else stored
        if pd.api.types.is_string_dtype(column) and isinstance(column.iloc[0], str):
            index, values = pd.factorize(column.fillna(""))
            columns[str(name)] = {"values": values.tolist(), "index": index.tolist()}
        else:
            columns[str(name)] = _plain(column.tolist(), str(name))
    return columns


def _within_limit(table: pd.DataFrame) -> pd.DataFrame:
    """Whole conditions, in order, while they fit; the run folder has them all."""
    sizes = table.groupby("condition", sort=False).size().cumsum()
    return table[table.condition.isin(sizes.index[: max(1, int((sizes <= _MOST_CELLS).sum()))])]


def _deployment(results: Results, stops: pd.DataFrame, weak_spots: list[str] | None) -> Row:
    """All that the page's switch changes. `cut` names the tables that were cut to size."""
    worded = with_words(results.deployments, results.criteria)
    frames = {table: frame for table, frame in worded.items() if table.on_page}
    cells = results.cells
    derived = {"threshold_stops": stops, "score_counts": score_counts(cells, stops)}
    derived["worst_speakers"] = worst_speakers(frames.pop(tables.SPEAKERS), cells)
    if tables.ATTACKS in results.with_attacks:
        derived[tables.ATTACKS.name] = attack_rows(results.with_attacks)
    if tables.SEARCH in frames:
        found = frames[tables.SEARCH]
        options = [_stress_options(spec, results.runs[0]) for spec in found.spec]
        frames[tables.SEARCH] = found.drop(columns="spec").assign(options=options)
    details = frames[tables.DETAILS]
    worst = [_without_paths(json.loads(trials)) for trials in details.worst]
    frames[tables.DETAILS] = details.filter(list(tables.DETAILS.columns)).assign(worst=worst)
    for table in frames.keys() & {tables.PROJECTIONS, tables.SEPARABILITY}:
        frames[table] = with_treatment(frames[table])
    if tables.FAILURES in frames:
        by_cell = frames[tables.FAILURES].groupby(list(tables.FAILURES.key))
        frames[tables.FAILURES] = by_cell.head(_MOST_FAILURES)
    if tables.CONFUSION in frames:
        derived["confused_pairs"] = confused_pairs(frames[tables.CONFUSION])
        if frames[tables.CONFUSION].speaker.nunique() > _MOST_CONFUSED:
            del frames[tables.CONFUSION]
    fitting = {table: _within_limit(frames[table]) for table in _BULKY if table in frames}
    cut = [table.name for table, frame in fitting.items() if len(frame) < len(frames[table])]
    named = {table.name: frame for table, frame in (frames | fitting).items()} | derived
    shown = {name: _columns(named[name]) for name in sorted(named) if len(named[name])}
    return {"side": results.deployments.side, "tables": shown, "cut": cut, "weak_spots": weak_spots}


def _stress_options(spec: str, run: RunFolder) -> str:
    """What `run` takes, in a shell, to repeat a condition that a search found."""
    study = run.info["study"]
    words = ["--stress", _without_paths(spec)]
    words += ["--side", "both"] * (study["side"] == "both")
    if study["snr_reference"] != "active":
        words += ["--snr-reference", study["snr_reference"]]
    return shlex.join(words)


def _deployments(results: Results) -> list[Row]:
    """The run's own, and then any second. There, a column that both share is null."""
    given = results.deployments.rows(tables.OPERATING_POINTS, threshold_on="given")
    stops = threshold_stops(results.cells, set(given.system))
    weak_spots = results.sentences.get("Weak spots")
    first = _deployment(results, stops, weak_spots)
    if results.both_sides is None:
        return [first]
    both = results.both_sides.deployments
    weak_spots = weak_spots and list(hidden_by_pooling(both, both.champions()[0]))
    second = _deployment(results.both_sides, stops, weak_spots)
    for name, columns in second["tables"].items():
        known = first["tables"].get(name, {})
        columns |= {key: None for key, column in columns.items() if column == known.get(key)}
    return [first, second]


def _described(run: RunFolder) -> dict[str, Any]:
    kept = ("format", "study", "data", "hashes", "versions", "method", "suites", "written")
    command = shlex.join(map(_without_paths, shlex.split(run.info["command"])))
    search = {key: value for key, value in run.info.get("search", {}).items() if key != "kinds"}
    described = {key: _without_paths(run.info[key]) for key in kept}
    return described | {"command": command, "search": search or None, "ship": run.info.get("ship")}


def payload(results: Results) -> dict[str, Any]:
    """The page learns its metrics and kinds of stage from here, and names none of a plug-in's."""
    run = results.deployments
    measured = results.frames[tables.METRICS].dropna(axis="columns", how="all")
    about = ("label", "unit", "lower_is_better", "definition")
    caveats = list(dict.fromkeys(note for run in results.runs for note in run.info["caveats"]))
    runs = [_described(each) for each in results.runs]
    models = _plain(_without_paths(results.models))
    return {
        "runs": runs,
        "models": models,
        "metrics": {
            name: {key: getattr(metric, key) for key in about}
            for name, metric in declared_metrics().items()
            if name in measured
        },
        "error_pairs": [pair for pair in ERROR_PAIRS if pair[0] in measured],
        "stages": list(tables.STAGE_COLUMNS),
        "criteria": asdict(results.criteria),
        "caveats": caveats,
        "words": {
            "test_set": captions.tested_on(runs[0]),
            "methods": methods.methods_paragraph(replace(results, models=models)),
            "saved": captions.saved_notes(run, (each.info for each in results.runs)),
            "latex": latex.page_tables(results),
            "snr": methods.snr_definition(runs[0]["study"]),
            "terms": methods.TERMS,
            "best_case": wording.BEST_CASE_NOTE,
            "treatments": run.treatments(),
            "stages": stage_labels(run.systems),
            "deployments": IN_WORDS,
        },
        "intervals": wording.INTERVALS,
        "digits": {"rate": wording.RATE_DIGITS, "other": wording.OTHER_DIGITS},
        "palette": {"colours": styles.COLOURS, "markers": styles.MARKERS},
        "axes": {"clean_gap": styles.CLEAN_GAP, "det_ticks": styles.DET_TICKS_PCT},
        "verdicts": results.sentences,
        "deployments": _deployments(results),
    }
