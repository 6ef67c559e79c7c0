"""The settings of the one training recipe."""

from functools import partial

from pydantic import Field

from robustbench_spk.core.options import option
from robustbench_spk.core.text import Settings
from robustbench_spk.frontends.architecture import Architecture

_FEATURES = {"top_hz": 7600, "range_db": 60, "remove": "power"}
SMALL = {"tdnn": {"width": 256, **_FEATURES}, "resnet": {"width": 16, **_FEATURES}}
"""By kind of network, the settings of the bundled models, from which `train` starts."""
SMALL_DEFAULTS = {name: str(value) for name, value in _FEATURES.items()} | {
    "width": ", ".join(f"{shape['width']} for {kind}" for kind, shape in SMALL.items())
}
"""Those settings as the help shows them."""
AUGMENTATION = (
    "noise:random@-3..7",
    "noise:random@0..12",
    "noise:random@5..25",
    "noise:random@3..15+noise:random@3..15",
    "microphone:random@50..120+noise:random@0..15",
    "noise:white@0..25",
    "noise:babble@8..20",
    "reverb:room@0.2..0.8",
    "reverb:room@0.2..0.8+noise:random@3..20",
    "microphone:random@50..150",
    "filter:telephone",
    "microphone:random@0..70+filter:telephone",
    "filter:highpass@150..450+filter:lowpass@3000..4000",
    "noise:random@8..30+filter:highpass@200..400+filter:lowpass@3200..3800",
    "microphone:random@0..100+filter:lowpass@2500..7500",
)

_recipe = partial(option, "Recipe")


class Recipe(Settings):
    """The settings of a training run. Each speed other than 1 makes a new set of speakers.

    A share of the crops is degraded, each by one of the `stress` specs. The last `long_share` of
    the steps take crops of twice the length.
    """

    architecture: Architecture
    crops: int = _recipe(400_000, "The total number of crops to train on.", ge=2)
    crop_seconds: float = _recipe(1.5, "The length of a crop in seconds.", "S", ge=0.3, le=20)
    long_share: float = Field(default=0.06, ge=0, le=1)
    batch: int = _recipe(64, "The number of crops in each step.", ge=2)
    learning_rate: float = _recipe(0.004, "The peak learning rate.", "RATE", gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    margin: float = _recipe(0.2, "The additive margin of the softmax loss.", "M", ge=0, lt=1)
    scale: float = Field(default=30, gt=0)
    speeds: tuple[float, ...] = _recipe(
        (1.0, 0.9, 1.1),
        "A speed to play clips at; each makes new speakers.",
        "FACTOR",
        spelled="speed",
    )
    stress: tuple[str, ...] = _recipe(
        AUGMENTATION, "A stress to augment with, or clean for none.", "SPEC"
    )
    stressed_share: float = Field(default=0.68, ge=0, le=1)
    seed: int = _recipe(0, "The seed of the weights and the crops.")

    @property
    def steps(self) -> int:
        return max(1, self.crops // self.batch)
