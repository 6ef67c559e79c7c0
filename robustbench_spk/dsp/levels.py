"""Signal powers. Nothing here has a floor, so quiet audio is measured as well as loud audio."""

from functools import cache

import numpy as np

from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples

_SMOOTHING = float(np.exp(-1 / (0.03 * SAMPLE_RATE)))
_HANGOVER = round(0.2 * SAMPLE_RATE)
_MARGIN_DB = 15.9
_RUNGS = 24
_RUN_IN = SAMPLE_RATE // 8


def power(samples: Floats) -> float:
    return float(np.square(samples, dtype=np.float64).mean())


@cache
def _highpass() -> Floats:
    """The sections of an eighth-order Butterworth filter at 70 Hz, by the bilinear transform.

    Mains hum at 50 Hz is 23 dB down, and a low voice at 90 Hz loses under 0.1 dB.
    """
    corner = np.tan(np.pi * 70 / SAMPLE_RATE)
    damping = 2 * corner * np.sin(np.pi * np.array([7, 5, 3, 1]) / 16)
    gain = 1 / (1 + damping + corner**2)
    return np.c_[gain, gain * 2 * (corner**2 - 1), gain * (1 - damping + corner**2)]


def speech_band(samples: Floats) -> Samples:
    """The samples without what lies below 70 Hz: a DC offset or rumble is not speech."""
    from robustbench_spk.dsp.level_loops import highpass

    centred = samples - np.mean(samples, dtype=np.float64)
    # Continued smoothly into the past, rumble does not start with a click.
    extended = np.pad(centred, (_RUN_IN, 0), mode="reflect", reflect_type="odd")
    extended -= extended[0]
    highpass(extended, _highpass())
    return extended[_RUN_IN:].astype(np.float32)


def active_power(samples: Floats) -> float:
    """Mean power while speech is active: ITU-T P.56, method B.

    The thresholds are the standard's powers of two, continued past its 16-bit range.
    """
    from robustbench_spk.dsp.level_loops import EXPONENT_OF_HALF, held_exponents

    if not samples.any():
        return 0.0
    counts = held_exponents(np.require(samples, np.float32, ["C", "W"]), _SMOOTHING, _HANGOVER)
    highest = int(np.flatnonzero(counts)[-1])
    top = highest - EXPONENT_OF_HALF  # The envelope stays under 2 to this power.
    active = np.cumsum(counts[highest : highest - _RUNGS : -1])[::-1]
    level_db = 10 * np.log10(power(samples) * len(samples) / active)
    excess_db = level_db - 20 * np.log10(2) * np.arange(top - _RUNGS, top) - _MARGIN_DB
    crossed = np.flatnonzero(excess_db[1:] <= 0) + 1
    if len(crossed) == 0:  # A lone click never comes within the margin.
        return float(10 ** (level_db[-1] / 10))
    pair = [crossed[0], crossed[0] - 1]
    return float(10 ** (np.interp(0, excess_db[pair], level_db[pair]) / 10))
