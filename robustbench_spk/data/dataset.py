"""A corpus whose audio has been hashed and found usable."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import numpy as np

from robustbench_spk.core.errors import some
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Corpus, Indices, Trials
from robustbench_spk.core.store import Store
from robustbench_spk.dsp.inspection import AudioFacts, inspect_audio, refuse_unusable


@dataclass(frozen=True, eq=False)
class Dataset:
    """A corpus with each clip's content hash and length.

    `left_out` gives the problem of each unusable clip that the user chose to skip.
    """

    corpus: Corpus
    digests: list[str]
    seconds: list[float]
    left_out: dict[str, str]

    @cached_property
    def fingerprint(self) -> str:
        """Of its audio, its ids, and which clips share a speaker."""
        clips = self.corpus.clips
        return fingerprint([c.id for c in clips], self.digests, self.corpus.speaker_index.tolist())

    @cached_property
    def labels_fingerprint(self) -> str:
        return fingerprint([(clip.speaker, clip.labels) for clip in self.corpus.clips])

    def pair_numbers(self, trials: Trials) -> Indices:
        """A number for each trial that its clips alone decide, not its names or its place."""
        position = {clips: index for index, clips in enumerate(sorted(set(trials.enrol_clips)))}
        enrol = np.array([position[clips] for clips in trials.enrol_clips], dtype=np.int64)
        return enrol[trials.enrol] * len(self.digests) + trials.test_clips[trials.test]

    def trials_fingerprint(self, trials: Trials) -> str:
        """The same for the same pairs of clips, in any order and under any names."""
        pairs = np.sort(self.pair_numbers(trials)).astype("<i8")
        return fingerprint(sorted(set(trials.enrol_clips)), sha256(pairs.data).hexdigest())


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
    """Hash and decode every clip. Unusable ones are listed in one error, or skipped."""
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
