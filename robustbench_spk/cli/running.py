"""`demo`, `run` and `perturb`."""

from typing import Annotated

from typer import Argument, Option

from robustbench_spk import api
from robustbench_spk.cli import options
from robustbench_spk.cli.options import ANALYSIS, DATA, FITTING, RUNNING, SYSTEMS, option
from robustbench_spk.cli.printing import print_paragraph, print_summary

Texts = list[str] | None


def demo(
    out: Annotated[str, Option(help="The run folder to write.", metavar="DIR")] = "runs/demo",
    workers: options.Workers = None,
    cache: options.Cache = None,
) -> None:
    """Compare the two bundled models on bundled synthetic speech. Needs no network."""
    print_summary(api.demo(**options.given(locals())))


def run(
    study: Annotated[str | None, Argument(help="A YAML study file; options override it.")] = None,
    out: Annotated[str | None, option("The run folder to write.", None, "DIR")] = None,
    data: Annotated[
        str | None, option("The test speech: a manifest or a corpus.", DATA, "PATH")
    ] = None,
    trials: options.Trials = None,
    enrol: options.Enrol = None,
    max_trials: Annotated[int | None, option("Most trials to make (100000).", DATA, "N")] = None,
    skip_unusable: options.SkipUnusable = False,
    model: Annotated[
        Texts, option("A name, a folder or KIND:SOURCE. Repeats.", SYSTEMS, "NAME")
    ] = None,
    backend: Annotated[Texts, option("See `list`. Repeats.", SYSTEMS, "NAME")] = None,
    norm: Annotated[Texts, option("A score normalisation. Repeats.", SYSTEMS, "NAME")] = None,
    denoise: Annotated[Texts, option("NAME or NAME:REGIME. Repeats.", SYSTEMS, "NAME")] = None,
    stress: options.Stress = None,
    side: options.Side = None,
    snr_reference: options.SnrReference = None,
    babble: options.Babble = None,
    seed: options.Seed = None,
    train: Annotated[Texts, option("Other speakers to fit on. Repeats.", FITTING, "PATH")] = None,
    train_where: Annotated[Texts, option("Keep rows with COLUMN=VALUE.", FITTING, "FILTER")] = None,
    draws: Annotated[int | None, option("Noisy versions of each clip (4).", FITTING, "N")] = None,
    pair_clips: Annotated[int | None, option("Most clips to degrade (2000).", FITTING, "N")] = None,
    dev: options.Dev = None,
    dev_trials: options.DevTrials = None,
    dev_enrol: Annotated[str | None, option("Their enrolment map.", FITTING, "FILE")] = None,
    identify: Annotated[
        str | None, option("Add identification: 0.7 or 5-fold.", ANALYSIS, "SPLIT")
    ] = None,
    impostors: Annotated[
        float | None, option("Share never enrolled (0.2).", ANALYSIS, "SHARE")
    ] = None,
    scenario: Annotated[Texts, option("Such as files@80,40. Repeats.", ANALYSIS, "SPEC")] = None,
    group: Annotated[
        Texts, option("Break results down by it. Repeats.", ANALYSIS, "COLUMN")
    ] = None,
    training_languages: Annotated[
        Texts, option("For language:seen. Repeats.", ANALYSIS, "CODE")
    ] = None,
    p_target: Annotated[float | None, option("The prior of the DCF (0.01).", ANALYSIS, "P")] = None,
    breaking_eer: Annotated[
        float | None, option("The breaking point's EER (15).", ANALYSIS, "PCT")
    ] = None,
    listen: Annotated[
        bool, Option("--listen", help="Put one clip's audio in the page.", rich_help_panel=ANALYSIS)
    ] = False,
    workers: options.Workers = None,
    device: options.Device = None,
    precision: Annotated[str | None, option("float32 (default) or bf16.", RUNNING, "NAME")] = None,
    scheduler: Annotated[str | None, option("A Dask scheduler.", RUNNING, "ADDRESS")] = None,
    cache: options.Cache = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the plan and its cost.", rich_help_panel=RUNNING)
    ] = False,
) -> None:
    """Degrade a test set, run every system, and write tables and a dashboard."""
    settings = options.given(locals(), "study", "dry_run")
    if not dry_run:
        print_summary(api.evaluate(study, needs_out=True, **settings))
        return
    plan = api.dry_run(study, **settings)
    print_paragraph(", ".join(plan.systems), f"{len(plan.systems)} systems: ")
    print_paragraph(", ".join(plan.conditions), f"{len(plan.conditions)} conditions: ")
    print(f"{plan.clips:,} test clips and {plan.trials:,} trials")
    print(f"Cached: {plan.cached:,} of {plan.wanted:,} embeddings")
    print(f"Time: about {plan.seconds / 60:.1f} min for the rest, then fitting and scoring")
    print(
        f"Disk: about {plan.cache_bytes / 1e6:.0f} MB of cache and {plan.run_bytes / 1e6:.0f} "
        "MB of results"
    )


def perturb(
    data: Annotated[str, Argument(help="An audio file, a folder of them, or a corpus.")],
    out: Annotated[str, option("The folder to write.", None, "DIR")],
    stress: options.Stress = None,
    side: options.Side = None,
    snr_reference: options.SnrReference = None,
    babble: options.Babble = None,
    seed: options.Seed = None,
    trials: options.Trials = None,
    enrol: options.Enrol = None,
    skip_unusable: options.SkipUnusable = False,
    workers: options.Workers = None,
    cache: options.Cache = None,
) -> None:
    """Write the degraded audio as float WAVs, with what was drawn in perturbations.csv."""
    table = api.write_perturbed(**options.given(locals()))
    print(
        f"Wrote {table.path.nunique():,} degraded files. They are listed in {out}/perturbations.csv"
    )
    for note in filter(None, table.note.unique()):
        print(f"Note: {note}.")
