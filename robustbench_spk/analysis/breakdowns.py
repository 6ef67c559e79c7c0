"""Error rates of parts of the trials: by group, by mismatch, by source and by speaker.

Every array of labels here has one element for each of the trials that count.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import interval, ratio
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import LEAST_TRIALS
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row
from robustbench_spk.results.tables.measurements import Z_COLUMNS

Labels = tuple[list[str], Indices, Indices]
"""A column's values, and the enrolment's and the test's index into them; 0 is unknown."""


def _resampled(trials: ScoredTrials, point: OperatingPoint) -> dict[str, Floats]:
    """The rates that some trials have, which are none if they have too few speakers or trials."""
    names = tables.GROUPS.figures if trials.support.enough else ()
    found = {name: declared_metrics()[name].resampled(trials, point) for name in names}
    return {name: values for name, values in found.items() if values is not None}


def cell_rows(cells: Iterable[ScoredTrials], point: OperatingPoint) -> list[Row]:
    """For each cell of one breakdown: its counts, its rates, and how far they stand out."""
    rows, resampled = [], []
    for trials in cells:
        rows.append(asdict(trials.support))
        resampled.append(_resampled(trials, point))
        for name in tables.GROUPS.figures:
            values = resampled[-1].get(name, np.full(1, np.nan))
            rows[-1] |= with_interval(name, values, *declared_metrics()[name].bounds(trials))
    tested = ("eer_pct", *ERROR_PAIRS[point.main is None])
    for name, column in zip(tested, Z_COLUMNS, strict=True):
        rated = [cell for cell, own in enumerate(resampled) if name in own]
        if len(rated) > 1:
            rates = np.array([resampled[cell][name] for cell in rated])
            sizes = np.array([rows[cell]["n_target"] for cell in rated])
            for cell, z in zip(rated, _above_the_others(rates, sizes), strict=True):
                rows[cell][column] = z
    return rows


def _above_the_others(rates: Floats, sizes: Indices) -> Iterator[float]:
    """By how many deviations each cell's rate exceeds the mean of the others, paired.

    `rates` is (cells, 1 + resamples). A rate is skewed, so the deviation is read off the lower
    side of the interval. It is never less than one trial of the cell would make.
    """
    weights = sizes[:, None] * np.isfinite(rates)
    sums = weights * np.nan_to_num(rates)
    others = ratio(sums.sum(axis=0) - sums, weights.sum(axis=0) - weights)
    for excess, size in zip(rates - others, sizes, strict=True):
        estimate, low, _ = interval(excess)
        yield estimate / np.maximum((estimate - low) / 1.96, 100 / size)


def by_index(trials: ScoredTrials, index: Indices, point: OperatingPoint) -> dict[int, Row]:
    """A row for each value of `index`, such as the source that a trial drew. -1 is in no cell."""
    parts = {key: part for key, part in by_key(index) if key >= 0}
    return dict(zip(parts, cell_rows(map(trials.subset, parts.values()), point), strict=True))


def by_group(trials: ScoredTrials, labels: Labels, point: OperatingPoint) -> list[Row]:
    """A group's trials are those with both sides in it."""
    values, enrol, test = labels
    rows = by_index(trials, np.where((enrol == test) & (enrol > 0), enrol, -1), point)
    return [{"group": values[key], **row} for key, row in rows.items()]


def by_mismatch(
    trials: ScoredTrials, labels: Labels, point: OperatingPoint
) -> list[tuple[str, str, Row]]:
    """The enrolment's value, the test's value and the rates, for each pair that has a target.

    The targets and the non-targets of a cell have the same two values.
    """
    values, enrol, test = labels
    keys = enrol.astype(np.int64) * len(values) + test
    known = (enrol > 0) & (test > 0) & np.isin(keys, keys[trials.target])
    return [
        (values[key // len(values)], values[key % len(values)], row)
        for key, row in by_index(trials, np.where(known, keys, -1), point).items()
    ]


def by_speaker(trials: ScoredTrials, speakers: Sequence[str], threshold: float) -> list[Row]:
    """Each speaker's trials and errors. A non-target trial counts for both of its speakers."""
    sides, target = trials.bootstrap, trials.target
    wrong = (trials.scores >= threshold) != target
    involved = np.r_[sides.enrol[~target], sides.test[~target]]
    members = {
        "n_target": sides.enrol[target],
        "misses": sides.enrol[target & wrong],
        "n_nontarget": involved,
        "false_accepts": involved[np.tile(wrong[~target], 2)],
    }
    columns: dict[str, Any] = {
        name: np.bincount(own, minlength=len(speakers)) for name, own in members.items()
    }
    for rate, errors, total in (
        ("miss_at_eer_pct", "misses", "n_target"),
        ("false_accept_at_eer_pct", "false_accepts", "n_nontarget"),
    ):
        enough = np.where(columns[total] >= LEAST_TRIALS, columns[total], 0)
        columns[rate] = 100 * ratio(columns[errors], enough)
    return [
        {"speaker": speaker, **{name: values[index].item() for name, values in columns.items()}}
        for index, speaker in enumerate(speakers)
    ]
