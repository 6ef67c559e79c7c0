"""A requirement on both errors, and the threshold that is set to meet it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.scored_trials import ScoredTrials

_Z_BOUND, _Z_99 = 1.96, 2.326
_STEPS = 200


@dataclass(frozen=True)
class Requirement:
    """The most false accepts and misses, in %, under any condition."""

    far: float
    max_miss: float


@dataclass(frozen=True)
class Cells:
    """One system's trials under each condition, in each deployment.

    `stressed` are those whose lock-out is averaged, and `impostors` any that have no targets.
    Thresholds are set for `far` % false accepts.
    """

    far: float
    every: Sequence[ScoredTrials]
    stressed: Sequence[ScoredTrials]
    impostors: Sequence[ScoredTrials] = ()

    @cached_property
    def thresholds(self) -> Floats:
        """(cells, 1 + resamples), of the cells with enough non-target trials for the rate."""
        found = (cell.threshold_for(self.far) for cell in (*self.every, *self.impostors))
        return np.array([own.values for own in found if own.supported])

    def mean_lockout(self) -> Floats:
        """At the threshold where the worst cell lets in `far`, set again in each resample."""
        threshold = np.fmax.reduce(self.thresholds)
        return np.mean([cell.errors_at(threshold).miss_pct for cell in self.stressed], axis=0)

    def worst_lockout(self, threshold: float) -> float:
        return max(100 * np.mean(cell.scores[cell.target] < threshold) for cell in self.every)


def safe_threshold(cells: Cells, requirement: Requirement, speaker_ratio: float) -> float:
    """The threshold to deploy. `speaker_ratio` is that of development to test speakers.

    It is at least the one-sided 95 % bound of every cell's own threshold, so that the true false
    accepts hold. The test can only show that with a further margin for its own uncertainty. That is
    added as far as the lock-out has room: until both errors lie equally far from their limits.
    """
    thresholds = np.where(np.isnan(cells.thresholds), cells.thresholds[:, :1], cells.thresholds)
    holds = max(np.quantile(thresholds, 0.95, axis=1).max(), thresholds[:, 0].max())
    spread = thresholds.std(axis=1)
    in_test = spread * np.sqrt(speaker_ratio)
    shown = np.max(thresholds[:, 0] + _Z_BOUND * in_test + _Z_99 * np.hypot(spread, in_test))
    tried = np.linspace(holds, max(holds, shown), _STEPS)
    accepts = [
        1 - _share_under(c.scores[~c.target], tried) for c in (*cells.every, *cells.impostors)
    ]
    misses = [_share_under(cell.scores[cell.target], tried) for cell in cells.every]
    # On the scale of a DET plot, which does not depend on the scale of the scores.
    room = np.minimum(
        ndtri(requirement.far / 100) - ndtri(np.max(accepts, axis=0)),
        ndtri(requirement.max_miss / 100) - ndtri(np.max(misses, axis=0)),
    )
    # Five digits of its uncertainty are enough, and keep it short to write down.
    digits = 5 - int(np.log10(spread.max())) if spread.max() else 17
    return round(float(tried[room.argmax()]), digits)


def _share_under(scores: Floats, thresholds: Floats) -> Floats:
    """Never quite 0 or 1, since the trials are few."""
    return (np.searchsorted(np.sort(scores), thresholds) + 0.5) / (len(scores) + 1)
