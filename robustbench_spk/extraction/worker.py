"""The unit of work: decode each clip once, degrade and enhance it, run every model."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.records import SAMPLE_RATE, Clip, Floats, Samples
from robustbench_spk.dsp.decoded import DECODED
from robustbench_spk.dsp.inspection import read_checked
from robustbench_spk.extraction.enhancing import ClipEnhancing
from robustbench_spk.extraction.versions import Degradation
from robustbench_spk.frontends.base import Batch, FrontEnd, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.perturb.base import Audio

_BATCH_SECONDS_ON_CPU, _BATCH_SECONDS_ON_GPU = 90, 600


def packed(rows: Floats) -> bytes:
    """A matrix of features as the cache holds it."""
    return len(rows).to_bytes(4, "little") + rows.astype("<f4").tobytes()


def unpacked(value: bytes) -> Floats:
    n_rows = int.from_bytes(value[:4], "little")
    return np.ndarray((n_rows, (len(value) // 4 - 1) // n_rows), "<f4", value, offset=4)


@dataclass(frozen=True)
class ClipVersion:
    """One degradation of a clip, and the front ends that still need it, both by index."""

    degradation: int
    key: str
    frontends: tuple[int, ...]


@dataclass(frozen=True)
class ClipWork:
    """A clip, its content hash, and the versions of it that are wanted."""

    clip: Clip
    digest: str
    versions: list[ClipVersion]


Shard = Sequence[ClipWork]


@dataclass
class ShardResult:
    """What a shard gave.

    `outcomes` holds, by front end and key, packed features or the reason for a failure. `drawn`
    holds, by key, what the stress drew, or for enhanced audio its `Enhancement`.
    `degradation_of` gives each key's degradation, by index. The seconds are by front end, but for
    `clip_seconds`: the clips' own length, once for each outcome.
    """

    outcomes: dict[tuple[int, str], bytes | str] = field(default_factory=dict)
    drawn: dict[str, bytes] = field(default_factory=dict)
    degradation_of: dict[str, int] = field(default_factory=dict)
    busy_seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    audio_seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    clip_seconds: float = 0


class Worker:
    """The runner of shards. A process that holds one picks its device and loads each model once."""

    def __init__(
        self, degradations: Sequence[Degradation], frontends: Sequence[FrontEnd], wanted: Runtime
    ) -> None:
        self.degradations, self.frontends, self.wanted = degradations, frontends, wanted
        self.keeps_audio_in: Path | None = None
        """The folder in which decoded clips are kept for later shards, if they are."""
        self._loaded: dict[int, Guarded] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the worker without its loaded models, to send it to a cluster."""
        return Worker, (self.degradations, self.frontends, self.wanted)

    @cached_property
    def runtime(self) -> Runtime:
        return replace(self.wanted, device=resolve_device(self.wanted.device))

    def loaded(self, index: int) -> Guarded:
        with self._lock:
            if index not in self._loaded:
                self._loaded[index] = Guarded(self.frontends[index], self.runtime)
            return self._loaded[index]

    def run(self, shard: Shard) -> ShardResult:
        result = ShardResult()
        for frontends, batch in self._batches(shard, result):
            for index in frontends:
                self._extract(index, batch, result)
        return result

    def _extract(self, index: int, batch: Batch, result: ShardResult) -> None:
        extract, started = self.loaded(index), time.perf_counter()
        for key, outcome in zip(batch.keys, extract(batch), strict=True):
            result.outcomes[index, key] = outcome if isinstance(outcome, str) else packed(outcome)
        result.busy_seconds[index] += time.perf_counter() - started
        result.audio_seconds[index] += batch.waveforms.size / SAMPLE_RATE

    def _batches(
        self, shard: Shard, result: ShardResult
    ) -> Iterator[tuple[tuple[int, ...], Batch]]:
        """Equally long versions of any clips, for the same front ends, in bounded batches."""
        on_cpu = self.runtime.device == "cpu"
        most_samples = SAMPLE_RATE * (_BATCH_SECONDS_ON_CPU if on_cpu else _BATCH_SECONDS_ON_GPU)
        waiting: dict[tuple[int, tuple[int, ...]], dict[str, Samples]] = defaultdict(dict)
        for version, samples in (one for work in shard for one in self._heard(work, result)):
            if isinstance(samples, str):
                result.outcomes |= {(index, version.key): samples for index in version.frontends}
                continue
            kind = (len(samples), version.frontends)
            waiting[kind][version.key] = samples
            if (len(waiting[kind]) + 1) * len(samples) > most_samples:
                yield version.frontends, _batch(waiting.pop(kind))
        for (_, frontends), by_key in waiting.items():
            yield frontends, _batch(by_key)

    def _heard(
        self, work: ClipWork, result: ShardResult
    ) -> Iterator[tuple[ClipVersion, Samples | str]]:
        """Each version's samples, or why its enhancer gave none. Each chain is applied once."""
        clean, file_rate = read_checked(work.clip.audio, work.digest)
        if self.keeps_audio_in:
            DECODED.keep(work.digest, clean, file_rate, self.keeps_audio_in, costly=False)
        audio = Audio.clean(clean, file_rate, work.clip.speaker)
        by_stress = defaultdict(list)
        for version in work.versions:
            by_stress[self.degradations[version.degradation].stress_identity].append(version)
            result.degradation_of[version.key] = version.degradation
            result.clip_seconds += max(1, len(version.frontends)) * len(audio.samples) / SAMPLE_RATE
        for versions in by_stress.values():
            degradation = self.degradations[versions[0].degradation]
            samples, drawn = degradation.apply(audio, work.clip.id)
            enhancing = ClipEnhancing(audio.samples, samples, degradation.chain)
            for version in versions:
                if enhancer := self.degradations[version.degradation].enhancer:
                    heard, record = enhancing.through(enhancer)
                    result.drawn[version.key] = record.packed()
                    yield version, heard
                else:
                    result.drawn[version.key] = json.dumps(drawn, default=float).encode()
                    yield version, samples


def _batch(by_key: dict[str, Samples]) -> Batch:
    return Batch(np.stack(list(by_key.values())), list(by_key))
