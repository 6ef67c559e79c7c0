"""Weighted prediction error (WPE) dereverberation, through nara_wpe."""

from pydantic import Field
from scipy.signal import istft, stft

from robustbench_spk.core.records import Floats, Samples
from robustbench_spk.enhancers.base import Process
from robustbench_spk.enhancers.library import LibraryEnhancer

_FRAMES = {"nperseg": 512, "noverlap": 384}  # 32 ms, every 8 ms.


class Wpe(LibraryEnhancer):
    """Subtracts from each frame what earlier frames predict of it: the late reverberation.

    It predicts from `taps` frames, of which the nearest lies `delay` frames back. The filter is
    estimated from each clip alone, on its one channel.
    """

    module = "nara_wpe.wpe"
    taps: int = Field(30, ge=1, le=200)
    delay: int = Field(3, ge=1, le=20)
    iterations: int = Field(3, ge=1, le=20)

    def load(self) -> Process:
        wpe = self.library().wpe_v8

        def process(samples: Samples) -> Floats:
            spectra = stft(samples.astype(float), **_FRAMES)[2][:, None]  # (bins, 1, frames)
            dry = wpe(spectra, taps=self.taps, delay=self.delay, iterations=self.iterations)
            return istft(dry[:, 0], **_FRAMES)[1][: len(samples)]

        return process
