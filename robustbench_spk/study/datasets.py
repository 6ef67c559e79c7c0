"""Load a study's data sets, and refuse those that overlap."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Clip, Corpus, Trials
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.dataset import Dataset, checked
from robustbench_spk.data.rows import filtered
from robustbench_spk.data.trial_lists import read_trial_list, tied
from robustbench_spk.models.model import Model
from robustbench_spk.study.study import Study

_File = str | os.PathLike[str] | None


def read(study: Study, source: Any) -> Corpus:
    """The corpus that a path or a data frame holds."""
    return load_corpus(source, Store.at(study.cache).folder)


def usable(study: Study, corpus: Corpus) -> Dataset:
    """The corpus with its audio checked, under the study's --channel and --skip-unusable."""
    return checked(corpus, Store.at(study.cache), study.skip_unusable, study.channel)


def evaluation_set(
    study: Study,
    source: Any,
    trial_list: _File,
    enrolment_map: _File = None,
    sample: Callable[[Corpus, Trials | None], tuple[Corpus, Trials | None]] | None = None,
) -> tuple[Dataset, Trials | None]:
    """A data set and its listed trials. With a list, the data set is the clips that it uses.

    `sample` narrows both before any audio is read.
    """
    corpus, trials = read(study, source), None
    if trial_list is not None:
        path, members = Path(trial_list), Path(enrolment_map) if enrolment_map else None
        trials, named = tied(path, read_trial_list(path), corpus, members)
        corpus = Corpus(named.name, tuple(named.clips[clip] for clip in trials.used_clips))
        trials = _moved(trials, named, corpus)
    if sample:
        corpus, trials = sample(corpus, trials)
    data = usable(study, corpus)
    if trials is None:
        return data, None
    listed = len(trials.target)
    trials = _moved(trials, corpus, data.corpus)
    if data.left_out:
        lost = listed - len(trials.target)
        notice(f"That leaves out {lost} of {listed} trials, for every system alike.")
        if trials.target.all() or not trials.target.any():
            raise UserError("Without the unusable clips, no targets or no non-targets are left.")
    _mention_copies(data, trials)
    return data, trials


def _moved(trials: Trials, source: Corpus, part: Corpus) -> Trials:
    position = {clip.id: index for index, clip in enumerate(part.clips)}
    return trials.moved(np.array([position.get(clip.id, -1) for clip in source.clips]))


def _mention_copies(data: Dataset, trials: Trials) -> None:
    if len(set(data.originals)) == len(data.originals):
        return
    pairs = zip(trials.enrol[trials.target], trials.tested(trials.target), strict=True)
    original = data.originals
    if copies := sum(
        any(clip != test and original[clip] == original[test] for clip in trials.enrol_clips[own])
        for own, test in pairs
    ):
        notice(f"{copies} trials test a clip against a copy of itself. They are scored as listed.")


def training_set(study: Study, sources: Sequence[Any], where: Sequence[str]) -> Dataset:
    """Several corpora as one, with only the rows that meet every filter in `where`."""
    corpora = [read(study, source) for source in sources]
    clips: dict[str, Clip] = {}
    for clip in (clip for corpus in corpora for clip in corpus.clips):
        if clips.setdefault(clip.id, clip) != clip:
            raise UserError(
                f"Two training sets both have a clip '{clip.id}'. Give them their own ids."
            )
    merged = Corpus(" and ".join(corpus.name for corpus in corpora), tuple(clips.values()))
    return usable(study, filtered(merged, where))


def refuse_overlap(first: Dataset, second: Dataset, roles: str, remedy: str) -> None:
    """Refuse data sets that share a speaker's label, or audio under any name."""
    known = {speaker.casefold() for speaker in second.corpus.speakers}
    heard = set(second.samples_digests)
    speakers = [speaker for speaker in first.corpus.speakers if speaker.casefold() in known]
    copied = [digest in heard for digest in first.samples_digests]
    _refuse_shared(first, speakers, copied, roles, remedy)


def refuse_training_data(model: Model, data: Dataset, role: str) -> None:
    """Refuse to evaluate a model on the audio or the speakers that it was trained on."""
    _refuse_shared(
        data,
        model.trained_on.known_speakers(data.corpus.clips),
        model.trained_on.trained_on(data.digests),
        f"training data of '{model.name}' and the {role}",
        "A model must be judged on speakers that it has never heard.",
    )


def _refuse_shared(
    data: Dataset, speakers: list[str], copied: list[bool], roles: str, remedy: str
) -> None:
    if speakers:
        raise UserError(
            f"The {roles} data overlap in {len(speakers)} speakers: {some(speakers)}. {remedy} If "
            "they are different people, give them different names."
        )
    if copies := [clip.id for clip, copy in zip(data.corpus.clips, copied, strict=True) if copy]:
        raise UserError(f"The {roles} data overlap in their audio: {some(copies)}. {remedy}")
