"""Exported torch models: `torch.export` programs and TorchScript files."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from robustbench_spk.core.errors import UserError, explained
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.frontends.base import Differentiable, Extract, FrontEnd, Runtime, check_length
from robustbench_spk.frontends.interface import Interface

_REMEDY = "Save it with torch.export.save as a .pt2 file"


class ExportedTorch(FrontEnd):
    """A front end from a `torch.export` or TorchScript file, which are told apart by content."""

    thread_safe = False
    has_gradient = True
    libraries = ("torch", "torchaudio")

    def __init__(self, path: Path, interface: Interface) -> None:
        self.path, self.interface, self.hint = path.absolute(), interface, interface.hint
        self.label = f"'{path.name}'"
        self.files = file_fingerprints([self.path])
        self.fingerprint = fingerprint("torch", 1, self.files[self.path], *interface.identity)

    def load(self, runtime: Runtime) -> Extract:
        return self.interface.extractor(self._open(runtime.device), runtime)

    def differentiable(self, device: str) -> Differentiable:
        return self.interface.differentiable(self._open(device), device)

    def _open(self, device: str) -> Callable[..., Any]:
        """The module on the device. It refuses an input of another length than a fixed one."""
        problem = f"'{self.path}' cannot be loaded as an exported torch model"
        with explained(problem, f"{_REMEDY}, with the torch that is installed here."):
            module, shape = self._read(device)

        def checked(inputs: Any) -> Any:
            if len(shape) == inputs.ndim:
                axis = self.interface.time_axis
                check_length(shape[axis], inputs.shape[axis], self.interface.time_unit)
            return module(inputs)

        return checked

    def _read(self, device: str) -> tuple[Callable[..., Any], list[Any]]:
        """The module on the device, and the shape of its input if the file states one."""
        import torch
        from torch.export.passes import move_to_device_pass

        names = set()
        if zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as archive:
                names = {Path(name).name for name in archive.namelist()}
        if "constants.pkl" in names:
            if not hasattr(getattr(torch, "jit", None), "load"):
                raise UserError(
                    f"'{self.path}' is TorchScript, which torch {torch.__version__} no longer "
                    f"loads. {_REMEDY}, or install an older torch."
                )
            return torch.jit.load(self.path, map_location=device).eval(), []
        if not names or "data.pkl" in names:
            raise UserError(
                f"'{self.path}' is not an exported torch model. {_REMEDY}; pickled checkpoints "
                "are never loaded."
            )
        with self.path.open("rb") as file:
            # A graph names the device of the tensors that it makes, which `.to` does not change.
            program = move_to_device_pass(torch.export.load(file), device)
        wanted = program.graph_signature.user_inputs
        inputs = [node.meta.get("val") for node in program.graph.nodes if node.name in wanted]
        return program.module(), list(getattr(inputs[0], "shape", ()))
