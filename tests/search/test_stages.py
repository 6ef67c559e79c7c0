"""The search's logic, on error rates that are given by a formula."""

import re
from itertools import combinations

import numpy as np
import pytest

from robustbench_spk import Study, UserError
from robustbench_spk.core.store import Store
from robustbench_spk.searching.bisection import bisect
from robustbench_spk.searching.kinds import chain_spec, kinds_of
from robustbench_spk.searching.stages import BISECTION_TRIES, Search
from robustbench_spk.study.search_options import DEFAULT_KINDS, SearchOptions
from robustbench_spk.study.stress import StudyStress


def kinds_for(*specs):
    return kinds_of(StudyStress(Study(data="", stress=specs), Store.at(None)).conditions)


@pytest.fixture(scope="module")
def kinds():
    return kinds_for(*(spec.replace("babble", "hum") for spec in DEFAULT_KINDS))


def formula(kinds, seed, weakness=(), system_of_weakness="a"):
    """Each step adds up to 30 points along its kind's levels, and every figure is a little off."""
    severity = {k.spec(at): at / len(k.levels) for k in kinds for at in range(len(k.levels))}
    noise = np.random.default_rng(seed)

    def rate(system, spec):
        steps = spec.split("+") if spec else []
        titles = {step.partition("@")[0] for step in steps}
        weak = bool(weakness) and titles >= set(weakness) and system == system_of_weakness
        return 5 + sum(30 * severity[s] ** 3 for s in steps) + 20 * weak + noise.normal(0, 0.1)

    return rate


@pytest.mark.parametrize("midpoint", np.arange(-12.3, 40, 4.7))
def test_bisection_comes_within_half_a_db(midpoint):
    (kind,) = kinds_for("noise:pink")

    def eer(position):
        return 2 + 48 / (1 + np.exp((kind.levels[position] - midpoint) / 5))

    found = bisect(kind, lambda position: eer(position) >= 15, BISECTION_TRIES)
    ends = (found.holds, found.breaks)
    level = np.interp(15, [eer(end) for end in ends], [kind.levels[end] for end in ends])
    assert len(found.tried) <= 7
    assert level == pytest.approx(midpoint + 5 * np.log(48 / 13 - 1), abs=0.1)


@pytest.mark.parametrize("breaks", [False, True])
def test_a_limit_beyond_the_levels_is_given_up_at_their_end(breaks):
    (kind,) = kinds_for("noise:pink")
    found = bisect(kind, lambda _: breaks, BISECTION_TRIES)
    assert len(found.tried) == 3
    assert kind.levels[found.breaks if breaks else found.holds] == (45 if breaks else -30)


@pytest.mark.parametrize(
    ("spec", "ends"),
    [
        ("noise:white@10,0", [(10, 0)]),
        ("noise:white", [(45, -30)]),
        ("level:gain", [(-0.1, -80), (0.1, 60)]),
        ("level:gain@-20,12", [(-0.1, -20), (0.1, 12)]),
        ("level:gain@6,20", [(6, 20)]),
        ("clipping:hard", [(0.1, 79)]),
        ("replay:phone", [(1, 3)]),
        ("codec:gsm", [(13, 13)]),
    ],
)
def test_the_levels_that_may_be_tried(spec, ends):
    assert [(kind.levels[0], kind.levels[-1]) for kind in kinds_for(spec)] == ends


def test_counts_and_bit_rates_are_whole():
    replay, mp3 = kinds_for("replay:phone", "codec:mp3")
    assert replay.levels == [1, 2, 3]
    assert all(level % 8 == 0 for level in mp3.levels)


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_pair_is_found_within_the_budget(kinds, seed):
    pairs = [(a, b) for a in kinds for b in kinds if a.family < b.family]
    weakness = [kind.step.title for kind in pairs[np.random.default_rng(seed).integers(len(pairs))]]
    rate = formula(kinds, seed, weakness)
    found = Search(kinds, SearchOptions(budget=100), rate, rate, seed).run(["a"], 15)
    assert {kind.step.title for kind, _ in found.combinations["a"][0]} == set(weakness)
    assert len(found.tried["a"]) <= 100
    for half, spec in found.tried["a"]:
        families = re.findall(r"(\w+):", spec)
        order = ["reverb", "noise", "microphone", "filter", "clipping", "codec"]
        assert families == [family for family in order if family in families]
        assert len(families) <= (3 if half == "search" else 1)
    for steps in found.combinations["a"]:
        assert all(rate("a", chain_spec([step])) < 5 + 2.5 for step in steps)


@pytest.mark.parametrize("seed", range(5))
def test_the_default_budget_tries_every_three_kinds_once(kinds, seed):
    """So it finds a weakness that takes all three, to which nothing would lead an optimiser."""
    triples = [t for t in combinations(kinds, 3) if len({kind.family for kind in t}) == 3]
    weakness = [kind.step.title for kind in triples[7 * seed]]
    rate = formula(kinds, seed, weakness)
    found = Search(kinds, SearchOptions(), rate, rate, seed).run(["a"], 15)
    assert {kind.step.title for kind, _ in found.combinations["a"][0]} == set(weakness)
    tried = [re.sub(r"@[^+]+", "", spec) for _, spec in found.tried["a"] if spec.count("+") == 2]
    assert len(tried) == len(set(tried)) == len(triples) == 30


@pytest.mark.parametrize("optimiser", ["tpe", "random"])
@pytest.mark.parametrize("budget", [80, 86, 120])
def test_pairs_that_were_never_tried_together_are_counted(kinds, optimiser, budget):
    rate, options = formula(kinds, 0), SearchOptions(budget=budget, optimiser=optimiser)
    found = Search(kinds, options, rate, rate, 0).run(["a"], 15)
    chains = [re.sub(r"@[^+]+", "", spec).split("+") for _, spec in found.tried["a"]]
    untried = 20 - len({pair for steps in chains for pair in combinations(steps, 2)})
    assert re.findall(r"(\d+) of 20 pairs", " ".join(found.notes)) == [str(untried)] * (untried > 0)


def test_differences_are_sought_in_each_direction(kinds):
    rates = [
        formula(kinds, 0, [title], name)
        for title, name in (("noise:hum", "a"), ("codec:opus", "b"))
    ]

    def rate(system, spec):
        return rates[system == "b"](system, spec)

    found = Search(kinds, SearchOptions(between=("a", "b")), rate, rate, 0).run(["a", "b"], 15)
    first, second = (chain_spec(found.differences[pair]) for pair in (("a", "b"), ("b", "a")))
    assert "hum" in first and "opus" not in first
    assert "opus" in second and "hum" not in second
    assert max(map(len, found.tried.values())) <= 120


def test_too_small_a_budget_is_refused_with_the_least(kinds):
    with pytest.raises(UserError, match="of at least 80"):
        Search(kinds, SearchOptions(budget=79), None, None, 0)
