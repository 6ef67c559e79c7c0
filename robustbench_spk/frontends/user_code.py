"""A user's own callable or torch module, and exported torch programs."""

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
from typing import Any

import numpy as np

from robustbench_spk.core.errors import UserError, existing, reason
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.core.records import Floats
from robustbench_spk.frontends.base import Batch, Extract, FrontEnd, Runtime, run_torch
from robustbench_spk.frontends.guarded import probe_response


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return 1
    return sum(p.default is p.empty and p.kind != p.VAR_KEYWORD for p in parameters)


def _source(function: Callable[..., Any]) -> list[str]:
    """The function's text, and the plain constants that it reads from around it."""
    try:
        around = inspect.getclosurevars(function)
        constants = {**around.globals, **around.nonlocals}.items()
        plain = [f"{k}={v}" for k, v in constants if isinstance(v, str | int | float | Path)]
        return [inspect.getsource(function), *sorted(plain)]
    except (OSError, TypeError, ValueError):
        return [type(function).__qualname__]


def _on_waveforms(module: Callable[..., Any], rate: int, runtime: Runtime) -> Extract:
    import torch

    return lambda batch: run_torch(module, torch.from_numpy(batch.at_rate(rate)), runtime)


class UserCode(FrontEnd):
    """A module gets a tensor (batch, samples); any other callable gets one clip as an array.

    A callable with two required arguments also gets the sample rate. What code does can change
    without any sign, so its results are never kept between runs.
    """

    cacheable = False
    thread_safe = False

    def __init__(self, code: Callable[..., Any], name: str, rate: int) -> None:
        import torch

        self.code, self.rate = code, rate
        self.has_bf16 = isinstance(code, torch.nn.Module)
        weights = code.state_dict().values() if isinstance(code, torch.nn.Module) else []
        sums = [float(value.double().abs().sum()) for value in weights if torch.is_tensor(value)]
        function = getattr(code, "forward", code)
        self._written = [name, rate, _source(function), [f"{s:.9g}" for s in sums]]

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """What the code says, and what it does to probe signals.

        That tells studies apart, even where the code reads its weights from a file or a service.
        It cannot vouch for every input, so it keys no cache.
        """
        return fingerprint("code", self._written, probe_response(self))

    def load(self, runtime: Runtime) -> Extract:
        import torch

        if isinstance(self.code, torch.nn.Module):
            # A copy, so that the user's module keeps its mode and its device. Weight norm leaves
            # computed tensors on a module, which deepcopy takes only once they are detached.
            held = (value for part in self.code.modules() for value in vars(part).values())
            computed = {id(value): value.detach() for value in held if torch.is_tensor(value)}
            try:
                module = copy.deepcopy(self.code, computed).eval().to(runtime.device)
            except Exception as error:
                raise UserError(
                    f"The module cannot be copied ({reason(error)}). Pass a function that calls it."
                ) from error
            return _on_waveforms(module, self.rate, runtime)
        extra = [self.rate] * (_required_arguments(self.code) == 2)

        def extract(batch: Batch) -> list[Floats]:
            with torch.no_grad():
                results = [self.code(samples, *extra) for samples in batch.at_rate(self.rate)]
            return [np.array(r.float().cpu().numpy() if torch.is_tensor(r) else r) for r in results]

        return extract


def instantiated(code: Any) -> Any:
    """A class, or a function without arguments, makes the model and is not the model itself."""
    factory = inspect.isfunction(code) and not inspect.signature(code).parameters
    return code() if factory or inspect.isclass(code) else code


def import_code(source: str) -> Callable[..., Any]:
    """`MODULE:NAME` or `FILE.py:NAME`."""
    place, _, name = source.rpartition(":")
    if not place:
        raise UserError(f"'python:{source}' must read python:MODULE:CALLABLE.")
    file = existing(place, "Python file") if place.endswith(".py") else None
    if (folder := os.path.abspath(file.parent if file else ".")) not in sys.path:
        sys.path.append(folder)
    try:
        module = SimpleNamespace(**run_path(str(file))) if file else import_module(place)
        code = instantiated(attrgetter(name)(module))
    except Exception as error:
        cause = reason(error)[:160]
        raise UserError(f"'{name}' cannot be loaded from '{place}' ({cause}).") from error
    if not callable(code):
        raise UserError(
            f"'{name}' in '{place}' is not callable. Name a function or a torch module."
        )
    return code


class ExportedTorch(FrontEnd):
    """A `torch.export` program (.pt2) or TorchScript file that takes (batch, samples)."""

    thread_safe = False

    def __init__(self, path: Path, rate: int) -> None:
        self.path, self.rate = path.absolute(), rate
        self.files = file_fingerprints([self.path])
        self.fingerprint = fingerprint("torch", 1, self.files[self.path], rate)

    def load(self, runtime: Runtime) -> Extract:
        import torch

        try:
            if self.path.suffix.lower() == ".pt2":
                module = torch.export.load(self.path).module().to(runtime.device)
            else:
                module = torch.jit.load(self.path, map_location=runtime.device).eval()
        except Exception as error:
            raise UserError(
                f"'{self.path}' is not an exported torch model ({reason(error)}). Save it with "
                "torch.export.save as a .pt2 file; pickled checkpoints are never loaded."
            ) from error
        return _on_waveforms(module, self.rate, runtime)
