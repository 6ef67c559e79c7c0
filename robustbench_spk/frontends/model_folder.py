"""The folder that `train` writes: `model.json` beside `model.safetensors`."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.text import Settings, read_text, validated
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.training_record import TrainingRecord

FORMAT = 2
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"


class Architecture(Settings):
    """An extractor's network and its input. The defaults are those that format 1 implies.

    `width` is the TDNN's channels, or those of the ResNet's first stage. Energies more than
    `range_db` under the clip's peak are raised to that level, so that digital silence and the holes
    that codecs leave do not dominate. `remove` says what is then subtracted from the log energies:
    their mean, the log of the clip's power, or each band's mean.
    """

    kind: Literal["tdnn", "resnet"]
    width: int = Field(ge=2, le=2048)
    bands: int = Field(64, ge=8, le=128)
    top_hz: float = Field(8000, ge=2000, le=8000)
    cepstra: int | None = Field(None, ge=4)
    stem_stride: int = Field(2, ge=1, le=2)
    dimension: int = Field(192, ge=2, le=2048)
    remove: Literal["level", "power", "band-means"] = "level"
    range_db: float | None = Field(None, ge=20)

    @model_validator(mode="after")
    def _cepstra_fit(self) -> "Architecture":
        if self.cepstra and self.cepstra > self.bands:
            raise ValueError("there cannot be more cepstra than bands")
        return self


class Description(Settings):
    """The content of `model.json`. Format 1 has no `trained_on`."""

    format: int = FORMAT
    architecture: Architecture
    card: Card
    training: dict[str, Any]
    trained_on: TrainingRecord = TrainingRecord()


def read_description(folder: Path) -> Description:
    if not all((folder / name).is_file() for name in (DESCRIPTION, WEIGHTS)):
        raise UserError(
            f"'{folder}' is not a finished model: it lacks {DESCRIPTION} or {WEIGHTS}. Repeat the "
            "`train` command that made it, or name its kind, as in speechbrain:FOLDER."
        )
    try:
        content = dict(json.loads(read_text(folder / DESCRIPTION, "model description")))
    except (ValueError, TypeError) as error:
        raise UserError(f"'{folder / DESCRIPTION}' is damaged: {error}") from error
    if content.get("format") not in range(1, FORMAT + 1):
        raise UserError(
            f"'{folder}' has model format {content.get('format')}, and this release reads formats "
            f"up to {FORMAT}. Upgrade robustbench-spk."
        )
    return validated(Description, content, f"In '{folder / DESCRIPTION}'")
