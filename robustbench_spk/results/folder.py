"""Read a run folder, in any format that a release has written."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from robustbench_spk.core.errors import UserError, among, existing, reason, suggest
from robustbench_spk.core.records import Floats
from robustbench_spk.results import migration, tables
from robustbench_spk.results.schema import Table

T = TypeVar("T")

FORMAT = 3
MANIFEST, STUDY_FILE, PAGE = "run.json", "study.yaml", "dashboard.html"
SUITE_FILE, SUMMARY = "suite.yaml", "summary.md"
BOTH_SIDES = "both-sides"
"""The run folder, inside a run's own, of its conditions with degraded enrolments."""


def score_file(folder: Path, system: int, condition: int, dev: bool = False) -> Path:
    """Numbered by position in run.json, since users' names need not be valid file names."""
    return folder / "scores" / f"{'dev-' if dev else ''}{system}-{condition}.npy"


def table_file(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"


def read_marker(file: Path) -> dict[str, Any] | None:
    """The content of a run.json or perturb.json; None if it is damaged, or someone else's."""
    try:
        info = json.loads(file.read_bytes())
        ours = isinstance(info["format"], int) and "finished" in info and "study" in info["hashes"]
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return info if ours else None


@dataclass(frozen=True, eq=False)
class RunFolder:
    """A finished run. `info` is its run.json, and its tables are pandas data frames."""

    path: Path
    info: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> Self:
        folder = existing(path, "run folder")
        folder = folder.parent if folder.is_file() else folder
        if (info := read_marker(folder / MANIFEST)) is None:
            raise UserError(f"'{folder}' is not a run folder: it has no readable {MANIFEST}.")
        if info["format"] > FORMAT:
            raise UserError(
                f"'{folder}' has run format {info['format']}, and this release reads formats up to "
                f"{FORMAT}. Upgrade robustbench-spk."
            )
        if not info["finished"]:
            raise UserError(
                f"The run in '{folder}' is not finished. Repeat its command to resume it."
            )
        return cls(folder, migration.current_info(info))

    def __repr__(self) -> str:
        return f"{type(self).__name__}('{self.path}', tables={self.info['tables']})"

    @cached_property
    def both_sides(self) -> Self | None:
        """The same run with the enrolments degraded too, unless its study named a side."""
        return self.open(self.path / BOTH_SIDES) if self.info.get("has_both_sides") else None

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row for each system and condition."""
        return self.table(tables.METRICS)

    def has(self, table: Table) -> bool:
        """A table with no rows is not stored."""
        return table.name in self.info["tables"]

    def table(self, table: str | Table) -> pd.DataFrame:
        """Any table, by the name of its CSV file, such as "leaderboard"."""
        name = table if isinstance(table, str) else table.name
        if name not in self.info["tables"]:
            hint = suggest(name, self.info["tables"])
            raise UserError(f"'{self.path}' has no table '{name}'.{hint}")

        def stored(name: str) -> pd.DataFrame:
            return _read(pd.read_parquet, table_file(self.path, name))

        return migration.current_table(name, self.info, stored)

    def rows(self, table: Table) -> pd.DataFrame:
        """A declared table, which is empty if it is not stored."""
        return self.table(table) if self.has(table) else pd.DataFrame(columns=table.column_names())

    def score_array(self, system: str, condition: str, dev: bool = False) -> Floats:
        """(repeats, trials). NaN is a trial that is not selected, and -inf a failure."""
        if dev and not self.info["dev_conditions"]:
            raise UserError(f"'{self.path}' has no development scores. Run it with --dev.")
        systems = [entry["system"] for entry in self.info["systems"]]
        conditions = [entry["condition"] for entry in self.info["conditions"]]
        conditions = self.info["dev_conditions"] if dev else conditions
        what = "development scores under" if dev else "condition"
        number = systems.index(among(system, systems, "system"))
        position = conditions.index(among(condition, conditions, what))
        return np.atleast_2d(_read(np.load, score_file(self.path, number, position, dev)))


def _read(reader: Callable[[Path], T], file: Path) -> T:
    try:
        return reader(file)
    except (OSError, ValueError, EOFError) as error:
        raise UserError(
            f"'{file}' is missing or damaged ({reason(error)}). Repeat the run's command."
        ) from error
