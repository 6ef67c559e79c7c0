"""Read trial lists and enrolment maps, and tie their names to a corpus."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Corpus, Flags, Indices, Trials
from robustbench_spk.core.spelling import visible
from robustbench_spk.core.text import read_text
from robustbench_spk.data.kaldi import as_key
from robustbench_spk.data.pair_files import SECOND_SIDE, PairList, read_pairs
from robustbench_spk.data.pair_layouts import LABELS, SPOOF, ValueKind
from robustbench_spk.data.speaker_inference import linked_groups
from robustbench_spk.data.text_tables import canonical, is_comment
from robustbench_spk.dsp.audio import SUFFIXES

_LABEL = ValueKind(
    "trial list",
    ("label", "target", "target_type", "is_target", "key", "same", "lab", "asv_label", "y_true"),
    "a label (1 or 0, target or nontarget)",
    lambda cell: LABELS[cell.lower()],
)
_NAME_COLUMNS = ("model_id", "model", "enrol_id", "enroll_id", "enrolment", "enrollment", "enroll")
_CLIP_COLUMN = re.compile(r"(enroll?_)?(segment|file|utt(erance)?|clip|path|wav)_?(id)?s?_?\d*")


def read_trial_list(path: Path) -> PairList:
    """The list without its spoof trials and repeated lines; `values` is 1 for a target trial."""
    return counted_trials(path, read_labelled_lines(path))


def read_labelled_lines(path: Path) -> PairList:
    """Every line of a trial list, in its order."""
    return read_pairs(path, _LABEL)


def counted_trials(path: Path, pairs: PairList) -> PairList:
    """The lines that count: no spoof trial, and no repeat."""
    if (spoofed := pairs.values == SPOOF).all():
        raise UserError(f"'{path}' has only spoof trials. An error rate needs the other two kinds.")
    if spoofed.any():
        notice(f"{spoofed.sum()} spoof trials of '{path}' are left out.")
        pairs = pairs.where(~spoofed)
    if pairs.values.min() == pairs.values.max():
        absent = "non-target" if pairs.values[0] else "target"
        raise UserError(f"'{path}' has no {absent} trials. An error rate needs both kinds.")
    keys = pairs.enrol.astype(np.int64) * len(pairs.test_names) + pairs.test
    target = pairs.values == 1
    if len(both := np.flatnonzero(target & np.isin(keys, keys[~target]))):
        raise UserError(f"'{path}' has '{pairs.describe(both[0])}' as both target and non-target.")
    first = _first_of_each(path, keys)
    return pairs if first.all() else pairs.where(first)


def _first_of_each(path: Path, keys: Indices) -> Flags:
    first = np.zeros(len(keys), dtype=bool)
    first[np.unique(keys, return_index=True)[1]] = True
    if not first.all():
        notice(f"{(~first).sum()} lines of '{path}' repeat a trial. Each trial counts once.")
    return first


def read_enrolment_map(path: Path) -> dict[str, list[str]]:
    """Read lines of an enrolment's name and its clips, as in Kaldi's spk2utt. A name may repeat.

    Under a header, only the columns of clips are read. NIST's lists add the side of the call.
    """
    lines = (line for line in read_text(path, "enrolment map").split("\n") if not is_comment(line))
    rows = _below_header([cells for line in lines if (cells := re.findall(r'[^\s,;"]+', line))])
    if all(len(row) == 3 and row[2].lower() in ("a", "b") for row in rows):
        rows = [[name, clip + SECOND_SIDE * (side.lower() == "b")] for name, clip, side in rows]
    clips: dict[str, list[str]] = defaultdict(list)
    for name, *own in rows:
        clips[name] += own
    return {name: list(dict.fromkeys(names)) for name, names in clips.items() if names}


def _below_header(rows: list[list[str]]) -> list[list[str]]:
    """The name, the clips and any side of each row of a table. Other rows stay as they are."""
    for number, cells in enumerate(rows[:20], 1):
        header = canonical(cells, {"enrol": _NAME_COLUMNS})
        clips = [at for at, name in enumerate(header) if _CLIP_COLUMN.fullmatch(name)]
        if "enrol" in header and clips and all(len(row) == len(header) for row in rows[number:]):
            side = [header.index("side")] if "side" in header and len(clips) == 1 else []
            columns = (header.index("enrol"), *clips, *side)
            return [[row[at] for at in columns] for row in rows[number:]]
    return rows


class ClipFinder:
    """Finds a clip by its id, or else by the end of its path, with or without the extension.

    Where the two sides of a call are two clips, `NAME:b` is the second and `NAME` the first.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._clips = corpus.clips
        self._by_id = {
            spelled(clip.id): index
            for spelled in (as_key, str)
            for index, clip in enumerate(corpus.clips)
        }

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[tuple[int, tuple[str, ...]]]]:
        """Each clip with the parts of its path or id, under the last one and the last two."""
        found = defaultdict(list)
        for index, clip in enumerate(self._clips):
            for parts in {_parts(clip.audio.path.as_posix()), _parts(clip.id)}:
                for ending in {parts[-1:], parts[-2:]}:
                    found[ending].append((index, parts))
        return found

    def find(self, name: str) -> int | None:
        if name in self._by_id:
            return self._by_id[name]
        side = re.fullmatch(r"(.+):([ab])", name, re.I)
        wanted = _parts(side[1] if side else name)
        candidates = self._by_ending.get(wanted[-2:], [])
        matches = {index for index, parts in candidates if parts[-len(wanted) :] == wanted}
        audio = {index: self._clips[index].audio for index in matches}
        if side and side[2].lower() == "b":
            matches = {index for index in matches if audio[index].channel == 1}
        elif side or len({ref.path for ref in audio.values()}) == 1 < len(matches):
            matches = {index for index in matches if not audio[index].channel}
        if len(matches) > 1:
            ids = some([self._clips[index].id for index in sorted(matches)], 3)
            raise UserError(f"'{name}' could be any of the clips {ids}. Name clips by their id.")
        return matches.pop() if matches else None


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(visible(name).replace("\\", "/").lower())
    parts = (path.with_suffix("") if path.suffix in SUFFIXES else path).parts
    return tuple(part for part in parts if part != "..") or (name,)


def tied(
    path: Path, pairs: PairList, corpus: Corpus, enrolment_map: Path | None = None
) -> tuple[Trials, Corpus]:
    """Find a list's trials in a corpus, and return that too, with speakers for unlabelled clips."""
    if not pairs.named:
        raise UserError(
            f"'{path}' does not name two clips on each line, so its trials cannot be found in "
            f"'{corpus.name}'. Give a trial list with two names and a label on each line."
        )
    members = read_enrolment_map(enrolment_map) if enrolment_map else {}
    enrolments = [members.get(name, [name]) for name in pairs.enrol_names]
    finder = ClipFinder(corpus)
    names = dict.fromkeys([*(name for group in enrolments for name in group), *pairs.test_names])
    found = {name: index for name in names if (index := finder.find(name)) is not None}
    if unknown := [name for name in names if name not in found]:
        remedy = (
            "Side b of a call needs a row of its own in the manifest, with 'audio_channel' 2."
            if unknown[0].endswith(SECOND_SIDE)
            else f"Use ids or paths such as '{corpus.clips[0].id}', or give an enrolment map "
            "(--enrol)."
        )
        raise UserError(
            f"{len(unknown)} names in '{path}' are not clips of '{corpus.name}': "
            f"{some(unknown, 3)}. {remedy}"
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
    if corpus.unlabelled.any():
        corpus = _with_linked_speakers(corpus, trials)
    _check_against_speakers(path, pairs, trials, corpus)
    # One clip may go by two names. Enrolments in a map are distinct, whatever clips they share.
    own = [n if n in members else found[n] for n in pairs.enrol_names]
    enrolment = np.unique([repr(name) for name in own], return_inverse=True)[1].astype(np.int64)
    tested = trials.tested()
    first = _first_of_each(path, enrolment[trials.enrol] * len(corpus.clips) + tested)
    return (trials if first.all() else trials.where(first)), corpus


def _with_linked_speakers(corpus: Corpus, trials: Trials) -> Corpus:
    """The corpus with each unlabelled clip given the speaker that it shares a target trial with."""
    first_clips = np.array([clips[0] for clips in trials.enrol_clips])
    targets = np.c_[first_clips[trials.enrol], trials.tested()][trials.target]
    enrolled = [(clips[0], clip) for clips in trials.enrol_clips for clip in clips]
    links = np.vstack([targets, enrolled])
    links = corpus.speaker_index[links[corpus.unlabelled[links].any(axis=1)]]
    group = linked_groups(links[:, 0], links[:, 1], len(corpus.speakers))[corpus.speaker_index]
    names: dict[int, str] = {}
    for index in np.argsort(corpus.unlabelled, kind="stable"):  # Real labels come first.
        names.setdefault(group[index], corpus.clips[index].speaker)
    pairs = zip(corpus.clips, group, strict=True)
    linked = Corpus(corpus.name, tuple(replace(clip, speaker=names[own]) for clip, own in pairs))
    alone = linked.unlabelled[trials.test_clips].sum()
    notice(
        f"{corpus.unlabelled.sum()} clips of '{corpus.name}' are their own speaker, so the target "
        "trials give their speakers."
        + bool(alone)
        * f" {alone} are in none and count as a speaker each, which narrows intervals."
    )
    return linked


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
    tested = trials.tested(trials.target)
    enrolled = (trials.enrol_clips[index] for index in trials.enrol[trials.target])
    if same := sum(clip in clips for clip, clips in zip(tested, enrolled, strict=True)):
        notice(f"{same} trials in '{path}' test a clip against itself. They are scored as listed.")
