"""Tell the speakers of a trial list from its names and its target trials."""

import re
from collections.abc import Callable

import numpy as np

from robustbench_spk.core.records import Indices
from robustbench_spk.data.pair_files import PairList


def _part(name: str, depth: int) -> str:
    return re.split(r"[/\\]", name)[-depth:][0]


_READINGS: tuple[Callable[[str], str], ...] = (
    lambda name: name.split("/")[0],
    lambda name: name.split("-")[0],
    lambda name: name.split("_")[0],
    lambda name: _part(name, 1).split("-")[0],
    lambda name: _part(name, 1).split("_")[0],
    lambda name: _part(name, 2),
    lambda name: _part(name, 3),
    lambda name: next(iter(re.findall(r"id\d{5}", name)), name),
)
"""The parts of a name that may be its speaker: a prefix, a folder, or VoxCeleb's kind of id."""


def linked_groups(one: Indices, other: Indices, size: int) -> Indices:
    """A group number for each of `size` items, where `one[i]` and `other[i]` share a group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(one)), (one, other)), (size, size))
    return connected_components(links, directed=False)[1]


def find_speakers(trials: PairList) -> tuple[Indices, Indices, bool]:
    """The speaker on each side of each trial, and whether those are known to be speakers.

    A part of the names is the speaker if that agrees with every label. Otherwise clips that target
    trials link form a group. Two groups may then be one person, unless a trial says they are not.
    """
    names = sorted({*trials.enrol_names, *trials.test_names})
    position = {name: index for index, name in enumerate(names)}
    one = np.array([position[name] for name in trials.enrol_names])[trials.enrol]
    other = np.array([position[name] for name in trials.test_names])[trials.test]
    target = trials.values == 1
    # A few trials rule out most readings, without every name being read.
    some = np.c_[one, other, target][:: 1 + len(target) // 500].tolist()
    for read in _READINGS:
        if any((read(names[a]) == read(names[b])) != same for a, b, same in some):
            continue
        speaker = np.unique(list(map(read, names)), return_inverse=True)[1]
        if np.array_equal(speaker[one] == speaker[other], target):
            return speaker[one], speaker[other], True
    group = linked_groups(one[target], other[target], len(names)).astype(np.int64)
    low, high = np.sort([group[one], group[other]], axis=0)
    size = int(group.max()) + 1
    told_apart = len(np.unique((low * size + high)[low != high]))
    return group[one], group[other], told_apart == size * (size - 1) // 2
