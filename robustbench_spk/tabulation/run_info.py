"""What a run says about itself: run.json, and the tables that describe what was run."""

import platform
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.conditions.sweeps import sweeps_of
from robustbench_spk.core.provenance import installed
from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.metrics.bootstrap import RESAMPLES
from robustbench_spk.metrics.detection import EER_RULE
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.models.system import NONE
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, TableBuilder
from robustbench_spk.results.folder import FORMAT
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.plan import Plan
from robustbench_spk.study.versions import versions_of
from robustbench_spk.tabulation.caveats import caveats


def add_descriptions(evaluator: Evaluator, draws: Draws, found: TableBuilder) -> None:
    """The systems, the conditions and their sweeps, what was drawn, and what went wrong."""
    plan = evaluator.plan
    for system in plan.systems:
        baseline = system.baseline.name if system.baseline else ""
        baseline *= any(other.name == baseline for other in plan.systems)
        row = {"label": system.label, "baseline": baseline, "told_condition": system.told_condition}
        found.add(tables.SYSTEMS, [system.columns() | row])
    for condition in plan.all_conditions:
        is_stress = bool(condition.test.steps) and not (condition.selection or condition.attack)
        row = {
            "label": condition.label,
            "family": condition.family,
            "selection": condition.selection.name if condition.selection else "",
            "audio": plan.audio_of(condition).name,
            "repeats": plan.repeats(condition),
            "in_score": plan.ranks and is_stress,
            "note": condition.note,
        }
        found.add(tables.CONDITIONS, [row], condition=condition.name)
    for sweep in sweeps_of(plan.all_conditions):
        axis = {"axis": sweep.axis.quantity, "unit": sweep.axis.unit, "harder": sweep.harder}
        rows = [
            {"condition": c.name, "level": level, "written": str(c.parts[sweep.step].level)}
            for level, c in sweep.conditions.items()
        ]
        found.add(tables.SWEEPS, rows, curve=sweep.name, label=sweep.label, **axis)
    for condition in (*plan.audio_conditions, *plan.attacks.conditions):
        found.add(tables.PERTURBATIONS, draws.table(plan.test, condition))
    _add_problems(evaluator, found)


def _add_problems(evaluator: Evaluator, found: TableBuilder) -> None:
    plan = evaluator.plan
    parts = {"test": plan.test, "development": plan.dev, "training": plan.training}
    roles = {part.data: role for role, part in parts.items() if part}
    if field := plan.field_set:
        own = [field.for_fitting, *(part.data for part in field.trial_sets)]
        roles |= dict.fromkeys(filter(None, own), "field")
    for role, data in {role: data for data, role in roles.items()}.items():
        rows = [{"id": name, "problem": problem} for name, problem in data.left_out.items()]
        found.add(tables.LEFT_OUT, rows, data=role)
    names = {condition.test.name: condition.name for condition in plan.audio_conditions}
    for model in plan.models:
        failed = set()
        for audio in plan.audio_by_model(model):
            heard = roles[audio.data], names.get(audio.chain.name, audio.chain.name)
            enhancer = audio.degradation.enhancer.name if audio.degradation.enhancer else NONE
            for clip, why in evaluator.features.failures(model, audio).items():
                failed.add((*heard, audio.data.corpus.clips[clip].id, enhancer, why))
        columns = ["data", "condition", "id", "enhancer", "reason"]
        found.add(tables.FAILURES, pd.DataFrame(sorted(failed), columns=columns), model=model.name)


def manifest(
    evaluator: Evaluator,
    draws: Draws,
    keys: Keys,
    frames: Frames,
    points: Mapping[str, OperatingPoint],
) -> dict[str, Any]:
    """The content of run.json, but for the verdicts."""
    plan = evaluator.plan
    data, trials, stress = plan.test.data, plan.test.trials, plan.stress.expanded
    return {
        "format": FORMAT,
        "finished": True,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": plan.study.command(),
        "study": plan.study.described()
        | {"side": plan.side, "snr_reference": stress.snr_reference},
        "suites": stress.suites,
        "hashes": keys.hashes,
        "versions": {"python": platform.python_version()}
        | installed(["robustbench-spk"])
        | versions_of(plan),
        "method": {"eer_rule": EER_RULE, "resamples": RESAMPLES},
        "data": {
            "name": data.corpus.name,
            "synthetic": data.corpus.synthetic,
            "speakers": len(data.corpus.speakers),
            "clips": len(data.corpus.clips),
            "hours": sum(data.seconds) / 3600,
            "n_target": int(trials.target.sum()),
            "n_nontarget": int((~trials.target).sum()),
            "training_speakers": len(plan.training.data.corpus.speakers) if plan.training else 0,
            "development_speakers": len(plan.dev.data.corpus.speakers) if plan.dev else 0,
        },
        **caveats(plan, draws, frames),
        "models": {
            model.name: {
                "label": model.label,
                "card": model.card.model_dump(mode="json"),
                "fingerprint": model.fingerprint,
                "weights": list(model.frontend.files.values()),
                "times_real_time": evaluator.features.speed(model),
            }
            for model in plan.models
        },
        "stress": _described_stress(plan),
        "enhancers": _described_enhancers(evaluator),
        "systems": [
            system.columns()
            | {"key": keys.system(system), "operating_point": _stated(points[system.name])}
            for system in plan.systems
        ],
        "conditions": [
            {"condition": c.name, "key": keys.condition(c), "parts": keys.condition_parts(c)}
            for c in plan.all_conditions
        ],
        "threshold_enrol_clips": sorted(set(map(len, (plan.dev or plan.test).trials.enrol_clips))),
        "dev_conditions": list(dev_conditions(plan).values()),
        "both_sides_due": plan.side == "test"
        and not stress.side
        and len(plan.audio_conditions) > 1,
        "has_both_sides": plan.both_sides is not None,
        "tables": sorted(table.name for table in frames),
    }


def dev_conditions(plan: Plan) -> dict[Condition, str]:
    """The conditions that the development speakers are scored under, with their names."""
    every = (condition for model in plan.models for condition in plan.dev_conditions(model))
    marked = plan.both_sides is not None
    return {c: c.name + " (both sides)" * (marked and bool(c.enrol.steps)) for c in every}


def _stated(point: OperatingPoint) -> dict[str, Any]:
    """Without the thresholds by false-accept rate, which have a table for their resamples."""
    return {name: value for name, value in asdict(point).items() if name != "by_far"}


def _described_stress(plan: Plan) -> list[dict[str, Any]]:
    """Each kind of stress, with the number of recordings that it draws from."""
    steps = {step.title: step for c in plan.audio_conditions for step in c.test.steps}.values()
    return [
        {"family": step.family, "label": step.kind_label}
        | {"recordings": len(step.stress.sources), "note": step.stress.note}
        for step in steps
    ]


def _described_enhancers(evaluator: Evaluator) -> dict[str, dict[str, Any]]:
    """Each enhancer's key, delay and speed. The speed is one worker's, on the clean test clips."""
    plan, described = evaluator.plan, {}
    for name, loaded in plan.enhancers.items():
        clean = plan.test_clips(CLEAN).through(loaded)
        busy = sum(record.seconds for record in evaluator.features.enhancements(clean))
        seconds = sum(plan.test.data.seconds[clip] for clip in clean.clips)
        described[name] = {
            "fingerprint": loaded.enhancer.fingerprint,
            "delay_ms": None if loaded.delay is None else 1000 * loaded.delay / SAMPLE_RATE,
            "times_real_time": seconds / busy,
        }
    return described
