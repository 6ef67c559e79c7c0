"""ONNX extractors: WeSpeaker's and 3D-Speaker's over filter banks, and any other."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Floats
from robustbench_spk.frontends.base import (
    Batch,
    Extract,
    FrontEnd,
    Runtime,
    check_length,
    each_version,
)
from robustbench_spk.frontends.interface import Interface

_VERSION = 2
_CUDA = "CUDAExecutionProvider"
_DEFAULT_BANDS = 80
# WeSpeaker takes samples as 16-bit integers, and 3D-Speaker leaves them in -1..1.
_WINDOW_AND_SCALE: dict[str, tuple[Literal["povey", "hamming"], float]] = {
    "wespeaker": ("hamming", 32768),
    "3dspeaker": ("povey", 1),
}


class _OnnxFile(FrontEnd):
    uses_torch_device = False

    def __init__(self, path: Path, setting: object, output: str | None) -> None:
        if not path.is_file():
            raise UserError(f"'{path}' is not a file. Name the .onnx file itself.")
        self.path, self.output = path.absolute(), output
        # Exporters may put the weights beside the graph, in NAME.onnx.data or NAME.onnx_data.
        beside = (path.with_name(path.name + ending) for ending in ("", ".data", "_data"))
        self.files = file_fingerprints(file.absolute() for file in beside if file.is_file())
        digests = list(self.files.values())
        settings = [setting, output] if output else [setting]
        self.fingerprint = fingerprint(type(self).__name__, _VERSION, digests, *settings)

    def _open(self, runtime: Runtime) -> tuple[Callable[[Floats], Floats], list[Any]]:
        """A function that runs the graph, and the shape of its input."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Each worker is a thread already.
        options.log_severity_level = 4
        kind, _, card = runtime.device.partition(":")
        providers: list[Any] = ["CPUExecutionProvider"]
        if kind == "cuda" and _CUDA in onnxruntime.get_available_providers():
            # TF32 is on by default, and would make results differ from the CPU's.
            providers.insert(0, (_CUDA, {"device_id": int(card or 0), "use_tf32": 0}))
        try:
            session = onnxruntime.InferenceSession(self.path, options, providers=providers)
        except Exception as error:
            raise UserError(
                f"'{self.path}' is not a usable ONNX model ({reason(error)})."
            ) from error
        if kind == "cuda" and _CUDA not in session.get_providers():
            notice(
                f"ONNX Runtime cannot use {runtime.device}, so '{self.path.name}' runs on the CPU. "
                "Install an onnxruntime-gpu that fits this CUDA, in place of onnxruntime."
            )
        session.disable_fallback()  # It would answer a failure by moving to the CPU.
        inputs, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
        if len(inputs) != 1:
            raise UserError(
                f"'{self.path}' has the inputs {[i.name for i in inputs]}. Export it with one "
                "input, or wrap it with python:MODULE:CALLABLE."
            )
        named = [name for name in outputs if name.lower().startswith("emb")] or outputs
        if self.output:
            named = [name for at, name in enumerate(outputs) if self.output in (name, str(at))]
        if len(named) != 1:
            raise UserError(
                f"'{self.path}' has the outputs {outputs}. Name the embedding with output=NAME."
            )
        return lambda values: session.run(named, {inputs[0].name: values})[0], inputs[0].shape


class FilterBankOnnx(_OnnxFile):
    """Kaldi filter banks with each clip's mean removed. Each toolkit has its own settings."""

    def __init__(
        self, path: Path, toolkit: Literal["wespeaker", "3dspeaker"], output: str | None = None
    ) -> None:
        self.window, self.scale = _WINDOW_AND_SCALE[toolkit]
        super().__init__(path, [self.window, self.scale], output)

    def load(self, runtime: Runtime) -> Extract:
        from robustbench_spk.dsp.fbank import FilterBank

        run, shape = self._open(runtime)
        if len(shape) != 3 or shape[1] == 1:
            raise UserError(
                f"'{self.path}' takes {shape}, not (batch, frames, bands). If it takes a waveform, "
                "name it as onnx:FILE."
            )
        bands = shape[2] if isinstance(shape[2], int) else _DEFAULT_BANDS
        bank = FilterBank(bands, self.window, scale=self.scale)

        def extract(batch: Batch) -> list[Floats]:
            energies = batch.shared(bank)
            centred = (energies - energies.mean(1, keepdim=True)).numpy()
            check_length(shape[1], centred.shape[1], "frames")
            return each_version(run, centred)

        return extract


class WaveformOnnx(_OnnxFile):
    """Takes samples in -1..1, or named features of them, with or without an axis of one channel."""

    def __init__(self, path: Path, interface: Interface) -> None:
        setting = interface.identity if interface.features else interface.rate
        super().__init__(path, setting, interface.output)
        self.interface, self.hint = interface, interface.hint if interface.features else ""

    def load(self, runtime: Runtime) -> Extract:
        (run, shape), interface = self._open(runtime), self.interface
        if not interface.features and len(shape) > 2 and shape[1:-1] != [1]:
            raise UserError(
                f"'{self.path}' takes {shape}, not (batch, samples). If it takes filter banks, "
                "name it as wespeaker:FILE or 3dspeaker:FILE, or add features=fbank."
            )
        inputs_of = interface.load()

        def extract(batch: Batch) -> list[Floats]:
            inputs = inputs_of(batch).numpy()
            # Counted from the end, since the graph may have an axis of channels.
            axis = interface.time_axis % inputs.ndim - inputs.ndim
            if len(shape) >= -axis:
                check_length(shape[axis], inputs.shape[axis], interface.time_unit)
            leading = (1,) * (len(shape) - inputs.ndim + 1)
            return [run(clip.reshape(*leading, *clip.shape)) for clip in inputs]

        return extract
