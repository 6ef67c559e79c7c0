"""Write a run folder, and never another study's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.files import atomic, write_text
from robustbench_spk.core.records import Floats
from robustbench_spk.results.run import FORMAT, MANIFEST, read_manifest, score_file, table_file
from robustbench_spk.results.tables import write_csv

# Bulky or nested, and so stored as Parquet only.
_NO_CSV = ("trials", "resamples", "details", "projections", "listen")


def check_free(folder: Path, study_hash: str | None = None, marker: str = MANIFEST) -> None:
    """Refuse a folder that holds other files or, once the hash is known, another study."""
    if folder.is_file():
        raise UserError(f"'{folder}' is a file. Name a folder with --out.")
    if not (folder / marker).exists():
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise UserError(f"'{folder}' holds other files. Name a new or empty folder with --out.")
    elif study_hash and read_manifest(folder, marker)["hashes"]["study"] != study_hash:
        raise UserError(
            f"'{folder}' holds another study, which is never overwritten. Name a new folder with "
            "--out; whatever the two studies share comes from the cache."
        )


@contextmanager
def claimed(folder: Path, study_hash: str, marker: str = MANIFEST) -> Iterator[None]:
    """Mark the folder as this study's. The mark goes again if nothing else was written."""
    check_free(folder, study_hash, marker)
    if not (folder / marker).exists():
        write_manifest(folder, {"finished": False, "hashes": {"study": study_hash}}, marker)
    try:
        yield
    except BaseException:
        if [path.name for path in folder.iterdir()] == [marker]:
            (folder / marker).unlink()
        raise


def write_manifest(folder: Path, info: Mapping[str, Any], marker: str = MANIFEST) -> None:
    write_text(folder / marker, json.dumps({"format": FORMAT, **info}, indent=2) + "\n")


def write_scores(folder: Path, system: int, condition: int, scores: Floats) -> None:
    """NaN marks a trial that the condition does not select."""
    with atomic(score_file(folder, system, condition)) as partial, partial.open("wb") as file:
        np.save(file, scores, allow_pickle=False)


def _one_type_per_column(table: pd.DataFrame) -> pd.DataFrame:
    """Two kinds of stress may draw a number and a text under one name; both become text."""
    loose = [name for name in table if table[name].dtype == object]
    mixed = [name for name in loose if table[name].map(type).eq(str).any()]
    return table.astype(dict.fromkeys(mixed, "string"))


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Returns the names written; empty tables are left out."""
    filled = {name: table for name, table in tables.items() if len(table)}
    for name, table in filled.items():
        with atomic(table_file(folder, name)) as partial:
            _one_type_per_column(table).to_parquet(partial, index=False)
        if name not in _NO_CSV:
            write_csv(folder / f"{name}.csv", table)
    return sorted(filled)
