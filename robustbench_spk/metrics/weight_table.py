"""How often each clip counts in each resample, for the recordings or rooms that it drew."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from robustbench_spk.core.records import Floats, Indices

if TYPE_CHECKING:
    from robustbench_spk.metrics.loops import Trials

_MOST_ROWS_HELD = 2048  # Up to 8 MB of weights are worked out once, which makes sums faster.


@dataclass(frozen=True)
class WeightTable:
    """Weights of shape (rows, 1 + resamples), kept as the counts of the sources that they are from.

    Held whole, a row for each clip of a large corpus would take gigabytes. `members` is (rows,
    steps, most): the rows of `counts` that each step of stress drew, filled up with -1. A row's
    weight is the product, over the steps that drew any, of the mean count of their members.

    >>> counts = np.array([[1, 2], [1, 4]], np.float32)
    >>> WeightTable(counts, np.array([[[0, 1], [1, -1]]])).whole().tolist()
    [[1.0, 12.0]]
    """

    counts: Floats
    members: Indices

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, rows: Indices) -> "WeightTable":
        return WeightTable(self.counts, self.members[rows])

    @classmethod
    def of(cls, weights: Floats) -> "WeightTable":
        return cls(weights, np.arange(len(weights), dtype=np.int32).reshape(-1, 1, 1))

    @classmethod
    def joined(cls, tables: Sequence["WeightTable"], axis: int) -> "WeightTable":
        """Along axis 0, the rows of one table after another. Along axis 1, their product."""
        shape, parts, first = np.max([own.members.shape for own in tables], axis=0), [], 0
        for own in tables:
            lacking = [(0, size) for size in shape - own.members.shape]
            lacking[axis] = (0, 0)
            moved = np.where(own.members >= 0, own.members + first, -1)
            parts.append(np.pad(moved, lacking, constant_values=-1))
            first += len(own.counts)
        table = cls(np.vstack([own.counts for own in tables]), np.concatenate(parts, axis))
        if len(table) > _MOST_ROWS_HELD or table.members.shape[1:] <= (1, 1):
            return table
        return cls.of(table.whole().astype(np.float32))

    def sums(self, values: Floats, groups: Indices, n_groups: int) -> Floats:
        """(groups, 1 + resamples): the weighted sum of the values of each group's rows."""
        from robustbench_spk.metrics import loops

        return loops.sums(self._alone(), values.astype(float), groups.astype(np.int32), n_groups)

    def whole(self) -> Floats:
        return self.sums(np.ones(len(self)), np.arange(len(self)), len(self))

    def for_loops(
        self, enrol: Indices, test: Indices, rows: Indices, speaker_counts: Floats
    ) -> "Trials":
        """Trials that drew these rows, in the one set of types that the loops are compiled for."""
        assert speaker_counts.shape[1] == self.counts.shape[1]  # The loops check no bounds.
        whole = (np.require(own, np.int32, ["C", "W"]) for own in (enrol, test, rows, self.members))
        enrol, test, rows, members = whole
        speakers, sources = (
            np.require(c, np.float32, ["C", "W"]) for c in (speaker_counts, self.counts)
        )
        return enrol, test, rows, speakers, members, sources

    def _alone(self) -> "Trials":
        """A trial for each row, of one speaker who always counts once."""
        speaker = np.zeros(len(self), np.int32)
        return self.for_loops(
            speaker, speaker, np.arange(len(self)), np.ones((1, self.counts.shape[1]))
        )
