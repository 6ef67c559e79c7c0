"""What a front end is."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from robustbench_spk.core.devices import forbid_tf32
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.provenance import RUNTIMES
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Equally long versions of clips, (versions, samples) at 16 kHz, never padded.

    `keys` identify the versions by content.
    """

    waveforms: Samples
    keys: Sequence[str] = ()
    _computed: dict[object, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.waveforms)

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(self.waveforms[start:stop], self.keys[start:stop])

    def shared(self, feature: Callable[[Samples], np.ndarray]) -> np.ndarray:
        """Compute a feature once for all front ends that ask for an equal one. Do not change it."""
        if feature not in self._computed:
            self._computed[feature] = feature(self.waveforms)
        return self._computed[feature]

    def at_rate(self, rate: int) -> Samples:
        """The waveforms at a sample rate, as a copy that the caller may change."""
        import soxr

        if rate == SAMPLE_RATE:
            return self.waveforms.copy()
        return np.stack([soxr.resample(samples, SAMPLE_RATE, rate) for samples in self.waveforms])


Extract = Callable[[Batch], Sequence[Floats] | Floats]
"""A function that gives each version's features: a vector, or a matrix of rows."""

Differentiable = Callable[["Tensor"], "Tensor"]
"""A function that autograd can follow, from (clips, samples) at 16 kHz on the CPU to embeddings."""


@dataclass(frozen=True)
class Runtime:
    device: str = "cpu"
    precision: Literal["float32", "bf16"] = "float32"


class FrontEnd(ABC):
    """The description of a feature extractor, cheap to make and to send to a worker."""

    fingerprint: str
    """A hash of the weights, the settings and the code's version."""
    libraries: tuple[str, ...] = RUNTIMES
    """The distributions whose versions decide its output."""
    files: Mapping[Path, str] = {}
    """The files behind the fingerprint, with their hashes. They are checked after loading."""
    cacheable: bool = True
    """Whether the fingerprint vouches for the output. For a user's code it needs a version."""
    thread_safe: bool = True
    embeds: bool = True
    """Whether it gives one row per clip, so that the study's back ends and denoisers apply."""
    has_bf16: bool = False
    has_gradient: bool = False
    """Whether it implements `differentiable`, and so can be attacked."""
    listens: bool = True
    """Whether its results are computed from the samples, and not looked up."""
    uses_torch_device: bool = True
    """Whether torch computes anything for it on the run's device."""
    hint: str = ""
    """What a user might try if it fails on every signal."""
    label: str = "A model"
    """Its name at the start of a notice."""

    @abstractmethod
    def load(self, runtime: Runtime) -> Extract: ...

    def differentiable(self, device: str) -> Differentiable:
        """A function that autograd can follow, with the embeddings that `load` gives in float32."""
        raise NotImplementedError


class WrongLength(Exception):
    """A model with a fixed input size was given a clip of another."""


def check_length(taken: object, given: int, unit: str) -> None:
    """Raise `WrongLength` if `taken`, a size in a graph's input, is fixed and is not `given`."""
    if isinstance(taken, int) and taken != given:
        raise WrongLength(
            f"the model cannot take a clip of this length: it takes exactly {taken} {unit}, and "
            f"the clip has {given}. Export it with a dynamic time axis."
        )


def each_version(run: Callable[[Floats], Floats], inputs: Floats) -> list[Floats]:
    """Run a graph that keeps to one core on each version, as a batch of one.

    On a processor that is fastest. Beside a model that is not thread-safe there is only one worker,
    and the versions then take the cores that torch was given.
    """
    torch = sys.modules.get("torch")
    if not torch or (threads := min(torch.get_num_threads(), len(inputs))) == 1:
        return [run(version) for version in inputs[:, None]]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, inputs[:, None]))


def run_torch(module: Callable[..., Any], inputs: "Tensor | Floats", runtime: Runtime) -> Floats:
    import torch

    device = torch.device(runtime.device)
    if device.type == "cuda":
        forbid_tf32()
    reduced = torch.autocast(device.type, torch.bfloat16, enabled=runtime.precision == "bf16")
    with torch.inference_mode(), reduced:
        output = module(torch.as_tensor(inputs, device=device))
    if not torch.is_tensor(output):
        raise UserError(
            f"The model returns a {type(output).__name__}. It must return the embeddings alone, "
            "as one tensor (batch, size)."
        )
    return output.float().cpu().numpy()
