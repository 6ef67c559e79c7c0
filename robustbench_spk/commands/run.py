"""`run`: evaluate a study, and write its run folder."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustbench_spk.analysis.deployments import sides_table
from robustbench_spk.commands.minutes import within_minutes
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.files import bundled, write_text
from robustbench_spk.core.progress import notice
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.report.merging import Results, merged
from robustbench_spk.report.page import write_page
from robustbench_spk.report.run import Run
from robustbench_spk.report.summary import summary_markdown
from robustbench_spk.results import tables, writer
from robustbench_spk.results.builder import Frames, write_tables
from robustbench_spk.results.folder import BOTH_SIDES, MANIFEST, PAGE, SUMMARY, RunFolder
from robustbench_spk.study.files import StudySource, make_study, run_folder_of
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.plan import Plan
from robustbench_spk.study.resolve import make_plan
from robustbench_spk.study.saving import differences_from, save_study, unsaved_settings
from robustbench_spk.study.study import Study
from robustbench_spk.tabulation.grid import Grid, run_grid

DEMO = bundled("assets") / "demo" / "study.yaml"


def run(
    source: StudySource,
    settings: Mapping[str, Any],
    moved: Sequence[str] = (),
    needs_out: bool = False,
) -> Run:
    """Without `out`, the run goes to a new temporary folder, unless `needs_out` forbids that."""
    if (earlier := run_folder_of(source)) and "ship" in RunFolder.open(earlier).info:
        raise UserError(f"`ship` wrote '{earlier}'. Give the folder to `ship` to repeat it.")
    study = make_study(source, settings, moved)
    check_out(study, needs_out)
    plan = make_plan(within_minutes(study))
    keys = Keys(plan)
    if earlier:
        _say_what_differs(RunFolder.open(earlier), plan, keys)
    folder = out_folder(study)
    with writer.claimed(folder, str(keys.hashes["study"])) as staged:
        with Evaluator.open(plan, str(keys.hashes["study"])) as evaluator:
            grid = run_grid(evaluator, keys, staged)
        save_study(plan, staged)
        finish(staged, grid)
        writer.publish(staged, folder)
    return replace(Run.open(folder), unsaved=unsaved_settings(study))


def check_out(study: Study, needed: bool) -> None:
    """Refuse a taken folder before the study's data is read."""
    if study.out:
        writer.check_free(Path(study.out).expanduser())
    elif needed:
        raise UserError("No run folder is named. Add --out DIR.")


def out_folder(study: Study) -> Path:
    return Path(study.out or tempfile.mkdtemp(prefix="robustbench-spk-")).expanduser()


def finish(
    folder: Path, grid: Grid, findings: Callable[[Results], Frames] = lambda results: {}
) -> None:
    """Write a run's tables, the verdicts and any `findings` on them, its page and its run.json."""
    write_tables(folder, grid.frames)
    if both := grid.both_sides:
        write_tables(folder / BOTH_SIDES, both.frames)
        writer.write_marker(folder / BOTH_SIDES / MANIFEST, both.info)
    results = merged([RunFolder(folder, grid.info)])
    by_side = {grid.info["study"]["side"]: results.frames}
    if both and results.both_sides:
        by_side["both"] = results.both_sides.frames
        _write_verdicts(folder / BOTH_SIDES, both, results.both_sides)
    sides = {tables.SIDES: sides_table(by_side, grid.info["both_sides_due"])}
    results = replace(results, verdicts=results.verdicts | sides | findings(results))
    write_page(results, folder / PAGE)
    _write_verdicts(folder, grid, results)
    write_text(folder / SUMMARY, summary_markdown(results))


def _write_verdicts(folder: Path, grid: Grid, results: Results) -> None:
    write_tables(folder, results.verdicts)
    names = sorted({table.name for table in (*grid.frames, *results.verdicts)})
    info = grid.info | {"tables": names, "verdicts": results.sentences}
    writer.write_marker(folder / MANIFEST, info)


def _say_what_differs(earlier: RunFolder, plan: Plan, keys: Keys) -> None:
    name = earlier.path.resolve().name
    if differing := differences_from(earlier, plan, keys):
        plan.notes.append(
            f"This repeats '{name}', but these differ in content: {'; '.join(differing)}."
        )
        notice(plan.notes[-1])
    else:
        notice(f"The data, the models and the conditions have the same content as in '{name}'.")
        if code := [m.name for m in plan.models if not m.frontend.cacheable]:
            notice(f"Code is judged by its text and by probe signals, so {some(code)} may differ.")
