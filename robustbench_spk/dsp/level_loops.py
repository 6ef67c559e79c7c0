"""The recursions behind a speech level, compiled.

Every noise measures one. As array operations they would take nearly as long as a small model.
"""

import numpy as np

from robustbench_spk.core.compiled import compiled
from robustbench_spk.core.records import Floats, Indices

EXPONENTS = 2048
EXPONENT_OF_HALF = 1022
"""A float64 from 0.5 up to 1 has this in the 11 bits above the 52 of its fraction."""
_FRACTION_BITS = 52


@compiled
def highpass(samples: Floats, sections: Floats) -> None:
    """Filter in place. Each second-order section is a gain and two feedback coefficients."""
    states = np.zeros((len(sections), 2))
    for at in range(len(samples)):
        value = samples[at]
        for section in range(len(sections)):
            scaled = sections[section, 0] * value
            value = scaled + states[section, 0]
            states[section, 0] = states[section, 1] - 2 * scaled - sections[section, 1] * value
            states[section, 1] = scaled - sections[section, 2] * value
        samples[at] = value


@compiled
def held_exponents(samples: Floats, smoothing: float, hangover: int) -> Indices:
    """For each binary exponent, the number of samples at which the held envelope has it.

    The envelope is the magnitude, smoothed twice. Its highest value is held for `hangover` samples.
    """
    envelope, once, twice = np.empty(len(samples)), 0.0, 0.0
    for at in range(len(samples)):
        once = smoothing * once + (1 - smoothing) * abs(samples[at])
        envelope[at] = twice = smoothing * twice + (1 - smoothing) * once
    counts, last_seen = np.zeros(EXPONENTS, np.int64), np.full(EXPONENTS, -hangover - 1)
    held = 0
    for at, bits in enumerate(envelope.view(np.int64)):
        exponent = int(bits >> _FRACTION_BITS) % EXPONENTS
        last_seen[exponent], held = at, max(held, exponent)
        while last_seen[held] < at - hangover:
            held -= 1
        counts[held] += 1
    return counts
