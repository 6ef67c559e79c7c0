"""Arrays taken group by group, where each element has an integer key."""

from collections.abc import Iterator

import numpy as np

from robustbench_spk.core.records import Floats, Indices


def by_key(keys: Indices) -> Iterator[tuple[int, Indices]]:
    """Each key that occurs, with the positions that hold it; both in rising order."""
    order = np.argsort(keys, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(positions):
            yield int(keys[positions[0]]), positions


def group_means(vectors: Floats, keys: Indices) -> Floats:
    """Row `k` is the mean of the vectors whose key is `k`."""
    counts = np.bincount(keys)
    means = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(means, keys, vectors / counts[keys, None])
    return means
