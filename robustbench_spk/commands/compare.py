"""`compare`: paired differences between two runs, and the gate for CI."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from robustbench_spk.analysis import gate, gate_notes
from robustbench_spk.analysis.counterparts import Counterparts
from robustbench_spk.analysis.deployments import side_of
from robustbench_spk.analysis.finished import Cell, FinishedRun
from robustbench_spk.analysis.tolerances import GivenTolerance, Tolerances
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.metrics import METRICS
from robustbench_spk.report.comparability import (
    refuse_other_settings,
    refuse_other_thresholds,
    shared_conditions,
)
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.study.ship_options import SHIPS


def compare(
    old_path: Path,
    new_path: Path,
    tolerance: GivenTolerance | None = None,
    old_system: str | None = None,
    new_system: str | None = None,
    new_threshold: bool = False,
    metrics: Sequence[str] = (),
) -> gate.Comparison:
    is_gate = tolerance is not None
    tolerances = Tolerances.parse(0 if tolerance is None else tolerance)
    old, new = (FinishedRun(RunFolder.open(path)) for path in (old_path, new_path))
    conditions = shared_conditions(old.folder, new.folder)
    decisions = [run.folder.info.get("ship", {}) for run in (old, new)]
    if all(decisions) and not (old_system or new_system):
        # What is deployed is each run's chosen system, at its own threshold.
        (old_system, new_system), new_threshold = (own["system"] for own in decisions), True
    asked = dict.fromkeys([*metrics, *tolerances.named])
    further = [name for name in asked if name not in gate.ALWAYS_CHECKED]
    _refuse_unlike_metrics(old, new, further)
    if new_threshold:
        refuse_other_thresholds(old.folder, new.folder)
    olds, news = (run.folder.table(tables.SYSTEMS).set_index("system") for run in (old, new))
    dropped = [name for name in old.conditions.index if name not in conditions.values()]
    if old_system or new_system:
        systems = Counterparts.named(olds, news, old_system, new_system)
    else:
        systems = Counterparts.of(olds, news)
        dropped += [name for name in olds.index if name not in systems.kept.values()]
    if dropped and is_gate:
        raise UserError(
            f"'{new.folder.path}' lacks {some(dropped)}, so the gate would not check that."
        )
    notes = [f"Only the old run has {some(dropped)}."] if dropped else []
    notes += gate_notes.on_pairing(systems, list(news.index), new_threshold)
    if decisions[1] and (verdict := decisions[1]["verdict"]) != SHIPS:
        notes.append(f"This judges only the change. The new run's own verdict is '{verdict}'.")
    deployments = {side_of(new.folder.info): (old, new, conditions)}
    if (then := old.folder.both_sides) and (now := new.folder.both_sides):
        deployments["both"] = FinishedRun(then), FinishedRun(now), shared_conditions(then, now)
    elif then and is_gate and new.folder.info["study"]["side"] == "test":
        raise UserError(
            f"'{new.folder.path}' lacks the results with degraded enrolments, so the gate would "
            "not check them. Run it without --side, or both runs with it."
        )
    elif then:
        notes.append("Only the old run has results with degraded enrolments.")
    elif new.folder.both_sides:
        notes.append(
            "Only the new run has results with degraded enrolments, so those are not checked. "
            "Repeat the old run with this release, and without --side."
        )
    frames, checks = [], {}
    for after, before in systems.by_new_system.items():
        if before is None:
            why = (
                f"'{after}' is not judged, since it is not clear which old system it would "
                "replace. Name the pair with --old-system and --new-system."
            )
            frames.append(_unjudged("", after, list(new.conditions.index), why))
            continue
        points = new.points[after], old.points[before]
        by_rate = gate.thresholds_by_rate(*points, set_anew=new_threshold)
        checks[after] = gate.checks(by_rate, tolerances, further)
        notes += [at.shortfall for at in by_rate.values() if at.shortfall]
        by_side = {
            side: gate.judge_pair(_pairs(earlier, later, before, after, shared), checks[after])
            for side, (earlier, later, shared) in deployments.items()
            if (before, "clean") in earlier.cells and (after, "clean") in later.cells
        }
        found = gate.worse_deployment(by_side, checks[after])
        notes += gate_notes.on_unlike_tests(old, new, before, after, conditions)
        found["errors_at"] = " and ".join(dict.fromkeys(at.description for at in by_rate.values()))
        rates = {own.far_pct for point in points for own in point.by_far} - by_rate.keys()
        frames.append(_without_rates(found, sorted(rates)))
        if added := [name for name in new.conditions.index if name not in conditions]:
            why = (
                f"Only the new run has {some(added)}, which is therefore not judged. Repeat the "
                "old run with the same --stress."
            )
            frames.append(_unjudged(before, after, added, why))
    notes += gate_notes.on_metrics(new, metrics, further, tolerances if is_gate else None)
    return gate.Comparison(_joined(frames), checks, list(dict.fromkeys(notes)))


def _pairs(
    old: FinishedRun, new: FinishedRun, before: str, after: str, conditions: dict[str, str]
) -> list[tuple[Cell, Cell]]:
    """The new and the old system's cell under each shared condition."""
    pairs = [(new.cells[after, now], old.cells[before, then]) for now, then in conditions.items()]
    unlike = [theirs.condition for ours, theirs in pairs if ours.basis != theirs.basis]
    if old.conditions.selection[unlike].str.startswith("language").any():
        raise UserError(
            f"'{before}' and '{after}' have different training languages, so "
            "language:seen and language:unseen select different trials for them."
        )
    return pairs


def _unjudged(before: str, after: str, conditions: list[str], why: str) -> pd.DataFrame:
    names = {"old_system": before, "new_system": after, "condition": conditions}
    return pd.DataFrame(names).assign(verdict=gate.INCONCLUSIVE, not_judged=why)


def _without_rates(found: pd.DataFrame, rates: list[float]) -> pd.DataFrame:
    """The rows of a pair that has no thresholds to compare at these false-accept rates."""
    if not rates:
        return found
    why = (
        f"Only one run has a threshold for {', '.join(f'{far:g}' for far in rates)} % false "
        "accepts, so errors there are not judged. Run both with the same --far."
    )
    return found.assign(verdict=found.verdict.replace(gate.PASS, gate.INCONCLUSIVE), not_judged=why)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One table, whose columns of flags stay flags beside rows that have no figures."""
    table = pd.concat(frames, ignore_index=True)
    flags = list(frames[0].select_dtypes(bool))
    table[flags] = table[flags].eq(True)
    return table


def _refuse_unlike_metrics(old: FinishedRun, new: FinishedRun, metrics: Sequence[str]) -> None:
    """A further metric is taken as each run measured it, so both must have measured it alike."""
    for name in metrics:
        METRICS.load(name)
        for run in (old, new):
            if any(name not in cell.resamples for cell in run.cells.values()):
                raise UserError(f"'{run.folder.path}' has no figures for the metric '{name}'.")
    if metrics:
        refuse_other_settings(old.folder, new.folder)
