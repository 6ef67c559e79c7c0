"""Models from a user's Python code: one that embeds a clip, or one that scores a pair."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pydantic import Field, InstanceOf

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.core.errors import explained
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.progress import track
from robustbench_spk.core.records import SAMPLE_RATE, Indices
from robustbench_spk.core.specs import display_name
from robustbench_spk.core.text import validated
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.interface import Interface
from robustbench_spk.frontends.model_features import ModelFeatures
from robustbench_spk.frontends.pair_scorers import PairScorer, scores_pairs
from robustbench_spk.frontends.user_code import UserCode
from robustbench_spk.models import MODELS
from robustbench_spk.models.model import Model


class PairBackend(Backend):
    """Calls a pair scorer once for each trial. An enrolment's clips are joined end to end."""

    scorer: InstanceOf[PairScorer] = Field(exclude=True)

    def enrol(self, state: State, enrolments: Items) -> Items:
        return enrolments

    def score(
        self, state: State, models: Items, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        scores, remedy = [], "It takes each of the two alone. Make it score every pair."
        for one, other in track(zip(enrol, test, strict=True), "Scoring pairs", len(enrol)):
            trial = f"{models.names[one]} {tests.names[other]}"
            with explained(f"The function fails on the trial '{trial}'", remedy):
                scores.append(self.scorer.score(models.rows[one][:, 0], tests.rows[other][:, 0]))
        return {"score": np.array(scores)}


def code_model(
    code: Callable[..., Any],
    name: str,
    rate: int | None = None,
    features: ModelFeatures | None = None,
    output: str | None = None,
    pairs: bool | None = None,
    version: str | None = None,
) -> Model:
    """A model from a callable. Each setting that is not given comes from its attribute, if any.

    It may also carry a `card`, as a dict of fields.
    """

    def attribute(key: str, *kinds: type) -> Any:
        # A module may well have a layer that is called `features` or `output`.
        return value if isinstance(value := getattr(code, key, None), kinds) else None

    if features is None and (named := attribute("features", str, Mapping)):
        features = ModelFeatures.of(named)
    if output is None and (picked := attribute("output", str, int)) is not None:
        output = str(picked)
    if version is None and (stated := attribute("version", str, int, float)) is not None:
        version = str(stated)
    told = attribute("card", dict) or {}
    rate = rate or int(getattr(code, "sample_rate", 0) or told.get("sample_rate", SAMPLE_RATE))
    described = {"architecture": display_name(code, MODELS), "source": "Python code", **told}
    card = validated(Card, described | {"sample_rate": rate}, "In the model's card")
    interface = Interface(card.sample_rate, features, output)
    pairs = attribute("pairs", bool) if pairs is None else pairs
    if not (scores_pairs(code, interface) if pairs is None else pairs):
        return Model(card, UserCode(code, name, interface, version or ""))
    scorer = PairScorer(code, name, interface)
    return Model(card, scorer, PairBackend(scorer=scorer), "own")
