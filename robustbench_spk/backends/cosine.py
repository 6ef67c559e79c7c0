"""Cosine scoring. An enrolment of several clips is the mean of their unit vectors."""

import numpy as np

from robustbench_spk.backends.base import Backend, ChosenTraining, Scores, paired_dots, unit
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import Floats, Indices

_ITEMS_AT_ONCE = 4096


class Cosine(Backend):
    def enrol(self, state: State, enrolments: Items) -> Floats:
        models = np.empty((len(enrolments), enrolments.rows[0].shape[1]))
        for start in range(0, len(models), _ITEMS_AT_ONCE):  # Each step copies all that it gets.
            part = enrolments.take(range(len(models))[start : start + _ITEMS_AT_ONCE])
            centred = part.stacked - state.get("mean", 0)
            models[start : start + len(part)] = unit(part.means(unit(centred)))
        return models

    def score(
        self, state: State, models: Floats, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        return {"score": paired_dots(models, self.enrol(state, tests), enrol, test)}


class CenteredCosine(ChosenTraining, Cosine):
    def fit(self, data: Items) -> State:
        return {"mean": data.stacked.mean(axis=0)}
