"""What the dashboard's detail view draws: a DET curve, histograms and the worst trials."""

import numpy as np
from scipy.special import ndtr

from robustbench_spk.analysis.rates import Row
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.detection import Roc

_BINS, _WORST = 40, 5
_DET_RATES = ndtr(np.linspace(-3.7, 1.5, 32))


def curves(scores: Floats, target: Flags) -> Row:
    roc = Roc.of(scores, target)
    at = np.r_[
        np.searchsorted(roc.miss, _DET_RATES), np.searchsorted(-roc.false_accept, -_DET_RATES)
    ]
    at = np.unique(np.minimum(at, len(roc.miss) - 1))
    finite = np.isfinite(scores)
    span = np.percentile(scores[finite], [0.05, 99.95]) if finite.any() else np.array([0.0, 1.0])
    clipped = np.clip(scores, *span)
    own, edges = np.histogram(clipped[finite & target], _BINS, tuple(span))
    return {
        "det_miss": roc.miss[at].tolist(),
        "det_false_accept": roc.false_accept[at].tolist(),
        "lowest": float(edges[0]),
        "highest": float(edges[-1]),
        "targets": own.tolist(),
        "nontargets": np.histogram(clipped[finite & ~target], edges)[0].tolist(),
    }


def worst_trials(scores: Floats, target: Flags) -> Indices:
    """The lowest targets, then the highest non-targets."""
    own, others = np.flatnonzero(target), np.flatnonzero(~target)
    lowest = own[np.argsort(scores[own], kind="stable")[:_WORST]]
    return np.r_[lowest, others[np.argsort(-scores[others], kind="stable")[:_WORST]]]
