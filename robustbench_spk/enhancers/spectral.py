"""Spectral gating, through noisereduce."""

from functools import partial

from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.enhancers.base import Process
from robustbench_spk.enhancers.library import LibraryEnhancer


class SpectralGate(LibraryEnhancer):
    """Mutes the time-frequency bins that do not stand out from their band's running level.

    With `stationary`, each band has one threshold for the whole clip.
    """

    module = "noisereduce"
    stationary: bool = False

    def load(self) -> Process:
        return partial(self.library().reduce_noise, sr=SAMPLE_RATE, stationary=self.stationary)
