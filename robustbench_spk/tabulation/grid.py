"""The grid: every system of a study under every condition, as the tables of a run folder."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import groupby, product
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from robustbench_spk.analysis.remembered import analysed
from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.core.background import Background
from robustbench_spk.core.devices import resolve_device, torch_threads
from robustbench_spk.core.progress import cores, track
from robustbench_spk.core.store import Store
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.evaluation.field import field_trials
from robustbench_spk.evaluation.thresholds import ThresholdTrials, trial_table
from robustbench_spk.extraction.precision import check_bf16
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.models.model import Model
from robustbench_spk.models.system import System
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, Row, TableBuilder
from robustbench_spk.results.folder import BOTH_SIDES, score_file
from robustbench_spk.results.writer import write_scores
from robustbench_spk.stage_kinds import DENOISER
from robustbench_spk.study.advice import sample_advice
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.plan import Plan
from robustbench_spk.tabulation import run_info
from robustbench_spk.tabulation.cell import cell_rows
from robustbench_spk.tabulation.enrolment_table import enrolment_table
from robustbench_spk.tabulation.field_tables import field_tables
from robustbench_spk.tabulation.gathering import Gatherer
from robustbench_spk.tabulation.identification_tables import add_identification
from robustbench_spk.tabulation.inputs import CellInputs
from robustbench_spk.tabulation.listening import listening_rows
from robustbench_spk.tabulation.projection_tables import ProjectionTables

_SCORES_AT_ONCE = 10_000_000  # An analysis takes about 100 bytes for each.


@dataclass(frozen=True)
class Grid:
    """A run before its verdicts: its tables, its run.json, and any second deployment."""

    frames: Frames
    info: dict[str, Any]
    both_sides: "Grid | None" = None


def run_grid(evaluator: Evaluator, keys: Keys, folder: Path) -> Grid:
    """Score every cell. The scores and the fitted stages are written to `folder`."""
    plan, study = evaluator.plan, evaluator.plan.study
    bf16_cosines = {}
    if study.precision == "bf16":
        device = resolve_device("auto" if study.scheduler else study.device)
        bf16_cosines = check_bf16(plan.models, plan.test.data, device)
    if plan.attacks.conditions:
        evaluator.adversary.check()
    # One pass over the audio serves all models and conditions.
    evaluator.features.compute(evaluator.work_list(), sample_advice(plan))

    points: dict[str, OperatingPoint] = {}
    grid = _deployment(evaluator, keys, folder, points)
    for name, record in grid.info["models"].items():
        record["bf16_least_cosine"] = bf16_cosines.get(name)
    if other := plan.both_sides:
        both = _deployment(evaluator.of(other), Keys(other), folder / BOTH_SIDES, points)
        grid = replace(grid, both_sides=both)
    if plan.field_set:
        for table, frame in field_tables(evaluator, plan.field_set, points, folder).items():
            grid.frames[table] = pd.concat([grid.frames.get(table), frame], ignore_index=True)
    if len(study.enrol_sizes) > 1:
        grid.frames.update(enrolment_table(evaluator))
    grid.info["tables"] = sorted(table.name for table in grid.frames)
    return grid


def _deployment(
    evaluator: Evaluator, keys: Keys, folder: Path, points: dict[str, OperatingPoint]
) -> Grid:
    """The first deployment fills `points` with the systems' thresholds. The second uses them."""
    plan, is_first = evaluator.plan, not points
    with Background(_analyses_at_once(plan)) as background:
        grid = _Tabulator(evaluator, keys, folder, background, points)
        audios = [*plan.audio_conditions, *plan.attacks.conditions]
        label = "Scoring" if is_first else "Scoring with degraded enrolments"
        # The pace is measured cell by cell, so that a slow back end shows early.
        # The first cell never counts, since it waits for the fits that the others reuse.
        n_cells = len(plan.systems) * len(audios)
        cells = track(product(plan.systems, audios), label, n_cells, most_warm_up=math.inf)
        with closing(cells):
            for model, own in groupby(cells, key=lambda cell: cell[0].model):
                grid.add_model(model, own)
    run_info.add_descriptions(evaluator, grid.draws, grid.found)
    grid.found.add(tables.LISTEN, listening_rows(plan) if plan.study.listen and is_first else [])
    frames = grid.found.frames()
    if tables.FAILURES in frames:  # Under an attack, each system of a model reports its own.
        frames[tables.FAILURES] = frames[tables.FAILURES].drop_duplicates(ignore_index=True)
    info = run_info.manifest(evaluator, grid.draws, keys, frames, points)
    return Grid(frames, info if is_first else info | {"dev_conditions": []})


class _Tabulator:
    """Collects the rows of one model after another in `found`.

    The second deployment has the thresholds of the first, and no pictures or saved stages.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        keys: Keys,
        folder: Path,
        background: Background,
        points: dict[str, OperatingPoint],
    ) -> None:
        self._evaluator, self._folder, self._background = evaluator, folder, background
        self._plan = plan = evaluator.plan
        self.found, self.draws = TableBuilder(), Draws(evaluator)
        self._points, self._is_first = points, not points
        self._gatherer = Gatherer(evaluator, self.draws, keys)
        self._thresholds = ThresholdTrials(plan, self.draws)
        self.found.add(tables.TRIALS, self._gatherer.facts.table)
        self.found.add(tables.DEV_TRIALS, trial_table(plan.dev) if plan.dev else [])

    def add_model(self, model: Model, cells: Iterable[tuple[System, Condition]]) -> None:
        evaluator, plan = self._evaluator, self._plan
        systems = [system for system in plan.systems if system.model is model]
        # A model's own back end, such as a GMM or a classifier, uses the cores itself.
        with _one_core_each(systems) if model.embeds else nullcontext():
            pictures = ProjectionTables(evaluator, systems, self.found, self._background)
            # What takes longest comes first, so that the cores finish together.
            if model.embeds and self._is_first:
                for system, condition in product(systems, plan.audio_conditions):
                    evaluator.pipeline(system).start_fits(condition.test, self._background)
                pictures.start()
            for system, own in groupby(cells, key=lambda cell: cell[0]):
                self._add_system(system, (audio for _, audio in own))
            pictures.finish()
        evaluator.forget()

    def _add_system(self, system: System, audios: Iterable[Condition]) -> None:
        plan, found, number = self._plan, self.found, self._plan.systems.index(system)
        if self._is_first:
            self._points[system.name] = self._operating_point(system, number)
        point = self._points[system.name]
        found.add(tables.THRESHOLDS, map(asdict, point.by_far), system=system.name)
        started = {}
        for audio in audios:
            for position, condition in enumerate(plan.all_conditions):
                if plan.audio_of(condition) == audio:
                    inputs = self._gatherer.inputs(system, condition, point)
                    write_scores(score_file(self._folder, number, position), inputs.scores)
                    started[condition] = self._background.start(partial(_rows, inputs, plan.store))
                    self._add_failures(system, condition, inputs)
            if audio != CLEAN:
                self._gatherer.scored.pop((system, audio), None)
        for condition in plan.all_conditions:
            described = self._gatherer.descriptions(system, condition)
            for name, rows in started[condition].result().items():
                names = {"system": system.name, "condition": condition.name}
                found.add(
                    tables.TABLES[name], rows, **names | described.get(tables.TABLES[name], {})
                )
        self._gatherer.scored.clear()
        add_identification(self._evaluator, self.draws, system, found)
        found.add(
            tables.FITTED, self._saved_stages(system) if self._is_first else [], system=system.name
        )

    def _operating_point(self, system: System, number: int) -> OperatingPoint:
        plan, further = self._plan, []
        if part := plan.field_set and plan.field_set.for_thresholds:
            further.append(field_trials(self._evaluator, system, part, "field thresholds")[0])
        if plan.dev is None:
            own = partial(self._gatherer.scores, system)
            return self._thresholds.operating_point(system, own, further)
        scored = cache(partial(self._evaluator.pooled_scores, system, plan.dev))
        positions = list(run_info.dev_conditions(plan))
        for condition in plan.dev_conditions(system.model):
            file = score_file(self._folder, number, positions.index(condition), dev=True)
            write_scores(file, scored(condition))
        return self._thresholds.operating_point(system, scored, further)

    def _add_failures(self, system: System, condition: Condition, inputs: CellInputs) -> None:
        """Attacked clips belong to one cell. The failures on all other audio are the model's."""
        failed = sorted(inputs.attack.failures.items()) if inputs.attack else []
        whose = {name: system.columns()[name] for name in ("model", "enhancer")}
        rows = [{"id": name, "reason": why} for name, why in failed]
        self.found.add(tables.FAILURES, rows, condition=condition.name, data="test", **whose)

    def _saved_stages(self, system: System) -> Iterator[Row]:
        """Save all that the system fitted. A stage is one file, however many systems share it."""
        pipeline = self._evaluator.pipeline(system)
        for condition in self._plan.audio_conditions:
            for named in pipeline.stages_under(condition.test):
                told = named.stage.told_condition  # Only such a stage is fitted for each condition.
                due = named.stage.storable and (told or condition == CLEAN)
                if due and (own := pipeline.fitted(named, condition.test)).state:
                    file = f"fitted/{named.kind.column}-{own.key[:12]}.safetensors"
                    own.save(self._folder / file)
                    yield {
                        "kind": named.kind.column,
                        "condition": condition.name * told,
                        "file": file,
                    }


def _rows(inputs: CellInputs, store: Store) -> dict[str, list[Row]]:
    return analysed(store, inputs.fingerprint, [], partial(cell_rows, inputs))


def _analyses_at_once(plan: Plan) -> int:
    scores = len(plan.test.trials.target) * plan.study.repeats
    return max(1, min(plan.study.workers or cores(), _SCORES_AT_ONCE // scores))


@contextmanager
def _one_core_each(systems: list[System]) -> Iterator[None]:
    """Keep the libraries from starting threads of their own beside those of the background."""
    stages = [named.stage for system in systems for named in system.of_kind(DENOISER)]
    fits = any(stage.fits_in_background for stage in stages)
    with threadpool_limits(1, "blas"), torch_threads(1) if fits else nullcontext():
        yield
