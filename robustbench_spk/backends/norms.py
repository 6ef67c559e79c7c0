"""Score normalisation against a cohort of training clips, around any back end."""

import json
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator
from scipy.special import ndtr

from robustbench_spk.backends.base import Backend, ChosenTraining, score_matrix
from robustbench_spk.backends.cohort_choice import even_sample
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.parts import Items, State, codes
from robustbench_spk.core.records import Floats, Indices

LEAST_COHORT = 5


@dataclass
class Cohort:
    """What a score stage fitted, with the fitted back end that scores against its members."""

    backend: Backend
    state: State
    fitted: State

    @cached_property
    def items(self) -> Items:
        rows = np.split(self.fitted["rows"], np.cumsum(self.fitted["counts"])[:-1])
        numbers = [str(speaker) for speaker in self.fitted["speakers"]]
        return Items(rows, numbers, numbers, json.loads(self.fitted["channels"].tobytes()))

    @cached_property
    def _models(self) -> Any:
        return self.backend.enrol(self.state, self.items)

    def as_tests(self, models: Any, n_models: int, channel: str | None = None) -> Floats:
        """(models, cohort members), the latter from one channel if it is named."""
        heard = (i for i, c in enumerate(self.items.channels) if channel in (None, c))
        members = self.items.take(heard)
        if len(members) < LEAST_COHORT:
            where = f" on the channel '{channel}'" if channel else ""
            raise UserError(f"Score normalisation needs {LEAST_COHORT} training clips{where}.")
        return score_matrix(self.backend, self.state, models, n_models, members)

    def as_models(self, tests: Items) -> Floats:
        """(tests, cohort members)."""
        return score_matrix(self.backend, self.state, self._models, len(self.items), tests).T

    @cached_property
    def own_moments(self) -> tuple[Floats, Floats]:
        """Each member's mean and deviation against the members that are other speakers."""
        speakers = np.array(self.items.speakers)
        scores = self.as_models(self.items).T
        others = speakers[:, None] != speakers
        return scores.mean(axis=1, where=others), scores.std(axis=1, where=others)


@dataclass(frozen=True)
class Scored:
    """Raw scores, with all that went into them.

    `kept` holds the models' scores against each cohort, where they are kept from call to call.
    """

    scores: Floats
    models: Any
    n_models: int
    tests: Items
    enrol: Indices
    test: Indices
    kept: dict[object, Floats] | None = None

    def against(self, cohort: Cohort, channel: str | None = None) -> Floats:
        """The models' scores against the cohort's members, as `Cohort.as_tests` gives them."""
        kept, key = {} if self.kept is None else self.kept, (id(cohort), channel)
        if key not in kept:
            kept[key] = cohort.as_tests(self.models, self.n_models, channel)
        return kept[key]


def _standardised(scores: Floats, cohort_scores: Floats, owner: Indices) -> Floats:
    deviation = cohort_scores.std(axis=1)
    return (scores - cohort_scores.mean(axis=1)[owner]) / np.where(deviation, deviation, 1)[owner]


class Norm(ChosenTraining):
    """A score stage: it standardises scores by those against up to `cohort` training clips.

    They are clean, or with `training=multi` in equal parts clean and under each condition. With
    `training=field` they are field recordings.
    """

    enrols_cohort: ClassVar[bool] = False

    cohort: int = Field(300, ge=LEAST_COHORT)

    @model_serializer(mode="wrap")
    def _settings(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A clean cohort is not named, so that its systems keep the keys of stored runs."""
        return {k: v for k, v in dump(self).items() if k != "training" or v in ("multi", "field")}

    def fit(self, data: Items, /) -> State:
        """The cohort. One that is matched to the test has up to `cohort` clips of each channel."""
        groups = [data]
        if self.trains_on == "matched":
            channel = codes(data.channels)
            groups = [data.take(np.flatnonzero(channel == own)) for own in np.unique(channel)]
        elif self.trains_on == "clean":
            groups = [replace(data, channels=[""] * len(data))]
        members = Items.joined([even_sample(group, self.cohort) for group in groups])
        return {
            "rows": np.concatenate(members.rows),
            "counts": members.counts,
            "speakers": codes(members.speakers),  # A saved cohort names nobody.
            "channels": np.frombuffer(json.dumps(members.channels).encode(), np.uint8),
        }

    @abstractmethod
    def apply(self, raw: Scored, cohort: Cohort) -> Floats: ...


class ZNorm(Norm):
    def apply(self, raw: Scored, cohort: Cohort) -> Floats:
        return _standardised(raw.scores, raw.against(cohort), raw.enrol)


class CdfNorm(ZNorm):
    def apply(self, raw: Scored, cohort: Cohort) -> Floats:
        z = super().apply(raw, cohort)
        # The CDF rounds to 1 from about 8 deviations on; the small slope keeps such scores apart.
        return ndtr(z) + 1e-10 * z


class TNorm(Norm):
    enrols_cohort = True

    def apply(self, raw: Scored, cohort: Cohort) -> Floats:
        return _standardised(raw.scores, cohort.as_models(raw.tests), raw.test)


class ZtNorm(ZNorm):
    enrols_cohort = True

    def apply(self, raw: Scored, cohort: Cohort) -> Floats:
        mean, deviation = cohort.own_moments
        members = (cohort.as_models(raw.tests) - mean) / deviation
        return _standardised(super().apply(raw, cohort), members, raw.test)


class SNorm(Norm):
    enrols_cohort = True

    def _kept(self, cohort_scores: Floats) -> Floats:
        return cohort_scores

    def apply(self, raw: Scored, cohort: Cohort) -> Floats:
        by_model = self._kept(raw.against(cohort))
        by_test = self._kept(cohort.as_models(raw.tests))
        z = _standardised(raw.scores, by_model, raw.enrol)
        return (z + _standardised(raw.scores, by_test, raw.test)) / 2


class AdaptiveSNorm(SNorm):
    """Each side keeps its `top` highest cohort scores (Matějka et al. 2017)."""

    variant = "top_or_training"
    cohort: int = Field(1000, ge=LEAST_COHORT)
    top: int = Field(100, ge=2)

    @model_validator(mode="before")
    @classmethod
    def _read_variant(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`as:50` sets `top`, and `as:multi` sets `training`."""
        settings = dict(given)
        if value := settings.pop(str(cls.variant), None):
            settings["training" if value.isalpha() else "top"] = value
        return settings

    def _kept(self, cohort_scores: Floats) -> Floats:
        return np.sort(cohort_scores, axis=1)[:, -self.top :]


class HNorm(Norm):
    """A channel is the stress condition together with the manifest's `channel` label."""

    variant = None
    training: Literal["matched"] = "matched"  # type: ignore[assignment]

    def apply(self, raw: Scored, cohort: Cohort) -> Floats:
        normalised = np.empty(len(raw.scores))
        channels, of_test = np.unique(raw.tests.channels, return_inverse=True)
        for index, channel in enumerate(channels):
            chosen = of_test[raw.test] == index
            against = raw.against(cohort, str(channel))
            normalised[chosen] = _standardised(raw.scores[chosen], against, raw.enrol[chosen])
        return normalised
