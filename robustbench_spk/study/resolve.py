"""Resolve a study to its plan, refusing whatever cannot work before any long work starts."""

from dataclasses import replace
from functools import cache, partial
from typing import cast

from robustbench_spk.conditions import protocols
from robustbench_spk.conditions.protocols import Fold, Protocol
from robustbench_spk.conditions.scenarios import Scenario, ScenarioBuilder
from robustbench_spk.core.background import meanwhile
from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.records import Corpus, Trials
from robustbench_spk.core.specs import Source, display_name
from robustbench_spk.core.store import Store
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.data.text_tables import column_name
from robustbench_spk.enhancers.base import Enhancer
from robustbench_spk.enhancers.loaded import LoadedEnhancer
from robustbench_spk.models import MODELS
from robustbench_spk.models.model import Model
from robustbench_spk.models.specs import build_model
from robustbench_spk.models.system import System, build_systems
from robustbench_spk.stage_kinds import BACKEND, TREATMENTS
from robustbench_spk.study import checks, datasets
from robustbench_spk.study.deployments import with_both_deployments
from robustbench_spk.study.field import field_set
from robustbench_spk.study.halves import halved
from robustbench_spk.study.made_trials import made_protocol
from robustbench_spk.study.older_trials import with_older_trials
from robustbench_spk.study.plan import Plan, TrainingSet, TrialSet
from robustbench_spk.study.sample import DEVELOPMENT, TEST, Sampler
from robustbench_spk.study.stress import StudyStress
from robustbench_spk.study.study import Study

_DEFAULT_SPLIT = "0.7"
_DEFAULT_GROUPS = ("gender", "language")


def make_plan(study: Study, ranks: bool = True) -> Plan:
    """Cheap checks come first, so that a typo never waits for a corpus to be hashed."""
    checks.check_options(study)
    store = Store.at(study.cache)
    models = models_of(study)
    study = with_older_trials(study, models)
    sampler = Sampler(study)
    stages = {kind.option: getattr(study, kind.option) for kind in (BACKEND, *TREATMENTS)}
    systems = build_systems(models, stages, has_training_data=bool(study.train))
    enhancers = _loaded_enhancers(systems)
    training = cache(lambda: _training(study))

    def speaker_of() -> dict[str, str]:
        data = training().data
        return {d: clip.speaker for d, clip in zip(data.digests, data.corpus.clips, strict=True)}

    needs = {need for system in systems for need in system.needs}
    stress = StudyStress(study, store, needs, speaker_of)
    if any(need.endswith("pairs") for need in needs):
        chains = [c.test for c in stress.conditions] + stress.fitted
        if not any(chain.steps for chain in chains):
            raise UserError(
                "A denoiser needs degraded audio to work on. Add --stress, such as noise:pink@5."
            )
    closed_set = _is_closed_set(study, models)

    # Rooms can be simulated on only one core at a time, so they share the audio check's time.
    with meanwhile(stress.fill_cache() if study.workers != 1 else ()):
        data, listed = judged_set(study, sampler)
    identification: dict[str, Protocol] = {}
    scenarios: list[Scenario] = []
    if study.identify or closed_set or study.scenario:
        identification, scenarios = _identification(study, data, stress)
    main = identification["closed-set"] if closed_set else verification(study, data, listed)
    plan = Plan(
        study=study,
        store=store,
        stress=stress,
        all_conditions=stress.conditions,
        models=models,
        systems=systems,
        enhancers=enhancers,
        test=TrialSet(data, main),
        dev=development(study, sampler, closed_set),
        training=training() if study.train else None,
        identification=identification,
        scenarios=scenarios,
        groups=_groups(study, data.corpus),
        field_set=field_set(study, systems, sampler),
        samples=sampler.taken,
        ranks=ranks,
    )
    checks.check_plan(plan)
    return with_both_deployments(plan)


def models_of(study: Study) -> list[Model]:
    specs: tuple[Source, ...] = study.model  # type: ignore[assignment]
    if not specs:
        raise UserError("No model is named. Add --model tdnn-small, or see `robustbench-spk list`.")
    names = study.model_names or [display_name(source, MODELS, specs) for source in specs]
    sources: dict[str, Source] = {}
    for name, source in zip(names, specs, strict=True):
        if sources.setdefault(name, source) != source:
            raise UserError(f"Two models are called '{name}'. Add ,name=NAME, or pass a dict.")
    models = [build_model(source, name) for name, source in sources.items()]
    if not study.training_languages:
        return models
    stated = {"languages": study.training_languages}
    return [replace(model, card=model.card.model_copy(update=stated)) for model in models]


def _loaded_enhancers(systems: list[System]) -> dict[str, LoadedEnhancer]:
    stages = {s.enhancer.spec: cast(Enhancer, s.enhancer.stage) for s in systems if s.enhancer}
    return {name: LoadedEnhancer(stage, name) for name, stage in stages.items()}


def _is_closed_set(study: Study, models: list[Model]) -> bool:
    """Whether a model trains on the enrolled speakers, so that all are judged on a split."""
    classifiers = [m for m in models if m.backend and m.backend.closed_set]
    if classifiers and (study.trials or study.dev_trials or max(study.enrol_sizes) > 1):
        raise UserError(
            f"'{classifiers[0].name}' trains on the enrolled speakers, so it needs a split in "
            "which no clip is on both sides. Leave out the trial list and --enrol-clips; "
            "--identify sets the split."
        )
    return bool(classifiers)


def judged_set(study: Study, sampler: Sampler) -> tuple[Dataset, Trials | None]:
    """The test data, and its trials if they are listed."""
    sample = partial(sampler.sample, TEST)
    data, listed = datasets.evaluation_set(study, study.data, study.trials, study.enrol, sample)
    if study.half and TEST not in sampler.taken:  # A sample is taken within the half.
        return halved(study.half, data, listed)
    return data, listed


def verification(study: Study, data: Dataset, listed: Trials | None) -> Protocol:
    """The listed trials, or else those that the study makes."""
    return Protocol((listed,)) if listed else made_protocol(study, data)


def _folds(study: Study, data: Dataset) -> list[Fold]:
    split, by_session = study.identify or _DEFAULT_SPLIT, study.split_by == "session"
    return protocols.split_files(data.corpus, data.originals, split, study.seed, by_session)


def _identification(
    study: Study, data: Dataset, stress: StudyStress
) -> tuple[dict[str, Protocol], list[Scenario]]:
    folds = _folds(study, data)
    found = {"closed-set": protocols.identification(data.corpus, folds)}
    if study.impostors and len(folds[0].enrolment) > 2:
        found["open-set"] = protocols.open_set(data.corpus, folds, study.impostors, study.seed)
    closed, chains = found["closed-set"], stress.chain_builder
    builder = ScenarioBuilder(data.corpus, folds, closed, study.seed, chains)
    return found, [scenario for spec in study.scenario for scenario in builder.build(spec)]


def _training(study: Study) -> TrainingSet:
    data = datasets.training_set(study, cast(tuple, study.train), study.train_where)
    position = {clip.id: index for index, clip in enumerate(data.corpus.clips)}
    chosen = protocols.shuffled(position.keys(), "pairs", study.seed)[: study.pair_clips]
    return TrainingSet(data, tuple(sorted(position[name] for name in chosen)))


def development(study: Study, sampler: Sampler, closed_set: bool = False) -> TrialSet | None:
    """The development speakers, under a protocol like the test's."""
    if study.dev is None:
        return None
    files = study.dev, study.dev_trials, study.dev_enrol
    data, listed = datasets.evaluation_set(study, *files, partial(sampler.sample, DEVELOPMENT))
    if closed_set:
        return TrialSet(data, protocols.identification(data.corpus, _folds(study, data)))
    return TrialSet(data, verification(study, data, listed))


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
