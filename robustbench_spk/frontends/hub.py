"""Checkpoints from a local folder or the Hugging Face hub, identified by their content."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError, existing, reason
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint


def checkpoint_folder(source: str, patterns: Sequence[str]) -> Path:
    """A folder is used as it is. Of a hub id, the files that match are downloaded once."""
    if os.path.exists(source) or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        return existing(source, "model folder").resolve()
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(source, allow_patterns=list(patterns)))
    except Exception as error:
        raise _failed(source, error) from error


def checkpoint_file(repository: str, name: str) -> Path:
    """One file of the hub. Once it is downloaded, the network is not asked again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:
        raise _failed(repository, error) from error


def _failed(repository: str, error: Exception) -> UserError:
    return UserError(
        f"'{repository}' could not be downloaded from the Hugging Face hub "
        f"({reason(error)[:140]}). "
        f"Check the name and the network. Or run `hf download {repository}` on another machine "
        "and copy its Hugging Face cache (HF_HOME) here."
    )


def checkpoint_files(folder: Path, patterns: Sequence[str]) -> dict[Path, str]:
    """The files that match, in order, with their hashes."""
    return file_fingerprints(sorted({file for glob in patterns for file in folder.glob(glob)}))


def content_fingerprint(files: Mapping[Path, str]) -> str:
    return fingerprint([(file.name, digest) for file, digest in files.items()])
