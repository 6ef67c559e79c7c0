"""`score`: the figures of a score file that was made elsewhere."""

import filecmp
from pathlib import Path
from typing import Any

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.data.score_files import infer_speakers, read_scores
from robustbench_spk.data.trial_lists import read_trial_list
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.calibration import min_cllr
from robustbench_spk.metrics.detection import EER_RULE
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import LEAST_SPEAKERS, chance_warning


def score_file(trial_list: Path, scores_path: Path, p_target: float) -> dict[str, Any]:
    """The figures by name, with None for an interval that the data cannot give."""
    if not 0 < p_target < 1:
        raise UserError(f"The target prior must lie between 0 and 1, not at {p_target:g}.")
    listed = read_trial_list(trial_list)
    scores = read_scores(scores_path, listed)
    if filecmp.cmp(trial_list, scores_path, shallow=False):
        raise UserError(f"'{scores_path}' is the trial list itself. Name a file of scores.")
    enrol, test = infer_speakers(listed)
    n_speakers = int(max(enrol.max(), test.max())) + 1
    trials = ScoredTrials(scores, Bootstrap.of(enrol, test, n_speakers, target=listed.values == 1))
    support = trials.support
    if warning := chance_warning(trials.eer_pct[0]):
        notice(f"The EER is {trials.eer_pct[0]:.0f} %. {warning}")
    if support.n_speakers < LEAST_SPEAKERS:
        notice(
            f"Only {support.n_speakers} speakers have target trials, "
            f"and an interval needs {LEAST_SPEAKERS}."
        )
    figures = {
        **with_interval("eer_pct", trials.eer_pct, support.n_target),
        **with_interval("min_dcf", trials.supported(trials.roc.min_dcf(p_target))),
        **with_interval("min_cllr", trials.supported(min_cllr(trials.scores, trials.bootstrap))),
        "n_target": support.n_target,
        "n_nontarget": support.n_nontarget,
        "n_speakers": n_speakers,
        "n_failed": trials.n_failed,
        "p_target": p_target,
        "eer_rule": EER_RULE,
    }
    return {name: None if value != value else value for name, value in figures.items()}
