"""The settings of the one training recipe."""

from pydantic import Field

from robustbench_spk.core.text import Settings
from robustbench_spk.frontends.model_folder import Architecture

_FEATURES = {"top_hz": 7600, "range_db": 60, "remove": "power"}
SMALL = {"tdnn": {"width": 256, **_FEATURES}, "resnet": {"width": 16, **_FEATURES}}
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
    "filter:highpass@150..450+filter:lowpass@3000..4000",
    "noise:random@8..30+filter:highpass@200..400+filter:lowpass@3200..3800",
    "microphone:random@0..100+filter:lowpass@2500..7500",
)


class Recipe(Settings):
    """The settings of a training run. Each speed other than 1 makes a new set of speakers.

    With `twin_weight`, each degraded crop has its clean twin in the batch, and the cosine distance
    between the two is added to the loss with that weight. The last `long_share` of the steps take
    crops of twice the length.
    """

    architecture: Architecture
    crops: int = Field(192_000, ge=2)
    crop_seconds: float = Field(1.5, ge=0.3, le=20)
    long_share: float = Field(0.08, ge=0, le=1)
    batch: int = Field(64, ge=2)
    learning_rate: float = Field(0.004, gt=0)
    weight_decay: float = Field(0.1, ge=0)
    margin: float = Field(0.2, ge=0, lt=1)
    scale: float = Field(30, gt=0)
    speeds: tuple[float, ...] = (1.0, 0.9, 1.1)
    stress: tuple[str, ...] = AUGMENTATION
    stressed_share: float = Field(0.67, ge=0, le=1)
    twin_weight: float = Field(8, ge=0)
    seed: int = 0

    @property
    def steps(self) -> int:
        return max(1, self.crops // self.batch)

    @property
    def clean_per_batch(self) -> int:
        """A batch starts with this many clean crops, and the rest are degraded."""
        share = 1 - self.stressed_share if self.stress else 1
        return max(1, round(share * self.batch))

    @property
    def twins(self) -> list[int]:
        """For each crop of a batch, the position of the crop that it was made from."""
        sources = self.clean_per_batch if self.twin_weight else self.batch
        return [position % sources for position in range(self.batch)]
