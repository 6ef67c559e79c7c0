"""The ROC of every resample at once."""

from functools import partial

import numpy as np

from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.metrics.bootstrap import Bootstrap, ratio
from robustbench_spk.metrics.detection import crossing, cuts, detection_cost

_MOST_BLOCKS = 256
_ROUNDING = 1e-12


class ResampledRoc:
    """The ROC of the sample and of every resample, with exact rates as fractions.

    The sorted trials are cut into blocks, whose totals are summed for all resamples together. Only
    a block that can hold a resample's answer is then walked trial by trial.
    """

    def __init__(self, scores: Floats, trials: Bootstrap) -> None:
        from robustbench_spk.metrics import loops

        order = np.argsort(scores)
        self._scores, trials = scores[order], trials.subset(order)
        self._cuts, self._trials = cuts(self._scores), trials
        # More blocks cost more sums and shorter walks. This is about where the two balance.
        blocks = int(np.clip(np.sqrt(len(scores)), 1, _MOST_BLOCKS))
        edges = np.unique(np.searchsorted(self._cuts, np.linspace(0, len(scores), blocks + 1)))
        above = np.repeat(np.arange(1, len(edges), dtype=np.int32), np.diff(self._cuts[edges]))
        arrays = trials.for_loops()
        below = loops.sums(arrays, np.ones(len(scores)), 2 * above + ~trials.target, 2 * len(edges))
        loops.accumulate(below.reshape(len(edges), -1))
        self._below = below.reshape(len(edges), 2, -1)
        self._valid = (self._below[-1] > 0).all(axis=0)
        self._miss = ratio(self._below[:, 0], self._below[-1, 0])
        self._false_accept = 1 - ratio(self._below[:, 1], self._below[-1, 1])
        self._edges = edges
        self._walk_from = partial(loops.walk, arrays, self._cuts, edges, self._below)

    def eer(self) -> Floats:
        blocks = np.count_nonzero(self._miss[1:-1] < self._false_accept[1:-1], axis=0)
        _, (miss, false_accept), _ = self._walk(blocks, goal=(0.0, 1.0))
        return self._where_valid(crossing(miss, false_accept))

    def min_dcf(self, p_target: float) -> Floats:
        best = detection_cost(self._miss, self._false_accept, p_target).min(axis=0)
        # Within a block, no cost is lower than that of its lowest miss and false-accept rates.
        bounds = detection_cost(self._miss[:-1], self._false_accept[1:], p_target)
        blocks, resamples = np.nonzero(bounds < best)
        costs = tuple(detection_cost(np.r_[1, 0], np.r_[0, 1], p_target).tolist())
        np.minimum.at(best, resamples, self._walk(blocks, resamples, costs=costs)[2])
        return best

    def errors_at(self, threshold: float | Floats) -> tuple[Floats, Floats]:
        """Miss and false-accept rates at one threshold, or at one for each resample."""
        rejected = np.searchsorted(self._scores, threshold)
        last = np.searchsorted(self._cuts, rejected)
        blocks = np.searchsorted(self._edges[1:-1], last)
        if np.ndim(threshold):
            rates = self._where_valid(self._walk(blocks, last=last)[1][:, 1])
            miss, false_accept = np.where(np.isnan(threshold), np.nan, np.clip(rates, 0, 1))
            return miss, false_accept
        # All resamples stop at the same trial, so their sums can be taken together.
        inside = self._trials.subset(slice(self._cuts[self._edges[blocks]], rejected))
        (missed, turned_away), sizes = self._below[blocks] + inside.totals(), self._below[-1]
        miss, false_accept = ratio(np.array([missed, sizes[1] - turned_away]), sizes).clip(0, 1)
        return miss, false_accept

    def threshold_for(self, false_accept: float) -> Floats:
        """The lowest threshold with at most this false-accept rate, halfway between two scores."""
        allowed = false_accept + _ROUNDING
        blocks = np.count_nonzero(self._false_accept[1:-1] > allowed, axis=0)
        rejected = self._cuts[self._walk(blocks, goal=(allowed, 0.0))[0]]
        # The margin above the top score survives the eight digits of a CSV file.
        above = np.r_[self._scores, self._scores[-1] + 1e-5 * (1 + abs(self._scores[-1]))]
        return self._where_valid((above[rejected - 1] + above[rejected]) / 2)

    def _walk(
        self,
        blocks: Indices,
        resamples: Indices | None = None,
        last: Indices | None = None,
        goal: tuple[float, ...] = (-1.0, 0.0),
        costs: tuple[float, ...] = (0.0, 0.0),
    ) -> tuple[Indices, Floats, Floats]:
        """`loops.walk`, by default with a block for each resample, to its end."""
        resamples = np.arange(len(blocks)) if resamples is None else resamples.copy()
        lasts = np.full(len(blocks), len(self._cuts) if last is None else last, np.intp)
        return self._walk_from(np.ascontiguousarray(blocks), resamples, lasts, goal, costs)

    def _where_valid(self, values: Floats) -> Floats:
        """NaN for a resample that lacks targets or non-targets."""
        return np.where(self._valid, values, np.nan)
