"""The features that a user's model takes, computed by torchaudio as in the model's training."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from robustbench_spk.core.errors import UserError, reason, suggest
from robustbench_spk.core.libraries import require
from robustbench_spk.core.parts import split_settings
from robustbench_spk.core.text import Settings, validated

if TYPE_CHECKING:
    from torch import Tensor

_RATE_OPTIONS = ("sample_frequency", "sample_rate")
_LEAST_DEVIATION = 1e-8


class ModelFeatures(Settings):
    """A torchaudio front end. `options` are its own arguments, and have its own defaults.

    `fbank` and `mfcc` are Kaldi's, and give (batch, frames, bands). `mel` is `MelSpectrogram`, and
    gives (batch, bands, frames). In order, samples are multiplied by `scale`, a mel spectrogram
    becomes ln(mel + `log`), each band is normalised over the clip, and `transpose` swaps the axes.

    >>> ModelFeatures.of("fbank,num_mel_bins=80,scale=32768").options
    {'num_mel_bins': 80}
    """

    kind: Literal["fbank", "mfcc", "mel"]
    options: dict[str, bool | int | float | str | None] = Field(default_factory=dict)
    scale: float = Field(default=1, gt=0)
    log: float | None = Field(default=None, gt=0)
    normalise: Literal["none", "mean", "mean-variance"] = "none"
    transpose: bool = False

    @classmethod
    def of(cls, spec: str | Mapping[str, Any]) -> "ModelFeatures":
        """From `KIND,setting=value...`, or from a dict with the key `kind`."""
        if isinstance(spec, str):
            kind, settings = split_settings(spec)
            spec = {"kind": kind.lower(), **settings}
        given = dict(spec)
        own = {key: given.pop(key) for key in list(given) if key in cls.model_fields}
        options = {key: _typed(value) for key, value in given.items()}
        features = validated(cls, {"options": options, **own}, "In the model's features")
        if features.log and features.kind != "mel":
            raise UserError("Kaldi's features are logarithms already. Leave out 'log'.")
        if features.options.get("dither"):
            raise UserError("Dither would make an embedding random. Leave out 'dither'.")
        return features

    def load(self, rate: int) -> "Callable[[Tensor], Tensor]":
        """A function from samples (batch, samples) at this rate to the model's input."""
        import torch

        try:
            compute = self._torchaudio(rate)
            compute(torch.zeros(1, rate))
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                f"torchaudio refuses the model's '{self.kind}' features ({reason(error)})."
            ) from error

        def features(waveforms: torch.Tensor) -> torch.Tensor:
            values = compute(waveforms * self.scale)
            values = (values + self.log).log() if self.log else values
            frames = 2 if self.kind == "mel" else 1
            if self.normalise != "none":
                values = values - values.mean(frames, keepdim=True)
            if self.normalise == "mean-variance":
                values = values / values.std(frames, keepdim=True).clamp_min(_LEAST_DEVIATION)
            return values.transpose(1, 2).contiguous() if self.transpose else values

        return features

    def _torchaudio(self, rate: int) -> "Callable[[Tensor], Tensor]":
        import torch

        torchaudio = require("torchaudio")
        kaldi = self.kind != "mel"
        maker = (
            getattr(torchaudio.compliance.kaldi, self.kind)
            if kaldi
            else torchaudio.transforms.MelSpectrogram
        )
        known = [*inspect.signature(maker).parameters, *type(self).model_fields]
        options: dict[str, Any] = dict(self.options)
        for name in _RATE_OPTIONS:
            if options.pop(name, rate) != rate:
                raise UserError(f"The model's rate is {rate} Hz. Set 'rate', and not '{name}'.")
        for name in options.keys() - set(known):
            raise UserError(f"'{name}' is no setting of '{self.kind}'.{suggest(name, known)}")
        if kaldi:
            one_clip = partial(maker, sample_frequency=rate, **options)
            return lambda waveforms: torch.stack([one_clip(clip[None]) for clip in waveforms])
        if window := options.get("window_fn"):
            options["window_fn"] = getattr(torch, f"{window.removesuffix('_window')}_window")
        return maker(sample_rate=rate, **options)


def _typed(value: Any) -> Any:
    """A spec's values are all text. Numbers, `true`, `false` and `none` become what they say."""
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads("null" if value.lower() == "none" else value.lower())
    return value
