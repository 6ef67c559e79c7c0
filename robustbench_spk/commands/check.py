"""`check`: the faults in a model or a corpus that spoil a benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.progress import track
from robustbench_spk.core.records import SAMPLE_RATE, Corpus
from robustbench_spk.core.specs import Source
from robustbench_spk.core.spelling import printable
from robustbench_spk.core.store import Store
from robustbench_spk.data.dataset import inspected, originals_of
from robustbench_spk.data.trial_maker import make_trials
from robustbench_spk.dsp.audio import read
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import TOLERANCE, Guarded, probe_signals
from robustbench_spk.metrics.support import chance_warning
from robustbench_spk.models.model import Model
from robustbench_spk.models.specs import build_model
from robustbench_spk.study import datasets
from robustbench_spk.study.study import Study
from robustbench_spk.training.validation import cosine_eer_pct

_SPEAKERS, _CLIPS_EACH = 30, 4


@dataclass(frozen=True)
class Finding:
    """The result of one check. A run copes with what gets a warning; a failure would spoil it."""

    subject: str
    status: Literal["ok", "warning", "failed"]
    detail: str


def check(settings: Mapping[str, Any]) -> list[Finding]:
    """Check a model, a corpus or both. `settings` are named like the arguments of `api.check`."""
    has_data = settings.get("data") is not None
    study = Study(**{**settings, **({} if has_data else {"data": "demo:test"})})
    if not has_data and not study.model:
        raise UserError("Nothing to check. Add --model NAME, --data PATH or both.")
    corpus = datasets.read(study, study.data)
    findings = list(_check_data(corpus, study)) if has_data else []
    models: tuple[Source, ...] = study.model  # type: ignore[assignment]
    return findings + [f for model in models for f in _check_model(model, corpus, study)]


def _check_data(corpus: Corpus, study: Study) -> Iterator[Finding]:
    _, facts = inspected(corpus, Store.at(study.cache), study.channel)
    inspections = list(zip(corpus.clips, facts, strict=True))
    usable = [(clip, found) for clip, found in inspections if not found.problem]
    sizes = Counter(clip.speaker for clip in corpus.clips).values()
    yield Finding("speakers", "ok", f"{len(sizes)}, with {min(sizes)} to {max(sizes)} clips each")
    if (unlabelled := corpus.unlabelled.sum()) > 1:
        detail = f"{unlabelled} clips are their own speaker, so a run needs --trials"
        yield Finding("unknown speakers", "warning", detail)
    yield Finding("clips", "ok", f"{len(corpus.clips)}" + ", synthetic" * corpus.synthetic)
    for column in ("gender", "language"):
        labels = {(clip.speaker, clip.label(column) or "unknown") for clip in corpus.clips}
        yield Finding(f"speakers by {column}", "ok", _counted(label for _, label in labels))
    if usable:
        seconds = [found.seconds for _, found in usable]
        lengths = f"in clips of {min(seconds):.1f} to {max(seconds):.1f} s"
        yield Finding("hours", "ok", f"{sum(seconds) / 3600:.3f}, {lengths}")
        yield Finding("sample rates", "ok", _counted((found.rate for _, found in usable), " Hz"))
    copies = defaultdict(list)
    for (clip, _), original in zip(usable, originals_of(usable), strict=True):
        copies[original].append(clip)
    repeated = [group for group in copies.values() if len(group) > 1]
    for group in repeated:
        one_speaker = len({clip.speaker for clip in group}) == 1
        detail = some([clip.id for clip in group]) + ", under different speakers" * (
            not one_speaker
        )
        yield Finding("duplicates", "warning" if one_speaker else "failed", detail)
    if not repeated:
        yield Finding("duplicates", "ok", "none")
    for clip, found in inspections:
        if found.problem:
            file = printable(str(clip.audio.path))
            yield Finding("unusable", "failed", f"{file}: {found.problem}")
    if len(usable) == len(facts):
        yield Finding("unusable", "ok", "none")


def _counted(values: Iterable[Any], unit: str = "") -> str:
    return ", ".join(f"{value}{unit}: {count}" for value, count in sorted(Counter(values).items()))


def _check_model(source: Source, corpus: Corpus, study: Study) -> Iterator[Finding]:
    model = build_model(source)
    if not model.frontend.listens:
        raise UserError(
            "Results computed elsewhere cannot be checked here; `run` checks their ids."
        )
    loaded = Guarded(model.frontend, Runtime(resolve_device(study.device)))
    if (error := loaded.repeat_error()) > TOLERANCE["float32"]:
        yield Finding("repeated calls", "failed", f"results differ by {error:.2g} of their size")
    else:
        yield Finding("repeated calls", "ok", "the same result")
    if loaded.batches:
        yield Finding("batching", "ok", "a clip gives the same result alone and in a batch")
    else:
        yield Finding(
            "batching", "warning", "fails or differs in a batch, so it is run one clip at a time"
        )
    awkward = {
        "a clip of 0.5 s": probe_signals(0.5)[:1],
        "a clip of 0.05 s": probe_signals(0.05)[:1],
        "a silent clip": np.zeros((1, SAMPLE_RATE), dtype=np.float32),
    }
    for subject, samples in awkward.items():
        if isinstance(outcome := loaded(Batch(samples))[0], str):
            yield Finding(subject, "warning", f"{outcome}; its target trials would be misses")
        else:
            yield Finding(subject, "ok", "a finite result")
    if model.frontend.embeds:
        yield _clean_eer(model, loaded, corpus, study)


def _clean_eer(model: Model, loaded: Guarded, corpus: Corpus, study: Study) -> Finding:
    own = defaultdict(list)
    for clip in corpus.clips:
        own[clip.speaker].append(clip)
    fullest = sorted(own.values(), key=lambda clips: -min(len(clips), _CLIPS_EACH))[:_SPEAKERS]
    sample = (c for clips in fullest for c in clips[:: max(1, len(clips) // _CLIPS_EACH)])
    data = datasets.usable(study.changed(skip_unusable=True), Corpus(corpus.name, tuple(sample)))
    try:
        datasets.refuse_training_data(model, data, "test")
    except UserError as overlap:
        return Finding("clean EER", "failed", overlap.message)
    trials, clips = make_trials(data.corpus, data.originals, 0, 20_000), data.corpus.clips
    outcomes = [
        loaded(Batch(read(c.audio)[None]))[0] for c in track(clips, "Embedding", len(clips))
    ]
    if failures := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        return Finding(
            "clean EER", "failed", f"fails on {len(failures)} of {len(clips)} clips: {failures[0]}"
        )
    if len({np.shape(outcome) for outcome in outcomes}) > 1:
        return Finding("clean EER", "failed", "the embedding's size changes from clip to clip")
    eer = cosine_eer_pct(np.concatenate(outcomes), trials)
    detail = f"about {eer:.0f} % on {len(clips)} {'synthetic ' * corpus.synthetic}clips"
    if warning := chance_warning(eer):
        return Finding("clean EER", "failed", f"{detail}. {warning}")
    return Finding("clean EER", "ok", detail)
