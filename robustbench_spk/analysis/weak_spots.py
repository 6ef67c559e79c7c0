"""Sentences on where a system breaks, and on what its pooled figures hide."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from robustbench_spk.analysis.curves import CROSSED, FROM_THE_START, NEVER
from robustbench_spk.analysis.wording import Subjects, figure
from robustbench_spk.results import tables
from robustbench_spk.results.schema import with_bounds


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
                name, wanted = run.system(system), f"{worst[0][limit]:g} % {rate}"
                clean = run.rows(tables.METRICS, system=system, condition="clean").iloc[0]
                if clean[limit] >= worst[0][limit]:
                    yield f"{name} is past {wanted} without any stress, at {figure(clean, limit)}."
                else:
                    places = "; ".join(breaking_place(run, row) for row in worst)
                    yield f"{name} reaches {wanted} {places}."


def breaking_place(run: Subjects, row: Any) -> str:
    curve, unit = run.curve(row["curve"]), row["unit"]
    if row["status"] == CROSSED:
        size = max(abs(row["mildest"]), abs(row["hardest"]))
        digits = 2 if size < 5 else 1 if size < 500 else 0
        level = figure(row, "level", unit, digits)
        if pd.notna(row["at_hardest_low_pct"]):
            level = level.replace("no interval", "its interval spans all tested levels")
        return f"at {level} of {curve}"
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
    mismatch = run.rows(tables.MISMATCH, system=system)
    for column, cells in mismatch.groupby("column"):
        places = "when enrolled on '" + cells.enrol_value + "' and tested on '" + cells.test_value
        yield from _worst_cells(
            run, f"By {column}, {name}", cells.assign(place=places + "'"), pooled
        )
        if thin := cells[cells.condition == "clean"].eer_pct.isna().sum():
            yield f"{thin} cells of the {column} matrix have too few speakers or trials to say."
    for column, cells in run.rows(tables.GROUPS, system=system).groupby("column"):
        if column not in set(mismatch.column):
            cells = cells.assign(place="for '" + cells.group + "'")
            yield from _worst_cells(run, f"By {column}, {name}", cells, pooled, only_clear=True)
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


def _worst_cells(
    run: Subjects, subject: str, cells: pd.DataFrame, pooled: pd.DataFrame, only_clear: bool = False
) -> Iterator[str]:
    """For each rate, the cell that lies furthest above its condition's pooled figure.

    The EER gives each cell a threshold of its own, so a group can be locked out with a low one.
    """
    fixed = ["lockout_pct", "intrusion_pct"]
    if "intrusion_pct" not in cells or cells.intrusion_pct.isna().all():
        fixed = ["miss_pct", "false_accept_pct"]
    for rate, what in zip(["eer_pct", *fixed], ("EER", "lock-out", "false accepts"), strict=True):
        overall = cells.condition.map(pooled[rate])
        excess = cells[rate] - overall
        clear = cells[with_bounds(rate)[1]] > overall
        # The worst cell by the EER is always named; the others only where they stand out.
        candidates = excess[clear] if only_clear or rate != "eer_pct" else excess.dropna()
        if len(candidates):
            worst = cells.loc[candidates.idxmax()]
            yield (
                f"{subject} does worst in {what} {worst.place}: {figure(worst, rate)} under "
                f"{run.condition(worst.condition)}, against {overall[worst.name]:.1f} % overall."
            )
