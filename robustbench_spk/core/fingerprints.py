"""Content hashes, and the private random generators keyed on them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np


def fingerprint(*parts: object) -> str:
    """A 128-bit hash of JSON-serialisable values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def array_fingerprint(arrays: Iterable[np.ndarray]) -> str:
    content = hashlib.sha256()
    for array in arrays:
        content.update(f"{array.dtype.char}{array.shape}".encode())
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()[:32]


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def generator(*key: object) -> np.random.Generator:
    """A generator that depends on its key and on nothing else."""
    return np.random.default_rng(int(fingerprint(*key), 16))
