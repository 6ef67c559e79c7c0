"""The trials that are attacked. Each needs audio of its own, so they are a bounded sample."""

import numpy as np

from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Flags, Trials
from robustbench_spk.data.dataset import Dataset

LONGEST_SECONDS = 60
"""A gradient keeps all of a network's activations, which for longer clips take gigabytes."""


def short_enough(data: Dataset, trials: Trials) -> Flags:
    return np.array(data.seconds)[trials.tested()] <= LONGEST_SECONDS


def sample_trials(data: Dataset, trials: Trials, most: int, seed: int) -> Flags:
    """Up to `most` trials, half of each kind. A test clip is in at most one trial of a kind.

    The order and the names of the trials change nothing, and a larger sample holds a smaller one.
    """
    by_pair = np.argsort(data.pair_numbers(trials), kind="stable")
    order = generator("attacked trials", seed).permutation(by_pair)
    order = order[short_enough(data, trials)[order]]
    chosen = np.zeros(len(trials.target), dtype=bool)
    for of_kind in (order[trials.target[order]], order[~trials.target[order]]):
        _, firsts = np.unique(trials.tested(of_kind), return_index=True)
        chosen[of_kind[np.sort(firsts)[: most // 2]]] = True
    return chosen
