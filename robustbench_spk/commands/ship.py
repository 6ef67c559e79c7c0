"""`ship`: choose a system and its threshold, and say whether that meets a requirement."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.commands.minutes import within_minutes
from robustbench_spk.commands.run import check_out, finish, out_folder
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.options import flag
from robustbench_spk.core.text import validated
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.models.imported import imported_files
from robustbench_spk.perturb.spec import ON_TRIALS, terms
from robustbench_spk.perturb.suites import expand
from robustbench_spk.report.merging import Results
from robustbench_spk.report.run import Run
from robustbench_spk.results import tables, writer
from robustbench_spk.results.builder import Frames, TableBuilder
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.shipping import judgement, remedies
from robustbench_spk.shipping.choice import Candidate, choose
from robustbench_spk.shipping.refusals import refused_pct
from robustbench_spk.shipping.requirement import Requirement
from robustbench_spk.study import checks
from robustbench_spk.study.advice import sample_advice
from robustbench_spk.study.deployments import with_both_deployments
from robustbench_spk.study.files import StudySource, make_study, run_folder_of
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.plan import Plan
from robustbench_spk.study.resolve import make_plan, models_of
from robustbench_spk.study.saving import save_study, unsaved_settings
from robustbench_spk.study.ship_options import CANNOT_TELL, SHIPS, ShipOptions
from robustbench_spk.study.study import Study
from robustbench_spk.study.threshold_rule import WORST
from robustbench_spk.tabulation.grid import run_grid


def ship(source: StudySource, settings: Mapping[str, Any], needs_out: bool = False) -> Run:
    """The result is a run of the chosen system and the plain model, with the decision."""
    earlier = RunFolder.open(folder).info.get("ship") if (folder := run_folder_of(source)) else None
    own = {"max_miss": earlier["max_miss_pct"]} if earlier else {}
    own |= {name: value for name, value in settings.items() if name in ShipOptions.model_fields}
    options = validated(ShipOptions, own, "In the options")
    study = make_study(source, {name: settings[name] for name in settings.keys() - own.keys()})
    _check_options(study)
    check_out(study, needs_out)
    command = study.command("ship", [flag("max_miss"), f"{options.max_miss:g}"])
    requirement = Requirement(study.far[0], options.max_miss)  # type: ignore[index]
    plan = _plan(study, requirement)
    key = fingerprint("ship", Keys(plan).hashes["study"], options.model_dump())
    folder = out_folder(study)
    with writer.claimed(folder, key) as staged, Evaluator.open(plan, key) as evaluator:
        evaluator.features.compute(evaluator.work_list(), sample_advice(plan))
        tried = list(remedies.candidates(evaluator, requirement))
        _judge(evaluator, tried, requirement, staged, {"key": key, "command": command})
        save_study(replace(plan, study=plan.study.changed(half=None)), staged)
        writer.publish(staged, folder)
    return replace(Run.open(folder), unsaved=unsaved_settings(plan.study))


def _check_options(study: Study) -> None:
    checks.check_options(study.changed(minutes=None))
    if study.threshold or study.half or study.threshold_on not in ("clean", WORST):
        raise UserError(
            "`ship` sets its own threshold on its own development speakers. Give --threshold, "
            "--threshold-on and --half to `run`."
        )
    if len(study.far) > 1:  # type: ignore[arg-type]
        raise UserError("A requirement has one false-accept rate. Give one --far.")


def _plan(study: Study, requirement: Requirement) -> Plan:
    """The plan of every candidate. Without development speakers, half of the test's are those."""
    specs = expand(list(study.stress), study.side, study.snr_reference).specs
    families = {term.family for spec in specs if spec.lower() != "clean" for term in terms(spec)}
    degrades = bool(study.fit_stress or families.difference(ON_TRIALS))
    models = models_of(study)
    scored = [model.name for model in models if imported_files(model) and not model.embeds]
    if scored and not (study.dev or study.trials):
        raise UserError(
            "Without --dev, `ship` splits the speakers into two halves and makes new trials within "
            f"each, which the imported scores of {some(scored)} are not for. Give the scored list "
            "with --trials, so that it is split, or give --dev to `perturb` and to `ship`."
        )
    study = study.changed(
        **remedies.remedies(study, models, degrades),
        threshold_on=WORST,
        breaking_miss=study.given().get("breaking_miss", requirement.max_miss),
    )
    if study.dev:
        return make_plan(within_minutes(study))
    study = within_minutes(study.changed(half="held-out"), times_the_grid=lambda _: 2)
    plan, other = (make_plan(study.changed(half=half)) for half in ("held-out", "search"))
    return with_both_deployments(replace(plan, dev=other.test, both_sides=None))


def _judge(
    evaluator: Evaluator,
    tried: Sequence[Candidate],
    requirement: Requirement,
    folder: Path,
    record: Mapping[str, str],
) -> None:
    """Score the test speakers, for the first time, with the chosen system and its plain model."""
    by_name = {system.name: system for system in evaluator.plan.systems}
    chosen = choose(tried, requirement)
    model = by_name[chosen.name].model
    plain = next(own for own in tried if not own.stages and by_name[own.name].model is model)
    plan = evaluator.plan.at_thresholds({own.name: own.threshold for own in (plain, chosen)})
    assert plan.dev
    grid = run_grid(evaluator.of(plan), Keys(plan), folder)
    decision = {
        "system": chosen.name,
        "plain": plain.name,
        "threshold": chosen.threshold,
        "far_pct": requirement.far,
        "max_miss_pct": requirement.max_miss,
        "development_speakers": len(plan.dev.data.corpus.speakers),
        "side": "" if plan.both_sides else plan.side,
        "split": plan.study.dev is None,
        "enrol_clips": min(grid.info["threshold_enrol_clips"]),
        "misses_without_margin_pct": chosen.worst_without_margin,
        "lacks_deployment": grid.info["both_sides_due"] and not plan.both_sides,
    }

    def findings(results: Results) -> Frames:
        found = TableBuilder()
        rows = judgement.judged(results.deployments, requirement, refused_pct(plan))
        found.add(tables.SHIP, rows)
        verdict = judgement.overall(rows.verdict[rows.system == chosen.name])
        unproven = verdict == SHIPS and decision["lacks_deployment"]
        decision["verdict"] = CANNOT_TELL if unproven else verdict
        found.add(tables.REMEDIES, [_row(own, own is chosen) for own in tried])
        if chosen is not plain:
            cells = results.cells_by_side(plan.side)
            gains = judgement.gains(cells, chosen.name, plain.name, requirement.far)
            found.add(tables.SHIP_GAINS, gains)
        return found.frames()

    own = {"hashes": grid.info["hashes"] | {"study": record["key"]}, "command": record["command"]}
    finish(folder, replace(grid, info=grid.info | own | {"ship": decision}), findings)


def _row(candidate: Candidate, chosen: bool) -> dict[str, Any]:
    return {
        "system": candidate.name,
        "chosen": chosen,
        "stages": candidate.stages,
        "threshold": candidate.threshold,
        "worst_lockout_pct": candidate.worst_lockout,
        **with_interval("lockout_pct", candidate.mean_lockout),
    }
