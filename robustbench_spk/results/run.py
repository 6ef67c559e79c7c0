"""Read a run folder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.core.errors import UserError, existing, reason, suggest

FORMAT = 1
MANIFEST = "run.json"


def score_file(folder: Path, system: int, condition: int) -> Path:
    """Numbered by position in run.json, since users' names need not be valid file names."""
    return folder / "scores" / f"{system}-{condition}.npy"


def table_file(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"


def read_manifest(folder: Path, marker: str = MANIFEST) -> dict[str, Any]:
    try:
        info = dict(json.loads((folder / marker).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"'{folder}' is not a run folder: it has no readable {marker}.") from error
    if info.get("format") != FORMAT:
        raise UserError(
            f"'{folder}' has run format {info.get('format')}, and this release reads format "
            f"{FORMAT}. Upgrade robustbench-spk."
        )
    return info


@dataclass(frozen=True)
class Run:
    """A finished run. `info` is its run.json; tables are pandas data frames."""

    path: Path
    info: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> "Run":
        folder = existing(path, "run folder")
        folder = folder.parent if folder.is_file() else folder
        info = read_manifest(folder)
        if not info["finished"]:
            raise UserError(
                f"The run in '{folder}' is not finished. Repeat its command to resume it."
            )
        return cls(folder, info)

    def __repr__(self) -> str:
        return f"Run('{self.path}', tables={self.info['tables']})"

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row per system and condition."""
        return self.table("metrics")

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.info["tables"]:
            raise UserError(
                f"'{self.path}' has no table '{name}'.{suggest(name, self.info['tables'])}"
            )
        return self._read(pd.read_parquet, table_file(self.path, name))

    def scores(self, system: str, condition: str) -> pd.DataFrame:
        """`enrol`, `test`, `target` and `score` of each selected trial; -inf is a failure."""
        systems = [entry["system"] for entry in self.info["systems"]]
        conditions = [entry["condition"] for entry in self.info["conditions"]]
        file = score_file(
            self.path,
            _position(system, systems, "system"),
            _position(condition, conditions, "condition"),
        )
        scores = self._read(np.load, file)
        return self.table("trials").assign(score=scores)[~np.isnan(scores)].reset_index(drop=True)

    def _read(self, reader: Any, file: Path) -> Any:
        try:
            return reader(file)
        except (OSError, ValueError, EOFError) as error:
            raise UserError(
                f"'{file}' is missing or damaged ({reason(error)}). Repeat the run's command."
            ) from error


def _position(name: str, names: Sequence[str], what: str) -> int:
    if name not in names:
        raise UserError(f"The run has no {what} '{name}'.{suggest(name, names)}")
    return names.index(name)
