"""Collects the rows of a run's tables, and remembers analyses of scores seen before."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from robustbench_spk import analysis, metrics
from robustbench_spk.analysis.rates import Row
from robustbench_spk.core.fingerprints import array_fingerprint, file_fingerprint, fingerprint
from robustbench_spk.core.store import Store

T = TypeVar("T")


@cache
def _code_fingerprint() -> str:
    """Analyses are keyed on their own source, so a changed formula is never served stale."""
    folders = [Path(str(package.__file__)).parent for package in (analysis, metrics)]
    files = [
        file for folder in [*folders, Path(__file__).parent] for file in sorted(folder.glob("*.py"))
    ]
    return fingerprint([file_fingerprint(file) for file in files])


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._frames: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._rows: dict[str, list[Row]] = defaultdict(list)

    def add(self, table: str, rows: Iterable[Row], about: Mapping[str, Any] | None = None) -> None:
        """`about` gives the leading columns."""
        self._rows[table] += [{**(about or {}), **row} for row in rows]
        if len(self._rows[table]) > 20_000:  # Frames take far less memory than dicts.
            self._frames[table].append(pd.DataFrame(self._rows[table]))
            self._rows[table] = []

    def analysed(self, what: object, arrays: Iterable[Any], compute: Callable[[], T]) -> T:
        """`what` and `arrays` must hold everything that the JSON result depends on."""
        content = array_fingerprint(arrays)
        return self._store.remembered(fingerprint(_code_fingerprint(), what, content), compute)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.concat([*self._frames[name], pd.DataFrame(rows)], ignore_index=True)
            for name, rows in self._rows.items()
        }
