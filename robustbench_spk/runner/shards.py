"""The unit of work: decode each clip once, degrade it for every condition, run every model."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.records import SAMPLE_RATE, AudioRef, Floats, Samples
from robustbench_spk.dsp.inspection import read_checked
from robustbench_spk.frontends.base import Batch, FrontEnd, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.perturb.base import Audio
from robustbench_spk.runner.views import Hearing

_BATCH_SAMPLES = {True: 90 * SAMPLE_RATE, False: 600 * SAMPLE_RATE}  # On the CPU or not.


def packed(rows: Floats) -> bytes:
    return len(rows).to_bytes(4, "little") + rows.astype("<f4").tobytes()


def unpacked(value: bytes) -> Floats:
    return np.frombuffer(value, "<f4", offset=4).reshape(int.from_bytes(value[:4], "little"), -1)


@dataclass(frozen=True)
class Version:
    """One hearing of a clip, and the front ends that still need it, both by index."""

    hearing: int
    key: str
    frontends: tuple[int, ...]


@dataclass(frozen=True)
class ClipWork:
    id: str
    audio: AudioRef
    digest: str
    speaker: str
    versions: list[Version]


@dataclass
class Done:
    """Features (bytes) or reasons for failure (text) by front end and key, and what was drawn."""

    outcomes: dict[tuple[int, str], bytes | str] = field(default_factory=dict)
    drawn: dict[str, bytes] = field(default_factory=dict)
    busy_seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    audio_seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))


class Workshop:
    """What all shards share. A process that holds one picks its device and loads models once."""

    def __init__(
        self, hearings: Sequence[Hearing], frontends: Sequence[FrontEnd], wanted: Runtime
    ) -> None:
        self.hearings, self.frontends, self.wanted = hearings, frontends, wanted
        self._loaded: dict[int, Guarded] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workshop, (self.hearings, self.frontends, self.wanted)

    @cached_property
    def runtime(self) -> Runtime:
        return replace(self.wanted, device=resolve_device(self.wanted.device))

    def loaded(self, index: int) -> Guarded:
        with self._lock:
            if index not in self._loaded:
                self._loaded[index] = Guarded(self.frontends[index], self.runtime)
            return self._loaded[index]


def run_shard(workshop: Workshop, shard: Sequence[ClipWork]) -> Done:
    done = Done()
    for clip in shard:
        for versions, waveforms in _batches(workshop, clip, done):
            batch = Batch(np.stack(waveforms), [version.key for version in versions])
            for index in versions[0].frontends:
                extract = workshop.loaded(index)
                started = time.perf_counter()
                for key, outcome in zip(batch.keys, extract(batch), strict=True):
                    done.outcomes[index, key] = (
                        outcome if isinstance(outcome, str) else packed(outcome)
                    )
                done.busy_seconds[index] += time.perf_counter() - started
                done.audio_seconds[index] += batch.waveforms.size / SAMPLE_RATE
    return done


def _batches(
    workshop: Workshop, clip: ClipWork, done: Done
) -> Iterator[tuple[list[Version], list[Samples]]]:
    """Versions of equal length that go to the same front ends, in batches of bounded size."""
    audio = Audio.clean(*read_checked(clip.audio, clip.digest), clip.speaker)
    limit = _BATCH_SAMPLES[workshop.runtime.device == "cpu"]
    waiting: dict[object, tuple[list[Version], list[Samples]]] = {}
    for version in clip.versions:
        samples, drawn = workshop.hearings[version.hearing].hear(audio, clip.id)
        done.drawn[version.key] = json.dumps(drawn, default=float).encode()
        kind = (len(samples), version.frontends)
        versions, waveforms = waiting.setdefault(kind, ([], []))
        versions.append(version)
        waveforms.append(samples)
        if (len(versions) + 1) * len(samples) > limit:
            yield waiting.pop(kind)
    yield from waiting.values()
