"""Sentences on what a system's pooled figures hide: sessions, groups, devices and sources."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtr

from robustbench_spk.analysis.paired import ALPHA
from robustbench_spk.analysis.wording import RunTables, figure
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.results import tables
from robustbench_spk.results.tables.measurements import Z_COLUMNS


def hidden_by_pooling(run: RunTables, system: str) -> Iterator[str]:
    """For one system, the cells of each breakdown that stand out from the others."""
    name = run.system(system)
    clean = run.rows(tables.METRICS, system=system, condition="clean").iloc[0]
    if pd.notna(clean.get("cross_session_eer_pct")):
        yield (
            f"Across recording sessions, the clean EER of {name} is "
            f"{figure(clean, 'cross_session_eer_pct')}, against {figure(clean, 'eer_pct')} on all "
            "trials."
        )
    mismatch = run.rows(tables.MISMATCH, system=system)
    for column, cells in mismatch.groupby("column"):
        places = "when enrolled on '" + cells.enrol_value + "' and tested on '" + cells.test_value
        yield from _weak_cells(run, f"By {column}", name, cells.assign(place=places + "'"))
        if thin := cells[cells.condition == "clean"].eer_pct.isna().sum():
            yield f"The {column} matrix has too few speakers or trials in {thin} of its cells."
    for column, cells in run.rows(tables.GROUPS, system=system).groupby("column"):
        if column not in set(mismatch.column):
            cells = cells.assign(place="for '" + cells.group + "'")
            yield from _weak_cells(run, f"By {column}", name, cells, if_none=False)
    sources = run.rows(tables.SOURCES, system=system)
    sources = sources.assign(place="for '" + sources.source + "'")
    yield from _weak_cells(run, "By source", name, sources)
    draws = run.rows(tables.REPEATS, system=system).dropna(subset="eer_pct")
    if len(draws):
        ends = draws.groupby("condition").eer_pct.agg(["min", "max", "size"])
        widest = ends.loc[(ends["max"] - ends["min"]).idxmax()]
        yield (
            f"Over {widest['size']:.0f} draws, the EER of {name} varies most "
            f"{run.under(str(widest.name))}: from {widest['min']:.1f} to {widest['max']:.1f} %."
        )


def _weak_cells(
    run: RunTables, breakdown: str, system: str, cells: pd.DataFrame, if_none: bool = True
) -> Iterator[str]:
    """For each rate, the worst cell among those that stand out by more than chance would give.

    The test allows for all the cells, conditions and rates looked at (Bonferroni). The EER gives
    each cell a threshold of its own, so the errors at a fixed threshold are tested too.
    """
    z = cells.reindex(columns=list(Z_COLUMNS)).astype(float)
    if not (n_tests := z.count().sum()):
        return
    weak = ndtr(-z) * n_tests < ALPHA / 2  # One side of a 95 % interval.
    errors = next(pair for pair in ERROR_PAIRS if cells[pair[0]].notna().any())
    rates = {"eer_pct": "EER", errors[0]: "lock-out", errors[1]: "false accepts"}
    for (rate, what), column in zip(rates.items(), Z_COLUMNS, strict=True):
        if weak[column].any():
            others = _mean_of_the_others(cells, rate)
            worst = (cells[rate] - others)[weak[column]].idxmax()
            yield (
                f"{breakdown}, {system} does worst in {what} {cells.place[worst]}: "
                f"{figure(cells.loc[worst], rate)} {run.under(cells.condition[worst])}, "
                f"against {others[worst]:.1f} % for the others."
            )
    if if_none and not weak.any(axis=None):
        yield (
            f"{breakdown}, nothing stands out for {system} by more than chance would give. That "
            "does not show that all are alike."
        )


def _mean_of_the_others(cells: pd.DataFrame, rate: str) -> pd.Series:
    """For each cell, over the others of its condition, weighted by their target trials."""
    weight = cells.n_target.where(cells[rate].notna(), 0)
    parts = pd.DataFrame({"sum": weight * cells[rate].fillna(0), "weight": weight})
    siblings = [cells[name] for name in ("condition", "step") if name in cells]
    others = parts.groupby(siblings).transform("sum") - parts
    return others["sum"] / others.weight
