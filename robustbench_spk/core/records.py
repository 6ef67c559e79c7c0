"""Records that describe audio and trials without loading any sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint

SAMPLE_RATE = 16_000

Samples = NDArray[np.float32]
Floats = NDArray[np.floating]
Indices = NDArray[np.integer]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class AudioRef:
    """A file, or a stretch of it in seconds; all channels mixed unless one is named (from 0).

    With `spans`, only those parts of the stretch are read, joined end to end. `mix` says that the
    user wants the channels mixed even if they cancel or are unrelated.
    """

    path: Path
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    spans: tuple[tuple[float, float], ...] = ()
    mix: bool = False


@dataclass(frozen=True)
class Clip:
    """One utterance. `labels` holds session, language, gender and any other known column."""

    id: str
    audio: AudioRef
    speaker: str
    labels: Mapping[str, str] = field(default_factory=dict)

    def label(self, column: str) -> str:
        return {"id": self.id, "speaker": self.speaker, **self.labels}.get(column, "")


@dataclass(frozen=True)
class Corpus:
    """A named set of clips, sorted by id so that the order of a manifest's rows changes nothing."""

    name: str
    clips: tuple[Clip, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "clips", tuple(sorted(self.clips, key=lambda clip: clip.id)))

    @cached_property
    def speakers(self) -> list[str]:
        return sorted({clip.speaker for clip in self.clips})

    @cached_property
    def speaker_index(self) -> Indices:
        """Each clip's position in `speakers`."""
        position = {speaker: index for index, speaker in enumerate(self.speakers)}
        return np.array([position[clip.speaker] for clip in self.clips], dtype=np.int32)

    @cached_property
    def unlabelled(self) -> Flags:
        """The clips that have their own id as their speaker: Kaldi's way to say it is unknown."""
        alone = np.bincount(self.speaker_index)[self.speaker_index] == 1
        return alone & np.array([clip.speaker == clip.id for clip in self.clips])

    @property
    def synthetic(self) -> bool:
        return any(clip.label("source") == "synthetic" for clip in self.clips)


@dataclass(frozen=True)
class Trials:
    """Trials as index pairs into enrolments and test clips.

    Enrolment `e` is called `enrol_names[e]` and made of the corpus clips `enrol_clips[e]`; test
    item `t` is called `test_names[t]` and is the corpus clip `test_clips[t]`.
    """

    enrol_names: list[str]
    enrol_clips: list[tuple[int, ...]]
    test_names: list[str]
    test_clips: Indices
    enrol: Indices
    test: Indices
    target: Flags

    def tested(self, chosen: Flags | Indices | int | slice = slice(None)) -> Indices:
        """The corpus clip on the test side of each chosen trial."""
        return self.test_clips[self.test[chosen]]

    def speakers(self, corpus: Corpus) -> tuple[Indices, Indices]:
        """The speaker index on each side of each trial."""
        index = corpus.speaker_index
        first_clips = [clips[0] for clips in self.enrol_clips]
        return index[first_clips][self.enrol], index[self.test_clips][self.test]

    def labels(self, corpus: Corpus, column: str) -> tuple[list[str], Indices, Indices]:
        """A column's values, and each side's index into them; 0 where it is unknown or mixed."""
        of_clip = [clip.label(column) for clip in corpus.clips]
        values = sorted({"", *of_clip})
        position = {value: index for index, value in enumerate(values)}
        codes = np.array([position[value] for value in of_clip], dtype=np.int32)
        members = ({of_clip[clip] for clip in clips} for clips in self.enrol_clips)
        enrolled = np.array([position[m.pop()] if len(m) == 1 else 0 for m in members], np.int32)
        return values, enrolled[self.enrol], codes[self.test_clips][self.test]

    def within_session(self, corpus: Corpus) -> Flags:
        """The target trials whose test clip shares a known session with a clip of the enrolment."""
        session = [clip.label("session") for clip in corpus.clips]
        enrolled = [{session[clip] for clip in clips} - {""} for clips in self.enrol_clips]
        targets = np.flatnonzero(self.target)
        sides = zip(self.enrol[targets], self.tested(targets), strict=True)
        within = np.zeros(len(self.target), dtype=bool)
        within[targets] = [session[clip] in enrolled[enrolment] for enrolment, clip in sides]
        return within

    def where(self, chosen: Flags) -> "Trials":
        """The chosen trials, without the enrolments and test clips that none of them uses."""
        enrolled, enrol = np.unique(self.enrol[chosen], return_inverse=True)
        tested, test = np.unique(self.test[chosen], return_inverse=True)
        return Trials(
            [self.enrol_names[index] for index in enrolled],
            [self.enrol_clips[index] for index in enrolled],
            [self.test_names[index] for index in tested],
            self.test_clips[tested],
            enrol.astype(np.int32),
            test.astype(np.int32),
            self.target[chosen],
        )

    def moved(self, place: Indices) -> "Trials":
        """The trials in another corpus, where clip `c` has the index `place[c]`, or -1 if absent.

        A trial is dropped if its test clip is absent, or every clip of its enrolment.
        """
        enrol_clips = [
            tuple(int(place[c]) for c in own if place[c] >= 0) for own in self.enrol_clips
        ]
        trials = replace(self, enrol_clips=enrol_clips, test_clips=place[self.test_clips])
        kept = np.array([bool(own) for own in enrol_clips])[self.enrol] & (trials.tested() >= 0)
        return trials if kept.all() else trials.where(kept)

    @cached_property
    def order_fingerprint(self) -> str:
        """A hash of the trials' clips, in the trials' order."""
        tested = self.tested().astype(np.int32)
        return fingerprint(
            self.enrol_clips, array_fingerprint([self.enrol.astype(np.int32), tested])
        )

    @cached_property
    def enrolled_clips(self) -> list[int]:
        return sorted({clip for clips in self.enrol_clips for clip in clips})

    @property
    def used_clips(self) -> list[int]:
        """The clips on either side, each once and in order."""
        return sorted({*self.enrolled_clips, *self.test_clips.tolist()})
