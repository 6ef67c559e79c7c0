"""Checkpoints from a local folder or the Hugging Face hub, identified by their content."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError, existing, reason
from robustbench_spk.core.fingerprints import file_fingerprint, fingerprint


def checkpoint_folder(source: str, patterns: Sequence[str]) -> Path:
    """A folder is used as it is. Of a hub id, the files that match are downloaded once."""
    if os.path.exists(source) or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        return existing(source, "model folder").resolve()
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(source, allow_patterns=list(patterns)))
    except Exception as error:
        raise UserError(
            f"'{source}' is not a folder, and could not be downloaded from the Hugging Face hub "
            f"({reason(error)[:140]}). Check the name and the network, or run `hf download "
            f"{source} --local-dir FOLDER` elsewhere and name that copy as KIND:PATH."
        ) from error


def folder_fingerprint(folder: Path, patterns: Sequence[str]) -> str:
    files = sorted({file for pattern in patterns for file in folder.glob(pattern)})
    return fingerprint([(file.name, file_fingerprint(file)) for file in files])
