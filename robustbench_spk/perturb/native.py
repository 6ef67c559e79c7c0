"""Codec libraries that are called through ctypes, since PyAV does not offer what they do."""

import ctypes
import ctypes.util
from contextlib import suppress
from functools import cache
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import Samples

FULL_SCALE = 32768


@cache
def library(name: str, debian_package: str, project: str) -> ctypes.CDLL:
    """The copy inside PyAV's wheel if it has one, or else the system's."""
    folder = Path(av.__file__).parent
    wheel = (folder.with_name("av.libs"), folder / ".dylibs")
    in_wheel = [str(file) for place in wheel for file in sorted(place.glob(f"lib{name}[-.]*"))]
    if path := in_wheel[0] if in_wheel else ctypes.util.find_library(name):
        with suppress(OSError):
            return ctypes.CDLL(path)
    raise UserError(
        f"This codec needs the library lib{name}, which is not installed. On Debian or Ubuntu, "
        f"run `sudo apt-get install {debian_package}`. Elsewhere, install {project}."
    )


def as_16_bit(samples: Samples) -> NDArray[np.int16]:
    """Rounded without dither, and clipped at full scale."""
    return np.clip(np.rint(samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def in_frames(samples: Samples, size: int) -> Samples:
    """(frames, size), with the last frame filled up with silence."""
    return np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)
