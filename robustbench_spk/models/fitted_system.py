"""A system's fitted stages in a row: from a front end's features to the scores of trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustbench_spk.backends.base import Scores
from robustbench_spk.backends.norms import Cohort, Scored
from robustbench_spk.core.errors import UserError, among, some
from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint
from robustbench_spk.core.parts import Items, build_part
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.core.store import Store
from robustbench_spk.models.fitted import (
    FittedBackend,
    FittedDenoiser,
    FittedStage,
    as_items,
    load_fitted,
)
from robustbench_spk.models.model import Model
from robustbench_spk.models.own_stages import is_code, own_name
from robustbench_spk.models.system import NONE
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.stage_kinds import BACKEND, DENOISER, NORM, StageKind


@dataclass(frozen=True, eq=False)
class Enrolments:
    """Enrolled speakers. Their models are made when first needed, since that may be slow.

    `cohort_scores`, unless it is None, keeps their scores against each score stage's cohort.
    """

    backend: FittedBackend
    items: Items
    cohort_scores: dict[object, Floats] | None = None

    @cached_property
    def key(self) -> str:
        return fingerprint(self.backend.key, self.items.fingerprint)

    @cached_property
    def models(self) -> Any:
        return self.backend.stage.enrol(self.backend.state, self.items)


@dataclass(frozen=True, eq=False)
class FittedSystem:
    """All that follows a system's front end. A run's scores come from this, and so do a user's.

    The two sides have their own embedding stages, since some are told whether a clip is degraded.
    """

    backend: FittedBackend
    enrol_stages: Sequence[FittedDenoiser] = ()
    test_stages: Sequence[FittedDenoiser] = ()
    score_stages: Sequence[FittedStage] = ()

    @property
    def stages(self) -> list[FittedStage]:
        """In the order in which a test clip passes them."""
        return [*self.test_stages, self.backend, *self.score_stages]

    @cached_property
    def _cohorts(self) -> list[Cohort]:
        backend = self.backend
        return [Cohort(backend.stage, backend.state, own.state) for own in self.score_stages]

    def enrol(self, items: Items, keeps_cohort_scores: bool = False) -> Enrolments:
        """Kept cohort scores speed up one trial after another, but take memory."""
        for stage in self.enrol_stages:
            items = stage.treated(items)
        return Enrolments(self.backend, items, {} if keeps_cohort_scores else None)

    def trial_scores(
        self,
        enrolled: Enrolments,
        tests: Items,
        enrol: Indices,
        test: Indices,
        cache: Store | None = None,
    ) -> Scores:
        """Trial `i` sets enrolment `enrol[i]` against test item `test[i]`.

        The `cache` keeps the scores of a slow back end after each stage.
        """
        backend = self.backend
        passed: list[str] = []
        for stage in self.test_stages:
            tests = stage.treated(tests)

        def cached(compute: Callable[[], Scores]) -> Scores:
            if not (cache and backend.stage.slow):
                return compute()
            trials = [enrolled.key, tests.fingerprint, array_fingerprint([enrol, test])]
            return cache.remembered_arrays(fingerprint("scores", trials, passed), compute)

        def normalised(norm: FittedStage, cohort: Cohort, raw: Floats) -> Scores:
            models, kept = enrolled.models, enrolled.cohort_scores
            scored = Scored(raw, models, len(enrolled.items), tests, enrol, test, kept)
            return {"score": norm.stage.apply(scored, cohort)}

        scores = cached(
            lambda: backend.stage.score(backend.state, enrolled.models, tests, enrol, test)
        )
        for norm, cohort in zip(self.score_stages, self._cohorts, strict=True):
            passed.append(norm.key)
            scores = cached(partial(normalised, norm, cohort, scores["score"]))
        return scores

    def score(
        self, enrolments: Sequence[ArrayLike], tests: Sequence[ArrayLike], channel: str = ""
    ) -> Floats:
        """The score of every enrolment against every test clip, of shape (enrolments, tests).

        Each is an embedding as the model gives it, and an enrolment may be a matrix of several.
        For H-norm, `channel` names the test clips' channel where its cohort has several.
        """
        size = self.stages[0].size
        enrolled, tested = as_items(enrolments, size), as_items(tests, size)
        tested = replace(tested, channels=[channel or self._only_channel()] * len(tested))
        enrol, test = np.indices((len(enrolled), len(tested))).reshape(2, -1)
        scores = self.trial_scores(self.enrol(enrolled), tested, enrol, test)
        return scores["score"].reshape(len(enrolled), -1)

    def _only_channel(self) -> str:
        pairs = zip(self.score_stages, self._cohorts, strict=True)
        known = {
            c for own, cohort in pairs if own.stage.told_condition for c in cohort.items.channels
        }
        if len(known) > 1:
            raise UserError(f"H-norm must be told the channel, one of {some(sorted(known))}.")
        return "".join(known)

    @classmethod
    def stored_in(
        cls, run: RunFolder, system: str, condition: str = "clean", model: Model | None = None
    ) -> "FittedSystem":
        """A system as a run scored it under a condition. Its `model` may bring the back end."""
        systems = run.table(tables.SYSTEMS).set_index("system")
        audio = run.table(tables.CONDITIONS).set_index("condition").audio
        among(system, systems.index, "system")
        among(condition, audio.index, "condition")
        stored = partial(_stored_stages, run, system, systems.loc[system], audio[condition])
        test_stages = stored(DENOISER)
        both_sides = run.info["study"].get("side") == "both"
        enrol_stages = [s for s in test_stages if both_sides or not s.stage.skips_clean_audio]
        backends = (model and own_backend(model)) or stored(BACKEND)
        return cls(backends[0], enrol_stages, test_stages, stored(NORM))


def own_backend(model: Model) -> list[FittedBackend]:
    """The model's own back end, if it has one that needs no fitting, as a pair scorer does."""
    if model.backend is None or model.backend.trains_on != "none":
        return []
    return [FittedBackend(model.backend_name, model.backend, {})]


def _stored_stages(
    run: RunFolder, system: str, specs: Any, condition: str, kind: StageKind
) -> list[Any]:
    """The system's stage of one kind, if it has one that takes part under the condition."""
    if run.has(tables.FITTED):
        files = run.table(tables.FITTED).query("system == @system and kind == @kind.column")
        for file in files.file[files.condition.isin(["", condition])]:
            return [load_fitted(run.path / file)]
    spec = specs[kind.column]
    if spec == NONE:
        return []
    given = run.info["study"].get(kind.option) or []
    if spec.partition(",")[0] in {own_name(kind, own) for own in given if is_code(kind, own)}:
        raise UserError(
            f"The {kind.registry.what} of '{system}' was given as code, and a run keeps neither "
            "code nor what such code learned. Register it as a plug-in, as docs/extending.md "
            "shows, and repeat the run."
        )
    if spec.partition(",")[0].partition(":")[0] in kind.registry.entries():
        regime = f",regime={specs.regime}" if kind is DENOISER and specs.regime != NONE else ""
        stage = build_part(kind.registry, spec + regime)
        if kind is DENOISER and condition == "clean" and stage.skips_clean_audio:
            return []
        if stage.trains_on == "none":
            return [FittedStage.of(spec, stage, {})]
    raise UserError(
        f"'{run.path}' does not hold the {kind.registry.what} of '{system}' under '{condition}'. "
        "If an earlier release wrote it, repeat the run into a new folder."
    )
