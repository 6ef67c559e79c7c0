"""`score`: the figures of a score file that was made elsewhere."""

import filecmp
from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.analysis.rates import with_interval
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.data.score_files import infer_speakers, read_scores
from robustbench_spk.data.trial_lists import read_trial_list
from robustbench_spk.metrics.bootstrap import Bootstrap, ResampledRoc, speaker_counts
from robustbench_spk.metrics.calibration import min_cllr
from robustbench_spk.metrics.detection import EER_RULE


def score_file(trial_list: Path, scores_path: Path, p_target: float) -> dict[str, Any]:
    if not 0 < p_target < 1:
        raise UserError(f"The target prior must lie between 0 and 1, not at {p_target:g}.")
    listed = read_trial_list(trial_list)
    scores = read_scores(scores_path, listed)
    if filecmp.cmp(trial_list, scores_path, shallow=False):
        raise UserError(f"'{scores_path}' is the trial list itself. Name a file of scores.")
    one, other = infer_speakers(listed)
    trials = Bootstrap(
        one, other, speaker_counts(int(max(one.max(), other.max())) + 1), listed.values == 1
    )
    roc = ResampledRoc(scores, trials)
    eer = roc.eer()
    if eer[0] > 0.6:
        notice("The EER is above chance. Are these distances? Higher must mean more alike.")
    figures = {
        **with_interval("eer_pct", eer),
        **with_interval("min_dcf", roc.min_dcf(p_target)),
        **with_interval("min_cllr", min_cllr(scores, trials)),
        "n_target": int(trials.target.sum()),
        "n_nontarget": int((~trials.target).sum()),
        "n_speakers": len(trials.counts),
        "n_failed": int(np.isneginf(scores).sum()),
        "p_target": p_target,
        "eer_rule": EER_RULE,
    }
    return {name: None if value != value else value for name, value in figures.items()}
