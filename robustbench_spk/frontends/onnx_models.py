"""ONNX extractors: WeSpeaker's and 3D-Speaker's over filter banks, and any over waveforms."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.fingerprints import file_fingerprints, fingerprint
from robustbench_spk.core.records import Floats
from robustbench_spk.frontends.base import Batch, Extract, FrontEnd, Runtime

_VERSION = 1
_DEFAULT_BANDS = 80
# WeSpeaker takes samples as 16-bit integers, and 3D-Speaker leaves them in -1..1.
_WINDOW_AND_SCALE: dict[str, tuple[Literal["povey", "hamming"], float]] = {
    "wespeaker": ("hamming", 32768),
    "3dspeaker": ("povey", 1),
}


class _OnnxFile(FrontEnd):
    def __init__(self, path: Path, setting: object) -> None:
        if not path.is_file():
            raise UserError(f"'{path}' is not a file. Name the .onnx file itself.")
        self.path = path.absolute()
        # Exporters may put the weights beside the graph, in NAME.onnx.data or NAME.onnx_data.
        beside = (path.with_name(path.name + ending) for ending in ("", ".data", "_data"))
        self.files = file_fingerprints(file.absolute() for file in beside if file.is_file())
        digests = list(self.files.values())
        self.fingerprint = fingerprint(type(self).__name__, _VERSION, digests, setting)

    def _open(self, runtime: Runtime) -> tuple[Callable[[Floats], Floats], list[Any]]:
        """A function that runs the graph, and the shape of its input."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Each worker is a thread already.
        options.log_severity_level = 4
        wanted = ["CUDAExecutionProvider"] * runtime.device.startswith("cuda")
        providers = [p for p in wanted if p in onnxruntime.get_available_providers()]
        try:
            session = onnxruntime.InferenceSession(
                self.path, options, providers=[*providers, "CPUExecutionProvider"]
            )
        except Exception as error:
            raise UserError(
                f"'{self.path}' is not a usable ONNX model ({reason(error)})."
            ) from error
        inputs, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
        named = [name for name in outputs if name.lower().startswith("emb")] or outputs
        if len(inputs) != 1 or len(named) != 1:
            raise UserError(
                f"'{self.path}' has the inputs {[i.name for i in inputs]} and outputs {outputs}. "
                "Export it with one input and one output, or wrap it with python:MODULE:CALLABLE."
            )
        return lambda values: session.run(named, {inputs[0].name: values})[0], inputs[0].shape


class FilterBankOnnx(_OnnxFile):
    """Kaldi filter banks with each clip's mean removed. Each toolkit has its own settings."""

    def __init__(self, path: Path, toolkit: Literal["wespeaker", "3dspeaker"]) -> None:
        self.window, self.scale = _WINDOW_AND_SCALE[toolkit]
        super().__init__(path, [self.window, self.scale])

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
            # On a processor these networks are fastest one clip at a time.
            return [run(version[None]) for version in centred]

        return extract


class WaveformOnnx(_OnnxFile):
    """Takes (batch, samples) or (batch, 1, samples), in -1..1."""

    def __init__(self, path: Path, rate: int) -> None:
        super().__init__(path, rate)
        self.rate = rate

    def load(self, runtime: Runtime) -> Extract:
        run, shape = self._open(runtime)
        if len(shape) > 2 and shape[1:-1] != [1]:
            raise UserError(
                f"'{self.path}' takes {shape}, not (batch, samples). If it takes filter banks, "
                "name it as wespeaker:FILE or 3dspeaker:FILE."
            )
        leading = (1,) * (len(shape) - 1)
        return lambda batch: [run(x.reshape(*leading, -1)) for x in batch.at_rate(self.rate)]
