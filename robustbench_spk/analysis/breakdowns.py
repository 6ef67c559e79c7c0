"""Error rates by group, by pair of languages and by speaker."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from robustbench_spk.analysis.rates import (
    Row,
    fixed_threshold_errors,
    speaker_counts_at,
    with_interval,
)
from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.bootstrap import Bootstrap, ResampledRoc, ratio
from robustbench_spk.metrics.support import LEAST_TRIALS, Support

Labels = tuple[list[str], Indices, Indices]
"""A column's values, and each side's index into them; 0 is unknown."""


def _cell(scores: Floats, trials: Bootstrap, threshold: float) -> Row:
    """A cell with too few speakers or trials has its counts and no rate."""
    support = Support.of(trials.one, trials.other)
    rates = [np.full(2, np.nan)] * 3
    if support.enough:
        rates = [
            ResampledRoc(scores, trials).eer(),
            *fixed_threshold_errors(scores, trials, threshold),
        ]
    row = asdict(support)
    for name, values in zip(("eer_pct", "miss_pct", "false_accept_pct"), rates, strict=True):
        row |= with_interval(name, values)
    return row


def _cells(keys: Indices, chosen: Flags) -> Iterator[tuple[int, Indices]]:
    members = np.flatnonzero(chosen)
    return ((key, members[positions]) for key, positions in by_key(keys[members]))


def by_group(scores: Floats, trials: Bootstrap, labels: Labels, threshold: float) -> list[Row]:
    """A group's trials are those with both sides in it."""
    values, one, other = labels
    return [
        {"group": values[key], **_cell(scores[part], trials.subset(part), threshold)}
        for key, part in _cells(one, (one == other) & (one > 0))
    ]


def by_language_pair(
    scores: Floats, trials: Bootstrap, labels: Labels, threshold: float
) -> list[Row]:
    """Targets and non-targets of a cell have the same two languages. Cells need a target."""
    values, one, other = labels
    keys = one.astype(np.int64) * len(values) + other
    return [
        {
            "enrol_language": values[key // len(values)],
            "test_language": values[key % len(values)],
            **_cell(scores[part], trials.subset(part), threshold),
        }
        for key, part in _cells(keys, (one > 0) & (other > 0) & np.isin(keys, keys[trials.target]))
    ]


def by_speaker(
    scores: Floats, trials: Bootstrap, speakers: list[str], threshold: float
) -> list[Row]:
    columns = speaker_counts_at(scores, trials, threshold)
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
