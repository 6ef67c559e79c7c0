"""Checkpoints from a local folder or the Hugging Face hub, identified by their content."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError, existing, reason


def checkpoint_folder(
    source: str,
    patterns: Sequence[str],
    needed: Sequence[Sequence[str]],
    revision: str | None = None,
) -> Path:
    """The folder of a checkpoint: a local one, or the matching files of a hub id, downloaded once.

    The network is not asked again once a snapshot has a match for each group of `needed` patterns.
    A snapshot that lacks a file is completed at its own commit, so the model stays the same.
    """
    if os.path.exists(source) or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        if revision:
            raise UserError(f"'{source}' is a folder, and has no revisions. Leave out 'revision'.")
        return existing(source, "model folder").resolve()
    from huggingface_hub import snapshot_download

    def snapshot(revision: str | None, cached: bool) -> Path:
        return Path(
            snapshot_download(
                source, revision=revision, allow_patterns=list(patterns), local_files_only=cached
            )
        )

    folder: Path | None
    try:
        folder = snapshot(revision, cached=True)
        if all(any(any(folder.glob(glob)) for glob in group) for group in needed):
            return folder
    except OSError as error:  # The snapshot is absent, or the client knows that it lacks a file.
        folder = getattr(error, "snapshot_path", None)
    try:
        return snapshot(Path(folder).name if folder else revision, cached=False)
    except Exception as error:
        raise _failed(source, error) from error


def checkpoint_file(repository: str, name: str, revision: str | None = None) -> Path:
    """The path of one file from the hub. Once it is downloaded, the network is not asked again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:
        raise _failed(repository, error) from error


def hub_address(folder: Path) -> str | None:
    """The repository and commit of a folder in the hub's cache.

    >>> hub_address(Path("hub/models--someone--net/snapshots/0a1b2c"))
    'huggingface.co/someone/net/tree/0a1b2c'
    """
    found = re.search(r"models--([^/]+)/snapshots/([0-9a-f]+)$", folder.as_posix())
    return f"huggingface.co/{found[1].replace('--', '/')}/tree/{found[2]}" if found else None


def _failed(repository: str, error: Exception) -> UserError:
    return UserError(
        f"'{repository}' could not be downloaded from the Hugging Face hub "
        f"({reason(error)[:140]}). "
        f"Check the name and the network. Or run `hf download {repository}` on another machine "
        "and copy its Hugging Face cache (HF_HOME) here."
    )
