"""Read score files, and join them to trials by name."""

import math
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.core.spelling import visible
from robustbench_spk.data.pair_files import PairList, read_pairs
from robustbench_spk.data.pair_layouts import ValueKind
from robustbench_spk.data.speaker_inference import find_speakers
from robustbench_spk.dsp.audio import SUFFIXES

# Extractors that pad their batches give one trial slightly different scores.
_SAME_SCORE = 1e-5


def _score(cell: str) -> float:
    """A decimal comma is fine. `-inf` marks a trial on which the system failed."""
    value = float(cell.replace(",", ".").replace("\u2212", "-"))
    if math.isnan(value) or value == math.inf or "_" in cell:
        raise ValueError(cell)
    return value


_SCORE = ValueKind(
    "score file",
    ("score", "scores", "llr", "sc", "similarity", "cosine", "asv_score"),
    "a score (a finite number, or -inf for a failure)",
    _score,
)


def read_scored_pairs(path: Path) -> PairList:
    return read_pairs(path, _SCORE)


def read_scores(
    path: Path, trials: PairList, clip_of: Callable[[str], object] | None = None
) -> Floats:
    """One score for each trial, in the trials' order. Names with equal `clip_of` are the same."""
    return joined(path, read_scored_pairs(path), trials, clip_of)


def _bare(name: str) -> str:
    """A name without its audio extension, which toolkits leave out or change."""
    stem, suffix = os.path.splitext(name := visible(name).replace("\\", "/"))
    return (stem if suffix.lower() in SUFFIXES else name).removeprefix("./")


def joined(
    path: Path, scored: PairList, trials: PairList, clip_of: Callable[[str], object] | None = None
) -> Floats:
    """The scores that were read from `path`, in the trials' order."""
    if clip_of is None:
        sides = (trials.enrol_names, trials.test_names)
        clip_of = _bare if all(len(set(map(_bare, own))) == len(own) for own in sides) else str
    enrol = _positions(scored.enrol_names, trials.enrol_names, clip_of)[scored.enrol]
    test = _positions(scored.test_names, trials.test_names, clip_of)[scored.test]
    width = len(trials.test_names)
    keys = np.where((enrol < 0) | (test < 0), -1, enrol * width + test)
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], scored.values[order]
    repeats = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] >= 0))
    differ = ~np.isclose(values[repeats], values[repeats + 1], _SAME_SCORE, _SAME_SCORE)
    if differ.any():
        twice = scored.describe(order[repeats[differ][0]])
        raise UserError(f"'{path}' gives '{twice}' two different scores. Keep one.")
    wanted = trials.enrol.astype(np.int64) * width + trials.test
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    if len(missing := np.flatnonzero(keys[at] != wanted)):
        name = trials.describe(missing[0])
        raise UserError(
            f"'{path}' has no score for {len(missing)} of {len(wanted)} trials, first '{name}'. "
            f"Scores are matched by name, enrolment first; it starts with '{scored.describe(0)}'."
        )
    if (extra := len(keys) - len(wanted)) > 0:
        notice(f"{extra} lines of '{path}' are repeats or not in the trial list, and are not used.")
    return values[at]


def _positions(names: list[str], among: list[str], key: Callable[[str], object]) -> Indices:
    position = {key(name): index for index, name in enumerate(among)}
    return np.array([position.get(key(name), -1) for name in names], dtype=np.int64)


def infer_speakers(trials: PairList) -> tuple[Indices, Indices]:
    """The speaker, or else the group of linked clips, on each side of each trial."""
    return find_speakers(trials)[:2]
