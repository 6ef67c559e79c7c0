"""The user's own enhancers. They are loaded as models are, and give a waveform as their output."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pydantic import Field

from robustbench_spk.core.errors import existing
from robustbench_spk.core.fingerprints import check_unchanged
from robustbench_spk.core.provenance import RUNTIMES
from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.dsp.audio import resample
from robustbench_spk.enhancers.base import Enhancer, Process
from robustbench_spk.enhancers.loaded import as_waveform
from robustbench_spk.frontends import onnx_file
from robustbench_spk.frontends.base import Batch, FrontEnd, Runtime
from robustbench_spk.frontends.exported import ExportedTorch
from robustbench_spk.frontends.interface import Interface
from robustbench_spk.frontends.onnx_models import WaveformOnnx
from robustbench_spk.frontends.user_code import UserCode, import_code


class Own(Enhancer):
    """A user's own enhancer. `rate` is the sample rate that it takes and gives, in Hz.

    Where it returns several things, `output` gives the name or the position of the waveform.
    """

    libraries = RUNTIMES
    rate: int = Field(SAMPLE_RATE, ge=4000, le=192_000)
    output: str | None = None

    @property
    def interface(self) -> Interface:
        return Interface(self.rate, output=self.output)

    @abstractmethod
    def _adapter(self) -> FrontEnd: ...

    @cached_property
    def adapter(self) -> FrontEnd:
        return self._adapter()

    def content(self) -> str:
        return self.adapter.fingerprint

    def load(self) -> Process:
        run = self.adapter.load(Runtime())
        check_unchanged(self.adapter.files)

        def process(samples: Samples) -> Samples:
            outputs = run(Batch(samples[None]))
            # A torch model may give its batch of one with or without that dimension.
            output = outputs[0] if isinstance(outputs, list) else outputs
            return resample(as_waveform(output), self.rate, SAMPLE_RATE)

        return process


class Sourced(Own):
    """An enhancer named as `KIND:SOURCE`. It is keyed on its content, not on where that lies."""

    source: str = Field(min_length=1, exclude=True)


class OnnxFile(Sourced):
    """An ONNX graph that takes and gives waveforms: (batch, samples) or (batch, 1, samples)."""

    def _adapter(self) -> FrontEnd:
        return WaveformOnnx(onnx_file.OnnxFile(existing(self.source, "enhancer")), self.interface)


class TorchFile(Sourced):
    """A `torch.export` or TorchScript file that takes and gives waveforms (batch, samples)."""

    thread_safe = False

    def _adapter(self) -> FrontEnd:
        return ExportedTorch(existing(self.source, "enhancer"), self.interface)


class PythonSource(Sourced):
    """A function of samples and their rate, or a torch module, as `FILE.py:NAME` names it."""

    cacheable = False
    thread_safe = False

    def _adapter(self) -> FrontEnd:
        return UserCode(*import_code(self.source), self.interface)


class PythonObject(Own):
    """A function or a torch module that is given as the object itself, or by a plug-in."""

    cacheable = False
    thread_safe = False
    code: Callable[..., Any] = Field(exclude=True)

    def _adapter(self) -> FrontEnd:
        return UserCode(self.code, "", self.interface)
