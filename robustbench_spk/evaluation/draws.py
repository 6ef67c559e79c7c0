"""What the stress drew for each clip, as tables and as weights for resampling."""

from collections.abc import Iterator
from functools import cache

import pandas as pd

from robustbench_spk.analysis.resampling import SourceWeights, count_sources, drawn_sources
from robustbench_spk.conditions.conditions import Condition
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.extraction.versions import DegradedClips
from robustbench_spk.metrics.support import LEAST_SOURCES
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row, TableBuilder
from robustbench_spk.study.plan import TrialSet


class Draws:
    """The draws of any trial set under any condition."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._features, self._plan = evaluator.features, evaluator.plan
        self.table = cache(self._table)

    def _table(self, trial_set: TrialSet, condition: Condition) -> pd.DataFrame:
        """Rows of the table of perturbations."""
        rows = (
            {"condition": condition.name, "side": side, "repeat": repeat, **row}
            for repeat in range(self._plan.repeats(condition))
            for side, audio in zip(
                ("enrol", "test"),
                self._plan.sides(trial_set, trial_set.trials, condition, repeat),
                strict=True,
            )
            for row in self._of_clips(audio)
        )
        found, table = TableBuilder(), tables.PERTURBATIONS
        found.add(table, rows)
        return found.frames().get(table, pd.DataFrame(columns=list(table.columns)))

    def _of_clips(self, audio: DegradedClips) -> Iterator[Row]:
        """A row for each clip and step."""
        if audio.chain.name not in self._plan.drawn_by:
            for clip, steps in zip(audio.clips, self._features.drawn(audio), strict=True):
                yield from ({"id": audio.data.corpus.clips[clip].id, **step} for step in steps)

    def tested(self, trial_set: TrialSet, condition: Condition) -> pd.DataFrame:
        """The rows of the test side."""
        table = self.table(trial_set, condition)
        return table[table.side == "test"]

    def source_weights(self, trial_set: TrialSet, condition: Condition) -> SourceWeights | None:
        return SourceWeights.of(self.tested(trial_set, condition))

    def too_few_sources(self, condition: Condition) -> dict[str, int]:
        """The steps that draw from too few recordings or rooms to resample, with their number."""
        drawn = drawn_sources(self.tested(self._plan.test, condition))
        counts = {step.partition("@")[0]: count_sources(names) for step, _, names in drawn}
        return {step: count for step, count in counts.items() if count < LEAST_SOURCES}
