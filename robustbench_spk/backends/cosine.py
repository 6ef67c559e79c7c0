"""Cosine scoring. An enrolment of several clips is the mean of their unit vectors."""

from collections.abc import Iterator

import numpy as np

from robustbench_spk.backends.base import Backend, ChosenTraining, Scores, paired_dots, unit
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import Floats, Indices

_ITEMS_AT_ONCE = 4096


class Cosine(Backend):
    def enrol(self, state: State, enrolments: Items) -> Floats:
        models = np.empty((len(enrolments), enrolments.rows[0].shape[1]))
        for start, part in _parts(enrolments):
            centred = part.stacked - state.get("mean", 0)
            models[start : start + len(part)] = unit(part.means(unit(centred)))
        return models

    def score(
        self, state: State, models: Floats, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        scores = np.empty(len(test))
        for start, part in _parts(tests):
            own = np.flatnonzero((test >= start) & (test < start + len(part)))
            scores[own] = paired_dots(
                models, self.enrol(state, part), enrol[own], test[own] - start
            )
        return {"score": scores}


class CenteredCosine(ChosenTraining, Cosine):
    def fit(self, data: Items) -> State:
        return {"mean": data.stacked.mean(axis=0)}


def _parts(items: Items) -> Iterator[tuple[int, Items]]:
    """Some items at a time, with the index of their first. Each step copies all that it gets."""
    for start in range(0, len(items), _ITEMS_AT_ONCE):
        yield start, items.take(range(len(items))[start : start + _ITEMS_AT_ONCE])
