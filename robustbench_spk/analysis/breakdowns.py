"""Error rates of parts of the trials: by group, by mismatch, by source and by speaker.

Every array of labels here has one element for each of the trials that count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.records import Flags, Indices
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import LEAST_TRIALS
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row

Labels = tuple[list[str], Indices, Indices]
"""A column's values, and the enrolment's and the test's index into them; 0 is unknown."""


def rates(trials: ScoredTrials, point: OperatingPoint) -> Row:
    """The counts of some trials, and their rates if there are enough speakers and trials."""
    row = asdict(trials.support)
    for name in tables.GROUPS.figures:
        metric = declared_metrics()[name]
        values = metric.resampled(trials, point) if trials.support.enough else None
        known = np.full(1, np.nan) if values is None else values
        row |= with_interval(name, known, metric.n_trials(trials))
    return row


def _parts(keys: Indices, chosen: Flags) -> Iterator[tuple[int, Indices]]:
    members = np.flatnonzero(chosen)
    return ((key, members[positions]) for key, positions in by_key(keys[members]))


def by_group(trials: ScoredTrials, labels: Labels, point: OperatingPoint) -> list[Row]:
    """A group's trials are those with both sides in it."""
    values, enrol, test = labels
    return [
        {"group": values[key], **rates(trials.subset(part), point)}
        for key, part in _parts(enrol, (enrol == test) & (enrol > 0))
    ]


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
        (values[key // len(values)], values[key % len(values)], rates(trials.subset(part), point))
        for key, part in _parts(keys, known)
    ]


def by_index(trials: ScoredTrials, index: Indices, point: OperatingPoint) -> dict[int, Row]:
    """The rates of the trials with each value of `index`, such as the source that they drew."""
    return {key: rates(trials.subset(part), point) for key, part in by_key(index)}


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
        ("miss_pct", "misses", "n_target"),
        ("false_accept_pct", "false_accepts", "n_nontarget"),
    ):
        enough = np.where(columns[total] >= LEAST_TRIALS, columns[total], 0)
        columns[rate] = 100 * ratio(columns[errors], enough)
    return [
        {"speaker": speaker, **{name: values[index].item() for name, values in columns.items()}}
        for index, speaker in enumerate(speakers)
    ]
