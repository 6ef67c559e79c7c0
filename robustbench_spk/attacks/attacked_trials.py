"""One attack on one trial after another, through the cache."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from robustbench_spk.attacks import methods
from robustbench_spk.attacks.methods import Victim
from robustbench_spk.attacks.objective import NoGradient, Objective, no_gradient
from robustbench_spk.attacks.planning import AttackPlan
from robustbench_spk.conditions.attack import Attack
from robustbench_spk.core.devices import repeatable_gradients
from robustbench_spk.core.errors import machine_faults_refused, refuse_machine_fault
from robustbench_spk.core.fingerprints import check_unchanged, fingerprint, generator
from robustbench_spk.core.records import SAMPLE_RATE, Indices
from robustbench_spk.core.store import Arrays, Store
from robustbench_spk.dsp.audio import read_native
from robustbench_spk.extraction.versions import clean_audio
from robustbench_spk.frontends.base import Differentiable, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.models.fitted import FittedBackend
from robustbench_spk.models.model import Model
from robustbench_spk.perturb.native import FULL_SCALE, as_16_bit


class Networks:
    """Copies of a model's differentiable form, one for each thread that needs it at a time."""

    def __init__(self, model: Model, device: str) -> None:
        if device != "cpu":  # Some modules work only on the CPU.
            device = Guarded(model.frontend, Runtime(device)).device
        self.model, self._device = model, device
        self._idle: list[Differentiable] = []
        self._lock = threading.Lock()

    @contextmanager
    def borrowed(self) -> Iterator[Differentiable]:
        with self._lock:
            if not self._idle:
                with machine_faults_refused():
                    self._idle.append(self.model.frontend.differentiable(self._device))
                check_unchanged(self.model.frontend.files)
            network = self._idle.pop()
        try:
            # cuDNN's recurrent layers give no gradient in eval mode.
            with repeatable_gradients(self._device, cudnn=False):
                yield network
        finally:
            self._idle.append(network)


class _NoAttack(Exception):
    """The attacker's model cannot take a trial's clips."""


@dataclass(frozen=True)
class TrialAttacker:
    """Makes an attack for one model and one fitted back end."""

    plan: AttackPlan
    attack: Attack
    networks: Networks
    backend: FittedBackend
    store: Store

    def write(self, trial: int, file: Path, as_control: bool) -> float | None:
        """Write the trial's test clip under attack, and return the SNR that was reached.

        That is NaN if no change did harm, and None if the attacker's model failed. In both cases
        the clip is written as it was.
        """
        trials, data = self.plan.trials, self.plan.data
        clip = int(trials.tested(trial))
        audio = clean_audio(data, clip)
        # A narrow-band clip is attacked at its own rate, since its channel carries no more.
        rate = min(audio.file_rate, SAMPLE_RATE)
        narrow = rate < SAMPLE_RATE
        samples = read_native(data.corpus.clips[clip].audio)[0] if narrow else audio.samples
        victim = Victim(
            as_16_bit(samples).astype(np.int32),
            audio.speech.power(self.attack.reference) * FULL_SCALE**2,
            bool(trials.target[trial]),
        )
        try:
            change = self._strongest(trial, victim, rate)
        except _NoAttack:
            wavfile.write(file, rate, victim.samples.astype(np.int16))
            return None
        if as_control:
            rng = generator("attack control", self.plan.seed, data.corpus.clips[clip].id)
            change = methods.control(victim, change, rng)
        wavfile.write(file, rate, (victim.samples + change).astype(np.int16))
        return victim.snr_db(change)

    def _strongest(self, trial: int, victim: Victim, rate: int) -> Indices:
        level = self.attack.level.low
        levels = [*methods.milder_levels(self.attack.method, level), level]
        found = [self._at_level(trial, victim, rate, each) for each in levels]
        return max(found, key=lambda each: each["harm"][0])["change"].astype(np.int32)

    def _at_level(self, trial: int, victim: Victim, rate: int, snr_db: float) -> Arrays:
        trials, data, attack = self.plan.trials, self.plan.data, self.attack
        enrolled = trials.enrol_clips[trials.enrol[trial]]
        clips = [data.digests[clip] for clip in (*enrolled, trials.tested(trial))]
        # Two pieces of code may share a fingerprint and still differ.
        model = self.networks.model
        network = model.fingerprint if model.frontend.cacheable else model.name
        attacker = [network, self.backend.key]
        key = fingerprint("attack", attack.identity, snr_db, attacker, clips, victim.target)

        def compute() -> Arrays:
            enrolment = [clean_audio(data, clip).samples for clip in enrolled]
            with self.networks.borrowed() as embed:
                try:
                    objective = Objective(embed, self.backend, enrolment, rate)
                    rng = generator("rounding", clips)
                    change, harm = methods.attack(objective, victim, snr_db, attack.steps, rng)
                except NoGradient as error:
                    name = data.corpus.clips[trials.tested(trial)].id
                    raise no_gradient(model.name, f"on the clip '{name}', {error}") from error
                except Exception as error:
                    refuse_machine_fault(error)
                    raise _NoAttack from error
            if not np.isfinite(harm):
                raise _NoAttack
            smallest = np.min_scalar_type(-1 - np.abs(change).max())
            return {"change": change.astype(smallest), "harm": np.array([harm])}

        return self.store.remembered_arrays(key, compute)
