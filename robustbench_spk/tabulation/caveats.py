"""What a reader must keep in mind about a run's data and design, in sentences."""

from collections import defaultdict
from collections.abc import Iterator

from robustbench_spk.analysis.wording import RunTables, listed
from robustbench_spk.conditions.protocols import speakers_with_sessions
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.support import LEAST_SPEAKERS, dominance_warnings
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames
from robustbench_spk.study.plan import Limit, Plan

_ROUGH_UNDER_SPEAKERS = 15


class _SameSession(Limit):
    """One on target trials within one session, which flatter every table and figure."""


def caveats(plan: Plan, draws: Draws, frames: Frames) -> dict[str, list[str]]:
    """For run.json: all `caveats`, those for the methods paragraph, and those for each caption."""
    run = RunTables(frames)
    found = [*_data(plan, run), *_stress(plan, draws), *_models(plan, run)]
    found = list(dict.fromkeys([*found, *_enhancers(plan), *_field(plan), *plan.notes]))
    kinds = {"caveats": str, "methods_caveats": Limit, "caption_caveats": _SameSession}
    return {key: [str(c) for c in found if isinstance(c, kind)] for key, kind in kinds.items()}


def _data(plan: Plan, run: RunTables) -> Iterator[str]:
    data, trials = plan.test.data, plan.test.trials
    if data.corpus.synthetic:
        yield "The speech is synthetic. These figures say nothing about real voices."
    yield from (Limit(taken.caveat) for taken in plan.samples.values())
    used = trials.used_clips
    if len(used) < 0.9 * len(data.corpus.clips):
        yield Limit(
            f"The trials use only {len(used):,} of the {len(data.corpus.clips):,} clips, from "
            f"{len(set(data.corpus.speaker_index[used])):,} speakers."
        )
    within, targets = trials.within_session(data.corpus).sum(), trials.target.sum()
    if within > 0.1 * targets:
        yield _SameSession(
            f"{within:,} of {targets:,} target trials lie within one recording session, so the "
            "error rates are optimistic."
        )
    for whose, own in (("test", plan.test), ("development", plan.dev)):
        if own:
            names = own.data.corpus.speakers
            listing = Bootstrap.of(*own.trials.speakers(own.data.corpus), len(names))
            for text in dominance_warnings(listing, names):
                yield Limit(f"In the {whose} data, {text}")
    speakers = run.rows(tables.METRICS).n_speakers.iloc[0]
    if LEAST_SPEAKERS <= speakers < _ROUGH_UNDER_SPEAKERS:
        yield f"With only {speakers} speakers, the intervals are rough."
    if data.left_out:
        yield Limit(f"{len(data.left_out)} unusable test clips were left out; see left_out.csv.")
    own_thresholds = plan.thresholds.given.keys() == {system.name for system in plan.systems}
    points = run.rows(tables.OPERATING_POINTS).dropna(subset="threshold")
    if plan.dev is None and plan.thresholds.pools and not own_thresholds:
        yield (
            "The thresholds were set on the test speakers themselves. For one to deploy, "
            "give development speakers."
        )
    elif plan.dev and points.threshold_low.isna().any():
        yield (
            f"Under {LEAST_SPEAKERS} development speakers set the thresholds, "
            "so errors at them have no interval."
        )
    split_by_file = plan.identification and plan.study.split_by == "file"
    if split_by_file and speakers_with_sessions(data.corpus):
        yield Limit("Identification is split by file, not by session, which flatters every system.")
    rated = run.rows(tables.GROUPS).dropna(subset="eer_pct")
    for column in plan.asked_groups:
        if column not in set(rated.column):
            yield (
                f"No value of '{column}' has enough trials with both sides in it; see mismatch.csv."
            )


def _stress(plan: Plan, draws: Draws) -> Iterator[str]:
    by_note = defaultdict(list)
    for condition in (*plan.audio_conditions, *plan.attacks.conditions):
        labels = {step.title: step.kind_label for step in condition.test.steps}
        for step in condition.test.steps:
            by_note[step.stress.note].append(step.kind_label)
        for title, count in draws.too_few_sources(condition).items():
            few = f"{count} recordings or rooms are too few to resample"
            limit = Limit(f"{few}, so the result holds for these only")
            by_note[limit].append(labels.get(title, title))
    for note, kinds in by_note.items():
        if note:
            text = f"For {listed(list(dict.fromkeys(kinds)), None)}: {note}."
            yield Limit(text) if isinstance(note, Limit) else text


def _models(plan: Plan, run: RunTables) -> Iterator[str]:
    tested = Chain(tuple(step for c in plan.audio_conditions for step in c.test.steps))
    familiar = defaultdict(list)
    for model in plan.models:
        if known := [family for family in tested.families if family in model.card.trained_with]:
            familiar[listed(known, None)].append(model.label)
        if heard := sum(model.trained_on.heard_as_noise(tested.recordings)):
            yield Limit(
                f"{model.label} heard {heard} "
                "of the tested recordings in training, which flatters it."
            )
        if any(model.trained_on.chosen_on(plan.test.data.digests)):
            yield Limit(
                f"The checkpoint of {model.label} was chosen on these test clips, "
                "which flatters it."
            )
    for kinds, labels in familiar.items():
        verb = "was" if len(labels) == 1 else "were"
        yield Limit(
            f"{listed(labels)} {verb} trained on kinds of stress that are tested here: {kinds}."
        )
    elsewhere = run.rows(tables.FAILURES).query("data != 'test'")
    for (name, data), ids in elsewhere.groupby(["model", "data"]).id:
        yield Limit(f"{name} failed on {ids.nunique()} {data} clips; see failures.csv.")


def _field(plan: Plan) -> Iterator[str]:
    if not (field := plan.field_set):
        return
    corpus, trials = field.judged.data.corpus, field.judged.trials
    uses = ["set the thresholds"] * bool(field.for_thresholds)
    if uses := uses + ["served for fitting"] * bool(field.for_fitting):
        yield f"{len(corpus.clips)} field clips are judged. The others {' or '.join(uses)}."
    if not all(clip.label("gender") for clip in corpus.clips):
        yield (
            "The field recordings have no genders, so their impostors are random callers. Those of "
            "the claimed speaker's gender get in more often, about twice if genders are balanced."
        )
    if (within := trials.within_session(corpus).sum()) > 0.1 * trials.target.sum():
        yield _SameSession(
            f"{within:,} of the field's {trials.target.sum():,} target trials lie within one "
            "session, so its misses and its EER are optimistic."
        )
    if any(len(clips) > 1 for clips in plan.test.trials.enrol_clips) and plan.study.enrol:
        yield "The field's enrolments have one clip, and the test's several, so their rates differ."
    if field.judged.data.left_out:
        yield Limit(f"{len(field.judged.data.left_out)} unusable field clips were left out.")


def _enhancers(plan: Plan) -> Iterator[str]:
    for name, loaded in plan.enhancers.items():
        if loaded.delay is None and not loaded.enhancer.trims:
            yield (
                f"The output of the enhancer {name} does not line up with its input on probe "
                "speech, so no delay was removed and no SI-SDR is given."
            )
