"""The checks that refuse a study whose figures would be wrong, or could not be computed."""

from itertools import product
from pathlib import Path

import numpy as np

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.errors import UserError, existing, some
from robustbench_spk.core.options import flag, options_of
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import NAMED
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.enhancers.loaded import LoadedEnhancer
from robustbench_spk.extraction.versions import clean_audio
from robustbench_spk.metrics import METRICS
from robustbench_spk.metrics.definitions import NEED_CALIBRATION, NEED_OPERATING_POINT
from robustbench_spk.metrics.operating_point import nontargets_needed
from robustbench_spk.models.imported import ImportedFiles, imported_files
from robustbench_spk.models.model import Model
from robustbench_spk.study import datasets
from robustbench_spk.study.older_audio import adopt_older_results
from robustbench_spk.study.plan import Plan
from robustbench_spk.study.study import Study

_OTHER_SPEAKERS = "Nothing may be fitted on test speakers: choose other data or filter them out."
_CLIPS_TRIED = 10


def check_options(study: Study) -> None:
    """The checks that need no data."""
    for name, option in options_of(Study).items():
        if option.path and option.key == "content":
            value = getattr(study, name)
            for path in value if isinstance(value, tuple) else [value]:
                if isinstance(path, str) and not path.startswith(NAMED):
                    existing(path, f"{flag(name)} path")
    if study.minutes:
        raise UserError("This command cannot fit its work to --minutes. Give --max-clips.")
    cache = Store.at(study.cache).folder.resolve()
    if study.out and cache.is_relative_to(Path(study.out).expanduser().resolve()):
        raise UserError("The cache cannot lie inside the run folder. Name another with --cache.")
    if study.dev and bool(study.enrol or max(study.enrol_sizes) > 1) != _dev_has_enrolments(study):
        raise UserError(
            "A threshold holds only for the kind of enrolment that it was set on. Give both "
            "--enrol and --dev-enrol, or neither."
        )
    if study.dev_trials and len(study.enrol_sizes) > 1:
        raise UserError(
            "Each size of --enrol-clips needs a threshold of its own. Leave out --dev-trials, so "
            "that development trials are made for each."
        )
    if METRICS.load(study.rank_by) in NEED_CALIBRATION and not study.dev:
        raise UserError(f"'{study.rank_by}' needs a calibration. Add --dev.")
    if study.device != "auto" and not study.scheduler:
        resolve_device(study.device)


def _dev_has_enrolments(study: Study) -> bool:
    return bool(study.dev_enrol) if study.dev_trials else max(study.enrol_sizes) > 1


def check_plan(plan: Plan) -> None:
    """The checks on the data and on combinations of options."""
    _check_overlap(plan)
    test = plan.test
    for selection in dict.fromkeys(c.selection for c in plan.conditions if c.selection):
        for languages in {model.card.languages for model in plan.models}:
            selection.mask(
                test.data.corpus, test.trials, languages, np.zeros(len(test.trials.test))
            )
    plan.thresholds  # noqa: B018 - It refuses an unknown name.
    if METRICS.load(plan.study.rank_by) in NEED_OPERATING_POINT:
        _check_far(plan)
    for need in {need for system in plan.systems for need in system.needs}:
        for condition in plan.all_conditions:
            plan.stress.training_chains(need, condition.test)
    plan.notes.extend(plan.attacks.notes())
    if plan.field_set and plan.field_set.caveat:
        plan.notes.append(plan.field_set.caveat)
    if plan.training and any("matched" in system.needs for system in plan.systems):
        known = {clip.label("channel") for clip in plan.training.data.corpus.clips}
        if new := sorted({clip.label("channel") for clip in test.data.corpus.clips} - known):
            raise UserError(f"H-norm needs training clips with the 'channel' labels {some(new)}.")
    for model in plan.models:
        if imported := imported_files(model):
            if test.protocol.other_sizes and not model.embeds:
                raise UserError(
                    f"'{imported.source}' has scores for one size of enrolment. Give --enrol-clips "
                    "one value, or import embeddings."
                )
            adopt_older_results(plan, model, imported)
            _check_imported(plan, model, imported)
    for loaded in plan.enhancers.values():
        if loaded.delay is None:  # Otherwise it has worked on the probes already.
            _check_enhancer(loaded, test.data)


def _check_far(plan: Plan) -> None:
    """Refuse to judge by errors at a threshold that the trials cannot support."""
    far = float(np.ravel(plan.study.far)[0])
    field = plan.field_set and plan.field_set.for_thresholds
    available = int((~(field or plan.dev or plan.test).trials.target).sum())
    if available < nontargets_needed(far):
        half = f"{plan.study.half} half of the " if plan.study.half else ""
        whose = "field's part" if field else "development data" if plan.dev else f"{half}test data"
        raise UserError(
            f"A threshold for {far:g} % false accepts needs {nontargets_needed(far):,} non-target "
            f"trials, and the {whose} has {available:,}. Raise --far, or add data."
        )


def _check_enhancer(loaded: LoadedEnhancer, data: Dataset) -> None:
    clips = range(0, len(data.digests), -(-len(data.digests) // _CLIPS_TRIED))
    for clip in clips:
        if not isinstance(outcome := loaded.output(clean_audio(data, clip).samples).samples, str):
            return
    raise UserError(
        f"The enhancer '{loaded.name}' fails on all {len(clips)} clean clips that were tried: "
        f"{outcome}. It must return one clip's samples, as floats."
    )


def _check_overlap(plan: Plan) -> None:
    test, training = plan.test.data, plan.training
    plan.stress.refuse_own_audio(test, "test", plan.all_conditions)
    if training:
        datasets.refuse_overlap(training.data, test, "training and test", _OTHER_SPEAKERS)
    for model in plan.models:
        datasets.refuse_training_data(model, test, "test")
    _check_field_overlap(plan)
    if plan.dev is None:
        return
    datasets.refuse_overlap(plan.dev.data, test, "development and test", _OTHER_SPEAKERS)
    if training:
        remedy = "A threshold set on training speakers is too optimistic: keep the two apart."
        datasets.refuse_overlap(plan.dev.data, training.data, "development and training", remedy)
    if len(scored := plan.dev_conditions(plan.models[0])) > 1:
        plan.stress.refuse_own_audio(plan.dev.data, "development", scored)
    for model in plan.models:
        datasets.refuse_training_data(model, plan.dev.data, "development")


def _check_field_overlap(plan: Plan) -> None:
    if not (field := plan.field_set):
        return
    for own in filter(None, [field.for_fitting, *(part.data for part in field.trial_sets[1:])]):
        datasets.refuse_overlap(own, plan.test.data, "field and test", _OTHER_SPEAKERS)
    if field.for_fitting and plan.dev:
        remedy = "A threshold set on speakers that a stage was fitted on is too optimistic."
        datasets.refuse_overlap(field.for_fitting, plan.dev.data, "field and development", remedy)
    remedy = "The field must be judged on speakers that nothing was fitted on."
    for role, other in (("training", plan.training), ("development", plan.dev)):
        if other:
            datasets.refuse_overlap(other.data, field.judged.data, f"{role} and field", remedy)
    for model, part in product(plan.models, field.trial_sets):
        datasets.refuse_training_data(model, part.data, "field")


def _check_imported(plan: Plan, model: Model, imported: ImportedFiles) -> None:
    """Refuse imported results that lack a clip which the plan needs."""
    for audio in plan.audio_by_model(model):
        if missing := imported.lacking(audio.clips, audio.content_keys()):
            raise UserError(
                f"'{imported.source}' has no result for {len(missing)} clips, first "
                f"'{audio.data.corpus.clips[missing[0]].id}' under '{audio.chain.name}'. Run "
                "`perturb` with the same data, --dev, --max-clips, --stress, --repeats, --seed, "
                "--side and --threshold-on (`worst` for `ship`), and process every clip."
            )
