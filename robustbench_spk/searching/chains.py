"""Chains of up to three steps: all of them, or those to which Optuna is led by a figure."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import optuna

from robustbench_spk.core.fingerprints import generator
from robustbench_spk.searching.kinds import Choice, Kind, in_order

Steps = frozenset[Choice]

Space = Mapping[Kind, Sequence[int]]
"""The positions of the levels that each kind may take, mildest first."""

MOST_STEPS = 3
# An optimiser that only repeats itself has nothing more to offer.
_ASKS_PER_TRY = 5
_KEPT_SHARE_OF_HARM = 0.75


def spread(mildest: int, hardest: int, count: int) -> list[int]:
    """Evenly spaced positions, both ends included.

    >>> spread(0, 10, 3), spread(4, 5, 3)
    ([0, 5, 10], [4, 5])
    """
    return sorted({mildest + (hardest - mildest) * step // (count - 1) for step in range(count)})


def optimise(
    space: Space,
    value_of: Callable[[Steps], float],
    tries: int,
    least_steps: int,
    optimiser: str,
    seed: int,
    start: Sequence[Steps] = (),
) -> dict[Steps, float]:
    """Try at most `tries` chains, and return each one's value. No chain repeats a family."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    own_seed = int(generator("search", seed).integers(2**31))
    if optimiser == "random":
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(own_seed))
    else:
        sampler = optuna.samplers.TPESampler(seed=own_seed, n_startup_trials=5)
        study = optuna.create_study(sampler=sampler)
        for steps in start:
            study.enqueue_trial(_parameters(steps, space))
    values: dict[Steps, float] = {}
    for _ in range(_ASKS_PER_TRY * tries):
        if len(values) == tries:
            break
        trial = study.ask()
        steps = _chain(trial, space, least_steps)
        if steps in values:  # Told its true value again, the optimiser would stay there.
            study.tell(trial, -min(values.values()))
        else:
            values[steps] = value_of(steps)
            study.tell(trial, -values[steps])  # Optuna minimises.
    return values


def _chain(trial: optuna.Trial, space: Space, least_steps: int) -> Steps:
    """The chain of an Optuna trial: the kinds with the highest weights, each learnt by itself."""
    weights = {kind: trial.suggest_float(f"weight {i}", 0, 1) for i, kind in enumerate(space)}
    size = trial.suggest_int("steps", least_steps, MOST_STEPS)
    by_family: dict[str, Choice] = {}
    for kind in sorted(weights, key=weights.__getitem__, reverse=True):
        if kind.family not in by_family and len(by_family) < size:
            level = trial.suggest_int(f"level {list(space).index(kind)}", 0, len(space[kind]) - 1)
            by_family[kind.family] = kind, space[kind][level]
    return frozenset(by_family.values())


def _parameters(steps: Steps, space: Space) -> dict[str, Any]:
    """The parameters of an Optuna trial for which `_chain` gives these steps."""
    chosen, parameters = dict(steps), dict[str, Any](steps=len(steps))
    for index, kind in enumerate(space):
        parameters[f"weight {index}"] = 0.9 if kind in chosen else 0.1
        if kind in chosen:
            parameters[f"level {index}"] = space[kind].index(chosen[kind])
    return parameters


def longest_chains(space: Space) -> list[Steps]:
    """Every chain that takes no further step, with each kind at its hardest level."""
    size = min(MOST_STEPS, len({kind.family for kind in space}))
    return [
        frozenset((kind, space[kind][-1]) for kind in kinds)
        for kinds in combinations(space, size)
        if len({kind.family for kind in kinds}) == size
    ]


def covering_chains(chains: Sequence[Steps], seed: int) -> Iterator[Steps]:
    """Few of the chains, which between them hold every two steps that any of them holds.

    A weakness to one pair gives no hint until both are present, so no optimiser is led to it.
    """
    shuffled = [chains[index] for index in generator("covering", seed).permutation(len(chains))]
    uncovered = pairs_in(chains)
    while uncovered:
        best = max(shuffled, key=lambda steps: len(uncovered.intersection(_pairs(steps))))
        uncovered.difference_update(_pairs(best))
        yield best


def pairs_in(chains: Iterable[Steps]) -> set[Steps]:
    """Every two steps that any of the chains holds together."""
    return {pair for steps in chains for pair in _pairs(steps)}


def _pairs(steps: Steps) -> list[Steps]:
    return [frozenset(pair) for pair in combinations(in_order(steps), 2)]


def worst_chains(
    harms: Mapping[Steps, float], harm_of: Callable[[Steps], float], tries: int, most: int
) -> list[Steps]:
    """The most harmful chains with unlike kinds, each without a step that adds little.

    Up to `tries` further chains are tried for that.
    """
    known, found = dict(harms), list[Steps]()
    for steps in sorted(harms, key=harms.__getitem__, reverse=True):
        if len(found) == most or harms[steps] <= 0:
            break
        if any(dict(earlier).keys() <= dict(steps).keys() for earlier in found):
            continue
        pairs = _pairs(steps)
        for pair in pairs:
            if pair not in known and len(known) < len(harms) + tries:
                known[pair] = harm_of(pair)
        enough = [p for p in pairs if known.get(p, 0) >= _KEPT_SHARE_OF_HARM * harms[steps]]
        found.append(max(enough, key=known.__getitem__, default=steps))
    return found
