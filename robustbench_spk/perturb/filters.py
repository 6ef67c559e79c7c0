"""Band limits and microphone responses. The filters have no delay and no phase shift."""

import numpy as np
from scipy.signal import fftconvolve, firwin, firwin2

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples
from robustbench_spk.core.text import validated
from robustbench_spk.dsp.levels import power
from robustbench_spk.perturb import profiles
from robustbench_spk.perturb.base import (
    Audio,
    Axis,
    Drawn,
    Level,
    Resources,
    Stress,
    at_power,
    pick,
)
from robustbench_spk.perturb.noise_synthesis import Curve, gain_db
from robustbench_spk.perturb.profiles import Profile
from robustbench_spk.perturb.reverb import measured

_TAPS = 513
_TELEPHONE_HZ = (300, 3400)
_AXES = {
    "lowpass": Axis("cut-off", "Hz", (6000, 4000, 3000, 2000, 1000), (100, 7900)),
    "highpass": Axis("cut-off", "Hz", (200, 500, 1000, 2000), (50, 7000)),
    "telephone": None,
}


def _filtered(samples: Samples, taps: Floats) -> Samples:
    return fftconvolve(samples, taps.astype(np.float32), mode="same")


def coloured(samples: Samples, curve: Curve, strength: float = 1) -> Samples:
    """Through a response in dB, scaled by `strength`, at unchanged power."""
    hertz = np.linspace(0, SAMPLE_RATE / 2, 1025)
    taps = firwin2(_TAPS, hertz, 10 ** (strength * gain_db(curve, hertz) / 20), fs=SAMPLE_RATE)
    return at_power(_filtered(samples, taps), power(samples))


class BandLimit(Stress):
    """The response is 6 dB down at a cut-off, and 80 dB down 100 Hz past it."""

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self.axis = kind.lower(), pick("filter", kind, _AXES)

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        cutoff = level.draw(rng) if self.axis else _TELEPHONE_HZ
        low = self.identity == "lowpass"
        taps = firwin(_TAPS, cutoff, window=("kaiser", 8), pass_zero=low, fs=SAMPLE_RATE)
        return _filtered(audio.samples, taps), {} if isinstance(cutoff, tuple) else {
            "cutoff_hz": cutoff
        }


class MicrophoneProfile(Profile):
    response: Curve


class Microphone(Stress):
    axis = Axis("strength", "%", ladder=(50, 100, 150), limits=(0, 400))
    note = "simulated response"

    def __init__(self, profile: MicrophoneProfile) -> None:
        self.identity, self._curve = fingerprint(profile.content()), profile.response

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        strength = level.draw(rng)
        return coloured(audio.samples, self._curve, strength / 100), {"strength_pct": strength}


def microphone(kind: str, resources: Resources) -> Stress:
    settings, where = profiles.find("microphone", kind), f"In the microphone profile '{kind}'"
    if "folder" in settings:
        return measured(settings, where, resources)
    return Microphone(validated(MicrophoneProfile, settings, where))
