"""Fix a system's thresholds, on the development speakers if there are any."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from robustbench_spk.analysis.remembered import analysed
from robustbench_spk.analysis.resampling import TrialResampling
from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.metrics.bootstrap import RESAMPLES, Bootstrap
from robustbench_spk.metrics.calibration import Calibration
from robustbench_spk.metrics.detection import Roc
from robustbench_spk.metrics.operating_point import FarThreshold, OperatingPoint, nontargets_needed
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.models.system import System
from robustbench_spk.study.plan import Plan, TrialSet

ScoresUnder = Callable[[Condition], Floats]
"""One system's (repeats, trials) scores under a condition."""


def trial_table(trial_set: TrialSet) -> pd.DataFrame:
    """The rows of the table `trials`."""
    trials, corpus = trial_set.trials, trial_set.data.corpus

    def names(distinct: list[str], index: Indices) -> pd.Categorical:
        categories, codes = np.unique(distinct, return_inverse=True)
        return pd.Categorical.from_codes(codes[index], categories.tolist())

    enrol_speaker, test_speaker = trials.speakers(corpus)
    return pd.DataFrame(
        {
            "enrol": names(trials.enrol_names, trials.enrol),
            "test": names(trials.test_names, trials.test),
            "target": trials.target,
            "test_id": names([corpus.clips[clip].id for clip in trials.test_clips], trials.test),
            "enrol_speaker": enrol_speaker,
            "test_speaker": test_speaker,
            "pair": trial_set.data.pair_numbers(trials),
        }
    )


class ThresholdTrials:
    """The trials that set thresholds: the development speakers', or else the test's own."""

    def __init__(self, plan: Plan, draws: Draws) -> None:
        self._plan, self._draws = plan, draws
        self.trial_set = plan.dev or plan.test
        # Test speakers who set their own threshold move it in the same resample.
        key = ["development"] if plan.dev else []
        n_speakers = len(self.trial_set.data.corpus.speakers)
        self._resampling = TrialResampling(trial_table(self.trial_set), n_speakers, *key)
        self._bootstrap = cache(self._bootstrap_under)

    def _bootstrap_under(self, condition: Condition, repeats: int) -> Bootstrap:
        return self._resampling.under(
            self._draws.source_weights(self.trial_set, condition), repeats
        )

    def pooled(self, pool: Sequence[Condition], scores: ScoresUnder) -> ScoredTrials:
        """The trials under some conditions. Several weigh the same, so each gives one draw."""
        draws = [scores(condition)[: None if len(pool) == 1 else 1] for condition in pool]
        parts = [self._bootstrap(c, len(own)) for c, own in zip(pool, draws, strict=True)]
        bootstrap = parts[0] if len(parts) == 1 else Bootstrap.pooled(parts)
        return ScoredTrials(np.concatenate(draws, axis=None), bootstrap)

    def operating_point(
        self, system: System, scores: ScoresUnder, further: Sequence[ScoredTrials] = ()
    ) -> OperatingPoint:
        """A system's thresholds, which hold on its pools of conditions and on further trials."""
        plan = self._plan
        clean = ScoredTrials(scores(CLEAN)[0], self._resampling.speakers)
        rates = list(dict.fromkeys(np.ravel(plan.study.far).tolist()))
        pools = (self.pooled(pool, scores) for pool in plan.threshold_pools(system.model))
        by_pool = [self._thresholds(trials, rates) for trials in chain(pools, further)]
        by_far = [_strictest(own) for own in zip(*by_pool, strict=True)]
        if (given := plan.thresholds.given.get(system.name)) is not None:
            by_far[0] = FarThreshold(
                rates[0], np.full(1 + RESAMPLES, given), nontargets_needed(rates[0])
            )
        return OperatingPoint(
            threshold=Roc.of(clean.scores, clean.target).eer_threshold,
            source="development speakers" if plan.dev else "clean test trials",
            p_target=plan.study.p_target,
            calibration=Calibration.fit(clean.scores, clean.target) if plan.dev else None,
            by_far=tuple(by_far),
        )

    def _thresholds(self, trials: ScoredTrials, rates: Sequence[float]) -> list[FarThreshold]:
        """They are remembered like a cell's figures, so that a rerun resamples nothing."""

        def compute() -> list[tuple[float, list[float], int]]:
            found = map(trials.threshold_for, rates)
            return [(own.far_pct, own.values.tolist(), own.n_nontarget) for own in found]

        stored = analysed(self._plan.store, ["thresholds", trials.fingerprint, rates], [], compute)
        return [FarThreshold(far, np.array(values), size) for far, values, size in stored]


def _strictest(thresholds: Sequence[FarThreshold]) -> FarThreshold:
    """The highest of several thresholds for one rate, in each resample."""
    values = np.max([own.values for own in thresholds], axis=0)
    return FarThreshold(thresholds[0].far_pct, values, min(own.n_nontarget for own in thresholds))
