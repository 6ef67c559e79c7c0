"""A bootstrap over speakers, and over the recordings or rooms that a condition draws from.

A resample draws the speakers with replacement. A target trial counts as often as its speaker was
drawn, a non-target trial as often as the product of its two speakers' counts. Where the sources of
a stress are resampled too, that is multiplied by the count of the test clip's source.

Element 0 of every result is the sample itself, so one array holds an estimate and its resamples,
and differences between such arrays are paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from robustbench_spk.core.fingerprints import SelfKeyed, generator
from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.weight_table import WeightTable

if TYPE_CHECKING:
    from robustbench_spk.metrics.loops import Trials

RESAMPLES = 1000


@lru_cache(maxsize=4)
def speaker_counts(n_speakers: int, *key: str) -> Floats:
    """How often each speaker is drawn in each resample, of shape (speakers, 1 + resamples).

    The study's seed stays out of this, so that any two runs on the same speakers are paired. A
    `key` gives independent resamples, as another set of speakers needs.
    """
    return _counts(n_speakers, n_speakers, generator("bootstrap", *key))


def source_counts(n_sources: int, *key: str) -> Floats:
    """The weight of each recording or room in each resample, of shape (sources, 1 + resamples).

    One fewer is drawn than there are (Rao and Wu 1988). Otherwise the handful of recordings that a
    folder often holds would give too small a variance.
    """
    return _counts(n_sources, n_sources - 1, generator("bootstrap of sources", *key))


def _counts(size: int, draws: int, rng: np.random.Generator) -> Floats:
    drawn = rng.multinomial(draws, np.full(size, 1 / size), RESAMPLES) * (size / draws)
    return np.ascontiguousarray(np.vstack([np.ones(size), drawn]).T, dtype=np.float32)


def interval(values: Floats) -> tuple[float, float, float]:
    """The estimate and its 95 % percentile interval, over the resamples that have a value.

    >>> interval(np.r_[50, 0:101])
    (50.0, 2.5, 97.5)
    """
    resampled = np.sort(values[1:][np.isfinite(values[1:])])
    if len(resampled) == 0:
        return float(values[0]), np.nan, np.nan
    # These are `np.percentile`'s, in a quarter of its time.
    ranks = np.arange(len(resampled))
    low, high = np.interp([2.5 * ranks[-1] / 100, 97.5 * ranks[-1] / 100], ranks, resampled)
    return float(values[0]), float(min(low, values[0])), float(max(high, values[0]))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, and NaN where a resample holds nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


@dataclass(frozen=True)
class Bootstrap(SelfKeyed):
    """How often each of some trials counts in each resample.

    `enrol` and `test` give the speaker on each side of each trial, as a row of `counts`. `source`
    gives the recordings or rooms that its test clip drew, as a row of `sources`. `repeats` says how
    many draws of the same trials are pooled.
    """

    enrol: Indices
    test: Indices
    target: Flags
    counts: Floats
    source: Indices
    sources: WeightTable
    repeats: int = 1

    @classmethod
    def of(
        cls, enrol: Indices, test: Indices, n_speakers: int, *key: str, target: Flags | None = None
    ) -> "Bootstrap":
        """A bootstrap over speakers alone. Without `target`, equal speakers make a target trial."""
        counts = speaker_counts(n_speakers, *key)
        target = enrol == test if target is None else target
        no_sources = WeightTable(counts[:0], np.empty((1, 0, 0), np.int32))
        return cls(enrol, test, target, counts, np.zeros(len(test), np.int32), no_sources)

    @classmethod
    def pooled(cls, parts: Sequence["Bootstrap"]) -> "Bootstrap":
        """One bootstrap of the same trials under several draws or conditions."""
        offsets = np.cumsum([0, *(len(part.sources) for part in parts)])
        return cls(
            np.concatenate([part.enrol for part in parts]),
            np.concatenate([part.test for part in parts]),
            np.concatenate([part.target for part in parts]),
            parts[0].counts,
            np.concatenate([part.source + offsets[index] for index, part in enumerate(parts)]),
            WeightTable.joined([part.sources for part in parts], axis=0),
            sum(part.repeats for part in parts),
        )

    def with_sources(self, source: Indices, weights: WeightTable) -> "Bootstrap":
        """Resample sources too: trial `i` is also weighted by row `source[i]` of `weights`."""
        return replace(self, source=source, sources=weights)

    def subset(self, chosen: Flags | Indices | slice) -> "Bootstrap":
        sides = self.enrol[chosen], self.test[chosen], self.target[chosen]
        return Bootstrap(*sides, self.counts, self.source[chosen], self.sources, self.repeats)

    def for_loops(self) -> "Trials":
        from robustbench_spk.metrics.loops import TARGET

        enrol = np.where(self.target, TARGET, self.enrol.astype(np.int32))
        return self.sources.for_loops(enrol, self.test, self.source, self.counts)

    def totals(self, values: Floats | Flags | None = None) -> tuple[Floats, Floats]:
        """Weighted sums of per-trial values (or of ones) over targets and over non-targets."""
        from robustbench_spk.metrics.loops import sums

        values = np.ones(len(self.enrol)) if values is None else values.astype(float)
        targets, nontargets = sums(self.for_loops(), values, (~self.target).astype(np.int32), 2)
        return targets, nontargets

    def means(self, values: Floats | Flags) -> tuple[Floats, Floats]:
        """Weighted means of per-trial values over targets and over non-targets."""
        sums, sizes = self.totals(values), self.totals()
        return ratio(sums[0], sizes[0]), ratio(sums[1], sizes[1])

    def weights(self, resamples: Indices) -> Floats:
        """How often each trial counts in the chosen resamples, of shape (trials, resamples)."""
        from robustbench_spk.metrics.loops import sums

        sources = replace(self.sources, counts=self.sources.counts[:, resamples])
        chosen = replace(self, counts=self.counts[:, resamples], sources=sources)
        size = len(self.enrol)
        return sums(chosen.for_loops(), np.ones(size), np.arange(size, dtype=np.int32), size)
