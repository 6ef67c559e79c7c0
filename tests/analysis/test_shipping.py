"""The error rates of `ship`'s decision, on simulated speakers whose true rates are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import beta

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.shipping.choice import Candidate, choose
from robustbench_spk.shipping.judgement import gains, verdict
from robustbench_spk.shipping.requirement import Cells, Requirement, safe_threshold

FAR, CLIPS, SPEAKERS = 1, 4, 40


def scores(rng, n_speakers, noises):
    """Cosines between all clips, at each level of noise. Some speakers are noisier than others."""
    speaker = np.repeat(np.arange(n_speakers), CLIPS)
    voices = rng.normal(size=(n_speakers, 24))[speaker]
    spread = rng.lognormal(0, 0.15, n_speakers)[speaker, None]
    one, other = np.triu_indices(len(speaker), 1)
    found = []
    for noise in noises:
        rows = voices + noise * spread * rng.normal(size=voices.shape)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        found.append((rows @ rows.T)[one, other])
    return found, speaker[one], speaker[other]


def cells(rng, noises):
    found, enrol, test = scores(rng, SPEAKERS, noises)
    every = [ScoredTrials(own, Bootstrap.of(enrol, test, SPEAKERS)) for own in found]
    return Cells(FAR, every, every)


def true_miss(noise, far):
    (own,), enrol, test = scores(np.random.default_rng(0), 600, [noise])
    threshold = np.quantile(own[enrol != test], 1 - far / 100)
    return 100 * np.mean(own[enrol == test] < threshold)


def share_that_ships(noises, max_miss, runs):
    requirement, shipped = Requirement(FAR, max_miss), 0
    for seed in range(1, runs + 1):
        rng = np.random.default_rng(seed)
        threshold = safe_threshold(cells(rng, noises), requirement, 1)
        verdicts = set()
        for trials in cells(rng, noises).every:
            misses, accepts = trials.errors_at(threshold)
            row = with_interval("miss_pct", misses, trials.support.independent("targets"))
            row |= with_interval("false_accept_pct", accepts) | {"side": "test", "refused_pct": 0}
            verdicts.add(verdict(row, requirement))
        shipped += verdicts == {"ships"}
    return shipped / runs


def test_a_system_that_just_breaks_its_requirement_seldom_ships():
    assert share_that_ships([0.5, 0.85], 0.95 * true_miss(0.85, FAR), runs=40) <= 0.05


def test_a_system_with_room_to_spare_ships():
    assert 0.1 < true_miss(0.45, FAR) < 0.5
    assert share_that_ships([0.4, 0.45], 10, runs=40) >= 0.8


def candidate(name, stages, mean, seed, worst=50):
    resamples = mean + np.r_[0, np.random.default_rng(seed).normal(0, 2, 1000)]
    return Candidate(name, stages, 0, resamples, worst, worst)


@pytest.mark.parametrize(
    ("means", "expected"),
    [((40, 38, 37), "plain"), ((40, 30, 29), "one"), ((40, 30, 20), "two"), ((40, 45, 30), "two")],
)
def test_further_stages_must_earn_their_place(means, expected):
    names = ["plain", "one", "two"]
    tried = [
        candidate(name, n, mean, n) for n, (name, mean) in enumerate(zip(names, means, strict=True))
    ]
    assert choose(tried, Requirement(1, 10)).name == expected


def test_a_candidate_that_meets_the_requirement_comes_first():
    tried = [candidate("plain", 0, 8, 0, worst=15), candidate("even", 2, 8, 1, worst=9)]
    assert choose(tried, Requirement(1, 10)).name == "even"


def test_no_gain_in_the_sample_does_not_rule_out_a_small_one():
    found, enrol, test = scores(np.random.default_rng(0), SPEAKERS, [0.05, 0.1])  # No errors.
    run = SimpleNamespace(conditions=SimpleNamespace(selection={"clean": ""}))
    trials = [ScoredTrials(own, Bootstrap.of(enrol, test, SPEAKERS)) for own in found]
    pair = {
        (name, "clean"): SimpleNamespace(run=run, trials=lambda own=own: own)
        for name, own in zip(("remedy", "plain"), trials, strict=True)
    }
    (row,) = gains({"test": pair}, "remedy", "plain", FAR)
    unseen = 100 * beta.ppf(0.975, 1, (enrol == test).sum())  # Clopper and Pearson's bound.
    bounds = [row[f"difference{end}"] for end in ("", "_low", "_high")]
    assert bounds == pytest.approx([0, -unseen, unseen])
