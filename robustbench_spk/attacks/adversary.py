"""Attacked test clips, as 16-bit files that the ordinary path reads like any others."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from robustbench_spk.attacks.attacked_trials import Networks, TrialAttacker
from robustbench_spk.attacks.methods import milder_levels
from robustbench_spk.attacks.objective import timed_gradient
from robustbench_spk.attacks.outcome import AttackOutcome
from robustbench_spk.attacks.planning import AttackPlan
from robustbench_spk.conditions.attack import Attack
from robustbench_spk.conditions.conditions import Condition
from robustbench_spk.core.devices import resolve_device, torch_threads
from robustbench_spk.core.progress import cores, notice, track
from robustbench_spk.core.records import AudioRef, Corpus, Floats, Indices
from robustbench_spk.core.scratch import scratch_folder
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.dsp.inspection import inspect_audio
from robustbench_spk.extraction.features import Machine
from robustbench_spk.models.fitted import FittedBackend
from robustbench_spk.models.model import Model
from robustbench_spk.models.system import System

_LONG_MINUTES = 5


ScoresOf = Callable[[Indices, Dataset], tuple[Floats, dict[str, str]]]
"""The (repeats, trials) scores of some trials on these test clips, and why any clip failed."""


class Adversary:
    """Makes a plan's attacks. `fitted` gives a system's back end."""

    def __init__(
        self, plan: AttackPlan, machine: Machine, fitted: Callable[[System], FittedBackend]
    ) -> None:
        self._plan, self._machine, self._fitted = plan, machine, fitted
        device = resolve_device(machine.runtime.device)
        self._workers = (machine.workers or cores()) if device == "cpu" else 1
        self._networks = cache(lambda model: Networks(model, device))

    def check(self) -> None:
        """Refuse a model whose gradient is of no use, and say if the attacks will take long."""
        if (minutes := self.core_seconds() / self._workers / 60) > _LONG_MINUTES:
            notice(
                f"The attacks will take about {minutes:.0f} minutes, unless they are cached. Fewer "
                "--attack-trials, or only milder levels, take less."
            )

    def core_seconds(self) -> float:
        """Roughly what all attacks cost from a cold cache, by timing one gradient of each model."""
        plan, steps = self._plan, defaultdict[Model, dict[object, int]](dict)
        for condition, system in product(plan.conditions, plan.systems):
            attack = cast(Attack, condition.attack)
            surrogate = plan.knowledge(system, condition).surrogate
            for snr_db in (*milder_levels(attack.method, attack.level.low), attack.level.low):
                # Embedding the enrolment, the result and its control costs about two more steps.
                steps[surrogate.model][surrogate.name, attack.identity, snr_db] = attack.steps + 2
        seconds = np.array(plan.data.seconds)[plan.trials.tested(plan.sample)].sum()
        return sum(seconds * self._step_cost(model) * sum(n.values()) for model, n in steps.items())

    def _step_cost(self, model: Model) -> float:
        """Seconds for each second of audio."""
        with self._networks(model).borrowed() as embed, torch_threads(1):
            return timed_gradient(embed, model.name)

    def outcome(self, system: System, condition: Condition, scores_of: ScoresOf) -> AttackOutcome:
        """Attack the sample of trials, and score it under the attack, its control and neither."""
        plan, attacker = self._plan, self._attacker(system, condition)
        sample, label = np.flatnonzero(plan.sample), f"{condition.label} on {system.label}"
        plain = scores_of(sample, plan.data)[0]
        attacked, control, unattacked = np.full((3, len(plain), len(plan.sample)), np.nan)
        unattacked[:, sample] = plain
        snr_db, missed, failures = np.full(len(plan.sample), np.nan), 0, dict[str, str]()
        # A clip may be in one trial of each kind, and is then attacked in two ways.
        for trials in (sample[plan.trials.target[sample]], sample[~plan.trials.target[sample]]):
            with self._written(attacker, trials, label, as_control=False) as (data, reached):
                attacked[:, trials], failed = scores_of(trials, data)
            with self._written(attacker, trials, label, as_control=True) as (data, _):
                control[:, trials] = scores_of(trials, data)[0]
            snr_db[trials] = np.array(reached, dtype=float)
            missed, failures = missed + reached.count(None), failures | failed
        return AttackOutcome(attacked, control, unattacked, snr_db, missed, failures)

    def _attacker(self, system: System, condition: Condition) -> TrialAttacker:
        machine, attack = self._machine, cast(Attack, condition.attack)
        surrogate = self._plan.knowledge(system, condition).surrogate
        networks, backend = self._networks(surrogate.model), self._fitted(surrogate)
        store = machine.store if surrogate.model.frontend.cacheable else machine.scratch
        return TrialAttacker(self._plan, attack, networks, backend, store)

    @contextmanager
    def _written(
        self, attacker: TrialAttacker, trials: Indices, label: str, as_control: bool
    ) -> Iterator[tuple[Dataset, list[float | None]]]:
        """The test data with the trials' clips replaced, and what `write` gave for each.

        The files last as long as the block. Ids stay, so that later steps of a chain draw what they
        would without the attack.
        """
        data, write = self._plan.data, partial(attacker.write, as_control=as_control)
        with scratch_folder() as folder:
            files = [folder / f"{trial}.wav" for trial in trials]
            # Each trial is computed on one core, so that no sum depends on their number.
            with threadpool_limits(1), torch_threads(1), ThreadPoolExecutor(self._workers) as pool:
                reached = list(track(pool.map(write, trials, files), label, len(files)))
            refs = [AudioRef(file) for file in files]
            clips, digests = list(data.corpus.clips), list(data.digests)
            facts = inspect_audio(refs, self._machine.scratch)
            for clip, ref, fact in zip(self._plan.trials.tested(trials), refs, facts, strict=True):
                clips[clip], digests[clip] = replace(clips[clip], audio=ref), fact.digest
            corpus = Corpus(data.corpus.name, tuple(clips))
            yield replace(data, corpus=corpus, digests=digests), reached
