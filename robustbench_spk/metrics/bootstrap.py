"""A bootstrap over speakers that respects both sides of a trial.

A resample draws the speakers with replacement. A target trial counts as often as its speaker was
drawn, a non-target trial as often as the product of its two speakers' counts. Row 0 of every
result is the sample itself, so one array holds an estimate and its resamples, and differences
between such arrays are paired.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.detection import crossing, cuts, detection_cost

RESAMPLES = 1000
_MOST_BLOCKS = 96
_CELLS_AT_ONCE = 2_000_000


@lru_cache(maxsize=4)
def speaker_counts(n_speakers: int, resamples: int = RESAMPLES) -> Floats:
    """(speakers, 1 + resamples): how often each speaker is drawn.

    The study's seed stays out of this, so that any two runs on the same speakers are paired.
    """
    rng = generator("bootstrap")
    drawn = rng.multinomial(n_speakers, np.full(n_speakers, 1 / n_speakers), resamples)
    return np.ascontiguousarray(np.vstack([np.ones(n_speakers), drawn]).T, dtype=np.float32)


def interval(values: Floats) -> tuple[float, float, float]:
    """The estimate and its 95 % percentile interval, over the resamples that have a value."""
    resampled = values[1:][np.isfinite(values[1:])]
    if len(resampled) == 0:
        return float(values[0]), np.nan, np.nan
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(values[0]), float(min(low, values[0])), float(max(high, values[0]))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where a resample holds nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


@dataclass(frozen=True)
class Bootstrap:
    """The speakers on the two sides of some trials, and the resampled counts of all speakers."""

    one: Indices
    other: Indices
    counts: Floats
    target: Flags

    @classmethod
    def of(cls, one: Indices, other: Indices, n_speakers: int) -> "Bootstrap":
        return cls(one, other, speaker_counts(n_speakers), one == other)

    def subset(self, chosen: Flags | Indices | slice) -> "Bootstrap":
        return Bootstrap(self.one[chosen], self.other[chosen], self.counts, self.target[chosen])

    def totals(self, values: Floats | Flags | None = None) -> tuple[Floats, Floats]:
        """Weighted sums of per-trial values (or of ones) over targets and over non-targets."""
        size = len(self.counts)
        values = np.ones(len(self.one)) if values is None else values.astype(float)
        own = np.bincount(self.one[self.target], values[self.target], size)
        rest = ~self.target & (values != 0)
        speakers, rows = np.unique(self.one[rest], return_inverse=True)
        cells = (values[rest].astype(np.float32), (rows, self.other[rest]))
        sums = csr_array(cells, (len(speakers), size)) @ self.counts
        others = np.einsum("sr,sr->r", sums, self.counts[speakers], dtype=float)
        return own[own != 0] @ self.counts[own != 0], others

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        return self.totals()

    def means(self, values: Floats | Flags) -> tuple[Floats, Floats]:
        own, others = self.totals(values)
        return ratio(own, self.sizes[0]), ratio(others, self.sizes[1])

    def weights(self, resamples: Indices) -> Floats:
        """(trials, resamples): how often each trial counts."""
        counts = self.counts[:, resamples]
        return counts[self.one] * np.where(self.target[:, None], 1, counts[self.other])


class ResampledRoc:
    """The exact EER and minDCF of every resample.

    The sorted trials are cut into blocks whose totals come from one sparse product. Only blocks
    that can hold a resample's answer are then walked trial by trial.
    """

    def __init__(self, scores: Floats, trials: Bootstrap) -> None:
        order = np.argsort(scores)
        self._trials = trials.subset(order)
        self._cuts = cuts(scores[order])
        blocks = int(np.clip(len(scores) // 400, 1, _MOST_BLOCKS))
        even = np.linspace(0, len(scores), blocks + 1)
        self._edges = np.unique(self._cuts[np.searchsorted(self._cuts, even)])
        totals = np.array([self._trials.subset(slice(*e)).totals() for e in pairwise(self._edges)])
        self._below = np.concatenate([np.zeros_like(totals[:1]), totals.cumsum(axis=0)])
        self._sizes = self._below[-1]
        self._valid = (self._sizes > 0).all(axis=0)
        self._miss = ratio(self._below[:, 0], self._sizes[0])
        self._false_accept = 1 - ratio(self._below[:, 1], self._sizes[1])

    def eer(self) -> Floats:
        result = np.full(len(self._valid), np.nan)
        blocks = np.argmax(self._miss >= self._false_accept, axis=0) - 1
        for block in np.unique(blocks[self._valid]):
            for chosen, miss, false_accept in self._walk(block, self._valid & (blocks == block)):
                result[chosen] = crossing(miss, false_accept)
        return result

    def min_dcf(self, p_target: float) -> Floats:
        best = detection_cost(self._miss, self._false_accept, p_target).min(axis=0)
        bounds = detection_cost(self._miss[:-1], self._false_accept[1:], p_target)
        for block in np.argsort(bounds[:, 0]):
            for chosen, miss, false_accept in self._walk(block, bounds[block] < best):
                cost = detection_cost(miss, false_accept, p_target).min(axis=0)
                best[chosen] = np.minimum(best[chosen], cost)
        return best

    def _walk(self, block: int, wanted: Flags) -> Iterator[tuple[Indices, Floats, Floats]]:
        """Error rates at the thresholds in a block, (thresholds, resamples), in bounded parts."""
        start, stop = self._edges[block : block + 2]
        trials = self._trials.subset(slice(start, stop))
        at = self._cuts[slice(*np.searchsorted(self._cuts, [start, stop + 1]))] - start
        resamples = np.flatnonzero(wanted)
        step = max(1, _CELLS_AT_ONCE // (stop - start))
        for first in range(0, len(resamples), step):
            chosen = resamples[first : first + step]
            weights = trials.weights(chosen)
            rates = []
            for side, mask in enumerate([trials.target, ~trials.target]):
                below = np.zeros((mask.sum() + 1, len(chosen)))
                np.cumsum(weights[mask], axis=0, dtype=float, out=below[1:])
                below = below[np.r_[0, np.cumsum(mask)][at]] + self._below[block, side, chosen]
                rates.append(below / self._sizes[side, chosen])
            yield chosen, rates[0], 1 - rates[1]
