"""The Python interface. The command line calls nothing else."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustbench_spk.core.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from robustbench_spk.frontends.cards import Card
    from robustbench_spk.results.run import Run
    from robustbench_spk.runner.checks import Finding
    from robustbench_spk.runner.estimate import Estimate
    from robustbench_spk.systems.naming import ModelSource

PathLike = str | os.PathLike[str]


def evaluate(
    study: PathLike | None = None, /, *, needs_out: bool = False, **settings: Any
) -> "Run":
    """Run a study from a YAML file, from settings named like `run`'s options, or from both.

    `model` may also be a callable, a `torch.nn.Module`, a list, or a dict by name. Without `out`,
    the run goes to a new temporary folder, unless `needs_out` makes that an error.
    """
    from robustbench_spk.report.page import write_dashboard
    from robustbench_spk.results.writer import check_free
    from robustbench_spk.runner.execute import execute
    from robustbench_spk.runner.planning import make_plan
    from robustbench_spk.runner.study import make_study

    resolved = make_study(study, settings)
    if needs_out and not resolved.out:
        raise UserError("No run folder is named. Add --out DIR.")
    if resolved.out:
        check_free(Path(resolved.out).expanduser())
    plan = make_plan(resolved)
    folder = Path(resolved.out or tempfile.mkdtemp(prefix="robustbench-spk-")).expanduser()
    run = execute(plan, folder)
    write_dashboard([run], folder / "dashboard.html")
    return run


def dry_run(study: PathLike | None = None, /, **settings: Any) -> "Estimate":
    """What `evaluate` would do with the same arguments, and what that would cost."""
    from robustbench_spk.runner.estimate import estimate
    from robustbench_spk.runner.planning import make_plan
    from robustbench_spk.runner.study import make_study

    return estimate(make_plan(make_study(study, settings)))


def demo(**settings: Any) -> "Run":
    """Both small models on the bundled synthetic corpus."""
    from robustbench_spk.core.files import bundled

    return evaluate(bundled("assets") / "demo" / "study.yaml", **settings)


def load_run(path: PathLike) -> "Run":
    from robustbench_spk.results.run import Run

    return Run.open(Path(path))


def write_perturbed(data: PathLike, out: PathLike, **settings: Any) -> "pd.DataFrame":
    """Write degraded copies of an audio file or a corpus; returns what was applied."""
    from robustbench_spk.runner import perturbing
    from robustbench_spk.runner.study import make_study

    return perturbing.perturb(make_study(None, {"data": data, **settings}), Path(out).expanduser())


def score(trials: PathLike, scores: PathLike, p_target: float = 0.01) -> dict[str, Any]:
    """The EER, minDCF and minCllr of a score file, with intervals."""
    from robustbench_spk.runner.score_file import score_file

    return score_file(Path(trials), Path(scores), p_target)


def write_report(runs: Sequence[PathLike], out: PathLike) -> None:
    """Build one dashboard from run folders that share their trials and audio."""
    from robustbench_spk.report.page import write_dashboard

    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The page '{out}' must be a file that ends in .html.")
    write_dashboard([load_run(run) for run in runs], Path(out))


def compare(
    old: PathLike,
    new: PathLike,
    tolerance: float | None = None,
    old_system: str | None = None,
    new_system: str | None = None,
) -> "pd.DataFrame":
    """Paired EER differences, new minus old, with a `regression` column."""
    from robustbench_spk.report.comparing import compare_runs

    if tolerance is not None and not tolerance >= 0:
        raise UserError("The tolerance is in points of EER, and cannot be negative.")
    return compare_runs(load_run(old), load_run(new), tolerance, old_system, new_system)


def check(
    model: "ModelSource | None" = None,
    data: PathLike | None = None,
    device: str = "auto",
    cache: PathLike | None = None,
) -> list["Finding"]:
    """Test a model, a corpus or both. Without data, a model is tried on synthetic speech."""
    from robustbench_spk.core.store import Store
    from robustbench_spk.runner.checks import check_data, check_model

    if model is None and data is None:
        raise UserError("Nothing to check. Add --model NAME, --data PATH or both.")
    store, source = Store.at(cache), os.fspath(data) if data else None
    findings = list(check_data(source, store)) if source else []
    return findings + ([] if model is None else list(check_model(model, source, store, device)))


def card(model: str) -> "Card":
    """A model's card. Nothing is downloaded."""
    from robustbench_spk.systems.model import Model
    from robustbench_spk.systems.naming import model_spec

    found = model_spec(model)
    return found.card if isinstance(found, Model) else found.card()


def train(architecture: str, **settings: Any) -> "Card":
    """Train a `tdnn` or a `resnet`; settings are named like the options of `train`."""
    from robustbench_spk.runner.train_job import train_extractor

    return train_extractor(architecture, settings).card


def catalogue() -> dict[str, dict[str, str]]:
    """By topic, every registered name with a line about it."""
    import yaml

    from robustbench_spk.backends import BACKENDS, NORMS
    from robustbench_spk.compensation import DENOISERS
    from robustbench_spk.core.files import bundled
    from robustbench_spk.core.registry import Registry
    from robustbench_spk.perturb import FAMILIES
    from robustbench_spk.systems import MODEL_KINDS, MODELS, SELECTIONS

    def registered(registry: Registry, ending: str = "") -> dict[str, str]:
        return {name + ending: entry.summary for name, entry in registry.entries().items()}

    profiles, suites = {}, {}
    for file in sorted(bundled("noise_profiles").glob("*/*.yaml")):
        summary = yaml.safe_load(file.read_bytes())["summary"]
        if file.parent.name == "suites":
            suites[file.stem] = summary
        else:
            profiles[f"{file.parent.name}:{file.stem}"] = summary
    return {
        "Models (--model)": registered(MODELS) | registered(MODEL_KINDS, ":SOURCE"),
        "Stress (--stress FAMILY:KIND@LEVELS)": registered(FAMILIES) | SELECTIONS,
        "Profiles (--stress)": profiles,
        "Suites (--stress)": suites,
        "Back ends (--backend)": registered(BACKENDS),
        "Score normalisations (--norm)": registered(NORMS),
        "Denoisers (--denoise NAME[:matched|multi|unseen])": registered(DENOISERS),
    }


def cache_usage(
    cache: PathLike | None = None, older_than_days: float | None = None, max_mb: float | None = None
) -> dict[str, Any]:
    """The cache's size, after pruning it if a limit is given."""
    from robustbench_spk.core.store import Store

    store = Store.at(cache)
    if older_than_days is not None or max_mb is not None:
        store.prune(older_than_days, None if max_mb is None else max_mb * 1e6)
    entries, size = store.usage()
    downloads = sum(file.stat().st_size for file in (store.folder / "librispeech").rglob("*"))
    return {"folder": store.folder, "entries": entries, "bytes": size, "download_bytes": downloads}
