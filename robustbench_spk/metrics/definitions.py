"""The built-in metrics."""

import numpy as np

from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.base import Metric
from robustbench_spk.metrics.calibration import cllr, min_cllr
from robustbench_spk.metrics.detection import detection_cost
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials


def _lockout(trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
    return None if point.main is None else trials.errors_with(point.main).miss_pct


def _intrusion(trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
    return None if point.main is None else trials.errors_with(point.main).false_accept_pct


def _retuned_lockout(trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
    if point.main is None or not (own := trials.threshold_for(point.main.far_pct)).supported:
        return None
    return trials.errors_at(own.values).miss_pct


def _act_dcf(trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
    if point.calibration is None:
        return None
    bayes_threshold = np.log((1 - point.p_target) / point.p_target)
    accepted = point.calibration(trials.scores) >= bayes_threshold
    miss, false_accept = trials.bootstrap.means(accepted != trials.target)
    return detection_cost(miss, false_accept, point.p_target)


def _cllr(trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
    return cllr(point.calibration(trials.scores), trials.bootstrap) if point.calibration else None


def _min_cllr(trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
    return min_cllr(trials.scores, trials.bootstrap) if point.calibration else None


EER = Metric(
    "EER",
    lambda trials, point: trials.eer_pct,
    unit="%",
    rate_of="targets",
    definition="The equal error rate: the share of wrong decisions when the threshold lets "
    "impostors in as often as it turns true speakers away. 50 % is guessing",
)
MIN_DCF = Metric(
    "minDCF",
    lambda trials, point: trials.roc.min_dcf(point.p_target),
    is_cost=True,
    definition="The least detection cost at the target prior, with unit costs, normalised so that "
    "the better trivial system costs 1",
)
LOCKOUT = Metric(
    "Lock-out",
    _lockout,
    unit="%",
    rate_of="targets",
    definition="True speakers turned away at the operating point: the one fixed threshold that was "
    "set for the first false-accept rate asked for",
)
INTRUSION = Metric(
    "Impostors let in",
    _intrusion,
    unit="%",
    rate_of="non-targets",
    definition="False accepts at the operating point",
)
RETUNED_LOCKOUT = Metric(
    "Lock-out at equal false accepts",
    _retuned_lockout,
    unit="%",
    rate_of="targets",
    definition="True speakers turned away when the threshold is set again on the condition's own "
    "trials, so that every system lets in the same share of impostors",
)
MISS = Metric(
    "Misses at the EER threshold",
    lambda trials, point: trials.errors_at(point.threshold).miss_pct,
    unit="%",
    rate_of="targets",
    definition="True speakers turned away at one threshold, fixed at the EER of clean audio",
)
FALSE_ACCEPT = Metric(
    "False accepts at the EER threshold",
    lambda trials, point: trials.errors_at(point.threshold).false_accept_pct,
    unit="%",
    rate_of="non-targets",
    definition="Impostors let in at one threshold, fixed at the EER of clean audio",
)
ACT_DCF = Metric(
    "Actual DCF",
    _act_dcf,
    definition="The detection cost at the Bayes threshold, after logistic calibration on the clean "
    "development trials",
)
CLLR = Metric(
    "Cllr",
    _cllr,
    unit="bits",
    definition="The cost of the calibrated log-likelihood ratios",
)
MIN_CLLR = Metric(
    "minCllr",
    _min_cllr,
    is_cost=True,
    unit="bits",
    definition="Cllr after the best monotonic calibration on the test trials themselves",
)

NEED_CALIBRATION = (ACT_DCF, CLLR, MIN_CLLR)
NEED_OPERATING_POINT = (LOCKOUT, INTRUSION, RETUNED_LOCKOUT)

ERROR_PAIRS = (("lockout_pct", "intrusion_pct"), ("miss_at_eer_pct", "false_accept_at_eer_pct"))
"""The misses and the false accepts at each fixed threshold. Neither means much alone."""
