"""Sentences on where a system breaks, and on what its pooled figures hide."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from robustbench_spk.analysis.curves import CROSSED, FROM_THE_START, NEVER
from robustbench_spk.analysis.wording import Subjects, figure
from robustbench_spk.results import tables


def worst_points(run: Subjects, points: pd.DataFrame) -> list[Any]:
    """Of one system's breaking points, the earliest along each kind of axis, such as the SNR."""
    sweeps = run.rows(tables.SWEEPS).drop_duplicates("curve").set_index("curve")
    worst: dict[tuple[str, ...], tuple[tuple[bool, float, bool], Any]] = {}
    for row in points.to_dict("records"):
        sweep = sweeps.loc[row["curve"]]
        level = row[{CROSSED: "level", FROM_THE_START: "mildest", NEVER: "hardest"}[row["status"]]]
        severity = level if sweep.harder == "up" else -level
        order = (row["status"] == NEVER, severity, row["status"] == CROSSED)
        axis = (sweep.axis, sweep.unit, sweep.harder)
        if axis not in worst or order < worst[axis][0]:
            worst[axis] = order, row
    return [row for _, row in worst.values()]


def breaking_points(run: Subjects, systems: Sequence[str]) -> Iterator[str]:
    kinds = (
        (tables.BREAKING_POINTS, "eer_pct", "EER"),
        (tables.LOCKOUT_POINTS, "lockout_pct", "lock-out"),
    )
    for system in systems:
        for table, limit, rate in kinds:
            if worst := worst_points(run, run.rows(table, system=system)):
                places = "; ".join(_place(run, row) for row in worst)
                yield f"{run.system(system)} reaches {worst[0][limit]:g} % {rate} {places}."


def _place(run: Subjects, row: Any) -> str:
    curve, unit = run.curve(row["curve"]), row["unit"]
    if row["status"] == CROSSED:
        digits = 2 if max(abs(row["mildest"]), abs(row["hardest"])) < 5 else 1
        return f"at {figure(row, 'level', unit, digits)} of {curve}"
    if row["status"] == FROM_THE_START:
        return f"already at {row['mildest']:g} {unit} of {curve}, the mildest tested"
    return (
        f"at no tested level of {curve}, with {figure(row, 'at_hardest_pct')} at "
        f"{row['hardest']:g} {unit}"
    )


def hidden_by_pooling(run: Subjects, system: str) -> Iterator[str]:
    """The worst cell of each breakdown, for one system."""
    name, pooled = (
        run.system(system),
        run.rows(tables.METRICS, system=system).set_index("condition"),
    )
    clean = pooled.loc["clean"]
    if pd.notna(clean.get("cross_session_eer_pct")):
        yield (
            f"Across recording sessions, the clean EER of {name} is "
            f"{figure(clean, 'cross_session_eer_pct')}, "
            f"against {figure(clean, 'eer_pct')} on all trials."
        )
    for column, cells in run.rows(tables.MISMATCH, system=system, condition="clean").groupby(
        "column"
    ):
        yield _worst_mismatch(name, str(column), cells, clean)
    sources = run.rows(tables.SOURCES, system=system).dropna(subset="eer_pct")
    if len(sources):
        worst = sources.loc[sources.eer_pct.idxmax()]
        alike = sources[(sources.condition == worst.condition) & (sources.step == worst.step)]
        best = alike.loc[alike.eer_pct.idxmin()]
        yield (
            f"Under {run.condition(worst.condition)}, the pooled EER of {name}, "
            f"{pooled.eer_pct[worst.condition]:.1f} %, spans {figure(best, 'eer_pct')} for "
            f"'{best.source}' to {figure(worst, 'eer_pct')} for '{worst.source}'."
        )
    draws = run.rows(tables.REPEATS, system=system).dropna(subset="eer_pct")
    if len(draws):
        ends = draws.groupby("condition").eer_pct.agg(["min", "max", "size"])
        widest = ends.loc[(ends["max"] - ends["min"]).idxmax()]
        yield (
            f"Over {widest['size']:.0f} draws, the EER of {name} varies most under "
            f"{run.condition(str(widest.name))}: from {widest['min']:.1f} to {widest['max']:.1f} %."
        )


def _worst_mismatch(name: str, column: str, cells: pd.DataFrame, clean: Any) -> str:
    rated = cells.dropna(subset="eer_pct")
    if rated.empty:
        return f"No cell of the {column} matrix has enough speakers and trials for an error rate."
    worst, thin = rated.loc[rated.eer_pct.idxmax()], len(cells) - len(rated)
    return (
        f"By {column}, {name} does worst when enrolled on '{worst.enrol_value}' and tested on "
        f"'{worst.test_value}': a clean EER of {figure(worst, 'eer_pct')}, against "
        f"{clean.eer_pct:.1f} % overall."
    ) + (f" {thin} cells have too few speakers or trials to say." if thin else "")
