"""`train`."""

from typing import Annotated

from typer import Argument

from robustbench_spk import api
from robustbench_spk.cli import options
from robustbench_spk.cli.options import DATA, STRESS, option

_NETWORK, _RECIPE = "Network", "Recipe"


def train(
    architecture: Annotated[str, Argument(help="tdnn or resnet")],
    data: Annotated[list[str], option("Training speech. Repeats.", DATA, "PATH")],
    out: Annotated[str, option("The model folder to write.", None, "DIR")],
    where: Annotated[list[str] | None, option("Keep rows with COLUMN=VALUE.", DATA)] = None,
    skip_unusable: options.SkipUnusable = False,
    dev: options.Dev = None,
    dev_trials: options.DevTrials = None,
    width: Annotated[
        int | None, option("Channels (256 for tdnn, 16 for resnet).", _NETWORK)
    ] = None,
    bands: Annotated[int | None, option("Mel bands (64).", _NETWORK)] = None,
    cepstra: Annotated[int | None, option("Use this many MFCCs, not the bands.", _NETWORK)] = None,
    stem_stride: Annotated[int | None, option("Of the ResNet's first layer (2).", _NETWORK)] = None,
    dimension: Annotated[int | None, option("Of the embedding (192).", _NETWORK)] = None,
    remove: Annotated[str | None, option("From each clip: level or band-means.", _NETWORK)] = None,
    range_db: Annotated[
        float | None, option("Floor under the peak (60 for tdnn).", _NETWORK)
    ] = None,
    crops: Annotated[int | None, option("Crops to train on in all (192000).", _RECIPE)] = None,
    crop_seconds: Annotated[float | None, option("Their length (1.5).", _RECIPE)] = None,
    batch: Annotated[int | None, option("Crops per step (64).", _RECIPE)] = None,
    learning_rate: Annotated[float | None, option("At its peak (0.004).", _RECIPE)] = None,
    margin: Annotated[float | None, option("Of the softmax (0.2).", _RECIPE)] = None,
    speed: Annotated[list[float] | None, option("Repeats (1, 0.9 and 1.1).", _RECIPE)] = None,
    stress: Annotated[list[str] | None, option("Augmentation, or clean. Repeats.", STRESS)] = None,
    seed: options.Seed = None,
    device: options.Device = None,
    workers: options.Workers = None,
    cache: options.Cache = None,
) -> None:
    """Train an x-vector TDNN or a ResNet-34. Repeat the command to resume."""
    settings = options.given(locals() | {"speeds": speed}, "architecture", "speed")
    card = api.train(architecture, **settings)
    print(f"{card.architecture}, trained on {card.training_data}.\nUse it with --model {out}")
