"""The figures of one system under one condition, each with its interval."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.metrics.bootstrap import Bootstrap, ResampledRoc, interval, ratio
from robustbench_spk.metrics.calibration import Calibration, cllr, min_cllr
from robustbench_spk.metrics.detection import Roc, detection_cost
from robustbench_spk.metrics.support import Support

Row = dict[str, Any]


def with_interval(name: str, values: Floats) -> Row:
    """`eer_pct` gives `eer_pct`, `eer_low_pct` and `eer_high_pct`, from fractions."""
    stem = name.removesuffix("_pct")
    unit = name[len(stem) :]
    figures = interval(values * (100 if unit else 1))
    return dict(zip([name, f"{stem}_low{unit}", f"{stem}_high{unit}"], figures, strict=True))


@dataclass(frozen=True)
class OperatingPoint:
    """What a deployment fixes in advance, on clean audio."""

    threshold: float
    source: str
    p_target: float
    calibration: Calibration | None = None


def fixed_threshold_errors(
    scores: Floats, trials: Bootstrap, threshold: float
) -> tuple[Floats, Floats]:
    """Miss and false-accept rates per resample."""
    return trials.means((scores >= threshold) != trials.target)


def measure(scores: Floats, trials: Bootstrap, point: OperatingPoint) -> tuple[Row, Floats]:
    """The row of metrics.csv, and the EER of every resample."""
    roc = ResampledRoc(scores, trials)
    eer = roc.eer()
    miss, false_accept = fixed_threshold_errors(scores, trials, point.threshold)
    row = {
        **with_interval("eer_pct", eer),
        **with_interval("min_dcf", roc.min_dcf(point.p_target)),
        **asdict(Support.of(trials.one, trials.other)),
        "n_failed": int(np.isneginf(scores).sum()),
        "threshold": point.threshold,
        "threshold_from": point.source,
        **with_interval("miss_pct", miss),
        **with_interval("false_accept_pct", false_accept),
    }
    if point.calibration:
        llr = point.calibration(scores)
        bayes = np.log((1 - point.p_target) / point.p_target)
        actual = detection_cost(*fixed_threshold_errors(llr, trials, bayes), point.p_target)
        row |= with_interval("act_dcf", actual)
        row |= with_interval("cllr", cllr(llr, trials))
        row |= with_interval("min_cllr", min_cllr(scores, trials))
    return row, eer


def speaker_counts_at(scores: Floats, trials: Bootstrap, threshold: float) -> dict[str, Any]:
    """Per speaker: trials and errors of each kind. A false accept counts for both speakers."""
    size, target = len(trials.counts), trials.target
    wrong = (scores >= threshold) != target
    involved = np.r_[trials.one[~target], trials.other[~target]]
    return {
        "n_target": np.bincount(trials.one[target], minlength=size),
        "misses": np.bincount(trials.one[target & wrong], minlength=size),
        "n_nontarget": np.bincount(involved, minlength=size),
        "false_accepts": np.bincount(involved[np.tile(wrong[~target], 2)], minlength=size),
    }


def speaker_errors(scores: Floats, trials: Bootstrap) -> Floats:
    """Each speaker's mean of both error rates, at the threshold of the EER."""
    at = speaker_counts_at(scores, trials, Roc.of(scores, trials.target).eer_threshold)
    return (ratio(at["misses"], at["n_target"]) + ratio(at["false_accepts"], at["n_nontarget"])) / 2


def speaker_mean(values: Floats, speaker: Indices, counts: Floats) -> Floats:
    """The mean of per-clip values in every resample of the speakers."""
    size = len(counts)
    sums, sizes = np.bincount(speaker, values, size), np.bincount(speaker, minlength=size)
    return ratio(sums @ counts, sizes.astype(float) @ counts)
