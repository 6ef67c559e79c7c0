"""The remedies that `ship` tries, and their trials on the development speakers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from robustbench_spk.conditions.conditions import CLEAN
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice, track
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.evaluation.field import field_trials
from robustbench_spk.evaluation.thresholds import ThresholdTrials
from robustbench_spk.metrics.operating_point import nontargets_needed
from robustbench_spk.models.model import Model
from robustbench_spk.models.system import NONE, NamedStage, System
from robustbench_spk.shipping.choice import Candidate
from robustbench_spk.shipping.requirement import Cells, Requirement
from robustbench_spk.stage_kinds import BACKEND, DENOISER, NORM
from robustbench_spk.study.study import Study

_PLAIN = "cosine"


def remedies(study: Study, models: Sequence[Model], degrades: bool) -> dict[str, Any]:
    """The study's stages less any best case, or else those that its data can fit."""
    stages: dict[str, list[Any]] = {}
    for kind in (BACKEND, DENOISER, NORM):
        named = [spec for spec in getattr(study, kind.option) if str(spec).lower() != NONE]
        told = [spec for spec in named if NamedStage.of(kind, spec).stage.told_condition]
        if told:
            names = ", ".join(NamedStage.of(kind, spec).name for spec in told)
            notice(f"{names} must be told each clip's condition, so it is not tried.")
        stages[kind.option] = [spec for spec in named if spec not in told]
    if not (study.backend or study.denoise or study.norm):
        if study.train:
            multi = ":multi" * degrades
            stages["backend"] += ["centered-cosine", f"plda{multi}"]
            stages["denoise"] += ["nap:blind"] * degrades
            stages["norm"] += [f"as{multi}"]
        if study.field:
            stages["backend"] += ["centered-cosine:field"]
            stages["norm"] += ["as:field"]
        if any(model.backend and model.backend.looks_up for model in models):
            stages["norm"] = []
        if not any(model.embeds for model in models):
            stages["backend"] = stages["denoise"] = []
    if any(model.embeds for model in models):
        stages["backend"] = [_PLAIN, *stages["backend"]]
    # One draw of each training clip serves every remedy, so they share all their embeddings.
    return stages | ({} if "draws" in study.model_fields_set else {"draws": 1})


def added_stages(system: System) -> int:
    """How many stages it has beyond the plain model."""
    own = system.model.embeds and system.of_kind(BACKEND)[0].spec != _PLAIN
    return len(system.treatments) + own


def candidates(evaluator: Evaluator, requirement: Requirement) -> Iterator[Candidate]:
    """Each system that can be fitted. The test speakers are not scored."""
    plan = evaluator.plan
    assert plan.dev
    trials = ThresholdTrials(plan, Draws(evaluator))
    ratio = len(plan.dev.data.corpus.speakers) / len(plan.test.data.corpus.speakers)
    for system in track(plan.systems, "Trying remedies", len(plan.systems)):
        try:
            cells = _development_cells(evaluator, trials, system, requirement.far)
        except UserError as error:
            if not added_stages(system):
                raise
            plan.notes.append(f"'{system.name}' was not tried: {error.message}")
            continue
        if not len(cells.thresholds):
            raise UserError(
                f"A threshold for {requirement.far:g} % false accepts needs "
                f"{nontargets_needed(requirement.far):,} non-target trials, and the development "
                f"speakers give {(~cells.every[0].target).sum():,}. Raise --far, or add data."
            )
        yield Candidate.of(system.name, added_stages(system), cells, requirement, ratio)


def _development_cells(
    evaluator: Evaluator, trials: ThresholdTrials, system: System, far: float
) -> Cells:
    plan, dev = evaluator.plan, trials.trial_set
    scores = cache(partial(evaluator.pooled_scores, system, dev))
    every, stressed = [], []
    for own, condition in plan.conditions_of(system):
        cell = trials.pooled([own.audio_of(condition)], scores)
        if condition.selection is None:
            every.append(cell)
            stressed += [cell] * bool(condition.test.steps)
            continue
        with suppress(UserError):  # The development data may lack the labels to select by.
            languages, clean = system.model.card.languages, scores(CLEAN)[0]
            chosen = condition.selection.mask(dev.data.corpus, dev.trials, languages, clean)
            selected = cell.subset(cell.aligned(chosen))
            every += [selected] * selected.support.enough
    impostors = []
    if part := plan.field_set and plan.field_set.for_thresholds:
        impostors.append(field_trials(evaluator, system, part, "field thresholds")[0])
    if np.isneginf(every[0].scores).all():
        raise UserError("It failed on every development trial.")
    return Cells(far, every, stressed or every[:1], impostors)
