"""What the dashboard's detail view draws: a DET curve and the worst trials."""

import numpy as np
from scipy.special import ndtr

from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.detection import Roc
from robustbench_spk.results.builder import Row

_WORST = 5
_DET_RATES = ndtr(np.linspace(-3.7, 1.5, 32))


def curves(scores: Floats, target: Flags) -> Row:
    """Points of the DET curve."""
    roc = Roc.of(scores, target)
    at = np.r_[
        np.searchsorted(roc.miss, _DET_RATES), np.searchsorted(-roc.false_accept, -_DET_RATES)
    ]
    at = np.unique(np.minimum(at, len(roc.miss) - 1))
    return {
        "det_miss": roc.miss[at].tolist(),
        "det_false_accept": roc.false_accept[at].tolist(),
    }


def worst_trials(scores: Floats, target: Flags) -> Indices:
    """The lowest targets, then the highest non-targets."""
    targets = np.flatnonzero(target & ~np.isnan(scores))
    nontargets = np.flatnonzero(~target & np.isfinite(scores))
    return np.r_[targets[_lowest(scores[targets])], nontargets[_lowest(-scores[nontargets])]]


def _lowest(values: Floats) -> Indices:
    """Where the few lowest values are. Of equal ones, the earlier comes first."""
    few = np.flatnonzero(values <= np.sort(values)[:_WORST].max(initial=-np.inf))
    return few[np.argsort(values[few], kind="stable")[:_WORST]]
