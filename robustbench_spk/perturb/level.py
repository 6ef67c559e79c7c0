"""A recording level that is too low or too high for a 16-bit converter."""

import numpy as np

from robustbench_spk.core.records import Samples
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick
from robustbench_spk.perturb.native import FULL_SCALE, as_16_bit

_AXES = {"gain": Axis("gain", "dB", ladder=(-20, -30, -40, -50), limits=(-90, 60), neutral=0)}


class Gain(Stress):
    """A gain in dB, then rounding to 16 bits and clipping at full scale. The new level stays."""

    deterministic = True
    label = "recording level"

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self.axis = kind.lower(), pick("level", kind, _AXES)

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        gain_db = level.draw(rng)
        scaled = audio.samples * 10 ** (gain_db / 20)
        stored = (as_16_bit(scaled) / FULL_SCALE).astype(np.float32)
        return stored, {"gain_db": gain_db, "clipped_pct": 100 * float(np.mean(abs(scaled) > 1))}
