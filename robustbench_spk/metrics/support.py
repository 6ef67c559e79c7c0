"""How much data stands behind a cell, and whether that is enough for a rate."""

from dataclasses import dataclass

import numpy as np

from robustbench_spk.core.records import Indices

LEAST_SPEAKERS, LEAST_TRIALS = 5, 10


@dataclass(frozen=True)
class Support:
    """`n_speakers` counts those with target trials."""

    n_speakers: int
    n_target: int
    n_nontarget: int

    @classmethod
    def of(cls, one: Indices, other: Indices) -> "Support":
        own = one[one == other]
        return cls(len(np.unique(own)), len(own), len(one) - len(own))

    @property
    def enough(self) -> bool:
        trials = min(self.n_target, self.n_nontarget)
        return self.n_speakers >= LEAST_SPEAKERS and trials >= LEAST_TRIALS
