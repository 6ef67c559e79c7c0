"""Judge systems against a requirement on the test speakers, at thresholds fixed beforehand."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.finished import CellsByName
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.paired import with_change
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.support import unseen_rate_pct
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row
from robustbench_spk.results.schema import with_bounds
from robustbench_spk.shipping.requirement import Cells, Requirement
from robustbench_spk.study.ship_options import CANNOT_TELL, FAILS, SHIPS

_ERRORS = [*with_bounds("miss_pct"), *with_bounds("false_accept_pct")]


def verdict(row: Any, requirement: Requirement) -> str:
    """Both intervals must lie within their limits to ship, and one beyond its limit to fail.

    To ship, every row must, so the rows need no correction for their number. Refused clips turn
    their speakers away too. A field without speakers has no other measure of its lock-out.
    """
    if row["false_accept_low_pct"] > requirement.far or row["miss_low_pct"] > requirement.max_miss:
        return FAILS
    unlabelled = row["side"] == tables.FIELD.name and pd.isna(row["miss_pct"])
    misses = row["refused_pct"] + (0 if unlabelled else row["miss_high_pct"])
    within = row["false_accept_high_pct"] <= requirement.far and misses <= requirement.max_miss
    return SHIPS if within else CANNOT_TELL


def overall(verdicts: "pd.Series[str]") -> str:
    return next(word for word in (FAILS, CANNOT_TELL, SHIPS) if (verdicts == word).any())


def judged(
    run: Deployments, requirement: Requirement, refused: Mapping[str, float]
) -> pd.DataFrame:
    """The rows of the table `ship`."""
    rows = run.in_both(tables.OPERATING_POINTS)
    rows = rows.assign(refused_pct=rows.condition.map(refused))
    if len(field := run.rows(tables.FIELD)):
        field = field.assign(refused_pct=field.failed_high_pct.where(field.miss_pct.isna(), 0))
        rows = pd.concat([rows, field.assign(condition=tables.FIELD.name, side=tables.FIELD.name)])
    columns = ["system", "condition", "side", "threshold", "refused_pct", *_ERRORS]
    rows = rows[columns].reset_index(drop=True)
    return rows.assign(verdict=[verdict(row, requirement) for row in rows.to_dict("records")])


def gains(cells: Mapping[str, CellsByName], system: str, plain: str, far: float) -> Iterator[Row]:
    """The rows of the table `ship_gains`, from the test's cells by side."""
    trials = {
        (side, name, condition): cell.trials()
        for side, own in cells.items()
        for (name, condition), cell in own.items()
        if not cell.run.conditions.selection[condition]
    }

    def cells_of(name: str, sides: list[str]) -> Cells:
        clean = trials[sides[0], name, "clean"]
        under = [t for (s, n, c), t in trials.items() if s in sides and n == name and c != "clean"]
        return Cells(far, [clean, *under], under or [clean])

    scopes = {side: [side] for side in cells} | ({"either": list(cells)} if len(cells) > 1 else {})
    for scope, sides in scopes.items():
        pair = cells_of(system, sides), cells_of(plain, sides)
        if not all(len(own.thresholds) for own in pair):
            return
        lockouts = [own.mean_lockout() for own in pair]
        support = pair[0].every[0].support
        targets, least = support.independent("targets"), unseen_rate_pct(support.n_target)
        share = 100 * least / max(lockouts[1][0], least)
        yield (
            {"system": system, "baseline": plain, "side": scope}
            | with_interval("lockout_pct", lockouts[0], targets)
            | with_interval("baseline_lockout_pct", lockouts[1], targets)
            | with_change("difference", lockouts[0] - lockouts[1], least)
            | with_change("reduction_pct", 100 * (1 - ratio(*lockouts)), share)
        )
