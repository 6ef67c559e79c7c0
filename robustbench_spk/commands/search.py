"""`search`: look for where systems break, and measure what was found on other speakers."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from robustbench_spk.commands.minutes import within_minutes
from robustbench_spk.commands.run import check_out, finish, out_folder
from robustbench_spk.core.errors import UserError, some, suggest
from robustbench_spk.core.files import write_text
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.options import flag
from robustbench_spk.core.provenance import installed
from robustbench_spk.core.text import validated
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.models.imported import imported_files
from robustbench_spk.perturb.spec import rebased
from robustbench_spk.perturb.suites import expand
from robustbench_spk.report.merging import Results
from robustbench_spk.report.run import Run
from robustbench_spk.results import tables, writer
from robustbench_spk.results.builder import Frames, TableBuilder
from robustbench_spk.results.folder import SUITE_FILE
from robustbench_spk.results.tables.worst_case import NOT_CONFIRMED
from robustbench_spk.searching.findings import Findings, specs_to_measure
from robustbench_spk.searching.kinds import kinds_of, refuse_unsearchable
from robustbench_spk.searching.rates import Rates
from robustbench_spk.searching.stages import Candidates, Search
from robustbench_spk.study.files import StudySource, make_study, run_folder_of
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.plan import Limit, Plan
from robustbench_spk.study.resolve import make_plan
from robustbench_spk.study.saving import save_study, unsaved_settings
from robustbench_spk.study.search_options import DEFAULT_KINDS, SHARED_WITH_SEARCH, SearchOptions
from robustbench_spk.study.study import Study
from robustbench_spk.tabulation.grid import run_grid

_LIBRARIES = ("optuna",)
"""Its sampler chooses the chains that are tried."""
_CLIPS_EACH = 6
_LEAST_SPEAKERS_COUNTED = 20
"""Fewer speakers share the clips of this many."""


def search(source: StudySource, settings: Mapping[str, Any], needs_out: bool = False) -> Run:
    """The result is a run on the held-out speakers, with search.csv and a suite of the findings."""
    own = {name: value for name, value in settings.items() if name in SearchOptions.model_fields}
    options = validated(SearchOptions, own, "In the options")
    study = make_study(source, {name: settings[name] for name in settings.keys() - own.keys()})
    _check_options(study, options, source)
    check_out(study, needs_out)
    study = _within_minutes(study, options)
    command = study.command("search", options.words())
    study = study.changed(stress=study.stress or DEFAULT_KINDS, rank_by=options.column)
    held_out = make_plan(study.changed(half="held-out"))
    most = study.max_clips or _clips_to_choose_on(held_out, options)
    # Another seed, so that the search never hears the rooms and recordings as they are reported.
    searched = make_plan(study.changed(half="search", seed=study.seed + 1, max_clips=most))
    _check(held_out, options)
    halves = [Keys(plan).hashes["study"] for plan in (held_out, searched)]
    key = fingerprint("search", halves, options.model_dump(), installed(_LIBRARIES))
    folder = out_folder(study)
    with writer.claimed(folder, key) as staged, Evaluator.open(held_out, key) as evaluator:
        scratch = evaluator.machine.scratch  # Shared, so that a user's code embeds no audio twice.
        candidates = _candidates(Evaluator(searched, scratch), evaluator, options)
        # What was fitted on the kinds of stress must not be fitted anew on the findings.
        fitted_on = study.fit_stress or (study.stress if held_out.stress.fitted else ())
        found: dict[str, Any] = {"stress": specs_to_measure(candidates), "fit_stress": fitted_on}
        stress = held_out.stress.expanded
        found |= {"side": stress.side, "snr_reference": stress.snr_reference}
        plan = make_plan(held_out.study.changed(**found), ranks=False)
        plan.notes.extend(map(Limit, candidates.notes))
        record = {
            "options": options.model_dump() | {"little_harm": options.harm_allowed},
            "kinds": list(stress.specs),
            "speakers": len(searched.test.data.corpus.speakers),
            "clips": len(searched.test.data.corpus.clips),
            "tried": {system: len(specs) for system, specs in candidates.tried.items()},
            "command": command,
        }
        _write(Evaluator(plan, scratch), candidates, options, staged, key, record)
        writer.publish(staged, folder)
    return replace(Run.open(folder), unsaved=unsaved_settings(plan.study))


def _clips_to_choose_on(held_out: Plan, options: SearchOptions) -> int | None:
    """`max_clips` for the search half. Beyond a few clips each, its speakers limit what it shows.

    A sample would leave few of a list's trials, and too few non-targets for a low --far.
    """
    study = held_out.study
    if study.trials or options.metric != "eer":
        return None
    each = _CLIPS_EACH + max(study.enrol_sizes) - 1
    return 2 * each * max(len(held_out.test.data.corpus.speakers), _LEAST_SPEAKERS_COUNTED)


def _within_minutes(study: Study, options: SearchOptions) -> Study:
    """One half of the clips is heard under all that is tried, and the other under what is found."""
    if not study.minutes:
        return study

    def times_the_grid(plan: Plan) -> float:
        tried = options.budget * len(plan.systems) / len(plan.models)
        return (tried / len(plan.audio_conditions) + 1) / 2

    timed = within_minutes(study.changed(stress=study.stress or DEFAULT_KINDS), times_the_grid)
    return study.changed(minutes=None, max_clips=timed.max_clips)


def _check_options(study: Study, options: SearchOptions, source: StudySource) -> None:
    if run_folder_of(source) and study.half:
        raise UserError("That folder holds only what a search found. Repeat the search's command.")
    given = study.given().keys()
    if unused := sorted(given - set(SHARED_WITH_SEARCH)):
        raise UserError(f"A search does not take {some(unused)}. Give that to `run`.")
    for limit in given & {"breaking_eer", "breaking_miss"}:
        if f"breaking_{options.metric}" not in given:
            metric = limit.removeprefix("breaking_")
            raise UserError(f"{flag(limit)} is the limit of a search with --metric {metric} only.")
    refuse_unsearchable(expand(list(study.stress), study.side, study.snr_reference).specs)


def _check(plan: Plan, options: SearchOptions) -> None:
    if imported := [model.name for model in plan.models if imported_files(model)]:
        raise UserError(f"{some(imported)} was computed elsewhere, so it cannot hear new audio.")
    names = [system.name for system in plan.systems]
    if options.between and len(set(options.between)) != 2:
        raise UserError(f"Give --between twice, with two of the systems {some(names)}.")
    for name in options.between:
        if name not in names:
            raise UserError(f"--between names no system '{name}'.{suggest(name, names)}")


def _candidates(searched: Evaluator, held_out: Evaluator, options: SearchOptions) -> Candidates:
    plan = held_out.plan
    rates = [Rates(evaluator, options.metric).of for evaluator in (searched, held_out)]
    stages = Search(kinds_of(plan.conditions), options, rates[0], rates[1], plan.study.seed)
    return stages.run([system.name for system in plan.systems], options.limit(plan.study))


def _write(
    evaluator: Evaluator,
    candidates: Candidates,
    options: SearchOptions,
    folder: Path,
    key: str,
    record: dict[str, Any],
) -> None:
    plan = evaluator.plan
    conditions = {spec: plan.stress.conditions_of(spec)[0] for spec in plan.study.stress}

    def findings(results: Results) -> Frames:
        limits = options.limit(plan.study), options.harm_allowed
        cells = results.cells_by_side(plan.side)
        measured = Findings(results.deployments, cells, conditions, options.column, *limits)
        found = TableBuilder()
        found.add(tables.SEARCH, measured.rows(candidates))
        _write_suite(found.frames()[tables.SEARCH], plan, folder / SUITE_FILE)
        return found.frames()

    grid = run_grid(evaluator, Keys(plan), folder)
    save_study(plan, folder)
    own = {"hashes": grid.info["hashes"] | {"study": key}, "command": record.pop("command")}
    finish(folder, replace(grid, info=grid.info | own | {"search": record}), findings)


def _write_suite(findings: pd.DataFrame, plan: Plan, file: Path) -> None:
    """Each kind where a system broke, or else at its hardest, and the confirmed chains."""
    specs = findings.spec[findings.status != NOT_CONFIRMED].unique()
    suite = {
        "summary": f"Found by a search on {some([system.name for system in plan.systems])}",
        "side": plan.stress.expanded.side,
        "snr_reference": plan.stress.expanded.snr_reference,
        "stress": [rebased(spec, Path()) for spec in specs],
    }
    suite = {name: value for name, value in suite.items() if value}
    write_text(file, yaml.safe_dump(suite, sort_keys=False, allow_unicode=True))
