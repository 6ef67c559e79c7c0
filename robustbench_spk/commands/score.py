"""`score`: the figures of a score file that was made elsewhere."""

from pathlib import Path
from typing import Any

import numpy as np

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.pair_files import PairList
from robustbench_spk.data.pair_layouts import SPOOF
from robustbench_spk.data.score_files import joined, paired_with_lines, read_scored_pairs
from robustbench_spk.data.speaker_inference import find_speakers
from robustbench_spk.data.trial_lists import counted_trials, read_labelled_lines, tied
from robustbench_spk.metrics.bootstrap import Bootstrap, speaker_counts
from robustbench_spk.metrics.calibration import min_cllr
from robustbench_spk.metrics.detection import EER_RULE
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.support import LEAST_SPEAKERS, chance_warning, dominance_warnings
from robustbench_spk.metrics.weight_table import WeightTable

_MOST_GROUPS = 2000


def score_file(
    trial_list: Path | None,
    scores_path: Path,
    p_target: float,
    data: Path | None = None,
    enrolment_map: Path | None = None,
) -> dict[str, Any]:
    """The figures of a score file by name, with None for any that the data cannot give.

    Without a trial list, the score file holds the labels too. `data` names the speakers.
    """
    if not 0 < p_target < 1:
        raise UserError(f"The target prior must lie between 0 and 1, not at {p_target:g}.")
    if enrolment_map and not data:
        raise UserError("--enrol has no effect without --data.")
    scored, labels_path = read_scored_pairs(scores_path), trial_list or scores_path
    try:
        lines = read_labelled_lines(labels_path)
        listed = counted_trials(labels_path, lines)
    except UserError as error:
        if trial_list:
            raise
        raise UserError(f"{error.message} If the labels are elsewhere, add --trials.") from error
    scored = paired_with_lines(scores_path, scored, labels_path, lines)
    if listed.named or data:
        listed, enrol, test, known = _with_speakers(labels_path, listed, data, enrolment_map)
        scores = joined(scores_path, scored, listed)
        n_groups = int(max(enrol.max(), test.max())) + 1
        if not known and n_groups > _MOST_GROUPS:  # There may be a group for every clip.
            merged = generator("groups of clips").permutation(n_groups) % _MOST_GROUPS
            enrol, test, n_groups = merged[enrol], merged[test], _MOST_GROUPS
        over = "speakers" if known else "groups of linked clips"
        bootstrap = Bootstrap.of(enrol, test, n_groups, target=listed.values == 1)
    else:
        scores, known, over = scored.values[lines.values != SPOOF], False, "trials"
        bootstrap = _over_trials(scores, listed.values == 1)
    trials = ScoredTrials(scores, bootstrap)
    if not known:
        remedy = "Write both clips' names on each line."
        if listed.named:
            remedy = "Name a manifest of the clips with --data."
        notice(
            f"The file does not give the speakers, so the intervals are over {over}, and too "
            f"narrow if a speaker has several. {remedy}"
        )
    for text in dominance_warnings(trials.bootstrap) if known else ():
        notice(text)
    support = trials.support
    if warning := chance_warning(trials.eer_pct[0]):
        notice(f"The EER is {trials.eer_pct[0]:.0f} %. {warning}")
    if support.n_speakers < LEAST_SPEAKERS:
        few = "trials are targets" if over == "trials" else f"{over} have target trials"
        notice(f"Only {support.n_speakers} {few}, and an interval needs {LEAST_SPEAKERS}.")
    targets = support.independent("targets")
    costs = trials.roc.min_dcf(p_target), min_cllr(trials.scores, trials.bootstrap)
    figures = {
        **with_interval("eer_pct", trials.eer_pct, targets),
        **with_interval("min_dcf", trials.supported(costs[0]), targets, worst=1),
        **with_interval("min_cllr", trials.supported(costs[1]), targets, worst=1),
        "n_target": support.n_target,
        "n_nontarget": support.n_nontarget,
        "n_speakers": n_groups if known else None,
        "interval_over": over,
        "n_failed": trials.n_failed,
        "p_target": p_target,
        "eer_rule": EER_RULE,
    }
    return {name: None if value != value else value for name, value in figures.items()}


def _over_trials(scores: Floats, target: Flags) -> Bootstrap:
    """Resamples of independent trials. Many are put in random groups, which saves memory.

    They are grouped by score, and not by line, so that the file's order changes nothing.
    """
    n_groups = min(len(scores), _MOST_GROUPS)
    group = np.empty(len(scores), dtype=np.int32)
    group[np.lexsort((scores, target))] = (
        generator("groups of trials").permutation(len(scores)) % n_groups
    )
    counts = speaker_counts(n_groups)
    return Bootstrap(group, group, target, np.ones_like(counts), group, WeightTable.of(counts))


def _with_speakers(
    path: Path, pairs: PairList, data: Path | None, enrolment_map: Path | None
) -> tuple[PairList, Indices, Indices, bool]:
    """The trials, the speaker on each side, and whether those are known to be speakers."""
    if data is None:
        return pairs, *find_speakers(pairs)
    corpus = load_corpus(data, Store.at(None).folder)
    trials, corpus = tied(path, pairs, corpus, enrolment_map)
    names = trials.enrol_names, trials.test_names
    pairs = PairList(*names, trials.enrol, trials.test, trials.target.astype(float), pairs.column)
    sides = np.concatenate(trials.speakers(corpus))
    enrol, test = np.unique(sides, return_inverse=True)[1].reshape(2, -1)
    return pairs, enrol, test, not corpus.unlabelled[trials.test_clips].any()
