"""How a user's model is called: what it takes, and which part of its output is the embedding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.frontends.base import Batch, Differentiable, Extract, Runtime, run_torch
from robustbench_spk.frontends.model_features import ModelFeatures

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Interface:
    """How a model is called: on samples at `rate`, or on `features` of them.

    `output` is the position or the key of the embedding in what it returns.
    """

    rate: int = SAMPLE_RATE
    features: ModelFeatures | None = None
    output: str | None = None

    @property
    def identity(self) -> list[object]:
        """What the interface adds to a model's fingerprint."""
        if self.features is None and self.output is None:
            return [self.rate]
        return [self.rate, self.features and self.features.model_dump(), self.output]

    @property
    def time_axis(self) -> int:
        """The axis of the model's input that grows with the clip."""
        if self.features is None:
            return -1
        return 2 if self.features.is_kaldi == self.features.transpose else 1

    @property
    def takes(self) -> str:
        """The model's input in words, for its card."""
        return f"{self.features.kind} features" if self.features else "the waveform"

    @property
    def time_unit(self) -> str:
        return "frames" if self.features else "samples"

    @property
    def hint(self) -> str:
        """What to try if the model fails on every signal."""
        if self.features:
            return "Check the number of bands, and whether the model needs transpose=true."
        return (
            "It was given a waveform. If it takes features, name them: features=fbank, mfcc, mel "
            "or nemo in its spec, or an attribute `features`."
        )

    def load(self) -> "Callable[[Batch], Tensor]":
        """A function from a batch to the model's input."""
        import torch

        features = self._features()
        return lambda batch: features(torch.from_numpy(batch.at_rate(self.rate)))

    def extractor(self, module: Callable[..., Any], runtime: Runtime) -> Extract:
        """A function from a batch to the embeddings of a torch module on the runtime's device."""
        inputs_of = self.load()
        return lambda batch: run_torch(
            lambda inputs: self.embedding(module(inputs)), inputs_of(batch), runtime
        )

    def differentiable(self, module: Callable[..., Any], device: str) -> Differentiable:
        """A function from waveforms to the module's embeddings that autograd can follow."""
        from robustbench_spk.frontends.gradients import resampled

        features = self._features()

        def embed(waveforms: "Tensor") -> "Tensor":
            # A copy, since a model may change its input in place.
            inputs = features(resampled(waveforms, SAMPLE_RATE, self.rate).clone())
            return self.embedding(module(inputs.to(device)))

        return embed

    def _features(self) -> "Callable[[Tensor], Tensor]":
        return self.features.load(self.rate) if self.features else lambda samples: samples

    def embedding(self, result: Any) -> Any:
        """The chosen item of a tuple or a dict, or else the result itself."""
        items = _items(result)
        if items is None and self.output is None:
            return result
        if items is None:
            raise UserError(f"The model returns one value. Leave out output={self.output}.")
        if self.output not in items:
            shapes = [
                f"{key}: {tuple(getattr(value, 'shape', ()))}"
                for key, value in items.items()
                if not key.startswith("-")
            ]
            raise UserError(
                f"The model returns a {type(result).__name__} of {some(shapes, 8)}. Name the "
                "embedding with output=KEY in its spec, or with an attribute `output`."
            )
        return items[self.output]


def _items(result: Any) -> dict[str, Any] | None:
    """The parts of a result by their names or positions. A list of numbers is one vector."""
    if isinstance(result, Mapping):
        return {str(key): value for key, value in result.items()}
    if not isinstance(result, tuple | list) or all(map(np.isscalar, result)):
        return None
    named = dict(zip(getattr(result, "_fields", ()), result, strict=False))
    return named | {str(at): result[at] for at in (*range(len(result)), *range(-len(result), 0))}
