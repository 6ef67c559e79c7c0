"""`train`: an x-vector TDNN or a ResNet-34, from a corpus."""

from collections.abc import Mapping
from typing import Any

import torch

from robustbench_spk.core.devices import repeatable_gradients, resolve_device, torch_threads
from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.progress import cores
from robustbench_spk.core.store import Store
from robustbench_spk.core.text import validated
from robustbench_spk.data.trial_maker import make_trials
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.cards import Card
from robustbench_spk.study import datasets
from robustbench_spk.study.spellings import tidied
from robustbench_spk.study.study import SHARED_WITH_TRAINING, Study
from robustbench_spk.training.job import Job, train
from robustbench_spk.training.options import TrainingData
from robustbench_spk.training.recipe import SMALL, Recipe

_DEV_TRIALS = 20_000
_MOST_LOADERS = 16


def train_extractor(kind: str, settings: Mapping[str, Any]) -> Card:
    """Train an extractor. `settings` has fields of `TrainingData`, `Architecture` and `Recipe`."""
    if kind not in SMALL:
        raise UserError(f"Unknown architecture '{kind}'.{suggest(kind, SMALL)}")
    rest = tidied(settings, repeating=("data", "where", "stress", "speeds"))

    def taken(*names: str) -> dict[str, Any]:
        return {name: rest.pop(name) for name in names if name in rest}

    shape = {"kind": kind, **SMALL[kind], **taken(*Architecture.model_fields)}
    options = validated(TrainingData, taken(*TrainingData.model_fields), "In the options")
    if options.dev_trials and not options.dev:
        raise UserError("--dev-trials has no effect without --dev.")
    machine = Study(data="", **taken(*SHARED_WITH_TRAINING))
    if "stress" in rest:
        rest["stress"] = [spec for spec in rest["stress"] if spec != "clean"]
    recipe = validated(Recipe, {**rest, "architecture": shape}, "In the options")
    device, store = resolve_device(machine.device), Store.at(machine.cache)
    data, dev = datasets.training_set(machine, options.data, options.where), None
    if options.dev:
        held, trials = datasets.evaluation_set(machine, options.dev, options.dev_trials)
        datasets.refuse_overlap(data, held, "training and development", "Keep the two apart.")
        dev = held, trials or make_trials(held.corpus, held.originals, recipe.seed, _DEV_TRIALS)
    workers = machine.workers or cores()
    # On the CPU the network needs the cores; a GPU needs them to prepare its batches.
    loaders = 0 if device == "cpu" else min(workers, _MOST_LOADERS)
    try:
        with torch_threads(workers), repeatable_gradients(device):
            return train(Job(recipe, data, dev, options.out, store, device, loaders)).card
    except torch.OutOfMemoryError as error:
        raise UserError(
            f"Training ran out of memory on {device}. Free some and repeat the command, or start "
            "again with a lower --batch and another --out."
        ) from error
