"""What a long run offers its user: a sample, with the precision that it would have."""

import math

import numpy as np

from robustbench_spk.data.sampling import sampling_order
from robustbench_spk.study.plan import Plan

_OFFERED_CLIPS = 240
_EER = 0.1
# The variance of an EER, in units of p(1 - p), is about a / speakers + b / clips.
_PER_SPEAKER, _PER_CLIP = 0.07, 0.35


def sample_advice(plan: Plan) -> str:
    """Empty where a sample would not halve the work."""
    study, corpus, trials = plan.study, plan.test.data.corpus, plan.test.trials
    used = len(trials.used_clips)
    offered = _OFFERED_CLIPS * max(study.enrol_sizes)
    if used < 2 * offered:
        return ""
    sample = sampling_order(corpus, study.seed, 2 * max(study.enrol_sizes))[:offered]
    speakers = len(np.unique(corpus.speaker_index[sample]))
    then, now = margin(speakers, offered), margin(len(corpus.speakers), used)
    option = f"--max-clips {offered * (1 + bool(study.half))}"
    option += " without --trials" * bool(study.trials)
    return (
        f"For a first answer, {option} embeds {offered} of these {used:,} test clips. An EER near "
        f"{100 * _EER:g} % then has an interval of roughly ±{then:.1f} points, "
        f"against ±{now:.1f} now. Or --minutes N takes the largest "
        "sample that fits that time."
    )


def margin(speakers: int, clips: int) -> float:
    """Half the width of the 95 % interval to expect for an EER near 10 %, in points."""
    return 196 * math.sqrt(_EER * (1 - _EER) * (_PER_SPEAKER / speakers + _PER_CLIP / clips))
