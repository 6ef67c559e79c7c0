"""How often the gate passes, in seeded simulations at `--tolerance 1` and `--far 1`.

A score is a sum of normal effects: of the speakers, of the test clip, and of the trial. The true
error rates therefore have a closed form. docs/gate.md quotes what this file prints.
"""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from robustbench_spk.analysis import gate
from robustbench_spk.analysis.finished import Cell
from robustbench_spk.analysis.tolerances import Tolerances
from robustbench_spk.core.fingerprints import array_fingerprint
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials

SPEAKERS, CLIPS, NONTARGETS_PER_TARGET = 40, 10, 4
EER_PCT = {"clean": 3, "noise": 10}
RESAMPLES = 200

pytestmark = pytest.mark.usefixtures("fewer_resamples")


class Corpus:
    """All pairs of a speaker's clips, and non-target trials between clips drawn at random."""

    def __init__(self, rng, speakers=SPEAKERS):
        self._rng, self._speakers = rng, speakers
        own = np.array(list(combinations(range(CLIPS), 2)))
        targets = np.concatenate([own + speaker * CLIPS for speaker in range(speakers)])
        first = rng.integers(speakers * CLIPS, size=NONTARGETS_PER_TARGET * len(targets))
        other = (first // CLIPS + rng.integers(1, speakers, len(first))) % speakers
        second = other * CLIPS + rng.integers(CLIPS, size=len(first))
        self._clips = np.concatenate([targets, np.c_[first, second]])
        self.bootstrap = Bootstrap.of(*(self._clips // CLIPS).T, speakers)

    def effects(self):
        """Of variance 1: a quarter is the speakers', and a quarter the two clips'."""
        normal, trials = self._rng.normal, self.bootstrap
        own, impostor = normal(size=(2, self._speakers))
        pair = (impostor[trials.enrol] + impostor[trials.test]) / np.sqrt(2)
        clips = normal(size=self._speakers * CLIPS)[self._clips].sum(axis=1) / np.sqrt(2)
        speakers = np.where(trials.target, own[trials.test], pair)
        return (speakers + clips) / 2 + normal(size=len(clips)) / np.sqrt(2)

    def scores(self, eer_pct, correlation=1):
        """Of an old and a new system with the same true error rates at every threshold."""
        mean, old = 2 * norm.isf(eer_pct / 100) * self.bootstrap.target, self.effects()
        return mean + old, mean + correlation * old + np.sqrt(1 - correlation**2) * self.effects()

    def _cell(self, scores):
        run = SimpleNamespace(
            folder=SimpleNamespace(score_array=lambda *cell: scores[None]),
            knows_clips=True,
            order_of=lambda run: slice(None),
            bootstrap=lambda condition: self.bootstrap,
        )
        trials, digest = ScoredTrials(scores, self.bootstrap), array_fingerprint([scores])
        unnamed = dict.fromkeys(["system", "condition", "key", "basis"], "")
        figures = {"resamples": {"eer_pct": trials.eer_pct}, "support": trials.support}
        return Cell(run, pairing="same", digest=digest, **figures, **unnamed)

    def judged(self, conditions, tolerance=1):
        """From (old, new) scores under each condition. The first sets the old threshold."""
        threshold = ScoredTrials(conditions[0][0], self.bootstrap).threshold_for(1)
        point = OperatingPoint(0, "", 0.01, by_far=(threshold,))
        by_rate = gate.thresholds_by_rate(point, point, set_anew=False)
        pairs = [(self._cell(new), self._cell(old)) for old, new in conditions]
        return gate.judge_pair(pairs, gate.checks(by_rate, Tolerances.parse(tolerance)))


def share_passed(runs, correlation, change=lambda scores, target: scores):
    rng, passed = np.random.default_rng(0), []
    for _ in range(runs):
        corpus = Corpus(rng)
        both = [corpus.scores(eer_pct, correlation) for eer_pct in EER_PCT.values()]
        table = corpus.judged([(old, change(new, corpus.bootstrap.target)) for old, new in both])
        passed.append(table.filter(like="verdict").eq(gate.PASS).all())
    print(shares := pd.DataFrame(passed).mean())
    return shares


def doubled(scores, target):
    """All scores drift, from 1 to 2 % false accepts. The EER stays, and the misses fall."""
    return scores + norm.isf(0.01) - norm.isf(0.02)


def test_a_harmless_change_passes():
    assert share_passed(50, correlation=0.9999).verdict >= 0.9


def test_twice_the_false_accepts_do_not_pass():
    passed = share_passed(50, 0.9999, doubled)
    assert passed.verdict <= 0.05
    assert passed.miss_verdict == 1  # So it is the check of false accepts that stops them.


@pytest.mark.parametrize("eer_pct", [1e-6, 3])
def test_numeric_noise_passes_with_or_without_misses(eer_pct):
    corpus = Corpus(np.random.default_rng(0))
    old, _ = corpus.scores(eer_pct)
    row = corpus.judged([(old, old + 1e-9)]).iloc[0]
    assert (row.verdict, row.old_miss_pct == 0) == (gate.PASS, eer_pct < 1)
    # No decision changed in 1,800 target trials. A rate this high would give that once in 40.
    assert (1 - row.miss_difference_high / 100) ** 1800 == pytest.approx(0.025)


def test_the_speakers_asked_for_are_those_that_suffice_where_no_change_is_seen():
    def judged(speakers):
        corpus = Corpus(np.random.default_rng(0), speakers)
        old, _ = corpus.scores(1e-6)
        return corpus.judged([(old, old + 1e-9)], [0.2, "false-accepts=1"]).iloc[0]

    needed = int(judged(10).speakers_needed)
    assert [judged(n).verdict for n in (needed - 2, needed)] == [gate.INCONCLUSIVE, gate.PASS]
