"""An RBF SVM over the patches of the enrolled speakers (de Souza 2022)."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator
from sklearn.metrics import euclidean_distances, f1_score
from sklearn.svm import SVC

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import Floats, Indices

_MOST_PATCHES = 30_000


@dataclass(frozen=True)
class Trained:
    """The fitted SVMs, each with the rows of `patches` that it was fitted on."""

    mean: Floats
    deviation: Floats
    patches: Floats
    c: float
    gamma: float
    svms: Sequence[tuple[Any, Indices]]


class PatchSvm(Backend):
    """An SVM over patches. C and gamma are chosen by macro F1 on held-out enrolment clips.

    `svm="per-speaker"` trains one SVM for each speaker against `impostors` others, or all for 0.
    A clip's score is the mean decision value of its `patches` rows.
    """

    closed_set = True
    slow = True

    patches: int = Field(5, ge=1, le=50)
    svm: Literal["multiclass", "per-speaker"] = "multiclass"
    impostors: int = Field(0, ge=0)
    c: tuple[float, ...] = (1, 10, 100, 1000)
    gamma: tuple[float | Literal["auto"], ...] = ("auto", 0.2, 0.02, 0.002)
    inner_folds: int = Field(3, ge=2)

    @field_validator("c", "gamma", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value.split("/") if isinstance(value, str) else value

    def enrol(self, state: State, enrolments: Items) -> Trained:
        rows, counts = enrolments.stacked, enrolments.counts
        if len(rows) > _MOST_PATCHES or len(counts) < 2:
            raise UserError(
                f"The SVM takes two speakers or more, and {_MOST_PATCHES:,} patches at most."
            )
        mean, deviation = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
        patches, speaker = (rows - mean) / deviation, np.repeat(np.arange(len(counts)), counts)
        distances = euclidean_distances(patches, patches, squared=True)
        clip = np.concatenate([np.arange(count) // self.patches for count in counts])
        c, gamma = self._search(distances, speaker, clip, patches.shape[1])
        kernel = np.exp(-gamma * distances)
        tasks = [(np.arange(len(rows)), speaker)]
        if self.svm == "per-speaker":
            rng, everyone, tasks = generator("impostors"), np.arange(len(counts)), []
            for own in everyone:
                others = rng.permutation(np.delete(everyone, own))[: self.impostors or None]
                used = np.flatnonzero(np.isin(speaker, [own, *others]))
                tasks.append((used, speaker[used] == own))
        svms = [(SVC(C=c, kernel="precomputed").fit(kernel[np.ix_(u, u)], y), u) for u, y in tasks]
        return Trained(mean, deviation, patches, c, gamma, svms)

    def _search(
        self, distances: Floats, speaker: Indices, clip: Indices, width: int
    ) -> tuple[float, float]:
        """Choose C and gamma on folds of whole clips. A speaker with one clip is never held out."""
        gammas = [1 / width if gamma == "auto" else float(gamma) for gamma in self.gamma]
        merit = dict.fromkeys(itertools.product(self.c, gammas), 0.0)
        several = np.bincount(speaker, clip)[speaker] > 0
        for fold in range(self.inner_folds if len(merit) > 1 else 0):
            held = several & (clip % self.inner_folds == fold)
            for gamma in gammas if held.any() else []:
                kernel = np.exp(-gamma * distances[:, ~held])
                for c in self.c:
                    svm = SVC(C=c, kernel="precomputed").fit(kernel[~held], speaker[~held])
                    merit[c, gamma] += f1_score(
                        speaker[held], svm.predict(kernel[held]), average="macro"
                    )
        return max(merit, key=merit.__getitem__)

    def score(
        self, state: State, models: Trained, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        patches = (tests.stacked - models.mean) / models.deviation
        kernel = np.exp(-models.gamma * euclidean_distances(patches, models.patches, squared=True))
        values = np.column_stack(
            [svm.decision_function(kernel[:, used]) for svm, used in models.svms]
        )
        if values.shape[1] == 1:  # For two speakers, scikit-learn gives only the second's value.
            values = np.hstack([-values, values])
        return {"score": tests.means(values)[test, enrol]}
