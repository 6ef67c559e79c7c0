"""Do the intervals keep their word? Seeded simulations whose truth has a closed form.

A score is a sum of normal effects: of the speakers, of the noise recording, and of the trial.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from robustbench_spk.analysis.paired import single_difference
from robustbench_spk.analysis.resampling import SourceWeights, TrialResampling
from robustbench_spk.metrics.bootstrap import interval
from robustbench_spk.metrics.scored_trials import ScoredTrials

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
RESAMPLES = 300

pytestmark = pytest.mark.usefixtures("fewer_resamples")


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
