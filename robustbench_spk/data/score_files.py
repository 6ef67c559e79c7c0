"""Read score files, and join them to trials by name."""

import filecmp
import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.core.spelling import visible
from robustbench_spk.data.pair_files import PairList, read_pairs
from robustbench_spk.data.pair_layouts import SCORE_COLUMNS, ValueKind
from robustbench_spk.data.trial_lists import read_labelled_lines
from robustbench_spk.dsp.audio import SUFFIXES

# Extractors that pad their batches give one trial slightly different scores.
_SAME_SCORE = 1e-5


def _score(cell: str) -> float:
    """Parse a score, which may have a decimal comma. `-inf` marks a failed trial."""
    value = float(cell.replace(",", ".").replace("\u2212", "-"))
    if math.isnan(value) or value == math.inf or "_" in cell or cell.endswith(","):
        raise ValueError(cell)
    return value


_SCORE = ValueKind(
    "score file",
    SCORE_COLUMNS,
    "a score (a finite number, or -inf for a failure)",
    _score,
)


def read_scored_pairs(path: Path) -> PairList:
    return read_pairs(path, _SCORE)


def _bare(name: str) -> str:
    """A name without its audio extension, which toolkits leave out or change."""
    stem, suffix = os.path.splitext(name := visible(name).replace("\\", "/"))
    return (stem if suffix.lower() in SUFFIXES else name).removeprefix("./")


def joined(
    path: Path, scored: PairList, trials: PairList, clip_of: Callable[[str], object] | None = None
) -> Floats:
    """The scores read from `path`, in the trials' order. Equal `clip_of` is one clip."""
    if not scored.named:
        scored = _named_after(path, scored, trials)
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


def _named_after(path: Path, scored: PairList, trials: PairList) -> PairList:
    """Give scores their trials' names, where each line joins the two names into one by any mark."""

    def words(name: str) -> tuple[str, ...]:
        return tuple(w for w in re.findall(r"[^\W_]+", name) if f".{w.lower()}" not in SUFFIXES)

    trial_of = {words(trials.describe(index)): index for index in range(len(trials.enrol))}
    found = np.array([trial_of.get(words(name), -1) for name in scored.test_names])
    if len(trial_of) < len(trials.enrol) or (found < 0).all():
        raise UserError(
            f"'{path}' does not name two clips on each line, so its scores cannot be matched to "
            f"trials such as '{trials.describe(0)}'. Write both names and a score on each line."
        )
    chosen = found[found >= 0]
    enrol, test, values = trials.enrol[chosen], trials.test[chosen], scored.values[found >= 0]
    return replace(trials, enrol=enrol, test=test, values=values)


def paired_with_lines(path: Path, scored: PairList, labels_path: Path, lines: PairList) -> PairList:
    """The scores, under the names of a trial list's lines where only their order can match them."""
    one_file = filecmp.cmp(labels_path, path, shallow=False)
    if one_file and lines.column == scored.column:
        raise UserError(f"'{path}' is the trial list itself. Name a file of scores.")
    has_names = any(scored.test_names)
    if has_names and lines.named:
        return scored
    if has_names and not one_file and scored.test_names != lines.test_names:
        raise UserError(
            f"'{labels_path}' does not name two clips on each line, so the scores cannot be "
            "matched to its labels. Write both names and a label on each line."
        )
    if len(scored.values) != len(lines.values):
        raise UserError(
            f"'{path}' has {len(scored.values):,} scores for {len(lines.values):,} labels. Without "
            "two names on each line they are matched by their order, so the numbers must agree."
        )
    if not one_file:
        _refuse_other_labels(path, scored, lines)
        notice(f"The lines of '{path}' are taken to be in the order of those of '{labels_path}'.")
    return replace(lines, values=scored.values)


def _refuse_other_labels(path: Path, scored: PairList, lines: PairList) -> None:
    """Refuse a score file whose own labels show that its order is not the trial list's."""
    try:
        own = read_labelled_lines(path)
    except UserError:
        return
    if own.column != scored.column and not np.array_equal(own.values, lines.values):
        raise UserError(
            f"The labels in '{path}' are not in the order of the trial list's. To use the score "
            "file's own labels, leave out --trials."
        )


def _positions(names: list[str], among: list[str], key: Callable[[str], object]) -> Indices:
    position = {key(name): index for index, name in enumerate(among)}
    return np.array([position.get(key(name), -1) for name in names], dtype=np.int64)
