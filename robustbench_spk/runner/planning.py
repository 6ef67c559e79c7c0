"""Resolve a study, refusing whatever cannot work before any long work starts."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.errors import UserError, existing, some, suggest
from robustbench_spk.core.records import Corpus, Trials
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import NAMED
from robustbench_spk.data.tables import column_name
from robustbench_spk.data.trial_maker import make_trials
from robustbench_spk.perturb.base import Resources
from robustbench_spk.perturb.spec import ChainBuilder
from robustbench_spk.perturb.suites import Expanded, expand
from robustbench_spk.runner import datasets
from robustbench_spk.runner.datasets import Dataset
from robustbench_spk.runner.plan import Fitting, Plan, Task
from robustbench_spk.runner.study import Study
from robustbench_spk.systems import protocols
from robustbench_spk.systems.conditions import build_conditions
from robustbench_spk.systems.model import Model
from robustbench_spk.systems.naming import display_name, load_model
from robustbench_spk.systems.protocols import Protocol
from robustbench_spk.systems.scenarios import Scenario, ScenarioBuilder
from robustbench_spk.systems.system import System, build_systems

DEFAULT_SPLIT = "0.7"
_DEFAULT_GROUPS = ("gender", "language")
_OTHER_SPEAKERS = "Nothing may be fitted on test speakers: choose other data or filter them out."


def make_plan(study: Study) -> Plan:
    """Cheap checks come first, so that a typo never waits for a corpus to be hashed."""
    _check_paths(study)
    store = Store.at(study.cache)
    stress = expand(study.stress, study.side, study.snr_reference)
    models = _models(study)
    systems = build_systems(models, study.backend, study.norm, study.denoise, bool(study.train))
    voices = cache(lambda: datasets.babble_voices(study.babble, store, study.skip_unusable))
    resources = Resources(store, lambda: voices().corpus, "test", stress.snr_reference)
    withheld: frozenset[str] = frozenset()
    if study.train and any(s.denoiser or "multi" in s.training for s in systems):
        fitted = build_conditions(stress.specs, replace(resources, role="fit"), both=False)
        withheld = frozenset(part for condition in fitted for part in condition.test.ingredients)
    tested = replace(resources, withheld=withheld)
    conditions = build_conditions(stress.specs, tested, stress.side == "both")
    if study.denoise and not any(condition.test.steps for condition in conditions):
        raise UserError("A denoiser needs degraded audio to work on. Add --stress.")
    needs_split = _needs_split(study, systems)

    data, listed = datasets.evaluation_set(
        study.data, study.trials, study.enrol, store, study.skip_unusable
    )
    if voices.cache_info().currsize:
        datasets.refuse_overlap(voices(), data, "babble and test", "Name others with --babble.")
    heard = frozenset(part for condition in conditions for part in condition.test.ingredients)
    if copies := [c.id for c, d in zip(data.corpus.clips, data.digests, strict=True) if d in heard]:
        raise UserError(
            f"The stress would play the test clips {some(copies)}. Use other recordings."
        )
    split = study.identify or (DEFAULT_SPLIT if needs_split or study.scenario else None)
    identification, scenarios = _identification(study, data, split, resources)
    main = identification["closed-set"] if needs_split else _verification(study, data, listed)
    fitting = _fitting(study, data, systems, stress, replace(resources, role="fit"))
    dev = _development(study, store, data, fitting, split if needs_split else None)
    groups = _groups(study, data.corpus)
    plan = Plan(
        study,
        store,
        stress,
        models,
        systems,
        conditions,
        Task(data, main),
        dev,
        fitting,
        identification,
        scenarios,
        groups,
    )
    _check_combinations(plan)
    return plan


def _check_paths(study: Study) -> None:
    named = [("data", study.data), ("trial list", study.trials), ("enrolment map", study.enrol)]
    named += [("babble data", study.babble), ("development data", study.dev)]
    named += [("enrolment map", study.dev_enrol)]
    named += [("trial list", study.dev_trials), *(("training data", path) for path in study.train)]
    for what, path in named:
        if path and not path.startswith(NAMED):
            existing(path, what)
    if study.out and Store.at(study.cache).folder.resolve().is_relative_to(
        Path(study.out).resolve()
    ):
        raise UserError("The cache cannot lie inside the run folder. Name another with --cache.")
    if study.dev and bool(study.enrol) != bool(study.dev_enrol):
        raise UserError(
            "A threshold holds only for the kind of enrolment that it was set on. Give both "
            "--enrol and --dev-enrol, or neither."
        )
    if study.device != "auto" and not study.scheduler:
        resolve_device(study.device)


def _models(study: Study) -> dict[str, Model]:
    if not study.model:
        raise UserError("No model is named. Add --model tdnn-small, or see `robustbench-spk list`.")
    names = study.model_names or [display_name(source, study.model) for source in study.model]
    sources: dict = {}
    for name, source in zip(names, study.model, strict=True):
        if sources.setdefault(name, source) != source:
            raise UserError(f"Two models are called '{name}'. Add ,name=NAME, or pass a dict.")
    models = {name: load_model(source, name) for name, source in sources.items()}
    if languages := study.training_languages:
        for name, model in models.items():
            models[name] = replace(
                model, card=model.card.model_copy(update={"languages": languages})
            )
    return models


def _needs_split(study: Study, systems: list[System]) -> bool:
    classifiers = [system.model_name for system in systems if system.backend.closed_set]
    if classifiers and (study.trials or study.dev_trials):
        raise UserError(
            f"'{classifiers[0]}' trains on the enrolled speakers, so it needs a split in which no "
            "clip is on both sides. Leave out the trial list; --identify sets the split."
        )
    return bool(classifiers)


def _verification(study: Study, data: Dataset, listed: Trials | None) -> Protocol:
    return Protocol(
        (listed or make_trials(data.corpus, data.digests, study.seed, study.max_trials),)
    )


def _identification(
    study: Study, data: Dataset, split: str | None, resources: Resources
) -> tuple[dict[str, Protocol], list[Scenario]]:
    if split is None:
        return {}, []
    folds = protocols.split_files(data.corpus, data.digests, split, study.seed)
    tasks = {"closed-set": protocols.identification(data.corpus, folds)}
    if study.impostors and len(folds[0].enrolment) > 2:
        tasks["open-set"] = protocols.open_set(data.corpus, folds, study.impostors, study.seed)
    chains = ChainBuilder(resources, []).chains
    builder = ScenarioBuilder(
        data.corpus,
        folds,
        tasks["closed-set"],
        study.seed,
        lambda p: chains(f"length:percent@{p}")[0],
    )
    return tasks, [scenario for spec in study.scenario for scenario in builder.build(spec)]


def _fitting(
    study: Study, test: Dataset, systems: list[System], stress: Expanded, resources: Resources
) -> Fitting | None:
    if not study.train:
        return None
    data = datasets.training_set(
        study.train, study.train_where, resources.store, study.skip_unusable
    )
    datasets.refuse_overlap(data, test, "training and test", _OTHER_SPEAKERS)
    chains = {}
    if any(system.denoiser or "multi" in system.training for system in systems):
        speaker_of = dict(zip(data.digests, (c.speaker for c in data.corpus.clips), strict=True))
        conditions = build_conditions(
            stress.specs, replace(resources, speaker_of=speaker_of.copy), False
        )
        chains = {c.test.name: c.test for c in conditions if c.test.steps}
    position = {clip.id: index for index, clip in enumerate(data.corpus.clips)}
    chosen = protocols.shuffled(position.keys(), "pairs", study.seed)[: study.pair_clips]
    return Fitting(data, sorted(position[name] for name in chosen), chains)


def _development(
    study: Study, store: Store, test: Dataset, fitting: Fitting | None, split: str | None
) -> Task | None:
    if study.dev is None:
        return None
    data, listed = datasets.evaluation_set(
        study.dev, study.dev_trials, study.dev_enrol, store, study.skip_unusable
    )
    datasets.refuse_overlap(data, test, "development and test", _OTHER_SPEAKERS)
    if fitting:
        remedy = "A threshold set on training speakers is too optimistic: keep the two apart."
        datasets.refuse_overlap(data, fitting.data, "development and training", remedy)
    if split is None:
        return Task(data, _verification(study, data, listed))
    folds = protocols.split_files(data.corpus, data.digests, split, study.seed)
    return Task(data, protocols.identification(data.corpus, folds))


def _groups(study: Study, corpus: Corpus) -> list[str]:
    columns = {column for clip in corpus.clips for column in clip.labels}
    asked = [column_name(name) for name in study.group]
    for name in asked:
        if name not in columns:
            raise UserError(f"'{corpus.name}' has no column '{name}'.{suggest(name, columns)}")
    varied = [
        c for c in _DEFAULT_GROUPS if len({clip.label(c) for clip in corpus.clips} - {""}) > 1
    ]
    return list(dict.fromkeys(varied + asked))


def _check_combinations(plan: Plan) -> None:
    corpus, trials = plan.data.corpus, plan.main.protocol.trials
    for selection in dict.fromkeys(c.selection for c in plan.conditions if c.selection):
        for languages in {model.card.languages for model in plan.models.values()}:
            selection.mask(corpus, trials, languages, np.zeros(len(trials.target)))
    for regime in {system.denoiser.regime for system in plan.systems if system.denoiser}:
        for condition in plan.audio_conditions[1:]:
            plan.pair_chains(regime, condition)
    if plan.fitting and any(s.norm and s.norm.trains_on == "multi" for s in plan.systems):
        known = {clip.label("channel") for clip in plan.fitting.data.corpus.clips}
        if new := sorted({clip.label("channel") for clip in corpus.clips} - known):
            raise UserError(f"H-norm needs training clips with the 'channel' labels {some(new)}.")
    for name, model in plan.models.items():
        if not model.frontend.listens:
            for view in plan.views(name):
                clips, chain = view.data.corpus.clips, view.hearing.chain.name
                model.frontend.check_coverage(
                    {view.key(clip): f"'{clips[clip].id}' under '{chain}'" for clip in view.clips}
                )
