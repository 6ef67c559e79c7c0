"""Band limits. The filters have no delay and no phase shift."""

import numpy as np
import scipy

from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick

TAPS = 513
_TELEPHONE_HZ = (300, 3400)
_AXES = {
    "lowpass": Axis("cut-off", "Hz", (6000, 4000, 3000, 2000, 1000), (100, 7900)),
    "highpass": Axis("cut-off", "Hz", (200, 500, 1000, 2000), (50, 7000)),
    "telephone": None,
}


def filtered(samples: Samples, taps: Floats) -> Samples:
    return scipy.signal.fftconvolve(samples, taps.astype(np.float32), mode="same")


class BandLimit(Stress):
    """The response is 6 dB down at a cut-off, and 80 dB down 100 Hz past it."""

    deterministic = True

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self.axis = kind.lower(), pick("filter", kind, _AXES)
        self.label = f"{self.identity} filter" if self.axis else "telephone band"

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        cutoff = level.draw(rng) if self.axis else _TELEPHONE_HZ
        low = self.identity == "lowpass"
        taps = scipy.signal.firwin(
            TAPS, cutoff, window=("kaiser", 8), pass_zero=low, fs=SAMPLE_RATE
        )
        drawn: Drawn = {} if isinstance(cutoff, tuple) else {"cutoff_hz": cutoff}
        return filtered(audio.samples, taps), drawn
