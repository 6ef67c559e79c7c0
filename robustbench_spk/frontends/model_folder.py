"""The folder that `train` writes: `model.json` beside `model.safetensors`."""

import json
from pathlib import Path
from typing import Any

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.text import Settings, read_text, validated
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.training_record import TrainingRecord

FORMAT = 2
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"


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
