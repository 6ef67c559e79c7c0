"""Features through the cache: compute what it lacks, and read back one view at a time."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice, track
from robustbench_spk.core.store import Store
from robustbench_spk.frontends.base import Runtime
from robustbench_spk.frontends.guarded import TOLERANCE, Outcome
from robustbench_spk.perturb.base import Drawn
from robustbench_spk.runner.backlog import Backlog, Need
from robustbench_spk.runner.executors import run_locally, run_on_dask
from robustbench_spk.runner.plan import Plan
from robustbench_spk.runner.shards import Done, Workshop, unpacked
from robustbench_spk.runner.views import View


class Features:
    """`scratch` lasts for one run, and takes the results that may not be kept longer."""

    def __init__(self, plan: Plan, scratch: Store) -> None:
        self._plan, self._scratch = plan, scratch
        # Models share a front end only where its fingerprint vouches for the output.
        keys = {
            name: model.frontend.fingerprint + ("" if model.frontend.cacheable else name)
            for name, model in plan.models.items()
        }
        distinct = {keys[name]: model.frontend for name, model in plan.models.items()}
        self._keys, self.frontends = list(distinct), list(distinct.values())
        self._index = {name: self._keys.index(key) for name, key in keys.items()}
        # A failure may be one of memory or of the machine, so it is tried again in the next run.
        self._failures: dict[tuple[int, str], str] = {}

    def _place(self, index: int) -> tuple[Store, str]:
        frontend = self.frontends[index]
        precision = self._plan.study.precision if frontend.has_bf16 else "float32"
        store = self._plan.store if frontend.cacheable else self._scratch
        return store, f"{self._keys[index]}/{precision}/"

    def _stored(self, index: int, keys: list[str]) -> dict[str, bytes]:
        store, prefix = self._place(index)
        found = store.get(prefix + key for key in keys)
        return {key.removeprefix(prefix): value for key, value in found.items()}

    def backlog(self, needs: Iterable[Need] | None = None) -> Backlog:
        """By default, for all that the plan needs."""
        if needs is None:
            needs = (
                (self._index[name], v) for name in self._plan.models for v in self._plan.views(name)
            )

        def present(index: int, keys: list[str]) -> set[str]:
            return {*self._stored(index, keys), *(k for k in keys if (index, k) in self._failures)}

        return Backlog.of(needs, len(self.frontends), present)

    def workshop(self, backlog: Backlog) -> Workshop:
        """Loads the models that have work, so that a broken one stops the run at once."""
        study = self._plan.study
        workshop = Workshop(
            backlog.hearings, self.frontends, Runtime(study.device, study.precision)
        )
        # The machine that sends work to a cluster need not have the workers' device.
        here = Workshop([], self.frontends, Runtime()) if study.scheduler else workshop
        for name, index in self._index.items():
            if index in backlog.used(axis=1) and self.frontends[index].listens:
                loaded = here.loaded(index)
                if loaded.repeat_error() > TOLERANCE[study.precision]:
                    notice(
                        f"'{name}' gives different results for the same audio: its "
                        "figures will vary."
                    )
                elif not loaded.batches:
                    notice(f"'{name}' fails the batch test, so it is run one clip at a time.")
        for index in backlog.used(axis=0):
            backlog.hearings[index].chain.prepare()
        return workshop

    def compute(self, backlog: Backlog) -> None:
        if not backlog.size:
            return
        study, workshop = self._plan.study, self.workshop(backlog)
        if study.scheduler:
            results = run_on_dask(workshop, backlog.shards(), study.scheduler)
        else:
            results = run_locally(workshop, backlog.shards(), study.workers)
        busy: dict[int, float] = defaultdict(float)
        audio: dict[int, float] = defaultdict(float)
        with closing(results):  # type: ignore[type-var]
            for done in track(results, "Degrading and embedding", len(backlog.groups())):
                self._keep(done)
                for index, seconds in done.busy_seconds.items():
                    busy[index] += seconds
                    audio[index] += done.audio_seconds[index]
        for index, seconds in busy.items():
            if self.frontends[index].listens:
                store, prefix = self._place(index)
                store.put({f"{prefix}speed": json.dumps(audio[index] / seconds).encode()})

    def _keep(self, done: Done) -> None:
        values = defaultdict(
            dict, {self._plan.store: {f"drawn/{k}": v for k, v in done.drawn.items()}}
        )
        for (index, key), outcome in done.outcomes.items():
            if isinstance(outcome, str):
                self._failures[index, key] = outcome
            else:
                store, prefix = self._place(index)
                values[store][prefix + key] = outcome
        for store, entries in values.items():
            store.put(entries)

    def load(self, model_name: str, view: View) -> list[Outcome]:
        index, keys = self._index[model_name], view.keys()
        for _ in range(3):
            stored = self._stored(index, keys)
            if all(key in stored or (index, key) in self._failures for key in keys):
                return [self._failures.get((index, key)) or unpacked(stored[key]) for key in keys]
            self.compute(self.backlog([(index, view)]))  # Pruned or damaged meanwhile.
        raise UserError(
            f"The cache '{self._plan.store.folder}' keeps losing entries. Choose another."
        )

    def failures(self, model_name: str, view: View) -> dict[int, str]:
        """The reason for each clip of the view on which the model failed."""
        index = self._index[model_name]
        found = (
            (c, self._failures.get((index, view.key(c)))) for c in view.clips if self._failures
        )
        return {clip: reason for clip, reason in found if reason}

    def drawn(self, view: View) -> list[list[Drawn]]:
        """What was drawn and measured for each clip, step by step."""
        if not view.hearing.chain.steps:
            return [[] for _ in view.clips]
        keys = [f"drawn/{key}" for key in view.keys()]  # noqa: SIM118
        stored = self._plan.store.get(keys)
        if lost := [clip for clip, key in zip(view.clips, keys, strict=True) if key not in stored]:
            self.compute(
                Backlog.of([(0, replace(view, clips=lost))], len(self.frontends), lambda *_: set())
            )
            stored = self._plan.store.get(keys)
        return [json.loads(stored[key]) for key in keys]

    def speed(self, model_name: str) -> float | None:
        """Seconds of audio that one worker put through the model per second, when it last ran."""
        return json.loads(self._stored(self._index[model_name], ["speed"]).get("speed", b"null"))
