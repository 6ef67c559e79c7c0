"""Run an enhancer so that its delay is removed and no failure is lost."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustbench_spk.core.errors import UserError, reason, refuse_machine_fault
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.enhancers.base import Enhancer, NoOutput
from robustbench_spk.enhancers.delay import measured_delay, probes

_VERSION = 1
_MOST_GAIN = 4
# Working in whole frames changes a clip's length by less than this.
_FRAME_SLACK = SAMPLE_RATE // 8


def as_waveform(output: Any) -> Samples:
    """Whatever an enhancer returned as mono float32, or else `NoOutput`."""
    samples = np.asarray(output)
    if samples.dtype.kind != "f":
        what = "None" if output is None or samples.ndim == 0 else f"values of type {samples.dtype}"
        raise NoOutput(f"it returned {what}, and not floats with a full scale of 1")
    if samples.size < 2 or samples.size != max(samples.shape):
        raise NoOutput(f"its output has shape {samples.shape}, not that of one mono clip")
    if not np.isfinite(samples).all():
        raise NoOutput("its output holds NaN or infinity")
    if not samples.any():
        raise NoOutput("its output is silent")
    return samples.astype(np.float32).ravel()


@dataclass(frozen=True)
class Output:
    """An enhancer's own output for a clip, or the reason why there is none, and the time taken.

    If it is `aligned`, it matches the input sample for sample, but may end a frame early.
    """

    samples: Samples | str
    aligned: bool
    seconds: float


class LoadedEnhancer:
    """An enhancer that is ready to run, under the name that results give it.

    `delay` is in samples, and is None where the output does not line up with the input.
    """

    def __init__(self, enhancer: Enhancer, name: str) -> None:
        self.enhancer, self.name = enhancer, name
        with self._naming_errors():
            self._process, own = enhancer.load(), enhancer.output_fingerprint
        self._lock = nullcontext() if enhancer.thread_safe else threading.Lock()
        self.delay = None if enhancer.trims else measured_delay(lambda x: self._timed(x)[0])
        if self.delay is None and enhancer.mix < 1:
            raise self._cannot_mix()
        self._polarity = self._polarity_for_mixing() if enhancer.mix < 1 else 1
        self.identity = fingerprint(_VERSION, own, float(enhancer.mix), self.delay)
        """A hash of what decides the audio that it hands to the models."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the settings, so that a cluster's worker loads the enhancer itself."""
        return LoadedEnhancer, (self.enhancer, self.name)

    def __call__(self, samples: Samples) -> Samples | str:
        """What the models hear of a clip, or the reason why they hear nothing."""
        return self.blended(self.output(samples), samples)

    def output(self, samples: Samples) -> Output:
        if self.delay is None:
            output, seconds = self._timed(samples)
            return Output(output, False, seconds)
        # The added silence pushes out the part of the clip that the delay would cut off.
        early, late = max(0, -self.delay), max(0, self.delay)
        output, seconds = self._timed(np.pad(samples, (early, late)))
        if isinstance(output, str):
            return Output(output, False, seconds)
        if not -_FRAME_SLACK <= len(output) - late - len(samples) <= late + early + _FRAME_SLACK:
            return Output(output, False, seconds)
        return Output(output[late:][: len(samples)], True, seconds)

    def blended(self, output: Output, source: Samples) -> Samples | str:
        """The output, mixed with the input that it came from as `mix` says."""
        mix = self.enhancer.mix
        if isinstance(output.samples, str):
            return f"the enhancer '{self.name}' failed: {output.samples}"
        if mix == 1:
            return output.samples
        if not output.aligned:
            raise self._cannot_mix()
        return self._polarity * mix * output.samples + (1 - mix) * source[: len(output.samples)]

    def _polarity_for_mixing(self) -> int:
        """The output's sign. Training on SI-SDR allows an inverted one, which cancels in a mix."""
        probe = probes()[0]
        output = self.output(probe)
        if isinstance(output.samples, str) or not output.aligned:
            raise self._cannot_mix()
        source = probe[: len(output.samples)]
        gain = float(output.samples @ source / (source @ source))
        if not 1 / _MOST_GAIN <= abs(gain) <= _MOST_GAIN:
            raise UserError(
                f"The enhancer '{self.name}' scales speech by {abs(gain):.3g}, so mix= would not "
                "give that share. Return the speech at the level of the input."
            )
        return 1 if gain > 0 else -1

    def _timed(self, samples: Samples) -> tuple[Samples | str, float]:
        output: Samples | str
        with self._lock, self._naming_errors():
            started = time.perf_counter()
            try:
                output = as_waveform(self._process(samples.copy()))
            except UserError:
                raise
            except NoOutput as error:
                output = str(error)
            except Exception as error:
                refuse_machine_fault(error)
                output = reason(error)
            return output, time.perf_counter() - started

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Name the enhancer in errors, which come from adapters that it shares with models."""
        try:
            yield
        except UserError as error:
            raise UserError(f"In the enhancer '{self.name}': {error.message}") from error

    def _cannot_mix(self) -> UserError:
        return UserError(
            f"The output of the enhancer '{self.name}' does not line up with its input, so the "
            "two cannot be mixed. Leave out mix=."
        )
