"""Read score files, and join them to trials by name."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.data.pair_files import PairList, ValueKind, read_pairs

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
    ("score", "scores", "llr", "sc", "similarity", "cosine"),
    "a score (a finite number, or -inf for a failure), first or last",
    _score,
    wider_layouts=((0, 1, 2, 4), (0, 1, 3, 4), (1, 2, 3, 4)),  # Toolkits add the label.
)


def read_scores(path: Path, trials: PairList, clip_of: Callable[[str], object] = str) -> Floats:
    """One score for each trial, in the trials' order. Names with equal `clip_of` are the same."""
    scored = read_pairs(path, _SCORE)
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


def _positions(names: list[str], among: list[str], key: Callable[[str], object] = str) -> Indices:
    position = {key(name): index for index, name in enumerate(among)}
    return np.array([position.get(key(name), -1) for name in names], dtype=np.int64)


def infer_speakers(trials: PairList) -> tuple[Indices, Indices]:
    """The speaker on each side of each trial, where no manifest says so.

    A name's first folder or prefix is its speaker if that agrees with every label. Otherwise
    clips linked by target trials are one speaker.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = sorted({*trials.enrol_names, *trials.test_names})
    one = _positions(trials.enrol_names, names)[trials.enrol]
    other = _positions(trials.test_names, names)[trials.test]
    target = trials.values == 1
    for mark in "/-_":
        speaker = np.unique([name.split(mark)[0] for name in names], return_inverse=True)[1]
        if np.array_equal(speaker[one] == speaker[other], target):
            break
    else:
        links = coo_array((np.ones(target.sum()), (one[target], other[target])), (len(names),) * 2)
        speaker = connected_components(links, directed=False)[1]
    return speaker[one], speaker[other]
