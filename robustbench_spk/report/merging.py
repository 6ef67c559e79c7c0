"""Merge runs that share trials and audio into one set of tables, by the keys of their results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.finished import CellsByName, FinishedRun
from robustbench_spk.analysis.verdicts import Criteria, Judge
from robustbench_spk.attacks.results import without_attacks
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.files import short_name
from robustbench_spk.report.comparability import refuse_other_settings, shared_conditions
from robustbench_spk.report.sentences import sentences
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, Row
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.results.schema import Table
from robustbench_spk.results.sweeps import main_sweeps
from robustbench_spk.results.tables import OPERATING_POINTS


@dataclass(frozen=True)
class Results:
    """One run or several, with the verdicts on them.

    `frames` and `cells` leave out attacks, which would pass for the worst case of ordinary stress.
    """

    runs: Sequence[RunFolder]
    measured: Frames
    verdicts: Frames
    models: dict[str, Any]
    judge: Judge
    both_sides: "Results | None" = None
    """The same with degraded enrolments, if every run has that deployment too."""

    @property
    def criteria(self) -> Criteria:
        return self.judge.criteria

    @cached_property
    def with_attacks(self) -> Frames:
        return self.measured | self.verdicts

    @cached_property
    def frames(self) -> Frames:
        return without_attacks(self.with_attacks)

    def cells_by_side(self, side: str) -> dict[str, CellsByName]:
        """`side` is that of the first deployment."""
        return {side: self.cells} | ({"both": self.both_sides.cells} if self.both_sides else {})

    @cached_property
    def deployments(self) -> Deployments:
        both = self.both_sides.deployments if self.both_sides else None
        return Deployments(self.frames, self.runs[0].info, both)

    @cached_property
    def sentences(self) -> dict[str, list[str]]:
        return sentences(self)

    @cached_property
    def cells(self) -> CellsByName:
        kept = set(self.frames[tables.CONDITIONS].condition)
        return {place: cell for place, cell in self.judge.cells.items() if place[1] in kept}


class _Merger:
    """One deployment of the runs at `paths`, which `folders` hold.

    Where two models share a name, each gets its run's too.
    """

    def __init__(self, folders: Sequence[RunFolder], paths: Sequence[Path]) -> None:
        self.folders = folders
        self.cells: CellsByName = {}
        self.models: dict[str, Any] = {}
        self._parts: dict[Table, list[pd.DataFrame]] = defaultdict(list)
        self._identities: dict[str, object] = {}
        for position, path in enumerate(paths):
            self._add(position, short_name(path, paths))
        self.frames = {table: _earliest(table, parts) for table, parts in self._parts.items()}
        if len(folders) > 1:
            self.frames |= _joined_sweeps(self.frames)

    def _add(self, position: int, place: str) -> None:
        folder, earlier = self.folders[position], self.folders[:position]
        run = FinishedRun(folder)
        conditions: dict[str, str] = {}
        for other in reversed(earlier):
            conditions |= shared_conditions(other, folder)
            _check_settings(other, folder)
        cells = {(s, conditions.get(c, c)): cell for (s, c), cell in run.cells.items()}
        renamed: dict[str, dict[str, str]] = {"condition": conditions, "system": {}, "model": {}}
        for model, record in folder.info["models"].items():
            entries = [entry for entry in folder.info["systems"] if entry["model"] == model]
            own = {entry["system"]: _identity(run, entry) for entry in entries}
            if self._clashes(self.models.get(model, record), record, own, cells):
                renamed["model"][model] = name = f"{model} ({place})"
                renamed["system"] |= {system: name + system.removeprefix(model) for system in own}
                record = record | {"label": f"{record['label']} ({place})"}
            self._identities |= {renamed["system"].get(s, s): value for s, value in own.items()}
            self.models.setdefault(renamed["model"].get(model, model), record)
        for (system, condition), cell in cells.items():
            self.cells.setdefault((renamed["system"].get(system, system), condition), cell)
        for table in (table for table in tables.TABLES.values() if table.key and folder.has(table)):
            self._parts[table].append(self._renamed(folder, table, renamed).assign(run=position))

    def _clashes(self, known: Row, record: Row, own: dict[str, object], cells: CellsByName) -> bool:
        """Whether a model differs from the `known` one of its name. `own` has its systems."""
        # The scores count too: the key of Python code or a service cannot vouch for every input.
        pairs = ((self.cells.get(at, cell), cell) for at, cell in cells.items() if at[0] in own)
        return (
            known["fingerprint"] != record["fingerprint"]
            or known["card"]["languages"] != record["card"]["languages"]
            or any(self._identities.get(system, value) != value for system, value in own.items())
            or any((old.key, old.digest) != (new.key, new.digest) for old, new in pairs)
        )

    def _renamed(
        self, folder: RunFolder, table: Table, names: dict[str, dict[str, str]]
    ) -> pd.DataFrame:
        frame = folder.table(table)
        if table is tables.SYSTEMS:
            for model, name in names["model"].items():
                before, after = folder.info["models"][model]["label"], self.models[name]["label"]
                own = frame.model == model
                frame.loc[own, "label"] = after + frame.label[own].str.removeprefix(before)
        changes = names | {"audio": names["condition"]}
        changes |= dict.fromkeys(["baseline", "other"], names["system"])
        changes |= {"source": names["model"]} if table is tables.ATTACKS else {}
        return frame.replace({name: new for name, new in changes.items() if new and name in frame})


def _earliest(table: Table, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Rows with the same key come from the first run that has them."""
    frame = pd.concat(parts, ignore_index=True)
    earliest = frame.groupby(list(table.key)).run.transform("min")
    return frame[frame.run == earliest].drop(columns="run").reset_index(drop=True)


def _identity(run: FinishedRun, entry: dict[str, Any]) -> object:
    """A system's key with its thresholds, which decide its misses and false accepts."""
    main = run.points[entry["system"]].main
    return entry["key"], entry["operating_point"], main and float(main.values[0])


def merged(runs: Sequence[RunFolder]) -> Results:
    """The runs' tables as one, with verdicts on all their systems by the first run's criteria."""
    if not runs:
        raise UserError("Name at least one run folder.")
    others = [run.both_sides for run in runs if run.both_sides]
    paths, study = [run.path for run in runs], runs[0].info["study"]
    sides = [_Merger(folders, paths) for folders in (runs, others) if len(folders) == len(runs)]
    criteria = Criteria(**{f.name: study[f.name] for f in fields(Criteria) if f.name in study})
    if any(criteria.rank_by not in cell.resamples for own in sides for cell in own.cells.values()):
        raise UserError(
            f"Some systems have no '{criteria.rank_by}' to be ranked by, as when too few "
            "non-target trials were scored for the first --far. Raise that, or change --rank-by."
        )
    points = [own.frames[OPERATING_POINTS] for own in sides if OPERATING_POINTS in own.frames]

    def judged(own: _Merger, both: Results | None = None) -> Results:
        judge = Judge(own.frames, own.cells, criteria, points)
        return Results(own.folders, own.frames, judge.verdicts(), own.models, judge, both)

    return judged(sides[0], *map(judged, sides[1:]))


def stored_tables(run: RunFolder, *further: Table) -> Deployments:
    """One run's main tables and any `further` ones, without attacks. Nothing is judged again."""
    main = (tables.SYSTEMS, tables.CONDITIONS, tables.METRICS, OPERATING_POINTS, tables.ATTACKS)
    frames = without_attacks({own: run.table(own) for own in (*main, *further) if run.has(own)})
    both = stored_tables(run.both_sides, *further) if run.both_sides else None
    return Deployments(frames, run.info, both)


def _joined_sweeps(frames: Frames) -> Frames:
    """A level that was alone in its own run may lie on a curve with those of the others."""
    found = main_sweeps(frames[tables.METRICS])
    if (recorded := frames.get(tables.SWEEPS)) is not None:
        labels = recorded.groupby("curve").label.first()
        found = pd.concat([recorded, found.assign(label=found.label.replace(labels))])
    found = found.drop_duplicates(["curve", "level"]).reset_index(drop=True)
    return {tables.SWEEPS: found} if len(found) else {}


def _check_settings(first: RunFolder, other: RunFolder) -> None:
    """Figures in one column of the page must mean the same."""
    refuse_other_settings(first, other)
    names = ["side", "snr_reference"]
    if first.has(tables.IDENTIFICATION) and other.has(tables.IDENTIFICATION):
        names += ["identify", "split_by", "impostors", "seed"]
    meanings = []
    for run in (first, other):
        study, hashes = run.info["study"], run.info["hashes"]
        stated = {name: study[name] for name in names if name in study}
        keyed = {f"the {n}": key for n, key in hashes.items() if n.startswith(("column ", "field"))}
        meanings.append(stated | keyed)
    for name in meanings[0].keys() & meanings[1].keys():
        if meanings[0][name] != meanings[1][name]:
            raise UserError(
                f"'{first.path}' and '{other.path}' differ in {name}, so they cannot share a page."
            )
