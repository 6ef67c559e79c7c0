"""The two deployments of a run: with clean enrolments, and with enrolments degraded too."""

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from robustbench_spk.analysis.wording import RunTables
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, in_declared_order
from robustbench_spk.results.schema import Table, with_bounds

IN_WORDS = {"test": "when enrolments are clean", "both": "when enrolments are degraded too"}
_SIDES_COLUMNS = ("eer_pct", "lockout_pct", "intrusion_pct")
"""The columns of `metrics` that hold the figures of `sides`."""


def side_of(info: Mapping[str, Any]) -> str:
    """The deployment that a run's own tables hold."""
    return info["study"].get("side") or "test"


class Deployments(RunTables):
    """A run's tables and its run.json, and as `both` those of any second deployment."""

    def __init__(self, frames: Frames, info: Mapping[str, Any], both: Self | None) -> None:
        super().__init__(frames)
        self.info, self.side, self.both = info, side_of(info), both

    def of(self, side: str) -> RunTables:
        return self.both if self.both and side == "both" else self

    def having(self, system: str) -> dict[str, RunTables]:
        """The deployments in which a system was tested, by side."""
        sides = {"test": self, "both": self.both}
        return {side: own for side, own in sides.items() if own and system in own.systems.index}

    def in_both(self, table: Table, **wanted: Any) -> pd.DataFrame:
        """The rows of both, with their `side`. Clean audio is alike in both, and comes once."""
        rows = self.rows(table, **wanted).assign(side=self.side)
        if self.both is None or (other := self.both.rows(table, **wanted)).empty:
            return rows
        degraded = other[other.condition.map(self.both.conditions.audio) != "clean"]
        return pd.concat([rows, degraded.assign(side="both")], ignore_index=True)

    def highest(self, system: str, metric: str) -> Any:
        """The row of `metrics`, in either deployment, where a system's metric is highest."""
        rows = self.in_both(tables.METRICS, system=system)
        return rows.loc[rows[metric].idxmax()]

    def when(self, side: str) -> str:
        """A clause that names a deployment, if there are two."""
        return f", {IN_WORDS[side]}" if self.both else ""

    def place(self, row: Any) -> str:
        """Where a row was measured, as in "under white noise, 0 dB, when enrolments are clean"."""
        degraded = self.conditions.audio[row["condition"]] != "clean"
        return self.under(row["condition"]) + (self.when(row["side"]) if degraded else "")


def sides_table(by_side: dict[str, Frames], is_default: bool) -> pd.DataFrame:
    """The table `sides`. By default both are due, so a system that lacks one gets a note."""
    pairs = zip(_SIDES_COLUMNS, tables.SIDES.figures, strict=True)
    names = {old: new for pair in pairs for old, new in zip(*map(with_bounds, pair), strict=True)}
    parts = {
        side: frames[tables.METRICS].set_index(["system", "condition"]).reindex(columns=list(names))
        for side, frames in by_side.items()
    }
    first = next(iter(parts.values()))
    if is_default:
        parts["both"] = parts.get("both", first.iloc[:0]).reindex(first.index)
    table = pd.concat(parts, names=["side"]).rename(columns=names).reset_index()
    table["note"] = ""
    table.loc[table.miss_pct.isna(), "note"] = "too few non-target trials for the threshold"
    table.loc[table.eer_pct.isna(), "note"] = "the imported results lack this side"
    cell = table.groupby(["system", "condition"], sort=False).ngroup().to_numpy()
    table = table.iloc[cell.argsort(kind="stable")].reset_index(drop=True)
    return in_declared_order(tables.SIDES, table)
