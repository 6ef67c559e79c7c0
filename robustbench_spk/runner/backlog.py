"""Work out which features the cache lacks, and cut that work into shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.records import Flags
from robustbench_spk.runner.datasets import Dataset
from robustbench_spk.runner.shards import ClipWork, Version
from robustbench_spk.runner.views import Hearing, View

Need = tuple[int, View]
"""A front end, by index, and audio that it must process."""

Present = Callable[[int, list[str]], set[str]]
"""Which of these keys a front end has in the cache."""

_SHARD_AUDIO_SECONDS = 400
_KEYS_AT_ONCE = 500


@dataclass
class Backlog:
    """`missing[data][hearing, front end, clip]` marks the work that is left."""

    hearings: list[Hearing]
    missing: dict[Dataset, Flags]
    wanted: int

    @classmethod
    def of(cls, needs: Iterable[Need], n_frontends: int, present: Present) -> "Backlog":
        needs = list(needs)
        hearings = {view.hearing.identity: view.hearing for _, view in needs}
        row = {identity: index for index, identity in enumerate(hearings)}
        missing = {
            data: np.zeros((len(hearings), n_frontends, len(data.digests)), dtype=bool)
            for data in dict.fromkeys(view.data for _, view in needs)
        }
        for frontend, view in needs:
            missing[view.data][row[view.hearing.identity], frontend, view.clips] = True
        wanted = sum(int(marks.sum()) for marks in missing.values())
        for data, marks in missing.items():
            for hearing, by_frontend in zip(hearings.values(), marks, strict=True):
                clips = np.flatnonzero(by_frontend.any(axis=0))
                for start in range(0, len(clips), _KEYS_AT_ONCE):
                    part = clips[start : start + _KEYS_AT_ONCE]
                    keys = View(data, part.tolist(), hearing).keys()
                    for frontend in np.flatnonzero(by_frontend[:, part].any(axis=1)).tolist():
                        found = present(frontend, keys)
                        by_frontend[frontend, part] &= [key not in found for key in keys]
        return cls(list(hearings.values()), missing, wanted)

    @property
    def size(self) -> int:
        return sum(int(marks.sum()) for marks in self.missing.values())

    def used(self, axis: int) -> list[int]:
        """The hearings (axis 0) or front ends (axis 1) that have work left."""
        others = (1 - axis, 2)
        return sorted(
            {i for m in self.missing.values() for i in np.flatnonzero(m.any(others)).tolist()}
        )

    def groups(self) -> list[tuple[Dataset, Sequence[int]]]:
        """The clips of each shard. Shards hold about equal amounts of audio."""
        groups: list[tuple[Dataset, Sequence[int]]] = []
        for data, marks in self.missing.items():
            load = marks.any(axis=1).sum(axis=0) * np.array(data.seconds)
            clips = np.flatnonzero(load)
            shard = (np.cumsum(load[clips]) // _SHARD_AUDIO_SECONDS).astype(int)
            groups += [(data, clips[positions].tolist()) for _, positions in by_key(shard)]
        return groups

    def shards(self) -> Iterator[list[ClipWork]]:
        for data, clips in self.groups():
            yield [self._work(data, clip) for clip in clips]

    def _work(self, data: Dataset, clip: int) -> ClipWork:
        record, marks = data.corpus.clips[clip], self.missing[data][:, :, clip]
        versions = [
            Version(
                index,
                self.hearings[index].key(record.id, data.digests[clip]),
                tuple(np.flatnonzero(marks[index]).tolist()),
            )
            for index in np.flatnonzero(marks.any(axis=1)).tolist()
        ]
        return ClipWork(record.id, record.audio, data.digests[clip], record.speaker, versions)
