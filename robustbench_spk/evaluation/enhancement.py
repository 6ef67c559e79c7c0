"""What an enhancer did to the audio itself: its SI-SDR, its delay and its speed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.resampling import ClipResampling, SourceWeights
from robustbench_spk.core.records import SAMPLE_RATE, Flags
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.experiment.conditions import CLEAN, Condition
from robustbench_spk.extraction.enhancing import Enhancement
from robustbench_spk.models.system import System
from robustbench_spk.results.builder import Row
from robustbench_spk.study.plan import Plan


def waveform_quality(
    evaluator: Evaluator,
    system: System,
    audio: Condition,
    chosen: Flags,
    sources: SourceWeights | None,
) -> Row:
    """The mean SI-SDR of the chosen trials' test clips, before the system's enhancer and after.

    Both are over the same clips: those that were enhanced, and line up with their clean version.
    """
    plan = evaluator.plan
    corpus, trials = plan.test.data.corpus, plan.test.trials
    tested = set(trials.tested(chosen).tolist())
    clips: list[int] = []
    records: list[Enhancement] = []
    source_rows: list[int] = []
    for repeat in range(plan.repeats(audio)):
        heard = plan.heard_by(system, plan.test_clips(audio, repeat))
        found = zip(heard.clips, evaluator.features.enhancements(heard), strict=True)
        usable = {c: record for c, record in found if c in tested and record.after_db is not None}
        clips += usable
        records += usable.values()
        if sources:
            source_rows += list(sources.rows(repeat, [corpus.clips[clip].id for clip in usable]))
    if not clips:
        return {}
    by_source = sources.weights[source_rows] if sources else None
    resampling = ClipResampling(corpus.speaker_index[clips], len(corpus.speakers), by_source)
    after = resampling.mean(np.array([record.after_db for record in records]))
    row = with_interval("si_sdr_after_db", after)
    if audio.test.steps:
        before = resampling.mean(np.array([record.before_db for record in records]))
        row |= with_interval("si_sdr_before_db", before)
        row |= with_interval("si_sdr_gain_db", after - before)
    return row


def described_enhancers(evaluator: Evaluator) -> dict[str, dict[str, Any]]:
    """For run.json. The speed is one worker's, on the clean test clips when they were enhanced."""
    plan, described = evaluator.plan, {}
    for name, loaded in plan.enhancers.items():
        clean = plan.test_clips(CLEAN).through(loaded)
        busy = sum(record.seconds for record in evaluator.features.enhancements(clean))
        seconds = sum(plan.test.data.seconds[clip] for clip in clean.clips)
        described[name] = {
            "fingerprint": loaded.enhancer.fingerprint,
            "delay_ms": None if loaded.delay is None else 1000 * loaded.delay / SAMPLE_RATE,
            "times_real_time": seconds / busy,
        }
    return described


def enhancer_caveats(plan: Plan) -> Iterator[str]:
    for name, loaded in plan.enhancers.items():
        if loaded.delay is None and not loaded.enhancer.trims:
            yield (
                f"The output of the enhancer {name} does not line up with its input on probe "
                "speech, so no delay was removed and no SI-SDR is given."
            )
