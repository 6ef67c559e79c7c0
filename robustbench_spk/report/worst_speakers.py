"""The speakers who are hit hardest, and who is taken for whom: the heads of two long tables."""

import numpy as np
import pandas as pd

from robustbench_spk.analysis.finished import Cell, CellsByName
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.bootstrap import ratio

_CELL = ["system", "condition"]
_SPEAKERS, _PAIRS = 5, 10


def _mean_target_scores(cell: Cell, n_speakers: int) -> Floats:
    """By speaker, over the trials that were scored."""
    if not cell.run.knows_clips:
        return np.full(n_speakers, np.nan)
    target = cell.run.trials.target.to_numpy()
    scores = cell.scores()[:, target]
    scored = np.isfinite(scores)
    speaker = cell.run.trials.enrol_speaker.to_numpy()[target][scored.nonzero()[1]]
    sums = np.bincount(speaker, scores[scored], minlength=n_speakers)
    return ratio(sums.astype(float), np.bincount(speaker, minlength=n_speakers).astype(float))


def worst_speakers(speakers: pd.DataFrame, cells: CellsByName) -> pd.DataFrame:
    """For each cell and each `error`, the speakers with the highest rates above zero.

    Under hard stress many miss every trial, so ties in misses go to the lowest mean target score.
    `n_tied` counts all the cell's speakers with a row's rate.
    """
    means = np.full(len(speakers), np.nan)
    for key, rows in speakers.groupby(_CELL).indices.items():
        means[rows] = _mean_target_scores(cells[key], len(rows))  # type: ignore[index]
    kinds = [
        speakers.assign(error="miss", rate_pct=speakers.miss_at_eer_pct, mean_score=means),
        speakers.assign(error="false accept", rate_pct=speakers.false_accept_at_eer_pct),
    ]
    erring = pd.concat(kinds, ignore_index=True).query("rate_pct > 0").copy()
    erring["n_tied"] = erring.groupby([*_CELL, "error", "rate_pct"]).speaker.transform("size")
    # A speaker with no score at all failed on every trial, and comes first.
    ranked = erring.sort_values(
        ["rate_pct", "mean_score"], ascending=[False, True], na_position="first"
    )
    kept = ["error", "speaker", "rate_pct", "mean_score", "n_tied", "n_target", "n_nontarget"]
    return ranked.groupby([*_CELL, "error"]).head(_SPEAKERS)[[*_CELL, *kept]]


def confused_pairs(confusion: pd.DataFrame) -> pd.DataFrame:
    """For each cell, the wrong answers that were given most often."""
    wrong = confusion[confusion.speaker != confusion.named]
    return wrong.sort_values(["n", "speaker"], ascending=[False, True]).groupby(_CELL).head(_PAIRS)
