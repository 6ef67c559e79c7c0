"""Choose among candidates by their lock-out on the development speakers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robustbench_spk.core.records import Floats
from robustbench_spk.shipping.requirement import Cells, Requirement, safe_threshold


@dataclass(frozen=True)
class Candidate:
    """A system on the development speakers. `stages` counts what it adds to the plain model."""

    name: str
    stages: int
    threshold: float
    mean_lockout: Floats
    worst_lockout: float
    worst_without_margin: float

    @classmethod
    def of(
        cls, name: str, stages: int, cells: Cells, requirement: Requirement, speaker_ratio: float
    ) -> "Candidate":
        threshold = safe_threshold(cells, requirement, speaker_ratio)
        worst = map(cells.worst_lockout, (threshold, cells.thresholds[:, 0].max()))
        return cls(name, stages, threshold, cells.mean_lockout(), *worst)


def choose(candidates: Sequence[Candidate], requirement: Requirement) -> Candidate:
    """The least lock-out, among those that meet the requirement if any does.

    Further stages must earn their place. They must beat the best of the simplest candidates in
    95 % of the resamples. Of those that do, the simplest within one standard error of the best is
    taken.
    """
    meeting = [own for own in candidates if own.worst_lockout <= requirement.max_miss]
    ordered = sorted(meeting or candidates, key=lambda own: (own.stages, own.mean_lockout[0]))
    better = [own for own in ordered if np.mean(own.mean_lockout < ordered[0].mean_lockout) >= 0.95]
    if not better:
        return ordered[0]
    best = min(better, key=lambda own: own.mean_lockout[0])
    excesses = ((own, own.mean_lockout - best.mean_lockout) for own in better)
    return next(own for own, excess in excesses if excess[0] <= np.nanstd(excess[1:]))
