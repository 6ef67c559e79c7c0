"""Protocols: which clips enrol whom, and which trials are scored."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Corpus, Trials
from robustbench_spk.data.pair_files import MAX_TRIALS
from robustbench_spk.perturb.chain import Chain

Enrolment = Mapping[str, Sequence[int]]
"""The clips that enrol each speaker."""


@dataclass(frozen=True, eq=False)
class Protocol:
    """Trials in folds, each enrolled by itself. `enrol_chain` changes the enrolments first."""

    folds: tuple[Trials, ...]
    enrol_chain: Chain = Chain()  # noqa: RUF009
    other_sizes: Mapping[int, "Protocol"] = field(default_factory=dict)
    """The same trials with other numbers of clips in each enrolment, by that number."""

    @cached_property
    def trials(self) -> Trials:
        """The trials of all folds, one fold after another."""
        if len(self.folds) == 1:
            return self.folds[0]
        folds = self.folds
        enrolled = np.cumsum([0, *(len(fold.enrol_names) for fold in folds)])
        tested = np.cumsum([0, *(len(fold.test_names) for fold in folds)])
        return Trials(
            [f"{name}#{i}" for i, fold in enumerate(folds, 1) for name in fold.enrol_names],
            [clips for fold in folds for clips in fold.enrol_clips],
            [name for fold in folds for name in fold.test_names],
            np.concatenate([fold.test_clips for fold in folds]),
            np.concatenate([fold.enrol + enrolled[i] for i, fold in enumerate(folds)]),
            np.concatenate([fold.test + tested[i] for i, fold in enumerate(folds)]),
            np.concatenate([fold.target for fold in folds]),
        )


@dataclass(frozen=True)
class Fold:
    """Who is enrolled on which clips, and which clips are tested."""

    enrolment: Enrolment
    tests: Sequence[int]

    def only(self, corpus: Corpus, speakers: Collection[str]) -> "Fold":
        kept = {name: clips for name, clips in self.enrolment.items() if name in speakers}
        return Fold(kept, [clip for clip in self.tests if corpus.clips[clip].speaker in speakers])

    def complete_trials(self, corpus: Corpus) -> Trials:
        """The trials of every test clip against every enrolled speaker, clip after clip."""
        names = sorted(self.enrolment)
        if len(names) * len(self.tests) > MAX_TRIALS:
            raise UserError(
                f"Identification here needs more than the limit of {MAX_TRIALS:,} trials."
            )
        if len(names) < 2 or not self.tests:
            raise UserError("Identification needs two speakers or more with two files each.")
        test, enrol = np.indices((len(self.tests), len(names)), dtype=np.int32).reshape(2, -1)
        position = {name: index for index, name in enumerate(names)}
        truth = np.array([position.get(corpus.clips[clip].speaker, -1) for clip in self.tests])
        return Trials(
            names,
            [tuple(sorted(self.enrolment[name])) for name in names],
            [corpus.clips[clip].id for clip in self.tests],
            np.array(self.tests),
            enrol,
            test,
            truth[test] == enrol,
        )


def identification(corpus: Corpus, folds: Sequence[Fold]) -> Protocol:
    return Protocol(tuple(fold.complete_trials(corpus) for fold in folds))


def shuffled(names: Collection[str], *key: object) -> list[str]:
    """A seeded order in which a name's place does not depend on the other names."""
    return sorted(names, key=lambda name: fingerprint(*key, name))


def interleaved(corpus: Corpus, clips: Sequence[int], seed: int) -> list[int]:
    """A seeded order in which every beginning holds the languages in proportion."""
    by_language = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: fingerprint("split", seed, corpus.clips[clip].id)):
        by_language[corpus.clips[clip].label("language")].append(clip)
    places = {
        c: (i + 0.5) / len(group) for group in by_language.values() for i, c in enumerate(group)
    }
    return sorted(places, key=places.__getitem__)


def split_files(
    corpus: Corpus, digests: Sequence[str], split: str, seed: int, by_session: bool = True
) -> list[Fold]:
    """Split each speaker's clips: a share that enrols, such as `0.7`, or folds, such as `5-fold`.

    With `by_session`, a speaker who has several sessions is split by those, and otherwise by file.
    Segments of one recording stay together, and a copy of a clip counts once.
    """
    share, count = _parsed(split)
    several = speakers_with_sessions(corpus) if by_session else set()
    files: dict[str, dict[object, list[int]]] = defaultdict(dict)
    for index in sorted(np.unique(digests, return_index=True)[1].tolist()):
        clip = corpus.clips[index]
        unit = clip.label("session") if clip.speaker in several else None
        files[clip.speaker].setdefault(unit or clip.audio.path, []).append(index)
    if single := [speaker for speaker, own in files.items() if len(own) < 2]:
        notice(f"{len(single)} speakers have one file only, and take no part in identification.")
    enrolments: list[dict[str, list[int]]] = [{} for _ in range(count)]
    tests: list[list[int]] = [[] for _ in range(count)]
    for turn, speaker in enumerate(sorted(files.keys() - set(single))):
        by_first = {clips[0]: clips for clips in files[speaker].values()}
        order = interleaved(corpus, list(by_first), seed)
        enrolled = int(np.clip(round(share * len(order)), 1, len(order) - 1))
        for fold in range(count):
            held = order[(fold + turn) % count :: count] if count > 1 else order[enrolled:]
            tests[fold] += [clip for first in held for clip in by_first[first]]
            enrolments[fold][speaker] = [c for f in order if f not in held for c in by_first[f]]
    # With fewer sessions than folds, a fold may be left without a test.
    return [Fold(own, sorted(held)) for own, held in zip(enrolments, tests, strict=True) if held]


def speakers_with_sessions(corpus: Corpus) -> set[str]:
    """The speakers who were recorded in two sessions or more."""
    sessions = {(clip.speaker, clip.label("session")) for clip in corpus.clips}
    counts = Counter(speaker for speaker, session in sessions if session)
    return {speaker for speaker, count in counts.items() if count > 1}


def _parsed(split: str) -> tuple[float, int]:
    text = split.strip().lower()
    if (match := re.fullmatch(r"(\d+)[- ]?folds?", text)) and 2 <= int(match[1]) <= 100:
        return 0.0, int(match[1])
    if re.fullmatch(r"0?\.\d*[1-9]\d*", text):
        return float(text), 1
    raise UserError(f"The split '{split}' must be a share such as 0.7, or folds such as 5-fold.")


def open_set(corpus: Corpus, folds: Sequence[Fold], share: float, seed: int) -> Protocol:
    """The open-set protocol: the same folds, with a share of speakers tested but not enrolled."""
    speakers = shuffled(folds[0].enrolment.keys(), "impostors", seed)
    enrolled = speakers[max(1, round(share * len(speakers))) :]
    return identification(
        corpus, [Fold(f.only(corpus, enrolled).enrolment, f.tests) for f in folds]
    )
