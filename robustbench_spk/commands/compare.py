"""`compare`: paired differences between two runs, and the gate for CI."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import pandas as pd

from robustbench_spk.analysis import gate
from robustbench_spk.analysis.finished import FinishedRun
from robustbench_spk.core.errors import UserError, some, suggest
from robustbench_spk.metrics import METRICS
from robustbench_spk.report.merging import shared_conditions
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder


@dataclass(frozen=True)
class Comparison:
    """New minus old: a row for each pair of systems and each condition.

    `notes` says what was not compared, and why.
    """

    table: pd.DataFrame
    checks: list[gate.Check]
    notes: list[str]

    @property
    def verdict(self) -> str:
        found = set(self.table.verdict)
        return next(v for v in (gate.REGRESSION, gate.INCONCLUSIVE, gate.PASS) if v in found)


def compare(
    old_path: Path,
    new_path: Path,
    tolerance: float | None = None,
    old_system: str | None = None,
    new_system: str | None = None,
    new_threshold: bool = False,
    metrics: Sequence[str] = (),
) -> Comparison:
    if tolerance is not None and not (isinstance(tolerance, Real) and tolerance >= 0):
        raise UserError("The tolerance is a number of percentage points, and cannot be negative.")
    old, new = (FinishedRun(RunFolder.open(path)) for path in (old_path, new_path))
    for name in metrics:
        METRICS.load(name)
        if lacking := [
            r.folder.path
            for r in (old, new)
            if any(name not in c.resamples for c in r.cells.values())
        ]:
            raise UserError(f"'{lacking[0]}' has no figures for the metric '{name}'.")
    conditions = shared_conditions(old.folder, new.folder)
    systems = _paired_systems(old.folder, new.folder, old_system, new_system)
    if tolerance is not None:
        _refuse_unchecked(old, new, conditions, None if old_system or new_system else systems)
    if new_threshold:
        _refuse_other_threshold_data(old.folder, new.folder)
    frames: list[pd.DataFrame] = []
    notes: list[str] = []
    for before, after in systems.items():
        pairs = {
            ours: (new.cells[after, theirs], old.cells[before, ours])
            for theirs, ours in conditions.items()
        }
        for name in [name for name, pair in pairs.items() if pair[0].basis != pair[1].basis]:
            if old.conditions.selection[name].startswith("language"):
                raise UserError(
                    f"'{before}' and '{after}' have different training languages, so "
                    "language:seen and language:unseen select different trials for them."
                )
            notes.append(f"{name} is not compared, since it selects other trials for each system.")
            del pairs[name]
        points = new.operating_point(after), old.operating_point(before)
        thresholds = gate.Thresholds.of(*points, set_anew=new_threshold)
        notes += filter(None, [thresholds.shortfall])
        found = gate.judge_pair(list(pairs.values()), thresholds, tolerance or 0, metrics)
        names = pd.DataFrame({"old_system": before, "new_system": after, "condition": list(pairs)})
        frames.append(names.join(found).assign(errors_at=thresholds.description))
    return Comparison(
        pd.concat(frames, ignore_index=True), gate.checks(metrics), list(dict.fromkeys(notes))
    )


def _refuse_unchecked(
    old: FinishedRun, new: FinishedRun, conditions: dict[str, str], systems: dict[str, str] | None
) -> None:
    """A gate must not pass because something was left out of the new run."""
    dropped = [name for name in old.conditions.index if name not in conditions.values()]
    if systems is not None:
        dropped += [e["system"] for e in old.folder.info["systems"] if e["system"] not in systems]
    if dropped:
        raise UserError(
            f"'{new.folder.path}' lacks {some(dropped)}, so the gate would not check that."
        )


def _refuse_other_threshold_data(old: RunFolder, new: RunFolder) -> None:
    """Thresholds that were set on other speakers or audio would differ for one model too."""
    data = [
        (run.info["hashes"]["development"], run.info["study"].get("threshold_on", "clean"))
        for run in (old, new)
    ]
    if data[0] != data[1]:
        raise UserError(
            f"'{old.path}' and '{new.path}' set their thresholds on different data. Run both with "
            "the same --dev and --threshold-on."
        )


def _paired_systems(
    old: RunFolder, new: RunFolder, old_system: str | None, new_system: str | None
) -> dict[str, str]:
    """By name; of the rest, those that differ only in the model, where that is unambiguous."""
    olds, news = (run.table(tables.SYSTEMS).set_index("system") for run in (old, new))
    if named := old_system or new_system:
        pair = old_system or named, new_system or named
        for name, known in zip(pair, (olds, news), strict=True):
            if name not in known.index:
                raise UserError(f"No system '{name}' in that run.{suggest(name, known.index)}")
        return dict([pair])
    pairs = {name: name for name in olds.index if name in news.index}
    if len(olds) == len(news) == 1:
        return {olds.index[0]: news.index[0]}
    stages = list(tables.STAGE_COLUMNS)
    unique = [
        systems.drop(index=list(pairs)).drop_duplicates(stages, keep=False).reset_index()
        for systems in (olds, news)
    ]
    alike = unique[0].merge(unique[1], on=stages)
    pairs |= dict(zip(alike.system_x, alike.system_y, strict=True))
    if not pairs:
        raise UserError("The runs share no system. Name a pair with --old-system and --new-system.")
    return pairs
