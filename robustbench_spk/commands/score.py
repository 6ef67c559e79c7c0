"""`score`: the figures of a score file that was made elsewhere."""

import filecmp
from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Indices
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.pair_files import PairList
from robustbench_spk.data.score_files import joined, read_scored_pairs
from robustbench_spk.data.speaker_inference import find_speakers
from robustbench_spk.data.trial_lists import read_trial_list, tied
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.calibration import min_cllr
from robustbench_spk.metrics.detection import EER_RULE
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import LEAST_SPEAKERS, chance_warning


def score_file(
    trial_list: Path | None,
    scores_path: Path,
    p_target: float,
    data: Path | None = None,
    enrolment_map: Path | None = None,
) -> dict[str, Any]:
    """The figures by name, with None for an interval or a count that the data cannot give.

    Without a trial list, the score file holds the labels too. `data` names the speakers.
    """
    if not 0 < p_target < 1:
        raise UserError(f"The target prior must lie between 0 and 1, not at {p_target:g}.")
    if enrolment_map and not data:
        raise UserError("--enrol has no effect without --data.")
    scored, labels_path = read_scored_pairs(scores_path), trial_list or scores_path
    try:
        listed, enrol, test, known = _listed(labels_path, data, enrolment_map)
    except UserError as error:
        if trial_list:
            raise
        raise UserError(f"{error.message} If the labels are elsewhere, add --trials.") from error
    if listed.column == scored.column and filecmp.cmp(labels_path, scores_path, shallow=False):
        raise UserError(f"'{scores_path}' is the trial list itself. Name a file of scores.")
    scores = joined(scores_path, scored, listed)
    n_groups = int(max(enrol.max(), test.max())) + 1
    trials = ScoredTrials(scores, Bootstrap.of(enrol, test, n_groups, target=listed.values == 1))
    if not known:
        notice(
            "The names do not give the speakers, so the intervals are over trials, and too narrow "
            "if a speaker has many. Name a manifest of the clips with --data."
        )
    support = trials.support
    if warning := chance_warning(trials.eer_pct[0]):
        notice(f"The EER is {trials.eer_pct[0]:.0f} %. {warning}")
    if support.n_speakers < LEAST_SPEAKERS:
        notice(
            f"Only {support.n_speakers} speakers have target trials, and an interval needs "
            f"{LEAST_SPEAKERS}."
        )
    figures = {
        **with_interval("eer_pct", trials.eer_pct, support.independent("targets")),
        **with_interval("min_dcf", trials.supported(trials.roc.min_dcf(p_target))),
        **with_interval("min_cllr", trials.supported(min_cllr(trials.scores, trials.bootstrap))),
        "n_target": support.n_target,
        "n_nontarget": support.n_nontarget,
        "n_speakers": n_groups if known else None,
        "interval_over": "speakers" if known else "trials",
        "n_failed": trials.n_failed,
        "p_target": p_target,
        "eer_rule": EER_RULE,
    }
    return {name: None if value != value else value for name, value in figures.items()}


def _listed(
    path: Path, data: Path | None, enrolment_map: Path | None
) -> tuple[PairList, Indices, Indices, bool]:
    """The trials, the speaker on each side, and whether those are known to be speakers."""
    pairs = read_trial_list(path)
    if data is None:
        return pairs, *find_speakers(pairs)
    corpus = load_corpus(data, Store.at(None).folder)
    trials, corpus = tied(path, pairs, corpus, enrolment_map)
    names = trials.enrol_names, trials.test_names
    pairs = PairList(*names, trials.enrol, trials.test, trials.target.astype(float), pairs.column)
    sides = np.concatenate(trials.speakers(corpus))
    enrol, test = np.unique(sides, return_inverse=True)[1].reshape(2, -1)
    return pairs, enrol, test, not corpus.unlabelled[trials.test_clips].any()
