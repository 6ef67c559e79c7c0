"""The options of `train` that are neither the network's nor the recipe's."""

from pathlib import Path

from robustbench_spk.core.options import option
from robustbench_spk.core.text import Settings
from robustbench_spk.data.inline import InlineManifest


class TrainingData(Settings):
    """What to train on, and where the model goes."""

    data: tuple[str | InlineManifest, ...] = option(
        "Data", ..., "The speech to train on: a manifest or a corpus.", "PATH"
    )
    where: tuple[str, ...] = option("Data", (), "Keep only clips with COLUMN=VALUE.", "FILTER")
    dev: str | InlineManifest | None = option(
        "Data", None, "Development speech. The checkpoint with its lowest EER is kept.", "PATH"
    )
    dev_trials: str | None = option("Data", None, "The trial list of --dev.", "FILE")
    out: Path = option(None, ..., "The model folder to write.", "DIR")
