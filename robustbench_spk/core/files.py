"""Where bundled files are, and how files are written so that a crash leaves no half of one."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path


def bundled(package: str) -> Path:
    """The folder of `assets`, `dashboards` or `noise_profiles`."""
    return Path(str(files(f"robustbench_spk.{package}")))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def short_name(path: Path, others: Iterable[Path]) -> str:
    """The last name of a path, with as many parents as tell it from the others."""
    parts = Path(os.path.abspath(path)).parts
    rivals = {Path(os.path.abspath(other)).parts for other in others} - {parts}
    depth = 1
    while any(rival[-depth:] == parts[-depth:] for rival in rivals):
        depth += 1
    return "/".join(parts[-depth:])
