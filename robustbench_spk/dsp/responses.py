"""Measurements on room impulse responses."""

import numpy as np

from robustbench_spk.core.records import SAMPLE_RATE, Floats


def rt60(response: Floats) -> float:
    """Broadband T30 in seconds: a line through Schroeder's decay curve from -5 to -35 dB.

    NaN where the curve has no such stretch.
    """
    remaining = np.cumsum(np.square(response, dtype=np.float64)[::-1])[::-1]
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
