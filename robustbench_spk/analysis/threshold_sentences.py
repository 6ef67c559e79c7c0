"""Sentences on what one fixed threshold does, which the EER hides by setting a new one each time.

Each error is given where it is worst, in either deployment.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.verdicts import leaking
from robustbench_spk.analysis.wording import RunTables, figure, listed, threshold_text
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.results import tables
from robustbench_spk.results.schema import with_bounds

_SET_ON = {"all": "all conditions together", "worst": "the worst condition", "field": "a part"}
_MOST_SENTENCES = 2


def threshold_phrase(point: Any) -> str:
    """How a sentence on the errors at a row of `operating_points` begins."""
    if point["threshold_on"] == "ship":
        return "At the threshold that `ship` set"
    if point["threshold_on"] == "given":
        return f"At the given threshold of {float(point['threshold'])!r}"
    return f"With its threshold set for {point['far_pct']:g} % false accepts"


def leak_sentences(run: Deployments) -> Iterator[str]:
    """Every system that leaks, under its worst condition, and the worst system first."""
    rows = leaking(run.in_both(tables.OPERATING_POINTS))
    rows = rows.assign(excess=rows.false_accept_pct / rows.far_pct)
    rows = rows.sort_values("excess", ascending=False, kind="stable").drop_duplicates("system")
    worst = rows.to_dict("records")
    for row in worst[:_MOST_SENTENCES]:
        yield (
            f"{threshold_phrase(row)}, {run.system(row['system'])} lets in "
            f"{figure(row, 'false_accept_pct')} of impostors {run.place(row)}."
        )
    if others := worst[_MOST_SENTENCES:]:
        names = [f"{run.system(r['system'])} with {r['false_accept_pct']:.2g} %" for r in others]
        yield f"Also over the rate: {listed(names, None)}."


def fixed_errors(run: RunTables, **wanted: Any) -> tuple[str, str]:
    """The two errors at the first operating point, or else at the threshold of the clean EER."""
    metrics = run.rows(tables.METRICS, **wanted)
    return ERROR_PAIRS[0 if "lockout_pct" in metrics and metrics.lockout_pct.notna().all() else 1]


def at_fixed_threshold(run: Deployments, system: str) -> Iterator[str]:
    """A system's `fixed_errors`: on clean audio, and where each is worst."""
    clean, *_ = run.records(tables.METRICS, system=system)
    miss, accept = fixed_errors(run, system=system)
    opening = "With its threshold set for its clean EER"
    if miss == "lockout_pct":
        opening = threshold_phrase(run.rows(tables.OPERATING_POINTS, system=system).iloc[0])
    worst, laxest = run.highest(system, miss), run.highest(system, accept)
    text = (
        f"{opening}, {run.system(system)} turns away {figure(clean, miss)} of true "
        "speakers on clean audio"
    )
    if worst.condition != "clean":
        text += f", and {figure(worst, miss)} {run.place(worst)}"
    yield f"{text}. It lets in up to {figure(laxest, accept)} of impostors, {run.place(laxest)}."


def operating_points(run: Deployments, system: str) -> Iterator[str]:
    points, name = run.in_both(tables.OPERATING_POINTS, system=system), run.system(system)
    for far, rows in points.groupby("far_pct", sort=False):
        clean = rows.iloc[0]
        if pd.isna(clean.threshold):
            yield f"No threshold is given for {name}: {clean.note}."
            continue
        worst, laxest = (rows.loc[rows[e].idxmax()] for e in ("miss_pct", "false_accept_pct"))
        if clean.threshold_on in ("given", "ship"):
            text = f"{threshold_phrase(clean)}, {name} misses"
        else:
            threshold = threshold_text(*clean[list(with_bounds("threshold"))])
            text = (
                f"For {far:g} % false accepts, set {name} to {threshold}, from "
                f"{set_on(run, clean)}. It then misses"
            )
        text += f" {figure(worst, 'miss_pct')} {run.place(worst)}"
        if worst.condition != clean.threshold_on and pd.notna(worst.retuned_miss_pct):
            text += f"; a threshold for that alone would miss {figure(worst, 'retuned_miss_pct')}"
        yield f"{text}. It lets in up to {figure(laxest, 'false_accept_pct')}, {run.place(laxest)}."


def set_on(run: RunTables, point: Any) -> str:
    """The trials that set an operating point, as in "clean audio of the test trials"."""
    on = point["threshold_on"]
    return f"{run.conditions.label.get(on, _SET_ON.get(on, on))} of the {point['threshold_from']}"
