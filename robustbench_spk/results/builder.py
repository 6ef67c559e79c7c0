"""Collect the rows of declared tables, and write them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from robustbench_spk.core.files import atomic
from robustbench_spk.results.csv_files import write_csv
from robustbench_spk.results.folder import table_file
from robustbench_spk.results.schema import Table

Row = dict[str, Any]
Frames = dict[Table, pd.DataFrame]

_ROWS_BEFORE_FRAME = 20_000  # Frames take far less memory than dicts.


class TableBuilder:
    """A collector of rows for each table, which keeps the order in which they are added."""

    def __init__(self) -> None:
        self._frames: dict[Table, list[pd.DataFrame]] = defaultdict(list)
        self._rows: dict[Table, list[Row]] = defaultdict(list)

    def add(self, table: Table, rows: Iterable[Row] | pd.DataFrame, **shared: Any) -> None:
        """Add rows to a table. `shared` gives the columns that have one value in all of them."""
        if isinstance(rows, pd.DataFrame):
            self._flush(table)
            self._frames[table].append(rows.assign(**shared))
            return
        for row in rows:
            self._rows[table].append({**shared, **row})
            if len(self._rows[table]) > _ROWS_BEFORE_FRAME:
                self._flush(table)

    def _flush(self, table: Table) -> None:
        if rows := self._rows.pop(table, []):
            self._frames[table].append(pd.DataFrame(rows))

    def frames(self) -> Frames:
        """The tables that have rows."""
        for table in list(self._rows):
            self._flush(table)
        filled = {table: [f for f in parts if len(f)] for table, parts in self._frames.items()}
        return {
            table: in_declared_order(table, pd.concat(parts, ignore_index=True))
            for table, parts in filled.items()
            if parts
        }


def in_declared_order(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its names first, then its figures, then its other columns."""
    declared = table.column_names()
    undeclared = [name for name in frame if name not in declared]
    if undeclared and not table.open:
        raise ValueError(f"The table '{table.name}' does not declare {undeclared}.")
    # The figures follow the column that completes a row's name.
    names = list(table.columns)
    leading = next((i for i, name in enumerate(names) if name.startswith("n_")), len(names))
    order = [*names[:leading], *declared[len(names) :], *undeclared, *names[leading:]]
    return frame[[name for name in order if name in frame]]


def write_tables(folder: Path, frames: Mapping[Table, pd.DataFrame]) -> None:
    for table, frame in frames.items():
        with atomic(table_file(folder, table.name)) as partial:
            _one_type_per_column(frame).to_parquet(partial, index=False)
        if table.csv:
            write_csv(folder / f"{table.name}.csv", frame)


def _one_type_per_column(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn columns that mix numbers and text into text. Two kinds of stress may share a name."""
    loose = [name for name in frame if frame[name].dtype == object]
    mixed = [name for name in loose if frame[name].map(type).eq(str).any()]
    return frame.astype(dict.fromkeys(mixed, "string"))
