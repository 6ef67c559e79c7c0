"""Voice activity detection, through Silero VAD."""

from importlib import import_module
from types import ModuleType

import numpy as np
from pydantic import Field

from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.provenance import RUNTIMES
from robustbench_spk.core.records import Samples
from robustbench_spk.enhancers.base import NoOutput, Process
from robustbench_spk.enhancers.library import LibraryEnhancer


class Vad(LibraryEnhancer):
    """A detector that keeps the stretches whose probability of speech reaches `threshold`."""

    module = "silero_vad"
    libraries = ("silero-vad", *RUNTIMES)
    trims = True
    threshold: float = Field(0.5, gt=0, lt=1)

    def library(self) -> ModuleType:
        import_module("torch")  # Only then can its threads be put back.
        with torch_threads(1):  # Importing it sets torch to one thread, which this undoes.
            return super().library()

    def load(self) -> Process:
        silero = self.library()
        model = silero.load_silero_vad(sequence=True)  # This form keeps no state between clips.

        def process(samples: Samples) -> Samples:
            found = silero.get_speech_timestamps_sequence(samples, model, self.threshold)
            if not found:
                raise NoOutput("it found no speech")
            return np.concatenate([samples[stretch["start"] : stretch["end"]] for stretch in found])

        return process
