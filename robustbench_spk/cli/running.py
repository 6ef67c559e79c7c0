"""The commands that degrade audio: `demo`, `run`, `ship`, `search` and `perturb`."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

from robustbench_spk.cli.options import takes
from robustbench_spk.cli.printing import paragraph
from robustbench_spk.cli.summary import print_decision, print_findings, print_summary
from robustbench_spk.core.progress import LONG_SECONDS
from robustbench_spk.study.search_options import DEFAULT_KINDS, SHARED_WITH_SEARCH, SearchOptions
from robustbench_spk.study.ship_options import (
    CANNOT_TELL,
    FAILS,
    SHARED_WITH_SHIP,
    SHIPS,
    ShipOptions,
)
from robustbench_spk.study.study import DATA, RUNNING, SHARED_WITH_PERTURB, Study

_DEMO_FOLDER = "runs/demo"
_STUDY = Argument(help="A YAML study file, or a run folder to repeat. Options override it.")


@takes(Study, ["out", "workers", "cache"], defaults={"out": _DEMO_FOLDER})
def demo(**settings: Any) -> None:
    """Compare the two bundled models on bundled synthetic speech. Needs no network."""
    from robustbench_spk.commands import run as command

    print_summary(command.run(command.DEMO, {"out": _DEMO_FOLDER} | settings))


@takes(Study)
def run(
    study: Annotated[str | None, _STUDY] = None,
    moved: Annotated[
        list[str] | None,
        Option(
            help="A new place for that study's files. Repeats.",
            metavar="OLD=NEW",
            rich_help_panel=DATA,
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the plan and its cost.", rich_help_panel=RUNNING)
    ] = False,
    **settings: Any,
) -> None:
    """Degrade a test set, run every system, and write tables and a dashboard."""
    from robustbench_spk.commands import run as command
    from robustbench_spk.commands.dry_run import estimate
    from robustbench_spk.study.files import make_study

    if not dry_run:
        print_summary(command.run(study, settings, moved or (), needs_out=True))
        return
    plan = estimate(make_study(study, settings, moved or ()))
    print(paragraph(", ".join(plan.systems), f"{len(plan.systems)} systems: "))
    print(paragraph(", ".join(plan.conditions), f"{len(plan.conditions)} conditions: "))
    print(f"{plan.clips:,} test clips and {plan.trials:,} trials")
    print(f"Cached: {plan.cached:,} of {plan.wanted:,} embeddings")
    print(f"Time: about {plan.seconds / 60:.1f} min for the rest, then fitting and scoring")
    print(
        f"Disk: about {plan.cache_bytes / 1e6:.0f} MB of cache "
        f"and {plan.run_bytes / 1e6:.0f} MB of results"
    )
    if plan.advice and plan.seconds > LONG_SECONDS:
        print(paragraph(plan.advice))


@takes(Study, SHARED_WITH_SHIP, defaults={"draws": "1"})
@takes(ShipOptions)
def ship(study: Annotated[str | None, _STUDY] = None, **settings: Any) -> None:
    """Choose a remedy and a threshold, and judge them against --far and --max-miss.

    It exits with 0 if the system ships, 1 if it does not, 2 on a mistake, and 3 if the data cannot
    tell.
    """
    from robustbench_spk.commands import ship as command

    finished = command.ship(study, settings, needs_out=True)
    print_decision(finished)
    raise Exit({SHIPS: 0, FAILS: 1, CANNOT_TELL: 3}[finished.info["ship"]["verdict"]])


@takes(Study, SHARED_WITH_SEARCH, defaults={"stress": ", ".join(DEFAULT_KINDS)})
@takes(SearchOptions)
def search(
    study: Annotated[str | None, Argument(help="A YAML study file. Options override it.")] = None,
    **settings: Any,
) -> None:
    """Find each kind of stress's breaking point, and the combinations that do most harm."""
    from robustbench_spk.commands import search as command

    print_findings(command.search(study, settings, needs_out=True))


@takes(Study, SHARED_WITH_PERTURB)
def perturb(
    data: Annotated[str, Argument(help="An audio file, a folder of them, or a corpus.")],
    **settings: Any,
) -> None:
    """Write the degraded audio as WAV files, with what was drawn in perturbations.csv."""
    from robustbench_spk.commands import perturb as command

    table = command.perturb(Study(data=data, **settings))
    if table.empty:
        print(f"Wrote the clean audio to {settings['out']}/clean")
        return
    print(
        f"Wrote {table.path.nunique():,} degraded files. "
        f"They are listed in {settings['out']}/perturbations.csv"
    )
    for note in filter(None, table.note.unique()):
        print(f"Note: {note}.")
