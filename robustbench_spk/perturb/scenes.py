"""Whole acoustic scenes: a distant microphone in a noisy room, and a replayed recording."""

import numpy as np
from scipy.signal import fftconvolve

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Samples
from robustbench_spk.dsp.levels import power
from robustbench_spk.perturb import noise, rooms
from robustbench_spk.perturb.base import (
    Audio,
    Axis,
    Drawn,
    Level,
    Resources,
    Speech,
    Stress,
    at_power,
    pick,
)
from robustbench_spk.perturb.filters import coloured
from robustbench_spk.perturb.reverb import convolved

_FARTHEST_M = 5
_HALL = rooms.RoomProfile(
    length_m=(7, 9), width_m=(4.5, 6), height_m=(2.7, 3.3), distance_m=(_FARTHEST_M,) * 2, rooms=16
)
_HALL_RT60_S = 0.5
_NOISE_BELOW_TALKER_DB = 10

_STUDY = rooms.RoomProfile(
    length_m=(3, 5), width_m=(3, 4), height_m=(2.4, 3), distance_m=(0.2, 0.5), rooms=16
)
_STUDY_RT60_S = 0.3
_DRIVE = 2.0
_LOUDSPEAKERS = {
    "phone": ((200, -36), (700, -4), (1200, 0), (3500, 5), (6000, -2), (8000, -12)),
    "loudspeaker": ((40, -24), (120, 0), (2500, -2), (5000, 2), (8000, -3)),
}


class Distance(Stress):
    """The talker walks away from the microphone along one line, while the noise source stays.

    The source emits 10 dB less than the talker, so the SNR falls with distance and is measured.
    """

    axis = Axis("distance", "m", ladder=(0.25, 0.5, 1, 2, 4), limits=(0.1, _FARTHEST_M))

    def __init__(self, kind: str, resources: Resources) -> None:
        self._noise = None if kind.lower() == "quiet" else noise.build(kind, resources)
        self.identity = fingerprint(self._noise and self._noise.identity)
        self.version = f"{rooms.VERSION}-{resources.snr_reference}"
        if self._noise:
            self.note, self.additive = self._noise.note, True
            self.sources = self._noise.sources | {self._noise.identity}
        self._store, self._layouts = resources.store, rooms.layouts_for(_HALL, resources.role)
        self._banks: dict[Level, list[list[rooms.Response]]] = {}

    def prepare(self, level: Level) -> None:
        if level not in self._banks:
            distances = rooms.spread(level, _HALL.rooms)
            moved = [
                rooms.Layout(
                    it.size,
                    it.microphone,
                    (
                        it.microphone + (it.sources[0] - it.microphone) * metres / _FARTHEST_M,
                        it.sources[1],
                    ),
                )
                for it, metres in zip(self._layouts, distances, strict=True)
            ]
            self._banks[level] = rooms.responses(
                moved, np.full(_HALL.rooms, _HALL_RT60_S), self._store
            )

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        talker, source = self._banks[level][rng.integers(_HALL.rooms)]
        length = len(audio.samples)
        heard = fftconvolve(audio.samples, talker.samples)[talker.delay : talker.delay + length]
        drawn: Drawn = {"room": talker.name, "rt60_s": talker.rt60_s}
        gain = np.sqrt(power(audio.samples) / power(heard))
        if self._noise:
            # It has been sounding for a while, so the room is already full of it.
            emitted, about = self._noise.source.draw(length + len(source.samples) - 1, rng)
            emitted = at_power(
                emitted,
                audio.speech.power(self._noise.reference) / 10 ** (_NOISE_BELOW_TALKER_DB / 10),
            )
            arriving = fftconvolve(emitted, source.samples, mode="valid")
            snr = Speech(heard).power(self._noise.reference) / power(arriving)
            heard, drawn = heard + arriving, drawn | about | {"snr_db": float(10 * np.log10(snr))}
        return (gain * heard).astype(np.float32), drawn


class Replay(Stress):
    """Each pass is a saturating loudspeaker, a small room and a close microphone."""

    axis = Axis("replays", "", ladder=(1, 2, 3), limits=(1, 10))
    version = rooms.VERSION
    note = "simulated replay"

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self._curve = kind.lower(), pick("replay", kind, _LOUDSPEAKERS)
        self._resources = resources
        self._bank: list[list[rooms.Response]] = []

    def prepare(self, level: Level) -> None:
        if not self._bank:
            layouts = rooms.layouts_for(_STUDY, self._resources.role)
            self._bank = rooms.responses(
                layouts, np.full(_STUDY.rooms, _STUDY_RT60_S), self._resources.store
            )

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        samples, passes = audio.samples, round(level.draw(rng))
        for _ in range(passes):
            room = self._bank[rng.integers(len(self._bank))][0]
            driven = np.tanh(_DRIVE * samples / (np.abs(samples).max() or 1))
            samples = convolved(coloured(driven, self._curve), room.samples, room.delay)
        return at_power(samples, power(audio.samples)), {"replays": passes}
