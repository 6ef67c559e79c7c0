"""A manifest that was given as a data frame."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class InlineManifest:
    """A data frame as CSV text. Its paths are relative to `folder`, the working directory."""

    text: str
    folder: Path

    @classmethod
    def of(cls, frame: Any) -> "InlineManifest":
        # An index with a name, such as the clips' ids, is a column too.
        return cls(frame.to_csv(index=any(frame.index.names)), Path(os.getcwd()))

    def __repr__(self) -> str:
        return "<data frame>"
