"""From what the user wrote for an enhancer to the enhancer and the name that results show."""

import inspect
from collections.abc import Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.specs import Source, Spec, display_name
from robustbench_spk.core.text import validated
from robustbench_spk.enhancers import ENHANCERS
from robustbench_spk.enhancers.base import Enhancer
from robustbench_spk.enhancers.own import PythonObject, Sourced
from robustbench_spk.frontends.user_code import instantiated


def enhancer_name(source: Source, others: Sequence[Source]) -> str:
    """What results call an enhancer. However its kind and settings are typed, they have one name.

    >>> enhancer_name("ONNX:models/Clean.onnx, mix=0.5", [])
    'onnx:Clean.onnx,mix=0.5'
    """
    name = display_name(source, ENHANCERS, others)
    if not isinstance(source, str) or "name" in Spec.of(source, ENHANCERS).settings:
        return name
    spec = Spec.of(name, ENHANCERS)
    head = f"{spec.kind}:{spec.source}" if spec.kind else spec.source.lower()
    return ",".join([head, *(f"{key}={value.lower()}" for key, value in spec.settings.items())])


def build_enhancer(source: Source) -> Enhancer:
    """The enhancer that a spec or a callable stands for."""
    if not isinstance(source, str):
        return validated(PythonObject, {"code": source}, "In the enhancer")
    spec = Spec.of(source, ENHANCERS)
    kind, place = (spec.kind, spec.source) if spec.kind else (spec.source.lower(), "")
    if not place and kind not in ENHANCERS.entries() and Path(kind).suffix:
        raise UserError(
            f"The enhancer '{source}' needs its kind: write onnx:FILE, torch:FILE or "
            "python:FILE.py:NAME."
        )
    settings = {key: value for key, value in spec.settings.items() if key != "name"}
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
    return validated(PythonObject, settings | {"code": instantiated(found)}, where)
