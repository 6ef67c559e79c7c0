"""Scores with their resampling: the one place where failures and too few speakers are handled."""

from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.bootstrap import Bootstrap, interval
from robustbench_spk.metrics.operating_point import FarThreshold
from robustbench_spk.metrics.resampled_roc import ResampledRoc
from robustbench_spk.metrics.support import LEAST_SPEAKERS, Support, without_resamples


class Errors(NamedTuple):
    """Both error rates in %, each as an estimate followed by its resamples."""

    miss_pct: Floats
    false_accept_pct: Floats


class ScoredTrials:
    """The trials that count for one system under one condition.

    Of the scores given, NaN marks a trial that is not selected and -inf one on which the system
    failed. Failing never helps: a failed target trial is a miss at any threshold, and a failed
    non-target trial is left out, so that it cannot pass for a correct rejection.

    >>> enrol, test = np.array([0, 1, 0, 1]), np.array([0, 1, 1, 0])  # Speakers.
    >>> trials = ScoredTrials(np.array([0.9, 0.2, 0.5, -np.inf]), Bootstrap.of(enrol, test, 2))
    >>> trials.n_failed, float(trials.errors_at(0.4).false_accept_pct[0])
    (1, 100.0)
    """

    def __init__(self, scores: Floats, bootstrap: Bootstrap) -> None:
        selected, failed = ~np.isnan(scores), np.isneginf(scores)
        self.n_failed = int(failed.sum())
        self.support = Support.of(bootstrap.subset(selected))
        failed_impostors = failed & ~bootstrap.target
        self._scored_nontargets = int((selected & ~failed & ~bootstrap.target).sum())
        if self._scored_nontargets:
            self.counted = selected & ~failed_impostors
        else:  # Nothing shows that it rejects any impostor, so they all count as let in.
            self.counted = selected
            scores = np.where(failed_impostors, np.finfo(np.float32).max, scores)
        everything = bool(self.counted.all())
        self.scores = scores if everything else scores[self.counted]
        self.bootstrap = bootstrap if everything else bootstrap.subset(self.counted)
        # Before Python 3.12, `cached_property` lets one thread at a time compute for all objects.
        self._roc: ResampledRoc | None = None
        self._eer_pct: Floats | None = None
        self._errors: dict[bytes, Errors] = {}

    @property
    def target(self) -> Flags:
        return self.bootstrap.target

    @property
    def fingerprint(self) -> str:
        """Of all that its figures depend on."""
        counts = [*astuple(self.support), self._scored_nontargets]
        return fingerprint(array_fingerprint([self.scores]), self.bootstrap.fingerprint, counts)

    def aligned(self, values: NDArray[Any]) -> NDArray[Any]:
        """Keep the values of the trials that count, from one per trial of one draw or of all."""
        return np.resize(values, len(self.counted))[self.counted]

    def subset(self, chosen: Flags | Indices) -> "ScoredTrials":
        """Some of the trials that count."""
        return ScoredTrials(self.scores[chosen], self.bootstrap.subset(chosen))

    def supported(self, values: Floats) -> Floats:
        """The values, less their resamples if too few speakers have target trials."""
        return values if self.support.n_speakers >= LEAST_SPEAKERS else without_resamples(values)

    @property
    def roc(self) -> ResampledRoc:
        if self._roc is None:
            self._roc = ResampledRoc(self.scores, self.bootstrap)
        return self._roc

    @property
    def eer_pct(self) -> Floats:
        if self._eer_pct is None:
            self._eer_pct = self.supported(100 * self.roc.eer())
        return self._eer_pct

    def errors_at(self, threshold: float | Floats) -> Errors:
        """Both error rates at one threshold, or at a threshold for each resample."""
        key = np.asarray(threshold, dtype=float).tobytes()  # Several metrics ask for the same.
        if key not in self._errors:
            rates = self.roc.errors_at(threshold)
            self._errors[key] = Errors(*(self.supported(100 * rate) for rate in rates))
        return self._errors[key]

    def errors_with(self, threshold: FarThreshold) -> Errors:
        """Both error rates at a threshold whose own uncertainty counts: each resample sets it."""
        moving, fixed = self.errors_at(threshold.values), self.errors_at(threshold.values[0])
        # On the trials that set it, every resample has the wanted false accepts by construction.
        # How far the rate of the stated threshold may lie from that shows when it is held fixed.
        wider = _spread(fixed.false_accept_pct) > _spread(moving.false_accept_pct)
        if threshold.supported and wider:
            return Errors(moving.miss_pct, fixed.false_accept_pct)
        return moving

    def threshold_for(self, far_pct: float) -> FarThreshold:
        """The lowest threshold that lets in at most this share of the impostors."""
        values = self.supported(self.roc.threshold_for(far_pct / 100))
        n_nontarget = self._scored_nontargets // self.bootstrap.repeats
        found = FarThreshold(far_pct, values, n_nontarget)
        return found if found.supported else FarThreshold(far_pct, values * np.nan, n_nontarget)


def _spread(values: Floats) -> float:
    _, low, high = interval(values)
    return high - low
