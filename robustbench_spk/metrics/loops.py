"""The inner loops of the bootstrap, compiled.

A breakdown asks for thousands of small ROCs with 1,000 resamples each, which array operations make
more than twice as slow.

`trials` is a tuple of arrays. For each trial it has `enrol`, the enrolled speaker or TARGET, `test`
and `source`. The speakers are rows of `counts`, and the sources are rows of a `WeightTable`, whose
`members` and `table` come last.
"""

import numpy as np

from robustbench_spk.core.compiled import compiled
from robustbench_spk.core.records import Floats, Indices

Trials = tuple[Indices, Indices, Indices, Floats, Indices, Floats]

TARGET = -1
_ONE = np.float32(1)


@compiled
def sums(trials: Trials, values: Floats, groups: Indices, n_groups: int) -> Floats:
    """(groups, resamples): the weighted sum of the values of each group's trials."""
    enrol, test, source, counts, members, table = trials
    width = counts.shape[1]
    found = np.zeros((n_groups, width))
    weight, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for trial in range(len(values)):
        if values[trial] == 0:
            continue
        enrolled, tested, group, value = enrol[trial], test[trial], groups[trial], values[trial]
        for r in range(width):
            weight[r] = counts[tested, r] * (counts[enrolled, r] if enrolled != TARGET else _ONE)
        for step in range(members.shape[1]):
            size = 0
            while size < members.shape[2] and members[source[trial], step, size] >= 0:
                member = members[source[trial], step, size]
                for r in range(width):
                    total[r] = table[member, r] + (total[r] if size else np.float32(0))
                size += 1
            for r in range(width if size else 0):
                weight[r] *= total[r] / np.float32(size)
        for r in range(width):
            found[group, r] += value * weight[r]
    return found


@compiled
def accumulate(rows: Floats) -> None:
    """A running sum down the rows, in place. NumPy takes four times as long along that axis."""
    for row in range(1, len(rows)):
        for column in range(rows.shape[1]):
            rows[row, column] += rows[row - 1, column]


@compiled
def walk(
    trials: Trials,
    cuts: Indices,
    edges: Indices,
    below: Floats,
    blocks: Indices,
    resamples: Indices,
    last: Indices,
    goal: tuple[float, float],
    costs: tuple[float, float],
) -> tuple[Indices, Floats, Floats]:
    """Reject sorted trials, cut by cut, through `blocks[i]` in `resamples[i]`, for each i.

    `edges` are the cuts between blocks, and `below` holds the weights (edges, 2, resamples) of the
    targets and the non-targets under them. A walk ends with its block, at the cut `last[i]`, or
    once the false accepts are at most `goal[0] + goal[1] * misses`.

    Returns each walk's last cut; its misses and its false accepts, each at the cut before and at
    that one; and its least cost, given the `costs` of the two errors.
    """
    enrol, test, source, counts, members, table = trials
    ends, rates, least = np.empty_like(last), np.empty((2, 2, len(last))), np.empty(len(last))
    for i in range(len(last)):
        block, r = blocks[i], resamples[i]
        targets, others, cut = below[block, 0, r], below[block, 1, r], edges[block]
        n_targets, n_others = below[-1, 0, r], below[-1, 1, r]
        before = now = targets / n_targets, (n_others - others) / n_others
        cost = costs[0] * now[0] + costs[1] * now[1]
        while cut < min(last[i], edges[block + 1]) and not now[1] <= goal[0] + goal[1] * now[0]:
            cut += 1
            if cut == edges[block + 1]:  # Any large tie ends a block, and so is never walked.
                targets, others = below[block + 1, 0, r], below[block + 1, 1, r]
            else:
                for trial in range(cuts[cut - 1], cuts[cut]):
                    # As in `sums`. A function for both would cost more than all else here.
                    weight = counts[test[trial], r]
                    weight *= counts[enrol[trial], r] if enrol[trial] != TARGET else _ONE
                    for step in range(members.shape[1]):
                        total, size = np.float32(0), 0
                        while size < members.shape[2] and members[source[trial], step, size] >= 0:
                            total += table[members[source[trial], step, size], r]
                            size += 1
                        weight *= total / np.float32(size) if size else _ONE
                    if enrol[trial] == TARGET:
                        targets += weight
                    else:
                        others += weight
            before, now = now, (targets / n_targets, (n_others - others) / n_others)
            cost = min(cost, costs[0] * now[0] + costs[1] * now[1])
        ends[i], least[i] = cut, cost
        rates[0, 0, i], rates[1, 0, i] = before
        rates[0, 1, i], rates[1, 1, i] = now
    return ends, rates, least
