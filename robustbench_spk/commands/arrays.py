"""Degrade or embed one array of samples, as a notebook does."""

import os
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import array_fingerprint
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples
from robustbench_spk.core.specs import Source
from robustbench_spk.core.store import Store
from robustbench_spk.dsp.audio import as_float, resample
from robustbench_spk.dsp.sample_scale import scale_fault
from robustbench_spk.extraction.versions import Degradation
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.models.specs import build_model
from robustbench_spk.perturb.base import Audio, Drawn, SnrReference
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.perturb.profiles import is_path
from robustbench_spk.perturb.spec import refuse_trial_terms, terms
from robustbench_spk.study.stress import StudyStress
from robustbench_spk.study.study import Study


def _mono(samples: ArrayLike, rate: int) -> Samples:
    """One channel of float32. Integers are taken as PCM, and scaled to -1..1."""
    array = np.squeeze(as_float(samples, rate))
    if array.ndim != 1 or not len(array):
        raise UserError(f"`samples` must be one channel, not an array of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise UserError("`samples` holds NaN or infinity.")
    if fault := scale_fault(array):
        raise UserError(f"`samples` is {fault}.")
    return array


def degrade(
    samples: ArrayLike, rate: int, spec: str, seed: int, clip_id: str | None, **settings: Any
) -> tuple[Samples, list[Drawn]]:
    given, study = _mono(samples, rate), Study(data="", stress=spec, seed=seed, **settings)
    if np.ptp(given) == 0:
        raise UserError("`samples` is silent, so no level can refer to it.")
    store = Store.at(study.cache)
    if "babble" in settings or _names_a_file(spec):  # The user's files may change between calls.
        chain = _chain(study, store)
    else:
        chain = _shipped_chain(spec, seed, study.snr_reference, store, tuple(os.environ.items()))
    audio = Audio.clean(resample(given, rate, SAMPLE_RATE), rate)
    name = array_fingerprint([given]) if clip_id is None else clip_id
    degraded, drawn = Degradation(chain, seed, "test").apply(audio, name)
    result = resample(degraded, SAMPLE_RATE, rate)
    if len(degraded) == len(audio.samples):  # Resampling twice may gain or lose a sample.
        result = np.pad(result, (0, max(0, len(given) - len(result))))[: len(given)]
    return result, drawn


def _names_a_file(spec: str) -> bool:
    if ":" not in spec or os.path.isfile(spec):  # It is a suite.
        return True
    return any(is_path(term.family, term.kind) for term in terms(spec))


def _chain(study: Study, store: Store) -> Chain:
    stress = StudyStress(study, store)
    refuse_trial_terms(stress.expanded.specs)
    if len(stress.conditions) > 2:
        (spec,) = study.stress
        raise UserError(f"'{spec}' must be one chain with one level each, as in noise:white@10.")
    chain = stress.conditions[-1].test
    chain.prepare_for_one()
    return chain


@lru_cache(maxsize=32)
def _shipped_chain(
    spec: str, seed: int, reference: SnrReference | None, store: Store, environment: object
) -> Chain:
    """A chain that a loop over clips builds once. The environment may name its recordings."""
    return _chain(Study(data="", stress=spec, seed=seed, snr_reference=reference), store)


class Embedder:
    """A loaded model: call it with samples and their rate to get an embedding of shape (size,)."""

    def __init__(self, source: Source, device: str) -> None:
        model = build_model(source)
        if not (model.frontend.embeds and model.frontend.listens):
            raise UserError(
                f"'{model.name}' computes no embedding from audio. Use it with `evaluate`."
            )
        self.__name__, self.card = model.name, model.card
        self._extract = Guarded(model.frontend, Runtime(resolve_device(device)))

    def __call__(self, samples: ArrayLike, rate: int) -> Floats:
        waveform = resample(_mono(samples, rate), rate, SAMPLE_RATE)
        if isinstance(outcome := self._extract(Batch(waveform[None]))[0], str):
            raise UserError(f"'{self.__name__}' fails on these samples: {outcome}")
        return outcome[0]

    def __repr__(self) -> str:
        return f"Embedder('{self.__name__}')"
