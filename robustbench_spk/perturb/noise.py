"""Additive noise at an exact signal-to-noise ratio."""

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.core.text import validated
from robustbench_spk.dsp.audio import resample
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
from robustbench_spk.perturb.noise_random import RandomNoise
from robustbench_spk.perturb.noise_sources import Babble, Mixture, RecordedNoise
from robustbench_spk.perturb.noise_synthesis import GeneratedNoise

_LEAST_SHARE_IN_BAND = 1e-6


class Noise(Stress):
    """Adds generated or recorded noise. The level is the SNR in dB."""

    axis = Axis("SNR", "dB", ladder=(20, 15, 10, 5, 0, -5), limits=(-60, 90))
    additive = True

    def __init__(
        self,
        source: Mixture | GeneratedNoise | RandomNoise,
        reference: SnrReference,
        note: str = "",
    ) -> None:
        self.source, self.reference, self.version = source, reference, f"2-{reference}"
        if isinstance(source, Mixture):
            self.identity, self.sources = source.identity, source.pool.digests
            self.from_folder = source.from_one_file
            self.note = "; ".join(filter(None, [note, source.note]))
        else:
            self.identity = fingerprint(source.content())

    @property
    def draw_key(self) -> str:
        return "recordings" if isinstance(self.source, Mixture) else self.identity

    def sound(self, length: int, audio: Audio, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        """Noise for this clip, at any power, and what was drawn."""
        if isinstance(self.source, Mixture):
            noise, drawn = self.source.draw(length, rng, audio.speaker)
        else:
            noise, drawn = self.source.draw(length, rng), {}
        return within_band(noise, audio.file_rate), drawn

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        snr_db = level.draw(rng)
        # The levels of a sweep draw the same noise, so it is made once for them all.
        key = (self.identity, len(audio.samples), rng.bit_generator.state)
        if audio.speech.drawn is None or audio.speech.drawn[0] != key:
            audio.speech.drawn = key, self.sound(len(audio.samples), audio, rng)
        noise, drawn = audio.speech.drawn[1]
        speech_power = audio.speech.power(self.reference)
        mixed = audio.samples + at_power(noise, speech_power / 10 ** (snr_db / 10))
        measured = snr_of(mixed - audio.samples, speech_power)
        return mixed, drawn | {"wanted_snr_db": snr_db, "snr_db": measured}


def within_band(noise: Samples, file_rate: int) -> Samples:
    """The noise as a file of that rate would hold it, at unchanged power.

    Noise above the clip's band masks no speech, and a narrow-band model would never hear it.
    """
    if file_rate >= SAMPLE_RATE:
        return noise
    stored = resample(np.pad(noise, (0, SAMPLE_RATE // 100)), SAMPLE_RATE, file_rate)
    limited = resample(stored, file_rate, SAMPLE_RATE)[: len(noise)]
    if power(limited) < _LEAST_SHARE_IN_BAND * power(noise):
        raise UserError(
            f"The noise has no power under {file_rate // 2} Hz, which is all that a clip stored "
            f"at {file_rate} Hz holds. Choose another noise."
        )
    return at_power(limited, power(noise))


def snr_of(added: Samples, speech_power: float) -> float:
    """In dB; NaN if nothing was added."""
    noise_power = power(added)
    return float(10 * np.log10(speech_power / noise_power)) if noise_power else float("nan")


def build(kind: str, resources: Resources) -> Noise:
    """The keys of a profile say which source it describes."""
    settings, reference = profiles.find("noise", kind), resources.snr_reference
    where = f"In the noise profile '{kind}'"
    if "folder" in settings:
        recorded = validated(RecordedNoise, settings, where)
        return Noise(Mixture.from_folder(recorded, resources), reference)
    if "talkers" in settings:
        voices = Mixture.from_voices(validated(Babble, settings, where).talkers, resources)
        return Noise(voices, reference, "synthetic voices" if resources.voices().synthetic else "")
    if "layers" in settings:
        return Noise(validated(RandomNoise, settings, where), reference)
    return Noise(validated(GeneratedNoise, settings, where), reference)
