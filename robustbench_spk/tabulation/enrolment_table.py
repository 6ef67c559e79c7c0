"""The table `enrolments`: the same trials with each number of clips that a study enrols with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from robustbench_spk.analysis.finished import on_common_trials
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.paired import with_change
from robustbench_spk.analysis.resampling import TrialResampling
from robustbench_spk.core.records import Floats
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.evaluation.field import field_trials
from robustbench_spk.evaluation.thresholds import ThresholdTrials, trial_table
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import RESAMPLES, Bootstrap
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import Support, unseen_rate_pct
from robustbench_spk.models.system import System
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, Row, TableBuilder

_RATES = ("eer_pct", "lockout_pct", "intrusion_pct", "retuned_lockout_pct")
_CHANGES = {"eer_pct": "eer_change_pct", "retuned_lockout_pct": "retuned_lockout_change_pct"}
_MISSING = np.full(1 + RESAMPLES, np.nan)

Figures = dict[str, Floats]
"""By column, an estimate followed by its resamples."""


def enrolment_table(evaluator: Evaluator) -> Frames:
    plan, found = evaluator.plan, TableBuilder()
    for model in plan.models:
        for system in (system for system in plan.systems if system.model is model):
            points = {n: _operating_point(evaluator, system, n) for n in plan.study.enrol_sizes}
            for own in filter(None, [plan, plan.both_sides]):
                if system in own.systems:
                    rows = _rows(evaluator.of(own), system, points)
                    found.add(tables.ENROLMENTS, rows, system=system.name, side=own.side)
        evaluator.forget()
    return found.frames()


def _operating_point(evaluator: Evaluator, system: System, clips: int) -> OperatingPoint:
    """The thresholds that the study's rule sets for enrolments of so many clips."""
    plan, further = evaluator.plan, []
    if part := plan.field_set and plan.field_set.for_thresholds:
        further.append(field_trials(evaluator, system, part.of_size(clips), "field thresholds")[0])
    resized = replace(plan, test=plan.test.of_size(clips), dev=plan.dev and plan.dev.of_size(clips))
    trials = ThresholdTrials(resized, Draws(evaluator))
    scores = cache(partial(evaluator.pooled_scores, system, trials.trial_set))
    return trials.operating_point(system, scores, further)


def _rows(
    evaluator: Evaluator, system: System, points: Mapping[int, OperatingPoint]
) -> Iterator[Row]:
    """Those of one deployment: each condition, and then the mean of the degraded ones."""
    plan, draws, degraded = evaluator.plan, Draws(evaluator), []
    resampling = TrialResampling(trial_table(plan.test), len(plan.test.data.corpus.speakers))
    for condition in plan.audio_conditions:
        weights = draws.source_weights(plan.test, condition)
        bootstrap = resampling.under(weights, plan.repeats(condition))
        scores = [evaluator.pooled_scores(system, plan.test.of_size(n), condition) for n in points]
        by_size = list(_figures(scores, bootstrap, list(points.values())))
        degraded += [by_size] if condition.test.steps else []
        yield from _of_sizes(condition.name, by_size, points, Support.of(bootstrap))
    if degraded:
        means = [
            {name: np.mean([figures[name] for figures in own], axis=0) for name in own[0]}
            for own in zip(*degraded, strict=True)
        ]
        yield from _of_sizes("", means, points, Support.of(resampling.speakers))


def _figures(
    scores: Sequence[Floats], bootstrap: Bootstrap, points: Sequence[OperatingPoint]
) -> Iterator[Figures]:
    """For each size: its rates, and their changes from the first size on the same resamples."""

    def rates(own: Floats, point: OperatingPoint, metrics: Iterable[str]) -> Figures:
        trials = ScoredTrials(own.ravel(), bootstrap)
        found = {name: declared_metrics()[name].resampled(trials, point) for name in metrics}
        return {name: _MISSING if values is None else values for name, values in found.items()}

    target = bootstrap.target[: scores[0].shape[1]]
    yield rates(scores[0], points[0], _RATES)
    for own, point in zip(scores[1:], points[1:], strict=True):
        after, before = (
            rates(common, point, _CHANGES) for common in on_common_trials(own, scores[0], target)
        )
        changes = {column: after[name] - before[name] for name, column in _CHANGES.items()}
        yield rates(own, point, _RATES) | changes


def _of_sizes(
    condition: str,
    by_size: Sequence[Figures],
    points: Mapping[int, OperatingPoint],
    support: Support,
) -> Iterator[Row]:
    for figures, (clips, point) in zip(by_size, points.items(), strict=True):
        row: Row = {"condition": condition, "clips": clips}
        row["threshold"] = point.main.values[0] if point.main else np.nan
        for name, values in figures.items():
            if name in _RATES:
                trials = support.independent(str(declared_metrics()[name].rate_of))
                row |= with_interval(name, values, trials)
            else:
                row |= with_change(name, values, unseen_rate_pct(support.n_target))
        yield row
