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
from robustbench_spk.data.decoder_commands import located
from robustbench_spk.data.kaldi import read_columns

_BINARY_TYPES = {b"FV ": "<f4", b"DV ": "<f8", b"FM ": "<f4", b"DM ": "<f8"}


def read_embeddings(path: Path) -> dict[str, Floats]:
    """The embeddings by id. Content tells the kind of file."""
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith((b"\x93NUMPY", b"\x80")):
        raise UserError(f"'{path}' is a bare array or a pickle. Save it with its ids, as .npz.")
    is_scp = re.match(rb"\s*\S+[ \t]+[^\0\[\r\n]+(:\d+|\|)\s*$", start.split(b"\n")[0])
    reader = _read_npz if start.startswith(b"PK\3\4") else _read_scp if is_scp else _read_ark
    try:
        pairs = reader(path)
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
        # A matrix opens on its key's line, and has a line for each row.
        while b"[" in text and b"]" not in text:
            if not (line := file.readline()):
                raise ValueError("the last entry has no closing bracket")
            text += line
        rows = [row.split() for row in text.strip().strip(b"[]").strip().splitlines()]
        return np.array(rows[0] if len(rows) == 1 else rows, dtype=np.float32)
    if (kind := file.read(3)) not in _BINARY_TYPES:
        raise ValueError("only uncompressed vectors are read")
    shape = [struct.unpack("<xi", file.read(5))[0] for _ in range(2 if b"M" in kind else 1)]
    dtype = np.dtype(_BINARY_TYPES[kind])
    values = np.frombuffer(file.read(int(np.prod(shape)) * dtype.itemsize), dtype)
    return values.reshape(shape).astype(np.float32)
