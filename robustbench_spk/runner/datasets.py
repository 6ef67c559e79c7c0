"""Corpora whose audio has been hashed and found usable, and the guard against overlap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Clip, Corpus, Trials
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.rows import filtered
from robustbench_spk.data.trial_lists import load_trials
from robustbench_spk.dsp.inspection import AudioFacts, inspect_audio, refuse_unusable

DEFAULT_BABBLE = "demo:train"


@dataclass(frozen=True, eq=False)
class Dataset:
    """`left_out` gives the problem of each unusable clip that the user chose to skip."""

    corpus: Corpus
    digests: list[str]
    seconds: list[float]
    left_out: dict[str, str]

    @cached_property
    def fingerprint(self) -> str:
        clips = self.corpus.clips
        return fingerprint([c.id for c in clips], self.digests, self.corpus.speaker_index.tolist())

    @cached_property
    def labels_fingerprint(self) -> str:
        return fingerprint([(clip.speaker, clip.labels) for clip in self.corpus.clips])

    def trials_fingerprint(self, trials: Trials) -> str:
        """The same for the same pairs of clips, in any order and under any names."""
        enrolments = sorted(set(trials.enrol_clips))
        position = {clips: index for index, clips in enumerate(enrolments)}
        enrol = np.array([position[clips] for clips in trials.enrol_clips], dtype=np.int64)
        pairs = enrol[trials.enrol] * len(self.digests) + trials.test_clips[trials.test]
        return fingerprint(enrolments, sha256(np.sort(pairs).astype("<i8").data).hexdigest())


def _with_disputes(corpus: Corpus, facts: Sequence[AudioFacts]) -> list[AudioFacts]:
    """The same audio cannot be two speakers'."""
    speakers = defaultdict(set)
    for clip, found in zip(corpus.clips, facts, strict=True):
        speakers[found.digest].add(clip.speaker)
    return [
        replace(found, problem=f"the same audio for the speakers {some(sorted(owners))}")
        if len(owners := speakers[found.digest]) > 1 and not found.problem
        else found
        for found in facts
    ]


def checked(corpus: Corpus, store: Store, skip_unusable: bool) -> Dataset:
    refs = [clip.audio for clip in corpus.clips]
    facts = _with_disputes(corpus, inspect_audio(refs, store))
    if not skip_unusable or all(found.problem for found in facts):
        refuse_unusable(refs, facts, "Repair them, or leave them out with --skip-unusable.")
    pairs = list(zip(corpus.clips, facts, strict=True))
    left_out = {clip.id: found.problem for clip, found in pairs if found.problem}
    if left_out:
        notice(
            f"Leaving out {len(left_out)} unusable clips of '{corpus.name}': "
            f"{some(list(left_out))}."
        )
    usable = [(clip, found) for clip, found in pairs if not found.problem]
    return Dataset(
        Corpus(corpus.name, tuple(clip for clip, _ in usable)),
        [found.digest for _, found in usable],
        [found.seconds for _, found in usable],
        left_out,
    )


def evaluation_set(
    source: str, trial_list: str | None, enrolment_map: str | None, store: Store, skip: bool
) -> tuple[Dataset, Trials | None]:
    """With a trial list, the data set is the clips that the list uses."""
    corpus = load_corpus(source, store.folder)
    if trial_list is None:
        return checked(corpus, store, skip), None
    trials = load_trials(Path(trial_list), corpus, Path(enrolment_map) if enrolment_map else None)
    used = {*trials.enrolled_clips, *trials.test_clips.tolist()}
    data = checked(Corpus(corpus.name, tuple(corpus.clips[clip] for clip in used)), store, skip)
    position = {clip.id: index for index, clip in enumerate(data.corpus.clips)}
    moved = np.array([position.get(clip.id, -1) for clip in corpus.clips])
    enrol_clips = [
        tuple(int(moved[c]) for c in clips if moved[c] >= 0) for clips in trials.enrol_clips
    ]
    trials = replace(trials, enrol_clips=enrol_clips, test_clips=moved[trials.test_clips])
    if data.left_out:
        enrolled = np.array([bool(clips) for clips in enrol_clips])
        kept = enrolled[trials.enrol] & (trials.test_clips >= 0)[trials.test]
        notice(f"That leaves out {(~kept).sum()} of {len(kept)} trials, for every system alike.")
        trials = trials.where(kept)
        if trials.target.all() or not trials.target.any():
            raise UserError("Without the unusable clips, no targets or no non-targets are left.")
    return data, trials


def training_set(sources: Sequence[str], where: Sequence[str], store: Store, skip: bool) -> Dataset:
    corpora = [load_corpus(source, store.folder) for source in sources]
    clips: dict[str, Clip] = {}
    for clip in (clip for corpus in corpora for clip in corpus.clips):
        if clips.setdefault(clip.id, clip) != clip:
            raise UserError(
                f"Two training sets both have a clip '{clip.id}'. Give them their own ids."
            )
    merged = Corpus(" and ".join(corpus.name for corpus in corpora), tuple(clips.values()))
    return checked(filtered(merged, where), store, skip)


def refuse_overlap(one: Dataset, other: Dataset, roles: str, remedy: str) -> None:
    """By speaker label, and by content so that renaming hides nothing."""
    theirs = {speaker.casefold() for speaker in other.corpus.speakers}
    if shared := [speaker for speaker in one.corpus.speakers if speaker.casefold() in theirs]:
        raise UserError(
            f"The {roles} data overlap in {len(shared)} speakers: {some(shared)}. {remedy} If they "
            "are different people, give them different names."
        )
    heard = set(other.digests)
    if copies := [c.id for c, d in zip(one.corpus.clips, one.digests, strict=True) if d in heard]:
        raise UserError(f"The {roles} data overlap in their audio: {some(copies)}. {remedy}")


def babble_voices(source: str | None, store: Store, skip: bool) -> Dataset:
    return checked(load_corpus(source or DEFAULT_BABBLE, store.folder), store, skip)
