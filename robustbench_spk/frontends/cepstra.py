"""The front end of the classical systems and the classifiers: MFCCs with their compensation."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy.fft import dct
from scipy.ndimage import correlate1d
from scipy.special import logsumexp

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Floats
from robustbench_spk.dsp import feature_compensation as features
from robustbench_spk.frontends.base import Extract, FrontEnd, Runtime

_NORMALISERS = {
    "cms": features.mean_subtracted,
    "cmvn": features.standardised,
    "warp": features.warped,
}
COMPENSATIONS = ("none", "dlfba", "rasta", *_NORMALISERS)
_SPEECH_WITHIN = 30 * np.log(10) / 10  # 30 dB, in the natural log of power.


def deltas(frames: Floats) -> Floats:
    """Delta features: at each frame, the slope of a line through five frames."""
    return correlate1d(frames, np.arange(-2, 3) / 10, axis=0, mode="nearest")


def compensations(text: str) -> tuple[str, ...]:
    names = {name.strip() for name in text.lower().split("+")}
    for name in names - set(COMPENSATIONS):
        raise UserError(f"Unknown feature compensation '{name}'.{suggest(name, COMPENSATIONS)}")
    if len(names & _NORMALISERS.keys()) > 1:
        raise UserError(f"In '{text}', each of cms, cmvn and warp undoes the others. Choose one.")
    return tuple(sorted(names - {"none"}))


@dataclass(frozen=True)
class Cepstra(FrontEnd):
    """A front end that gives a row of cepstra for each frame.

    In order: cepstra or `dlfba`, `rasta`, deltas, voice detection, then the normaliser. `energy`
    puts the frame's log energy first. `orders` counts static features and deltas.
    """

    bands: int
    coefficients: int
    energy: bool = False
    orders: int = 1
    vad: bool = False
    compensation: tuple[str, ...] = ()
    length: int = 400
    hop: int = 160

    embeds = False
    libraries = ()
    uses_torch_device = False

    @property
    def fingerprint(self) -> str:  # type: ignore[override]
        return fingerprint("cepstra", 2, asdict(self))

    def load(self, runtime: Runtime) -> Extract:
        from robustbench_spk.dsp.fbank import FilterBank

        bank = FilterBank(self.bands, "hamming", self.length, self.hop)
        return lambda batch: [self.from_energies(e) for e in batch.shared(bank).astype(float)]

    def from_energies(self, energies: Floats) -> Floats:
        level = logsumexp(energies, axis=1)
        if "dlfba" in self.compensation:
            static = features.decorrelated(energies)
        else:
            static = dct(energies, norm="ortho")[:, 1 : 1 + self.coefficients]
        parts = [np.column_stack([level, static]) if self.energy else static]
        if "rasta" in self.compensation:
            parts = [features.rasta(parts[0])]
        while len(parts) < self.orders:
            parts.append(deltas(parts[-1]))
        frames = np.hstack(parts)
        if self.vad:
            frames = frames[level >= np.percentile(level, 95) - _SPEECH_WITHIN]
        for name in _NORMALISERS.keys() & set(self.compensation):
            frames = _NORMALISERS[name](frames)
        return frames
