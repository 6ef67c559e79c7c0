"""The settings of the one training recipe."""

from pydantic import Field

from robustbench_spk.core.text import Settings
from robustbench_spk.frontends.model_folder import Architecture

SMALL = {"tdnn": {"width": 256, "range_db": 60}, "resnet": {"width": 16}}
AUGMENTATION = (
    "noise:white@5..25",
    "noise:pink@0..20",
    "noise:brown@0..20",
    "noise:babble@10..20",
    "reverb:room@0.2..0.8",
    "reverb:room@0.2..0.8+noise:pink@5..20",
)


class Recipe(Settings):
    """Each speed other than 1 makes a new speaker of every training speaker."""

    architecture: Architecture
    crops: int = Field(192_000, ge=2)
    crop_seconds: float = Field(1.5, ge=0.3, le=20)
    batch: int = Field(64, ge=2)
    learning_rate: float = Field(0.004, gt=0)
    weight_decay: float = Field(0.1, ge=0)
    margin: float = Field(0.2, ge=0, lt=1)
    scale: float = Field(30, gt=0)
    speeds: tuple[float, ...] = (1.0, 0.9, 1.1)
    stress: tuple[str, ...] = AUGMENTATION
    stressed_share: float = Field(0.4, ge=0, le=1)
    seed: int = 0

    @property
    def steps(self) -> int:
        return max(1, self.crops // self.batch)
