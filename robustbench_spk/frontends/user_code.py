"""A user's own callable or torch module, which embeds a clip."""

import copy
import inspect
import os
import sys
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from robustbench_spk.core.errors import UserError, existing, explained, reason
from robustbench_spk.core.fingerprints import file_fingerprint, fingerprint
from robustbench_spk.core.records import Floats
from robustbench_spk.frontends.base import Batch, Differentiable, Extract, FrontEnd, Runtime
from robustbench_spk.frontends.guarded import probe_response
from robustbench_spk.frontends.interface import Interface

if TYPE_CHECKING:
    from torch.nn import Module

_PAIR_HINT = "Its second argument was the sample rate. If it scores two clips, set pairs=true."


def required_arguments(code: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters without a default of a callable, or of a module's `forward`."""
    import torch

    try:
        signature = inspect.signature(code.forward if isinstance(code, torch.nn.Module) else code)
    except ValueError:
        return []
    parameters = signature.parameters.values()
    return [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]


def _source(function: Callable[..., Any]) -> list[str]:
    """The function's text, and the plain constants that it reads from around it."""
    try:
        around = inspect.getclosurevars(function)
        constants = {**around.globals, **around.nonlocals}.items()
        plain = [f"{k}={v}" for k, v in constants if isinstance(v, str | int | float | Path)]
        return [inspect.getsource(function), *sorted(plain)]
    except (OSError, TypeError, ValueError):
        return [type(function).__qualname__]


def as_written(code: Callable[..., Any]) -> list[list[str]]:
    """The code's text, and the sums of its weights if it is a module."""
    import torch

    weights = code.state_dict().values() if isinstance(code, torch.nn.Module) else []
    sums = [float(value.double().abs().sum()) for value in weights if torch.is_tensor(value)]
    return [_source(getattr(code, "forward", code)), [f"{total:.9g}" for total in sums]]


def working_copy(module: "Module", device: str) -> "Module":
    """A copy in eval mode, so that the user's module keeps its mode and its device."""
    import torch

    # Weight norm leaves computed tensors on a module, which deepcopy takes only once detached.
    held = (value for part in module.modules() for value in vars(part).values())
    computed = {id(value): value.detach() for value in held if torch.is_tensor(value)}
    with explained("The module cannot be copied", "Pass a function that calls it."):
        return copy.deepcopy(module, computed).eval().to(device)


class UserCode(FrontEnd):
    """A front end that calls the user's code.

    A module gets a batch as a tensor; any other callable gets one clip as an array. A callable with
    two required arguments also gets the sample rate. What code does can change without any sign, so
    its results are cached only if it states a `version`.
    """

    thread_safe = False

    def __init__(
        self, code: Callable[..., Any], name: str, interface: Interface, version: str = ""
    ) -> None:
        import torch

        self.code, self.interface, self.label = code, interface, f"'{name}'"
        self.has_bf16 = self.has_gradient = isinstance(code, torch.nn.Module)
        self._gets_rate = not self.has_bf16 and len(required_arguments(code)) == 2
        self.hint = self.interface.hint if self.has_bf16 else _PAIR_HINT * self._gets_rate
        self._written = [name, *self.interface.identity, *as_written(code)]
        self._written += [version] if version else []
        self.cacheable = bool(version)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """A hash of the code's text, and of what it does to probe signals.

        That tells studies apart, even where the code reads its weights from a file or a service.
        It cannot vouch for every input: only a stated version does.
        """
        return fingerprint("code", self._written, probe_response(self))

    def load(self, runtime: Runtime) -> Extract:
        import torch

        if isinstance(self.code, torch.nn.Module):
            return self.interface.extractor(working_copy(self.code, runtime.device), runtime)
        interface, inputs_of = self.interface, self.interface.load()
        extra = [interface.rate] * self._gets_rate

        def extract(batch: Batch) -> list[Floats]:
            with torch.no_grad():
                clips = inputs_of(batch).numpy()
                results = [interface.embedding(self.code(clip, *extra)) for clip in clips]
            return [np.array(r.float().cpu().numpy() if torch.is_tensor(r) else r) for r in results]

        return extract

    def differentiable(self, device: str) -> Differentiable:
        return self.interface.differentiable(
            working_copy(cast("Module", self.code), device), device
        )


def instantiated(code: Any) -> Any:
    """The model that a class or a function without arguments makes. Other code is the model."""
    factory = inspect.isfunction(code) and not inspect.signature(code).parameters
    return code() if factory or inspect.isclass(code) else code


def import_named(source: str) -> Any:
    """Import the object that `MODULE:NAME` or `FILE.py:NAME` names."""
    place, _, name = source.rpartition(":")
    if not place:
        raise UserError(f"'python:{source}' must read python:MODULE:CALLABLE.")
    file = existing(place, "Python file") if place.endswith(".py") else None
    if (folder := os.path.abspath(file.parent if file else ".")) not in sys.path:
        sys.path.append(folder)
    try:
        module = SimpleNamespace(**run_path(str(file))) if file else import_module(place)
        return instantiated(attrgetter(name)(module))
    except Exception as error:
        cause = reason(error)[:160]
        raise UserError(f"'{name}' cannot be loaded from '{place}' ({cause}).") from error


def import_code(source: str) -> tuple[Callable[..., Any], str]:
    """The model that `MODULE:NAME` or `FILE.py:NAME` names, and that module or that file's hash."""
    place, _, name = source.rpartition(":")
    if not callable(code := import_named(source)):
        raise UserError(
            f"'{name}' in '{place}' is not callable. Name a function or a torch module."
        )
    file = Path(place).expanduser()
    return code, file_fingerprint(file) if file.is_file() else str(file)
