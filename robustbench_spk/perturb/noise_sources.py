"""Noise cut from recordings: one stretch of a folder's, or several talkers at once."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.dsp.levels import power
from robustbench_spk.perturb.base import Drawn, Resources, at_power
from robustbench_spk.perturb.profiles import Profile
from robustbench_spk.perturb.recordings import FolderProfile, Pool, Recording

_QUIETEST_DB = -15
_REDRAWS = 50


class RecordedNoise(FolderProfile):
    """`talkers` recordings are mixed at equal power."""

    talkers: int = Field(1, ge=1, le=32)


class Babble(Profile):
    """Different speakers of the babble corpus, mixed at equal power."""

    talkers: int = Field(ge=1, le=32)


def stretch(samples: Samples, length: int, rng: np.random.Generator) -> tuple[Samples, int]:
    """A looped stretch and its start, redrawn while it lies far below the recording's level."""
    samples = samples - samples.mean()
    least = power(samples) * 10 ** (_QUIETEST_DB / 10)

    def cut(start: int) -> Samples:
        head = samples[start : start + length]
        return np.concatenate([head, np.resize(samples[:length], length - len(head))])

    # A recording that is long enough is never looped, which would add a click.
    starts = len(samples) - length + 1 if len(samples) >= length else len(samples)
    for _ in range(_REDRAWS):
        start = int(rng.integers(starts))
        if power(piece := cut(start)) >= least:
            return piece, start
    start = int(np.clip(np.argmax(np.abs(samples)) - length // 2, 0, starts - 1))
    return cut(start), start


@dataclass(frozen=True)
class Mixture:
    """Draws `count` different groups, and one recording from each."""

    groups: tuple[tuple[Recording, ...], ...]
    count: int

    @property
    def identity(self) -> str:
        return fingerprint(self.count, [[one.digest for one in group] for group in self.groups])

    @classmethod
    def from_folder(cls, profile: RecordedNoise, resources: Resources) -> "Mixture":
        pool = Pool.from_folder(profile, resources)
        return cls(tuple((recording,) for recording in pool.recordings), profile.talkers)

    @classmethod
    def from_voices(cls, talkers: int, resources: Resources) -> "Mixture":
        clips = resources.voices().clips
        pool = Pool.of([c.id for c in clips], [c.audio for c in clips], resources, split=True)
        speaker_of = {clip.id: clip.speaker for clip in clips}
        groups = defaultdict(list)
        for recording in pool.recordings:
            groups[speaker_of[recording.name]].append(recording)
        return cls(tuple(map(tuple, groups.values())), talkers)

    def draw(self, length: int, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        noise = np.zeros(length, dtype=np.float32)
        names, starts = [], []
        for index in rng.choice(len(self.groups), self.count, len(self.groups) < self.count):
            recording = self.groups[index][rng.integers(len(self.groups[index]))]
            piece, start = stretch(recording.samples(), length, rng)
            noise += at_power(piece, 1)
            names.append(recording.name)
            starts.append(f"{start / SAMPLE_RATE:.4f}")
        return noise, {"source": "|".join(names), "offset_s": "|".join(starts)}
