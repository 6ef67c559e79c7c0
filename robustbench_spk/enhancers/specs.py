"""From what the user wrote for an enhancer to the enhancer and the name that results show."""

import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.files import short_name
from robustbench_spk.core.parts import split_settings
from robustbench_spk.core.text import validated
from robustbench_spk.enhancers import ENHANCERS
from robustbench_spk.enhancers.base import Enhancer
from robustbench_spk.enhancers.own import PythonObject, Sourced
from robustbench_spk.frontends.user_code import instantiated

EnhancerSource = str | Callable[..., Any]


def _parsed(spec: str) -> tuple[str, str, dict[str, str]]:
    """The registered name, any source after it, and the settings."""
    head, settings = split_settings(spec)
    kind, _, source = head.partition(":")
    return kind.strip().lower(), source.strip(), settings


def _path(spec: str) -> str:
    """The part of a spec that is a path, if any."""
    kind, source, _ = _parsed(spec)
    if kind == "python":
        file = source.rpartition(":")[0]
        return file if file.endswith(".py") else ""
    return source if kind in ("onnx", "torch") else ""


def _with_path(spec: str, change: Callable[[Path], str]) -> str:
    if not (path := _path(spec)):
        return spec
    kind, _, rest = spec.partition(":")
    return f"{kind}:{rest.replace(path, change(Path(path)), 1)}"


def rebased(spec: str, folder: Path) -> str:
    """The spec with its path taken as relative to `folder`."""
    return _with_path(spec, lambda path: os.path.abspath(folder / path.expanduser()))


def runs_code(spec: str) -> bool:
    """Whether loading the spec may run code that it names. `<NAME>` stands for a Python object."""
    return spec.startswith("<") or _parsed(spec)[0] in ("python", "torch")


def display_name(source: EnhancerSource, all_sources: Sequence[EnhancerSource]) -> str:
    """What results call an enhancer: its `name=`, or its spec with the path cut short.

    >>> display_name("ONNX:models/Clean.onnx, mix=0.5", [])
    'onnx:Clean.onnx,mix=0.5'
    """
    if not isinstance(source, str):
        return getattr(source, "__name__", type(source).__name__)
    paths = [Path(p) for other in all_sources if isinstance(other, str) and (p := _path(other))]
    kind, place, settings = _parsed(_with_path(source, lambda path: short_name(path, paths)))
    written = [f"{key}={value.lower()}" for key, value in settings.items()]
    return settings.get("name") or ",".join([f"{kind}:{place}" if place else kind, *written])


def build_enhancer(source: EnhancerSource) -> Enhancer:
    """The enhancer that a spec or a callable stands for."""
    if not isinstance(source, str):
        return _from_code(source, {}, "In the enhancer")
    kind, place, written = _parsed(source)
    if not place and kind not in ENHANCERS.entries() and Path(kind).suffix:
        raise UserError(
            f"The enhancer '{source}' needs its kind: write onnx:FILE, torch:FILE or "
            "python:FILE.py:NAME."
        )
    settings = {key: value for key, value in written.items() if key != "name"}
    settings |= {"sides": settings["sides"].lower()} if "sides" in settings else {}
    found, where = ENHANCERS.load(kind), f"In the enhancer '{source}'"
    is_enhancer = inspect.isclass(found) and issubclass(found, Enhancer)
    if is_enhancer and issubclass(found, Sourced):
        if not place:
            raise UserError(f"{where}: write {ENHANCERS.entries()[kind].summary}.")
        return validated(found, settings | {"source": place}, where)
    if place:
        raise UserError(
            f"{where}: '{kind}' takes no source. Settings follow commas, as in {kind},mix=0.5. "
            "Your own code is named as python:FILE.py:NAME."
        )
    if is_enhancer:
        return validated(found, settings, where)
    return _from_code(instantiated(found), settings, where)


def _from_code(code: Any, settings: dict[str, str], where: str) -> Enhancer:
    return validated(PythonObject, {**settings, "code": code}, where)
