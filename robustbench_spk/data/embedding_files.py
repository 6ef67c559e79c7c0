"""Embeddings computed elsewhere: npz files, and Kaldi archives of vectors with their scp files."""

import io
import re
import struct
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.records import Floats
from robustbench_spk.data.kaldi import located, read_columns

_BINARY_TYPES = {b"FV ": "<f4", b"DV ": "<f8", b"FM ": "<f4", b"DM ": "<f8"}


def read_embeddings(path: Path) -> dict[str, Floats]:
    readers = {".npz": _read_npz, ".scp": _read_scp, ".ark": _read_ark, ".txt": _read_ark}
    if path.suffix.lower() not in readers:
        raise UserError(f"'{path}' must end in {', '.join(readers)}.")
    try:
        pairs = readers[path.suffix.lower()](path)
    except (ValueError, EOFError, OSError, struct.error, zipfile.BadZipFile) as error:
        raise UserError(f"'{path}' cannot be read as embeddings ({reason(error)}).") from error
    if len(vectors := dict(pairs)) < len(pairs):
        raise UserError(f"'{path}' holds some ids twice. Keep one embedding for each.")
    return vectors


def _read_npz(path: Path) -> list[tuple[str, Floats]]:
    """An array for each id, or the two arrays `ids` and `embeddings`."""
    with np.load(path, allow_pickle=False) as arrays:
        if set(arrays) == {"ids", "embeddings"}:
            rows = arrays["embeddings"].astype(np.float32)
            return list(zip(arrays["ids"].astype(str).tolist(), rows, strict=True))
        return [(name, values.astype(np.float32)) for name, values in arrays.items()]


def _read_scp(path: Path) -> list[tuple[str, Floats]]:
    pairs = []
    for name, place in read_columns(path).items():
        if not (match := re.fullmatch(r"(.+):(\d+)", place)):
            raise ValueError(f"'{place}' is not ARCHIVE:OFFSET; commands are never run")
        with located(match[1], path.parent).open("rb") as file:
            file.seek(int(match[2]))
            pairs.append((name, _vector(file)))
    return pairs


def _read_ark(path: Path) -> list[tuple[str, Floats]]:
    content = path.read_bytes()
    file, key, pairs = io.BytesIO(content), re.compile(rb"\s*(\S+)[ \t]"), []
    while match := key.match(content, file.tell()):
        file.seek(match.end())
        pairs.append((match[1].decode("utf-8-sig"), _vector(file)))
    return pairs


def _vector(file: BinaryIO) -> Floats:
    if (mark := file.read(2)) != b"\0B":
        text = mark + file.readline()
        return np.array(text.strip().strip(b"[]").split(), dtype=np.float32)
    if (kind := file.read(3)) not in _BINARY_TYPES:
        raise ValueError("only uncompressed vectors are read")
    shape = [struct.unpack("<xi", file.read(5))[0] for _ in range(2 if b"M" in kind else 1)]
    dtype = np.dtype(_BINARY_TYPES[kind])
    values = np.frombuffer(file.read(int(np.prod(shape)) * dtype.itemsize), dtype)
    return values.reshape(shape).astype(np.float32)
