"""Sentences on the level of stress at which a system breaks."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from robustbench_spk.analysis.curves import CROSSED, FROM_THE_START, LIMITS, NEVER
from robustbench_spk.analysis.wording import RunTables, figure
from robustbench_spk.results import tables


def worst_points(run: RunTables, points: pd.DataFrame) -> list[Any]:
    """Of one system's breaking points, the earliest along each kind of axis, such as the SNR.

    Where levels tie, or no curve reaches the limit, it is the curve that ends at the highest rate.
    """

    def order(row: Any) -> tuple[float, bool, float]:
        level = row["level" if row["status"] == CROSSED else "mildest"]
        severity = level if row["harder"] == "up" else -level
        severity = math.inf if row["status"] == NEVER else severity
        return severity, row["status"] == CROSSED, -row["at_hardest_pct"]

    axes = run.rows(tables.SWEEPS).drop_duplicates("curve")[["curve", "axis", "harder"]]
    by_axis = points.merge(axes, on="curve").groupby(["axis", "unit", "harder"], sort=False)
    return [min(own.to_dict("records"), key=order) for _, own in by_axis]


def breaking_points(run: RunTables, system: str) -> Iterator[str]:
    for limit, (table, rate) in LIMITS.items():
        if worst := worst_points(run, run.rows(table, system=system)):
            name, wanted = run.system(system), f"{worst[0][limit]:g} % {rate}"
            (clean,) = run.records(tables.METRICS, system=system, condition="clean")
            if clean[limit] >= worst[0][limit]:
                yield f"{name} is past {wanted} without any stress, at {figure(clean, limit)}."
            else:
                places = "; ".join(breaking_place(run, row) for row in worst)
                yield f"{name} reaches {wanted} {places}."


def breaking_place(run: RunTables, row: Any) -> str:
    curve, unit = run.curve(row["curve"]), row["unit"]
    if row["status"] == CROSSED:
        size = max(abs(row["mildest"]), abs(row["hardest"]))
        digits = 2 if size < 5 else 1 if size < 500 else 0
        level = figure(row, "level", unit, digits)
        if pd.notna(row["at_hardest_low_pct"]):
            level = level.replace("no interval", "its interval spans all tested levels")
        one_bound = pd.isna(row["level_low"]) != pd.isna(row["level_high"])
        beyond = ", where the other bound is past the tested levels" * one_bound
        return f"at {level} of {curve}{beyond}"
    if row["status"] == FROM_THE_START:
        return f"already at {row['mildest']:g} {unit} of {curve}, the mildest tested"
    return (
        f"at no tested level of {curve}, with {figure(row, 'at_hardest_pct')} at "
        f"{row['hardest']:g} {unit}"
    )
