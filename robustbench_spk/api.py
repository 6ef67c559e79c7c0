"""The Python interface. Heavy libraries load only when a function needs them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from robustbench_spk.commands.catalogue import card, catalogue
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.options import documented
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.study.keywords import (
    DegradeKeywords,
    PerturbKeywords,
    RunKeywords,
    SearchKeywords,
    ShipKeywords,
    TrainKeywords,
)
from robustbench_spk.study.search_options import SearchOptions
from robustbench_spk.study.ship_options import ShipOptions
from robustbench_spk.study.study import Study
from robustbench_spk.training.options import TrainingData
from robustbench_spk.training.recipe import SMALL_DEFAULTS, Recipe

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from robustbench_spk.analysis.tolerances import GivenTolerance
    from robustbench_spk.commands.arrays import Embedder
    from robustbench_spk.commands.check import Finding
    from robustbench_spk.commands.dry_run import Estimate
    from robustbench_spk.core.records import Samples
    from robustbench_spk.core.specs import Source
    from robustbench_spk.deployment.system import DeployedSystem
    from robustbench_spk.frontends.cards import Card
    from robustbench_spk.perturb.base import Drawn
    from robustbench_spk.report.run import Run

__all__ = ["card", "catalogue"]

PathLike = str | os.PathLike[str]


@documented(Study)
def evaluate(
    study: Study | PathLike | None = None,
    /,
    *,
    moved: Sequence[str] = (),
    **settings: Unpack[RunKeywords],
) -> "Run":
    """Run a study: measure each system under each condition.

    Args:
        study: A `Study`, a YAML file or a run folder to repeat. The keywords replace its values,
            or stand alone.
        moved: "OLD=NEW" for each beginning of the study's paths that has changed.

    Returns:
        The finished run. Without `out`, it lies in a new temporary folder.

    >>> run = evaluate(data="demo:test", model="tdnn-small", stress="noise:white@0", max_trials=40)
    >>> list(run.metrics.condition)
    ['clean', 'noise:white@0']
    """
    from robustbench_spk.commands.run import run

    return run(study, settings, [moved] if isinstance(moved, str) else moved)


@documented(Study, SearchOptions)
def search(study: Study | PathLike | None = None, /, **settings: Unpack[SearchKeywords]) -> "Run":
    """Search for the levels and the combinations of stress at which systems break.

    Args:
        study: A `Study` or a YAML file. The keywords replace its values, or stand alone.

    Returns:
        A run on the held-out speakers. Its findings are `run.table("search")`.
    """
    from robustbench_spk.commands import search as command

    return command.search(study, settings)


@documented(Study, ShipOptions)
def ship(study: Study | PathLike | None = None, /, **settings: Unpack[ShipKeywords]) -> "Run":
    """Choose a deployable system and its threshold, and judge whether it meets a requirement.

    Args:
        study: A `Study`, a YAML file or a run folder. The keywords replace its values, or stand
            alone.

    Returns:
        A run of the chosen system and the plain model. `run.info["ship"]` holds its `system`, its
        `threshold` and the `verdict`: "ships", "does not ship" or "cannot tell".
    """
    from robustbench_spk.commands import ship as command

    return command.ship(study, settings)


@documented(Study)
def dry_run(
    study: Study | PathLike | None = None, /, **settings: Unpack[RunKeywords]
) -> "Estimate":
    """Estimate what `evaluate` would cost, without running the study.

    Args:
        study: A `Study`, a YAML file or a run folder. The keywords replace its values, or stand
            alone.

    Returns:
        The size of the plan, how much of it is cached, and the time and disk that the rest needs.
    """
    from robustbench_spk.commands.dry_run import estimate
    from robustbench_spk.study.files import make_study

    return estimate(make_study(study, settings))


@documented(Study)
def demo(**settings: Unpack[RunKeywords]) -> "Run":
    """Run both small models on the bundled synthetic corpus, and return the finished run.

    The keywords replace the values of the demo's study.
    """
    from robustbench_spk.commands.run import DEMO

    return evaluate(DEMO, **settings)


def load_run(path: PathLike) -> "Run":
    """Open a finished run folder, of this release or of an earlier one."""
    from robustbench_spk.report.run import Run

    return Run.open(Path(path))


@documented(Study)
def degrade(
    samples: "ArrayLike",
    rate: int,
    spec: str,
    seed: int = 0,
    *,
    clip_id: str | None = None,
    **settings: Unpack[DegradeKeywords],
) -> "tuple[Samples, list[Drawn]]":
    """Degrade one clip.

    Args:
        samples: One channel, of shape (n,).
        rate: The sample rate in Hz. The work is done at 16 kHz, so nothing above 8 kHz comes back.
        spec: One chain with one level for each step, such as "reverb:room@0.5+noise:pink@10".
        seed: The seed of the draws, which also depend on the samples.
        clip_id: A clip's id, to get the draws that a run makes for that clip.

    Returns:
        Float32 samples at the same rate, and for each step a dict of what it drew and measured.

    >>> import numpy as np
    >>> tone = np.sin(2 * np.pi * 440 * np.arange(8000) / 8000)
    >>> noisy, (drawn,) = degrade(tone, 8000, "noise:white@10")
    >>> noisy.shape, round(drawn["snr_db"], 1)
    ((8000,), 10.0)
    """
    from robustbench_spk.commands import arrays

    return arrays.degrade(samples, rate, spec, seed, clip_id, **settings)


def load_model(spec: "Source | PathLike", device: str = "auto") -> "Embedder":
    """Load a model as a function that embeds audio.

    Args:
        spec: A model's name, folder or KIND:SOURCE, or your own function or torch module.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Returns:
        A function from samples of shape (n,) and their rate in Hz to an embedding.

    >>> import numpy as np
    >>> embed = load_model("resnet-small")
    >>> embed(np.random.default_rng(0).normal(size=8000), 8000).shape
    (192,)
    """
    from robustbench_spk.commands.arrays import Embedder

    return Embedder(os.fspath(spec) if isinstance(spec, os.PathLike) else spec, device)


@documented(Study)
def write_perturbed(
    data: "PathLike | pd.DataFrame", out: PathLike, **settings: Unpack[PerturbKeywords]
) -> "pd.DataFrame":
    """Write degraded copies of audio, for a system that runs elsewhere.

    Args:
        data: An audio file, a corpus or a manifest.
        out: The folder to write.

    Returns:
        The table of perturbations: what was drawn and measured at each step for each file.
    """
    from robustbench_spk.commands.perturb import perturb

    # Validation turns the number of a channel into text.
    return perturb(Study(data=data, out=out, **settings))  # type: ignore[arg-type]


def score(
    trials: PathLike | None,
    scores: PathLike,
    p_target: float = 0.01,
    *,
    data: PathLike | None = None,
    enrol: PathLike | None = None,
) -> dict[str, Any]:
    """Compute the EER, the minDCF and the minCllr of a score file that was made elsewhere.

    Args:
        trials: The trial list, or None if the score file holds the labels.
        scores: The score file.
        p_target: The target prior of the DCF.
        data: A manifest or a corpus that gives the clips' speakers, for the intervals.
        enrol: An enrolment map, which needs `data`.

    Returns:
        The figures by name: `eer_pct`, `min_dcf` and `min_cllr` with the bounds of their
        intervals, the counts of trials and speakers, and `interval_over`, which says what was
        resampled. What the data cannot give is None.
    """
    from robustbench_spk.commands.score import score_file

    listed, corpus, members = (Path(name) if name else None for name in (trials, data, enrol))
    return score_file(listed, Path(scores), p_target, corpus, members)


def write_report(runs: "PathLike | Run | Sequence[PathLike | Run]", out: PathLike) -> None:
    """Build one dashboard from several runs.

    Args:
        runs: Finished runs or their folders. They must share their trials and audio.
        out: The HTML file to write.
    """
    from robustbench_spk.report.merging import merged
    from robustbench_spk.report.page import write_page

    if (page := Path(out)).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The page '{page}' must be a file that ends in .html.")
    several = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    write_page(merged([load_run(_folder(run)) for run in several]), page.expanduser())


def compare(
    old: "PathLike | Run",
    new: "PathLike | Run",
    tolerance: "GivenTolerance | None" = None,
    old_system: str | None = None,
    new_system: str | None = None,
    *,
    new_threshold: bool = False,
    metrics: Sequence[str] = (),
) -> "pd.DataFrame":
    """Compare two runs by their paired differences, new minus old, as a release gate does.

    Args:
        old: The run to compare against, or its folder.
        new: The run under test, or its folder.
        tolerance: The rise in points that must be ruled out, and 0 if none is given. That of false
            accepts is at most half the rate that the threshold was set for. To give a check its
            own, name it: `[1, "false-accepts=0.2"]`, or `{"default": 1, "false-accepts": 0.2}`.
        old_system: The only system of the old run to compare.
        new_system: The system of the new run to compare it with.
        new_threshold: Count each run's errors at its own thresholds, not at the old run's.
        metrics: Further metrics to check.

    Returns:
        A row for each new system and each condition. `difference` is in points of EER, and
        `miss_`, `false_accept_` and `failed_` start the columns of the other checks. `verdict` is
        "pass", "regression" or "inconclusive", and a release is safe only if every row passes. A
        row that could not be judged is inconclusive, and its `not_judged` says why.
    """
    from robustbench_spk.commands import compare as command
    from robustbench_spk.core.progress import notice

    metrics = [metrics] if isinstance(metrics, str) else metrics
    found = command.compare(
        _folder(old), _folder(new), tolerance, old_system, new_system, new_threshold, metrics
    )
    for note in (*found.gaps, *found.notes):
        notice(note)
    return found.table


def _folder(run: "PathLike | Run") -> Path:
    return Path(run) if isinstance(run, str | os.PathLike) else run.path


def check(
    model: "Source | None" = None,
    data: "PathLike | pd.DataFrame | None" = None,
    device: str = "auto",
    cache: PathLike | None = None,
    channel: int | str | None = None,
) -> list["Finding"]:
    """Look for the faults in a model or a corpus that would spoil a benchmark.

    Args:
        model: A model's name, folder or KIND:SOURCE, or your own function or torch module.
        data: A corpus or a manifest. Without it, the model is tried on synthetic speech.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        cache: The cache folder, if not the usual one.
        channel: The channel to read where files have several: a number from 1, or "mix".

    Returns:
        A finding for each check, whose `status` is "ok", "warning" or "failed".
    """
    from robustbench_spk.commands import check as command

    return command.check(
        {"model": model, "data": data, "device": device, "cache": cache, "channel": channel}
    )


@documented(Study, TrainingData, Architecture, Recipe, defaults=SMALL_DEFAULTS)
def train(architecture: str, **settings: Unpack[TrainKeywords]) -> "Card":
    """Train an extractor on `data`, into the model folder `out`. Repeat the call to resume.

    Args:
        architecture: "tdnn" for an x-vector TDNN, or "resnet" for a ResNet-34.

    Returns:
        The trained model's card.
    """
    from robustbench_spk.commands.train import train_extractor

    return train_extractor(architecture, settings)


def load_system(
    run: "PathLike | Run",
    name: str | None = None,
    *,
    model: "Source | PathLike | None" = None,
    enhance: "Source | None" = None,
    channel: int | str | None = None,
    device: str = "auto",
) -> "DeployedSystem":
    """A run's system with its threshold, to `enrol`, `score`, `verify` and `save`.

    `run` is a run, or a folder that `save` wrote. Without `name`, the system is the one that `ship`
    chose, or else the only one. `model` and `enhance` name the system's own again, where they are
    code or their files have moved. `channel` is read where a clip has several, if not the run's.
    """
    from robustbench_spk.deployment.loading import open_system

    return open_system(_folder(run), name, model, enhance, channel, device)
