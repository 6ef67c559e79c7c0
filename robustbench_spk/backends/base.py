"""What a back end is."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np

from robustbench_spk.core.parts import Items, Stage, State, Training
from robustbench_spk.core.records import Floats, Indices

Scores = dict[str, Floats]
"""One value per trial under "score", and any further named scores."""

_CELLS_AT_ONCE = 4_000_000


class ChosenTraining(Stage):
    """A stage whose setting `training`, or `NAME:VALUE`, says what it is fitted on."""

    variant: ClassVar[str | None] = "training"
    training: Literal["clean", "multi", "field"] = "clean"

    @property
    def trains_on(self) -> Training:
        return self.training


class Backend(Stage):
    """The stage that turns features into scores.

    It is fitted on other speakers, enrols all speakers at once, and scores pairs of indices.
    """

    closed_set: ClassVar[bool] = False
    """Whether it trains on the enrolled speakers together, and so needs a split of their files."""
    looks_up: ClassVar[bool] = False
    """Whether its scores were computed elsewhere, for the trials alone, and may hold failures."""
    slow: ClassVar[bool] = False
    """Whether its scores are worth caching."""

    @abstractmethod
    def enrol(self, state: State, enrolments: Items) -> Any: ...

    @abstractmethod
    def score(
        self, state: State, models: Any, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        """Score each trial `i`: model `enrol[i]` against item `test[i]`. Higher is more alike."""


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def paired_dots(left: Floats, right: Floats, i: Indices, j: Indices) -> Floats:
    """The dot product `left[i[k]] @ right[j[k]]` for every k, in bounded memory."""
    if len(left) * len(right) <= min(32 * len(i), 8 * _CELLS_AT_ONCE):
        return (left @ right.T)[i, j]
    dots = np.empty(len(i))
    step = max(1, 100_000 // left.shape[1])
    for start in range(0, len(i), step):
        part = slice(start, start + step)
        dots[part] = np.einsum("kd,kd->k", left[i[part]], right[j[part]])
    return dots


def score_matrix(
    backend: Backend, state: State, models: Any, n_models: int, tests: Items
) -> Floats:
    """The scores of every model against every test item, of shape (models, tests)."""
    step = max(1, _CELLS_AT_ONCE // n_models)
    columns = []
    for start in range(0, len(tests), step):
        part = tests.take(range(start, min(start + step, len(tests))))
        enrol, test = np.indices((n_models, len(part))).reshape(2, -1)
        columns.append(
            backend.score(state, models, part, enrol, test)["score"].reshape(n_models, -1)
        )
    return np.hstack(columns)
