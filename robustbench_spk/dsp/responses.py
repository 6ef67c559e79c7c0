"""Measurements on room impulse responses."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from robustbench_spk.core.records import SAMPLE_RATE, Floats

_BLOCK = SAMPLE_RATE // 100
_T30_NEEDS_DB = 30


def rt60(response: Floats) -> float:
    """Broadband T30 in seconds of a response that is free of noise, such as a simulated one.

    It is the slope of Schroeder's decay curve from -5 to -35 dB, and NaN where the curve has no
    such stretch.
    """
    return _t30(np.square(response, dtype=np.float64))


def rt60_above_floor(response: Floats) -> float:
    """Broadband T30 in seconds of a measured response, whose decay ends in a noise floor.

    As in ISO 3382, the floor is subtracted, and from where the decay meets it, a line fitted to the
    decay stands in. NaN where less than 30 dB of decay lie above the floor.
    """
    energy = np.square(np.trim_zeros(response[direct_path(response) :], "b"), dtype=np.float64)
    blocks = energy[: len(energy) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).mean(axis=1)
    if len(blocks) < 10:
        return _t30(energy)
    # Files are often faded out, so the floor is not read from their very end.
    floor = np.median(blocks[len(blocks) * 3 // 4 :])
    sunk = np.flatnonzero(uniform_filter1d(blocks, 5) < 4 * floor)
    if len(sunk) == 0:
        return _t30(energy)
    end = sunk[0]
    late = np.arange(end // 3, end)
    if len(late) < 2 or blocks.max() < floor * 10 ** (_T30_NEEDS_DB / 10):
        return float("nan")
    above = np.maximum(blocks[late] - floor, floor)
    slope, start = np.polyfit((late + 0.5) * _BLOCK, np.log(above), 1)
    if slope >= 0:
        return float("nan")
    tail = np.exp(start + slope * np.arange(end * _BLOCK, 3 * end * _BLOCK))
    return _t30(np.r_[energy[: end * _BLOCK] - floor, tail])


def _t30(energy: Floats) -> float:
    remaining = np.cumsum(energy[::-1])[::-1]
    remaining /= remaining[0]
    stretch = np.flatnonzero((remaining <= 10**-0.5) & (remaining >= 10**-3.5))
    if len(stretch) < 2 or np.ptp(remaining[stretch]) == 0:
        return float("nan")
    slope = np.polyfit(stretch / SAMPLE_RATE, 10 * np.log10(remaining[stretch]), 1)[0]
    return float(-60 / slope)


def direct_path(response: Floats) -> int:
    """The sample at which the direct sound peaks. A reflection may be louder than it."""
    size = np.abs(response)
    onset = int(np.argmax(size >= 0.25 * size.max()))
    return onset + int(np.argmax(size[onset : onset + SAMPLE_RATE // 1000]))
