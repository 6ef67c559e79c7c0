"""Settings as people write them, in Python or in YAML, brought to the one form of a `Study`."""

import itertools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.options import flag
from robustbench_spk.data.inline import InlineManifest

_SYNONYMS = {
    **{f"{name}s": name for name in ("model", "backend", "norm", "scenario", "group")},
    **{"denoiser": "denoise", "denoisers": "denoise", "stresses": "stress", "enroll": "enrol"},
    **{"enhancer": "enhance", "enhancers": "enhance"},
}
_STARTS_WITH_LEVEL = re.compile(r"[-+.\d]+(\s|\+|,|$)|name\s*=")


def tidied(settings: Mapping[str, Any], repeating: Collection[str]) -> dict[str, Any]:
    """The settings with synonyms resolved, empty values dropped, and repeating options as lists."""
    tidy: dict[str, Any] = {}
    for key, value in settings.items():
        if (name := _SYNONYMS.get(key, key)) in tidy:
            raise UserError(f"'{name}' is given twice. Put its values in one list.")
        if value is None or (isinstance(value, list | tuple) and not value):
            continue
        by_name = isinstance(value, Mapping) and "name" not in value
        if by_name and name == "model":
            if any(isinstance(entry, list) or len(_grid(entry)) > 1 for entry in value.values()):
                raise UserError("One name stands for one model. Put a grid in a list of models.")
            tidy["model_names"], value = list(value), list(value.values())
        elif by_name and name == "stress":
            value = [f"{spec},name={given}" for given, spec in value.items()]
        tidy[name] = _values(name, value) if name in repeating else _one(value)
    return tidy


def as_words(settings: Mapping[str, Any]) -> list[str]:
    """The settings as the words of a command line."""
    words = []
    for name, value in settings.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            words += [flag(name)] if item is True else [flag(name), str(item)]
    return words


def _one(value: Any) -> Any:
    if hasattr(value, "to_csv") and hasattr(value, "columns"):
        return InlineManifest.of(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _values(name: str, value: Any) -> list[Any]:
    entries = value if isinstance(value, list | tuple) else [value]
    values = [spec for entry in entries for spec in _grid(entry)]
    if name in ("stress", "fit_stress", "scenario"):
        return _with_levels_rejoined([str(spec) for spec in values])
    if name in ("far", "enrol_clips"):
        return [rate.strip(" %") for entry in values for rate in str(entry).split(",")]
    return values


def _grid(entry: Any) -> list[Any]:
    """The specs that an entry stands for.

    >>> _grid({"name": "plda", "dimension": [20, 60]})
    ['plda,dimension=20', 'plda,dimension=60']
    """
    if not isinstance(entry, Mapping):
        return [_one(entry)]
    if "name" not in entry:
        raise UserError(f"{dict(entry)} needs a 'name', or no space after its colon.")
    axes = {key: value if isinstance(value, list) else [value] for key, value in entry.items()}
    names = axes.pop("name")
    return [
        ",".join([str(name), *(f"{key}={value}" for key, value in zip(axes, values, strict=True))])
        for name, *values in itertools.product(names, *axes.values())
    ]


def _with_levels_rejoined(entries: Sequence[str]) -> list[str]:
    """Join each bare level to the spec before it, since YAML cuts `[noise:white@20,10]` in two.

    >>> _with_levels_rejoined(["noise:white@20", "10", "quick"])
    ['noise:white@20,10', 'quick']
    """
    specs: list[str] = []
    for entry in entries:
        if specs and _STARTS_WITH_LEVEL.match(entry):
            specs[-1] += f",{entry}"
        else:
            specs.append(entry)
    return specs
