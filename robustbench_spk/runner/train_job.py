"""From the options of `train` to a checked training job."""

from pathlib import Path
from typing import Any

from robustbench_spk.core.devices import resolve_device, torch_threads
from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import cores
from robustbench_spk.core.store import Store
from robustbench_spk.core.text import Settings, validated
from robustbench_spk.data.trial_maker import make_trials
from robustbench_spk.frontends.model_folder import Architecture, Description
from robustbench_spk.runner import datasets
from robustbench_spk.training.recipe import SMALL, Recipe
from robustbench_spk.training.train import Job, train

_DEV_TRIALS = 20_000


class TrainOptions(Settings):
    data: tuple[str, ...]
    where: tuple[str, ...] = ()
    dev: str | None = None
    dev_trials: str | None = None
    skip_unusable: bool = False
    device: str = "auto"
    workers: int | None = None
    cache: str | None = None
    out: Path


def train_extractor(kind: str, settings: dict[str, Any]) -> Description:
    """`settings` mixes the fields of `TrainOptions`, `Architecture` and `Recipe`."""
    if kind not in SMALL:
        raise UserError(f"Unknown architecture '{kind}'.{suggest(kind, SMALL)}")
    rest = dict(settings)

    def own(model: type[Settings]) -> dict[str, Any]:
        return {name: rest.pop(name) for name in model.model_fields if name in rest}

    shape = {"kind": kind, **SMALL[kind], **own(Architecture)}
    options = validated(TrainOptions, own(TrainOptions), "In the options")
    if "stress" in rest:
        rest["stress"] = [spec for spec in rest["stress"] if spec != "clean"]
    recipe = validated(Recipe, {**rest, "architecture": shape}, "In the options")
    device, store = resolve_device(options.device), Store.at(options.cache)
    data = datasets.training_set(options.data, options.where, store, options.skip_unusable)
    content, dev, dev_digests = [data.fingerprint], None, []
    if options.dev:
        held, trials = datasets.evaluation_set(
            options.dev, options.dev_trials, None, store, options.skip_unusable
        )
        datasets.refuse_overlap(data, held, "training and development", "Keep the two apart.")
        trials = trials or make_trials(held.corpus, held.digests, recipe.seed, _DEV_TRIALS)
        content += [held.fingerprint, held.trials_fingerprint(trials)]
        dev, dev_digests = (held.corpus, trials), held.digests
    workers = options.workers or cores()
    # On the CPU the network needs the cores; a GPU needs them to prepare its batches.
    loaders = 0 if device == "cpu" else min(workers, 16)
    with torch_threads(workers):
        job = Job(
            recipe,
            data.corpus,
            data.digests,
            fingerprint(content),
            dev,
            dev_digests,
            options.out,
            store,
            device,
            loaders,
        )
        return train(job)
