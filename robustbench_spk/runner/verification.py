"""Score one system on the main trials under every condition, and enter the results."""

import json
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.analysis import breakdowns, details, rates
from robustbench_spk.analysis.rates import OperatingPoint, Row, with_interval
from robustbench_spk.core.records import Flags, Floats
from robustbench_spk.metrics.bootstrap import Bootstrap, ResampledRoc
from robustbench_spk.metrics.calibration import Calibration
from robustbench_spk.metrics.detection import Roc
from robustbench_spk.results.writer import write_scores
from robustbench_spk.runner.features import Features
from robustbench_spk.runner.ledger import Ledger
from robustbench_spk.runner.plan import Plan
from robustbench_spk.runner.scoring import Scorer
from robustbench_spk.runner.views import View
from robustbench_spk.systems.conditions import Condition
from robustbench_spk.systems.system import System


class Verification:
    def __init__(self, plan: Plan, features: Features, ledger: Ledger, folder: Path) -> None:
        self._plan, self._features, self._ledger, self._folder = plan, features, ledger, folder
        self._corpus, self._trials = plan.data.corpus, plan.main.protocol.trials
        one, other = self._trials.speakers(self._corpus)
        self._bootstrap = Bootstrap.of(one, other, len(self._corpus.speakers))

    @cached_property
    def _labels(self) -> dict[str, breakdowns.Labels]:
        return {column: self._trials.labels(self._corpus, column) for column in self._plan.groups}

    def run(self, scorer: Scorer, system: System, index: int) -> OperatingPoint:
        plan = self._plan
        clean = scorer.scores(system, plan.main, Condition())["score"]
        point = self._operating_point(scorer, system, clean)
        for position, condition in enumerate(plan.conditions):
            scores = (
                scorer.scores(system, plan.main, condition)["score"]
                if condition.test.steps
                else clean
            )
            chosen, basis = np.ones(len(scores), dtype=bool), ""
            if condition.selection:
                languages = system.model.card.languages
                chosen = condition.selection.mask(self._corpus, self._trials, languages, clean)
                basis = condition.selection.basis(languages)
            write_scores(self._folder, index, position, np.where(chosen, scores, np.nan))
            found = self._analysed(
                ["row", asdict(point), plan.groups],
                [scores, clean, chosen],
                partial(self._measured, scores, clean, chosen, point),
            )
            row = found.pop("metrics")
            if system.denoiser and condition.test.steps:
                row |= self._denoising(scorer, system, condition, clean, chosen)
            named = {"system": system.name, "condition": condition.name}
            self._ledger.add("metrics", [_leading(system, condition, row)])
            found["resamples"][0]["basis"] = basis
            found["details"][0]["worst"] = self._worst(scores, chosen, condition)
            for table, rows in found.items():
                self._ledger.add(table, rows, named)
        return point

    def _analysed(self, what: list[Any], arrays: list[Any], compute: Any) -> Any:
        content = [self._plan.data.labels_fingerprint, what]
        return self._ledger.analysed(content, [*arrays, self._trial_order], compute)

    @cached_property
    def _trial_order(self) -> Any:
        trials = self._trials
        members = [clip for clips in trials.enrol_clips for clip in (*clips, -1)]
        return np.concatenate(
            [trials.enrol, trials.test_clips[trials.test], members], dtype=np.int32
        )

    def _operating_point(self, scorer: Scorer, system: System, clean: Floats) -> OperatingPoint:
        dev, prior = self._plan.dev, self._plan.study.p_target
        if dev is None:
            threshold = Roc.of(clean, self._trials.target).eer_threshold
            return OperatingPoint(threshold, "clean test trials", prior)
        scores, target = (
            scorer.scores(system, dev, Condition())["score"],
            dev.protocol.trials.target,
        )
        threshold = Roc.of(scores, target).eer_threshold
        return OperatingPoint(
            threshold, "development speakers", prior, Calibration.fit(scores, target)
        )

    def _eer(self, scores: Floats, chosen: Flags) -> Floats:
        def resampled() -> list[float]:
            return ResampledRoc(scores[chosen], self._bootstrap.subset(chosen)).eer().tolist()

        return np.array(self._analysed(["EER"], [scores, chosen], resampled))

    def _measured(
        self, scores: Floats, clean: Floats, chosen: Flags, point: OperatingPoint
    ) -> dict[str, Any]:
        scores, trials = scores[chosen], self._bootstrap.subset(chosen)
        row, eer = rates.measure(scores, trials, point)
        row |= with_interval("added_eer_pct", eer - self._eer(clean, chosen))
        errors = rates.speaker_errors(scores, trials)
        found: dict[str, Any] = {
            "metrics": row,
            "resamples": [{"eer": eer.tolist(), "speaker_errors": errors.tolist()}],
            "details": [details.curves(scores, trials.target)],
            "speakers": breakdowns.by_speaker(
                scores, trials, self._corpus.speakers, point.threshold
            ),
            "groups": [],
        }
        for column, (values, one, other) in self._labels.items():
            labels = (values, one[chosen], other[chosen])
            cells = breakdowns.by_group(scores, trials, labels, point.threshold)
            found["groups"] += [{"column": column, **cell} for cell in cells]
            if column == "language" and chosen.all():
                found["languages"] = breakdowns.by_language_pair(
                    scores, trials, labels, point.threshold
                )
        return found

    def _denoising(
        self, scorer: Scorer, system: System, condition: Condition, clean: Floats, chosen: Flags
    ) -> Row:
        """What this condition's denoiser does to clean audio, and to the distance from it."""
        plan = self._plan
        harmed = scorer.scores(system, plan.main, Condition(), denoise_for=condition)["score"]
        after, before = self._eer(harmed, chosen), self._eer(clean, chosen)
        row = with_interval("denoised_clean_eer_pct", after)
        row |= with_interval("clean_cost_pct", after - before)
        target = scorer.rows(plan.sides(plan.main, self._trials, Condition())[1])
        noisy = scorer.rows(plan.sides(plan.main, self._trials, condition)[1])
        clips = [clip for clip in noisy if clip in target]
        for name, rows in (("before", noisy), ("after", scorer.denoised(system, condition, noisy))):
            squares = np.array([np.square(rows[clip] - target[clip]).sum() for clip in clips])
            means = rates.speaker_mean(
                squares, self._corpus.speaker_index[clips], self._bootstrap.counts
            )
            row |= with_interval(f"distance_{name}", means)
        return row

    def _worst(self, scores: Floats, chosen: Flags, condition: Condition) -> str:
        trials, clips = self._trials, self._corpus.clips
        worst = np.flatnonzero(chosen)[details.worst_trials(scores[chosen], trials.target[chosen])]
        tested = trials.test_clips[trials.test[worst]].tolist()
        hearing = self._plan.hearing(condition.test, "test")
        drawn = self._features.drawn(View(self._plan.data, tested, hearing))
        rows = []
        for trial, clip, steps in zip(worst, tested, drawn, strict=True):
            members = trials.enrol_clips[trials.enrol[trial]]
            enrolment = clips[members[0]].id if len(members) == 1 else clips[members[0]].speaker
            row = {"enrol": enrolment, "test": clips[clip].id, "target": bool(trials.target[trial])}
            rows.append(row | {"score": scores[trial], "drawn": steps})
        return json.dumps(rows)


def _leading(system: System, condition: Condition, figures: Row) -> Row:
    """Names first, then figures, then the columns that place the condition on a curve."""
    return {**system.columns(), "condition": condition.name, **figures, **condition.columns()}
