"""Content hashes, and the private random generators keyed on them."""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.core.errors import UserError

_SMALL_BYTES, _LARGE_BYTES = 128 << 10, 16 << 20
_AS_JSON = json.JSONEncoder(sort_keys=True).encode
_SETTLED_AFTER_NS = 3 * 10**9  # FAT keeps times to 2 s.


def fingerprint(*parts: object) -> str:
    """A 128-bit hash of JSON-serialisable values."""
    return hashlib.sha256(_AS_JSON(parts).encode()).hexdigest()[:32]


def array_fingerprint(arrays: Iterable[np.ndarray]) -> str:
    content = hashlib.sha256()
    for array in arrays:
        content.update(f"{array.dtype.char}{array.shape}".encode())
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()[:32]


def file_state(path: Path) -> tuple[int, ...]:
    """A file's inode, size and times, which show any write without the file being read."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_fingerprint(path: Path) -> str:
    """A 128-bit hash of a file's bytes. A recording is not read again for each of its excerpts.

    Its hash is remembered for as long as its state stays the same. That misses a second write
    within one tick of the file system's clock, so a fresh file is read again unless it is large.
    """
    _, size, *times = state = file_state(path)
    settled = time.time_ns() - max(times) > _SETTLED_AFTER_NS
    if size < _SMALL_BYTES:  # `file_digest` would spend most of its time on its buffer.
        return hashlib.sha256(path.read_bytes()).hexdigest()[:32]
    if size < _LARGE_BYTES and not settled:
        return _file_hash(path)
    return _remembered_file_hash(path.absolute(), state)


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@lru_cache(maxsize=16_384)
def _remembered_file_hash(path: Path, state: tuple[int, ...]) -> str:
    return _file_hash(path)


def file_fingerprints(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: file_fingerprint(path) for path in paths}


def changed_meanwhile(path: Path) -> UserError:
    """The error for a file whose bytes are no longer those that its results are keyed on."""
    return UserError(
        f"'{path}' changed while the command was running. Nothing made from the changed file was "
        "kept. Repeat the command once the file is final."
    )


def check_unchanged(files: Mapping[Path, str]) -> None:
    """Refuse files that no longer have the hashes they were keyed on. Call it after reading."""
    for path, digest in files.items():
        if not path.is_file() or file_fingerprint(path) != digest:
            raise changed_meanwhile(path)


def generator(*key: object) -> np.random.Generator:
    """A generator that depends on its key and on nothing else."""
    return np.random.default_rng(int(fingerprint(*key), 16))


class SelfKeyed:
    """A frozen dataclass whose fingerprint covers every field, so that none can be forgotten.

    Fields may hold JSON values, arrays, pandas frames, dataclasses, and lists and dicts of those.
    """

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(type(self).__name__, _content(_values(self)))


def _values(record: Any) -> list[Any]:
    return [getattr(record, field.name) for field in fields(record)]


def _content(value: Any) -> object:
    if isinstance(value, SelfKeyed):
        return value.fingerprint
    if isinstance(value, np.ndarray | np.generic):
        return array_fingerprint([np.asarray(value)])
    if hasattr(value, "columns"):
        from pandas.util import hash_pandas_object

        return [list(value.columns), _content(hash_pandas_object(value, index=False).to_numpy())]
    if is_dataclass(value):
        return _content(_values(value))
    if isinstance(value, Mapping):
        return _content(list(value.items()))
    return [_content(item) for item in value] if isinstance(value, list | tuple) else value
