"""Do the intervals and the gate keep their word? Seeded simulations whose truth has a closed form.

A score is a sum of normal effects: of the speakers, of the noise recording, and of the trial.
"""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from robustbench_spk.analysis.finished import Cell
from robustbench_spk.analysis.gate import PASS, Thresholds, judge_pair
from robustbench_spk.analysis.paired import single_difference
from robustbench_spk.analysis.resampling import SourceWeights, TrialResampling
from robustbench_spk.metrics import bootstrap
from robustbench_spk.metrics.bootstrap import interval
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import Support

SPEAKERS, CLIPS, IMPOSTORS, RECORDINGS = 30, 10, 4, 8


class Effects(NamedTuple):
    """Their standard deviations. A non-target trial has two speakers."""

    speaker: float
    impostor: float
    recording: float
    trial: float

    @property
    def target_sd(self):
        return np.linalg.norm([self.speaker, self.recording, self.trial])

    @property
    def nontarget_sd(self):
        return np.linalg.norm([self.impostor, self.impostor, self.trial])

    def separation_for(self, eer_pct):
        return norm.isf(eer_pct / 100) * (self.target_sd + self.nontarget_sd)


STRONG, WEAK = Effects(0.6, 0.3, 0.6, 0.5), Effects(0.4, 0.2, 0.3, 0.8)


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 300)
    bootstrap.speaker_counts.cache_clear()
    yield
    bootstrap.speaker_counts.cache_clear()


class Corpus:
    """Each clip draws a recording, and is tested against its own speaker and a few others."""

    def __init__(self, rng, sd, *key):
        self._rng, self._sd, clips = rng, sd, np.arange(SPEAKERS * CLIPS)
        recording = rng.integers(RECORDINGS, size=len(clips))
        clip = np.tile(clips, 1 + IMPOSTORS)
        self.target, self.test = np.arange(len(clip)) < len(clips), clip // CLIPS
        others = (self.test + rng.integers(1, SPEAKERS, len(clip))) % SPEAKERS
        self.enrol, self.recording = np.where(self.target, self.test, others), recording[clip]
        trials = pd.DataFrame(
            {"enrol_speaker": self.enrol, "test_speaker": self.test, "target": self.target}
        ).assign(test_id=pd.Categorical(clip))
        draws = pd.DataFrame({"repeat": 0, "id": clips, "step": "noise:x", "source": recording})
        self.resampling = TrialResampling(trials, SPEAKERS, *key)
        self.bootstrap = self.resampling.under(SourceWeights.of(draws), repeats=1)

    def effects(self):
        normal, sd = self._rng.normal, self._sd
        speaker, impostor = normal(0, sd.speaker, SPEAKERS), normal(0, sd.impostor, SPEAKERS)
        own = speaker[self.test] + normal(0, sd.recording, RECORDINGS)[self.recording]
        others = impostor[self.enrol] + impostor[self.test]
        return np.where(self.target, own, others) + normal(0, sd.trial, len(own))

    def two_systems(self, separations, shared):
        """Scores whose effects have this share of their variance in common."""
        common = np.sqrt(shared) * self.effects()
        return [
            separation * self.target + common + np.sqrt(1 - shared) * self.effects()
            for separation in separations
        ]


# Chance in single trials is counted with the speakers and again with the recordings. Where it
# outweighs them both, the intervals are therefore wider than they need to be.
@pytest.mark.parametrize(("sd", "runs", "most"), [(STRONG, 200, 0.99), (WEAK, 40, 1)])
def test_intervals_cover_the_truth(sd, runs, most):
    rng, found = np.random.default_rng(0), []
    separations = sd.separation_for(10), sd.separation_for(13)
    true_miss = 100 * norm.cdf(norm.isf(0.01, scale=sd.nontarget_sd), separations[0], sd.target_sd)
    for _ in range(runs):
        test, dev = Corpus(rng, sd), Corpus(rng, sd, "development")
        scores = test.two_systems(separations, shared=0.5)
        first, second = (ScoredTrials(own, test.bootstrap) for own in scores)
        threshold = ScoredTrials(dev.effects(), dev.resampling.speakers).threshold_for(1)
        paired = single_difference(second.eer_pct, first.eer_pct)
        bounds = {
            "EER": (*interval(first.eer_pct)[1:], 10),
            "misses": (*interval(first.errors_with(threshold).miss_pct)[1:], true_miss),
            "difference": (paired["difference_low"], paired["difference_high"], 3),
        }
        found.append({name: low <= truth <= high for name, (low, high, truth) in bounds.items()})
    covered = pd.DataFrame(found).mean()
    print(covered)
    assert covered.between(0.90, most).all()


def gate(corpus, new, old, tolerance):
    """The gate's verdicts on two systems' scores, at the old one's true EER threshold."""
    scores = {"new": new[None], "old": old[None]}
    folder = SimpleNamespace(
        info={"format": 2},
        score_array=lambda system, condition: scores[system],
    )
    run = SimpleNamespace(
        folder=folder, order_of=lambda run: slice(None), bootstrap=lambda c: corpus.bootstrap
    )
    cells = tuple(
        Cell(
            run,
            {"eer_pct": ScoredTrials(scores[name][0], corpus.bootstrap).eer_pct},
            system=name,
            condition="x",
            key=name,
            basis="",
            pairing="same",
            digest=name,
            support=Support.of(corpus.bootstrap),
        )
        for name in scores
    )
    threshold = norm.isf(0.1, scale=STRONG.nontarget_sd)
    return judge_pair([cells], Thresholds(threshold, threshold, ""), tolerance).iloc[0]


# The smaller the tolerance, the more often chance hides a rise of twice as much.
@pytest.mark.parametrize(
    ("rise", "tolerance", "runs", "least", "most"), [(0.5, 0.25, 100, 0, 0.05), (0, 10, 10, 0.8, 1)]
)
def test_the_gate_stops_twice_the_tolerance_and_can_pass(rise, tolerance, runs, least, most):
    rng, verdicts = np.random.default_rng(1), []
    separations = STRONG.separation_for(10 + rise), STRONG.separation_for(10)
    for _ in range(runs):
        corpus = Corpus(rng, STRONG)
        verdicts.append(gate(corpus, *corpus.two_systems(separations, shared=0.98), tolerance))
    passed = (pd.DataFrame(verdicts)[["verdict", "eer_verdict"]] == PASS).mean()
    print(passed)
    assert passed.between(least, most).all()
