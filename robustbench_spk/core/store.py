"""The cache: checksummed values under content keys, in one SQLite file that runs can share."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from platformdirs import user_cache_path

from robustbench_spk.core.errors import MachineFault
from robustbench_spk.core.progress import notice

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SCHEMA = """CREATE TABLE IF NOT EXISTS entries
    (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER, written INTEGER)"""
_KEEP_NEWEST = """DELETE FROM entries WHERE rowid IN (SELECT rowid FROM (
    SELECT rowid, sum(length(value) + 2 * length(key) + 32) OVER (ORDER BY rowid DESC) AS newer
    FROM entries) WHERE newer > ?)"""
_KEYS_PER_QUERY, _ROWS_PER_INSERT = 500, 200  # SQLite before 3.32 takes at most 999 values.
_LARGEST_VALUE = 500 << 20

T = TypeVar("T")
Arrays = dict[str, "NDArray[Any]"]


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


def _with_libraries(key: str) -> str:
    """The key, extended by the version of every library that a fit, attack or analysis uses."""
    from robustbench_spk.core import fingerprints, provenance  # They import numpy.

    libraries = (*provenance.NUMERICS, *provenance.FITTING, *provenance.DECODERS, "torchaudio")
    return fingerprints.fingerprint(key, provenance.installed(libraries))


@dataclass(frozen=True)
class Store:
    """The cache in a folder. It holds no connection, so threads and processes can share it."""

    folder: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None) -> "Store":
        default = os.environ.get("ROBUSTBENCH_SPK_CACHE") or user_cache_path("robustbench-spk")
        return cls(Path(folder or default).expanduser())

    @property
    def file(self) -> Path:
        return self.folder / "cache-v2.sqlite"

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The values of the keys that are present and intact."""
        wanted = list(keys)

        def select(db: sqlite3.Connection) -> dict[str, bytes]:
            found = {}
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                part = wanted[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(part))
                query = f"SELECT key, value, checksum FROM entries WHERE key IN ({marks})"
                for key, value, checksum in db.execute(query, part):
                    if isinstance(value, bytes) and _checksum(key, value) == checksum:
                        found[key] = value
            return found

        return self._transact(select)

    def put(self, values: Mapping[str, bytes]) -> None:
        now = int(time.time())
        rows = [(key, value, _checksum(key, value), now) for key, value in values.items()]

        def insert(db: sqlite3.Connection) -> None:
            # `executemany` would wait for the interpreter's lock after each row, among the workers.
            for start in range(0, len(rows), _ROWS_PER_INSERT):
                part = rows[start : start + _ROWS_PER_INSERT]
                marks = ",".join(["(?, ?, ?, ?)"] * len(part))
                db.execute(f"INSERT OR REPLACE INTO entries VALUES {marks}", list(chain(*part)))

        if rows:
            self._transact(insert)

    def remembered(self, key: str, compute: Callable[[], T]) -> T:
        """A JSON value, computed once for each version of the libraries."""
        key = _with_libraries(key)
        if (value := self.get([key]).get(key)) is None:
            self.put({key: (value := json.dumps(compute()).encode())})
        return json.loads(value)

    def remembered_arrays(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """Named arrays, computed once for each version of the libraries."""
        from safetensors.numpy import load, save

        key = _with_libraries(key)
        if (value := self.get([key]).get(key)) is None:
            value = save({name: array.copy(order="C") for name, array in compute().items()})
            if len(value) < _LARGEST_VALUE:
                self.put({key: value})
        return load(value)

    def usage(self) -> tuple[int, int]:
        """The number of entries, and the size of the file in bytes."""
        entries = self._transact(lambda db: db.execute("SELECT count(*) FROM entries").fetchone())
        return entries[0], self.file.stat().st_size

    def prune(self, older_than_days: float | None, most_bytes: float | None) -> None:
        """Drop entries written before a day, then the oldest until the rest fit."""

        def delete(db: sqlite3.Connection) -> None:
            if older_than_days is not None:
                cutoff = time.time() - 86_400 * older_than_days
                db.execute("DELETE FROM entries WHERE written <= ?", [cutoff])
            if most_bytes is not None:
                db.execute(_KEEP_NEWEST, [most_bytes])
            db.commit()
            db.execute("VACUUM")

        self._transact(delete)

    def _transact(self, work: Callable[[sqlite3.Connection], T], may_start_anew: bool = True) -> T:
        """Do some work in one transaction. A damaged file is replaced by an empty one, once."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.file, timeout=120)) as db, db:
                db.execute("PRAGMA synchronous = OFF")  # The checksums catch torn writes.
                db.execute(_SCHEMA)
                return work(db)
        except sqlite3.DatabaseError as error:
            # Python itself raises, with no code, on text that is not UTF-8.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or not may_start_anew:
                raise MachineFault(
                    f"The cache '{self.file}' cannot be used ({error}). Free some space or choose "
                    "another folder with --cache, then repeat the command."
                ) from error
        notice(f"The cache '{self.file}' is damaged; its contents will be computed again.")
        self.file.unlink(missing_ok=True)
        return self._transact(work, may_start_anew=False)
