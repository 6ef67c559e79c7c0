"""The stages of a search, and how they share its budget."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import track
from robustbench_spk.searching.bisection import Bracket, bisect
from robustbench_spk.searching.chains import (
    Space,
    Steps,
    covering_chains,
    longest_chains,
    optimise,
    pairs_in,
    spread,
    worst_chains,
)
from robustbench_spk.searching.kinds import Kind, chain_spec
from robustbench_spk.study.search_options import SearchOptions

Rate = Callable[[str, str], float]
"""A system's rate in % under a spec. The empty spec is clean audio."""

BISECTION_TRIES = 7
_TRIES_FOR_LITTLE_HARM = 4
_LEAST_CHAIN_TRIES = 3
_COMBINATIONS_REPORTED = 3
_LEVELS_IN_DIFFERENCES = 5


@dataclass
class Candidates:
    """What a search found, before it is measured. `tried` holds each system's halves and specs."""

    brackets: dict[tuple[str, Kind], Bracket] = field(default_factory=dict)
    combinations: dict[str, list[Steps]] = field(default_factory=dict)
    differences: dict[tuple[str, str], Steps] = field(default_factory=dict)
    """For two systems, where the first did worst against the second."""
    chains_tried: Counter[str] = field(default_factory=Counter)
    tried: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def least_budget(kinds: Sequence[Kind], options: SearchOptions) -> int:
    """Enough for every breaking point, and for a few chains in each stage that has any."""
    levels = [len(kind.levels) for kind in kinds]
    least = sum(min(count, BISECTION_TRIES) for count in levels)
    if len({kind.family for kind in kinds}) > 1:
        least += sum(min(count, _TRIES_FOR_LITTLE_HARM) for count in levels) + _LEAST_CHAIN_TRIES
    return least + (2 * _LEAST_CHAIN_TRIES if options.between else 0)


class Search:
    """Chooses chains on the `search` half. Levels are bisected on the `held_out` half.

    A bisection does not select the worst of many tries, so its result has no selection bias. No
    chain depends on it.
    """

    def __init__(
        self, kinds: Sequence[Kind], options: SearchOptions, search: Rate, held_out: Rate, seed: int
    ) -> None:
        self._kinds, self._options, self._seed = kinds, options, seed
        self._rates = {"search": search, "held-out": held_out}
        self._found = Candidates()
        if options.budget < (least := least_budget(kinds, options)):
            raise UserError(
                f"These {len(kinds)} kinds of stress need a --budget of at least {least}. Raise "
                "it, or name fewer kinds with --stress."
            )

    def run(self, systems: Sequence[str], limit: float) -> Candidates:
        most = self._options.budget * len(systems)
        # The bar moves on each time that a new condition is tried.
        self._progress = track(range(most), "Searching", most)
        next(self._progress)
        self._run_stages(systems, limit)
        deque(self._progress, maxlen=0)  # Run it out, where the budget was not needed.
        return self._found

    def _run_stages(self, systems: Sequence[str], limit: float) -> None:
        between, for_differences = self._options.between, []
        for system in systems:
            self._found.tried[system] = set()
            for kind in self._kinds:
                self._found.brackets[system, kind] = self._bisected(
                    system, "held-out", kind, limit, BISECTION_TRIES
                )
            space = self._harmless_levels(system)
            left = self._options.budget - len(self._found.tried[system])
            if system in between:  # Each direction gets as much as the combinations.
                for_differences.append(max(_LEAST_CHAIN_TRIES, left // (3 if space else 2)))
                left -= 2 * for_differences[-1]
            self._found.combinations[system] = self._combinations(system, space, left)
        for pair in (between, between[::-1]) if between else ():
            self._found.differences[pair[0], pair[1]] = self._difference(pair, min(for_differences))

    def _rate(self, system: str, half: str, spec: str) -> float:
        rate = self._rates[half](system, spec)
        if (half, spec) not in self._found.tried[system]:
            self._found.tried[system].add((half, spec))
            next(self._progress, None)
        return rate

    def _bisected(self, system: str, half: str, kind: Kind, limit: float, tries: int) -> Bracket:
        return bisect(kind, lambda at: self._rate(system, half, kind.spec(at)) >= limit, tries)

    def _harmless_levels(self, system: str) -> Space:
        """Each kind's hardest level that does little harm alone. Empty if they form no chain.

        Milder levels would only repeat a chain with less harm, and spend the budget on it.
        """
        if len({kind.family for kind in self._kinds}) < 2:
            return {}
        limit = self._rates["search"](system, "") + self._options.harm_allowed
        space, harmful = {}, []
        for kind in self._kinds:
            holds = self._bisected(system, "search", kind, limit, _TRIES_FOR_LITTLE_HARM).holds
            if holds is None:
                harmful.append(kind.step.kind_label)
            else:
                space[kind] = [holds]
        if harmful:
            self._found.notes.append(
                f"Left out of the combinations for {system}, for adding "
                f"{self._options.harm_allowed:g} points or more on the search half at the "
                "mildest level tried: "
                f"{', '.join(harmful)}."
            )
        return space if len({kind.family for kind in space}) > 1 else {}

    def _combinations(self, system: str, space: Space, tries: int) -> list[Steps]:
        if not space:
            return []
        clean = self._rates["search"](system, "")

        def harm_of(steps: Steps) -> float:
            self._found.chains_tried[system] += 1
            return self._rate(system, "search", chain_spec(steps)) - clean

        for_shortening = min(3 * _COMBINATIONS_REPORTED, tries // 4)
        chains, for_choosing = longest_chains(space), tries - for_shortening
        if len(chains) <= for_choosing:
            harms = {steps: harm_of(steps) for steps in chains}
        else:
            start = list(covering_chains(chains, self._seed))
            optimiser = self._options.optimiser
            harms = optimise(space, harm_of, for_choosing, 2, optimiser, self._seed, start)
        if untried := pairs_in(chains) - pairs_in(harms):
            self._found.notes.append(
                f"The budget was too small to try every two kinds together on {system}: "
                f"{len(untried)} of {len(pairs_in(chains))} pairs were not."
            )
        return worst_chains(harms, harm_of, for_shortening, _COMBINATIONS_REPORTED)

    def _difference(self, pair: Sequence[str], tries: int) -> Steps:
        def gap(steps: Steps) -> float:
            first, second = (self._rate(system, "search", chain_spec(steps)) for system in pair)
            return first - second

        space = {kind: spread(*kind.usual, _LEVELS_IN_DIFFERENCES) for kind in self._kinds}
        alone = [frozenset([(kind, levels[len(levels) // 2])]) for kind, levels in space.items()]
        gaps = optimise(space, gap, tries, 1, self._options.optimiser, self._seed, alone)
        return max(gaps, key=gaps.__getitem__)
