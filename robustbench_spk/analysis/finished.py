"""The cells of finished runs, and how two of them are paired."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis.resampling import SourceWeights, TrialResampling
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import RESAMPLES, Bootstrap
from robustbench_spk.metrics.calibration import Calibration
from robustbench_spk.metrics.operating_point import FarThreshold, OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import Support
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder


class FinishedRun:
    """A run folder, with all that is needed to compute its figures again from its scores."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.conditions = folder.table(tables.CONDITIONS).set_index("condition")

    @cached_property
    def cells(self) -> "CellsByName":
        folder, resamples = self.folder, defaultdict[tuple[str, str], dict[str, Floats]](dict)
        for system, condition, metric, values in folder.table(tables.RESAMPLES).to_numpy():
            resamples[system, condition][metric] = values
        counts = folder.metrics[["n_speakers", "n_target", "n_nontarget"]].to_numpy().tolist()
        rows: list[Any] = folder.table(tables.CELLS).to_dict("records")
        cells = (
            Cell(self, resamples[row["system"], row["condition"]], support=Support(*count), **row)
            for row, count in zip(rows, counts, strict=True)
        )
        return {(cell.system, cell.condition): cell for cell in cells}

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.folder.table(tables.TRIALS)

    @property
    def knows_clips(self) -> bool:
        """Its trials say which clips and speakers they are of, and not only their names."""
        return "pair" in self.trials

    @cached_property
    def _resampling(self) -> TrialResampling:
        numbered = int(self.trials[["enrol_speaker", "test_speaker"]].to_numpy().max()) + 1
        return TrialResampling(self.trials, max(numbered, self.folder.info["data"]["speakers"]))

    @cached_property
    def _draws(self) -> pd.DataFrame:
        draws = self.folder.rows(tables.PERTURBATIONS)
        return draws[(draws.side == "test") & self.knows_clips]

    def bootstrap(self, condition: str) -> Bootstrap:
        about = self.conditions.loc[condition]
        sources = SourceWeights.of(self._draws[self._draws.condition == about.audio])
        return self._resampling.under(sources, int(about.repeats))

    @cached_property
    def points(self) -> dict[str, OperatingPoint]:
        """By system, its thresholds."""
        by_far, points = defaultdict(list), {}
        for row in self.folder.rows(tables.THRESHOLDS).to_dict("records"):
            threshold = FarThreshold(row["far_pct"], row["values"], row["n_nontarget"])
            by_far[row["system"]].append(threshold)
        for entry in self.folder.info["systems"]:
            stated, name = entry["operating_point"], entry["system"]
            calibration = stated["calibration"] and Calibration(**stated["calibration"])
            further = {"calibration": calibration, "by_far": tuple(by_far[name])}
            points[name] = OperatingPoint(**stated | further)
        return points

    def order_of(self, other: "FinishedRun") -> Indices:
        """For each of its trials, the position of the same trial in the other run."""
        if other is self:
            return np.arange(len(self.trials))
        by_clips = self.knows_clips and other.knows_clips
        shared, kind = (["pair"], int) if by_clips else (["enrol", "test"], str)
        ours, theirs = (
            run.trials[shared].astype(kind).sort_values(shared, kind="stable")
            for run in (self, other)
        )
        if not np.array_equal(ours, theirs):
            raise UserError(
                f"'{self.folder.path}' and '{other.folder.path}' name their trials differently. "
                "Run both with the same trial list."
            )
        return theirs.index.to_numpy()[np.argsort(ours.index)]


@dataclass(frozen=True, eq=False)
class Cell:
    """One system under one condition in a finished run, under the names that they have there.

    `resamples` holds each metric's estimate and resamples. The table `cells` explains the keys.
    """

    run: FinishedRun
    resamples: dict[str, Floats]
    system: str
    condition: str
    key: str
    basis: str
    pairing: str
    digest: str
    support: Support
    _computed: dict[str, Floats | None] = field(default_factory=dict)

    def point(self) -> OperatingPoint:
        return self.run.points[self.system]

    def scores(self) -> Floats:
        """(repeats, trials), read from its file."""
        return self.run.folder.score_array(self.system, self.condition)

    def trials(self) -> ScoredTrials:
        return ScoredTrials(self.scores().ravel(), self.run.bootstrap(self.condition))

    def values(self, metric: str) -> Floats | None:
        """A metric's estimate and resamples, or None where the cell cannot have it.

        One that is newer than the run is computed from the stored scores.
        """
        if metric in self.resamples:
            return self.resamples[metric]
        if metric not in self._computed:
            declared = declared_metrics()[metric]
            self._computed[metric] = declared.resampled(self.trials(), self.point())
        return self._computed[metric]


CellsByName = dict[tuple[str, str], Cell]
"""By system and condition."""


def aligned_scores(first: Cell, second: Cell) -> tuple[Floats, Floats, Bootstrap]:
    """Both cells' (repeats, trials) scores in one order, and the bootstrap that serves both."""
    leader = max(first, second, key=lambda cell: cell.run.knows_clips)
    one, other = (cell.scores()[:, leader.run.order_of(cell.run)] for cell in (first, second))
    return one, other, leader.run.bootstrap(leader.condition)


def on_common_trials(first: Floats, second: Floats, target: Flags) -> tuple[Floats, Floats]:
    """Two arrays of (repeats, trials) scores, without the non-target trials on which either failed.

    If that leaves no non-target trial, they are returned as they are.
    """
    failed = (np.isneginf(first).any(axis=0) | np.isneginf(second).any(axis=0)) & ~target
    if not (~failed & ~target & ~np.isnan(first[0])).any():
        return first, second
    return np.where(failed, np.nan, first), np.where(failed, np.nan, second)


def paired_trials(one: Floats, other: Floats, bootstrap: Bootstrap) -> list[ScoredTrials]:
    """What `aligned_scores` gave, on the non-target trials that both scored."""
    common = on_common_trials(one, other, bootstrap.target[: one.shape[1]])
    return [ScoredTrials(scores.ravel(), bootstrap) for scores in common]


def paired(first: Cell, second: Cell, metric: str) -> Floats:
    """A metric of two cells on the same trials and resamples, as (2, 1 + resamples)."""
    if first.pairing and first.pairing == second.pairing:
        one, other = first.values(metric), second.values(metric)
    else:
        both = zip(paired_trials(*aligned_scores(first, second)), (first, second), strict=True)
        one, other = (declared_metrics()[metric].resampled(t, cell.point()) for t, cell in both)
    if one is None or other is None:  # The trials that both scored are too few for its threshold.
        return np.full((2, 1 + RESAMPLES), np.nan)
    return np.array([one, other])
