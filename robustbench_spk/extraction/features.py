"""Features through the cache: compute what it lacks, and read back some clips at a time."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import notice, track
from robustbench_spk.core.provenance import versions
from robustbench_spk.core.store import Store
from robustbench_spk.extraction.enhancing import Enhancement
from robustbench_spk.extraction.executors import run_locally, run_on_dask, shards_at_once
from robustbench_spk.extraction.versions import Degradation, DegradedClips
from robustbench_spk.extraction.work_list import DRAWS_ONLY, WorkList
from robustbench_spk.extraction.worker import ShardResult, Worker, unpacked
from robustbench_spk.frontends.base import Batch, FrontEnd, Runtime
from robustbench_spk.frontends.guarded import TOLERANCE, Outcome
from robustbench_spk.models.model import Model
from robustbench_spk.perturb.base import Drawn

_ATTEMPTS = 3
_CLIPS_AT_ONCE = 2000
_IF_LONG = (
    "Fitting and scoring follow. Fewer models, conditions or clips take less, and after Ctrl-C the "
    "finished work is kept."
)


@dataclass(frozen=True)
class Machine:
    """Where the work is done. `scratch` takes what the cache may not keep, until a run ends."""

    store: Store
    scratch: Store
    runtime: Runtime
    workers: int | None = None
    scheduler: Any = None


class Features:
    """The features of some models for any audio, and what was drawn to degrade that audio."""

    def __init__(self, models: Sequence[Model], machine: Machine) -> None:
        self._machine = machine
        self._frontends: list[FrontEnd] = []
        self._index: dict[Model | None, int] = {None: DRAWS_ONLY}
        self._identities: list[str] = []
        shared: dict[str, int] = {}
        for model in models:
            # Models share a front end only where its fingerprint vouches for the output.
            key = model.fingerprint if model.frontend.cacheable else model.name
            self._index[model] = shared.setdefault(key, len(self._frontends))
            if self._index[model] == len(self._frontends):
                self._frontends.append(model.frontend)
                precision = machine.runtime.precision if model.frontend.has_bf16 else "float32"
                self._identities.append(fingerprint(key, precision, versions(model.frontend)))
        self._worker = Worker([], self._frontends, machine.runtime)
        self._checked: set[int] = set()
        # Failures are never cached, so they are tried again in the next run.
        self._failures: dict[tuple[int, str], str] = {}

    def _place(self, index: int, audio: Degradation | None) -> tuple[Store, str]:
        """The store that holds a front end's results for some audio, and how their keys start."""
        machine, made_with = self._machine, audio.made_with if audio else ""
        store = machine.scratch if audio and not audio.cacheable else machine.store
        if index == DRAWS_ONLY:
            return store, f"drawn/{made_with}/"
        store = store if self._frontends[index].cacheable else machine.scratch
        return store, fingerprint(self._identities[index], made_with) + "/"

    def _stored(self, index: int, audio: Degradation | None, keys: list[str]) -> dict[str, bytes]:
        store, prefix = self._place(index, audio)
        found = store.get(prefix + key for key in keys)
        return {key.removeprefix(prefix): value for key, value in found.items()}

    def work_list(self, needs: Iterable[tuple[Model | None, DegradedClips]]) -> WorkList:
        """List what the cache lacks. A need with no model asks only for the record of the draws."""

        def present(index: int, audio: Degradation, keys: list[str]) -> set[str]:
            failed = (key for key in keys if (index, key) in self._failures)
            return {*self._stored(index, audio, keys), *failed}

        # Results that are looked up need no audio, but the run still records what it drew.
        by_index = (
            (self._index[model if model and model.frontend.listens else None], audio)
            for model, audio in needs
            if not model or model.frontend.listens or audio.chain.steps
        )
        return WorkList.of(by_index, len(self._frontends), present)

    def worker_for(self, work: WorkList) -> Worker:
        """The worker for some work. Its models are loaded now, so that a broken one fails early."""
        self._worker.degradations = work.degradations
        # The machine that sends work to a cluster need not have the workers' device.
        here = Worker([], self._frontends, Runtime()) if self._machine.scheduler else self._worker
        for model, index in self._index.items():
            if model and work.has_work_for(index):
                self._check_once(model, index, here)
        for degradation in work.degradations_in_use():
            degradation.chain.prepare()
        return self._worker

    def _check_once(self, model: Model, index: int, worker: Worker) -> None:
        if index in self._checked:
            return
        self._checked.add(index)
        loaded = worker.loaded(index)
        if loaded.repeat_error() > TOLERANCE[self._machine.runtime.precision]:
            notice(f"'{model.name}' gives different results for the same audio: figures will vary.")
        elif not loaded.batches:
            notice(f"'{model.name}' fails the batch test, so it is run one clip at a time.")

    def compute(self, work: WorkList, advice: str = "") -> None:
        """Fill the cache. If that will take long, a notice says so and gives the `advice`."""
        if not work:
            return
        machine, worker = self._machine, self.worker_for(work)
        if machine.scheduler:
            results = run_on_dask(worker, work.shards(), machine.scheduler)
            at_once = 1
        else:
            results = run_locally(worker, work.shards(), machine.workers)
            at_once = shards_at_once(worker, machine.workers)
        whole = work.audio_seconds
        finished = track(
            results,
            "Degrading and embedding",
            len(work.groups()),
            share=lambda result: result.clip_seconds / whole,
            at_once=at_once,
            advice=f"{_IF_LONG} {advice}",
        )
        busy: Counter[int] = Counter()
        audio: Counter[int] = Counter()
        with closing(results):
            for result in finished:
                self._keep(result)
                busy.update(result.busy_seconds)
                audio.update(result.audio_seconds)
        for index, seconds in busy.items():
            store, prefix = self._place(index, None)
            store.put({f"{prefix}speed": json.dumps(audio[index] / seconds).encode()})

    def _keep(self, result: ShardResult) -> None:
        place = cache(lambda index, row: self._place(index, self._worker.degradations[row]))
        values: dict[Store, dict[str, bytes]] = defaultdict(dict)
        drawn = {(DRAWS_ONLY, key): record for key, record in result.drawn.items()}
        for (index, key), outcome in (drawn | result.outcomes).items():
            if isinstance(outcome, str):
                self._failures[index, key] = outcome
            else:
                store, prefix = place(index, result.degradation_of[key])
                values[store][prefix + key] = outcome
        for store, entries in values.items():
            store.put(entries)

    def _fetched(self, model: Model | None, audio: DegradedClips) -> Iterator[Any]:
        """Each clip's cached bytes, or the reason for its failure. What is missing is computed."""
        for start in range(0, len(audio.clips), _CLIPS_AT_ONCE):
            keys = [audio.key(clip) for clip in audio.clips[start : start + _CLIPS_AT_ONCE]]
            yield from self._values(model, audio, keys)

    def _values(self, model: Model | None, audio: DegradedClips, keys: list[str]) -> list[Any]:
        index = self._index[model]
        for _ in range(_ATTEMPTS):  # Another process may prune the cache in between.
            stored = self._stored(index, audio.degradation, keys)
            if all(key in stored or (index, key) in self._failures for key in keys):
                return [self._failures.get((index, key)) or stored[key] for key in keys]
            # Whoever asks for one condition at a time will come back for the same clips.
            self._worker.keeps_audio_in = self._machine.store.folder
            self.compute(self.work_list([(model, audio)]))
        raise UserError(
            f"The cache '{self._machine.store.folder}' keeps losing entries. Choose another."
        )

    def load(self, model: Model, audio: DegradedClips) -> list[Outcome]:
        """For each clip, its rows of features, or the reason why there are none."""
        if model.frontend.listens:
            return [v if isinstance(v, str) else unpacked(v) for v in self._fetched(model, audio)]
        index, keys = self._index[model], audio.content_keys()
        found = self._worker.loaded(index)(Batch(np.empty((len(keys), 0), np.float32), keys))
        self._failures |= {
            (index, k): v for k, v in zip(keys, found, strict=True) if isinstance(v, str)
        }
        return found

    def drawn(self, audio: DegradedClips) -> Iterable[list[Drawn]]:
        """What was drawn and measured for each clip, step by step."""
        if not audio.chain.steps:
            return ([] for _ in audio.clips)
        return (json.loads(record.decode()) for record in self._fetched(None, audio))

    def enhancements(self, audio: DegradedClips) -> list[Enhancement]:
        """For each clip of enhanced audio, what the enhancer did to it."""
        return [Enhancement(**json.loads(record)) for record in self._fetched(None, audio)]

    def failures(self, model: Model, audio: DegradedClips) -> dict[int, str]:
        """The reason for each of the clips on which the model has failed."""
        if not self._failures:
            return {}
        index = self._index[model]
        found = ((clip, self._failures.get((index, audio.key(clip)))) for clip in audio.clips)
        return {clip: reason for clip, reason in found if reason}

    def speed(self, model: Model) -> float | None:
        """Seconds of audio that one worker put through the model per second, when it last ran."""
        stored = self._stored(self._index[model], None, ["speed"])
        return json.loads(stored.get("speed", b"null"))
