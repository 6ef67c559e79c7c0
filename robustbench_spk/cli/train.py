"""`train`."""

from typing import Annotated, Any

from typer import Argument

from robustbench_spk.cli.options import takes
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.study.study import SHARED_WITH_TRAINING, Study
from robustbench_spk.training.options import TrainingData
from robustbench_spk.training.recipe import SMALL, Recipe


def _small_default(name: str) -> str:
    values = {kind: shape[name] for kind, shape in SMALL.items()}
    if len(set(values.values())) == 1:
        return str(values["tdnn"])
    return ", ".join(f"{value} for {kind}" for kind, value in values.items())


@takes(Study, SHARED_WITH_TRAINING)
@takes(Recipe)
@takes(Architecture, defaults={name: _small_default(name) for name in SMALL["tdnn"]})
@takes(TrainingData)
def train(architecture: Annotated[str, Argument(help="tdnn or resnet")], **settings: Any) -> None:
    """Train an x-vector TDNN or a ResNet-34. Repeat the command to resume."""
    from robustbench_spk.commands.train import train_extractor

    card = train_extractor(architecture, settings)
    print(
        f"{card.architecture}, trained on {card.training_data}.\n"
        f"Use it with --model {settings['out']}"
    )
