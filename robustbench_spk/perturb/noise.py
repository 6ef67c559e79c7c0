"""Additive noise at an exact signal-to-noise ratio."""

from typing import Protocol

import numpy as np

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Samples
from robustbench_spk.core.text import validated
from robustbench_spk.dsp.levels import power
from robustbench_spk.perturb import profiles
from robustbench_spk.perturb.base import (
    Audio,
    Axis,
    Drawn,
    Level,
    Resources,
    SnrReference,
    Stress,
    at_power,
)
from robustbench_spk.perturb.noise_sources import Babble, Mixture, RecordedNoise
from robustbench_spk.perturb.noise_synthesis import GeneratedNoise


class NoiseSource(Protocol):
    def draw(self, length: int, rng: np.random.Generator) -> tuple[Samples, Drawn]: ...


class Noise(Stress):
    axis = Axis("SNR", "dB", ladder=(20, 15, 10, 5, 0, -5), limits=(-60, 90))
    additive = True

    def __init__(
        self, source: NoiseSource, identity: str, reference: SnrReference, note: str = ""
    ) -> None:
        self.source, self.identity, self.reference, self.note = source, identity, reference, note
        self.version = f"1-{reference}"
        if isinstance(source, Mixture):
            self.sources = frozenset(one.digest for group in source.groups for one in group)

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        snr_db = level.draw(rng)
        # The levels of a sweep draw the same noise, so it is made once for them all.
        key = (self.identity, len(audio.samples), rng.bit_generator.state)
        if audio.speech.drawn is None or audio.speech.drawn[0] != key:
            audio.speech.drawn = key, self.source.draw(len(audio.samples), rng)
        noise, drawn = audio.speech.drawn[1]
        mixed, measured = mix(audio.samples, noise, audio.speech.power(self.reference), snr_db)
        return mixed, drawn | measured


def mix(
    samples: Samples, noise: Samples, speech_power: float, snr_db: float
) -> tuple[Samples, Drawn]:
    """Add noise, and measure the SNR from what the sum really gained."""
    mixed = samples + at_power(noise, speech_power / 10 ** (snr_db / 10))
    added = power(mixed - samples)
    measured = float(10 * np.log10(speech_power / added)) if added else float("nan")
    return mixed, {"wanted_snr_db": snr_db, "snr_db": measured}


def build(kind: str, resources: Resources) -> Noise:
    settings = profiles.find("noise", kind)
    where = f"In the noise profile '{kind}'"
    if "folder" in settings:
        recorded = Mixture.from_folder(validated(RecordedNoise, settings, where), resources)
        return Noise(recorded, recorded.identity, resources.snr_reference)
    if "talkers" in settings:
        voices = Mixture.from_voices(validated(Babble, settings, where).talkers, resources)
        note = "synthetic voices" if resources.voices().synthetic else ""
        return Noise(voices, voices.identity, resources.snr_reference, note)
    generated = validated(GeneratedNoise, settings, where)
    return Noise(generated, fingerprint(generated.content()), resources.snr_reference)
