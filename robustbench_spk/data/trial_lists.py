"""Read trial lists and enrolment maps, and tie their names to a corpus."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Corpus, Trials
from robustbench_spk.core.text import read_text
from robustbench_spk.data.kaldi import as_key
from robustbench_spk.data.pair_files import LABELS, PairList, ValueKind, read_pairs
from robustbench_spk.dsp.audio import SUFFIXES

_LABEL = ValueKind(
    "trial list",
    ("label", "target", "target_type", "is_target", "key", "same", "lab"),
    "a label (1 or 0, target or nontarget), first or last",
    lambda cell: LABELS[cell.lower()],
)


def read_trial_list(path: Path) -> PairList:
    """The list as written; `values` is 1 for a target trial."""
    pairs = read_pairs(path, _LABEL)
    if pairs.values.min() == pairs.values.max():
        absent = "non-target" if pairs.values[0] else "target"
        raise UserError(f"'{path}' has no {absent} trials. An error rate needs both kinds.")
    keys = pairs.enrol.astype(np.int64) * len(pairs.test_names) + pairs.test
    target = pairs.values == 1
    if len(both := np.flatnonzero(target & np.isin(keys, keys[~target]))):
        raise UserError(f"'{path}' has '{pairs.describe(both[0])}' as both target and non-target.")
    return pairs


def read_enrolment_map(path: Path) -> dict[str, list[str]]:
    """Lines of an enrolment's name and its clips, as in Kaldi's spk2utt; a name may repeat."""
    clips: dict[str, list[str]] = defaultdict(list)
    for line in read_text(path, "enrolment map").split("\n"):
        if cells := re.findall(r'[^\s,;"]+', line):
            clips[cells[0]] += cells[1:]
    return {name: list(dict.fromkeys(names)) for name, names in clips.items() if names}


class ClipFinder:
    """Finds a clip by its id, or else by the end of its path, with or without the extension."""

    def __init__(self, corpus: Corpus) -> None:
        self._clips = corpus.clips
        self._by_id = {
            spelled(clip.id): index
            for spelled in (as_key, str)
            for index, clip in enumerate(corpus.clips)
        }

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[int, tuple[str, ...]]]]:
        found = defaultdict(list)
        for index, clip in enumerate(self._clips):
            for parts in {_parts(clip.audio.path.as_posix()), _parts(clip.id)}:
                found[parts[-2:] if len(parts) > 1 else parts].append((index, parts))
                if len(parts) > 1:
                    found[parts[-1:]].append((index, parts))
        return {"/".join(key): value for key, value in found.items()}

    def find(self, name: str) -> int | None:
        if name in self._by_id:
            return self._by_id[name]
        wanted = _parts(name)
        candidates = self._by_stem.get("/".join(wanted[-2:]), [])
        matches = {index for index, parts in candidates if parts[-len(wanted) :] == wanted}
        if len(matches) > 1:
            ids = some([self._clips[index].id for index in sorted(matches)], 3)
            raise UserError(f"'{name}' could be any of the clips {ids}. Name clips by their id.")
        return matches.pop() if matches else None


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name.replace("\\", "/").lower())
    parts = (path.with_suffix("") if path.suffix in SUFFIXES else path).parts
    return tuple(part for part in parts if part != "..") or (name,)


def load_trials(path: Path, corpus: Corpus, enrolment_map: Path | None = None) -> Trials:
    pairs = read_trial_list(path)
    members = read_enrolment_map(enrolment_map) if enrolment_map else {}
    enrolments = [members.get(name, [name]) for name in pairs.enrol_names]
    finder = ClipFinder(corpus)
    names = dict.fromkeys([*(name for group in enrolments for name in group), *pairs.test_names])
    found = {name: index for name in names if (index := finder.find(name)) is not None}
    if unknown := [name for name in names if name not in found]:
        raise UserError(
            f"{len(unknown)} names in '{path}' are not clips of '{corpus.name}': "
            f"{some(unknown, 3)}. "
            f"Use ids or paths such as '{corpus.clips[0].id}', or give an enrolment map (--enrol)."
        )
    trials = Trials(
        enrol_names=pairs.enrol_names,
        enrol_clips=[tuple(sorted(found[name] for name in group)) for group in enrolments],
        test_names=pairs.test_names,
        test_clips=np.array([found[name] for name in pairs.test_names]),
        enrol=pairs.enrol,
        test=pairs.test,
        target=pairs.values == 1,
    )
    _check_against_speakers(path, pairs, trials, corpus)
    return trials


def _check_against_speakers(path: Path, pairs: PairList, trials: Trials, corpus: Corpus) -> None:
    for name, clips in zip(trials.enrol_names, trials.enrol_clips, strict=True):
        if len(speakers := {corpus.clips[clip].speaker for clip in clips}) > 1:
            raise UserError(f"The enrolment '{name}' mixes the speakers {some(sorted(speakers))}.")
    one, other = trials.speakers(corpus)
    if len(wrong := np.flatnonzero((one == other) != trials.target)):
        raise UserError(
            f"{len(wrong)} labels in '{path}' contradict the speakers in '{corpus.name}', first "
            f"'{pairs.describe(wrong[0])}'. Correct the list or the speaker column."
        )
    tested = trials.test_clips[trials.test[trials.target]]
    enrolled = (trials.enrol_clips[index] for index in trials.enrol[trials.target])
    if same := sum(clip in clips for clip, clips in zip(tested, enrolled, strict=True)):
        notice(f"{same} trials in '{path}' test a clip against itself. They are scored as listed.")
